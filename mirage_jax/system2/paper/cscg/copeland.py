"""Algorithm 3: priorities from one-step demonstrations, by Copeland's score."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mirage_jax.grammar.rules import Rule
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper.cscg.derivations import Unknowns, derivations
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis


class Demonstration(NamedTuple):
    """One step: the modifiers that it rewrote, and those that it left."""

    fired: frozenset[str]
    waiting: frozenset[str]


def demonstrations(
    hypothesis: Hypothesis, schemas: Mapping[str, Rule], example: Example, effort: Effort
) -> Iterator[Demonstration]:
    """The steps of an example, if all the ways to reach its output agree on them."""
    values = {x: hypothesis.words[x] for x in example.command if x in hypothesis.words}
    if not values.keys() | schemas.keys() >= set(example.command):
        return
    known = values, schemas, hypothesis.alphabet
    found = derivations(example.command, example.target, *known, Unknowns(), effort)
    if len({frozenset(derivation.firings) for derivation in found}) == 1:
        firings = found[0].firings
        for now in sorted({step for step, _ in firings}):
            fired = frozenset(word for step, word in firings if step == now)
            yield Demonstration(fired, frozenset(w for step, w in firings if step > now) - fired)


def scores(modifiers: Iterable[str], shown: Iterable[Demonstration]) -> dict[str, int]:
    """The rivals that a modifier ever beat, less the rivals that ever beat it.

    >>> scores("abc", [Demonstration({"a"}, {"b", "c"}), Demonstration({"b"}, {"c"})])
    {'a': 2, 'b': 0, 'c': -2}
    """
    wins = {win for step in shown for win in itertools.product(step.fired, step.waiting)}
    return {w: sum((winner == w) - (loser == w) for winner, loser in wins) for w in modifiers}


def prioritize(
    hypothesis: Hypothesis, schemas: Mapping[str, Rule], examples: Sequence[Example], effort: Effort
) -> Hypothesis:
    """Gives each of the schemas, which are listed by their modifiers, its score as its priority."""
    shown = (step for x in examples for step in demonstrations(hypothesis, schemas, x, effort))
    score = scores(schemas, shown)
    return hypothesis.with_levels({schemas[word].pattern: (score[word], False) for word in score})
