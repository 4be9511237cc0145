"""What all stages of a search share: the moves, the descent that applies them, and its results."""

import collections
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.cost import carves, split_phrases
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.moves import (
    abstraction,
    cutting,
    folding,
    idle_words,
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
    "fold": folding.fold,
    "abstract": abstraction.abstract,
}
"""The moves of a descent, in the order in which a round tries them."""

SWITCHES = (*MOVES, "rebuild", "settle")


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

    def in_single_words(self) -> "Result":
        """The same, with each phrase of a pattern taken apart again, as a grammar has it."""
        old = self.hypothesis
        split = (
            x._replace(pattern=split_phrases(x.pattern)).on_level(
                *old.levels.get(x.pattern, x.level)
            )
            for x in old.rules
        )
        return self._replace(hypothesis=old.with_rules((), old.cases).with_rules(split))


def _goes_well(state: State, before: float) -> bool:
    """Whether the last slice of work, before which a state had `before` misses, earns another.

    A state that explains most of its examples, or has many word classes, only needs to lose one
    miss. Any other must lose a good share of them.
    """
    is_close = state.explained > tuning.CLOSE
    is_close |= state.problem.is_rich(state.hypothesis)
    return len(state.wrong) < before * (1 if is_close else tuning.PROGRESS)


class Climber:
    """Improves states, and keeps the results.

    Attributes:
      results: every hypothesis that was judged.
      counts: how often each move and stage lowered the cost.
    """

    def __init__(self) -> None:
        self.results: list[Result] = []
        self.counts = collections.Counter[str]()

    @property
    def best(self) -> Result:
        """The cheapest result, or one that misses no more pairs and carves up fewer arguments.

        A rule that carves often fits only because the parts of all pairs have one length.
        """
        cheapest = min(self.results, key=lambda result: result.cost)
        if cheapest.problem.has_few:
            return cheapest
        as_good = (x for x in self.results if len(x.wrong) <= len(cheapest.wrong))
        return min(
            as_good, key=lambda x: x.cost + tuning.CARVED * sum(map(carves, x.hypothesis.rules))
        )

    @property
    def least_cost(self) -> float:
        return self.best.cost if self.results else math.inf

    def moved(self, name: str, move: Move, state: State) -> bool:
        """Applies a move unless it is switched off, and says whether it changed the state."""
        has_moved = state.problem.allows(name) and move(state)
        self.counts[name] += has_moved
        return has_moved

    def descend(self, state: State, work: float, most_bits: float = math.inf) -> bool:
        """Applies the moves until none helps, and says whether that point was reached.

        It gives up after some work, or once the grammar alone has too many bits.
        """
        with state.effort.limited(work):
            while sum([self.moved(name, move, state) for name, move in MOVES.items()]):
                state.effort.report(state.explained)
                if state.size > most_bits:
                    return False
            self.moved("remove", lambda x: rules.remove(x, even_untried=True), state)
            self.moved("remove", words.forget, state)
            return True
        return False

    def pursue(self, state: State, work: float, most_bits: float) -> bool:
        """Descends for as long as each slice of work goes well, and says whether that ended."""
        before, has_ended = math.inf, False
        has_frames = state.problem.is_rich(state.hypothesis)  # They are slow to read off.
        with state.effort.limited(math.inf if has_frames else max(work, tuning.START * 2 / 3)):
            while not has_ended and _goes_well(state, before):
                before = len(state.wrong)
                has_ended = self.descend(state, work * (3 if has_frames else 1), most_bits)
        return has_ended

    def judged(self, state: State) -> Result:
        """Scores a state on the checked examples, even with no effort left, and keeps it."""
        problem, hypothesis = state.problem, state.hypothesis
        losses = [
            problem.prices.output_bits(hypothesis, x, problem.has_few) for x in problem.checked
        ]
        wrong = [x for x, loss in zip(problem.checked, losses, strict=True) if loss >= tuning.MISS]
        state.effort.done += sum(4 + len(example.command) for example in problem.checked)
        cost = state.size + sum(x.weight * y for x, y in zip(problem.checked, losses, strict=True))
        self.results.append(Result(cost, wrong, hypothesis, problem, state.examples))
        return self.results[-1]

    def widened(self, result: Result) -> Result:
        """Adds counterexamples to the working set for as long as that gives a better result.

        A round that mends a good share of them does not count towards any limit on work, so a large
        grammar has the time to grow.
        """
        problem = result.problem
        while result.explained >= tuning.CLOSE / 2:
            if not (unseen := [x for x in result.wrong if x not in result.working_set]):
                break
            state = result.state(problem.counterexamples(unseen))
            state.force(restarts.with_guesses(state))
            before, started = len(state.wrong), state.effort.done
            self.descend(state, tuning.START / 2)
            if len(state.wrong) >= before or self.judged(state).cost >= result.cost:
                break
            if result.explained > tuning.CLOSE and len(state.wrong) < tuning.NEARLY_ALL * before:
                state.effort.grant(state.effort.done - started)
            result = self.results[-1]
        return result

    def rebuild(self, state: State) -> bool:
        """Tears out a part and grows it again, until that has failed several times in a row."""
        before, failures, tried = state.hypothesis, 0, set[object]()
        with state.effort.limited(math.inf if state.problem.is_rich(before) else tuning.START):
            while failures < tuning.PATIENCE and (other := restarts.torn(state, tried)):
                self.pursue(other, tuning.SLICE, tuning.SLACK * state.cost)
                failures += 1
                if other.cost < state.cost - TOLERANCE:
                    vars(state).update(vars(other), barred=frozenset())
                    failures = 0
        return state.hypothesis is not before

    def improve(self, state: State) -> Result:
        """Widens a state's working set and, if the result is promising, rebuilds parts of it."""
        is_solved = self.results and not self.best.wrong
        result = self.widened(self.judged(state))
        is_runner_up = tuning.NEARLY_ALL * result.cost < self.best.cost < result.cost - TOLERANCE
        is_hopeful = result is self.best or is_runner_up or not is_solved
        is_worth_it = is_hopeful and result.explained >= tuning.CLOSE
        if is_worth_it and self.moved("rebuild", self.rebuild, state := result.state()):
            result = min(result, self.widened(self.judged(state)), key=lambda x: x.cost)
        return result
