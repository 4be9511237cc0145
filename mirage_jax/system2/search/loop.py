"""The search: from each start, it applies the moves until none lowers the cost."""

import collections
import functools
import heapq
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.system2.effort import MOST_WORK, Effort
from mirage_jax.system2.search import priorities, starts, tuning
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis, Proposer
from mirage_jax.system2.search.moves import (
    abstraction,
    cutting,
    idle_words,
    mutation,
    outliers,
    restarts,
    rules,
    words,
)
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.state import TOLERANCE, State

Move = Callable[[State], bool]

MOVES: dict[str, Move] = {
    "remove": rules.remove,
    "enrol": words.enrol,
    "reorder": rules.reorder,
    "respell": idle_words.respell,
    "cut": cutting.cut,
    "abstract": abstraction.abstract,
}
"""The moves of a descent, in the order in which a round tries them."""

SWITCHES = (*MOVES, "rebuild", "anneal", "settle")


class Result(NamedTuple):
    """A hypothesis with its cost on the checked examples, and those that it gets wrong."""

    cost: float
    wrong: list[Example]
    hypothesis: Hypothesis
    problem: Problem
    working_set: Sequence[Example]

    @property
    def explained(self) -> float:
        return 1 - len(self.wrong) / max(1, len(self.problem.checked))

    def state(self, more: Iterable[Example] = ()) -> State:
        return State(self.problem, self.hypothesis, dict.fromkeys([*self.working_set, *more]))


def _goes_well(state: State, before: float) -> bool:
    """Whether the last slice of work, before which a state had `before` misses, earns another.

    A state that explains most of its examples, or has many word classes, only needs to lose one
    miss. Any other must lose a good share of them.
    """
    is_close = len(state.wrong) < (1 - tuning.CLOSE) * len(state.examples)
    is_close |= state.problem.is_rich(state.hypothesis)
    return len(state.wrong) < before * (1 if is_close else tuning.PROGRESS)


def _looks_patched(hypothesis: Hypothesis) -> bool:
    """Whether a grammar may fit the pairs only by making up for a wrong parse.

    The signs are a `flawed` keyword, and slices in a grammar that also has word classes.
    """
    has_slices = any(rule.template.has_slices for rule in hypothesis.rules)
    return bool(restarts.flawed(hypothesis) or (has_slices and hypothesis.classes))


def _may_anneal(result: Result) -> bool:
    """Whether annealing could improve a result.

    It cannot edit classes or tables. If those explain too few pairs to be believed, it is still
    worth starting again without them.
    """
    is_believed = result.explained > tuning.NEARLY_ALL
    return mutation.suits(result.hypothesis if is_believed else starts.plain(result.problem))


