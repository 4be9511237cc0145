"""Schemas: the rules that have variables, checked so that a grammar file can hold them."""

import dataclasses
import decimal
import functools
import itertools
import numbers
import sys
from collections.abc import Iterable
from typing import Any

from mirage_jax import arguments, limits
from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.rules import ClassWord, Condition, Pattern, Rule
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Labelled, Part, Template, as_part
from mirage_jax.grammar.words import as_class_name, as_phrase


class _LeftSide(Template):
    """A pattern has no glue, and so is written alike in every format."""

    __slots__ = ()

    @property
    def text(self) -> str:
        return self.written(glues=False)


class Schema(Rule):
    """A `Rule` with variables that is known to be well formed. It has no fields of its own.

    Args:
      modifier: the word or phrase that triggers it, which is its first keyword, or `JOIN`. With
        `JOIN` and one argument before it, the schema is the rule for the whole command.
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

    @arguments.checked
    def __new__(
        cls,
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
    ) -> "Schema":
        later = tuple(map(as_phrase, _several(followed_by)))
        if modifier == JOIN and (before, after, later) not in {(1, 1, ()), (1, 0, ())}:
            raise InputError(rules.WITHOUT_A_WORD)
        if min(before, after) < 0:
            raise InputError(f"{modifier!r} cannot take a negative number of arguments")
        class_words = {f"@{x}": ClassWord(x) for x in map(as_class_name, _several(classes))}
        keywords = tuple(
            tuple(class_words.get(word, word) for word in phrase.split())
            for phrase in (modifier and as_phrase(modifier), *later)
        )
        # One argument too many is enough to be refused.
        sides = (min(side, limits.MAX_ARITY + 1) for side in (before, after))
        pattern = rules.Layout(keywords, *sides).pattern
        return cls._make((pattern, template, priority, groups_right, conditions, head))

    @classmethod
    def _make(cls, fields: Iterable[Any]) -> "Schema":  # type: ignore[override]
        """Checks the fields of a rule, and brings them into one form. `_replace` calls it too."""
        pattern, template, priority, groups_right, conditions, head = fields
        _layout(pattern)
        level = (_as_priority(priority), bool(groups_right)) if _competes(pattern) else (0, False)
        template, conditions = Template(map(as_part, template)), _as_conditions(conditions)
        _check_variables(
            pattern, [*template.arguments, *(x.variable for x in conditions), head or 0]
        )
        head = None if head in (None, rules.default_head(pattern)) else int(head)
        return tuple.__new__(cls, (pattern, template, *level, conditions, head))

    @staticmethod
    def of(rule: Rule) -> "Schema":
        """Checks a rule that has variables."""
        return rule if isinstance(rule, Schema) else Schema._make(rule)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema.of, (Rule(*self),)

    @functools.cached_property
    def phrases(self) -> tuple[str, ...]:
        """Its keywords as text, with `@name` for a class word."""
        return tuple(map(rules.phrase_text, _layout(self.pattern).keywords))

    @property
    def modifier(self) -> str:
        return self.phrases[0]

    @property
    def followed_by(self) -> tuple[str, ...]:
        return self.phrases[1:]

    @property
    def before(self) -> int:
        return _layout(self.pattern).before

    @property
    def after(self) -> int:
        return _layout(self.pattern).after

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({x.name for x in self.pattern if isinstance(x, ClassWord)}))

    @property
    def arity(self) -> int:
        """The number of its arguments and class words."""
        return len(rules.variables(self.pattern))

    @functools.cached_property
    def head_variable(self) -> int:
        return rules.default_head(self.pattern) if self.head is None else self.head

    @functools.cached_property
    def computes(self) -> bool:
        """Whether its template has a formula or glue, which make new actions from given ones."""
        return any(self.template.formulas) or self.template.has_glue

    @property
    def closed(self) -> bool:
        """Whether it has no priority, as `( $1 )` and the rule for the whole command have none."""
        return not _competes(self.pattern)

    @property
    def is_whole(self) -> bool:
        """Whether it is the rule for the whole command, or one of that rule's cases."""
        return self.pattern == rules.WHOLE_PATTERN

    @functools.cached_property
    def left_side(self) -> Template:
        """Its variables and the phrases between them. Evaluating this writes out a command."""
        texts = enumerate(rules.variable_texts(self.pattern, self.conditions))
        variables = (i if text == f"${i + 1}" else Labelled(i, text) for i, text in texts)
        parts: list[Part] = []
        for is_word, run in itertools.groupby(self.pattern, key=lambda x: isinstance(x, str)):
            items = list(run)
            parts += [rules.phrase_text(items)] if is_word else [next(variables) for _ in items]
        return _LeftSide(parts)

    @property
    def label(self) -> str:
        """How messages name this schema."""
        return _label(self.pattern)

    @property
    def priority_text(self) -> str:
        """The priority and the grouping as a grammar file writes them."""
        number = format(decimal.Decimal(repr(self.priority)), "f")
        return "" if self.closed else f"@{number}{':right' * self.groups_right}"

    def __str__(self) -> str:
        return f"{self.priority_text} {super().__str__()}".strip()

    def __repr__(self) -> str:
        return f"<Schema {self}>"


def _layout(pattern: Pattern) -> rules.Layout:
    return rules.Layout(((),), 1, 0) if pattern == rules.WHOLE_PATTERN else rules.layout(pattern)


def _competes(pattern: Pattern) -> bool:
    return rules.is_open(pattern) and pattern != rules.WHOLE_PATTERN


def _label(pattern: Pattern) -> str:
    if pattern == rules.WHOLE_PATTERN:
        return "the rule for the whole command"
    first, *later = _layout(pattern).keywords
    if later or any(isinstance(item, ClassWord) for item in first):
        return f"'{rules.pattern_text(pattern)}'"
    return repr(rules.phrase_text(first)) if first else "the join"


def _check_variables(pattern: Pattern, used: Iterable[int]) -> None:
    variables = rules.variables(pattern)
    if not variables:
        raise InputError(
            f"{_label(pattern)} needs at least one argument; a primitive has no priority in front"
        )
    for word in set(map(str, filter(None, variables))).intersection(pattern):
        raise InputError(
            f"the word {word!r} could be taken for the keyword class; rename the class"
        )
    for number in used:
        if not 0 <= number < len(variables):
            raise InputError(
                f"{_label(pattern)} uses ${number + 1}, but its pattern ends at ${len(variables)}"
            )


def _several(texts: Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def _as_condition(condition: Condition) -> Condition:
    arguments.check(Condition, condition=condition)
    variable, word_class, value, part = condition
    arguments.check(int, variable=variable)
    arguments.check(Slice | None, part=part)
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
