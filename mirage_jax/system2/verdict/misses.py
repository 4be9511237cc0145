"""Sums up missed pairs by the words that they share."""

import collections
import dataclasses
import heapq
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar import stepper, tree
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings, Words
from mirage_jax.system2.verdict.held_out import chance_of_at_least

_MOST_GROUPS = 3
_SMALLEST_GROUP = 0.1  # As a share of all misses.
_CONTRAST = 2  # How many times as often the pairs with a word are missed as those without it.
_BY_LUCK = 1e-4  # It is small because hundreds of words are tried.
_LONGEST_ANSWER = 200
_MOST_LISTED = 20
_EXAMPLES = 3


class Miss(NamedTuple):
    """A pair that a grammar does not explain, and its `output`, or else why none is shown."""

    pair: Pair
    output: Words | None
    error: str | None

    @staticmethod
    def of(grammar: Grammar, pair: Pair) -> "Miss":
        try:
            atoms = stepper.final_atoms(grammar, pair.command)
            if sum(atom.size for atom in atoms) > _LONGEST_ANSWER:
                return Miss(pair, None, f"got over {_LONGEST_ANSWER} actions")
            return Miss(pair, tree.expand(atoms), None)
        except InputError as error:
            return Miss(pair, None, str(error))

    @property
    def outcome(self) -> str:
        return self.error or f"got {' '.join(self.output or ()) or 'no action'}"


@dataclasses.dataclass(frozen=True)
class MissGroup:
    """Misses that share a word, or two adjacent ones, and are in no earlier group.

    Attributes:
      words: what they share. It is empty for the misses that are left over.
      pairs: the missed pairs.
      misses: the number of misses in all groups.
      right: how many pairs have these words too, and are not missed.
    """

    words: Words
    pairs: tuple[Pair, ...]
    misses: int
    right: int = 0

    @property
    def examples(self) -> Sequence[Pair]:
        """The shortest few of its pairs, or all of them where there are few misses."""
        if self.misses <= _MOST_LISTED:
            return self.pairs
        return heapq.nsmallest(_EXAMPLES, self.pairs, key=lambda pair: len(pair.command))

    @property
    def heading(self) -> str:
        """The line that stands over the `examples`."""
        return f"{self}:" if len(self.examples) == len(self.pairs) else f"{self}. For example:"

    def __str__(self) -> str:
        count, everything = len(self.pairs), len(self.pairs) == self.misses
        if not self.words:
            if count == 1:
                return "1 miss" if everything else "1 other miss"
            return f"No word sets {'the' if everything else 'the other'} {count:,} misses apart"
        subject = f"All {count:,}" if everything else f"{count:,} of the {self.misses:,}"
        contrast = f"{self.right:,} of the right answers" if self.right else "no right answer"
        verb = "do" if self.right > 1 else "does"
        return f"{subject} misses contain {' '.join(self.words)!r:.100}; {contrast} {verb}"


def _features(command: Words, settings: Settings) -> set[Words]:
    words = settings.comparable(settings.part(command))
    return {*zip(words), *itertools.pairwise(words)}


def _most_telling(
    missed: Sequence[set[Words]], right: collections.Counter[Words], total_right: int, fewest: float
) -> Words | None:
    """The words that best tell the misses from the right answers, by F-score, if any do."""
    counts = collections.Counter(itertools.chain.from_iterable(missed))

    def stands_out(words: Words) -> bool:
        having, others = counts[words] + right[words], len(missed) - counts[words]
        lacking = others + total_right - right[words]
        if not lacking or counts[words] / having < _CONTRAST * others / lacking:
            return False
        miss_rate = len(missed) / (having + lacking)
        return not right[words] or chance_of_at_least(counts[words], having, miss_rate) < _BY_LUCK

    def rank(words: Words) -> tuple[float, int, Words]:
        return -counts[words] / (counts[words] + right[words] + len(missed)), len(words), words

    frequent = (words for words, count in counts.items() if count >= fewest)
    return next(filter(stands_out, sorted(frequent, key=rank)), None)


def by_shared_words(
    missed: Sequence[Pair], pairs: Iterable[Pair], settings: Settings
) -> list[MissGroup]:
    """Parts the `missed` among `pairs` into a few groups, the most telling first."""
    if not missed:
        return []
    left = {pair: _features(pair.command, settings) for pair in missed}
    commands = [pair.command for pair in pairs if pair not in left]
    right = collections.Counter(x for command in commands for x in _features(command, settings))
    fewest = max(2, _SMALLEST_GROUP * len(left))
    groups: list[MissGroup] = []
    while len(groups) < _MOST_GROUPS and (
        words := _most_telling(list(left.values()), right, len(commands), fewest)
    ):
        members = tuple(pair for pair in missed if words in left.get(pair, ()))
        groups.append(MissGroup(words, members, len(missed), right[words]))
        left = {pair: features for pair, features in left.items() if words not in features}
    if left:
        groups.append(MissGroup((), tuple(filter(left.__contains__, missed)), len(missed)))
    return groups
