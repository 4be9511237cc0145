"""The roles that a set of patterns gives to their phrases. Working them out validates the set.

A phrase has up to four *roles*, by whether it takes something before it and after it. Patterns may
share a role, and one may continue another, as `if $1 then $2 else $3` continues `if $1 then $2`.
Priorities and templates play no part here.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, JOIN_PATTERN, Pattern, Phrase, pattern_text

INNER = -1
"""A side of a keyword on which one argument parts it from another keyword of its pattern."""

HIDDEN = -2
"""An inner side that a step takes for no side at all, since it may face an outer one."""

Takes = tuple[bool, bool]
"""Whether a role takes something before it, and after it."""


class Role(NamedTuple):
    """A keyword without its priority. A side is 0, 1 or 2 outer arguments, `INNER` or `HIDDEN`."""

    modifier: str
    before: int
    after: int


class ConflictError(InputError):
    """A pattern or a rule, the `culprit`, cannot be in a grammar, perhaps because of an `other`."""

    def __init__(self, cause: str, culprit: Any = None, other: Any = None) -> None:
        is_pattern = type(other) is tuple
        super().__init__(f"{cause}; see {other}" if other and not is_pattern else cause)
        self.cause, self.culprit, self.other = cause, culprit, other


_Name = tuple[Phrase, Takes]
_Side = tuple[_Name, int]  # A role's left side is number 0, and its right side number 1.


class _Use(NamedTuple):
    """A keyword as one pattern has it."""

    name: _Name
    modifier: str
    sides: tuple[int, int]


@functools.lru_cache(maxsize=2**16)
def _uses(pattern: Pattern, joined: bool) -> tuple[_Use, ...]:
    """A pattern's keywords. If `joined`, the join stands between two adjacent arguments."""
    keywords, before, after = rules.layout(pattern)
    if joined and before > 1:
        keywords, before = ((), *keywords), 1
    if joined and after > 1:
        keywords, after = (*keywords, ()), 1
    inner = [INNER] * (len(keywords) - 1)
    return tuple(
        _Use((phrase, (left != 0, right != 0)), rules.phrase_text(phrase), (left, right))
        for phrase, left, right in zip(keywords, [before, *inner], [*inner, after], strict=True)
    )


def _is_wide(pattern: Pattern) -> bool:
    return len(pattern) > 2 and JOIN_PATTERN in (pattern[:2], pattern[-2:])


def _label(name: _Name) -> str:
    return repr(rules.phrase_text(name[0])) if name[0] else "the join between two arguments"


class Syntax:
    """Raises `ConflictError` if the patterns cannot be in one grammar.

    Args:
      patterns: the patterns of schemas and of primitives.
      key: applies the settings to a phrase. Phrases with one key are one phrase.

    Attributes:
      readings: each phrase's roles, by its key. One that takes nothing has its pattern instead.
      roles: the keywords of each pattern that has an argument.
      patterns: the first pattern that has each sequence of keywords.
      neighbours: the parts of two or more keywords of each pattern that another may continue.
      join: the role of the join, if it is a schema or stands within one.
      is_wide: whether a role takes two arguments on a side.
    """

    def __init__(
        self, patterns: Iterable[Pattern], key: Callable[[Phrase], Phrase] | None = None
    ) -> None:
        self._patterns, self._key = list(patterns), key
        self._check_join()
        uses = self._all_uses(joined=False)
        shown: dict[_Side, int] = {}
        sides = {(use.name, use.sides) for use in itertools.chain(*uses.values())}
        if len(sides) > len(dict(sides)):  # Some role has other sides in another pattern.
            if any(2 in kinds and len(kinds) > 1 for kinds in _kinds(uses).values()):
                uses = self._all_uses(joined=True)
            shown = _shown_sides(uses)
        self.readings: dict[Phrase, dict[Takes, Role | Pattern]] = collections.defaultdict(dict)
        self.roles: dict[Pattern, tuple[Role, ...]] = {}
        for pattern, own in uses.items():
            if ARGUMENT in pattern:
                self.roles[pattern] = tuple([self._role(use, shown) for use in own])
            else:
                self.readings[own[0].name[0]].setdefault((False, False), pattern)
        self.patterns = {roles: pattern for pattern, roles in reversed(self.roles.items())}
        self.neighbours = frozenset(_parts(self.patterns) if shown else ())
        join = self.readings.pop((), {}).get((True, True))
        self.join = join if isinstance(join, Role) else None
        self.is_wide = not self.join and any(map(_is_wide, self.roles))

    def _check_join(self) -> None:
        for wide in filter(_is_wide, self._patterns if JOIN_PATTERN in self._patterns else ()):
            first, second = sorted((wide, JOIN_PATTERN), key=self._patterns.index)
            raise ConflictError(
                f"the join cannot be combined with '{pattern_text(wide)}', which takes two "
                "arguments on one side; put a keyword between the two",
                *(second, first),
            )

    def _all_uses(self, joined: bool) -> dict[Pattern, tuple[_Use, ...]]:
        uses = {pattern: _uses(pattern, joined) for pattern in self._patterns}
        if not (key := self._key):
            return uses
        return {
            pattern: tuple(use._replace(name=(key(use.name[0]), use.name[1])) for use in own)
            for pattern, own in uses.items()
        }

    def _role(self, use: _Use, shown: dict[_Side, int]) -> Role:
        (phrase, takes), modifier, sides = use
        role = self.readings[phrase].get(takes)
        if not isinstance(role, Role):
            before, after = shown.get((use.name, 0), sides[0]), shown.get((use.name, 1), sides[1])
            role = self.readings[phrase][takes] = Role(modifier, before, after)
        return role

    @functools.cached_property
    def ties(self) -> dict[Pattern, tuple[Pattern, ...]]:
        """For each open pattern, those that must have its priority, itself included.

        A keyword with an outer side has one priority, and so have the patterns that it links.
        """
        ties: dict[Pattern, tuple[Pattern, ...]] = {}
        first_with: dict[Role, Pattern] = {}
        for pattern in filter(rules.is_open, self.roles):
            ties[pattern] = (pattern,)
            for role in self.roles[pattern]:
                other = first_with.setdefault(role, pattern) if max(role[1:]) > 0 else pattern
                if other not in ties[pattern]:
                    group = ties[other] + ties[pattern]
                    ties.update(dict.fromkeys(group, group))
        return ties

    @property
    def needs_format_3(self) -> bool:
        """Whether a pattern continues another, or the word after a phrase decides its role."""
        looks_ahead = (len(roles) > len(dict(list(roles))) for roles in self.readings.values())
        joins_within = self.join and JOIN_PATTERN not in self.roles
        return bool(self.neighbours or joins_within) or any(looks_ahead)


