"""The miner's default strategy: the repair search from several starts, and annealing beside it.

Every result is judged by one cost, on all examples: those that it gets wrong, plus its size. The
search ends when a grammar explains them all, or when two starts end on the same misses.
"""

import dataclasses
import itertools
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import annealing, guesses, repair, tidying
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.growth import Growth
from mirage_jax.system2.miner.problem import Problem
from mirage_jax.system2.rules import Rule
from mirage_jax.system2.tuning import ASSUMPTIONS, EFFORTS, LOSSES, REPAIRS, SIZES


class _Start(NamedTuple):
    hypothesis: Hypothesis
    barred: frozenset[str] = frozenset()
    widest: int = limits.MAX_ARITY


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


def _start(
    problem: Problem, guessed: dict[str, str], marks: Sequence[str], joined: bool
) -> Hypothesis:
    """The given rules, with guessed words, with final marks that do nothing, and perhaps a join."""
    start = problem.given.assuming(problem.given.assumed | guessed)
    unknown = (mark for mark in marks if mark not in start.values)
    start = start.edited(dict.fromkeys(unknown, Rule((0,), before=1, priority=-1)))
    with_join = start.edited({JOIN: Rule((0, 1), before=1, after=1, priority=start.levels)})
    return with_join if joined and JOIN not in start.rules and with_join.is_grammar() else start


def _starts(problem: Problem) -> Iterator[_Start]:
    """Ever other starts, the likeliest first."""
    guessed, marks = problem.guessed, guesses.final_marks(problem.clues)
    joined = guesses.concatenates(problem.examples, guessed)
    yield _Start(_start(problem, guessed, marks, joined))
    cautious = guesses.free_standing(guessed, problem.clues)
    yield _Start(_start(problem, cautious, marks, joined=False))
    yield _Start(_start(problem, cautious, marks, joined=False), barred=frozenset({JOIN}))
    bold = guesses.guess_values(problem.examples, problem.clues, ASSUMPTIONS.often)
    yield _Start(_start(problem, guesses.free_standing(bold, problem.clues), (), joined=False))
    yield _Start(_start(problem, bold, (), not joined))


class _Search:
    def __init__(self, seed: int, effort: Effort) -> None:
        self.seed, self.rng, self.effort = seed, random.Random(seed), effort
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

    def _anneal(self, problem: Problem) -> None:
        """Annealing can keep no given rule, and would need a rule for each copied word."""
        if not (problem.given.rules or self.best.copies or self.effort.spent()):
            is_sure = not self.best.wrong_share and len(problem.examples) > EFFORTS.fewest_examples
            effort = self.effort.part(EFFORTS.second_try if is_sure else EFFORTS.annealing)
            found = annealing.search(problem.examples, problem.clues, None, self.seed, effort)
            self._judge(problem, found)
            self._rebuild(self.results[-1])

    def _grow(self, problem: Problem, start: _Start, work: float) -> None:
        grow = Growth(problem.clues, self.rng, start.barred, start.widest, start.hypothesis.rules)
        effort = self.effort.part(work)
        self._judge(problem, repair.search(problem, start.hypothesis, grow, 1, effort))
        self.ends.append(self.results[-1].wrong_share)

    def _attempt(self, problem: Problem, start: _Start, work: float) -> None:
        """Grows a grammar from a start, and rebuilds it if it is the best so far, and close."""
        self._grow(problem, start, work)
        if self.best is self.results[-1] and self.best.wrong_share < EFFORTS.close:
            self._rebuild(self.best)

    def _attempt_each(self, problem: Problem, starts: Iterator[_Start]) -> None:
        while not self.is_done and (start := next(starts, None)):
            self._attempt(problem, start, EFFORTS.growth)

    def _read(self, problems: Iterator[Problem], wrong_share: float) -> None:
        """Tries further problems, for as long as more than a share of the examples is wrong."""
        while not self.is_done and (not self.results or self.best.wrong_share >= wrong_share):
            if not (problem := next(problems, None)):
                return
            work = EFFORTS.other_reading if self.results else EFFORTS.growth
            self._attempt(problem, next(_starts(problem)), work)

    def run(self, problems: Iterator[Problem]) -> Grammar:
        self._read(problems, EFFORTS.far_off)
        # A search that was cut short says little against the reading with the fewest words.
        first = self.results[0]
        is_beaten = self.best.wrong_share < first.wrong_share - EFFORTS.clearly_better
        problem = (self.best if is_beaten or not self.best.wrong_share else first).problem
        few = len(problem.examples) < EFFORTS.few_examples
        if few:
            self._anneal(problem)
        elif (
            not self.best.wrong_share
        ):  # A second try, which keeps the join possible, may be shorter.
            self._grow(problem, next(_starts(problem))._replace(widest=1), EFFORTS.second_try)
        starts = itertools.islice(_starts(problem), 1, None)
        self._attempt_each(problem, itertools.islice(starts, EFFORTS.starts_before_annealing))
        self._rebuild(self.best)
        self._read(problems, wrong_share=0)
        if not (few or self.is_done):
            self._anneal(problem)
        self._attempt_each(problem, starts)
        self._rebuild(self.best)
        return self.best.grammar()


def search(problems: Iterator[Problem], seed: int, effort: Effort) -> Grammar:
    """Returns the cheapest grammar found. It takes further problems only if it needs them."""
    return _Search(seed, effort).run(problems)
