"""The facts that make up a grammar's evidence. Each is one line of it: its kind, and JSON.

A rule, a pattern or a word is named by its left side. What no fact speaks of is taken at its word.
Saved grammars hold these lines, so every later release must read each kind as it stands here.
"""

import collections
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, TypeVar, get_args

WELL_SHOWN = 10
"""With fewer pairs, a pattern is trusted only beside the patterns that it was seen with."""


class Shown(NamedTuple):
    """How many distinct explained pairs use a rule. For a word, it is noted only if none does."""

    rule: str
    pairs: int


class Blamed(NamedTuple):
    """A rule or a word that is to blame for wrong answers, with its misses and all its pairs."""

    rule: str
    misses: int
    pairs: int


class Unlearned(NamedTuple):
    """That the pairs are few, and that many are missed which no one word or rule accounts for."""

    misses: int
    pairs: int


class Never(NamedTuple):
    """The kinds of argument or of result that a rule has in no explained pair."""

    rule: str
    had: tuple[str, ...]


class Inside(NamedTuple):
    """The patterns that some pair has a pattern directly inside, and whether it is ever outermost.

    Two patterns that each have many pairs are noted only if the inner one is never outermost.
    """

    pattern: str
    outermost: bool
    patterns: tuple[str, ...]

    @property
    def is_confined(self) -> bool:
        """Whether all pairs have the pattern in one and the same place."""
        return not self.outermost and len(self.patterns) == 1


class Rival(NamedTuple):
    """Other templates for a rule that fit the pairs too. Each halves its weight `bits` times."""

    rule: str
    bits: int
    templates: tuple[str, ...]


class Moved(NamedTuple):
    """Templates with which a rule fits the pairs too, if the other of two patterns goes first."""

    rule: str
    left: str
    right: str
    bits: float
    templates: tuple[str, ...]


class Decided(NamedTuple):
    """Patterns to the right of a `left` one, for which the pairs decide which goes first."""

    left: str
    right: tuple[str, ...]


class Alike(NamedTuple):
    """Patterns that differ only by words with like neighbours, and so likely share a priority."""

    patterns: tuple[str, ...]


class Tested(NamedTuple):
    """The words for which some pair shows whether they are in a class."""

    word_class: str
    words: tuple[str, ...]


class Copied(NamedTuple):
    """The forms of word that the pairs freely copy, and the other words that they copy."""

    forms: tuple[str, ...]
    words: tuple[str, ...]


class Unexplained(NamedTuple):
    """A pair that gets another answer, how often it occurs, and how often that answer does."""

    command: str
    output: str
    times: int
    agreeing: int


Fact = (
    Shown
    | Blamed
    | Unlearned
    | Never
    | Inside
    | Rival
    | Moved
    | Decided
    | Alike
    | Tested
    | Copied
    | Unexplained
)
ABOUT_ONE_RULE = Shown, Blamed, Never, Inside, Rival, Moved

_KINDS = {kind.__name__.lower(): kind for kind in get_args(Fact)}
_Kind = TypeVar("_Kind", bound=Fact)


class Facts:
    """Some facts, by their kinds: `known[Shown]` lists those of that kind."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self._by_kind: dict[type, list[Any]] = collections.defaultdict(list)
        for fact in facts:
            self._by_kind[type(fact)].append(fact)

    def __iter__(self) -> Iterator[Fact]:
        return itertools.chain(*self._by_kind.values())

    def __getitem__(self, kind: type[_Kind]) -> list[_Kind]:
        return self._by_kind[kind]

    def by_subject(self, kind: type[_Kind]) -> dict[str, list[_Kind]]:
        """The facts of a kind by their first field, such as the rule that they are about."""
        found: dict[Any, list[_Kind]] = {}
        for fact in self[kind]:
            found.setdefault(fact[0], []).append(fact)
        return found


def as_line(fact: Fact) -> str:
    """A fact as a line of the evidence.

    >>> print(as_line(Shown("$1 twice", 3)))
    shown {"rule": "$1 twice", "pairs": 3}
    """
    fields = json.dumps(fact._asdict(), ensure_ascii=False)
    fields = fields.encode(errors="backslashreplace").decode()  # UTF-8 has no lone surrogates.
    return f"{type(fact).__name__.lower()} {fields}"


def from_line(line: str) -> Fact:
    """The inverse of `as_line`."""
    kind, _, fields = line.partition(" ")
    values = json.loads(fields).items()
    return _KINDS[kind](**{key: tuple(x) if isinstance(x, list) else x for key, x in values})
