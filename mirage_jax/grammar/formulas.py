"""Formulas: the arithmetic that a template writes as `$( )`.

A formula is data. Python's parser reads it, each node is checked against a short list, and the
functions of this module compute it. No part of it is ever run as code.
"""

import ast
import dataclasses
import functools
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.words import Words

_ARGUMENT = re.compile(r"\$([0-9]{1,9})")
_TOKEN = re.compile(r"(?<!\w)(\$[0-9]{1,9}|[0-9]+|[a-z]+)\b|[-+*/%()\[\]:,\s]", re.ASCII)
INTEGER = re.compile(r"-?[0-9]+")
_TOO_LARGE = 10**limits.MAX_DIGITS


class Scope(NamedTuple):
    """The arguments' values, and what a formula needs to do with values of their type."""

    arguments: Sequence[Any]
    literal: Callable[[str], Any]
    cut: Callable[[Any, slice], Any]
    read: Callable[[Any], Words]
    repeat: Callable[[Any, int], Any]


def _checked(number: int) -> int:
    if abs(number) >= _TOO_LARGE:
        raise LimitError(f"a number is over the limit of {limits.MAX_DIGITS} digits")
    return number


def _as_integer(action: str) -> int:
    if not INTEGER.fullmatch(action):
        raise InputError(f"{action!r:.40} stands where a number is wanted")
    return _checked(int(action) if len(action) <= 2 * limits.MAX_DIGITS else _TOO_LARGE)


def _median(numbers: Sequence[int]) -> int:
    ordered = sorted(numbers)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) // 2


def _product(numbers: Sequence[int]) -> int:
    return functools.reduce(lambda a, b: _checked(a * b), numbers, int(0 not in numbers))


