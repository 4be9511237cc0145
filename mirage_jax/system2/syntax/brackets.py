"""Finds the words that open and close, such as `(` and `)`, or `either` and `or`."""

import collections
import itertools
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from mirage_jax.grammar.words import Words

_MOST_WORDS = 60  # Only the commonest words are looked at.
_FEWEST_COMMANDS = 5

Bracket = tuple[str, str]
"""An opener and its closer."""


def _nests(commands: Sequence[Words], openers: Collection[str], closer: str) -> bool:
    """Whether the closer always comes after an opener of its own, with something between them."""
    for command in (x for x in commands if closer in x):
        depth = 0
        for previous, word in itertools.pairwise(("", *command)):
            depth += (word in openers) - (word == closer)
            if depth < 0 or (word == closer and previous in openers):
                return False
    return True


def _balancing(counts: dict[str, np.ndarray], total_N: np.ndarray) -> Iterator[list[str]]:
    """Groups of words whose counts add up to a total in each of N commands."""
    fitting = [word for word, count_N in counts.items() if (count_N <= total_N).all()]
    for first in fitting:
        chosen, rest_N = [], total_N
        for word in dict.fromkeys([first, *fitting]):
            if (counts[word] <= rest_N).all():
                chosen.append(word)
                rest_N = rest_N - counts[word]
        if not rest_N.any():
            yield chosen


def _with_one_closer(commands: Sequence[Words], counts: dict[str, np.ndarray]) -> Iterator[Bracket]:
    """The brackets in which one closer serves one or more openers."""

    def place(word: str) -> float:
        own = [x.index(word) for x in commands if word in x]
        return sum(own) / len(own)

    free = dict(counts)
    for closer in sorted(counts, key=place):  # So `then` takes `if`, and leaves `else` to itself.
        if counts[closer].min() < counts[closer].max():  # A constant count says nothing.
            others = {word: x for word, x in free.items() if word != closer}
            groups = _balancing(others, counts[closer])
            for opener in next((x for x in groups if _nests(commands, x, closer)), ()):
                del free[opener]
                yield opener, closer


def find_brackets(commands: Sequence[Words], atoms: Collection[str] = ()) -> set[Bracket]:
    """The words whose counts are equal in every command, and of which the closer never leads.

    Several openers may share a closer, as `[MAX` and `[MIN` share `]`, or the other way round.
    """
    having = collections.Counter(word for x in commands for word in dict.fromkeys(x))
    common = [x for x, n in having.most_common() if n >= _FEWEST_COMMANDS and x not in atoms]
    counts = {word: np.array([x.count(word) for x in commands]) for word in common[:_MOST_WORDS]}
    found = set(_with_one_closer(commands, counts))
    paired = set(itertools.chain(*found))
    counts = {word: x for word, x in counts.items() if word not in paired}
    return found | {(b, a) for a, b in _with_one_closer([x[::-1] for x in commands], counts)}