class Search:
    """One run of the miner.

    Attributes:
      counts: how often each move lowered the cost.
    """

    def __init__(self, effort: Effort, without: Collection[str] = ()) -> None:
        self.effort, self.without = effort, without
        self.counts = collections.Counter[str]()
        self.results: list[Result] = []

    @property
    def best(self) -> Result:
        return min(self.results, key=lambda result: result.cost)

    def _moved(self, name: str, move: Move, state: State) -> bool:
        has_moved = name not in self.without and move(state)
        self.counts[name] += has_moved
        return has_moved

    def _descend(self, state: State, work: float, most_bits: float = math.inf) -> bool:
        """Applies the moves until none helps, and says whether that point was reached.

        It gives up after some work, or once the grammar alone has too many bits.
        """
        with self.effort.limited(work):
            while sum([self._moved(name, move, state) for name, move in MOVES.items()]):
                self.effort.report(1 - len(state.wrong) / len(state.examples))
                if state.size > most_bits:
                    return False
            self._moved("remove", lambda x: rules.remove(x, even_untried=True), state)
            self._moved("remove", words.forget, state)
            return True
        return False

    def _pursue(self, state: State, work: float, most_bits: float) -> bool:
        """Descends for as long as each slice of work goes well, and says whether that ended."""
        before, has_ended = math.inf, False
        has_frames = state.problem.is_rich(state.hypothesis)  # They are slow to read off.
        with self.effort.limited(math.inf if has_frames else max(work, tuning.START * 2 / 3)):
            while not has_ended and _goes_well(state, before):
                before = len(state.wrong)
                has_ended = self._descend(state, work * (3 if has_frames else 1), most_bits)
        return has_ended

    def _judged(self, state: State) -> Result:
        """Scores a state on the checked examples, even with no effort left, and keeps it."""
        problem, hypothesis = state.problem, state.hypothesis
        losses = [
            problem.prices.output_bits(hypothesis, x, problem.has_few) for x in problem.checked
        ]
        wrong = [x for x, loss in zip(problem.checked, losses, strict=True) if loss >= tuning.MISS]
        self.effort.done += sum(4 + len(example.command) for example in problem.checked)
        cost = state.size + sum(x.weight * y for x, y in zip(problem.checked, losses, strict=True))
        self.results.append(Result(cost, wrong, hypothesis, problem, state.examples))
        return self.results[-1]

    def _widened(self, result: Result) -> Result:
        """Adds counterexamples to the working set for as long as that gives a better result."""
        problem = result.problem
        while result.explained >= tuning.CLOSE / 2:
            if not (unseen := [x for x in result.wrong if x not in result.working_set]):
                break
            state = result.state(problem.sample(unseen, tuning.COUNTEREXAMPLES))
            state.force(restarts.with_guesses(state))
            before = len(state.wrong)
            self._descend(state, tuning.START / 2)
            if len(state.wrong) >= before or self._judged(state).cost >= result.cost:
                break
            result = self.results[-1]
        return result

    def _rebuild(self, state: State) -> bool:
        """Tears out a part and grows it again, until that has failed several times in a row."""
        before, failures, tried = state.hypothesis, 0, set[object]()
        with self.effort.limited(math.inf if state.problem.is_rich(before) else tuning.START):
            while failures < tuning.PATIENCE and (other := restarts.torn(state, tried)):
                self._pursue(other, tuning.SLICE, tuning.SLACK * state.cost)
                failures += 1
                if other.cost < state.cost - TOLERANCE:
                    vars(state).update(vars(other), barred=frozenset())
                    failures = 0
        return state.hypothesis is not before

    def _improve(self, state: State) -> Result:
        """Widens a state's working set and, if the result is promising, rebuilds parts of it."""
        is_solved = self.results and not self.best.wrong
        result = self._widened(self._judged(state))
        is_runner_up = tuning.NEARLY_ALL * result.cost < self.best.cost < result.cost - TOLERANCE
        is_hopeful = result is self.best or is_runner_up or not is_solved
        is_worth_it = is_hopeful and result.explained >= tuning.CLOSE
        if is_worth_it and self._moved("rebuild", self._rebuild, state := result.state()):
            result = min(result, self._widened(self._judged(state)), key=lambda x: x.cost)
        return result

    def _salvage(self, result: Result) -> None:
        """Rebuilds the best result after all, if it explained too little for `_improve` to try."""
        is_partial = tuning.CLOSE / 2 <= result.explained < tuning.CLOSE
        if is_partial and self._moved("rebuild", self._rebuild, state := result.state()):
            self._improve(state)

    def _anneal(self, problem: Problem, proposer: Proposer | None) -> None:
        """Anneals, in turn from a random start and from the best result, until that stops helping.

        It is worth more rounds where the pairs are few, or where some are not explained.
        """
        stale = 0
        for turn in itertools.count():
            best = self.best
            if stale >= tuning.PATIENCE * (problem.has_few + bool(best.wrong)):
                return
            mutations = mutation.Mutations(problem, trusts_guesses=turn % 3 != 1)
            is_fresh = not proposer and (stale % 2 or not mutation.suits(best.hypothesis))
            start = mutations.start() if is_fresh else best.hypothesis
            examples = problem.few(best.wrong)
            move = functools.partial(mutation.anneal, propose=proposer or mutations)
            if self._moved(
                "anneal", move, state := State(problem, start, examples, is_graded=True)
            ):
                state = State(
                    problem, state.hypothesis, dict.fromkeys([*examples, *best.working_set])
                )
                if not proposer and len(state.wrong) < (1 - tuning.CLOSE / 2) * len(state.examples):
                    self._descend(state, tuning.SLICE)
                if self._judged(state) is self.best and not proposer:
                    self._widened(self.best)
            stale = 0 if self.best.cost < best.cost - TOLERANCE else stale + 1

    def _explore(self, problem: Problem) -> bool:
        """Races the starts: each gets a little work, and then the better half gets more.

        It returns whether the search can stop. That is so if the best result has no miss and does
        not look patched, or if two starts end on the same misses among many pairs. Those misses
        are then taken for wrong labels.
        """
        examples, work, ends = problem.working_set(), tuning.SLICE, list[list[Example]]()
        states: Iterable[State] = (State(problem, x, examples) for x in starts.starts(problem))
        while states:
            unfinished = []
            for state in states:
                most_bits = tuning.SLACK * self.best.cost if self.results else math.inf
                has_ended = self._pursue(state, work, most_bits)
                if not has_ended and work < tuning.START and not self.effort.is_spent:
                    unfinished += [state] * (state.size <= most_bits)
                    continue
                ends.append((result := self._improve(state)).wrong)
                self.effort.count(0)
                is_repeated = ends.count(self.best.wrong) > 1 and result.explained > tuning.CLOSE
                is_flawless = not self.best.wrong and not _looks_patched(self.best.hypothesis)
                has_frames = problem.is_rich(self.best.hypothesis)
                is_flawless |= has_frames and self.best.explained > tuning.NEARLY_ALL
                if not problem.has_few and (is_repeated or is_flawless):
                    return True
            unfinished.sort(key=lambda state: state.cost)
            states, work = unfinished[: (len(unfinished) + 1) // 2], 3 * work
            if self.results and not self.best.wrong:
                states = [x for x in states if x.cost < tuning.SLACK * self.best.cost]
        return False

    def run(self, problems: Iterable[Problem], proposer: Proposer | None = None) -> Result | None:
        """The cheapest result, or None if the effort was spent before there was one."""
        with self.effort.limited(MOST_WORK):
            is_final = False
            for problem in problems:
                if proposer:
                    self._judged(State(problem, starts.plain(problem), problem.working_set()))
                    break
                with self.effort.limited(MOST_WORK * 2 / 3):
                    is_final = self._explore(problem)
                is_close = self.results and self.best.explained > tuning.CLOSE
                if is_close and self.best.hypothesis.cases:
                    break
            if self.results and not is_final and (proposer or _may_anneal(self.best)):
                self._anneal(self.best.problem, proposer)
            if self.results and not proposer:
                self._salvage(self.best)
        if self.results and not proposer:
            with self.effort.limited(2 * tuning.START):
                self._count_repeats()
        return self._finished(proposer is None) if self.results else None

    def _count_repeats(self) -> None:
        """Goes on from the best result with each pair counted as often as it occurs.

        This waits until the end, and is needed only if a repeated pair is missed. An explained pair
        costs nothing however often it occurs, and in an early grammar, which misses most pairs, a
        common pair would pay for a rule that only stores it.
        """
        best, problem = self.best, self.best.problem
        repeated = [x for x in problem.examples if x.count > 1]
        best = best._replace(hypothesis=rules.without_stored(best.hypothesis, repeated, problem))
        missed = best.hypothesis.unexplained(repeated)
        if commonest := heapq.nlargest(tuning.COUNTEREXAMPLES, missed, key=lambda x: x.count):
            problem.weigh(best.hypothesis)
            problem.checked = list(dict.fromkeys([*problem.checked, *commonest]))
            self._judged(state := best.state(commonest))
            del self.results[:-1]  # Their costs are without the weights.
            self._descend(state, tuning.START)
            self._improve(state)

    def _finished(self, may_mend: bool) -> Result:
        """Tidies up the best result.

        It learns from the few unchecked examples that are missed, drops what only one pair asks
        for, and orders the priorities that the pairs leave open.
        """
        result = self.best
        problem, checked = result.problem, set(result.problem.checked)
        with self.effort.limited():
            state = result.state()
            others = (x for x in problem.examples if x not in checked and may_mend)
            wrong = (x for x in others if state.loss(result.hypothesis, x) >= tuning.MISS)
            more = list(itertools.islice(wrong, tuning.WORKING_SET))
            if 0 < len(more) < tuning.WORKING_SET:
                problem.checked += more
                result = self._widened(self._judged(state))
            state = State(problem, result.hypothesis, problem.checked)
            self._moved("remove", words.copy_instead, state)
            if may_mend:
                self._moved("remove", outliers.straighten, state)
            self._moved("settle", priorities.settle, state)
            result = result._replace(hypothesis=state.hypothesis)
        return result
