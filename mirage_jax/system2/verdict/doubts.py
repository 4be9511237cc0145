"""Whether the training pairs decide an answer, and if not, why not."""

import collections
import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import Pattern, Rule
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.hypothesis import Hypothesis, Node
from mirage_jax.system2.verdict import ambiguity, rivals
from mirage_jax.system2.verdict.evidence import SIDE_BY_SIDE, Evidence, Outline, Use, outline

_ENOUGH_PAIRS = 3  # For a rule. Some template or other fits almost any two.
_WELL_SHOWN = 10  # With fewer pairs, a rule is trusted only beside the rules that it was seen with.
_TOLERATED = 0.01  # The share of its pairs that a rule may miss, as stray wrong labels.
_OPEN_CLASS = 3  # Words that were copied only once, from which more such words are expected.
_NEARLY_ALL = 0.9  # A use that misses this share of its pairs takes all the blame for them.

Nesting = tuple[Pattern | None, Pattern]
"""An outer rule, or None for the whole command, and a rule that gives one of its arguments."""


class Doubt(NamedTuple):
    """A sentence, and what it is about. Several commands may be in doubt on one subject."""

    subject: object
    sentence: str


class Order(NamedTuple):
    """The subject of a doubt on priorities: two keys of `Grammar.by_modifier`, sorted."""

    one: str
    other: str


def _pairs(count: int) -> str:
    return "1 training pair" if count == 1 else f"{count:,} training pairs"


def _form(word: str) -> str:
    """What words of one sort share: `9` for numerals, `Aa` for names, `a9` for `x12`."""
    kinds = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


def _is_primitive(use: Use) -> bool:
    return isinstance(use, str) or not (isinstance(use, Rule) or not use or rules.variables(use))


def _nestings(steps: Outline) -> list[Nesting]:
    """Each rule of a parse, with the one that it is an argument of."""
    found: list[Nesting] = []
    stack: list[Pattern | None] = []
    for step in steps:
        at = len(stack) - len(rules.variables(step or ()))
        found += [(step, inner) for inner in stack[at:] if inner]
        stack[at:] = [step if stack[at:] else None]
    return found + [(SIDE_BY_SIDE if stack[1:] else None, inner) for inner in stack if inner]


