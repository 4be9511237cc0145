"""Pairs in the form in which a search tests them: each action is one character."""

import dataclasses
import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import LimitError
from mirage_jax.grammar.words import Words

T = TypeVar("T")

_FIRST_CHARACTER = 128  # Past those that a format string treats as special.


class Alphabet(dict[str, str]):
    """Gives each action a character when it is first looked up."""

    def __init__(self) -> None:
        self.actions: dict[str, str] = {}

    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__

    def __missing__(self, action: str) -> str:
        if _FIRST_CHARACTER + len(self) > sys.maxunicode:
            raise LimitError(f"a search cannot tell more than {len(self):,} actions apart")
        self[action] = character = chr(_FIRST_CHARACTER + len(self))
        self.actions[character] = action
        return character

    def encode(self, actions: Iterable[str]) -> str:
        return "".join(map(self.__getitem__, actions))

    def decode(self, text: str) -> Words:
        return tuple(map(self.actions.__getitem__, text))


@dataclasses.dataclass(eq=False, slots=True)
class Example:
    """A command's words, with the settings applied, and its actions in an `Alphabet`."""

    command: Words
    target: str = ""


def prepare(pairs: Iterable[Pair], alphabet: Alphabet) -> list[Example]:
    """The distinct pairs, shortest first, in an order that does not depend on the given one."""
    distinct = sorted({(len(pair.command), pair.command, pair.actions) for pair in pairs})
    return [Example(command, alphabet.encode(actions)) for _, command, actions in distinct]


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` of the items, evenly spaced and starting with the first."""
    return items if len(items) <= count else [items[i * len(items) // count] for i in range(count)]
