"""The doubts that come from thin evidence: a rule with misses, few pairs, or a new kind of use."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax.system2.search.examples import Alphabet
from mirage_jax.system2.search.hypothesis import Node
from mirage_jax.system2.weights import facts, templates
from mirage_jax.system2.weights.copies import Copies
from mirage_jax.system2.weights.facts import WELL_SHOWN, Facts
from mirage_jax.system2.weights.outlines import Outline, Place
from mirage_jax.system2.weights.quick import MOST_REMEMBERED, QuickGrammar, name

_ENOUGH_PAIRS = 3  # For a rule. Some template or other fits almost any two.
_LONGEST_SHOWN = 200  # Characters of a rival's answer.
_THIN, _UNSHOWN = 0.1, 0.25  # The worth of a further pair for a rule, and of its first one.


class Doubt(NamedTuple):
    """A sentence, and what it is about. Several commands may be in doubt on one subject.

    `worth` is about the chance that the command's true answer would change the grammar.
    """

    subject: object
    sentence: str
    worth: float = _THIN


class Order(NamedTuple):
    """The subject of a doubt on priorities: two keys of `Grammar.by_modifier`."""

    one: str
    other: str

    def __str__(self) -> str:
        one, other = map(quoted, self)
        return f"how {one} groups" if one == other else f"whether {one} or {other} goes first"


def quoted(modifier: str) -> str:
    """A key of `Grammar.by_modifier`, for a sentence."""
    return repr(modifier) if modifier else "the join"


def excerpt(value: str, alphabet: Alphabet) -> str:
    """The beginning of an answer, for a sentence."""
    text = " ".join(alphabet.decode(value[:_LONGEST_SHOWN]))
    return text[:_LONGEST_SHOWN] + "..." * (len(text) > _LONGEST_SHOWN)


def _pairs(count: int) -> str:
    return "1 training pair" if count == 1 else f"{count:,} training pairs"


_Finding = tuple[tuple[Doubt, ...], float]
"""Some doubts, and the share of its pairs that the worst rule or word among them gets right."""


class ThinEvidence:
    """Finds the doubts about a parse in the facts of each kind.

    Attributes:
      has_thin_patterns: whether any pattern has so few pairs or places that its inner ones matter.
    """

    def __init__(self, quick: QuickGrammar, known: Facts) -> None:
        self._quick, self._shown = quick, dict(known[facts.Shown])
        self._pattern_counts = quick.by_pattern(self._shown)
        self.has_thin_patterns = any(n < WELL_SHOWN for x, n in self._pattern_counts.items() if x)
        self.has_thin_patterns |= any(fact.is_confined for fact in known[facts.Inside])
        self._blamed = {fact.rule: fact for fact in known[facts.Blamed]}
        self._inside = {fact.pattern: fact for fact in known[facts.Inside]}
        self._copies = Copies(quick, known[facts.Copied]) if known[facts.Copied] else None
        self._unlearned = tuple(
            Doubt("unlearned", f"The grammar misses {misses} of only {_pairs(pairs)}.")
            for misses, pairs in known[facts.Unlearned]
        )
        self._never = {}
        for own, had in known[facts.Never]:
            tests = templates.kinds(rule := quick.rules[own], quick.alphabet)
            self._never[id(rule)] = [(kind, tests[kind]) for kind in had]
        remembered = functools.lru_cache(MOST_REMEMBERED)
        self._of_rule, self._of_word = functools.cache(self._about), remembered(self._about_word)
        self._of_place = remembered(self._about_place)

    def about(self, outline: Outline, nodes: Sequence[Node]) -> _Finding:
        """The doubts about a parse, apart from those of `lesser`."""
        words = dict.fromkeys([node.head for node in reversed(nodes) if not node.rule])
        found = [
            *filter(None, map(self._of_word, words)),
            *filter(None, map(self._of_rule, outline.rules)),
        ]
        doubts = [doubt for doubt, _ in found]
        if self._never:
            doubts += dict.fromkeys(self._on_kinds(nodes, {doubt.subject for doubt in doubts}))
        return tuple(doubts), min([trust for _, trust in found], default=1.0)

    def lesser(self, outline: Outline) -> tuple[Doubt, ...]:
        """The doubts that are worth naming only if there is no other."""
        return tuple(filter(None, map(self._of_place, outline.places))) or self._unlearned

    def _about(self, own: str) -> tuple[Doubt, float] | None:
        """The doubt about a word or a rule that misses pairs, or that too few pairs show."""
        count, label = self._shown.get(own, _ENOUGH_PAIRS), self._quick.label
        if blamed := self._blamed.get(own):
            _, misses, total = blamed
            verb = "is" if misses == 1 else "are"
            text = f"Of the {_pairs(total)} with {label(own)}, {misses:,} {verb} missed."
            return Doubt(own, text), (total - misses + 1) / (total + 2)
        if not count:
            text = f"The grammar explains no training pair with {label(own)}."
            return Doubt(own, text, _UNSHOWN), 1.0
        if count < _ENOUGH_PAIRS:
            return Doubt(own, f"Only {_pairs(count)} show{'s' * (count < 2)} {label(own)}."), 1.0
        return None

    def _about_word(self, word: str) -> tuple[Doubt, float] | None:
        is_copied = self._copies and self._quick.is_copied(word)
        if self._copies and is_copied and (sentence := self._copies.doubt(word)):
            return Doubt(word, sentence), 1.0
        return self._about(name(word))

    def _on_kinds(self, nodes: Sequence[Node], named: set[object]) -> Iterator[Doubt]:
        """The new kinds of use, of the rules that no other doubt has `named`."""
        for result, _, rule, children in nodes:
            for kind, test in self._never.get(id(rule), ()):
                own = self._quick.names[id(rule)]
                if own not in named and test([child.value for child in children], result):
                    text = f"No training pair has {self._quick.label(own)} with {kind}."
                    yield Doubt((own, kind), text)

    def _about_place(self, place: Place) -> Doubt | None:
        """The doubt about a rule in a place where no pair has it.

        If a rule was only ever seen inside another one, either of them may do the work of both.
        Otherwise, two rules that each have many pairs are trusted to combine.
        """
        (outer, inner), label = place, self._quick.label
        seen = self._inside.get(inner, facts.Inside(inner, True, ()))
        if outer is None:
            where = None if seen.outermost else "outermost"
        else:
            fewest = min(self._pattern_counts.get(x, WELL_SHOWN) for x in (outer, inner))
            is_new = (fewest < WELL_SHOWN or seen.is_confined) and outer not in seen.patterns
            where = f"directly inside {label(outer)}" if is_new else None
        return Doubt(place, f"No training pair has {label(inner)} {where}.") if where else None
