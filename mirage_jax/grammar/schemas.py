"""Schemas, and the keywords that their patterns are made of."""

import dataclasses
import decimal
import functools
import itertools
import numbers
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from mirage_jax import arguments, limits
from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.rules import ClassWord, Condition, Rule
from mirage_jax.grammar.syntax import HIDDEN, INNER
from mirage_jax.grammar.templates import Labelled, Part, Slice, Template, as_part
from mirage_jax.grammar.words import as_class_name, as_phrase

T = TypeVar("T")


class Keyword(NamedTuple):
    """A run of words in a pattern, with all that a step needs to know of it.

    Attributes:
      modifier: its words, with `@name` for a class word.
      before: its left side: 0, 1 or 2 outer arguments, `INNER` or `HIDDEN`.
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
        before, after = (0 if side == HIDDEN else side for side in (self.before, self.after))
        return Keyword("", before, after, self.priority, self.groups_right)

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


def insert_joins(
    tokens: Iterable[T], keyword_of: Callable[[T], Keyword | None], join: T
) -> list[T]:
    """Puts `join` wherever a token that takes nothing after it meets one that takes none before."""
    joined: list[T] = []
    closed = False
    for token in tokens:
        keyword = keyword_of(token)
        if closed and not (keyword and keyword.before):
            joined.append(join)
        joined.append(token)
        closed = not (keyword and keyword.after)
    return joined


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
      template: the output. An int is a variable, counted from 0, and a str is a literal action.
      priority: higher binds tighter. A closed pattern has no use for one, and holds 0.
      groups_right: whether ties group to the right. Schemas of one priority must agree.
      followed_by: the later keywords. One argument stands before each.
      classes: the keyword classes that stand in its keywords, where each is written `@name`.
      conditions: what must hold of its variables, which are its arguments and its class words.
      head: the variable that gives the result its head word, or None for the usual one.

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
    classes: tuple[str, ...] = ()
    conditions: tuple[Condition, ...] = ()
    head: int | None = None

    def __init__(
        self,
        modifier: str,
        before: int,
        after: int,
        template: Iterable[Part],
        priority: float = 0,
        groups_right: bool = False,
        followed_by: Iterable[str] = (),
        *,
        classes: Iterable[str] = (),
        conditions: Iterable[Condition] = (),
        head: int | None = None,
    ) -> None:
        arguments.check(arguments.INTEGER, before=before, after=after)
        arguments.check_optional(arguments.INTEGER, head=head)
        arguments.check(arguments.ITEMS, template=template, followed_by=followed_by)
        arguments.check(arguments.ITEMS, classes=classes, conditions=conditions)
        modifier = JOIN if modifier == JOIN else as_phrase(modifier)
        later = tuple(map(as_phrase, _several(followed_by)))
        words = " ".join((modifier, *later)).split()
        vars(self).update(
            modifier=modifier,
            before=before,
            after=after,
            template=Template(map(as_part, template)),
            priority=_as_priority(priority) if before or after else 0,
            groups_right=bool(groups_right and (before or after)),
            followed_by=later,
            classes=tuple(sorted({x for x in _class_names(classes) if f"@{x}" in words})),
            conditions=_as_conditions(conditions),
        )
        self._check(head)
        is_usual = head is None or head == rules.default_head(self._items)
        vars(self)["head"] = None if is_usual else int(head or 0)

    @staticmethod
    def of(rule: Rule) -> "Schema":
        """The schema of a rule that has variables."""
        arguments.check(Rule, rule=rule)
        keywords, before, after = rules.layout(rule.pattern)
        modifier, *later = map(rules.phrase_text, keywords)
        classes = [item.name for item in rule.pattern if isinstance(item, ClassWord)]
        for word in {f"@{name}" for name in classes}.intersection(rule.pattern):
            raise InputError(
                f"the word {word!r} could be taken for the keyword class; rename the class"
            )
        return Schema(
            *(modifier, before, after, rule.template, rule.priority, rule.groups_right, later),
            classes=classes,
            conditions=rule.conditions,
            head=rule.head,
        )

    def _check(self, head: int | None) -> None:
        if self.modifier == JOIN and (self.before, self.after, self.followed_by) != (1, 1, ()):
            raise InputError("a schema without a word is the join, which takes exactly $1 $2")
        rules.layout(self._items)
        if min(self.before, self.after) < 0 or self.arity == 0:
            raise InputError(
                f"{self.label} needs at least one argument; a primitive has no priority in front"
            )
        tested = [condition.variable for condition in self.conditions]
        for variable in (*self.template.arguments, *tested, head or 0):
            if not 0 <= variable < self.arity:
                raise InputError(
                    f"{self.label} uses ${variable + 1}, but its pattern ends at ${self.arity}"
                )

    @functools.cached_property
    def _items(self) -> rules.Pattern:
        class_words = {f"@{name}": ClassWord(name) for name in self.classes}
        keywords = tuple(
            tuple(class_words.get(word, word) for word in phrase.split())
            for phrase in (self.modifier, *self.followed_by)
        )
        # One argument too many is enough to be refused.
        before, after = (min(side, limits.MAX_ARITY + 1) for side in (self.before, self.after))
        return rules.Layout(keywords, before, after).pattern

    @functools.cached_property
    def rule(self) -> Rule:
        level = self.priority, self.groups_right
        return Rule(self._items, self.template, *level, self.conditions, self.head)

    @property
    def arity(self) -> int:
        """The number of its arguments and class words."""
        return len(rules.variables(self._items))

    @functools.cached_property
    def head_variable(self) -> int:
        return rules.default_head(self._items) if self.head is None else self.head

    @functools.cached_property
    def computes(self) -> bool:
        """Whether its template has a formula."""
        return any(self.template.formulas)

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
        """The left side: its variables and the phrases between them, in order."""
        texts = enumerate(rules.variable_texts(self._items, self.conditions))
        variables = (i if text == f"${i + 1}" else Labelled(i, text) for i, text in texts)
        parts: list[Part] = []
        for is_word, run in itertools.groupby(self._items, key=lambda x: isinstance(x, str)):
            items = list(run)
            parts += [rules.phrase_text(items)] if is_word else [next(variables) for _ in items]
        return Template(parts)

    @property
    def label(self) -> str:
        """How messages name this schema."""
        if self.followed_by or self.classes:
            return f"'{rules.pattern_text(self._items)}'"
        return self.keywords[0].label

    @property
    def priority_text(self) -> str:
        """The priority and the grouping as a grammar file writes them."""
        number = format(decimal.Decimal(repr(self.priority)), "f")
        return "" if self.closed else f"@{number}{':right' * self.groups_right}"

    def __str__(self) -> str:
        return f"{self.priority_text} {self.rule}".strip()


def _several(texts: Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def _class_names(names: Iterable[str]) -> list[str]:
    return list(map(as_class_name, _several(names)))


def _as_condition(condition: Condition) -> Condition:
    arguments.check(Condition, condition=condition)
    variable, word_class, value, part = condition
    arguments.check(arguments.INTEGER, variable=variable)
    arguments.check_optional(Slice, part=part)
    if bool(word_class) == bool(value) or (word_class and part):
        raise InputError("a condition has a class, as in $1@noun, or else a value, as in $1=T")
    if word_class:
        return Condition(int(variable), as_class_name(word_class))
    part = dataclasses.replace(part, argument=int(variable)) if part else None
    return Condition(int(variable), value=str(as_part(as_phrase(value))), part=part)


def _as_conditions(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """In the order in which a pattern writes them: a variable's classes, and then its value."""
    found = sorted(set(map(_as_condition, conditions)), key=lambda x: (x[0], x.value, x[1]))
    for first, second in itertools.pairwise(found):
        if first.value and first.variable == second.variable:
            raise InputError(f"a case may test only one value of ${first.variable + 1}")
    return tuple(found)


def _as_priority(priority: float) -> float:
    """A whole number becomes an int, so that equal priorities are written alike."""
    if not (isinstance(priority, numbers.Real) and abs(priority) <= sys.float_info.max):
        raise InputError(f"a priority is a finite number, and not {priority!r:.40}")
    return int(priority) if priority == int(priority) else float(priority)
