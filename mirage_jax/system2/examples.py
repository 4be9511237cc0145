"""Pairs in the form in which a search tests them: each action is one character."""

import operator
from collections.abc import Iterable

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.words import Words

NOTHING = " "
"""Not a word, so it can stand for an empty value."""


class Alphabet(dict[str, str]):
    """Gives each action a character, past those that a format string treats as special."""

    def __init__(self) -> None:
        self.actions: dict[str, str] = {}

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
      lookup: takes the entries of its words, of the join and of `NOTHING` out of a table.
      longest_part: a search gives up on an intermediate result that is longer than this.
    """

    __slots__ = ("command", "longest_part", "lookup", "target")

    def __init__(self, command: Words, target: str = "") -> None:
        self.command, self.target = command, target
        self.longest_part = 4 * len(target) + 16
        self.lookup = operator.itemgetter(*command, JOIN, NOTHING)


def prepare(pairs: Iterable[Pair], alphabet: Alphabet) -> list[Example]:
    """The distinct pairs, shortest first, in an order that does not depend on the given one."""
    distinct = sorted({(len(pair.command), pair.command, pair.actions) for pair in pairs})
    return [Example(command, alphabet.encode(actions)) for _, command, actions in distinct]
