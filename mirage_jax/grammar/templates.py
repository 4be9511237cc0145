"""Templates: a rule's output, written in its variables, their slices, formulas and literal actions.

This module alone tells the kinds of part apart.
"""

import dataclasses
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.formulas import Formula, Scope
from mirage_jax.grammar.words import Words, as_phrase, escape

Value = TypeVar("Value")

BOUND_DIGITS = 400
"""The most digits in a bound of a slice."""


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
            raise InputError("a slice must be made of whole numbers")
        written = bounds[:1] if self._is_index else bounds
        if any(abs(x) >= 10**BOUND_DIGITS for x in (self.argument, *written) if x):
            raise LimitError(f"a bound of a slice is over the limit of {BOUND_DIGITS} digits")
        if self.step == 0:
            raise InputError(f"the step of {self} cannot be zero")
        vars(self)["chosen"] = slice(*bounds)

    chosen = slice(None)  # The bounds as a slice of Python's. It is no field.

    @staticmethod
    def index(argument: int, index: int) -> "Slice":
        """One action, or none if the index is past the end."""
        return Slice(argument, index, index + 1 or None)

    @property
    def _is_index(self) -> bool:
        return self.start is not None and (self.stop, self.step) == (self.start + 1 or None, None)

    @property
    def brackets(self) -> str:
        """The bounds as a file writes them."""
        bounds = [self.start, self.stop] + [self.step] * (self.step is not None)
        written = bounds[:1] if self._is_index else bounds
        return f"[{':'.join('' if x is None else str(x) for x in written)}]"

    @property
    def arguments(self) -> list[int]:
        return [self.argument]

    def renumbered(self, numbers: Mapping[int, int]) -> "Slice":
        return dataclasses.replace(self, argument=numbers.get(self.argument, self.argument))

    def __str__(self) -> str:
        return f"${self.argument + 1}{self.brackets}"


class Labelled(int):
    """A variable that is written with its class or its conditions, as in `$2@verb`."""

    text: str

    def __new__(cls, number: int, text: str = "") -> "Labelled":
        variable = super().__new__(cls, number)
        variable.text = text
        return variable


Part = int | Slice | Formula | str
"""A whole argument, counted from 0; a slice of one; a formula; or literal text."""


def as_part(part: Part) -> Part:
    """Checks a part that a user gave."""
    if isinstance(part, Slice | Formula):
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
        return (part for part in self if isinstance(part, Slice))

    @property
    def formulas(self) -> Iterator[Formula]:
        return (part for part in self if isinstance(part, Formula))

    @property
    def has_slices(self) -> bool:
        return any(self.slices)

    @property
    def text(self) -> str:
        """The template as a grammar file writes it."""
        return " ".join(escape(x) if isinstance(x, str) else part_text(x) for x in self)

    def evaluate(
        self,
        arguments: Sequence[Value],
        literal: Callable[[str], Value],
        cut: Callable[[Any, slice], Value] = operator.getitem,
        read: Callable[[Any], Words] = tuple,
        repeat: Callable[[Any, int], Value] = operator.mul,
    ) -> list[Value]:
        """The value of each part. The output is their concatenation.

        Args:
          arguments: the arguments' values.
          literal: makes the value of literal text.
          cut: takes a slice of an argument's value.
          read: gives the actions of a value, for a formula.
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
            else:
                values.append(part.evaluate(Scope(arguments, literal, cut, read, repeat)))
        return values

    def renumbered(self, numbers: Mapping[int, int]) -> "Template":
        """The template with some of its arguments replaced by others."""

        def renumber(part: Part) -> Part:
            if isinstance(part, int):
                return numbers.get(part, part)
            return part if isinstance(part, str) else part.renumbered(numbers)

        return Template(map(renumber, self))
