"""The search: it runs the stages in order, and keeps the cheapest result."""

import math
from collections.abc import Collection, Iterable, Mapping

from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import descent, from_syntax, stages, starts
from mirage_jax.system2.search.descent import Result
from mirage_jax.system2.search.hypothesis import Proposer
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.stages import Run, Stage
from mirage_jax.system2.search.state import TOLERANCE

SWITCHES = (*descent.SWITCHES, *from_syntax.SWITCHES, *starts.SWITCHES, *stages.SWITCHES)
"""The name of every move, guesser and stage."""


class Search:
    """One run of the miner.

    Args:
      effort: what bounds it.
      without: the `SWITCHES` to turn off.

    Attributes:
      counts: how often each move, start and stage lowered the cost.
    """

    def __init__(self, effort: Effort, without: Collection[str] = ()) -> None:
        self.effort, self.without, self._run = effort, without, Run()
        self.counts = self._run.counts

    def _go_through(self, some: Mapping[str, Stage], work: float) -> None:
        """Runs some stages until one of them ends the search, or until the work is done."""
        run = self._run
        with self.effort.limited(work):
            for name, stage in some.items():
                if name not in self.without and not (run.is_final or self.effort.is_spent):
                    before = run.least_cost
                    with self.effort.limited():
                        stage(run)
                    self.counts[name] += run.least_cost < before - TOLERANCE

    def run(self, problems: Iterable[Problem], proposer: Proposer | None = None) -> Result | None:
        """The cheapest result, or None if the effort was spent before there was one.

        Args:
          problems: the same pairs under each reading that is worth a search.
          proposer: a user's source of edits, which replaces all of the search's own.
        """
        run, plan = self._run, stages.PROPOSED if proposer else stages.DEFAULT
        run.proposer = proposer
        self.effort.expect(work := self.effort.allowance)
        with self.effort.limited(work):
            for problem in problems:
                problem.without = self.without
                run.turn_to(problem)
                self._go_through(plan.for_each_reading, work * 2 / 3)
                if run.has_enough_readings:
                    break
            if run.results:
                self._go_through(plan.if_unsolved, work)
        if not run.results:
            return None
        for name, stage in plan.at_the_end.items():
            run.is_final = False
            self._go_through({name: stage}, math.inf)
        return run.best.in_single_words()
