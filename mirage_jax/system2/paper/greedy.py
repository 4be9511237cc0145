"""The paper's strategy (appendix B.2): accept templates one at a time, by the repair test.

Templates come in order of their description length. The priorities are no part of the search: they
follow from which schema had to fire first. No word is guessed, and no rule is ever revised.
"""

import collections
import graphlib
import itertools
import random
from collections.abc import Iterator, Sequence

from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern, Rule
from mirage_jax.system2.effort import MOST_WORK, Effort
from mirage_jax.system2.search import cost, spans, templates
from mirage_jax.system2.search.examples import Example, spread
from mirage_jax.system2.search.hypothesis import Hypothesis, Proposer

_SHORTEST, _OTHERS = 300, 100  # The pairs on which a rule is tested.
_SOURCES, _BATCHES = 8, 5  # Rules are read off this many misses at a time, this often in vain.
_PATTERNS = 60  # Of those seen most, for which templates are sought.
_MOST_ORDERED = 3  # An example with more schemas than this has too many orders to try.
_ORDERED_EXAMPLES = 40
_CONSISTENT = 0.9  # The share of a rule's matches that must be right.

Firsts = collections.Counter[tuple[Pattern, Pattern]]
"""For two schemas, the examples in which the first had to fire before the second."""


def _is_new(hypothesis: Hypothesis, pattern: Pattern) -> bool:
    """Whether a pattern is allowed, and gives none of its keywords a second role on one side."""
    try:
        first, *_ = keywords = rules.layout(pattern).keywords
    except InputError:
        return False
    if pattern == first[:1] and first[0] in hypothesis.words:
        return False
    for other in hypothesis.cases:
        opens_alike = (other[0] is ARGUMENT) == (pattern[0] is ARGUMENT)
        if opens_alike and rules.layout(other).keywords[0] == keywords[0]:
            return False
    return True


def repairs(
    hypothesis: Hypothesis, sources: Sequence[Example], effort: Effort, nested: bool
) -> Iterator[Hypothesis]:
    """Adds each rule that replaces, wraps or splices spans so as to repair some examples.

    Unless `nested`, a schema is read only off a whole command, and no phrase is replaced as one:
    its words may yet be explained one by one.
    """
    seen = {}
    for pattern, found in spans.observe(hypothesis, sources, effort).items():
        found = [x for x in found if nested or not x.arguments or x.text == x.source.target]
        is_phrase = len(pattern) > 1 and ARGUMENT not in pattern
        if found and (nested or not is_phrase) and _is_new(hypothesis, pattern):
            seen[pattern] = found
    by_promise = sorted(seen, key=lambda x: (-len({y.source for y in seen[x]}), len(x)))
    for pattern in by_promise[:_PATTERNS]:
        for template in templates.fitting(seen[pattern], hypothesis.alphabet, effort):
            if len(pattern) > 1:
                yield hypothesis.with_rules([Rule(pattern, template)])
            else:
                value = hypothesis.alphabet.encode(template.literals)
                yield hypothesis.with_words({str(pattern[0]): value})


def _in_order(hypothesis: Hypothesis, order: Sequence[Pattern]) -> Hypothesis:
    """Gives some schemas the highest priorities, falling in their order."""
    top = len(order) + max((priority for priority, _ in hypothesis.levels.values()), default=0)
    return hypothesis.with_levels({x: (top - i, False) for i, x in enumerate(order)})


def _firsts(hypothesis: Hypothesis, example: Example, schemas: Sequence[Pattern]) -> Firsts:
    """The pairs of schemas of which one feeds the other under every order that is right."""
    found = []
    for order in itertools.permutations(schemas):
        if (ordered := _in_order(hypothesis, order)).explains(example):
            nodes = [x for tree in ordered.trees(example.command) for x in tree.walk()]
            inside = ((x.rule, node.rule) for node in nodes for x in node.walk())
            found.append({(a.pattern, b.pattern) for a, b in inside if a and b})
    orders = itertools.permutations(schemas, 2) if found else ()
    return collections.Counter(x for x in orders if all(x in feeding for feeding in found))


