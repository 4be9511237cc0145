"""The parse of a command as a list of operations, which the fast evaluator runs.

A parse depends only on the sides and levels of a command's phrases. Those are packed into one
integer a phrase, its role, and each sequence of roles is compiled once.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mirage_jax import limits
from mirage_jax.grammar import stepper
from mirage_jax.grammar.schemas import INNER, Keyword, insert_joins, make_keywords
from mirage_jax.system2.rules import Rule, keywords_of

ATOM = 1
"""The role of a primitive, and of an absent join."""

_SIDES = limits.MAX_ARITY + 2  # INNER, and each number of arguments.
_READING_BITS = 24
READINGS = ((1 << _READING_BITS) - 1, -1 << _READING_BITS)
"""The bits of a role for the reading that takes nothing before it, and for the one that does."""

Getter = Callable[[Any], Any]


class Program(NamedTuple):
    """How to compute an output from a list that starts as `Example.lookup` of the values.

    Attributes:
      operations: each applies a schema and appends the result. It says whether the schema takes
        something before it, and gets its keywords from the phrases and its arguments from the list.
      roots: gets the values that are left at the end.
      count: how many those are, or 0 if keywords are left too.
    """

    operations: tuple[tuple[bool, Getter, Getter], ...]
    roots: Getter
    count: int  # type: ignore[assignment]


@functools.lru_cache(maxsize=2**14)
def readings(name: str, rule: Rule) -> tuple[tuple[str, int, int], ...]:
    """Each phrase of a schema, with its bits of `READINGS` and their value.

    The rule's priority must be a whole number from 0.
    """
    keywords = make_keywords(
        keywords_of(name), rule.before, rule.after, rule.priority, rule.groups_right
    )
    found = []
    for phrase, before, after, priority, groups_right in keywords:
        level = int(priority) * 2 + groups_right
        packed = (level * _SIDES + before - INNER) * _SIDES + after - INNER + ATOM + 1
        found.append((phrase, READINGS[before != 0], packed << _READING_BITS * (before != 0)))
    return tuple(found)


@functools.cache
def _keyword(role: int, after_value: bool) -> Keyword | None:
    without, with_before = role & READINGS[False], role >> _READING_BITS
    packed = (with_before or without) if after_value else (without or with_before)
    if packed == ATOM:
        return None
    level, sides = divmod(packed - ATOM - 1, _SIDES**2)
    before, after = divmod(sides, _SIDES)
    return Keyword("", before + INNER, after + INNER, level // 2, level % 2 == 1)


class _Builder:
    """Collects the operations of a command. A place is an index into the list of values."""

    def __init__(self, keywords: Sequence[Keyword | None]) -> None:
        self.keywords, self.nothing = keywords, len(keywords)
        self.operations: list[tuple[bool, Getter, Getter]] = []

    def apply(self, keywords: Sequence[int], arguments: Sequence[int]) -> int:
        """Adds an operation, and returns the place of its result."""
        first = self.keywords[keywords[0]]
        getters = operator.itemgetter(*keywords), operator.itemgetter(*arguments, self.nothing)
        self.operations.append((bool(first and first.before), *getters))
        return self.nothing + len(self.operations)

    def program(self, roots: Sequence[int], stuck: bool) -> Program:
        getter = operator.itemgetter(*roots, self.nothing, self.nothing)
        return Program(tuple(self.operations), getter, 0 if stuck else len(roots))


def _named_runs(shape: Sequence[Keyword | None]) -> Iterator[tuple[int, int]]:
    """The first and the last keyword of each schema that fires, from right to left."""
    last = expected = -1
    for i in reversed(stepper.settled(shape)):
        keyword = shape[i]
        assert keyword is not None
        if keyword.after != INNER:
            last = i
        elif i != expected:
            continue
        if keyword.before == INNER:
            expected = i - 2
        else:
            yield i, last


def _by_steps(keywords: Sequence[Keyword | None], places: list[int]) -> Program:
    """Follows the step rule, for as far as it gets."""
    builder = _Builder(keywords)
    shape: list[Any] = [keywords[place] for place in places]
    while runs := list(_named_runs(shape)):
        for first, last in runs:
            start, stop = first - shape[first].before, last + shape[last].after + 1
            arguments = places[start:first] + places[first + 1 : last : 2] + places[last + 1 : stop]
            places[start:stop] = [builder.apply(places[first : last + 1 : 2], arguments)]
            shape[start:stop] = [None]
    roots = [place for place, keyword in zip(places, shape, strict=True) if keyword is None]
    return builder.program(roots, stuck=any(shape))


_END = Keyword("", 0, 0)


def _by_precedence(keywords: Sequence[Keyword | None], places: Sequence[int]) -> Program | None:
    """The same parse in one pass, unless the command is stuck or has a side of two arguments."""
    builder = _Builder(keywords)
    roots: list[int] = []
    waiting: list[tuple[Keyword, list[int], list[int]]] = []  # Schemas that lack an argument.
    value = None
    for place, keyword in [*((place, keywords[place]) for place in places), (-1, _END)]:
        before = keyword.before if keyword else 0
        if value is None and before:
            return None
        while value is not None and waiting and (left := waiting[-1][0]).after == 1:
            if keyword and before == 1:
                tied = keyword.priority == left.priority
                if left.groups_right if tied else keyword.priority > left.priority:
                    break
            _, named, arguments = waiting.pop()
            value = builder.apply(named, [*arguments, value])
        named, arguments = [place], list[int]()
        if value is not None:
            if before == INNER and waiting:
                _, named, arguments = waiting.pop()
                named, arguments = [*named, place], [*arguments, value]
            elif before == 1:
                arguments = [value]
            elif before or waiting:
                return None
            else:
                roots.append(value)
        if keyword is None or keyword is _END:
            value = place
        elif keyword.after > 1:
            return None
        elif keyword.after:
            value = None
            waiting.append((keyword, named, arguments))
        else:
            value = builder.apply(named, arguments)
    return None if waiting else builder.program(roots, stuck=False)


@functools.lru_cache(maxsize=2**16)
def compile_roles(roles: tuple[int, ...]) -> Program:
    """The program of a command, given `Example.lookup` of the roles."""
    keywords: list[Keyword | None] = []
    after_value = False
    for role in roles[:-1]:
        keywords.append(keyword := _keyword(role, after_value))
        after_value = not (keyword and keyword.after)
    join = len(keywords) - 1
    places = list(range(join))
    if keywords[join]:
        places = insert_joins(places, keywords.__getitem__, join)
    return _by_precedence(keywords, places) or _by_steps(keywords, places)
