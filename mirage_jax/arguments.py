"""Checks the arguments of public functions against their annotations.

A wrong argument gets an `InputError` at once. Only the argument itself is looked at, and never its
items: an iterator must not be used up, and in a list of commands a bad one fails alone.
"""

import functools
import inspect
import numbers
import os
import types
import typing
from collections.abc import Callable, Hashable, Iterable
from typing import Annotated, Any, NamedTuple, TypeVar

from mirage_jax.errors import InputError

Checked = TypeVar("Checked", bound=Callable[..., Any])


class Kind(NamedTuple):
    """What an argument must be, in words and as a test. It can stand in an `Annotated`."""

    description: str
    holds: Callable[[Any], bool]


def _instances(description: str, of: Any) -> Kind:
    return Kind(description, lambda value: isinstance(value, of))


Count = Annotated[int, Kind("a whole number of at least 0", lambda x: holds(int, x) and x >= 0)]
Amount = Annotated[float, Kind("a number of at least 0", lambda x: holds(float, x) and x >= 0)]

_ANYTHING = Kind("anything", lambda _: True)
_ITEMS = Kind(
    "a list or another iterable",
    lambda x: (isinstance(x, Iterable) or hasattr(x, "__getitem__")) and not isinstance(x, bytes),
)
_KINDS: dict[object, Kind] = {  # NumPy's numbers and truth values pass too.
    int: _instances("a whole number", numbers.Integral),
    float: _instances("a number", numbers.Real),
    bool: Kind("True or False", lambda x: isinstance(x, Hashable) and x in {True, False}),
    str: _instances("text", str),
    os.PathLike: _instances("a path", os.PathLike),
    types.NoneType: _instances("None", types.NoneType),
    Callable: Kind("a function", callable),
    Any: _ANYTHING,
    object: _ANYTHING,
}


@functools.cache
def _kind(annotation: Any) -> Kind:
    origin, parts = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin is Annotated:
        return parts[-1]
    if origin in (typing.Union, types.UnionType):
        kinds = list(dict.fromkeys(map(_kind, parts)))
        description = " or ".join(kind.description for kind in kinds)
        return Kind(description, lambda value: any(kind.holds(value) for kind in kinds))
    if origin is typing.Literal:
        return Kind(" or ".join(map(repr, parts)), lambda x: isinstance(x, str) and x in parts)
    if origin in _KINDS or not isinstance(origin, type):
        return _KINDS.get(origin, _ANYTHING)
    if issubclass(list, origin) or origin is tuple:
        return _ITEMS
    return _instances(f"a {origin.__name__}", origin)


def holds(annotation: Any, value: object) -> bool:
    """Whether a value suits an annotation."""
    return _kind(annotation).holds(value)


def check(annotation: Any, /, **values: object) -> None:
    """Raises unless each of the named values suits an annotation. It is for a list's items."""
    for name, value in values.items():
        _require(_kind(annotation), name, value)


def _require(kind: Kind, name: str, value: object) -> None:
    if not kind.holds(value):
        raise InputError(f"{name} is {value!r:.60}; it must be {kind.description}")


def checked(function: Checked) -> Checked:
    """Makes a function, or a class's `__init__`, check the arguments that it is given.

    >>> @checked
    ... def draw(count: Count, name: str | None = None): ...
    >>> draw(-1)
    Traceback (most recent call last):
    mirage_jax.errors.InputError: count is -1; it must be a whole number of at least 0
    """
    if isinstance(function, type):
        function.__init__ = checked(function.__init__)  # type: ignore[misc]
        return function  # type: ignore[return-value]
    parameters = inspect.signature(function).parameters.values()
    kinds = {x.name: _kind(x.annotation) for x in parameters if x.annotation is not x.empty}
    by_position = [x.name for x in parameters if x.kind <= x.POSITIONAL_OR_KEYWORD]

    @functools.wraps(function)
    def checking(*args: Any, **kwargs: Any) -> Any:
        for name, value in (*zip(by_position, args, strict=False), *kwargs.items()):
            _require(kinds.get(name, _ANYTHING), name, value)
        return function(*args, **kwargs)

    return typing.cast(Checked, checking)


def as_text(value: Any, name: str) -> str:
    """The text of a command or an output, which may also come as a list of words."""
    try:
        return value if isinstance(value, str) else " ".join(value)
    except TypeError:
        raise InputError(f"the {name} must be text or a list of words, not {value!r:.60}") from None
