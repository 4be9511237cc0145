"""The record of the network's steps on one shape. A trace is built from it when one is read."""

import functools
import itertools
from collections.abc import Iterable
from typing import NamedTuple

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.matches import Match
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import decisions
from mirage_jax.inference.answer_check import AnswerCheck
from mirage_jax.inference.symbols import Alphabet, Symbols
from mirage_jax.inference.trace import History, Solution, State, Step


class _Steps(NamedTuple):
    """The matches of each step that could be taken, and the error of one that could not."""

    matches: list[list[Match]]
    error: str | None


class Derivation:
    """What the network did with a shape.

    Attributes:
      namings: its output in each step. The last may be one that failed.
    """

    def __init__(self, grammar: Grammar, alphabet: Alphabet, symbols: Symbols) -> None:
        self._grammar, self._alphabet, self._symbols = grammar, alphabet, symbols
        self.namings: list[decisions.Naming] = []

    @functools.cached_property
    def check(self) -> AnswerCheck:
        return self._check(self._steps.matches)

    def replay(self, command: str) -> History:
        """The trace of a command of this shape that has an answer."""
        return self._carry_out(State.start(self._grammar, command))[0]

    def solution(self, text: str, start: State, checked: bool) -> Solution:
        """Takes the steps on a state of this shape, and says what went wrong, if anything did."""
        (trace, state), failure = self._carry_out(start)
        error = failure or self._steps.error
        try:
            if not failure and not error and not state.done:
                error = f"unfinished after {len(trace)} step(s), at max_steps"
            elif checked and failure:
                so_far = self._check(self._steps.matches[: len(trace) + 1])
                error = so_far.blame_failure(failure, trace)
            elif checked:
                error = self.check.blame(error, trace) if error else self.check.wrong_answer(trace)
            return Solution(text, None if error else expand(state.answer), trace, error, state)
        except InputError as refusal:  # It is too long, or the rule for the whole command fails.
            return Solution(text, None, trace, str(refusal), state)

    @functools.cached_property
    def _steps(self) -> _Steps:
        shape, steps = self._alphabet.shape(self._symbols), []
        try:
            for naming in self.namings:
                matches, shape = decisions.decide(self._grammar, shape, naming)
                steps.append(matches)
        except StepError as error:
            return _Steps(steps, str(error))
        return _Steps(steps, None)

    def _check(self, steps: Iterable[list[Match]]) -> AnswerCheck:
        shape = self._alphabet.shape(self._symbols)
        return AnswerCheck(self._grammar, shape, list(itertools.chain(*steps)))

    def _carry_out(self, state: State) -> tuple[History, str | None]:
        """Takes the steps until a case or a formula fails, and then gives its error too."""
        trace: list[Step] = []
        try:
            for matches, naming in zip(self._steps.matches, self.namings, strict=False):
                trace.append(Step(state, state := state.apply(matches), naming.confidence))
        except InputError as failure:
            return History(tuple(trace), state), str(failure)
        return History(tuple(trace), state), None
