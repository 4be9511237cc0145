"""Gives an answer its probability, its alternatives and its doubts, from a grammar's evidence.

The grammar has the weight 1, and each rival a smaller one. An answer's probability is its share of
the weight. Weights cannot see that every rival is wrong too, so thin evidence is a doubt by itself.
"""

import collections
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar import lines, rules
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.hypothesis import Hypothesis, Node, function
from mirage_jax.system2.weights import facts, orders
from mirage_jax.system2.weights.doubts import Doubt, Order, ThinEvidence, excerpt
from mirage_jax.system2.weights.outlines import Contest, Outliner
from mirage_jax.system2.weights.quick import QuickGrammar, name, parse, unlike_values, with_template

SURE = 0.9
"""An answer that has a smaller share of the weight is in doubt."""

_CLASS_BITS = 1.5  # What a rival pays for a word in another class.
_WORTH_A_SENTENCE = 0.05  # The share of the weight that a further question needs.
_MOST_REMEMBERED = 2**12
_LONGEST_TOLD_APART = 6  # No slice that can be learned tells longer arguments apart by their size.
_MOST_ACTIONS = 2**14  # Copied words and numbers fill the alphabet, until it is started afresh.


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
        return self.probability if output == self.output else dict(self.alternatives).get(output, 0)


class _Dissent(NamedTuple):
    """A rival's other answer, its odds against the grammar's, and the question that they split."""

    value: str
    odds: float
    subject: object
    cause: str


