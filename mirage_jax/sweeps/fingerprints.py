"""Tells one version of a user's function from another, so that a sweep notices an edit."""

import dis
import functools
import inspect
from collections.abc import Iterator
from types import CodeType
from typing import Any

_PLAIN = (bool, int, float, str, bytes, type(None))


def fingerprint(function: object) -> list[str]:
    """A function's code and settings, with the constants and the helpers of its own module.

    Its state is left out: whatever it assigns to, and what can change in place, such as a list.
    """
    module = getattr(getattr(function, "func", function), "__module__", None)
    return list(_parts(function, module, set()))


def _parts(value: Any, module: str | None, seen: set[int]) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, tuple | frozenset):
        for item in value if isinstance(value, tuple) else sorted(value, key=repr):
            yield from _parts(item, module, seen)
    elif id(value) not in seen:
        seen.add(id(value))
        for item in _contents(value, module):
            yield from _parts(item, module, seen)


def _contents(value: Any, module: str | None) -> list[Any]:
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, functools.partial):
        return [value.func, value.args, *value.keywords.items()]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if inspect.isfunction(value) and hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if getattr(value, "__module__", None) != module:
        return [getattr(value, "__qualname__", None)] if callable(value) else []
    if inspect.isfunction(value):
        code = value.__code__
        around = {x: value.__globals__.get(x) for x in _names(code, "LOAD_GLOBAL")}
        around |= inspect.getclosurevars(value).nonlocals
        state = {*_names(code, "STORE_GLOBAL"), *_names(code, "STORE_DEREF")}
        settings = (x for name, x in around.items() if name not in state)
        return [code, value.__defaults__, *(value.__kwdefaults__ or {}).items(), *settings]
    if inspect.isclass(value):
        return [x for name, x in vars(value).items() if name != "__firstlineno__"]
    methods = inspect.getmembers(type(value), inspect.isfunction)
    later = (x.__code__ for name, x in methods if not name.endswith("init__"))
    state = {name for code in later for name in _names(code, "STORE_ATTR")}
    own = getattr(value, "__dict__", {})
    return [type(value), *(x for name, x in own.items() if name not in state)]


def _names(code: CodeType, operation: str) -> Iterator[str]:
    """The names on which some code has an operation, in its inner functions too."""
    yield from (x.argval for x in dis.get_instructions(code) if x.opname == operation)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner, operation)
