"""Pairs in the form in which a search tests them: each action is one character."""

import functools
import operator
from collections.abc import Iterable

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.words import Words

NOTHING = " "
"""Not a word, so it can stand for an empty value."""

HOLE = "\n"
HOLE_VALUE = "<?>"
"""A primitive that stands for an unknown part of a command. A slice would break up its value."""


class Alphabet(dict[str, str]):
    """Gives each action a character, past those that a format string treats as special."""

    def __init__(self) -> None:
        self.actions: dict[str, str] = {}

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __eq__(self, other: object) -> bool:
        return self is other

    def __missing__(self, action: str) -> str:
        self[action] = character = chr(128 + len(self))
        self.actions[character] = action
        return character

    def encode(self, actions: Iterable[str]) -> str:
        return "".join(map(self.__getitem__, actions))

    def decode(self, text: str) -> Words:
        return tuple(map(self.actions.__getitem__, text))


class Example:
    """A pair, prepared for testing.

    Attributes:
      command: its words.
      target: its actions, in an `Alphabet`.
      phrases: its words and then the join, as operations look their keywords up.
      lookup: takes the entries of its words, of the join and of `NOTHING` out of a table.
      longest_part: a search gives up on an intermediate result that is longer than this.
    """

    __slots__ = ("command", "longest_part", "lookup", "phrases", "target")

    def __init__(self, command: Words, target: str = "") -> None:
        self.command, self.target = command, target
        self.longest_part = 4 * len(target) + 16
        self.phrases = (*command, JOIN)
        self.lookup = operator.itemgetter(*self.phrases, NOTHING)


@functools.lru_cache(maxsize=2**8)
def _by_first_word(phrases: frozenset[str]) -> dict[str, list[Words]]:
    table: dict[str, list[Words]] = {}
    for words in sorted((tuple(phrase.split()) for phrase in phrases), key=len, reverse=True):
        table.setdefault(words[0], []).append(words)
    return table


@functools.lru_cache(maxsize=2**14)
def in_phrases(example: Example, phrases: frozenset[str]) -> Example:
    """An example with the longest of some phrases in place of their words, from left to right."""
    table, command = _by_first_word(phrases), example.command
    found: list[str] = []
    at = 0
    while at < len(command):
        phrase, size = command[at], 1
        for words in table.get(phrase, ()):
            if command[at : at + len(words)] == words:
                phrase, size = " ".join(words), len(words)
                break
        found.append(phrase)
        at += size
    return example if len(found) == len(command) else Example(tuple(found), example.target)


def prepare(pairs: Iterable[Pair], alphabet: Alphabet) -> list[Example]:
    """The distinct pairs, shortest first, in an order that does not depend on the given one."""
    distinct = sorted({(len(pair.command), pair.command, pair.actions) for pair in pairs})
    return [Example(command, alphabet.encode(actions)) for _, command, actions in distinct]