class Weigher:
    """Weighs the answers of one grammar. What it remembers does not grow with their number.

    Attributes:
      weigh: gives what is known of the answer to a command, or None if there is no answer.
    """

    def __init__(self, grammar: Grammar, evidence: Iterable[str]) -> None:
        self.quick = quick = QuickGrammar(grammar)
        self._chosen = quick.hypothesis
        known: dict[type, list[Any]] = collections.defaultdict(list)
        for fact in map(facts.from_line, evidence):
            known[type(fact)].append(fact)
        self._thin = ThinEvidence(quick, known)
        self._levels = orders.leaders(self._chosen)
        self._leaders = patterns = {
            rules.pattern_text(x): self._chosen.ties(x)[0] for x in self._chosen.levels
        }
        self._decided = {(patterns[x], patterns[y]) for x, own in known[facts.Decided] for y in own}
        is_open = not self._decided.issuperset(orders.contests(self._chosen))
        self._outline = Outliner(quick, self._thin.has_thin_patterns, is_open)
        self._alike = [{patterns[x] for x in own} for (own,) in known[facts.Alike]]
        self._tested: dict[str, set[str]] = collections.defaultdict(set)
        for word_class, words in known[facts.Tested]:
            self._tested[word_class].update(words)
        self._templates: dict[str, list[tuple[str, float]]] = collections.defaultdict(list)
        self._unexplained: dict[Words, list[facts.Unexplained]] = collections.defaultdict(list)
        for own, bits, texts in known[facts.Rival]:
            self._templates[own] += ((text, 2.0**-bits) for text in texts)
        for pair in known[facts.Unexplained]:
            self._unexplained[tuple(pair.command.split())].append(pair)
        self._moved: dict[str, list[facts.Moved]] = collections.defaultdict(list)
        for moved in known[facts.Moved]:
            self._moved[moved.rule].append(moved)
        self._have_rivals = {id(quick.rules[own]): own for own in self._templates}
        remembered = functools.lru_cache(_MOST_REMEMBERED)
        self.order_rival = remembered(self._order_rival)
        self._templates_of = remembered(self._parsed_templates)
        self._moved_rivals_of = remembered(self._moved_rivals)
        self._may_differ = remembered(self._may_differ_at)
        self.weigh = functools.lru_cache(1)(self._weigh)

    def _weigh(self, written: Words) -> Weighed | None:
        command = self.quick.read(written)
        if not (root := parse(self._chosen, command)):
            return None
        outline = self._outline(nodes := root.walk())
        dissents = [
            *self._on_orders(command, root, outline.contests),
            *self._on_templates(command, root, nodes),
            *self._on_moved_rules(command, root, outline.rules),
            *self._on_classes(command, root, nodes),
            *self._on_own_pairs(command),
        ]
        thin, trust = self._thin.about(outline, nodes)
        decode = self.quick.alphabet.decode
        if not dissents:
            return Weighed(decode(root.value), trust, (), thin)
        total, odds = 1 + sum(x.odds for x in dissents), collections.Counter[str]()
        for dissent in dissents:
            odds[dissent.value] += dissent.odds  # type: ignore[assignment]
        others = tuple(Alternative(decode(x), trust * y / total) for x, y in odds.most_common())
        doubts = self._doubts(dissents, total) if 1 / total < SURE else ()
        return Weighed(decode(root.value), trust / total, others, (*doubts, *thin))

    def _doubts(self, dissents: Sequence[_Dissent], total: float) -> Iterator[Doubt]:
        """A sentence on the heaviest rival of each question that matters, the heaviest first."""
        questions = collections.defaultdict(list)
        for dissent in sorted(dissents, key=lambda x: -x.odds):
            questions[dissent.subject].append(dissent)
        for number, (subject, own) in enumerate(questions.items()):
            if (share := sum(x.odds for x in own) / total) >= _WORTH_A_SENTENCE or not number:
                other = excerpt(own[0].value, self.quick.alphabet)
                yield Doubt(subject, f"{own[0].cause}; the answer could also be '{other}'.", share)

    @staticmethod
    def _other(rival: Hypothesis, command: Words, root: Node) -> str | None:
        """A rival's answer, if it has one and that differs."""
        other = parse(rival, command)
        return other.value if other and other.value != root.value else None

    def _order_rival(self, contest: Contest) -> tuple[Hypothesis, float, Order] | None:
        """The rival that reverses a contest, with its weight, if the evidence allows one."""
        if not (
            found := orders.likeliest_reversal(self._levels, contest, self._decided, self._alike)
        ):
            return None
        order = Order(*sorted(map(self.quick.modifier, contest)))
        return self._chosen.with_levels(found[1]), 2 ** -found[0], order

    def _on_orders(self, command: Words, root: Node, contests: Iterable[Contest]) -> list[_Dissent]:
        """One rival may reverse several contests, so only the heaviest for each answer counts."""
        found: dict[str, _Dissent] = {}
        for rival, weight, order in filter(None, map(self.order_rival, contests)):
            value = self._other(rival, command, root)
            if value is not None and (value not in found or found[value].odds < weight):
                found[value] = _Dissent(value, weight, order, f"No training pair decides {order}")
        return list(found.values())

    def _parsed_templates(self, own: str) -> list[tuple[Template, float]]:
        return [(lines.parse_template(text), weight) for text, weight in self._templates[own]]

    def _differing(self, own: str, values: Sequence[str]) -> list[Template]:
        """The rival templates that give another result for some values."""

        def result(template: Template) -> str | None:
            try:
                return function(template, self.quick.alphabet)(*values)
            except (KeyError, InputError):
                return None

        usual = result(self.quick.rules[own].template)
        return [x for x, _ in self._templates_of(own) if usual is None or result(x) != usual]

    def _may_differ_at(self, own: str, *sizes: int) -> bool:
        """Whether a rival template may differ for values of some sizes. Mostly none does."""
        return bool(self._differing(own, unlike_values(sizes)))

    def _on_templates(
        self, command: Words, root: Node, nodes: Iterable[Node]
    ) -> Iterator[_Dissent]:
        differing: dict[str, set[Template]] = {}
        for _, _, rule, children in nodes:
            if own := self._have_rivals.get(id(rule)):
                sizes = [min(len(x.value), _LONGEST_TOLD_APART) for x in children]
                if self._may_differ(own, *sizes):
                    found = self._differing(own, [x.value for x in children])
                    differing.setdefault(own, set()).update(found)
        for own, templates in differing.items():
            edited = functools.partial(with_template, self._chosen, self.quick.rules[own])
            rivals = (
                (edited(x) if x in templates else None, x, y) for x, y in self._templates_of(own)
            )
            yield from self._among(own, rivals, command, root)

    def _moved_rivals(self, own: str) -> list[tuple[Hypothesis, Template, float]]:
        rule, found = self.quick.rules[own], []
        for _, left, right, bits, texts in self._moved[own]:
            contest = self._leaders[left], self._leaders[right]
            if moved := orders.with_sliced_rule_moved(
                self._chosen, rule.pattern, contest, self._decided
            ):
                templates = map(lines.parse_template, texts)
                found += [(with_template(moved, rule, x), x, 2**-bits) for x in templates]
        return found

    def _on_moved_rules(
        self, command: Words, root: Node, names: Iterable[str]
    ) -> Iterator[_Dissent]:
        for own in filter(self._moved.__contains__, names):
            yield from self._among(
                own, self._moved_rivals_of(own), command, root, " at another priority"
            )

    def _among(
        self,
        own: str,
        rivals: Iterable[tuple[Hypothesis | None, Template, float]],
        command: Words,
        root: Node,
        where: str = "",
    ) -> Iterator[_Dissent]:
        """The dissents among one rule's rivals. Those that agree add to the grammar's weight."""
        rule, agreeing, found = self.quick.rules[own], 1.0, []
        for rival, template, weight in rivals:
            if rival and (value := self._other(rival, command, root)) is not None:
                either = " or ".join(f"'{x.text:.100}'" for x in (rule.template, template))
                cause = f"No training pair decides whether '{own:.100}' gives {either}{where}"
                found.append(_Dissent(value, weight, (own, "template"), cause))
            else:
                agreeing += weight
        return (x._replace(odds=x.odds / agreeing) for x in found)

    def _on_classes(self, command: Words, root: Node, nodes: Iterable[Node]) -> Iterator[_Dissent]:
        """The rivals that put a word into a class, or take it out, where no pair tests that."""
        chosen = self._chosen
        applied = (x for x in nodes if x.rule and x.rule.pattern) if self._tested else ()
        asked = dict.fromkeys(
            (node.children[test.variable].head, test.word_class)
            for node in applied
            for test in chosen.cases[node.rule.pattern].tests  # type: ignore[union-attr]
        )
        for word, word_class in asked:
            if word not in self._tested.get(word_class, [word]):
                members = chosen.classes.get(word_class, frozenset()) ^ {word}
                value = self._other(chosen.with_class(word_class, members, False), command, root)
                if value is not None:
                    question = (
                        f"whether {self.quick.label(name(word))} is of the class @{word_class}"
                    )
                    cause = f"No training pair decides {question}"
                    yield _Dissent(value, 2**-_CLASS_BITS, (word, word_class), cause)

    def _on_own_pairs(self, command: Words) -> Iterator[_Dissent]:
        """A pair's own output counts as often as it occurs, and the rules as one pair more."""
        for _, output, times, agreeing in self._unexplained.get(command, ()):
            value = self.quick.alphabet.encode(output.split())
            cause = "A training pair gives this very command another output"
            yield _Dissent(value, times / (agreeing + 1), (command, "own pair"), cause)


def weigher_of(grammar: Grammar) -> Weigher | None:
    """The weigher for the evidence that a grammar carries. A written grammar has none."""
    if not (evidence := grammar.evidence):
        return None
    known = evidence.weigher
    if not known or len(known.quick.alphabet) > _MOST_ACTIONS + known.quick.own_actions:
        evidence.weigher = Weigher(grammar, evidence.lines)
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
