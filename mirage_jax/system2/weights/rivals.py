"""Makes the rivals that a grammar's evidence allows, and finds those that answer otherwise.

The grammar has the weight 1, and a rival that pays some bits has 2 to the power of minus those.
"""

import collections
import functools
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar import lines
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.hypothesis import Hypothesis, Node, function
from mirage_jax.system2.weights import facts, orders
from mirage_jax.system2.weights.doubts import Order
from mirage_jax.system2.weights.facts import Facts
from mirage_jax.system2.weights.outlines import Contest, Outline
from mirage_jax.system2.weights.quick import (
    MOST_REMEMBERED,
    QuickGrammar,
    name,
    parse,
    unlike_values,
    with_template,
)

_CLASS_BITS = 1.5  # What a rival pays for a word in another class.
_LONGEST_TOLD_APART = 6  # No slice that can be learned tells longer arguments apart by their size.


class Dissent(NamedTuple):
    """A rival's other answer, its odds against the grammar's, and the question that they split."""

    value: str
    odds: float
    subject: object
    cause: str


class _Edited(NamedTuple):
    """A rival with another template. It has no hypothesis if it is known to agree."""

    hypothesis: Hypothesis | None
    template: Template
    weight: float


def _other_answer(rival: Hypothesis, command: Words, root: Node) -> str | None:
    """A rival's answer, if it has one and that differs."""
    other = parse(rival, command)
    return other.value if other and other.value != root.value else None


def decided_contests(quick: QuickGrammar, known: Facts) -> set[Contest]:
    """The contests whose outcome no rival may change."""
    leaders = quick.leaders
    return {(leaders[left], leaders[x]) for left, rights in known[facts.Decided] for x in rights}


def moved_rivals(
    quick: QuickGrammar, fact: facts.Moved, decided: Collection[Contest]
) -> dict[Template, Hypothesis]:
    """The grammars that a `Moved` fact stands for, by their templates."""
    rule, contest = quick.rules[fact.rule], (quick.leaders[fact.left], quick.leaders[fact.right])
    if moved := orders.with_sliced_rule_moved(quick.hypothesis, rule.pattern, contest, decided):
        return {x: with_template(moved, rule, x) for x in map(lines.parse_template, fact.templates)}
    return {}


