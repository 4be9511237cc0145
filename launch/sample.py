"""Writes new pairs from a grammar to standard output, as TSV.

  mirage sample --grammar=FILE [--count=N] [--depth=D] [--seed=N]

There is no header, unless the pairs could not be read back without one.
The status is 1 if fewer than --count commands turn up.
"""

from typing import Any

from absl import flags

from mirage_jax.data import sampling, writing
from mirage_jax.grammar.text import read_grammar

from . import common

_DEPTHS: dict[str, Any] = {"lower_bound": 0, "upper_bound": sampling.MAX_DEPTH}

_GRAMMAR = flags.DEFINE_string("grammar", None, "The grammar file.", required=True)
_COUNT = flags.DEFINE_integer("count", None, "Pairs to write; by default, no end.", lower_bound=0)
_DEPTH = flags.DEFINE_integer(
    "depth", sampling.DEFAULT_DEPTH, "The most schemas that nest in a command.", **_DEPTHS
)
_MIN_DEPTH = flags.DEFINE_integer("min_depth", 0, "The fewest schemas that nest.", **_DEPTHS)
_SEED = flags.DEFINE_integer("seed", 0, "The same seed gives the same pairs.", lower_bound=0)
_DISTINCT = flags.DEFINE_bool("distinct", True, "Write no command twice.")
_MAX_ACTIONS = flags.DEFINE_integer(
    "max_actions", sampling.DEFAULT_MAX_ACTIONS, "Leave out longer outputs.", lower_bound=0
)


def main(arguments: list[str]) -> int:
    common.no_arguments(arguments)
    grammar = read_grammar(_GRAMMAR.value)
    pairs = sampling.sample_pairs(
        grammar,
        _COUNT.value,
        _DEPTH.value,
        min_depth=_MIN_DEPTH.value,
        seed=_SEED.value,
        distinct=_DISTINCT.value,
        max_actions=_MAX_ACTIONS.value,
    )
    written = 0
    for line in writing.lines(pairs, grammar.primitives):
        print(line, end="", flush=True)
        written += 1
    return int(written < (_COUNT.value or 0))


if __name__ == "__main__":
    common.run(main, __doc__)
