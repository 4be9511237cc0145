"""How much of the data a grammar explains, and which of its rules merely memorize."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax import limits
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar import stepper, tokens
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.hypothesis import Hypothesis

_LONGEST_WORD_LIST = 16


@dataclasses.dataclass(frozen=True)
class Fit:
    """The pairs that a grammar does not explain, out of `total`. Each knows its line."""

    total: int
    unexplained: tuple[Pair, ...]

    @property
    def explained(self) -> int:
        return self.total - len(self.unexplained)

    @property
    def share(self) -> float:
        return self.explained / max(1, self.total)

    def __str__(self) -> str:
        percent = self.explained * 1000 // max(1, self.total) / 10  # Never rounds up to 100%.
        return f"{self.explained:,} of {self.total:,} pairs ({percent:.1f}%)"


def _surely_explained(hypothesis: Hypothesis, pair: Pair) -> bool:
    """The fast evaluator knows no limits, and gives up on a large argument that is dropped."""
    short = 2 * len(pair.command) <= limits.MAX_COMMAND_TOKENS
    if not short or len(pair.actions) > limits.MAX_OUTPUT_ACTIONS or not pair.command:
        return False
    return hypothesis.explains(Example(pair.command, hypothesis.alphabet.encode(pair.actions)))


def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, symbolically. It explains those that `interpret` gets right."""
    pairs = doubtful = as_pairs(pairs)
    if grammar.format_version == 1:
        hypothesis = Hypothesis.of(grammar, Alphabet())
        doubtful = [pair for pair in pairs if not _surely_explained(hypothesis, pair)]
    return Fit(len(pairs), tuple(pair for pair in doubtful if not stepper.gives(grammar, *pair)))


def without_memorized(grammar: Grammar, pairs: Sequence[Pair]) -> Grammar:
    """Drops the rules that explain nothing, and those that only store one pair's output.

    A pair of several words is memorized if the words that no other explained pair has hold more
    than half of its actions. A word that stands alone is a definition, unless definitions are all
    that the grammar explains, and the data is more than a short list of them. A phrase counts as
    one word.
    """
    distinct = set(pairs)
    explained = [
        (tokens.phrases(grammar, command), actions)
        for command, actions in distinct - set(check(grammar, distinct).unexplained)
    ]
    spelling = grammar.lexicon.spelling
    stored = collections.Counter({spelling(w): len(a) for w, a in grammar.primitives.items()})
    for schema in grammar.schemas:
        stored[spelling(schema.modifier)] += len(schema.template.literals)
    uses = collections.Counter(word for command, _ in explained for word in set(command))

    def is_memorized(command: Words, actions: Words) -> bool:
        private = sum(stored[word] for word in command if uses[word] == 1)
        return len(command) > 1 and 2 * private > len(actions)

    kept = [command for command, actions in explained if not is_memorized(command, actions)]
    is_word_list = len(kept) == len(distinct) <= _LONGEST_WORD_LIST
    if max(map(len, kept), default=0) < 2 and not is_word_list:
        return Grammar({})
    words = {word for command in kept for word in command}
    return Grammar(
        {word: actions for word, actions in grammar.primitives.items() if spelling(word) in words},
        tuple(s for s in grammar.schemas if words.issuperset(map(spelling, s.pattern.literals))),
        grammar.settings,
    )
