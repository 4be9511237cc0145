"""Random grammars with every kind of pattern."""

import itertools
import random
from collections.abc import Iterator

from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.languages.modifier_languages import SYLLABLES

_PRIMITIVES = 6
_WIDE_GRAMMARS = 0.25  # Those with two arguments on some sides.
_JOINS = 0.4  # Of the other grammars.
_DISTINCT_LEVELS = 0.4  # The other grammars may have ties.
_KEYWORD_ODDS = (6, 3, 1, 1)  # Of patterns with one, two, three and four keywords.
_SHARED_KEYWORDS = 0.25
_SECOND_ROLES = 0.2
_PHRASES = 0.15
_SLICES = 0.15
_SLICE_BOUNDS = ((None, None, -1), (1,), (None, -1), (0, 1), (-2, None), (None, None, 2))
_LITERALS = 0.3


def _phrases(rng: random.Random) -> Iterator[str]:
    """Distinct phrases without end. Some extend an earlier one, so that the longest must win."""
    made: list[str] = []
    for lap in itertools.count():
        for syllable in rng.sample(SYLLABLES, 64):
            word = f"{syllable}{lap or ''}"
            made.append(f"{rng.choice(made)} {word}" if made and rng.random() < _PHRASES else word)
            yield made[-1]


def _template(rng: random.Random, arity: int) -> Template:
    """Each argument once, so that outputs stay about as long as commands."""
    parts: list[Part] = []
    for argument in rng.sample(range(arity), arity):
        bounds = rng.choice(_SLICE_BOUNDS)
        parts.append(Slice(argument, *bounds) if rng.random() < _SLICES else argument)
    if arity == 1 or rng.random() < _LITERALS:
        parts.insert(rng.randint(0, arity), rng.choice(SYLLABLES).upper())
    return Template(parts)


def _levels(rng: random.Random, count: int) -> Iterator[tuple[int, bool]]:
    """A priority and its grouping for each of up to `count` schemas."""
    if rng.random() < _DISTINCT_LEVELS:
        priorities = rng.sample(range(count), count)
    else:
        priorities = rng.choices(range(rng.randint(1, count)), k=count)
    groups_right = [rng.random() < 1 / 2 for _ in range(count)]
    return ((priority, groups_right[priority]) for priority in priorities)


def random_grammar(
    rng: random.Random, keywords: int | None = None, wide: bool | None = None
) -> Grammar:
    """A grammar with closed and open patterns, shared keywords, phrases, ties and both groupings.

    Args:
      rng: the source of all randomness.
      keywords: how many distinct keywords it has, the join included. By default, 1 to 16.
      wide: whether sides may take two arguments. Such a grammar has no join. By default, by chance.
    """
    keywords = keywords or rng.randint(1, 16)
    wide = rng.random() < _WIDE_GRAMMARS if wide is None else wide
    phrases, levels = _phrases(rng), _levels(rng, keywords)
    primitives = {next(phrases): (f"A{i}",) * rng.randint(1, 2) for i in range(_PRIMITIVES)}
    schemas: list[Schema] = []
    if not wide and rng.random() < _JOINS:
        schemas.append(Schema(JOIN, 1, 1, _template(rng, 2), *next(levels)))
    # The phrases that could take a second role, as a first keyword with nothing before it. Where
    # one argument may directly follow another, that role would be misread, so there are none.
    reusable: list[str] | None = None if wide or schemas else []
    left = keywords - len(schemas)
    while left:
        shareable = [schema for schema in schemas if schema.followed_by]
        if shareable and rng.random() < _SHARED_KEYWORDS:
            other = rng.choice(shareable)
            template = _template(rng, other.arity)
            sides, level = (other.before, other.after), other.level
            schemas.append(Schema(next(phrases), *sides, template, *level, other.followed_by))
            left -= 1
            continue
        [count] = rng.choices(range(1, 5)[:left], _KEYWORD_ODDS[:left])
        before, after = _outer_sides(rng, wide, may_close=count > 1)
        first, *later = itertools.islice(phrases, count)
        if reusable and not before and rng.random() < _SECOND_ROLES:
            first = reusable.pop(rng.randrange(len(reusable)))
        if reusable is not None:
            reusable += [first, *later] if before else later
        template = _template(rng, before + len(later) + after)
        schemas.append(Schema(first, before, after, template, *next(levels), later))
        left -= count
    return Grammar(primitives, tuple(schemas))


def _outer_sides(rng: random.Random, wide: bool, may_close: bool) -> tuple[int, int]:
    sides = (0, 1, 1, 2) if wide else (0, 0, 1, 1, 1)
    while True:
        before, after = rng.choice(sides), rng.choice(sides)
        if before or after or may_close:
            return before, after
