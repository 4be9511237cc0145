"""Replays pairs under the extracted rules, and mends the priorities that break a fit."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mirage_jax.grammar.rules import Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.words import Words
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search.examples import Alphabet, Example
from mirage_jax.system2.search.hypothesis import Hypothesis

_PROBED = 30  # A move is replayed in full only if it explains one of this many misses.


def hypothesis_of(primitives: Mapping[str, Words], schemas: Iterable[Rule]) -> Hypothesis:
    """A primitive that is a keyword too needs a rule, since the keyword would hide its value."""
    alphabet = Alphabet()
    words = {word: alphabet.encode(actions) for word, actions in primitives.items()}
    found = Hypothesis(alphabet).with_rules(schemas).with_words(words)
    return found.with_rules(Rule((x,), Template(primitives[x])) for x in sorted(found.hidden))


def _moves(hypothesis: Hypothesis) -> Iterator[Hypothesis]:
    """Every move of one modifier, or of one whole level, to another place or grouping."""
    levels = hypothesis.levels
    whole = ([x for x in levels if levels[x] == level] for level in sorted(set(levels.values())))
    groups = [[x] for x in levels] + [x for x in whole if len(x) > 1]
    for group, place in itertools.product(groups, hypothesis.places()):
        yield hypothesis.with_levels(dict.fromkeys(group, place))


def mended(hypothesis: Hypothesis, examples: Sequence[Example], effort: Effort) -> Hypothesis:
    """Moves one modifier or one level at a time, for as long as that explains more examples.

    Copeland's scores say nothing of grouping, and count schemas that never compete for an atom.
    """

    def faults(result: tuple[list[Example], Hypothesis]) -> tuple[int, int]:
        return len(result[0]), len(set(result[1].levels.values()))

    def missed(trial: Hypothesis, tried: Sequence[Example]) -> list[Example]:
        effort.done += sum(len(example.command) for example in tried)
        return trial.unexplained(tried)

    best, wrong = hypothesis, hypothesis.unexplained(examples)
    while wrong and not effort.is_spent:
        trials = itertools.takewhile(lambda _: not effort.is_spent, _moves(best))
        probed = wrong[:_PROBED]
        helpful = (trial for trial in trials if missed(trial, probed) != probed)
        results = [(missed(trial, examples), trial) for trial in helpful]
        left, trial = min(results, key=faults, default=(wrong, best))
        if len(left) >= len(wrong):
            break
        wrong, best = left, trial
    return best
