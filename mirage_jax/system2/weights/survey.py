"""Runs a grammar on its training pairs, and sums up what they show as facts."""

import collections
import functools
import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.evidence import CarriedEvidence
from mirage_jax.grammar.rules import Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search import priorities, tuning
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.search.hypothesis import Hypothesis, Node, function
from mirage_jax.system2.weights import copies, facts, orders, templates
from mirage_jax.system2.weights.facts import WELL_SHOWN, Fact
from mirage_jax.system2.weights.outlines import Contest, Outline, Outliner, Place
from mirage_jax.system2.weights.quick import QuickGrammar, name, parse, with_template

TOLERATED = 0.01
"""The share of its pairs that a rule may miss, as stray wrong labels."""

_MOST_UNEXPLAINED = 1000  # With more, most rules are blamed anyway.
_MANY_OUTLINES = 30
_CHECKS_PER_OUTLINE = 5  # Commands that differ only in their words parse alike.

_Check = tuple[int, Words, str]
"""How varied an output is, the command, and that output."""


def _fitting(rule: Rule, fits: Callable[[Template], bool]) -> list[tuple[int, tuple[str, ...]]]:
    """The edits of a rule's template that fit, grouped by their bits."""
    by_bits = collections.defaultdict(list)
    for template, bits in templates.edits(rule).items():
        if fits(template):
            by_bits[bits].append(template.text)
    return [(bits, tuple(by_bits[bits])) for bits in sorted(by_bits)]


def unlearned(misses: int, pairs: int) -> Iterator[Fact]:
    """Among few pairs, the blame for many misses may fall on the wrong rules, or on none."""
    if pairs - misses < tuning.FEW_PAIRS and misses > max(1, (1 - tuning.NEARLY_ALL) * pairs):
        yield facts.Unlearned(misses, pairs)


