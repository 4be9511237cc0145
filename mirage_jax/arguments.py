"""Checks the arguments of public functions, so that a wrong one gets an `InputError` at once."""

import numbers
import os
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple

from mirage_jax.errors import InputError


class Kind(NamedTuple):
    """What an argument must be, in words and as a test."""

    description: str
    holds: Callable[[Any], bool]


INTEGER = Kind("a whole number", lambda x: isinstance(x, numbers.Integral))
COUNT = Kind("a whole number of at least 0", lambda x: INTEGER.holds(x) and x >= 0)
NUMBER = Kind("a number", lambda x: isinstance(x, numbers.Real))
AMOUNT = Kind("a number of at least 0", lambda x: isinstance(x, numbers.Real) and float(x) >= 0)
SWITCH = Kind("True or False", lambda x: isinstance(x, Hashable) and x in {True, False})
TEXT = Kind("text", lambda x: isinstance(x, str))
PATH = Kind("a path", lambda x: isinstance(x, str | bytes | os.PathLike))
FUNCTION = Kind("a function", callable)
ITEMS = Kind(
    "a list or another iterable",
    lambda x: (isinstance(x, Iterable) or hasattr(x, "__getitem__")) and not isinstance(x, bytes),
)


def check(kind: Kind | type, /, **values: object) -> None:
    """Raises unless each of the named values is of a kind, or is an instance of a class.

    >>> check(COUNT, seed=0, depth=-1)
    Traceback (most recent call last):
    mirage_jax.errors.InputError: depth is -1; it must be a whole number of at least 0
    """
    for name, value in values.items():
        if not (kind.holds(value) if isinstance(kind, Kind) else isinstance(value, kind)):
            wanted = kind.description if isinstance(kind, Kind) else f"a {kind.__name__}"
            raise InputError(f"{name} is {value!r:.60}; it must be {wanted}")


def check_optional(kind: Kind | type, /, **values: object) -> None:
    """Like `check`, but lets None pass."""
    check(kind, **{name: value for name, value in values.items() if value is not None})


def as_text(value: Any, name: str) -> str:
    """The text of a command or an output, which may also come as a list of words."""
    try:
        return value if isinstance(value, str) else " ".join(value)
    except TypeError:
        raise InputError(f"the {name} must be text or a list of words, not {value!r:.60}") from None