def _sorted(hypothesis: Hypothesis, firsts: Firsts) -> Hypothesis:
    """Priorities by a topological sort. A cycle loses the edge that the fewest examples show."""
    edges = firsts.copy()
    while True:
        graph: dict[Pattern, list[Pattern]] = {pattern: [] for pattern in hypothesis.levels}
        for first, second in edges:
            if first in graph and second in graph:
                graph[second].append(first)
        try:
            return _in_order(hypothesis, list(graphlib.TopologicalSorter(graph).static_order()))
        except graphlib.CycleError as error:
            del edges[min(itertools.pairwise(error.args[1]), key=edges.__getitem__)]


class _Search:
    def __init__(self, start: Hypothesis, examples: Sequence[Example], effort: Effort) -> None:
        self.hypothesis, self.examples, self.effort = start, examples, effort
        self.firsts: Firsts = collections.Counter()
        self.wrong = start.unexplained(examples)

    def _matches(self, new: Hypothesis) -> dict[Example, list[Pattern]]:
        """The examples that use what is new and have no unknown word, with their schemas."""
        old = self.hypothesis
        changed = {x for x, _ in new.words.items() - old.words.items()}
        changed |= {x for x, _ in new.cases.items() - old.cases.items()}  # type: ignore[misc]
        matches = {}
        for example in self.examples:
            steps = dict.fromkeys(new.program(example.command) or ())
            if not changed.isdisjoint(steps) and all(
                x in new.words or x in new.cases for x in steps
            ):
                matches[example] = [x for x in new.levels if x in steps]
        return matches

    def accepts(self, new: Hypothesis) -> bool:
        """The repair test. It keeps a rule that is consistent, and explains more examples."""
        self.effort.count(sum(len(example.command) for example in self.examples))
        matches, firsts = self._matches(new), self.firsts.copy()
        judged = [example for example, own in matches.items() if len(own) <= _MOST_ORDERED]
        for example in spread(judged, _ORDERED_EXAMPLES):
            self.effort.count(300)
            firsts.update(_firsts(new, example, matches[example]))
        new = _sorted(new, firsts)
        # With more schemas than could be ordered, a miss need not be this rule's fault.
        if sum(map(new.explains, judged)) < _CONSISTENT * len(judged):
            return False
        if len(wrong := new.unexplained(self.examples)) >= len(self.wrong):
            return False
        self.hypothesis, self.firsts, self.wrong = new, firsts, wrong
        return True


def search(
    start: Hypothesis,
    examples: Sequence[Example],
    proposer: Proposer | None,
    seed: int,
    effort: Effort,
) -> Hypothesis:
    """Accepts the shortest template that passes, until the queue or the effort runs out."""
    rng, rest = random.Random(seed), examples[_SHORTEST:]
    alone = {x.command[0]: x.target for x in examples if not x.command[1:]}
    working = [*examples[:_SHORTEST], *rng.sample(rest, min(_OTHERS, len(rest)))]
    state, prices = _Search(start.with_words(alone), working, effort), cost.Prices(working)
    batch = 0
    with effort.limited(MOST_WORK):
        while state.wrong and batch < _BATCHES:
            now, sources = state.hypothesis, state.wrong[max(0, batch - 1) * _SOURCES :][:_SOURCES]
            if proposer:
                offered = [new for example in sources for new in proposer(now, example, rng)]
            else:
                offered = list(repairs(now, sources, effort, nested=batch > 0))
            valid = (new for new in offered if new.language)
            queue = sorted(valid, key=lambda new: prices.grammar_bits(new))
            batch = 0 if any(map(state.accepts, queue)) else batch + 1
            effort.report(1 - len(state.wrong) / len(working))
    return state.hypothesis