class _Survey:
    """What a grammar makes of some pairs. A pair that gets no answer says nothing about a rule."""

    def __init__(self, grammar: Grammar, pairs: Iterable[Pair]) -> None:
        self._quick = quick = QuickGrammar(grammar)
        self._chosen, self._outline = quick.hypothesis, Outliner(quick)
        self._shown, self._times = collections.Counter[str](), collections.Counter[str]()
        self._uses: dict[str, dict[tuple[str, ...], str]] = collections.defaultdict(dict)
        self._checks: dict[Outline, list[_Check]] = collections.defaultdict(list)
        self._tested: dict[str, set[str]] = collections.defaultdict(set)
        self._copied = collections.Counter[str]()
        self._wrong = collections.Counter[frozenset[str]]()
        self._unexplained: list[facts.Unexplained] = []
        self._explained = 0
        self._name_of_word = functools.cache(name)
        self._counts = collections.Counter((quick.read(x.command), x.actions) for x in pairs)
        for (command, actions), count in self._counts.items():
            if root := parse(self._chosen, command):
                self._add(command, root, actions, count)

    def _add(self, command: Words, root: Node, actions: Words, count: int) -> None:
        quick, nodes = self._quick, root.walk()
        outline, words = self._outline(nodes), {node.head for node in nodes if not node.rule}
        names = [*outline.rules, *map(self._name_of_word, words)]
        if (answer := quick.alphabet.decode(root.value)) != actions:
            self._wrong[frozenset(names)] += count
            pair = " ".join(command), " ".join(actions)
            self._unexplained.append(facts.Unexplained(*pair, count, self._counts[command, answer]))
            return
        self._shown.update(names)
        self._explained += count
        for own in names:
            self._times[own] += count
        self._copied.update(filter(quick.is_copied, words))
        checks, check = self._checks[outline], (len(set(root.value)), command, root.value)
        keep = heapq.heappush if len(checks) < _CHECKS_PER_OUTLINE else heapq.heappushpop
        keep(checks, check)
        for node in nodes:
            if node.rule and node.rule.pattern:
                values = tuple([child.value for child in node.children])
                self._uses[quick.names[id(node.rule)]][values] = node.value
                for test in self._chosen.cases[node.rule.pattern].tests:
                    self._tested[test.word_class].add(node.children[test.variable].head)

    def facts(self) -> Iterator[Fact]:
        quick, chosen = self._quick, self._chosen
        words = list(map(name, chosen.words))
        for own, rule in quick.rules.items():
            if rule.pattern and not rules.variables(rule.pattern):
                words.append(own)
                continue
            yield facts.Shown(own, self._shown[own])
            if rule.pattern:
                yield from self._about_template(own, rule)
        yield from (facts.Shown(word, 0) for word in sorted(set(words)) if not self._shown[word])
        yield from self._blamed()
        yield from self._places()
        yield from self._about_orders()
        tested = {test.word_class for cases in chosen.cases.values() for test in cases.tests}
        for word_class in sorted(tested - {""}):
            yield facts.Tested(word_class, tuple(sorted(self._tested[word_class])))
        if quick.grammar.settings.unknown != "refuse":
            yield copies.copied(quick, self._copied)
        yield from heapq.nsmallest(
            _MOST_UNEXPLAINED, self._unexplained, key=lambda x: (-x.times, len(x.command), x)
        )

    def _about_template(self, own: str, rule: Rule) -> Iterator[Fact]:
        alphabet, uses = self._quick.alphabet, self._uses[own].items()

        def fits(template: Template) -> bool:
            gives = function(template, alphabet)
            try:
                return all(gives(*values) == result for values, result in uses)
            except InputError:
                return False

        kinds = templates.kinds(rule, alphabet).items()
        if never := [kind for kind, test in kinds if not any(test(*use) for use in uses)]:
            yield facts.Never(own, tuple(sorted(never)))
        yield from (facts.Rival(own, bits, texts) for bits, texts in _fitting(rule, fits))

    def _blamed(self) -> Iterator[Fact]:
        """The rules and words that are to blame for wrong answers.

        If one misses nearly all of its pairs, the others are judged without those pairs. A single
        miss does not count against a word.
        """
        wrong, right, having = self._wrong, self._times, collections.defaultdict(list)
        for names in wrong:
            for own in names:
                having[own].append(names)
        misses = {own: sum(map(wrong.__getitem__, x)) for own, x in having.items()}
        total = {own: count + right[own] for own, count in misses.items()}
        excused: set[frozenset[str]] = set()
        for own in sorted(misses, key=lambda x: (-misses[x] / (total[x] + 1), x)):
            count = sum(wrong[names] for names in having[own] if names not in excused)
            if count > max(self._quick.is_word(own), TOLERATED * (count + right[own])):
                yield facts.Blamed(own, misses[own], total[own])
                if misses[own] >= tuning.NEARLY_ALL * total[own]:
                    excused.update(having[own])
        pairs = self._counts.total() - sum(wrong[names] for names in excused)
        yield from unlearned(pairs - self._explained, pairs)

    def _places(self) -> Iterator[Fact]:
        places: set[Place] = {place for outline in self._checks for place in outline.places}
        counts, around = self._quick.by_pattern(self._shown), collections.defaultdict(list)
        for outer, inner in places:
            if outer is None:
                continue
            if min(counts[outer], counts[inner]) < WELL_SHOWN or (None, inner) not in places:
                around[inner].append(outer)
        for own in (x for x in counts if x and not self._quick.is_word(x)):
            if around[own] or (None, own) not in places:
                yield facts.Inside(own, (None, own) in places, tuple(sorted(around[own])))

    def _about_orders(self) -> Iterator[Fact]:
        arising, rights = collections.defaultdict(list), collections.defaultdict(list)
        for outline in sorted(self._checks, key=lambda x: (len(x.contests), max(self._checks[x]))):
            for contest in outline.contests:
                arising[contest].append(outline)
        for left, right in orders.contests(self._chosen):
            if left == right:
                arising.setdefault((left, right), [])
        decided = [x for x, outlines in arising.items() if self._is_decided(x, outlines)]
        for names in sorted(tuple(map(rules.pattern_text, x)) for x in decided):
            rights[names[0]].append(names[1])
        yield from (facts.Decided(left, tuple(own)) for left, own in rights.items())
        for own, rule in self._quick.rules.items():
            if rule.template.has_slices and rule.pattern in self._chosen.levels:
                yield from self._moved(own, rule, [x for x in arising if arising[x]], decided)
        commands = spread(sorted({command for command, _ in self._counts}), tuning.CHECKED)
        for alike in priorities.like_patterns(self._chosen, commands):
            yield facts.Alike(tuple(map(rules.pattern_text, alike)))

    def _fits(self, rival: Hypothesis, outlines: Iterable[Outline]) -> bool:
        checks = (check for outline in outlines for check in self._checks[outline])
        return all(
            (x := parse(rival, command)) and x.value == output for _, command, output in checks
        )

    def _moved(
        self, own: str, rule: Rule, arising: Sequence[Contest], decided: Sequence[Contest]
    ) -> Iterator[Fact]:
        """A slice may only make up for a wrong priority, so both are changed at once."""
        outlines = sorted(self._checks, key=lambda x: own not in x.rules)

        def fits(moved: Hypothesis, template: Template) -> bool:
            return self._fits(with_template(moved, rule, template), outlines)

        for contest in (x for x in arising if self._chosen.ties(rule.pattern)[0] in x):
            moved = orders.with_sliced_rule_moved(self._chosen, rule.pattern, contest, decided)
            if not moved:
                continue
            left, right = map(rules.pattern_text, contest)
            fitting = _fitting(rule, functools.partial(fits, moved))
            yield from (facts.Moved(own, left, right, orders.BITS + x, y) for x, y in fitting)

    def _is_decided(self, contest: Contest, outlines: Sequence[Outline]) -> bool:
        """Whether some pair needs a contest's outcome, or else it does not matter.

        The order of two patterns that commute matters only if a third stands between them, which
        many outlines would have shown. A reversal may upset other contests too, so the pairs
        without those are asked first.
        """
        chosen, levels = self._chosen, orders.leaders(self._chosen)
        is_well_seen = len(outlines) >= _MANY_OUTLINES or contest[0] == contest[1]
        if is_well_seen and orders.commute(chosen, contest):
            return True

        def is_refuted(new: orders.Levels) -> bool:
            clean = [x for x in outlines if not orders.reversed_by(levels, new, x.contests)[1:]]
            return not self._fits(chosen.with_levels(new), clean or outlines)

        return all(map(is_refuted, orders.reversals(levels, contest)))


def survey(grammar: Grammar, pairs: Iterable[Pair]) -> list[Fact]:
    """What some pairs say about a grammar. It does not depend on their order."""
    return list(_Survey(grammar, pairs).facts())


def with_evidence(grammar: Grammar, pairs: Sequence[Pair]) -> Grammar:
    """The grammar with the evidence of some pairs, which is gathered when it is first needed."""
    return grammar.carrying(CarriedEvidence(lambda: map(facts.as_line, survey(grammar, pairs))))
