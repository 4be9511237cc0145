"""Rivals: grammars that differ from a given one in one respect, and explain the same pairs.

Each is looked for when it is first asked for. What is found is a rival, but there may be more.
"""

import collections
import functools
import heapq
import itertools
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis, Node
from mirage_jax.system2.search.parser import Level
from mirage_jax.system2.verdict.evidence import Evidence, Use

Contest = tuple[Pattern, Pattern]
"""A left and a right pattern that claim the atom between them. Each stands for its ties too."""

_CHECKS_PER_PARSE = 5  # Commands that differ only in their words parse alike.


def _left_wins(levels: dict[Pattern, Level], contest: Contest) -> bool:
    (left, groups_right), (right, _) = levels[contest[0]], levels[contest[1]]
    return left > right or (left == right and not groups_right)


def goes_first(one: Hypothesis, other: Hypothesis, command: Words) -> Pattern | None:
    """The innermost pattern that one hypothesis applies to arguments that the other does not."""

    def applications(hypothesis: Hypothesis) -> list[tuple[Pattern, list[str]]]:
        nodes: Iterable[Node] = (x for tree in hypothesis.trees(command) for x in tree.walk())
        return [(x.rule.pattern, [y.value for y in x.children]) for x in nodes if x.rule]

    others = applications(other)
    return next((x[0] for x in reversed(applications(one)) if x not in others), None)


class Priorities:
    """Finds the rivals that decide a contest the other way."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._chosen = evidence, evidence.hypothesis
        self.leader = {x: self._chosen.ties(x)[0] for x in self._chosen.levels}
        self._lefts = {y for x, y in self.leader.items() if x[-1] is ARGUMENT}
        self._rights = {y for x, y in self.leader.items() if x[0] is ARGUMENT}
        self._rivals: dict[Contest, Hypothesis | None] = {}

    def contests(self, uses: Iterable[Use]) -> list[Contest]:
        """The contests that could arise among some patterns."""
        present = set(map(self.leader.get, uses))  # type: ignore[arg-type]
        leaders = [x for x in dict.fromkeys(self.leader.values()) if x in present]
        lefts = filter(self._lefts.__contains__, leaders)
        return list(itertools.product(lefts, filter(self._rights.__contains__, leaders)))

    @functools.cached_property
    def parses(self) -> list[Sequence[Example]]:
        """For each distinct parse, the few explained pairs whose outputs are the most varied."""
        alike = collections.defaultdict(list)
        for example in self._evidence.uses:
            steps = self._chosen.program(example.command) or ()
            alike[tuple([None if isinstance(x, str) else x for x in steps])].append(example)

        def variety(example: Example) -> tuple[int, Words]:
            return len(set(example.target)), example.command

        found = (heapq.nlargest(_CHECKS_PER_PARSE, x, key=variety) for x in alike.values())
        return sorted(found, key=lambda x: (len(x[0].command), x[0].command))

    @functools.cached_property
    def _checks(self) -> dict[Contest, list[Example]]:
        checks: dict[Contest, list[Example]] = collections.defaultdict(list)
        for examples in self.parses:
            for contest in self.contests(self._evidence.uses[examples[0]]):
                checks[contest] += examples
        return checks

    def rival(self, contest: Contest) -> Hypothesis | None:
        """A rival in which the loser of a contest wins it, if one is found."""
        if contest not in self._rivals:
            found = (self._reversed(contest, tied) for tied in (False, True))
            self._rivals[contest] = next(filter(None, found), None)
        return self._rivals[contest]

    def _reversed(self, contest: Contest, tied: bool) -> Hypothesis | None:
        """Lifts the loser above the winner, or onto its level, and with it what must stay above."""
        chosen, levels = self._chosen, self._chosen.levels
        left_won = _left_wins(levels, contest)
        winner, loser = contest if left_won else contest[::-1]
        priority, lifted = levels[winner][0], {loser}
        room = min((x for x, _ in levels.values() if x > priority), default=priority + 1) - priority
        while True:
            order = sorted({levels[x][0] for x in lifted})
            rise = {x: priority + room * i / (len(order) + 1) for i, x in enumerate(order, 1)}
            moves = {x: (rise[levels[x][0]], levels[x][1]) for x in lifted}
            if tied:
                level = [x for x in self.leader.values() if levels[x][0] == priority]
                moves |= dict.fromkeys([loser, *set(level) - lifted], (priority, left_won))
            elif winner == loser:
                moves[loser] = moves[loser][0], left_won
            trial = chosen.with_levels(moves)
            if not (refuting := next(self._unexplained(trial), None)):
                return trial
            first = self.leader.get(goes_first(chosen, trial, refuting.command) or ())
            if first is None or first in lifted or first == winner or levels[first][0] > priority:
                return None
            lifted.add(first)

    def _unexplained(self, trial: Hypothesis) -> Iterator[Example]:
        for contest, checks in self._checks.items():
            if _left_wins(trial.levels, contest) != _left_wins(self._chosen.levels, contest):
                for at, example in enumerate(checks):
                    if not trial.explains(example):
                        checks.insert(0, checks.pop(at))  # It may well refute the next trial too.
                        yield example
