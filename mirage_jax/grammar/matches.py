"""Algorithm 1's part of a step: finding the schemas whose keywords are named, and applying them.

The names come from the network or from the step rule. Nothing here consults a priority.
"""

import functools
from collections.abc import Callable, Container, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.rules import Pattern
from mirage_jax.grammar.syntax import HIDDEN, INNER, Syntax

T = TypeVar("T")

Shape = tuple[Keyword | None, ...]
"""A sequence of tokens with None for each atom. Commands of one shape are parsed alike."""


class Match(NamedTuple):
    """A pattern, the span of tokens that it rewrites, and the positions of its arguments.

    In a list of matches, each counts positions in the sequence that the earlier ones left.
    """

    pattern: Pattern
    span: slice
    arguments: tuple[int, ...]


def keyword_labels(shape: Shape) -> str:
    """The distinct keywords of a shape, for a message."""
    return ", ".join(dict.fromkeys(keyword.label for keyword in shape if keyword))


def bracket_advice(shape: Shape) -> str:
    """The end of the message for a shape that is stuck, if an optional part may be the cause."""
    for keyword in shape:
        if keyword and HIDDEN in (keyword.before, keyword.after):
            return (
                f"; if the argument beside {keyword.label} holds a looser keyword, put brackets "
                "around it"
            )
    return ""


def reduce(
    items: Iterable[T],
    matches: Iterable[Match],
    result: Callable[[Pattern, list[Any]], T],
    class_words: Callable[[T], Iterable[Any]] | None = None,
) -> list[T]:
    """Replaces the span of each match in turn by `result(pattern, values)`.

    The values are the items at the match's arguments. `class_words` gives the values of the class
    words in the item at a keyword. With it, the values are those of all the variables, in order.
    """
    reduced = list(items)
    for pattern, span, arguments in matches:
        if class_words is None:
            values = [reduced[i] for i in arguments]
        else:
            values = []
            for i in range(span.start, span.stop):
                values += [reduced[i]] if i in arguments else class_words(reduced[i])
        reduced[span] = [result(pattern, values)]
    return reduced


def find_matches(syntax: Syntax, shape: Shape, named: Sequence[int]) -> tuple[list[Match], Shape]:
    """Applies the leftmost named schema whose arguments are atoms, for as long as there is one.

    One named schema may thus take the result of another. Names on only some of a schema's
    keywords do nothing. Where patterns continue one another, a name first extends over the
    neighbours that spell part of a pattern with it, and is dropped unless that is a whole one.

    Args:
      syntax: the patterns whose keywords the shape holds.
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
    consumed = 0  # The position in `shape` up to which matches have taken the keywords.
    for position in named:
        keyword = shape[position]
        if not keyword or keyword.before == INNER or position < consumed:
            continue
        waiting.append(position - (len(shape) - len(items)))
        while waiting and (match := _match_at(syntax, items, has_name, waiting[-1])):
            waiting.pop()
            if match is _DROPPED:
                continue
            matches.append(match)
            items[match.span], has_name[match.span] = [None], [False]
            start = match.span.start
            consumed = max(consumed, start + 1 + len(shape) - len(items))
            while waiting and waiting[-1] >= start:
                waiting.pop()
    if waiting:
        _refuse_fully_named(items, has_name, set(waiting))
    return matches, tuple(items)


@functools.lru_cache(maxsize=2**12)
def _places(before: int, first: int, last: int, after: int) -> tuple[slice, tuple[int, ...]]:
    """The span and the arguments around two keywords. Sharing them saves time and memory."""
    start, stop = first - max(0, before), last + 1 + max(0, after)
    arguments = (*range(start, first), *range(first + 1, last, 2), *range(last + 1, stop))
    return slice(start, stop), arguments


_DROPPED = Match((), slice(0), ())


def _extent(syntax: Syntax, items: Sequence[Any], at: int) -> tuple[int, int, tuple[Any, ...]]:
    """The first and the last keyword to which the one at `at` extends, and the roles of all."""
    first = last = at
    roles: tuple[Any, ...] = (items[at][:3],)
    neighbours = syntax.neighbours
    while neighbours and first >= 2 and not items[first - 1] and items[first - 2]:
        if (longer := (items[first - 2][:3], *roles)) not in neighbours:
            break
        first, roles = first - 2, longer
    while neighbours or items[last].after == INNER:
        if last + 2 >= len(items) or items[last + 1] or not items[last + 2]:
            break
        longer = (*roles, items[last + 2][:3])
        if not (items[last].after == items[last + 2].before == INNER or longer in neighbours):
            break
        last, roles = last + 2, longer
    return first, last, roles


def _match_at(
    syntax: Syntax, items: Sequence[Any], has_name: Sequence[bool], at: int
) -> Match | None:
    """The match of the named keyword at `at`, None if that must wait, or `_DROPPED`."""
    extends = syntax.neighbours or items[at].after == INNER
    first, last, roles = _extent(syntax, items, at) if extends else (at, at, (items[at][:3],))
    if first != last and not all(has_name[first : last + 1 : 2]):
        return _DROPPED if syntax.neighbours else None
    if items[last].after == INNER:
        return None
    pattern = syntax.patterns.get(roles)
    if pattern is None and (first == last or roles in syntax.neighbours):
        return _DROPPED
    span, arguments = _places(items[first].before, first, last, items[last].after)
    if span.start < 0 or span.stop > len(items):
        return None
    for argument in arguments:
        if items[argument]:
            return None
    if pattern is None:
        labels = " and then ".join(keyword.label for keyword in items[first : last + 1 : 2])
        raise InputError(f"no schema has the keywords {labels}")
    return Match(pattern, span, arguments)


def _refuse_fully_named(
    items: Sequence[Keyword | None], has_name: Sequence[bool], waiting: Container[int]
) -> None:
    """Pairs the inner sides as brackets are paired, only to see whose keywords are all named."""
    unclosed: list[tuple[Keyword, bool]] = []
    for at, keyword in enumerate(items):
        if keyword is None:
            continue
        first, all_named = keyword, at in waiting
        if keyword.before == INNER:
            first, earlier_named = unclosed.pop() if unclosed else (keyword, False)
            all_named = has_name[at] and earlier_named
        if keyword.after == INNER:
            unclosed.append((first, all_named))
        elif all_named:
            raise StepError(f"it fires {first.label}, whose arguments are not free atoms")
