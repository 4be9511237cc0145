"""How much of the data a grammar explains, and which of its rules merely memorize."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar.types import JOIN, Grammar
from mirage_jax.system2.hypothesis import Alphabet, Example, Hypothesis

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


def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, symbolically."""
    pairs, alphabet = as_pairs(pairs), Alphabet()
    explains = Hypothesis.of(grammar, alphabet).explains
    wrong = [p for p in pairs if not explains(Example(p.command, alphabet.encode(p.actions)))]
    return Fit(len(pairs), tuple(wrong))


def without_memorized(grammar: Grammar, pairs: Sequence[Pair]) -> Grammar:
    """Drops the rules that explain nothing, and those that only store one pair's output.

    A pair of several words is memorized if the words that no other explained pair has hold more
    than half of its actions. A word that stands alone is a definition, unless definitions are all
    that the grammar explains, and the data is more than a short list of them.
    """
    distinct = set(pairs)
    explained = distinct - set(check(grammar, distinct).unexplained)
    stored = {word: len(actions) for word, actions in grammar.primitives.items()}
    stored |= {s.modifier: sum(isinstance(x, str) for x in s.template) for s in grammar.schemas}
    uses = collections.Counter(word for pair in explained for word in set(pair.command))

    def is_memorized(pair: Pair) -> bool:
        private = sum(stored[word] for word in pair.command if uses[word] == 1)
        return len(pair.command) > 1 and 2 * private > len(pair.actions)

    kept = [pair for pair in explained if not is_memorized(pair)]
    longest = max((len(pair.command) for pair in kept), default=0)
    is_word_list = len(kept) == len(distinct) <= _LONGEST_WORD_LIST
    if longest < 2 and not is_word_list:
        return Grammar({})
    words = {JOIN, *(word for pair in kept for word in pair.command)}
    return Grammar(
        {word: actions for word, actions in grammar.primitives.items() if word in words},
        tuple(schema for schema in grammar.schemas if schema.modifier in words),
    )
