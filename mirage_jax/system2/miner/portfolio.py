"""The miner's default strategy: the repair search from several starts, and annealing beside it.

Every result is judged by one cost, on all examples: those that it gets wrong, plus its size. The
search ends when a grammar explains them all, or when two starts end on the same misses.
"""

import collections
import dataclasses
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import annealing, guesses, repair, tidying
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.growth import Growth
from mirage_jax.system2.miner.problem import Problem
from mirage_jax.system2.miner.starts import Start, starts
from mirage_jax.system2.tuning import EFFORTS, LOSSES, REPAIRS, SIZES


class _Result(NamedTuple):
    problem: Problem
    hypothesis: Hypothesis
    copies: bool
    wrong_share: float
    cost: float

    def grammar(self) -> Grammar:
        settings = self.problem.settings
        copying = dataclasses.replace(settings, unknown="copy")
        return self.hypothesis.grammar(copying if self.copies else settings)


def _is_patchwork(hypothesis: Hypothesis) -> bool:
    """Whether several rules may be the cases of a single one.

    The signs are a word with two roles or in many rules, and a join that cuts its arguments.
    """
    rules_with = collections.Counter(word for name in hypothesis.rules for word in {*name.split()})
    join = hypothesis.rules.get(JOIN)
    return (
        hypothesis.second_roles > 0
        or max(rules_with.values(), default=0) > EFFORTS.most_rules_of_a_word
        or (join is not None and Template(join.template).has_slices)
    )


