"""Schemas, and the keywords that their patterns are made of."""

import dataclasses
import decimal
import functools
import numbers
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.templates import Part, Slice, Template
from mirage_jax.grammar.words import as_phrase

T = TypeVar("T")

JOIN = ""
"""The modifier of the join, the infix schema that has no word."""

INNER = -1
"""A side of a keyword on which one argument parts it from another keyword of its schema."""


class Keyword(NamedTuple):
    """A run of words in a pattern, with all that a step needs to know of it.

    Attributes:
      modifier: its words.
      before: its left side: 0, 1 or 2 outer arguments, or `INNER`.
      after: its right side, likewise.
      priority: its schema's, or 0 if it has no outer argument.
      groups_right: its schema's, or False if it has no outer argument.
    """

    modifier: str
    before: int
    after: int
    priority: float = 0
    groups_right: bool = False

    @property
    def competes(self) -> bool:
        """Whether it has an outer argument, which a neighbour could claim too."""
        return self.before > 0 or self.after > 0

    @property
    def kind(self) -> "Keyword":
        """The keyword without its words. Keywords of one kind are alike to a step."""
        return self._replace(modifier="")

    @property
    def label(self) -> str:
        """How messages name this keyword."""
        return repr(self.modifier) if self.modifier else "the join"


def make_keywords(
    phrases: Sequence[str], before: int, after: int, priority: float = 0, groups_right: bool = False
) -> tuple[Keyword, ...]:
    """The keywords of a pattern that has these phrases, outer arguments and level."""
    inner = [INNER] * (len(phrases) - 1)
    bare = map(Keyword, phrases, [before, *inner], [*inner, after])
    return tuple(
        k._replace(priority=priority, groups_right=groups_right) if k.competes else k for k in bare
    )


def followers(
    leaders: Iterable[T], others: Iterable[T], keywords_of: Callable[[T], Iterable[Keyword]]
) -> dict[T, T]:
    """The other schemas that must have the priority of one of the leaders, each with that leader.

    Patterns of several keywords can share one. If it has an outer argument, it has one priority,
    and so have all the schemas that a chain of such keywords links.
    """

    def links(schema: T) -> set[Keyword]:
        return {k for k in keywords_of(schema) if k.competes and INNER in (k.before, k.after)}

    found: dict[T, T] = {}
    pending = [(leader, shared) for leader in leaders if (shared := links(leader))]
    free = {other: links(other) for other in others} if pending else {}
    for leader, shared in pending:
        for other in [other for other, keywords in free.items() if keywords & shared]:
            found[other] = leader
            pending.append((leader, free.pop(other)))
    return found


@dataclasses.dataclass(frozen=True, init=False)
class Schema:
    """A rewrite rule: a pattern of keywords and arguments, and a template for its output.

    Attributes:
      modifier: the word or phrase that triggers it, which is its first keyword, or `JOIN`.
      before: how many arguments stand before the first keyword.
      after: how many stand after the last keyword.
      template: the output. An int is an argument, counted from 0, and a str is a literal action.
      priority: higher binds tighter. A closed pattern has no use for one, and holds 0.
      groups_right: whether ties group to the right. Schemas of one priority must agree.
      followed_by: the later keywords. One argument stands before each.

    >>> print(Schema("if", 0, 1, (1, 0), priority=2, followed_by=["then"]))
    @2 if $1 then $2 -> $2 $1
    """

    modifier: str
    before: int
    after: int
    template: Template
    priority: float = 0
    groups_right: bool = False
    followed_by: tuple[str, ...] = ()

    def __init__(
        self,
        modifier: str,
        before: int,
        after: int,
        template: Iterable[Part],
        priority: float = 0,
        groups_right: bool = False,
        followed_by: Iterable[str] = (),
    ) -> None:
        later = [followed_by] if isinstance(followed_by, str) else followed_by
        vars(self).update(
            modifier=JOIN if modifier == JOIN else as_phrase(modifier),
            before=before,
            after=after,
            template=Template(map(_as_part, template)),
            priority=_as_priority(priority) if before or after else 0,
            groups_right=bool(groups_right and (before or after)),
            followed_by=tuple(map(as_phrase, later)),
        )
        self._check()

    def _check(self) -> None:
        if self.modifier == JOIN and (self.before, self.after, self.followed_by) != (1, 1, ()):
            raise InputError("a schema without a word is the join, which takes exactly $1 $2")
        if max(self.before, self.after) > limits.MAX_ARITY:
            raise LimitError(
                f"{self.label} is over the limit of {limits.MAX_ARITY} arguments on a side; "
                "put a keyword, such as a comma, between them"
            )
        if len(self.followed_by) >= limits.MAX_KEYWORDS:
            raise LimitError(
                f"{self.label} is over the limit of {limits.MAX_KEYWORDS} keywords in a pattern; "
                "split it into two schemas"
            )
        if min(self.before, self.after) < 0 or self.arity == 0:
            raise InputError(
                f"{self.label} needs at least one argument; a primitive has no priority in front"
            )
        for argument in self.template.arguments:
            if not 0 <= argument < self.arity:
                raise InputError(f"{self.label} uses ${argument + 1}, but ends at ${self.arity}")

    @property
    def arity(self) -> int:
        return self.before + len(self.followed_by) + self.after

    @property
    def closed(self) -> bool:
        """Whether keywords enclose all its arguments, as in `( $1 )`."""
        return not (self.before or self.after)

    @functools.cached_property
    def keywords(self) -> tuple[Keyword, ...]:
        phrases = (self.modifier, *self.followed_by)
        return make_keywords(phrases, self.before, self.after, self.priority, self.groups_right)

    @functools.cached_property
    def pattern(self) -> Template:
        """The left side: its arguments and the phrases of its keywords, in order."""
        parts: list[Part] = list(range(self.arity))
        if self.modifier != JOIN:
            for i, keyword in enumerate(self.keywords):
                parts.insert(self.before + 2 * i, keyword.modifier)
        return Template(parts)

    @property
    def label(self) -> str:
        """How messages name this schema."""
        return f"'{self.pattern.text}'" if self.followed_by else self.keywords[0].label

    @property
    def priority_text(self) -> str:
        """The priority and the grouping as a grammar file writes them."""
        number = format(decimal.Decimal(repr(self.priority)), "f")
        return "" if self.closed else f"@{number}{':right' * self.groups_right}"

    def __str__(self) -> str:
        return f"{self.priority_text} {self.pattern.text} -> {self.template.text}".strip()


def _as_part(part: Part) -> Part:
    if isinstance(part, Slice):
        return part
    if isinstance(part, int):
        return int(part)
    if " " in (word := as_phrase(part)):
        raise InputError(f"{part!r} is not a single word")
    return word


def _as_priority(priority: float) -> float:
    """A whole number becomes an int, so that equal priorities are written alike."""
    if not (isinstance(priority, numbers.Real) and abs(priority) <= sys.float_info.max):
        raise InputError(f"a priority is a finite number, and not {priority!r:.40}")
    return int(priority) if priority == int(priority) else float(priority)
