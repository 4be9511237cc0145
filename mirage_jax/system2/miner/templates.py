"""Finds the cheapest template that fits several observations of a pattern at once.

One observation seldom shows a slice: the last action of `a b` is also the literal `b`.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax.grammar.templates import Part, Slice, Template
from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.rules import Parts
from mirage_jax.system2.template_search import MAX_TEMPLATE
from mirage_jax.system2.tuning import SIZES

SLICES = (
    *((None, None, -1), (0, 1, None), (-1, None, None), (1, None, None), (None, -1, None)),
    *((1, -1, None), (1, 2, None), (-2, -1, None), (None, 2, None), (-2, None, None)),
    *((2, None, None), (None, -2, None), (None, None, 2), (1, None, 2)),
)
"""The slices that can be learned, as (start, stop, step). Of two that fit, the earlier is taken."""

_TIE_BREAK = 0.001
_SEEDS = 3
_WORK_PER_CHECK, _WORK_PER_ARGUMENT, _WORK_PER_STATE = 5, 20, 4
_ROOM = 5  # How much a template may grow to fit one more observation.
_MOST_FAILURES = 6  # The observations that it cannot be made to fit, before it is left as it is.


class Observation(NamedTuple):
    """The values of a pattern's arguments in an example, and the output that it would need."""

    arguments: tuple[str, ...]
    text: str
    source: Example


def _parts(observations: Sequence[Observation]) -> Iterator[tuple[float, Part, tuple[str, ...]]]:
    """The cost of each argument and slice, and its values. Those that add nothing are left out."""
    for i, values in enumerate(zip(*(x.arguments for x in observations), strict=True)):
        seen = {("",) * len(values), values}
        if any(values):
            yield 1, i, values
        for rank, bounds in enumerate(SLICES if max(map(len, values)) > 1 else ()):
            cut = slice(*bounds)
            if (pieces := tuple([value[cut] for value in values])) not in seen:
                seen.add(pieces)
                # What never varies is better written out.
                if len(set(pieces)) > 1 or cut.step == -1:
                    yield 1 + SIZES.slice + _TIE_BREAK * rank, Slice(i, *bounds), pieces


def cheapest(
    observations: Sequence[Observation], alphabet: Alphabet, most: float, effort: Effort
) -> tuple[float, Parts] | None:
    """The cost and the parts of the best template, by a shortest path through all the texts."""
    texts = tuple(x.text for x in observations)
    parts = [x for x in _parts(observations) if all(map(str.__contains__, texts, x[2]))]
    effort.count(_WORK_PER_ARGUMENT * len(observations[0].arguments))
    queue: list[tuple[float, int, tuple[str, ...], Parts]] = [(0, 0, texts, ())]
    done = set()
    pushed = 0
    while queue:
        cost, _, rest, template = heapq.heappop(queue)
        if not any(rest):
            return cost, template
        if rest in done or len(template) == MAX_TEMPLATE:
            continue
        done.add(rest)
        effort.count(_WORK_PER_STATE + len(parts))
        action = rest[0][:1]
        literal = (
            [(SIZES.literal, alphabet.actions[action], (action,) * len(rest))] if action else []
        )
        for price, part, pieces in parts + literal:
            if cost + price <= most and all(map(str.startswith, rest, pieces)):
                pushed += 1
                after = tuple(map(str.removeprefix, rest, pieces))
                heapq.heappush(queue, (cost + price, pushed, after, (*template, part)))
    return None


def _gives(template: Parts, observation: Observation, alphabet: Alphabet) -> bool:
    values = Template(template).evaluate(observation.arguments, alphabet.__getitem__)
    return "".join(values) == observation.text


def _doubt(observation: Observation) -> tuple[int, int, int]:
    """A misreading has actions that no argument explains. Varied arguments tell the most."""
    given = set("".join(observation.arguments))
    return len(set(observation.text) - given), -len(set(observation.arguments)), -len(given)


def _widened(
    seed: Observation, others: Sequence[Observation], alphabet: Alphabet, effort: Effort
) -> Iterator[Parts]:
    """The template of one observation, and then what it becomes to fit as many others as it can."""
    basis, failures = [seed], 0
    if not (found := cheapest(basis, alphabet, SIZES.literal * MAX_TEMPLATE, effort)):
        return
    yield found[1]
    for other in others if seed.arguments else ():
        if failures < _MOST_FAILURES and not _gives(found[1], other, alphabet):
            if wider := cheapest([*basis, other], alphabet, found[0] + _ROOM, effort):
                basis, found = [*basis, other], wider
            else:
                failures += 1
    yield found[1]


def fitting_templates(
    observations: Sequence[Observation], alphabet: Alphabet, effort: Effort
) -> dict[Parts, tuple[Example, ...]]:
    """A few templates, each with the sources that it fits. Some observations are misreadings."""
    fits: dict[Parts, tuple[Example, ...]] = {}

    def add(seed: Observation, others: Sequence[Observation]) -> set[Example]:
        sources: tuple[Example, ...] = ()
        for template in _widened(seed, others, alphabet, effort):
            if template not in fits:
                effort.count(_WORK_PER_CHECK * len(observations))
                fitted = (x.source for x in observations if _gives(template, x, alphabet))
                fits[template] = tuple(dict.fromkeys(fitted))
            sources = fits[template]
        return set(sources)

    left = sorted(observations, key=_doubt)
    add(min(left, key=lambda x: len(x.source.command)), ())
    for _ in range(_SEEDS):
        if left:
            seed, *left = left
            fitted = add(seed, left)
            left = [x for x in left if x.source not in fitted]
    return fits
