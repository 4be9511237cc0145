"""Which pairs a grammar explains, and which pairs stand behind each of its rules."""

import collections
import dataclasses
import functools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar.lexicon import keyed
from mirage_jax.grammar.rules import Pattern, Rule
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.verdict.derivations import Derivation, Deriver

Use = str | Pattern | Rule
"""What a command uses: a word, a pattern, or one of the cases of a pattern that has conditions."""

_SIDE_BY_SIDE: Pattern = ()
"""The use of a command that ends as several atoms, whose actions then follow one another."""


@dataclasses.dataclass(frozen=True)
class Fit:
    """The pairs that a grammar does not explain, out of `total`. Each knows its line."""

    total: int
    unexplained: tuple[Pair, ...]

    @staticmethod
    def of(pairs: Sequence[Pair], missed: Collection[Pair]) -> "Fit":
        """The fit on some pairs, given a set of misses. A pair counts as often as it occurs."""
        return Fit(len(pairs), tuple(filter(missed.__contains__, pairs if missed else ())))

    @property
    def explained(self) -> int:
        return self.total - len(self.unexplained)

    @property
    def share(self) -> float:
        return self.explained / max(1, self.total)

    def __str__(self) -> str:
        percent = self.explained * 1000 // max(1, self.total) / 10  # Never rounds up to 100%.
        return f"{self.explained:,} of {self.total:,} pairs ({percent:.1f}%)"


class Support:
    """What the stepper makes of each distinct pair under a grammar.

    Attributes:
      uses: the pairs that the grammar explains, each with what it uses.
      fit: the count of the explained pairs, and a list of the others.
    """

    def __init__(self, grammar: Grammar, pairs: Sequence[Pair]) -> None:
        self.grammar, self.pairs, derive = grammar, pairs, Deriver(grammar)
        self._tested = {keyed(grammar.settings, x.pattern) for x in grammar.schemas if x.conditions}
        self._word_uses = {phrase: self.use_of(phrase) for phrase in grammar.primitives}
        self._schema_uses = {id(schema): self.use_of(schema) for schema in grammar.schemas}
        self.uses: dict[Pair, frozenset[Use]] = {}
        distinct: dict[frozenset[Use], frozenset[Use]] = {}  # Equal sets share their memory.
        for pair in dict.fromkeys(pairs):
            if (derivation := derive(pair.command)) and derivation.gives(pair.actions):
                uses = self._uses_in(derivation)
                self.uses[pair] = distinct.setdefault(uses, uses)
        self.fit = Fit(len(pairs), tuple(pair for pair in pairs if pair not in self.uses))

    def _use_at(self, atom: Atom) -> Use:
        """The word, the pattern or the case that made an atom."""
        if atom.schema:
            return self._schema_uses[id(atom.schema)]
        return self._word_uses.get(atom.name, atom.name)

    def _uses_in(self, derivation: Derivation) -> frozenset[Use]:
        """What a command uses. With a case, it also uses that case's pattern."""
        uses = set(map(self._use_at, derivation.walk()))
        if self._tested:
            uses.update([use.pattern for use in uses if isinstance(use, Rule)])
        if len(derivation.roots) > 1:
            uses.add(_SIDE_BY_SIDE)
        return frozenset(uses)

    def use_of(self, rule: str | Schema) -> Use:
        """The use that stands for one of the grammar's primitives or schemas."""
        if isinstance(rule, str):
            return " ".join(self.grammar.lexicon.key(rule))
        pattern = keyed(self.grammar.settings, rule.pattern)
        if pattern not in self._tested:
            return pattern
        return rule.on_level(0, False)._replace(pattern=pattern)

    @functools.cached_property
    def _by_use(self) -> dict[Use, list[Pair]]:
        found = collections.defaultdict(list)
        for pair in sorted(self.uses, key=lambda x: (len(x.command), x.command)):
            for use in self.uses[pair]:
                found[use].append(pair)
        return found

    def behind(self, rule: str | Schema) -> tuple[int, Pair | None]:
        """How many distinct explained pairs use a primitive or a schema, and the shortest one."""
        pairs = self._by_use.get(self.use_of(rule), [])
        return len(pairs), next(iter(pairs), None)


@arguments.checked
def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, with the stepper. It explains those that `interpret` gets right."""
    examples, derive = as_pairs(pairs), Deriver(grammar)
    derivations = ((pair, derive(pair.command)) for pair in dict.fromkeys(examples))
    return Fit.of(examples, {pair for pair, x in derivations if not (x and x.gives(pair.actions))})
