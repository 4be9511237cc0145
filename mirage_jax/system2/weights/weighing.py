"""Gives an answer its probability, its alternatives and its doubts, from a grammar's evidence.

An answer's probability is its share of the weight of the grammar and its rivals. Weights cannot see
that every rival is wrong too, so thin evidence is a doubt by itself.
"""

import collections
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.hypothesis import function
from mirage_jax.system2.weights import facts
from mirage_jax.system2.weights.doubts import Doubt, ThinEvidence, excerpt
from mirage_jax.system2.weights.outlines import Outliner
from mirage_jax.system2.weights.quick import QuickGrammar, parse
from mirage_jax.system2.weights.rivals import Dissent, Rivals

SURE = 0.9
"""An answer that has a smaller share of the weight is in doubt."""

_WORTH_A_SENTENCE = 0.05  # The share of the weight that a further question needs.
_MOST_ACTIONS, _MOST_COMMANDS = 2**14, 2**15  # After so many new ones, a weigher is made afresh.


class Alternative(NamedTuple):
    """Another answer that the training pairs allow."""

    output: Words
    probability: float


class Weighed(NamedTuple):
    """A grammar's answer to a command. The alternatives come with the likeliest first."""

    output: Words
    probability: float
    alternatives: tuple[Alternative, ...]
    doubts: tuple[Doubt, ...]

    def probability_of(self, output: Words) -> float:
        return dict([(self.output, self.probability), *self.alternatives]).get(output, 0.0)


class Weigher:
    """Weighs the answers of one grammar.

    Attributes:
      weigh: gives what is known of the answer to a command, or None if there is no answer.
    """

    def __init__(self, grammar: Grammar, evidence: Iterable[str]) -> None:
        self.quick = quick = QuickGrammar(grammar)
        known = facts.Facts(map(facts.from_line, evidence))
        self.rivals, self._thin = Rivals(quick, known), ThinEvidence(quick, known)
        self._outline = Outliner(quick, self._thin.has_thin_patterns, self.rivals.has_open_orders)
        self._most_actions, self._commands = len(quick.alphabet) + _MOST_ACTIONS, 0
        self.weigh = functools.lru_cache(1)(self._weigh)  # A solution asks once for each field.

    @property
    def is_full(self) -> bool:
        """Whether it remembers too much. Copied words and computed values add to that."""
        return len(self.quick.alphabet) > self._most_actions or self._commands > _MOST_COMMANDS

    def _weigh(self, written: Words) -> Weighed | None:
        self._commands += 1
        command, decode = self.quick.read(written), self.quick.alphabet.decode
        if not (root := parse(self.quick.hypothesis, command)):
            return None
        outline = self._outline(nodes := root.walk())
        doubts, trust = self._thin.about(outline, nodes)
        total, others = 1.0, list[Alternative]()
        if dissents := self.rivals.dissents(command, nodes, outline):
            odds: dict[str, float] = collections.defaultdict(float)
            for dissent in dissents:
                odds[dissent.value] += dissent.odds
            total += sum(odds.values())
            others = [Alternative(decode(x), trust * own / total) for x, own in odds.items()]
            others.sort(key=lambda x: -x.probability)
            if 1 / total < SURE:
                doubts = (*self._doubts(dissents, total), *doubts)
        doubts = doubts or self._thin.lesser(outline)
        return Weighed(decode(root.value), trust / total, tuple(others), doubts)

    def _doubts(self, dissents: Sequence[Dissent], total: float) -> Iterator[Doubt]:
        """A sentence on the heaviest rival of each question that matters, the heaviest first."""
        questions = collections.defaultdict(list)
        for dissent in sorted(dissents, key=lambda x: -x.odds):
            questions[dissent.subject].append(dissent)
        for number, (subject, own) in enumerate(questions.items()):
            if (share := sum(x.odds for x in own) / total) >= _WORTH_A_SENTENCE or not number:
                other = excerpt(own[0].value, self.quick.alphabet)
                yield Doubt(subject, f"{own[0].cause}; the answer could also be '{other}'.", share)


def weigher_of(grammar: Grammar) -> Weigher | None:
    """The weigher for the evidence that a grammar carries. A written grammar has none."""
    if not (evidence := grammar.evidence):
        return None
    if evidence.weigher and evidence.weigher.is_full:
        evidence.weigher = None
        function.cache_clear()  # It would keep the old alphabet alive.
    evidence.weigher = evidence.weigher or Weigher(grammar, evidence.lines)
    return evidence.weigher


def weigh(grammar: Grammar, command: Words) -> Weighed | None:
    """What the evidence says of an answer. It is None without evidence, or without an answer."""
    weigher = weigher_of(grammar)
    return weigher.weigh(command) if weigher else None


def weigh_output(grammar: Grammar, command: Words, output: Words) -> Weighed:
    """The same for the output of the network, which unchecked may not be the grammar's own."""
    if not (found := weigh(grammar, command)):
        sentence = "The grammar has no answer to this command, or its parts are too long to weigh."
        return Weighed(output, 0.0, (), (Doubt("no answer", sentence),))
    if found.output == output:
        return found
    others = [Alternative(*found[:2]), *(x for x in found.alternatives if x.output != output)]
    doubt = Doubt("network", "The network's answer is not the grammar's.")
    return Weighed(output, found.probability_of(output), tuple(others), (doubt, *found.doubts))