_OPERATORS: Mapping[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
AGGREGATES: Mapping[str, Callable[[Sequence[Any]], int]] = {
    "sum": sum,
    "product": _product,
    "max": max,
    "min": min,
    "median": _median,
    "len": len,
}
_ALLOWED = (
    "a formula holds integers, arguments such as $1 or $1[0], + - * // %, parentheses, and the "
    f"functions repeat, {', '.join(AGGREGATES)}"
)


def _text(node: ast.expr) -> str:
    return ast.unparse(node).replace("_", "$")


def _refusal(node: ast.expr) -> InputError:
    return InputError(f"{_text(node)!r:.40} cannot stand here; {_ALLOWED}")


def _bound(node: ast.expr | None) -> int | None:
    match node:
        case None:
            return None
        case ast.Constant(value=int(number)):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
            return -number
    raise InputError("an index or a slice is made of whole numbers, as in $1[0] or $1[1:]")


def _slice(node: ast.expr) -> slice:
    if not isinstance(node, ast.Slice):
        index = _bound(node) or 0
        return slice(index, index + 1 or None)
    if _bound(node.step) == 0:
        raise InputError("the step of a slice cannot be zero")
    return slice(*map(_bound, (node.lower, node.upper, node.step)))


def _is_list(node: ast.expr) -> bool:
    """Whether a node stands for any number of actions, and not for one integer."""
    match node:
        case ast.Name() | ast.Subscript() | ast.Call(func=ast.Name(id="repeat")):
            return True
    return False


def _actions(node: ast.expr) -> Callable[[Scope], Any]:
    """Compiles a node into the function that gives its actions."""
    match node:
        case ast.Name(id=name) if name[0] == "_":
            argument = int(name[1:]) - 1
            return lambda scope: scope.arguments[argument]
        case ast.Subscript(value=ast.Name() as name, slice=index):
            whole, chosen = _actions(name), _slice(index)
            return lambda scope: scope.cut(whole(scope), chosen)
        case ast.Call(func=ast.Name(id="repeat"), args=[what, times]):
            actions, count = _actions(what), _integer(times)
            return lambda scope: _repeat(scope, actions(scope), count(scope))
        case ast.Call(func=ast.Name(id="repeat")):
            raise InputError("repeat takes what to repeat and how often, as in repeat($1, $2)")
    if _is_list(node):
        raise _refusal(node)
    integer = _integer(node)
    return lambda scope: scope.literal(str(integer(scope)))


def _integer(node: ast.expr) -> Callable[[Scope], int]:
    """Compiles a node into the function that gives its one integer."""
    if _is_list(node):
        actions = _actions(node)
        return lambda scope: _only(scope.read(actions(scope)))
    match node:
        case ast.Constant(value=int(number)):
            _checked(number)
            return lambda _: number
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            positive = _integer(operand)
            return lambda scope: -positive(scope)
        case ast.BinOp(left=first, op=op, right=second) if type(op) in _OPERATORS:
            combine, left, right = _OPERATORS[type(op)], _integer(first), _integer(second)
            return lambda scope: _checked(combine(left(scope), right(scope)))
        case ast.Call(func=ast.Name(id=name), args=[_, *_], keywords=[]) if name in AGGREGATES:
            lists = list(map(_actions, node.args))
            return lambda scope: _aggregate(name, [x for f in lists for x in scope.read(f(scope))])
        case ast.BinOp(op=ast.Div()):
            raise InputError("a formula has only integers, so divide with //, which rounds down")
    raise _refusal(node)


def _only(actions: Words) -> int:
    if len(actions) != 1:
        raise InputError(f"{' '.join(actions)!r:.40} stands where one number is wanted")
    return _as_integer(actions[0])


def _aggregate(name: str, actions: list[str]) -> int:
    if not actions and name in ("max", "min", "median"):
        raise InputError(f"there is no {name} of no numbers")
    return _checked(AGGREGATES[name](actions if name == "len" else list(map(_as_integer, actions))))


def _repeat(scope: Scope, actions: Any, count: int) -> Any:
    if count < 0:
        raise InputError(f"nothing can be repeated {count} times")
    if count > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError(f"the count {count} is over the limit of {limits.MAX_OUTPUT_ACTIONS:,}")
    return scope.repeat(actions, count)


@functools.lru_cache(maxsize=2**12)
def _compiled(text: str) -> tuple[str, Callable[[Scope], Any]]:
    """A formula in its usual spelling, and its function."""
    if stray := _TOKEN.sub("", text):
        raise InputError(f"{stray[0]!r} cannot stand here; {_ALLOWED}")
    try:
        tree = ast.parse(_ARGUMENT.sub(r"_\1", " ".join(text.split())), mode="eval").body
    except (SyntaxError, ValueError):
        raise InputError(f"it is not well formed; {_ALLOWED}") from None
    lone = isinstance(tree, ast.Name | ast.Subscript)  # In arithmetic, it must be one integer.
    function = _actions(ast.BinOp(tree, ast.Add(), ast.Constant(0)) if lone else tree)
    return _text(tree), function


@dataclasses.dataclass(frozen=True)
class Formula:
    """A part of a template that computes. Its text counts the arguments from `$1`, as a file does.

    >>> print(Formula("$1*100+$2"))
    $($1 * 100 + $2)
    """

    text: str

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            raise InputError(f"a formula is text, and not {self.text!r:.40}")
        if len("".join(self.text.split())) > limits.MAX_FORMULA_CHARACTERS:
            raise LimitError(
                f"a formula is over the limit of {limits.MAX_FORMULA_CHARACTERS} characters"
            )
        try:
            object.__setattr__(self, "text", _compiled(self.text)[0])
        except InputError as error:
            raise type(error)(f"$({self.text:.60}) is no formula: {error}") from None

    @property
    def arguments(self) -> list[int]:
        """The arguments that it draws on, counted from 0."""
        return [int(number) - 1 for number in _ARGUMENT.findall(self.text)]

    def renumbered(self, numbers: Mapping[int, int]) -> "Formula":
        def renumber(match: re.Match[str]) -> str:
            return f"${numbers.get(int(match[1]) - 1, int(match[1]) - 1) + 1}"

        return Formula(_ARGUMENT.sub(renumber, self.text))

    def evaluate(self, scope: Scope) -> Any:
        """Its actions, as a value of the arguments' type. Raises `InputError` if there are none."""
        try:
            return _compiled(self.text)[1](scope)
        except ZeroDivisionError:
            raise InputError(f"{self} divides by zero") from None
        except InputError as error:
            raise type(error)(f"{self} fails: {error}") from None

    def __str__(self) -> str:
        return f"$({self.text})"
