"""The flags that `induce`, `solve` and `evaluate` share: reading pairs, and inducing from them."""

import sys
from collections.abc import Sequence

from absl import flags

from mirage_jax.data import readers
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InductionError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import budget, induction

TRAIN = flags.DEFINE_string("train", None, "Pairs: IN:/OUT: lines, TSV, CSV or JSON Lines.")
_INPUT_COLUMN = flags.DEFINE_string("input_column", None, "Name or number of the commands' column.")
_OUTPUT_COLUMN = flags.DEFINE_string(
    "output_column", None, "Name or number of the actions' column."
)
_DELIMITER = flags.DEFINE_string("delimiter", None, "A table's separator: one character, or tab.")
_HEADER = flags.DEFINE_bool("header", None, "Whether a table's first row holds names.")
EXTRACTOR = flags.DEFINE_enum(
    "extractor", "miner", induction.EXTRACTORS, "greedy is the miner with the paper's repair test."
)
SEED = flags.DEFINE_integer("seed", 0, "The extractor's seed.", lower_bound=0)
TIME_BUDGET = flags.DEFINE_float(
    "time_budget", budget.DEFAULT_SECONDS, "Seconds for the extractor.", lower_bound=0
)
_MIN_FIT = flags.DEFINE_float(
    "min_fit", 0.5, "Fail if a smaller share of pairs is explained.", lower_bound=0, upper_bound=1
)


def read_pairs(path: str) -> list[Pair]:
    return readers.read_pairs(
        path,
        input_column=_INPUT_COLUMN.value,
        output_column=_OUTPUT_COLUMN.value,
        delimiter=_DELIMITER.value,
        header=_HEADER.value,
    )


def induce(pairs: Sequence[Pair], source: str, must_fit: bool = True) -> Grammar:
    try:
        return induction.induce(
            pairs,
            EXTRACTOR.value,
            seed=SEED.value,
            min_fit=_MIN_FIT.value if must_fit else 0,
            time_budget=TIME_BUDGET.value,
            progress=sys.stderr.isatty(),
        )
    except InductionError as error:
        raise InductionError(f"{source}: {error}") from None
