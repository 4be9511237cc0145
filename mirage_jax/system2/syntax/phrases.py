"""Finds the runs of words that act as one word, such as `pick up` or a prompt before each command.

A phrase is written as one word with spaces in it, so that every later stage treats it as a word.
"""

import collections
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence

from mirage_jax.grammar.words import Words

_FEWEST_USES = 5  # With fewer, two words may keep company by chance.
_FEWEST_ONE_SIDED = 20  # The same, if one of the two also occurs without the other.
_MOST_SERVED = 2  # A word that comes with more meaningful words, as `the` does, is a keyword.

_Place = tuple[int, int]  # The number of a command, and of a word in it.


class Fuser:
    """Makes one word of each phrase in a command. Of two that start together, the longer is taken.

    >>> Fuser(["pick up"])(("pick", "up", "key"))
    ('pick up', 'key')
    """

    def __init__(self, phrases: Iterable[str]) -> None:
        self._starting: dict[str, list[Words]] = collections.defaultdict(list)
        for words in sorted((tuple(x.split()) for x in phrases), key=len, reverse=True):
            self._starting[words[0]].append(words)

    def __call__(self, command: Words) -> Words:
        if self._starting.keys().isdisjoint(command):
            return command
        fused, at = [], 0
        while at < len(command):
            options = self._starting.get(command[at], ())
            size = next((len(x) for x in options if command[at : at + len(x)] == x), 1)
            fused.append(" ".join(command[at : at + size]))
            at += size
        return tuple(fused)


def _company(commands: Sequence[Words], places: Sequence[_Place], step: int) -> Iterator[str]:
    """The words that follow all of some places, or that precede them if `step` is -1."""
    for offset in itertools.count(step, step):
        seen = (
            commands[i][at + offset] if 0 <= at + offset < len(commands[i]) else ""
            for i, at in places
        )
        if not (first := next(seen)) or any(word != first for word in seen):
            return
        yield first


def _one_round(
    commands: Sequence[Words], meaningful: Container[str], is_loose: bool
) -> Iterator[str]:
    """The phrases around single words, as far as they do not overlap."""
    places = collections.defaultdict(list)
    for i, command in enumerate(commands):
        for at, word in enumerate(command):
            places[word].append((i, at))
    words = [word for word, own in places.items() if len(own) >= _FEWEST_USES]
    company = {x: [list(_company(commands, places[x], step)) for step in (-1, 1)] for x in words}
    served = collections.Counter(
        y for x in words if x in meaningful for y in itertools.chain(*company[x])
    )

    def reach(word: str, side: Sequence[str]) -> int:
        """How many of the words on one side of a word belong to its phrase."""
        uses, inside = len(places[word]), collections.Counter(itertools.chain(*company[word]))
        if uses == len(commands):  # A word may also be in a second phrase that all commands have.
            inside = collections.Counter({x: len(places[x]) // uses for x in inside})
        bound = (i for i, x in enumerate(side, 1) if len(places[x]) == uses * inside[x])
        size = max(bound, default=0)
        for other in side[size:] if is_loose and uses >= _FEWEST_ONE_SIDED else ():
            if other in meaningful or (word in meaningful and served[other] > _MOST_SERVED):
                break
            size += 1
        return size

    taken: set[_Place] = set()
    for word in sorted(words, key=lambda x: (x in meaningful, -len(places[x]), x)):
        before, after = (side[: reach(word, side)] for side in company[word])
        offsets = range(-len(before), len(after) + 1) if before or after else ()
        span = {(i, at + offset) for offset in offsets for i, at in places[word]}
        if span and taken.isdisjoint(span):
            taken |= span
            yield " ".join([*reversed(before), word, *after])


def find_phrases(
    commands: Sequence[Words], meaningful: Container[str] = (), is_loose: bool = False
) -> list[str]:
    """The phrases of some commands.

    Two words are in one phrase if neither ever stands without the other, as in `followed by`.

    Args:
      commands: the commands.
      meaningful: the words that have a value of their own.
      is_loose: whether a word also takes in a neighbour that it always has, if that is not
        meaningful. That gives `starting with` and `ending with`, which share a word.
    """
    phrases: list[str] = []
    fused = commands
    while new := [x for x in _one_round(fused, meaningful, is_loose) if x not in phrases]:
        phrases += new
        fused = list(map(Fuser(phrases), commands))
    return sorted(set(phrases).intersection(itertools.chain(*fused)))