def _parts(wholes: Iterable[tuple[Role, ...]]) -> Iterator[tuple[Role, ...]]:
    for roles in wholes:
        for start, last in itertools.combinations(range(len(roles)), 2):
            yield roles[start : last + 1]


def _kinds(uses: dict[Pattern, tuple[_Use, ...]]) -> dict[_Side, dict[int, Pattern]]:
    """What each side takes, each with the first pattern in which it does."""
    kinds: dict[_Side, dict[int, Pattern]] = collections.defaultdict(dict)
    for pattern, own in uses.items():
        for use, side in itertools.product(own, (0, 1)):
            kinds[use.name, side].setdefault(use.sides[side], pattern)
    return kinds


def _check_repeats(pattern: Pattern, uses: tuple[_Use, ...]) -> None:
    for first, second in itertools.combinations(uses, 2):
        if first.name == second.name and first.sides != second.sides:
            word = first.modifier or ","
            raise ConflictError(
                f"{_label(first.name)} stands twice in '{pattern_text(pattern)}', once beside an "
                f"outer argument and once not, so a step could not tell the two apart; write "
                f"'$1 {word} $2', which applies again and again, or put a keyword at each end, as "
                f"in '( $1 {word} $2 {word} $3 )'",
                pattern,
            )


def _shown_sides(uses: dict[Pattern, tuple[_Use, ...]]) -> dict[_Side, int]:
    """The sides that a step sees otherwise than some pattern has them.

    A side that is outer in one pattern and inner in another is outer. Each side that faces it is
    hidden, and so is each that faces a hidden one.
    """
    for pattern, own in uses.items():
        _check_repeats(pattern, own)
    kinds = _kinds(uses)
    shown = {side: 1 for side, found in kinds.items() if len(found) > 1}
    facing = collections.defaultdict(list)
    for pattern, own in uses.items():
        for left, right in itertools.pairwise(own):
            if (left.name, 1) in shown and (right.name, 0) in shown:
                others = kinds[left.name, 1][1], kinds[right.name, 0][1]
                raise ConflictError(
                    f"in '{pattern_text(pattern)}', {_label(left.name)} and {_label(right.name)} "
                    f"would compete for the argument between them, since each takes it as an outer "
                    f"one in another pattern: '{pattern_text(others[0])}' and "
                    f"'{pattern_text(others[1])}'; change one of the two keywords here",
                    *(pattern, others[0]),
                )
            facing[left.name, 1].append((right.name, 0))
            facing[right.name, 0].append((left.name, 1))
    pending = list(shown)
    for side in pending:
        for other in facing[side]:
            if other not in shown:
                shown[other] = HIDDEN
                pending.append(other)
    return shown
