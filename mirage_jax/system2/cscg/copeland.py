"""Algorithm 3: priorities from one-step demonstrations, by Copeland's score."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.system2 import priorities
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.cscg.derivations import Leaf, derivations
from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis


class Demonstration(NamedTuple):
    """One step: the modifiers that it rewrote, and those that it left."""

    fired: frozenset[str]
    waiting: frozenset[str]


def demonstrations(hypothesis: Hypothesis, example: Example) -> Iterator[Demonstration]:
    """The steps of an example, if all the ways to reach its output agree on them."""
    rules = hypothesis.rules
    if not rules.keys() >= set(example.command):
        return
    items = [w if rules[w].arity else Leaf(hypothesis.values[w]) for w in example.command]
    found = derivations(items, example.target, rules, hypothesis.alphabet)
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


def prioritize(hypothesis: Hypothesis, examples: Sequence[Example], budget: Budget) -> Hypothesis:
    """Sets the priorities to the scores, then replays the examples.

    The scores say nothing of grouping, and count schemas that never compete for an atom, so they
    can break a fit. Moves that explain more examples mend that.
    """
    shown = (d for e in examples if not budget.spent() for d in demonstrations(hypothesis, e))
    score = scores(hypothesis.modifiers, shown)
    best = hypothesis.edited({w: hypothesis.rules[w]._replace(priority=score[w]) for w in score})
    wrong = best.unexplained(examples)
    while wrong and not budget.spent():
        trials = (best.edited(edit) for edit in priorities.moves(best) if not budget.spent())
        helpful = [trial for trial in trials if any(map(trial.explains, wrong[:30]))]
        results = [(trial.unexplained(examples), trial) for trial in helpful if not budget.spent()]
        left, trial = min(results, key=lambda x: (len(x[0]), x[1].levels), default=(wrong, best))
        if len(left) >= len(wrong):
            break
        wrong, best = left, trial
    return best
