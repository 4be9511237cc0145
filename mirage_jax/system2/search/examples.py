"""Pairs in the form in which a search tests them: each action is one character."""

import collections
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
    """A distinct pair.

    Attributes:
      command: its words, with the settings applied.
      target: its actions, in an `Alphabet`.
      count: how often it occurs. In a search, that is relative to the rarest pair.
      weight: how many times the cost counts its output. It is 1 until `Problem.weigh` is called.
    """

    command: Words
    target: str = ""
    count: float = 1
    weight: float = 1


def prepare(pairs: Iterable[Pair], alphabet: Alphabet) -> list[Example]:
    """The distinct pairs, shortest first, in an order that does not depend on the given one.

    A grammar gives a command one output, so a pair is left out if its command has another output
    more often. Counts are relative, so a file that is written out twice gives the same examples.
    """
    counts = collections.Counter((pair.command, pair.actions) for pair in pairs)
    most: dict[Words, int] = {}
    for (command, _), count in counts.items():
        most[command] = max(count, most.get(command, 0))
    kept = sorted((len(x), x, actions) for (x, actions), n in counts.items() if n == most[x])
    least = min(most.values(), default=1)
    return [Example(x, alphabet.encode(actions), most[x] / least) for _, x, actions in kept]


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """At most `count` of the items, evenly spaced and starting with the first."""
    return items if len(items) <= count else [items[i * len(items) // count] for i in range(count)]
