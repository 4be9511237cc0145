"""Which pairs a grammar explains, and which pairs stand behind each of its rules."""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax import arguments, limits
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar import rules, stepper, tokens
from mirage_jax.grammar.lexicon import keyed
from mirage_jax.grammar.rules import Pattern, Rule
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.examples import Alphabet, Example
from mirage_jax.system2.search.hypothesis import Hypothesis, Node

Use = str | Pattern | Rule
"""What a command uses: a word, a pattern, or one of the cases of a pattern that has conditions."""

Outline = tuple[Pattern | None, ...]
"""The steps of a parse, with None for each word. Commands with one outline parse alike."""

SIDE_BY_SIDE: Pattern = ()
"""The use of a command that ends as several atoms, whose actions then follow one another."""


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


class Evidence:
    """A grammar, run once on each distinct pair.

    Attributes:
      hypothesis: the grammar as a search holds it. It has the pairs' copied words as primitives.
      copied: those words.
      explained: each pair that the grammar explains, as an example.
      uses: what each of these examples uses.
      alike: these examples, by the outline of their parse.
      wrong: what each pair uses that gets an answer, but a wrong one.
      fit: the count of the explained pairs, and a list of the others.
    """

    def __init__(self, grammar: Grammar, pairs: Sequence[Pair]) -> None:
        self.grammar, self.pairs, self.alphabet = grammar, pairs, Alphabet()
        own = Hypothesis.of(grammar, self.alphabet, self.key)
        self._tested = {pattern for pattern, cases in own.cases.items() if cases.tests}
        commands = {pair: self.read(pair.command) for pair in pairs}
        self.hypothesis = self.copying(own, {word for x in commands.values() for word in x})
        self.copied = self.hypothesis.words.keys() - own.words.keys()
        self.explained: dict[Pair, Example] = {}
        self.uses: dict[Example, frozenset[Use]] = {}
        self.alike: dict[Outline, set[Example]] = collections.defaultdict(set)
        self.wrong: list[frozenset[Use]] = []
        for pair, command in commands.items():
            self._run(pair, Example(command, self.alphabet.encode(pair.actions)))
        self.fit = Fit(len(pairs), tuple(pair for pair in pairs if pair not in self.explained))

    def _run(self, pair: Pair, example: Example) -> None:
        values, uses = self.run(self.hypothesis, example.command)
        is_right = bool(values) and "".join(values) == example.target
        # Only the stepper knows the limits, and can do without a huge part that is then dropped.
        if (uses and not values) or 2 * len(example.command) > limits.MAX_COMMAND_TOKENS:
            is_right = stepper.gives(self.grammar, *pair)
        if is_right:
            self.explained[pair], self.uses[example] = example, uses
            self.alike[outline(self.hypothesis, example.command)].add(example)
        elif values:
            self.wrong.append(uses)

    def run(self, hypothesis: Hypothesis, command: Words) -> tuple[list[str], frozenset[Use]]:
        """The values that a command ends as, and what it uses. Without a parse, it uses nothing."""
        uses: set[Use] = set(hypothesis.program(command) or ())
        if self._tested.isdisjoint(uses):
            values = hypothesis.run(command)
        else:
            trees = hypothesis.trees(command)
            values, cases = [x.value for x in trees], (x.rule for t in trees for x in t.walk())
            uses.update(x for x in cases if x and x.pattern in self._tested)
        if len(values) > 1:
            uses.add(SIDE_BY_SIDE)
        elif not values and any(isinstance(x, str) and x not in hypothesis.words for x in uses):
            uses.clear()
        return values, frozenset(uses)

    def key(self, phrase: str) -> str:
        """A phrase of the grammar, as the hypothesis spells it."""
        return " ".join(self.grammar.lexicon.key(phrase))

    def read(self, command: Words) -> Words:
        """A command with the settings applied. A word that is copied keeps its letter case."""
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
        pattern = keyed(self.grammar.settings, rule.rule.pattern)
        if pattern not in self._tested:
            return pattern
        return rule.rule.on_level(0, False)._replace(pattern=pattern)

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

    @functools.cached_property
    def _pairs(self) -> dict[Example, Pair]:
        return {example: pair for pair, example in self.explained.items()}

    def behind(self, rule: str | Schema) -> tuple[int, Pair | None]:
        """How many distinct explained pairs use a primitive or a schema, and the shortest one."""
        examples = self.support.get(self.use_of(rule), [])
        return len(examples), self._pairs[examples[0]] if examples else None

    def label(self, use: Use) -> str:
        """How a sentence names a use."""
        if isinstance(use, Rule):
            return f"the case '{use!s:.100}'"
        if isinstance(use, str) or (use and not rules.variables(use)):
            return f"{self.written(tuple(use.split()) if isinstance(use, str) else use)!r:.100}"  # type: ignore[arg-type]
        if use == SIDE_BY_SIDE:
            return "parts that stand side by side, with no rule to join them"
        return f"the rule '{self.rule_of(use) or rules.pattern_text(use)!s:.100}'"


def outline(hypothesis: Hypothesis, command: Words) -> Outline:
    return tuple([None if isinstance(x, str) else x for x in hypothesis.program(command) or ()])


def words_of(node: Node) -> Words:
    """The part of a command that a node stands for."""
    return sum(parts_of(node), ())


def parts_of(node: Node) -> list[Words]:
    """The words of a node, for each item of its pattern."""
    if not node.rule:
        return [tuple(node.head.split())]
    children = iter(node.children)
    return [(x,) if isinstance(x, str) else words_of(next(children)) for x in node.rule.pattern]


def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, symbolically. It explains those that `interpret` gets right."""
    arguments.check(Grammar, grammar=grammar)
    return Evidence(grammar, as_pairs(pairs)).fit
