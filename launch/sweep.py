"""Measures accuracy against training size, over seeds, for several systems.

  mirage sweep --train=FILE --test=FILE --workdir=DIR [--sizes=10,100] [--seeds=5]
      [--systems=miner,transformer,NAME=PREDICTIONS] [--table=FILE] [--plot=FILE]
  mirage sweep --splits=length --workdir=DIR ...

Run it again to resume. Several processes may share the work folder. A cell that is refused is a
result, and one that fails makes the status 1.
"""

from absl import flags

import mirage_jax as mirage
from mirage_jax.system2.extractors import DEFAULT_MIN_FIT

from . import common, reading

_TEST = reading.TestFile()
_SPLITS = flags.DEFINE_string("splits", None, "A benchmark's split, in place of the two files.")
_DATA_DIR = flags.DEFINE_string("data_dir", None, "The folder of that split, as for evaluate.")
_WORKDIR = flags.DEFINE_string("workdir", None, "Where each cell leaves its record.", required=True)
_SIZES = flags.DEFINE_list("sizes", None, "The numbers of training pairs. Default: all of them.")
_SEEDS = flags.DEFINE_string("seeds", "5", "A count such as 5, or a list such as 3,4 or 7,.")
_SYSTEMS = flags.DEFINE_list(
    "systems",
    ["miner"],
    "Of miner, greedy and cscg, each perhaps with a network as in miner:paper; transformer; or a "
    "file of predictions, whose name may have {size} and {seed}. NAME= in front names one.",
)
_TABLE = common.output_flag("table", "Write a table: .csv for every cell, .md or .tex for means.")
_PLOT = common.output_flag("plot", "Draw the curves: .svg, .pdf or .png.")
_CHECKPOINT = flags.DEFINE_string(
    "checkpoint", None, "The network of an extractor that names none."
)
_MIN_FIT = flags.DEFINE_float(
    "min_fit", DEFAULT_MIN_FIT, "As for induce. A grammar that is refused scores 0.", 0, 1
)
_TIME_BUDGET = flags.DEFINE_float("time_budget", None, "The most seconds for each search.", 0)
_STEPS = flags.DEFINE_integer(
    "transformer_steps", None, "The baseline's steps. Default: 3,000, or fewer for few pairs.", 1
)
_JOBS = flags.DEFINE_integer("jobs", None, "Searches side by side. Default: one a core.", 1)


def main(arguments: list[str]) -> int:
    common.no_arguments(arguments)
    if _SIZES.value is not None and not all(x.isdecimal() for x in _SIZES.value):
        raise mirage.InputError(
            "--sizes takes whole numbers with commas between them, as in 10,100"
        )
    if bool(_SPLITS.value) == bool(reading.TRAIN.value or _TEST.value):
        raise mirage.InputError("give --train and --test, or else --splits=NAME")
    train, test = _TEST.read_both() if reading.TRAIN.value and _TEST.value else (None, None)
    common.start_jax()
    found = mirage.sweep(
        train,
        test,
        _WORKDIR.value,
        sizes=None if _SIZES.value is None else map(int, _SIZES.value),
        seeds=common.seeds(_SEEDS.value),
        systems=_SYSTEMS.value,
        table=_TABLE.value,
        plot=_PLOT.value,
        split=_SPLITS.value,
        data_dir=_DATA_DIR.value,
        unordered=_TEST.unordered.value,
        checkpoint=_CHECKPOINT.value,
        min_fit=_MIN_FIT.value,
        time_budget=_TIME_BUDGET.value,
        transformer_steps=_STEPS.value,
        jobs=_JOBS.value,
    )
    print(found)
    return int(any(cell["status"] == "failed" for cell in found.cells))


if __name__ == "__main__":
    common.run(main, __doc__)
