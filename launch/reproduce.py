"""Runs the paper's experiments and more, and writes records, tables and figures.

  mirage reproduce --workdir=DIR [--budget=smoke|cpu|paper] [--only=GROUP,...] [--data_dir=DIR]

Run it again to resume. --only=report rewrites the report from the records in DIR.
"""

from absl import flags

from . import common

_WORKDIR = flags.DEFINE_string("workdir", None, "Where models and results go.", required=True)
_BUDGET = flags.DEFINE_enum("budget", "cpu", ["smoke", "cpu", "paper"], "How much work to do.")
_ONLY = flags.DEFINE_list("only", [], "Groups, as docs/reference.md lists them, or single records.")
_SEEDS = flags.DEFINE_string(
    "seeds", None, "System 1's seeds: a count such as 4, or a list such as 0,1,2,3 or 7,."
)
_DRAWS = flags.DEFINE_integer(
    "draws", None, "Scales System 2's sweeps: 10, the default, gives five seeds.", lower_bound=1
)
_DATA_DIR = flags.DEFINE_string(
    "data_dir", None, "An official SCAN folder. Other data sets are found beside it."
)


def main(arguments: list[str]) -> None:
    common.no_arguments(arguments)
    seeds = common.seeds(_SEEDS.value)
    common.start_jax()
    from mirage_jax.experiments.reproduce import reproduce

    print(
        reproduce(_WORKDIR.value, _BUDGET.value, _ONLY.value, seeds, _DATA_DIR.value, _DRAWS.value)
    )


if __name__ == "__main__":
    common.run(main, __doc__)
