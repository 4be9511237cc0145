"""Rivals: grammars that differ from a given one in one respect, and explain the same pairs.

Each is looked for when it is first asked for. What is found is a rival, but there may be more.
"""

import collections
import functools
import heapq
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.parser import Level
from mirage_jax.system2.verdict.evidence import Evidence, Use

Contest = tuple[Pattern, Pattern]
"""A left and a right pattern that claim the atom between them. Each stands for its ties too."""

_CHECKS_PER_PARSE = 5  # Commands that differ only in their words parse alike.
_FIRST_CHECKED = 300  # The shapes on which a rival is tried before it has to disagree.


class Dissent(NamedTuple):
    """A rival, and its answer to a command, which is None if it has no answer."""

    rival: Hypothesis
    answer: Words | None


def _left_wins(levels: dict[Pattern, Level], contest: Contest) -> bool:
    (left, groups_right), (right, _) = levels[contest[0]], levels[contest[1]]
    return left > right or (left == right and not groups_right)


def goes_first(one: Hypothesis, other: Hypothesis, command: Words) -> Pattern | None:
    """The innermost pattern that one hypothesis applies to arguments that the other does not.

    Where the values are too long to compare, it is the first pattern after the two programs part.
    """

    def applications(hypothesis: Hypothesis) -> collections.Counter[tuple[Pattern, Words]]:
        nodes = [x for tree in hypothesis.trees(command) for x in tree.walk()][::-1]
        return collections.Counter(
            (x.rule.pattern, tuple(y.value for y in x.children)) for x in nodes if x.rule
        )

    if (own := applications(one)) and (
        (theirs := applications(other)) or not other.program(command)
    ):
        return next((pattern for pattern, _ in own - theirs), None)
    steps = itertools.zip_longest(one.program(command) or (), other.program(command) or ())
    rest = itertools.dropwhile(lambda both: both[0] == both[1], steps)
    return next((step for step, _ in rest if isinstance(step, tuple)), None)


class Priorities:
    """Finds the rivals that decide a contest the other way."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._chosen = evidence, evidence.hypothesis
        self.leader = {x: self._chosen.ties(x)[0] for x in self._chosen.levels}
        self._lefts = {y for x, y in self.leader.items() if x[-1] is ARGUMENT}
        self._rights = {y for x, y in self.leader.items() if x[0] is ARGUMENT}
        self._rivals: dict[tuple[Contest, int | None], Hypothesis | None] = {}
        self._contests = self.contests(evidence.support)
        self._checks = functools.cache(self._checks_of)

    def contests(self, uses: Iterable[Use]) -> list[Contest]:
        """The contests that could arise among some patterns."""
        present = set(map(self.leader.get, uses))  # type: ignore[arg-type]
        leaders = [x for x in dict.fromkeys(self.leader.values()) if x in present]
        lefts = filter(self._lefts.__contains__, leaders)
        return list(itertools.product(lefts, filter(self._rights.__contains__, leaders)))

    @functools.cached_property
    def parses(self) -> list[Sequence[Example]]:
        """For each shape, shortest first, the few explained pairs with the most varied outputs."""

        def variety(example: Example) -> tuple[int, Words]:
            return len(set(example.target)), example.command

        best = (
            heapq.nlargest(_CHECKS_PER_PARSE, x, variety) for x in self._evidence.alike.values()
        )
        return sorted(best, key=lambda own: (len(own[0].command), own[0].command))

    @functools.cached_property
    def _having(self) -> dict[Pattern, set[int]]:
        """For each pattern that stands for its ties, the numbers of the `parses` that use one."""
        having = collections.defaultdict(set)
        for number, examples in enumerate(self.parses):
            for pattern in self.leader.keys() & self._evidence.uses[examples[0]]:
                having[self.leader[pattern]].add(number)
        return having

    def _checks_of(self, contest: Contest) -> list[int]:
        """The numbers of the `parses` in which a contest could arise."""
        return sorted(self._having[contest[0]] & self._having[contest[1]])

    def rival(self, contest: Contest, checked: int | None = _FIRST_CHECKED) -> Hypothesis | None:
        """A grammar in which the loser of a contest wins it, if one is found.

        It fits the pairs of the first `checked` shapes in which the contest arises, or of all.
        """
        if (contest, checked) not in self._rivals:
            found = (self._reversed(contest, tied, checked) for tied in (False, True))
            self._rivals[contest, checked] = next(filter(None, found), None)
        return self._rivals[contest, checked]

    def dissent(self, contest: Contest, command: Words, answer: Words | None) -> Dissent | None:
        """A rival that fits all pairs and does not give this answer, if the contest has one.

        A rival that fits many pairs mostly gives the same answer to every command, as a regrouped
        concatenation does. So it is checked on the rest of the pairs only once it disagrees.
        """
        found = None
        for checked in (_FIRST_CHECKED, None):
            if not (rival := self.rival(contest, checked)):
                return None
            if not found or rival.levels != found.rival.levels:
                found = Dissent(rival, self._evidence.answer_of(rival, command))
            if found.answer == answer:
                return None
        return found

    def open_in(self, command: Words, uses: Iterable[Use]) -> list[Contest]:
        """The contests whose rivals give a command, which has these uses, another parse."""
        found = ((contest, self.rival(contest)) for contest in self.contests(uses))
        return [contest for contest, rival in found if rival and self._is_changed(rival, command)]

    def _is_changed(self, rival: Hypothesis, command: Words) -> bool:
        return rival.program(command) != self._chosen.program(command)

    def _reversed(self, contest: Contest, tied: bool, checked: int | None) -> Hypothesis | None:
        """Seeks a rival by lifting a contest's loser above the winner or, if `tied`, to its level.

        Whenever a pair then fails, the pattern that had to go first in it is lifted too.
        """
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
            if not (refuting := self._refutation(trial, checked)):
                return trial
            first = self.leader.get(goes_first(chosen, trial, refuting.command) or ())
            if first is None or first in lifted or first == winner or levels[first][0] > priority:
                return None
            lifted.add(first)

    def _refutation(self, trial: Hypothesis, checked: int | None) -> Example | None:
        """An explained pair that the trial parses otherwise, and then gets wrong."""
        passed: set[int] = set()
        for contest in self._contests:
            if _left_wins(trial.levels, contest) == _left_wins(self._chosen.levels, contest):
                continue
            checks = self._checks(contest)
            for at, number in enumerate(checks[:checked]):
                examples = self.parses[number]
                is_changed = number not in passed and self._is_changed(trial, examples[0].command)
                if is_changed and (missed := trial.unexplained(examples)):
                    checks.insert(0, checks.pop(at))  # It may well refute the next trial too.
                    return missed[0]
                passed.add(number)
        return None
