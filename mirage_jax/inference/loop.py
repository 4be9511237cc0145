"""Algorithm 1: the network takes steps until only atoms are left.

The network never sees which atoms a command has, so the loop runs on shapes. The steps that it took
on an outline add up to one plan, which each command fills in. Where they have no plan, they are
applied to each command. A trace is built only when someone reads it, and to explain an error.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.grammar import outlines, tokens
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.inference import decisions
from mirage_jax.inference.answer_check import AnswerCheck
from mirage_jax.inference.shape_graph import Node, Path, ShapeGraph
from mirage_jax.inference.trace import Solution, State, Step, untraced_solution

Command = str | Sequence[str]
Source = outlines.Outline | State


class _Job(NamedTuple):
    """A command that could be read: as an outline and its fillings, unless it came as a state."""

    text: str
    start: Node
    source: Source
    fillings: Words = ()


def solve(
    network: decisions.Network,
    grammar: Grammar,
    commands: Iterable[Command | State],
    max_steps: int | None,
    check: bool,
) -> Iterator[Solution]:
    """Advances all commands together, and then builds one solution at a time."""
    graph = ShapeGraph(network, grammar, max_steps)

    def add(source: Source) -> Node:
        return graph.add(source.shape)

    jobs = list(_jobs(grammar, commands, functools.cache(add) if network.merge else add))
    graph.grow()
    answers, path_from = _Answers(grammar, max_steps, check), functools.cache(graph.path)
    for job in jobs:
        yield answers.solution(job, path_from(job.start)) if isinstance(job, _Job) else job


def _jobs(
    grammar: Grammar, commands: Iterable[Command | State], add: Callable[[Source], Node]
) -> Iterator[_Job | Solution]:
    """Reads each command. One that the network cannot be given has its solution at once."""
    read = outlines.reader(grammar)
    for command in commands:
        text = state = outline = None
        try:
            if isinstance(command, State):
                text = str(command)
                state = command if command.grammar is grammar else command.edit(grammar=grammar)
                yield _Job(text, add(state), state)
            else:
                words = split_words(arguments.as_text(command, "command"))
                text = " ".join(words)
                outline, fillings = read(tokens.phrases(grammar, words))
                yield _Job(text, add(outline), outline, fillings)
        except InputError as error:
            text = f"{command!r:.200}" if text is None else text
            state = State.start(grammar, text) if outline else state
            yield Solution(text, None, error=str(error), state=state)


class _Answers:
    """Turns paths into solutions. Commands that took the same steps share a check and a plan."""

    def __init__(self, grammar: Grammar, max_steps: int | None, checked: bool) -> None:
        self._grammar, self._max_steps, self._checked = grammar, max_steps, checked
        self._check = functools.cache(functools.partial(AnswerCheck, grammar))
        self._plans: dict[object, outlines.AnswerPlan | None] = {}

    def solution(self, job: _Job, path: Path) -> Solution:
        text, start, source, fillings = job
        if isinstance(source, outlines.Outline):
            if plan := self._plan(source, path):
                return untraced_solution(text, plan.fill(fillings), path.replay)
            if self._is_sound(start.shape, path):
                with contextlib.suppress(InputError):  # The trace below shows where it arises.
                    return untraced_solution(text, self._evaluate(text, path), path.replay)
        (trace, state), failure = path.carry_out(source if isinstance(source, State) else text)
        try:
            if failure and self._checked:
                check = self._check(start.shape, path.rewrites[: len(trace) + 1])
                failure = check.blame_failure(failure, trace)
            error = failure or self._error(start.shape, path, trace)
            return Solution(text, None if error else expand(state.atoms), trace, error, state)
        except InputError as too_large:
            return Solution(text, None, trace, str(too_large), state)

    def _is_sound(self, start: Shape, path: Path) -> bool:
        """Whether the steps finish the command and, if they are checked, build the right tree."""
        if any(path.end.shape):
            return False
        if not self._checked or all(step.follows_rule for step in path.rewrites):
            return True
        return self._check(start, path.rewrites).same_tree

    def _plan(self, outline: outlines.Outline, path: Path) -> outlines.AnswerPlan | None:
        """The answer to all of the outline's commands, if they share one."""
        key = outline, path.rewrites
        if key not in self._plans:
            sound = self._is_sound(outline.shape, path)
            self._plans[key] = outline.plan(path.matches) if sound else None
        return self._plans[key]

    def _evaluate(self, text: str, path: Path) -> Words:
        read = tokens.read_command(self._grammar, text)
        return expand(tokens.evaluate(self._grammar, read, path.matches))

    def _error(self, start: Shape, path: Path, trace: Sequence[Step]) -> str | None:
        if any(path.end.shape) and len(trace) == self._max_steps:
            return f"unfinished after {len(trace)} step(s), at max_steps"
        if not self._checked:
            return path.end.error
        check = self._check(start, path.rewrites)
        return check.blame(path.end.error, trace) if path.end.error else check.wrong_answer(trace)
