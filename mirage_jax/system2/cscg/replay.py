"""Replays pairs under the extracted rules, and mends the priorities that break a fit."""

from collections.abc import Iterable, Mapping, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import tokens
from mirage_jax.grammar.schemas import JOIN, Keyword
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2 import priorities
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.examples import Alphabet, Example, prepare
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import Rule

_PROBED = 30  # A move is replayed in full only if it explains one of this many misses.


def _primitive_name(word: str) -> str:
    """Keeps a primitive apart from a modifier of the same word. A `Grammar` drops the space."""
    return f"{word} "


def _names(grammar: Grammar, command: Words) -> Words:
    if tokens.unknown_words(grammar, command):
        return command
    read = tokens.read_command(grammar, command)
    names = (x.modifier if isinstance(x, Keyword) else _primitive_name(x.name) for x in read)
    return tuple(name for name in names if name != JOIN)


def prepared(
    primitives: Mapping[str, Words], rules: Mapping[str, Rule], pairs: Iterable[Pair]
) -> tuple[Hypothesis, list[Example]]:
    """The rules and the pairs in the form that the fast evaluator runs.

    That evaluator knows one rule a word. Reading a command needs no priorities, so it is done here,
    and each phrase and each role of a word then counts as a word of its own.
    """
    atoms = {_primitive_name(word): Rule(actions) for word, actions in primitives.items()}
    hypothesis = Hypothesis(Alphabet()).edited({**atoms, **rules})
    grammar = hypothesis.grammar()
    read = (Pair(_names(grammar, pair.command), pair.actions) for pair in pairs)
    return hypothesis, prepare(read, hypothesis.alphabet)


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
