"""Slices: the parts of a template that take some of an argument's actions."""

import dataclasses
from collections.abc import Mapping

from mirage_jax.errors import InputError, LimitError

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
