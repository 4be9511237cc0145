"""Whether the training pairs decide an answer, and if not, why not."""

import collections
import functools
import operator
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.cases import before_whole
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.rules import WHOLE_PATTERN, Pattern, Rule
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.verdict import ambiguity, rivals
from mirage_jax.system2.verdict.derivations import Derivation
from mirage_jax.system2.verdict.evidence import SIDE_BY_SIDE, Evidence, Use

_ENOUGH_PAIRS = 3  # For a rule. Some template or other fits almost any two.
_WELL_SHOWN = 10  # With fewer pairs, a rule is trusted only beside the rules that it was seen with.
_TOLERATED = 0.01  # The share of its pairs that a rule may miss, as stray wrong labels.
_OPEN_CLASS = 3  # Words that were copied only once, from which more such words are expected.
_NEARLY_ALL = 0.9  # A use that misses this share of its pairs takes all the blame for them.
_MOST_COMMANDS, _MOST_SHAPES, _MOST_RIVALS = 2**15, 2**12, 2**12  # That are remembered.
_LONGEST_SHOWN = 200  # Characters of a rival's answer.
_SENTENCE = operator.attrgetter("sentence")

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


def _undecided(subject: object, question: str, other: Words) -> Doubt:
    """The doubt that comes from a rival with an `other` answer."""
    text = " ".join(other[:_LONGEST_SHOWN])
    shown = text[:_LONGEST_SHOWN] + "..." * (len(text) > _LONGEST_SHOWN)
    sentence = f"No training pair decides {question}; the answer could also be '{shown}'."
    return Doubt(subject, sentence)


def _pattern(use: Use) -> Pattern:
    return use.pattern if isinstance(use, Rule) else use  # type: ignore[return-value]