class Rivals:
    """The rivals of one grammar. Each is made when a command first needs it.

    Attributes:
      has_open_orders: whether any contest is undecided.
      reversing: gives the rival that reverses a contest, with its weight and question, or None.
    """

    def __init__(self, quick: QuickGrammar, known: Facts) -> None:
        self._quick, self._chosen = quick, quick.hypothesis
        self._levels = orders.leaders(self._chosen)
        self._decided = decided_contests(quick, known)
        self.has_open_orders = not self._decided.issuperset(orders.contests(self._chosen))
        self._alike = [{quick.leaders[x] for x in own} for (own,) in known[facts.Alike]]
        self._tested: dict[str, set[str]] = collections.defaultdict(set)
        for word_class, words in known[facts.Tested]:
            self._tested[word_class].update(words)
        self._edits, self._moves = known.by_subject(facts.Rival), known.by_subject(facts.Moved)
        self._unexplained = known.by_subject(facts.Unexplained)
        self._have_edits = {id(quick.rules[own]): own for own in self._edits}
        remembered = functools.lru_cache(MOST_REMEMBERED)
        self.reversing = remembered(self._reversing)
        self._templates_of = remembered(self._parsed_templates)
        self._moved_of = remembered(self._moved)
        self._differing_for_short = remembered(self._differing)
        self._may_differ = remembered(self._may_differ_at)

    def dissents(self, command: Words, nodes: Sequence[Node], outline: Outline) -> list[Dissent]:
        """The other answers to a command, given its parse as `Node.walk` gives it."""
        found, root = list[Dissent](), nodes[0]
        if outline.contests:
            found += self._on_orders(command, root, outline.contests)
        if self._edits:
            found += self._on_templates(command, nodes)
        for own in filter(self._moves.__contains__, outline.rules):
            found += self._among(own, self._moved_of(own), command, root, " at another priority")
        if self._tested:
            found += self._on_classes(command, nodes)
        if self._unexplained:
            found += self._on_own_pairs(command)
        return found

    def _reversing(self, contest: Contest) -> tuple[Hypothesis, float, Order] | None:
        found = orders.likeliest_reversal(self._levels, contest, self._decided, self._alike)
        if not found:
            return None
        order = Order(*sorted(map(self._quick.modifier, contest)))
        return self._chosen.with_levels(found[1]), 2 ** -found[0], order

    def _on_orders(self, command: Words, root: Node, contests: Iterable[Contest]) -> list[Dissent]:
        """One rival may reverse several contests, so only the heaviest for each answer counts."""
        found: dict[str, Dissent] = {}
        for rival, weight, order in filter(None, map(self.reversing, contests)):
            value = _other_answer(rival, command, root)
            if value is not None and (value not in found or found[value].odds < weight):
                found[value] = Dissent(value, weight, order, f"No training pair decides {order}")
        return list(found.values())

    def _parsed_templates(self, own: str) -> list[tuple[Template, float]]:
        return [
            (lines.parse_template(text), 2.0**-fact.bits)
            for fact in self._edits[own]
            for text in fact.templates
        ]

    def _differing(self, own: str, *values: str) -> list[Template]:
        """The rival templates that give another result for some values."""

        def result(template: Template) -> str | None:
            try:
                return function(template, self._quick.alphabet)(*values)
            except (KeyError, InputError):
                return None

        usual = result(self._quick.rules[own].template)
        return [x for x, _ in self._templates_of(own) if usual is None or result(x) != usual]

    def _may_differ_at(self, own: str, *sizes: int) -> bool:
        """Whether a rival template may differ for values of some sizes. Mostly none does."""
        return bool(self._differing(own, *unlike_values(sizes)))

    def _on_templates(self, command: Words, nodes: Sequence[Node]) -> Iterator[Dissent]:
        differing: dict[str, set[Template]] = {}
        for _, _, rule, children in nodes:
            if own := self._have_edits.get(id(rule)):
                sizes = [min(len(x.value), _LONGEST_TOLD_APART) for x in children]
                if self._may_differ(own, *sizes):
                    is_short = max(sizes) < _LONGEST_TOLD_APART
                    find = self._differing_for_short if is_short else self._differing
                    if found := find(own, *[x.value for x in children]):
                        differing.setdefault(own, set()).update(found)
        for own, templates in differing.items():
            edited = functools.partial(with_template, self._chosen, self._quick.rules[own])
            rivals = (
                _Edited(edited(x) if x in templates else None, x, weight)
                for x, weight in self._templates_of(own)
            )
            yield from self._among(own, rivals, command, nodes[0])

    def _moved(self, own: str) -> list[_Edited]:
        return [
            _Edited(rival, template, 2**-fact.bits)
            for fact in self._moves[own]
            for template, rival in moved_rivals(self._quick, fact, self._decided).items()
        ]

    def _among(
        self, own: str, rivals: Iterable[_Edited], command: Words, root: Node, where: str = ""
    ) -> Iterator[Dissent]:
        """The dissents among one rule's rivals. Those that agree add to the grammar's weight."""
        rule, agreeing, found = self._quick.rules[own], 1.0, []
        for rival, template, weight in rivals:
            if rival and (value := _other_answer(rival, command, root)) is not None:
                either = " or ".join(f"'{x.text:.100}'" for x in (rule.template, template))
                cause = f"No training pair decides whether '{own:.100}' gives {either}{where}"
                found.append(Dissent(value, weight, (own, "template"), cause))
            else:
                agreeing += weight
        return (x._replace(odds=x.odds / agreeing) for x in found)

    def _on_classes(self, command: Words, nodes: Sequence[Node]) -> Iterator[Dissent]:
        """The rivals that put a word into a class, or take it out, where no pair tests that."""
        chosen = self._chosen
        asked = dict.fromkeys(
            (children[test.variable].head, test.word_class)
            for _, _, rule, children in nodes
            if rule and rule.pattern
            for test in chosen.cases[rule.pattern].tests
        )
        for word, word_class in asked:
            if word not in self._tested.get(word_class, [word]):
                members = chosen.classes.get(word_class, frozenset()) ^ {word}
                rival = chosen.with_class(word_class, members, False)
                if (value := _other_answer(rival, command, nodes[0])) is not None:
                    label = self._quick.label(name(word))
                    question = f"whether {label} is of the class @{word_class}"
                    cause = f"No training pair decides {question}"
                    yield Dissent(value, 2**-_CLASS_BITS, (word, word_class), cause)

    def _on_own_pairs(self, command: Words) -> Iterator[Dissent]:
        """A pair's own output counts as often as it occurs, and the rules as one pair more."""
        for _, output, times, agreeing in self._unexplained.get(" ".join(command), ()):
            value = self._quick.alphabet.encode(output.split())
            cause = "A training pair gives this very command another output"
            yield Dissent(value, times / (agreeing + 1), (command, "own pair"), cause)
