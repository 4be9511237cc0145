"""Finds the cheapest template that fits several observations of a pattern at once.

One observation seldom shows a slice: the last action of `a b` is also the literal `b`.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar.formulas import Formula
from mirage_jax.grammar.templates import Part, Slice, Template
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import cost, tuning
from mirage_jax.system2.search.examples import Alphabet, Example
from mirage_jax.system2.search.hypothesis import function

SLICES = (
    *((None, None, -1), (0, 1, None), (-1, None, None), (1, None, None), (None, -1, None)),
    *((1, -1, None), (1, 2, None), (-2, -1, None), (None, 2, None), (-2, None, None)),
    *((2, None, None), (None, -2, None), (None, None, 2), (1, None, 2)),
)
"""The slices that can be learned, as (start, stop, step). Of two that fit, the earlier is taken."""

_LITERAL = 3 * tuning.PART
_SEEDS, _FAILURES = 3, 6

Texts = tuple[str, ...]
"""One text for each of some observations."""


class Observation(NamedTuple):
    """The values and head words of a pattern's variables in an example, and the output it needs."""

    arguments: tuple[str, ...]
    text: str
    source: Example
    heads: tuple[str, ...] = ()


def _parts(
    columns: Sequence[Texts], alphabet: Alphabet, slices: bool
) -> Iterator[tuple[float, Part, Texts]]:
    """The parts that a template could have, each with its bits and its value in each observation.

    A slice is left out if it always gives nothing, or the same as a simpler part.
    """
    for i, values in enumerate(columns):
        counts = [alphabet.actions.get(value, "") for value in values]
        if all(x.isdecimal() and len(x) < 3 for x in counts):
            for j in (j for j in range(len(columns)) if j != i):
                repeated = Formula(f"repeat(${j + 1}, ${i + 1})")
                pieces = tuple(x * int(n) for x, n in zip(columns[j], counts, strict=True))
                yield cost.part_bits(repeated), repeated, pieces
        seen = {("",) * len(values), values}
        if any(values):
            yield tuning.PART, i, values
        for part in _slices(i) if slices and max(map(len, values)) > 1 else ():
            if (pieces := tuple([value[part.chosen] for value in values])) not in seen:
                seen.add(pieces)
                if len(set(pieces)) > 1 or part.step == -1:  # What never varies is written out.
                    yield cost.part_bits(part), part, pieces


@functools.cache
def _slices(argument: int) -> list[Slice]:
    return [Slice(argument, *bounds) for bounds in SLICES]


@functools.lru_cache(maxsize=2**12)
def _shortest_path(
    columns: tuple[Texts, ...], texts: Texts, alphabet: Alphabet, slices: bool, most: float
) -> tuple[tuple[float, Template] | None, float]:
    """The result of `cheapest` for the values of each argument, and the work that it took."""
    parts = [
        x for x in _parts(columns, alphabet, slices) if all(map(str.__contains__, texts, x[2]))
    ]
    # Only the parts that begin as the rest of the first text does can come next.
    starting = {x: [y for y in parts if y[2][0][:1] in (x, "")] for x in {*texts[0], ""}}
    queue: list[tuple[float, int, Texts, tuple[Part, ...]]] = [(0, 0, texts, ())]
    least, order, work = {texts: 0.0}, itertools.count(1), 4.0 * len(columns) + 2
    while queue:
        bits, _, rest, template = heapq.heappop(queue)
        if not any(rest):
            return (bits, Template(template)), work
        if bits > least[rest] or len(template) == tuning.LONGEST_TEMPLATE:
            continue
        work += 1 + len(parts) / 4
        first = rest[0][:1]
        literal = [(_LITERAL, alphabet.actions[first], (first,) * len(rest))] if first else []
        for price, part, pieces in starting[first] + literal:
            if (total := bits + price) <= most and all(map(str.startswith, rest, pieces)):
                after = tuple(map(str.removeprefix, rest, pieces))
                if total < least.get(after, math.inf):
                    least[after] = total
                    heapq.heappush(queue, (total, next(order), after, (*template, part)))
    return None, work


def cheapest(
    observations: Sequence[Observation],
    alphabet: Alphabet,
    effort: Effort,
    slices: bool = True,
    most: float = math.inf,
) -> tuple[float, Template] | None:
    """The bits and the parts of the best template, by a shortest path through all the texts."""
    columns = tuple(zip(*[x.arguments for x in observations], strict=True))
    texts = tuple([x.text for x in observations])
    found, work = _shortest_path(columns, texts, alphabet, slices, most)
    effort.count(work)
    return found


def fitted(
    template: Template, observations: Iterable[Observation], alphabet: Alphabet
) -> Iterator[Observation]:
    """The observations for which a template gives the right text."""
    gives = function(template, alphabet)
    for observation in observations:
        try:
            if gives(*observation.arguments) == observation.text:
                yield observation
        except InputError:
            pass


def _widened(
    seed: Observation,
    others: Sequence[Observation],
    alphabet: Alphabet,
    effort: Effort,
    slices: bool,
) -> Iterator[Template]:
    """The template of one observation, and then what it becomes to fit as many others as it can."""
    basis, failures = [seed], 0
    if not (found := cheapest(basis, alphabet, effort, slices)):
        return
    yield found[1]
    for other in others if seed.arguments else ():
        if failures < _FAILURES and not any(fitted(found[1], [other], alphabet)):
            if wider := cheapest(
                [*basis, other], alphabet, effort, slices, found[0] + 3 * tuning.ODDITY
            ):
                basis, found = [*basis, other], wider
            else:
                failures += 1
    yield found[1]


def _unreliability(observation: Observation, slices: bool) -> tuple[int, int, int, int]:
    """A sort key that puts first the observations from which a template is most safely read.

    An observation may come from a wrong parse. That is likelier if its text lacks a whole argument,
    or has actions that no argument has. Among the rest, those with varied arguments show the most:
    `A B -> B A` shows a swap, and `A A -> A A` does not.
    """
    arguments, text = observation[:2]
    given, broken = set("".join(arguments)), 0 if slices else sum(x not in text for x in arguments)
    return broken, len(set(text) - given), -len(set(arguments)), -len(given)


def fitting(
    observations: Sequence[Observation], alphabet: Alphabet, effort: Effort, slices: bool = True
) -> dict[Template, list[Observation]]:
    """A few likely templates for a pattern, each with the observations that it fits.

    No template need fit them all, since some observations are *misreadings*: they come from a span
    that is no true use of the pattern.
    """
    fits: dict[Template, list[Observation]] = {}

    def add(seed: Observation, others: Sequence[Observation]) -> set[Example]:
        last: list[Observation] = []
        for template in _widened(seed, others, alphabet, effort, slices):
            if template not in fits:
                effort.count(len(observations) / 4)
                fits[template] = list(fitted(template, observations, alphabet))
            last = fits[template]
        return {x.source for x in last}

    left = sorted(observations, key=lambda x: _unreliability(x, slices))
    # A short share is a small span, which is seldom a misreading.
    for seed in sorted(observations, key=lambda x: (_unreliability(x, slices)[:3], len(x.text)))[
        :_SEEDS
    ]:
        add(seed, ())
    add(min(left, key=lambda x: len(x.source.command)), ())
    if slices:  # Slices hide misreadings, so the smallest and least broken spans get a turn too.
        seed, *others = sorted(
            left, key=lambda x: (_unreliability(x, slices=False)[0], len(x.text))
        )
        add(seed, others)
    for _ in range(_SEEDS):
        if left:
            seed, *left = left
            explained = add(seed, left)
            left = [x for x in left if x.source not in explained]
    return fits
