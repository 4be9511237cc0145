"""Schemas and grammars. Both are frozen, and valid by construction."""

import dataclasses
import functools
import types
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError

Words = tuple[str, ...]
Template = tuple[int | str, ...]

JOIN = ""
"""The modifier of the join, the infix schema that has no word."""


def split_words(text: str | Iterable[str]) -> Words:
    """Splits text at white space, in Unicode's composed form. Letter case is kept."""
    if not isinstance(text, str):
        text = " ".join(text)
    return tuple(unicodedata.normalize("NFC", text).split())


def _word(text: str) -> str:
    words = split_words(text) if isinstance(text, str) else ()
    if len(words) != 1:
        raise InputError(f"{text!r} is not a single word")
    return words[0]


@dataclasses.dataclass(frozen=True)
class Schema:
    """A rewrite rule, bound to its modifier.

    Attributes:
      modifier: the word that triggers it, or `JOIN`.
      before: how many arguments stand before the modifier.
      after: how many stand after it.
      template: the output. An int is an argument, counted from 0; a str is a literal action.
      priority: higher binds tighter.
      groups_right: whether ties group to the right. Schemas of one priority must agree.
    """

    modifier: str
    before: int
    after: int
    template: Template
    priority: int = 0
    groups_right: bool = False

    def __post_init__(self) -> None:
        if self.modifier != JOIN:
            object.__setattr__(self, "modifier", _word(self.modifier))
        elif (self.before, self.after) != (1, 1):
            raise InputError("a schema without a word is the join, which takes exactly $1 $2")
        template = tuple(part if isinstance(part, int) else _word(part) for part in self.template)
        object.__setattr__(self, "template", template)
        if max(self.before, self.after) > limits.MAX_ARITY:
            raise LimitError(
                f"{self.label} is over the limit of {limits.MAX_ARITY} arguments on a side"
            )
        if min(self.before, self.after) < 0 or self.arity == 0:
            raise InputError(f"{self.label} needs at least one argument")
        for part in template:
            if isinstance(part, int) and not 0 <= part < self.arity:
                raise InputError(f"{self.label} uses ${part + 1}, but ends at ${self.arity}")

    @property
    def arity(self) -> int:
        return self.before + self.after

    @property
    def label(self) -> str:
        """How messages name this schema."""
        return repr(self.modifier) if self.modifier else "the join"


def check_compatible(schema: Schema, others: Sequence[Schema]) -> None:
    """Raises unless a grammar that has `others` can also hold `schema`."""
    if len(others) >= limits.MAX_SCHEMAS:
        raise LimitError(f"the grammar is over the limit of {limits.MAX_SCHEMAS} schemas")
    for other in others:
        if other.modifier == schema.modifier:
            raise InputError(f"{schema.label} has two schemas")
        if other.priority == schema.priority and other.groups_right != schema.groups_right:
            raise InputError(
                f"{schema.label} and {other.label} share priority {schema.priority}, "
                "but one groups to the left and the other to the right"
            )
        for join, wide in ((schema, other), (other, schema)):
            if join.modifier == JOIN and max(wide.before, wide.after) > 1:
                raise InputError(
                    f"the join cannot be combined with {wide.label}, "
                    "which takes two arguments on one side"
                )


@dataclasses.dataclass(frozen=True)
class Grammar:
    """Primitives, which map a word to its actions, and schemas.

    `str(grammar)` is the text format. Schemas are kept by falling priority, then by modifier, so
    grammars with the same rules are equal.
    """

    primitives: Mapping[str, Words]
    schemas: tuple[Schema, ...] = ()

    def __post_init__(self) -> None:
        primitives = {_word(w): split_words(actions) for w, actions in self.primitives.items()}
        schemas = tuple(sorted(self.schemas, key=lambda s: (-s.priority, s.modifier)))
        for i, schema in enumerate(schemas):
            check_compatible(schema, schemas[:i])
            if schema.modifier in primitives:
                raise InputError(f"{schema.label} is both a primitive and a modifier")
        object.__setattr__(self, "primitives", types.MappingProxyType(primitives))
        object.__setattr__(self, "schemas", schemas)

    @functools.cached_property
    def by_modifier(self) -> Mapping[str, Schema]:
        return {schema.modifier: schema for schema in self.schemas}

    @functools.cached_property
    def schema_index(self) -> Mapping[str, int]:
        return {schema.modifier: i for i, schema in enumerate(self.schemas)}

    def with_priority(
        self, modifier: str, priority: int, groups_right: bool | None = None
    ) -> "Grammar":
        """Returns a copy with one schema moved. By default it groups as its new level does."""
        if modifier not in self.by_modifier:
            raise InputError(f"{modifier!r} is not a modifier of this grammar")
        moved = self.by_modifier[modifier]
        others = [schema for schema in self.schemas if schema is not moved]
        if groups_right is None:
            groups_right = next((s for s in others if s.priority == priority), moved).groups_right
        moved = dataclasses.replace(moved, priority=priority, groups_right=groups_right)
        return Grammar(self.primitives, (*others, moved))

    def __hash__(self) -> int:
        return hash((frozenset(self.primitives.items()), self.schemas))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, (dict(self.primitives), self.schemas)

    def __str__(self) -> str:
        from mirage_jax.grammar.text import format_grammar

        return format_grammar(self)

    def _repr_html_(self) -> str:
        from mirage_jax.views.html import grammar_html

        return grammar_html(self)
