"""The paper's strategy (appendix B.2): accept templates one at a time, by the repair test.

Templates come in order of their description length. The priorities are no part of the search: they
follow from which schema had to fire first. No word is guessed, and no rule is ever revised.
"""

import collections
import graphlib
import itertools
import random
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import abstraction, placement
from mirage_jax.system2.miner.clues import spread
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.proposals import Proposer
from mirage_jax.system2.rules import Edit, Rule, keywords_of

_SHORTEST, _OTHERS = 300, 100
_SOURCES, _BATCHES = 8, 5
_PATTERNS = 60
_MOST_ORDERED = 3  # An example with more schemas than this has too many orders to try.
_ORDERED_EXAMPLES = 40
_WORK_PER_ORDERING = 300
_CONSISTENT = 0.9  # The share of a rule's matches that must be right.

Firsts = collections.Counter[tuple[str, str]]
"""For two schemas, the examples in which the first had to fire before the second."""


def templates(
    hypothesis: Hypothesis, sources: Sequence[Example], effort: Effort, nested: bool
) -> Iterator[Edit]:
    """The rules that replace, wrap or splice spans so as to repair some examples."""
    for pattern, template, _ in abstraction.candidates(
        hypothesis, sources, effort, _PATTERNS, nested
    ):
        name, displaced = placement.adding(hypothesis, pattern)
        if not displaced:
            yield {name: pattern.rule(template)}


def _in_order(hypothesis: Hypothesis, names: Iterable[str]) -> Hypothesis:
    """Gives some schemas the highest priorities, falling in their order."""
    top = 2 * len(hypothesis.modifiers)
    edit: dict[str, Rule | None] = {}
    for i, name in enumerate(names):
        moved = hypothesis.rules[name].on_level(top - i, False)
        edit = {**placement.with_ties(hypothesis, {name: moved}), **edit}
    return hypothesis.edited(edit)


def _firsts(hypothesis: Hypothesis, example: Example, names: Sequence[str]) -> set[tuple[str, str]]:
    """The pairs of schemas of which one feeds the other under every order that is right."""
    found = []
    for order in itertools.permutations(names):
        if (ordered := _in_order(hypothesis, order)).explains(example):
            nodes = [node for tree in ordered.trees(example) for node in tree.walk()]
            feeding = {(x.name, node.name) for node in nodes for x in node.walk()}
            found.append(feeding & set(itertools.permutations(names, 2)))
    return set.intersection(*found) if found else set()


def _sorted(hypothesis: Hypothesis, firsts: Firsts) -> Hypothesis:
    """Priorities by a topological sort. A cycle loses the edge that the fewest examples show."""
    edges = firsts.copy()
    while True:
        graph: dict[str, list[str]] = {name: [] for name in hypothesis.modifiers}
        for first, second in sorted(edges):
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

    def _matches(self, new: Hypothesis, edit: Edit) -> dict[Example, list[str]]:
        """The examples that have an edit's keywords and no unknown word, with their schemas."""
        self.effort.count_runs(self.examples)
        matches = {}
        for example in self.examples:
            phrases = set(new.read(example).phrases)
            if phrases <= new.values.keys() and any(
                phrases.issuperset(keywords_of(x)) for x in edit
            ):
                matches[example] = [x for x in new.modifiers if phrases.issuperset(keywords_of(x))]
        return matches

    def repairs(self, edit: Edit) -> bool:
        """The repair test. It keeps a rule that is consistent, and explains more examples."""
        new = self.hypothesis.edited(edit)
        if not new.is_grammar():
            return False
        matches, firsts = self._matches(new, edit), self.firsts.copy()
        judged = [example for example, names in matches.items() if len(names) <= _MOST_ORDERED]
        for example in spread(judged, _ORDERED_EXAMPLES):
            self.effort.count(_WORK_PER_ORDERING)
            firsts.update(sorted(_firsts(new, example, matches[example])))
        new = _sorted(new, firsts)
        # With more schemas than could be ordered, a miss need not be this rule's fault.
        if sum(map(new.explains, judged)) < _CONSISTENT * len(judged):
            return False
        self.effort.count_runs(self.examples)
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
    """Accepts the shortest template that passes, until the queue runs empty."""
    rng, rest = random.Random(seed), examples[_SHORTEST:]
    alone = {
        e.command[0]: Rule(start.alphabet.decode(e.target)) for e in examples if not e.command[1:]
    }
    working = [*examples[:_SHORTEST], *rng.sample(rest, min(_OTHERS, len(rest)))]
    state = _Search(start.edited(alone), working, effort)
    batch = 0
    while state.wrong and batch < _BATCHES and not effort.spent():
        hypothesis, sources = (
            state.hypothesis,
            state.wrong[max(0, batch - 1) * _SOURCES :][:_SOURCES],
        )
        if proposer:
            edits = [edit for example in sources for edit in proposer(hypothesis, example, rng)]
        else:
            edits = list(templates(hypothesis, sources, effort, nested=batch > 0))
        queue = sorted(edits, key=lambda edit: hypothesis.edited(edit).description_length())
        repaired = any(state.repairs(edit) for edit in queue if not effort.spent())
        batch = 0 if repaired else batch + 1
        effort.report(1 - len(state.wrong) / len(working))
    return state.hypothesis
