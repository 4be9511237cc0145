"""Templates: a schema's output, written in its arguments, their slices and literal actions."""

import dataclasses
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from mirage_jax.errors import InputError
from mirage_jax.grammar.words import Words, escape

Value = TypeVar("Value")


@dataclasses.dataclass(frozen=True)
class Slice:
    """Some of an argument's actions, chosen as a slice of Python's would choose them.

    >>> print(Slice(0, step=-1), Slice(1, 1), Slice.index(0, -1))
    $1[::-1] $2[1:] $1[-1]
    """

    argument: int
    start: int | None = None
    stop: int | None = None
    step: int | None = None

    def __post_init__(self) -> None:
        bounds = (self.start, self.stop, self.step)
        if type(self.argument) is not int or {type(x) for x in bounds} - {int, type(None)}:
            raise InputError(f"{self!r} must be made of whole numbers")
        if self.step == 0:
            raise InputError(f"the step of {self} cannot be zero")

    @staticmethod
    def index(argument: int, index: int) -> "Slice":
        """One action, or none if the index is past the end."""
        return Slice(argument, index, index + 1 or None)

    def __str__(self) -> str:
        bounds = [self.start, self.stop] + [self.step] * (self.step is not None)
        if self.start is not None and bounds[1:] == [self.start + 1 or None]:
            bounds = [self.start]
        return f"${self.argument + 1}[{':'.join('' if x is None else str(x) for x in bounds)}]"


Part = int | Slice | str
"""A whole argument, counted from 0; a slice of one; or literal text."""


def argument_of(part: Part) -> int | None:
    """The argument that a part draws on, or None for literal text."""
    if isinstance(part, str):
        return None
    return part.argument if isinstance(part, Slice) else part


def part_text(part: Part) -> str:
    """A part as a reader sees it, without escapes."""
    return f"${part + 1}" if isinstance(part, int) else str(part)


class Template(tuple[Part, ...]):
    """A sequence of parts, and equal to the plain tuple of them.

    A schema's left side, its pattern, is a template too: evaluating it writes out a command.
    """

    __slots__ = ()

    @property
    def arguments(self) -> list[int]:
        """The argument of each part that has one, in order."""
        return [argument for argument in map(argument_of, self) if argument is not None]

    @property
    def literals(self) -> Words:
        return tuple(part for part in self if isinstance(part, str))

    @property
    def has_slices(self) -> bool:
        return any(isinstance(part, Slice) for part in self)

    @property
    def text(self) -> str:
        """The template as a grammar file writes it."""
        return " ".join(escape(x) if isinstance(x, str) else part_text(x) for x in self)

    def evaluate(
        self,
        arguments: Sequence[Value],
        literal: Callable[[str], Value],
        cut: Callable[[Any, slice], Value] = operator.getitem,
    ) -> list[Value]:
        """The value of each part. The output is their concatenation.

        Args:
          arguments: the arguments' values.
          literal: makes the value of literal text.
          cut: takes a slice of an argument's value.

        >>> Template([1, "x", Slice(0, step=-1)]).evaluate(["ab", "cd"], str.upper)
        ['cd', 'X', 'ba']
        """
        values = []
        for part in self:
            if isinstance(part, int):
                values.append(arguments[part])
            elif isinstance(part, str):
                values.append(literal(part))
            else:
                values.append(
                    cut(arguments[part.argument], slice(part.start, part.stop, part.step))
                )
        return values

    def renumbered(self, numbers: Mapping[int, int]) -> "Template":
        """The template with some of its arguments replaced by others."""

        def renumber(part: Part) -> Part:
            if isinstance(part, Slice):
                return dataclasses.replace(part, argument=numbers.get(part.argument, part.argument))
            return numbers.get(part, part) if isinstance(part, int) else part

        return Template(map(renumber, self))
