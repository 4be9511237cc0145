"""The flags that `induce`, `solve` and `evaluate` share: reading pairs, and inducing from them."""

import sys
from collections.abc import Sequence

from absl import flags

from mirage_jax.data import readers
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InductionError, InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import ambiguity, budget, fit, induction

from . import common

_MOST_OPEN = 8


class PairsFile:
    """The flags that name one file of pairs, such as --train, --train_targets, --train_section."""

    def __init__(self, name: str, meaning: str) -> None:
        self._path = flags.DEFINE_string(name, None, meaning)
        self._targets = flags.DEFINE_string(
            f"{name}_targets", None, f"A parallel file with the output of each line of --{name}."
        )
        self._section = flags.DEFINE_string(
            f"{name}_section",
            name,
            f"The sheet, JSON key or section to read, if --{name} has many.",
        )

    @property
    def value(self) -> str | None:
        """The file's path."""
        if self._targets.value and not self._path.value:
            raise InputError(f"--{self._targets.name} goes with --{self._path.name}=FILE")
        return self._path.value

    @property
    def paths(self) -> list[str | None]:
        return [self.value, self._targets.value]

    def read(self) -> list[Pair]:
        """The pairs, of which there are none if no file was given."""
        if not self.value:
            return []
        return readers.read_pairs(
            self.value,
            targets=self._targets.value or None,
            input_column=_INPUT_COLUMN.value,
            output_column=_OUTPUT_COLUMN.value,
            delimiter=_DELIMITER.value,
            header=_HEADER.value,
            section=self._section.value,
            encoding=_ENCODING.value,
        )


TRAIN = PairsFile("train", "Pairs: IN:/OUT: lines, TSV, CSV, JSON, Parquet or a workbook.")
_INPUT_COLUMN = flags.DEFINE_string("input_column", None, "Name or number of the commands' column.")
_OUTPUT_COLUMN = flags.DEFINE_string(
    "output_column", None, "Name or number of the actions' column."
)
_DELIMITER = flags.DEFINE_string("delimiter", None, "A table's separator, such as ';' or tab.")
_HEADER = flags.DEFINE_bool("header", None, "Whether a table's first row holds names.")
_ENCODING = flags.DEFINE_string("encoding", None, "Of pairs and commands, such as cp1251.")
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


def read_commands(path: str) -> list[tuple[int, str]]:
    return readers.read_commands(path, encoding=_ENCODING.value)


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


def describe(grammar: Grammar, pairs: Sequence[Pair]) -> None:
    """Says what a grammar from --train explains, and what the pairs leave open."""
    result = fit.check(grammar, pairs)
    common.log.info("The grammar explains %s.", result)
    for pair in result.unexplained:
        common.log.info("%s:%d: not explained: %.200s", TRAIN.value, pair.line, pair)
    questions = ambiguity.open_priorities(grammar, pairs)
    for question in questions[:_MOST_OPEN]:
        common.log.info("Open: no pair decides %s.", question)
    if len(questions) > _MOST_OPEN:
        common.log.info("Open: %d more priorities.", len(questions) - _MOST_OPEN)
    if words := ambiguity.thin_evidence(grammar, pairs):
        common.log.info("Open: only one pair shows %.200s.", ", ".join(map(repr, words)))