class Doubter:
    """Finds the doubts about the answers of one grammar.

    It remembers what it has found out about each rule, but only the latest commands and shapes.

    Attributes:
      of: gives the doubts about the answer to a command.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._chosen = evidence, evidence.hypothesis
        self.priorities = rivals.Priorities(evidence)
        self._names = ambiguity.names(evidence.grammar)
        self._by_shape: dict[Shape, list[rivals.Contest]] = {}
        self.of = functools.lru_cache(_MOST_COMMANDS)(self._doubts)
        self._about = functools.cache(self._about_use)
        self._about_place = functools.cache(self._about_nesting)
        self._by_class = functools.lru_cache(_MOST_RIVALS)(self._class_rival)

    def _doubts(self, written: Words) -> tuple[Doubt, ...]:
        """The doubts about a command's answer. A command that has no answer has none."""
        evidence = self._evidence
        if not (derivation := evidence.derive(written)):
            return ()
        command, uses = evidence.read(written), evidence.uses_in(derivation)
        new_words = [x for x in uses if isinstance(x, str) and self._is_new_copy(x)]
        found = [
            *self._on_priorities(derivation, command, uses),
            *self._on_classes(derivation, command),
            *self._on_copies(new_words),
            *sorted(filter(None, map(self._about, uses.difference(new_words))), key=_SENTENCE),
        ]
        found = found or [*filter(None, map(self._about_place, self._nestings(derivation)))]
        if found and derivation.actions is None:  # Writing it out is slow, so that comes last.
            return ()
        return tuple({doubt.subject: doubt for doubt in found}.values())

    def _on_priorities(
        self, derivation: Derivation, command: Words, uses: Iterable[Use]
    ) -> Iterator[Doubt]:
        """The doubts that come from rivals which apply the rules in another order."""
        if (found := self._by_shape.get(shape := derivation.shape)) is None:
            if len(self._by_shape) > _MOST_SHAPES:
                self._by_shape.clear()
            found = self._by_shape[shape] = self.priorities.open_in(command, uses)
        for contest in found:
            dissent = self.priorities.dissent(contest, command, derivation.actions)
            if dissent and dissent.answer is not None:
                a, b = (self._evidence.copying(x, command) for x in (self._chosen, dissent.rival))
                firsts = rivals.goes_first(a, b, command), rivals.goes_first(b, a, command)
                leaders = [self.priorities.leader.get(x, x) for x in firsts if x] or contest
                order = Order(*sorted(self._names[x] for x in (leaders[0], leaders[-1])))
                yield _undecided(order, ambiguity.question(*order), dissent.answer)

    def _nestings(self, derivation: Derivation) -> list[Nesting]:
        """Each schema of a derivation, with the one that it gives an argument of."""
        use_at, top = self._evidence.use_at, SIDE_BY_SIDE if derivation.roots[1:] else None
        found: list[Nesting] = [(top, _pattern(use_at(x))) for x in derivation.roots if x.schema]
        for outer in derivation.walk():
            for inner in () if outer.schema and outer.schema.is_whole else outer.arguments:
                if inner.schema:
                    found.append((_pattern(use_at(outer)), _pattern(use_at(inner))))
        return found[::-1]

    def _about_nesting(self, nesting: Nesting) -> Doubt | None:
        """The doubt about a rule in a place where no pair has it.

        If a rule was only ever seen inside another one, either of them may do the work of both. Two
        rules that each have many pairs are trusted to combine.
        """
        evidence, (outer, inner) = self._evidence, nesting
        fewest = min((evidence.support.get(x, []) for x in nesting if x is not None), key=len)
        if outer is not None and len(fewest) >= _WELL_SHOWN:
            return None
        shown = (evidence.derive(evidence.explained[x].command) for x in fewest)
        if any(nesting in self._nestings(x) for x in shown if x):
            return None
        where = "outermost" if outer is None else f"directly inside {evidence.label(outer)}"
        return Doubt(nesting, f"No training pair has {evidence.label(inner)} {where}.")

    def _class_rival(self, word: str, name: str) -> Hypothesis | None:
        """The grammar with a word put into a class or taken out of it, if that fits as well."""
        chosen = self._chosen
        rival = chosen.with_class(name, chosen.classes[name] ^ {word}, name in chosen.keywords)
        support = self._evidence.support
        examples = support.get(word) or support.get(tuple(word.split()), [])
        return rival if all(map(rival.explains, examples)) else None

    def _classes_at(self, atom: Atom) -> Iterator[tuple[str, str]]:
        """The words and classes that decide which rule made an atom."""
        evidence, chosen = self._evidence, self._chosen
        use = evidence.use_at(atom)
        for test in chosen.cases[use.pattern].tests if isinstance(use, Rule) else ():
            if test.word_class:
                tested = before_whole([atom]) if _pattern(use) == WHOLE_PATTERN else atom.arguments
                head = split_words(tested[test.variable].head)
                yield " ".join(evidence.read(head)), test.word_class
        is_rare = isinstance(use, str) and len(evidence.support.get(use, ())) < _ENOUGH_PAIRS
        if is_rare and (own := chosen.keyword_class(use)):
            yield from ((str(use), name) for name in chosen.keywords if name != own)

    def _on_classes(self, derivation: Derivation, command: Words) -> Iterator[Doubt]:
        """The doubts that come from rivals which have one word in another class."""
        atoms = derivation.walk() if self._chosen.classes else ()
        for word, name in dict.fromkeys(x for atom in atoms for x in self._classes_at(atom)):
            rival = self._by_class(word, name)
            other = self._evidence.answer_of(rival, command) if rival else None
            if other is not None and other != derivation.actions:
                asked = f"whether {self._evidence.label(word)} is of the class @{name}"
                yield _undecided((word, name), asked, other)

    @functools.cached_property
    def _copied_forms(self) -> set[str]:
        """The forms, such as `Aa`, of which the pairs copy so many words that more are expected."""
        support = self._evidence.support
        counts = {word: len(support[word]) for word in self._evidence.copied if word in support}
        new = collections.Counter(_form(x) for x, n in counts.items() if n == 1 or "9" in _form(x))
        return {form for form, count in new.items() if count >= _OPEN_CLASS}

    def _is_copied(self, use: Use) -> bool:
        return isinstance(use, str) and (
            use in self._evidence.copied or use not in self._chosen.words
        )

    def _is_new_copy(self, word: str) -> bool:
        return word not in self._evidence.support and self._is_copied(word)

    def _on_copies(self, new_words: Iterable[str]) -> Iterator[Doubt]:
        """The doubts about copied words that no pair has."""
        for word in sorted(new_words):
            if _form(word) not in self._copied_forms:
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
        having = collections.defaultdict(list)
        for uses in wrong:
            for use in uses:
                having[use].append(uses)
        misses = {use: sum(map(wrong.__getitem__, own)) for use, own in having.items()}
        support = self._evidence.support
        right = {use: int(sum(x.count for x in support.get(use, ()))) for use in misses}
        total = {use: count + right[use] for use, count in misses.items()}
        excused: set[frozenset[Use]] = set()
        for use in sorted(misses, key=lambda x: (-misses[x] / (total[x] + 1), str(x))):
            count = sum(wrong[uses] for uses in having[use] if uses not in excused)
            if count > max(_is_primitive(use), _TOLERATED * (count + right[use])):
                blamed[use] = misses[use], total[use]
                excused.update(having[use] if misses[use] >= _NEARLY_ALL * total[use] else ())
        return blamed

    def _about_use(self, use: Use) -> Doubt | None:
        """The doubt about a word or a rule that misses pairs, or that too few pairs show."""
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
