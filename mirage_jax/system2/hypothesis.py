"""What a proposer of your own sees and yields: rules of one keyword, each under its word."""

import random
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.search import hypothesis
from mirage_jax.system2.search.examples import Alphabet, Example

__all__ = ["Alphabet", "Edit", "Example", "Hypothesis", "Proposer", "Rule", "adapted"]


class Rule(NamedTuple):
    """What a word means: a schema, or a primitive if it takes no arguments.

    A template holds actions, and the numbers of arguments from 0. A priority may be a fraction, to
    place a rule between two levels.
    """

    template: tuple[Part, ...]
    before: int = 0
    after: int = 0
    priority: float = 0
    groups_right: bool = False

    @property
    def arity(self) -> int:
        return self.before + self.after

    def on_level(self, priority: float, groups_right: bool) -> "Rule":
        return self._replace(priority=priority, groups_right=groups_right)


Edit = Mapping[str, Rule | None]
"""New rules by word. None removes a rule."""


def _name(pattern: Pattern) -> str:
    return rules.phrase_text(filter(None, pattern)) or JOIN


class Hypothesis:
    """The present grammar, with its `rules` by word."""

    def __init__(self, own: hypothesis.Hypothesis) -> None:
        self._own, self.alphabet = own, own.alphabet
        self.grammar, self.explains = own.grammar, own.explains

    @property
    def rules(self) -> dict[str, Rule]:
        own = self._own
        words = (word for word in own.words if word != hypothesis.HOLE)
        found = {word: Rule(own.alphabet.decode(own.words[word])) for word in words}
        for rule in own.rules:
            sides, level = rules.layout(rule.pattern)[1:], own.levels.get(rule.pattern, rule.level)
            found[_name(rule.pattern)] = Rule(rule.template, *sides, *level)
        return found

    def edited(self, edit: Edit) -> "Hypothesis":
        new = self._own
        for name, rule in edit.items():
            words = name.split()
            new = new.with_rules((), [x for x in new.cases if _name(x) == name])
            new = new.with_words({name: None})
            if rule and len(words) == 1 and not rule.arity:
                new = new.with_words({name: new.alphabet.encode(map(str, rule.template))})
            elif rule:
                pattern = (*[ARGUMENT] * rule.before, *words, *[ARGUMENT] * rule.after)
                new = new.with_rules([rules.Rule(pattern, Template(rule.template), *rule[3:])])
        return Hypothesis(new)


Proposer = Callable[[Hypothesis, Example, random.Random], Iterable[Edit]]
"""Suggests edits to a hypothesis, given an example that it usually gets wrong."""


def adapted(proposer: Proposer) -> hypothesis.Proposer:
    """A proposer of edits as one of the searches' own hypotheses."""

    def propose(
        own: hypothesis.Hypothesis, example: Example, rng: random.Random
    ) -> Iterator[hypothesis.Hypothesis]:
        seen = Hypothesis(own)
        return (seen.edited(edit)._own for edit in proposer(seen, example, rng))

    return propose
