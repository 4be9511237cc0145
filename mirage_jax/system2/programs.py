"""The parse of a command as a list of operations, which the fast evaluator runs.

A parse depends only on the sides and levels of a command's words. Those are packed into one
integer a word, its role, and each sequence of roles is compiled once.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from mirage_jax import limits
from mirage_jax.grammar import stepper
from mirage_jax.grammar.schemas import Keyword
from mirage_jax.grammar.tokens import insert_joins
from mirage_jax.system2.rules import Rule

ATOM = 0
"""The role of a primitive, and of an absent join."""

_SIDE = limits.MAX_ARITY + 1


class Program(NamedTuple):
    """How to compute an output from a list that starts as `Example.lookup` of the values.

    Each operation appends the template at one index, applied to the arguments at others.
    """

    operations: tuple[tuple[int, Callable[[Any], Any]], ...]
    roots: Callable[[Any], Any]
    stuck: bool


def role(rule: Rule) -> int:
    """The role of a modifier whose priority is a whole number from 0."""
    return ((int(rule.priority) * 2 + rule.groups_right) * _SIDE + rule.before) * _SIDE + rule.after


@functools.cache
def _keyword(packed: int) -> Keyword | None:
    level, sides = divmod(packed, _SIDE**2)
    return (
        None if packed == ATOM else Keyword("", *divmod(sides, _SIDE), level // 2, level % 2 == 1)
    )


@functools.lru_cache(maxsize=2**16)
def compile_roles(roles: tuple[int, ...]) -> Program:
    """The program of a command, given `Example.lookup` of the roles."""
    join, nothing = len(roles) - 2, len(roles) - 1
    keywords = list(map(_keyword, roles))
    places = list(range(join))
    if keywords[join]:
        places = insert_joins(places, keywords.__getitem__, join)
    shape = [keywords[place] for place in places]
    operations = []
    while positions := stepper.settled(shape):
        for i in reversed(positions):
            keyword = shape[i]
            assert keyword is not None
            start, stop = i - keyword.before, i + keyword.after + 1
            arguments = operator.itemgetter(*(places[start:i] + places[i + 1 : stop]), nothing)
            operations.append((places[i], arguments))
            places[start:stop], shape[start:stop] = [nothing + len(operations)], [None]
    roots = [place for place, keyword in zip(places, shape, strict=True) if keyword is None]
    return Program(tuple(operations), operator.itemgetter(*roots, nothing, nothing), any(shape))