class Doubter:
    """Finds the doubts about the answers of one grammar. It remembers what it has looked into.

    Attributes:
      of: gives the doubts about the answer to a command.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._chosen = evidence, evidence.hypothesis
        self.priorities = rivals.Priorities(evidence)
        self._names = ambiguity.names(evidence.grammar)
        self.of = functools.cache(self._doubts)
        self._about = functools.cache(self._about_use)
        self._by_outline = functools.cache(self._on_nestings)
        self._is_shown = functools.cache(self._shows)
        self._by_class = functools.cache(self._class_rival)

    def _doubts(self, written: Words) -> tuple[Doubt, ...]:
        """The doubts about a command's answer. A command that has no answer has none."""
        evidence = self._evidence
        command = evidence.read(written)
        chosen = evidence.copying(self._chosen, command)
        values, uses = evidence.run(chosen, command)
        if not values:
            return ()
        found = [
            *self._on_priorities(command, "".join(values)),
            *self._on_classes(chosen, command, "".join(values)),
            *self._on_copies(chosen, command, uses),
            *sorted(filter(None, map(self._about, uses)), key=lambda doubt: doubt.sentence),
        ]
        found = found or self._by_outline(outline(chosen, command))
        return tuple({doubt.subject: doubt for doubt in found}.values())

    def _otherwise(self, rival: Hypothesis, command: Words, answer: str) -> str | None:
        """The end of a sentence that gives a rival's answer, if it has another one."""
        values = self._evidence.copying(rival, command).run(command)
        if not values or "".join(values) == answer:
            return None
        actions = " ".join(self._evidence.alphabet.decode("".join(values)[:200]))
        return f"the answer could also be '{actions[:200]}{'...' * (len(actions) > 200)}'."

    def _on_priorities(self, command: Words, answer: str) -> Iterator[Doubt]:
        for rival in self.priorities.parsing_otherwise(command):
            if other := self._otherwise(rival, command, answer):
                a, b = (self._evidence.copying(x, command) for x in (self._chosen, rival))
                firsts = rivals.goes_first(a, b, command), rivals.goes_first(b, a, command)
                leaders = [self.priorities.leader.get(x, x) for x in firsts if x]
                order = Order(*sorted(self._names[x] for x in (leaders[0], leaders[-1])))
                asked = ambiguity.question(*order)
                yield Doubt(order, f"No training pair decides {asked}; {other}")

    def _shows(self, nesting: Nesting) -> bool:
        """Whether a pair has this nesting, or its two rules have too many pairs to need one."""
        support = self._evidence.support
        fewest = min((support.get(x, []) for x in nesting if x is not None), key=len)
        if nesting[0] is not None and len(fewest) >= _WELL_SHOWN:
            return True
        return any(nesting in _nestings(outline(self._chosen, x.command)) for x in fewest)

    def _on_nestings(self, steps: Outline) -> list[Doubt]:
        """Where a rule was only ever seen with another one, either may do the work of both."""
        found, label = [], self._evidence.label
        for outer, inner in itertools.filterfalse(self._is_shown, _nestings(steps)):
            where = "outermost" if outer is None else f"directly inside {label(outer)}"
            found.append(Doubt((outer, inner), f"No training pair has {label(inner)} {where}."))
        return found

    def _class_rival(self, word: str, name: str) -> Hypothesis | None:
        """The grammar with a word put into a class or taken out of it, if that fits as well."""
        chosen = self._chosen
        rival = chosen.with_class(name, chosen.classes[name] ^ {word}, name in chosen.keywords)
        support = self._evidence.support
        examples = support.get(word) or support.get(tuple(word.split()), [])
        return rival if all(map(rival.explains, examples)) else None

    def _classes_at(self, node: Node) -> Iterator[tuple[str, str]]:
        """The words and classes that decide which rule applies at a node."""
        for test in self._chosen.cases[node.rule.pattern].tests if node.rule else ():
            if test.word_class:
                yield node.children[test.variable].head, test.word_class
        is_rare = len(self._evidence.support.get(node.head, ())) < _ENOUGH_PAIRS
        if not node.rule and is_rare and (own := self._chosen.keyword_class(node.head)):
            yield from ((node.head, name) for name in self._chosen.keywords if name != own)

    def _on_classes(self, chosen: Hypothesis, command: Words, answer: str) -> Iterator[Doubt]:
        nodes = (x for tree in chosen.trees(command) for x in tree.walk()) if chosen.classes else ()
        for word, name in dict.fromkeys(x for node in nodes for x in self._classes_at(node)):
            rival = self._by_class(word, name)
            if rival and (other := self._otherwise(rival, command, answer)):
                asked = f"whether {self._evidence.label(word)} is of the class @{name}"
                yield Doubt((word, name), f"No training pair decides {asked}; {other}")

    @functools.cached_property
    def _copied_forms(self) -> set[str]:
        """The forms of which the pairs copy ever new words. Any numeral will do for another."""
        support = self._evidence.support
        counts = {word: len(support[word]) for word in self._evidence.copied if word in support}
        new = collections.Counter(_form(x) for x, n in counts.items() if n == 1 or "9" in _form(x))
        return {form for form, count in new.items() if count >= _OPEN_CLASS}

    def _is_copied(self, use: Use) -> bool:
        return isinstance(use, str) and (
            use in self._evidence.copied or use not in self._chosen.words
        )

    def _on_copies(
        self, chosen: Hypothesis, command: Words, uses: frozenset[Use]
    ) -> Iterator[Doubt]:
        for word in uses.difference(self._evidence.support):
            if self._is_copied(word) and _form(str(word)) not in self._copied_forms:
                yield Doubt(
                    word,
                    f"{word!r:.100} has no rule and is copied, but it is unlike the words that the "
                    "training pairs copy.",
                )

    @functools.cached_property
    def _blamed(self) -> dict[Use, tuple[int, int]]:
        """The uses that are to blame for wrong answers, with their misses and all their pairs.

        If one misses nearly all of its pairs, the others are judged without those pairs. A single
        miss does not count against a word.
        """
        wrong, blamed = self._evidence.wrong, {}
        right = {use: len(x) for use, x in self._evidence.support.items()}
        misses = collections.Counter(itertools.chain.from_iterable(wrong))
        total = {use: count + right.get(use, 0) for use, count in misses.items()}
        having = collections.defaultdict(list)
        for number, uses in enumerate(wrong):
            for use in uses:
                having[use].append(number)
        excused: set[int] = set()
        for use in sorted(misses, key=lambda x: (-misses[x] / (total[x] + 1), str(x))):
            own = [number for number in having[use] if number not in excused]
            if len(own) > max(_is_primitive(use), _TOLERATED * (len(own) + right.get(use, 0))):
                blamed[use] = misses[use], total[use]
                excused.update(own if misses[use] >= _NEARLY_ALL * total[use] else ())
        return blamed

    def _about_use(self, use: Use) -> Doubt | None:
        evidence = self._evidence
        count = len(evidence.support.get(use, ()))
        if use in self._blamed:
            misses, total = self._blamed[use]
            verb = "is" if misses == 1 else "are"
            text = f"Of the {_pairs(total)} with {evidence.label(use)}, {misses:,} {verb} missed."
            return Doubt(use, text)
        if self._is_copied(use) or count >= (1 if _is_primitive(use) else _ENOUGH_PAIRS):
            return None
        if not count:
            return Doubt(use, f"The grammar explains no training pair with {evidence.label(use)}.")
        return Doubt(use, f"Only {_pairs(count)} show{'s' * (count < 2)} {evidence.label(use)}.")
