"""What the generators of made-up tasks share: their result, and the drawing of its pairs.

The generators compute each output from a tree of their own, and never from a `Grammar`. So their
pairs can check the stepper as well as the miner.
"""

import dataclasses
import random
from collections.abc import Callable, Hashable, Iterator

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Words
from mirage_jax.languages.modifier_languages import SYLLABLES

_ATTEMPTS_PER_PAIR = 300


@dataclasses.dataclass(frozen=True)
class Task:
    """A made-up language, the pairs to learn it from, and longer pairs to test on.

    Attributes:
      kind: the family that the language belongs to.
      features: the names of the parts that chance gave it.
      text: a grammar that gives every pair's output.
      study: the pairs to learn from.
      queries: the pairs to test on.
    """

    kind: str
    features: tuple[str, ...]
    text: str
    study: list[Pair]
    queries: list[Pair]


@dataclasses.dataclass(frozen=True)
class Phrase:
    """A command or a part of one, with its output.

    Attributes:
      words: the command.
      actions: its output.
      facts: the words, rules and cases that one must know to compute the output.
    """

    words: Words
    actions: Words
    facts: frozenset[Hashable] = frozenset()


def made_up_words(rng: random.Random) -> Iterator[str]:
    """Distinct words in a random order. Actions are such words in capitals."""
    return iter(rng.sample(SYLLABLES, len(SYLLABLES)))


def grammar_text(lines: list[str]) -> str:
    return "\n".join(["# mirage grammar 3", *lines, ""])


def draw_pairs(
    draw: Callable[[bool], Phrase], longest: int, study: int, queries: int
) -> tuple[list[Pair], list[Pair]]:
    """Draws distinct study pairs, and then longer queries that need no fact beyond theirs.

    A language with too few such commands gives fewer.

    Args:
      draw: makes one command. Its argument says whether a query is wanted.
      longest: the most words of a study command. Every query has more.
      study: how many study pairs to draw.
      queries: how many queries to draw.
    """
    shown = _distinct(lambda: draw(False), lambda p: len(p.words) <= longest, study)
    known = frozenset().union(*(phrase.facts for phrase in shown))
    asked = _distinct(
        lambda: draw(True),
        lambda p: longest < len(p.words) <= 3 * longest and p.facts <= known,
        queries,
    )
    return _numbered(shown), _numbered(asked)


def _distinct(
    draw: Callable[[], Phrase], suits: Callable[[Phrase], bool], count: int
) -> list[Phrase]:
    found: dict[Words, Phrase] = {}
    misses = 0
    while len(found) < count and misses < _ATTEMPTS_PER_PAIR:
        phrase, misses = draw(), misses + 1
        if phrase.words not in found and suits(phrase):
            found[phrase.words], misses = phrase, 0
    return list(found.values())


def _numbered(phrases: list[Phrase]) -> list[Pair]:
    return [Pair(phrase.words, phrase.actions, line) for line, phrase in enumerate(phrases, 1)]
