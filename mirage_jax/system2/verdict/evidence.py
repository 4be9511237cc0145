"""Which pairs a grammar explains, and which pairs stand behind each of its rules."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar import rules, tokens
from mirage_jax.grammar.lexicon import keyed
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.rules import Pattern, Rule
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.examples import Alphabet, Example
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.verdict.derivations import Derivation, Deriver

_MOST_RIVAL_GRAMMARS = 32

Use = str | Pattern | Rule
"""What a command uses: a word, a pattern, or one of the cases of a pattern that has conditions."""

SIDE_BY_SIDE: Pattern = ()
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


class Evidence:
    """What the stepper makes of each distinct pair under a grammar.

    Attributes:
      derive: runs the grammar on a command.
      hypothesis: the grammar in the form that a search can change, from which rivals are made. It
        has the pairs' copied words as primitives.
      copied: those words.
      explained: the pairs that the grammar explains, by the example that stands for each.
      uses: what each of these examples uses.
      alike: these examples, by their shape.
      wrong: how many pairs get an answer, but a wrong one, by what they use.
      fit: the count of the explained pairs, and a list of the others.
    """

    def __init__(self, grammar: Grammar, pairs: Sequence[Pair]) -> None:
        self.grammar, self.pairs, self.alphabet = grammar, pairs, Alphabet()
        self.derive = Deriver(grammar)
        self.hypothesis = own = Hypothesis.of(grammar, self.alphabet, self.key)
        self._tested = {pattern for pattern, cases in own.cases.items() if cases.tests}
        self._word_uses = {phrase: self.use_of(phrase) for phrase in grammar.primitives}
        self._schema_uses = {id(schema): self.use_of(schema) for schema in grammar.schemas}
        self._deriver_of = functools.lru_cache(_MOST_RIVAL_GRAMMARS)(self._rival_deriver)
        self.explained: dict[Example, Pair] = {}
        self.uses: dict[Example, frozenset[Use]] = {}
        self.alike: dict[Shape, list[Example]] = collections.defaultdict(list)
        self.wrong = collections.Counter[frozenset[Use]]()
        self._distinct_uses: dict[frozenset[Use], frozenset[Use]] = {}
        counts = collections.Counter(pairs)
        missed = {pair for pair, count in counts.items() if not self._add(pair, count)}
        self.fit = Fit.of(pairs, missed)
        used = itertools.chain.from_iterable(self._distinct_uses)
        self.hypothesis = self.copying(own, (x for x in used if isinstance(x, str)))
        self.copied = self.hypothesis.words.keys() - own.words.keys()

    def _add(self, pair: Pair, count: int) -> bool:
        """Records a pair that occurs `count` times, and says whether the grammar explains it."""
        if not (derivation := self.derive(pair.command)):
            return False
        uses = self.uses_in(derivation)
        uses = self._distinct_uses.setdefault(uses, uses)  # Equal sets share their memory.
        if not derivation.gives(pair.actions):
            self.wrong[uses] += count
            return False
        example = Example(self.read(pair.command), self.alphabet.encode(pair.actions), count)
        self.explained[example], self.uses[example] = pair, uses
        self.alike[derivation.shape].append(example)
        return True

    def use_at(self, atom: Atom) -> Use:
        """The word, the pattern or the case that made an atom."""
        if atom.schema:
            return self._schema_uses[id(atom.schema)]
        return self._word_uses.get(atom.name, atom.name)

    def uses_in(self, derivation: Derivation) -> frozenset[Use]:
        """What a command uses. With a case, it also uses that case's pattern."""
        uses = set(map(self.use_at, derivation.walk()))
        if self._tested:
            uses.update([use.pattern for use in uses if isinstance(use, Rule)])
        if len(derivation.roots) > 1:
            uses.add(SIDE_BY_SIDE)
        return frozenset(uses)

    def _rival_deriver(self, rival: Hypothesis) -> Deriver:
        return Deriver(rival.with_words(dict.fromkeys(self.copied)).grammar(self.grammar.settings))

    def answer_of(self, rival: Hypothesis, command: Words) -> Words | None:
        """A rival's answer to a command that has been `read`, if it has one.

        The search's evaluator gives up on long results, so the stepper takes over where that fails.
        """
        if values := self.copying(rival, command).run(command):
            return self.alphabet.decode("".join(values))
        return self._deriver_of(rival).answer(command) if rival.program(command) else None

    def key(self, phrase: str) -> str:
        """A phrase of the grammar, as the hypothesis spells it."""
        return " ".join(self.grammar.lexicon.key(phrase))

    def read(self, command: Words) -> Words:
        """A command with the settings applied. A word that is copied keeps its capitals."""
        settings, lexicon = self.grammar.settings, self.grammar.lexicon
        if settings.case == "keep" or settings.unknown != "copy":
            return settings.comparable(settings.part(command))
        words: list[str] = []
        for phrase in tokens.phrases(self.grammar, command):
            is_copied = isinstance(phrase, str) and phrase not in lexicon.readings
            words += [str(phrase)] if is_copied else lexicon.key(str(phrase))
        return tuple(words)

    def written(self, command: Words) -> str:
        """The inverse of `read`, as far as the grammar tells how its words are spelled."""
        phrases = map(str, tokens.phrases(self.grammar, command))
        unspaced = self.grammar.settings.split == "characters" and not self.pairs[0].command[1:]
        return ("" if unspaced else " ").join(phrases)

    def copying(self, hypothesis: Hypothesis, words: Iterable[str]) -> Hypothesis:
        """Adds those of the words that the grammar would copy, as primitives."""
        new = filter(self.grammar.settings.copies, set(words).difference(hypothesis.words))
        values = {word: self.alphabet[word] for word in sorted(new)}
        return hypothesis.with_words(values) if values else hypothesis

    def use_of(self, rule: str | Schema) -> Use:
        """The use that stands for one of the grammar's primitives or schemas."""
        if isinstance(rule, str):
            words = self.grammar.lexicon.key(rule)
            return words if words in self.hypothesis.cases else " ".join(words)
        pattern = keyed(self.grammar.settings, rule.pattern)
        if pattern not in self._tested:
            return pattern
        return rule.on_level(0, False)._replace(pattern=pattern)

    def rule_of(self, use: Use) -> Rule | None:
        """The one rule that a use of a pattern or of a case stands for, if there is one."""
        if isinstance(use, Rule):
            return use
        if isinstance(use, str) or use == SIDE_BY_SIDE or use in self._tested:
            return None
        return self.hypothesis.cases[use].rules[0]

    @functools.cached_property
    def support(self) -> dict[Use, list[Example]]:
        """The explained pairs behind each use, shortest first."""
        support = collections.defaultdict(list)
        for example in sorted(self.uses, key=lambda x: (len(x.command), x.command)):
            for use in self.uses[example]:
                support[use].append(example)
        return dict(support)

    def behind(self, rule: str | Schema) -> tuple[int, Pair | None]:
        """How many distinct explained pairs use a primitive or a schema, and the shortest one."""
        examples = self.support.get(self.use_of(rule), [])
        return len(examples), self.explained[examples[0]] if examples else None

    def label(self, use: Use) -> str:
        """How a sentence names a use."""
        if isinstance(use, Rule):
            return f"the case '{use!s:.100}'"
        if isinstance(use, str) or (use and not rules.variables(use)):
            return f"{self.written(tuple(use.split()) if isinstance(use, str) else use)!r:.100}"  # type: ignore[arg-type]
        if use == SIDE_BY_SIDE:
            return "parts that stand side by side, with no rule to join them"
        return f"the rule '{self.rule_of(use) or rules.pattern_text(use)!s:.100}'"


@arguments.checked
def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, with the stepper. It explains those that `interpret` gets right."""
    examples, derive = as_pairs(pairs), Deriver(grammar)
    derivations = ((pair, derive(pair.command)) for pair in dict.fromkeys(examples))
    return Fit.of(examples, {pair for pair, x in derivations if not (x and x.gives(pair.actions))})