class _Search:
    def __init__(self, seed: int, effort: Effort) -> None:
        self.rng, self.effort = random.Random(seed), effort
        self.annealed: Hypothesis | None = None
        self.results: list[_Result] = []
        self.ends: list[float] = []  # The share of wrong examples that each start ended on.

    @property
    def best(self) -> _Result:
        return min(self.results, key=lambda result: result.cost)

    @property
    def is_done(self) -> bool:
        """Whether the effort is spent, or more of it is unlikely to help.

        A grammar without schemas may explain everything by listing it.
        """
        if not self.results:
            return False
        share = self.best.wrong_share
        is_confirmed = self.ends.count(share) > 1 and share < EFFORTS.far_off
        is_final = bool(self.best.hypothesis.functions) and (not share or is_confirmed)
        return is_final or self.effort.spent()

    def _judge(self, problem: Problem, found: Hypothesis) -> None:
        """Adds a result, which is tidied if it is the best so far."""
        hypothesis, copies = tidying.with_assumed_rules(problem, found)

        def result(hypothesis: Hypothesis, wrong: int) -> _Result:
            size = hypothesis.description_length() + SIZES.copying * copies
            cost = wrong + LOSSES.per_size * size
            return _Result(problem, hypothesis, copies, wrong / len(problem.examples), cost)

        self.results.append(result(hypothesis, len(problem.wrong(found))))
        if self.best is self.results[-1]:
            tidy = tidying.tidied(problem, hypothesis, self.rng, self.effort.aside(EFFORTS.tidying))
            self.results[-1] = result(tidy, len(problem.wrong(tidy)))

    def _rebuild(self, result: _Result) -> None:
        if not self.is_done:
            problem, effort = result.problem, self.effort.part(EFFORTS.rebuilding)
            start = result.hypothesis.assuming(problem.guessed | result.hypothesis.assumed)
            grow = Growth(problem.clues, self.rng)
            self._judge(problem, repair.search(problem, start, grow, REPAIRS.patience, effort))

    def _anneal(self, problem: Problem, work: float) -> _Result | None:
        """Anneals, on from the last result of annealing if there is one.

        Annealing can keep no given rule, and would need a rule for each copied word.
        """
        if problem.given.rules or self.best.copies or self.effort.spent():
            return None
        seed, effort = self.rng.getrandbits(32), self.effort.part(work)
        self.annealed = annealing.search(problem, None, seed, effort, self.annealed)
        self._judge(problem, self.annealed)
        return self.results[-1]

    def _anneal_and_rebuild(self, problem: Problem, work: float = EFFORTS.annealing) -> None:
        if result := self._anneal(problem, work):
            self._rebuild(result)

    def _try_annealing(self, problem: Problem) -> None:
        """Anneals briefly, and goes on if that suits the language better than growing does."""
        if not self.is_done or _is_patchwork(self.best.hypothesis):
            suits = self._anneal(problem, EFFORTS.first_annealing) is self.best
            if suits and 0 < self.best.wrong_share < EFFORTS.close:
                self.ends.append(self.best.wrong_share)
                self._anneal_and_rebuild(problem)

    def _grow(self, problem: Problem, start: Start, work: float) -> None:
        grow = Growth(problem.clues, self.rng, start.barred, start.widest, start.hypothesis.rules)
        effort = self.effort.part(work)
        self._judge(problem, repair.search(problem, start.hypothesis, grow, 1, effort))
        self.ends.append(self.results[-1].wrong_share)

    @property
    def _came_close(self) -> bool:
        """Whether the last result is the best so far, and explains most examples."""
        return self.best is self.results[-1] and self.best.wrong_share < EFFORTS.close

    def _attempt_first(self, problem: Problem, work: float) -> None:
        """Grows a grammar from the likeliest start.

        If that comes close, a second try with narrow schemas alone keeps the join possible, and
        may give a shorter grammar.
        """
        start = next(starts(problem))
        self._grow(problem, start, work)
        if self._came_close:
            if len(problem.examples) >= EFFORTS.few_examples:
                self._grow(problem, start._replace(widest=1), EFFORTS.second_try)
            self._rebuild(self.best)

    def _attempt_each(self, problem: Problem, later: Iterator[Start]) -> None:
        while not self.is_done and (start := next(later, None)):
            self._grow(problem, start, EFFORTS.growth)
            if self._came_close:
                self._rebuild(self.best)

    def _read(self, problems: Iterator[Problem], wrong_share: float) -> None:
        """Tries further problems, for as long as more than a share of the examples is wrong."""
        while not self.is_done and (not self.results or self.best.wrong_share >= wrong_share):
            if not (problem := next(problems, None)):
                return
            self._attempt_first(problem, EFFORTS.other_reading if self.results else EFFORTS.growth)

    def _sift(self, problem: Problem) -> None:
        """Where most labels seem wrong, learns from the others alone."""
        if self.best.wrong_share < EFFORTS.close or self.best.copies:
            return
        kept = guesses.plausible(problem.examples, problem.guessed)
        if EFFORTS.fewest_examples < len(kept) < (1 - EFFORTS.close) * len(problem.examples):
            inner = _Search(self.rng.getrandbits(32), self.effort.part(EFFORTS.sifted))
            self._judge(problem, inner.run(iter([problem.only(kept)])).hypothesis)

    def run(self, problems: Iterator[Problem]) -> _Result:
        self._read(problems, EFFORTS.far_off)
        # A search that was cut short says little against the reading with the fewest words.
        first = self.results[0]
        is_beaten = self.best.wrong_share < first.wrong_share - EFFORTS.clearly_better
        problem = (self.best if is_beaten or not self.best.wrong_share else first).problem
        few = len(problem.examples) < EFFORTS.few_examples
        if few:
            is_sure = not self.best.wrong_share and len(problem.examples) > EFFORTS.fewest_examples
            self._anneal_and_rebuild(problem, EFFORTS.second_try if is_sure else EFFORTS.annealing)
        else:
            self._sift(problem)
            self._try_annealing(problem)
        later = itertools.islice(starts(problem), 1, None)
        self._attempt_each(problem, itertools.islice(later, EFFORTS.starts_before_annealing))
        self._rebuild(self.best)
        self._read(problems, wrong_share=0)
        if not (few or self.is_done):
            self._anneal_and_rebuild(problem)
        self._attempt_each(problem, later)
        self._rebuild(self.best)
        return self.best


def search(problems: Iterator[Problem], seed: int, effort: Effort) -> Grammar:
    """Returns the cheapest grammar found. It takes further problems only if it needs them."""
    return _Search(seed, effort).run(problems).grammar()
