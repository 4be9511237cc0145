"""Algorithm 1's part of a step: finding the schemas whose keywords are named, and applying them.

The names come from the network or from the step rule. Nothing here consults a priority.
"""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.schemas import INNER, Keyword, Schema
from mirage_jax.grammar.tokens import as_keyword
from mirage_jax.grammar.types import Grammar

T = TypeVar("T")

Shape = tuple[Keyword | None, ...]
"""A sequence of tokens with None for each atom. Commands of one shape are parsed alike."""


class Match(NamedTuple):
    """A schema, the span of tokens that it rewrites, and the positions of its arguments.

    In a list of matches, each counts positions in the sequence that the earlier ones left.
    """

    schema: Schema
    span: slice
    arguments: tuple[int, ...]


def shape_of(tokens: Iterable[object]) -> Shape:
    return tuple(map(as_keyword, tokens))


def keyword_labels(shape: Shape) -> str:
    """The distinct keywords of a shape, for a message."""
    return ", ".join(dict.fromkeys(keyword.label for keyword in shape if keyword))


def reduce(
    items: Iterable[T], matches: Iterable[Match], result: Callable[[Schema, list[Any]], T]
) -> list[T]:
    """Replaces the span of each match in turn by `result(schema, arguments)`."""
    reduced = list(items)
    for schema, span, arguments in matches:
        reduced[span] = [result(schema, [reduced[i] for i in arguments])]
    return reduced


def find_matches(grammar: Grammar, shape: Shape, named: Sequence[int]) -> tuple[list[Match], Shape]:
    """Applies the leftmost named schema whose arguments are atoms, for as long as there is one.

    One named schema may thus take the result of another. Names on only some of a schema's
    keywords do nothing.

    Args:
      grammar: the grammar whose keywords the shape holds.
      shape: the sequence before the step.
      named: the positions of the named keywords, in order.

    Returns:
      The matches, and the shape that they leave.

    Raises:
      InputError: the keywords of a named span are no schema's pattern, as in `( a ]`.
      StepError: all of a schema's keywords are named, but it can never be applied.
    """
    items, has_name = list(shape), [False] * len(shape)
    for position in named:
        has_name[position] = True
    matches: list[Match] = []
    waiting: list[int] = []  # The first keywords of named schemas that still lack an argument.
    for position in named:
        keyword = shape[position]
        if keyword and keyword.before != INNER:
            waiting.append(position - (len(shape) - len(items)))
            while waiting and (match := _match_at(grammar, items, has_name, waiting[-1])):
                matches.append(match)
                items[match.span], has_name[match.span] = [None], [False]
                waiting.pop()
    if waiting:
        _refuse_fully_named(items, has_name)
    return matches, tuple(items)


@functools.lru_cache(maxsize=2**12)
def _places(before: int, first: int, last: int, after: int) -> tuple[slice, tuple[int, ...]]:
    """The span and the arguments around two keywords. Sharing them saves time and memory."""
    start, stop = first - before, last + 1 + after
    arguments = (*range(start, first), *range(first + 1, last, 2), *range(last + 1, stop))
    return slice(start, stop), arguments


def _match_at(
    grammar: Grammar, items: Sequence[Keyword | None], has_name: Sequence[bool], first: int
) -> Match | None:
    """The match whose first keyword is at `first`, if it is fully named and has its atoms."""
    keywords: list[Any] = [items[first]]
    last = first
    while keywords[-1].after == INNER:
        last += 2
        if last >= len(items) or items[last - 1] or not has_name[last]:
            return None
        keywords.append(items[last])
        if keywords[-1].before != INNER:
            return None
    span, arguments = _places(keywords[0].before, first, last, keywords[-1].after)
    if span.start < 0 or span.stop > len(items):
        return None
    if any(map(items.__getitem__, arguments)):
        return None
    if (schema := grammar.lexicon.schemas.get(tuple(keywords))) is None:
        labels = " and then ".join(keyword.label for keyword in keywords)
        raise InputError(f"no schema has the keywords {labels}")
    return Match(schema, span, arguments)


def _refuse_fully_named(items: Sequence[Keyword | None], has_name: Sequence[bool]) -> None:
    """Pairs the inner sides as brackets are paired, only to see whose keywords are all named."""
    unclosed: list[tuple[Keyword, bool]] = []
    for keyword, named in zip(items, has_name, strict=True):
        if keyword is None:
            continue
        first, all_named = keyword, named
        if keyword.before == INNER:
            first, earlier_named = unclosed.pop() if unclosed else (keyword, False)
            all_named = named and earlier_named
        if keyword.after == INNER:
            unclosed.append((first, all_named))
        elif all_named:
            raise StepError(f"it fires {first.label}, whose arguments are not free atoms")
