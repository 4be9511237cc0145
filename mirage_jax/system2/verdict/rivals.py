"""Rivals: grammars that differ from a given one in one respect, and explain the same pairs.

Each is looked for when it is first asked for. What is found is a rival, but there may be more.
"""

import collections
import functools
import heapq
import itertools
from collections.abc import Iterable, Sequence

from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import LONGEST, Hypothesis
from mirage_jax.system2.search.parser import Level
from mirage_jax.system2.verdict.evidence import Evidence, Outline, Use, outline

Contest = tuple[Pattern, Pattern]
"""A left and a right pattern that claim the atom between them. Each stands for its ties too."""

_CHECKS_PER_PARSE = 5  # Commands that differ only in their words parse alike.


def _left_wins(levels: dict[Pattern, Level], contest: Contest) -> bool:
    (left, groups_right), (right, _) = levels[contest[0]], levels[contest[1]]
    return left > right or (left == right and not groups_right)


def goes_first(
    one: Hypothesis, other: Hypothesis, command: Words, longest: int = LONGEST
) -> Pattern | None:
    """The innermost pattern that one hypothesis applies to arguments that the other does not.

    It may be None if a part of the command gives over `longest` actions.
    """

    def applications(hypothesis: Hypothesis) -> collections.Counter[tuple[Pattern, Words]]:
        nodes = [x for tree in hypothesis.trees(command, longest) for x in tree.walk()][::-1]
        return collections.Counter(
            (x.rule.pattern, tuple(y.value for y in x.children)) for x in nodes if x.rule
        )

    return next((pattern for pattern, _ in applications(one) - applications(other)), None)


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
    def parses(self) -> dict[Outline, Sequence[Example]]:
        """For each distinct parse, the few explained pairs whose outputs are the most varied."""

        def variety(example: Example) -> tuple[int, Words]:
            return len(set(example.target)), example.command

        best = (
            heapq.nlargest(_CHECKS_PER_PARSE, x, variety) for x in self._evidence.alike.values()
        )
        found = ((outline(self._chosen, own[0].command), own) for own in best)
        return dict(sorted(found, key=lambda x: (len(x[1][0].command), x[1][0].command)))

    @functools.cached_property
    def _checks(self) -> dict[Contest, list[Outline]]:
        checks = collections.defaultdict(list)
        for steps in self.parses:
            for contest in self.contests(filter(None, steps)):
                checks[contest].append(steps)
        return checks

    def rival(self, contest: Contest) -> Hypothesis | None:
        """A rival in which the loser of a contest wins it, if one is found."""
        if contest not in self._rivals:
            found = (self._reversed(contest, tied) for tied in (False, True))
            self._rivals[contest] = next(filter(None, found), None)
        return self._rivals[contest]

    def parsing_otherwise(self, command: Words) -> list[tuple[Contest, Hypothesis]]:
        """The rivals that give a command another parse, each with the contest that it reverses."""
        own = outline(self._chosen, command)
        found = ((contest, self.rival(contest)) for contest in self.contests(filter(None, own)))
        return [(contest, x) for contest, x in found if x and outline(x, command) != own]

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
            if not (refuting := self._refutation(trial)):
                return trial
            longest = LONGEST + len(refuting.target)
            first = self.leader.get(goes_first(chosen, trial, refuting.command, longest) or ())
            if first is None or first in lifted or first == winner or levels[first][0] > priority:
                return None
            lifted.add(first)

    def _refutation(self, trial: Hypothesis) -> Example | None:
        """An explained pair that the trial parses otherwise, and then gets wrong."""
        for contest, checks in self._checks.items():
            if _left_wins(trial.levels, contest) == _left_wins(self._chosen.levels, contest):
                continue
            for at, steps in enumerate(checks):
                examples = self.parses[steps]
                is_changed = outline(trial, examples[0].command) != steps
                if is_changed and (missed := trial.unexplained(examples)):
                    checks.insert(0, checks.pop(at))  # It may well refute the next trial too.
                    return missed[0]
        return None
