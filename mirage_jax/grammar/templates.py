"""Templates: a rule's output, made of variables, slices, formulas, glue and literal actions."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from mirage_jax.errors import InputError
from mirage_jax.grammar.formulas import Formula, Scope
from mirage_jax.grammar.glue import VARIABLE_START, Glue, escaped
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.words import Words, as_phrase, escape

Value = TypeVar("Value")


class Labelled(int):
    """A variable that is written with its class or its conditions, as in `$2@verb`."""

    text: str

    def __new__(cls, number: int, text: str = "") -> "Labelled":
        variable = super().__new__(cls, number)
        variable.text = text
        return variable


Part = int | Slice | Formula | Glue | str
"""A whole argument, counted from 0; a slice of one; a formula; glue; or literal text."""


def as_part(part: Part) -> Part:
    """Checks a part that a user gave."""
    if isinstance(part, Slice | Formula | Glue):
        return part
    if isinstance(part, int):
        return int(part)
    if " " in (word := as_phrase(part)):
        raise InputError(f"{part!r} is not a single word")
    return word


def arguments_of(part: Part) -> list[int]:
    """The arguments that a part draws on."""
    if isinstance(part, str):
        return []
    return [part] if isinstance(part, int) else part.arguments


def argument_of(part: Part) -> int | None:
    """The first argument that a part draws on, if there is one."""
    return next(iter(arguments_of(part)), None)


def part_text(part: Part) -> str:
    """A part as a reader sees it, without escapes."""
    if isinstance(part, Labelled):
        return part.text
    return f"${part + 1}" if isinstance(part, int) else str(part)


class Template(tuple[Part, ...]):
    """A sequence of parts, and equal to the plain tuple of them.

    `Schema.left_side` is a template too: evaluating it writes out a command.
    """

    __slots__ = ()

    @property
    def arguments(self) -> list[int]:
        """The arguments that the parts draw on, in order."""
        return [argument for part in self for argument in arguments_of(part)]

    @property
    def literals(self) -> Words:
        return tuple(part for part in self if isinstance(part, str))

    @property
    def slices(self) -> Iterator[Slice]:
        return (part for part in self._values if isinstance(part, Slice))

    @property
    def formulas(self) -> Iterator[Formula]:
        return (part for part in self._values if isinstance(part, Formula))

    @property
    def has_glue(self) -> bool:
        return Glue in map(type, self)

    @property
    def _values(self) -> Iterable[Part]:
        """The parts, with the values inside any glue in place of it."""
        if not self.has_glue:
            return self
        return [x for part in self for x in (part.values if isinstance(part, Glue) else [part])]

    @property
    def has_slices(self) -> bool:
        return any(self.slices)

    @property
    def text(self) -> str:
        """The template as a grammar file writes it."""
        return self.written(glues=True)

    def written(self, glues: bool) -> str:
        """The same for a format that has glue, or one that has not. They escape `$` differently."""

        def literal(word: str) -> str:
            return escaped(word) if glues and VARIABLE_START.search(word) else escape(word)

        return " ".join(literal(x) if isinstance(x, str) else part_text(x) for x in self)

    def evaluate(
        self,
        arguments: Sequence[Value],
        literal: Callable[[str], Value],
        cut: Callable[[Any, slice], Value] = operator.getitem,
        read: Callable[[Any], Words] = tuple,
        repeat: Callable[[Any, int], Value] = operator.mul,
    ) -> list[Value]:
        """The value of each part, and of each action that glue gives. The output is all of them.

        Args:
          arguments: the arguments' values.
          literal: makes the value of literal text.
          cut: takes a slice of an argument's value.
          read: gives the actions of a value, for a formula or for glue.
          repeat: repeats a value, for a formula.

        >>> Template([1, "x", Slice(0, step=-1)]).evaluate(["ab", "cd"], str.upper)
        ['cd', 'X', 'ba']
        """
        values = []
        for part in self:
            if isinstance(part, int):
                values.append(arguments[part])
            elif isinstance(part, str):
                values.append(literal(part))
            elif isinstance(part, Slice):
                values.append(cut(arguments[part.argument], part.chosen))
            elif isinstance(part, Formula):
                values.append(part.evaluate(Scope(arguments, literal, cut, read, repeat)))
            else:
                scope = Scope(arguments, literal, cut, read, repeat)
                values += map(literal, part.actions(functools.partial(_read, scope)))
        return values

    def renumbered(self, numbers: Mapping[int, int]) -> "Template":
        """The template with some of its arguments replaced by others."""

        def renumber(part: Part) -> Part:
            if isinstance(part, int):
                return numbers.get(part, part)
            return part if isinstance(part, str) else part.renumbered(numbers)

        return Template(map(renumber, self))


def _read(scope: Scope, part: Part) -> Words:
    [value] = Template([part]).evaluate(*scope)
    return scope.read(value)
