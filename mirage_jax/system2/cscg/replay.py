"""Replays pairs under the extracted rules, and mends the priorities that break a fit."""

from collections.abc import Iterable, Mapping, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Words
from mirage_jax.system2 import priorities
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.examples import Alphabet, Example, prepare
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import SECOND_ROLE, Rule

_PROBED = 30  # A move is replayed in full only if it explains one of this many misses.


def prepared(
    primitives: Mapping[str, Words], rules: Mapping[str, Rule], pairs: Iterable[Pair]
) -> tuple[Hypothesis, list[Example]]:
    """The rules and the pairs in the form that the fast evaluator runs."""
    atoms = {word + SECOND_ROLE * (word in rules): Rule(x) for word, x in primitives.items()}
    hypothesis = Hypothesis(Alphabet()).edited({**atoms, **rules})
    return hypothesis, prepare(pairs, hypothesis.alphabet)


def mended(hypothesis: Hypothesis, examples: Sequence[Example], budget: Budget) -> Hypothesis:
    """Moves one modifier or one level at a time, for as long as that explains more examples.

    Copeland's scores say nothing of grouping, and count schemas that never compete for an atom.
    """
    best, wrong = hypothesis, hypothesis.unexplained(examples)
    while wrong and not budget.spent():
        trials = (best.edited(edit) for edit in priorities.moves(best) if not budget.spent())
        helpful = [trial for trial in trials if any(map(trial.explains, wrong[:_PROBED]))]
        results = [(trial.unexplained(examples), trial) for trial in helpful if not budget.spent()]
        left, trial = min(results, key=lambda x: (len(x[0]), x[1].levels), default=(wrong, best))
        if len(left) >= len(wrong):
            break
        wrong, best = left, trial
    return best
