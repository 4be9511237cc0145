"""Algorithm 1: the network takes steps until only atoms are left.

The network never sees which atoms a command has, so the loop runs on shapes. The steps that it took
on an outline add up to one plan, which each command fills in. They are carried out one by one only
for a trace that someone reads, for a long answer, and to explain an error.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.inference import decisions, outlines
from mirage_jax.inference.answer_check import AnswerCheck
from mirage_jax.inference.shape_graph import Edge, Node, Rewrite, ShapeGraph
from mirage_jax.inference.trace import History, Solution, State, Step, untraced_solution

Command = str | Sequence[str]


@dataclasses.dataclass
class _Run:
    """The network's steps from one start. Its properties are read once the graph has grown."""

    grammar: Grammar
    max_steps: int | None
    checked: bool
    start: Node
    outline: outlines.Outline | None

    @functools.cached_property
    def steps(self) -> list[Edge]:
        return list(itertools.islice(self.start.path(), self.max_steps))

    @property
    def end(self) -> Node:
        return self.steps[-1].target if self.steps else self.start

    @property
    def rewrites(self) -> tuple[Rewrite, ...]:
        return tuple([step.rewrite for step in self.steps])

    @functools.cached_property
    def check(self) -> AnswerCheck:
        return AnswerCheck(self.grammar, self.start.shape, self.rewrites)

    @functools.cached_property
    def plan(self) -> outlines.AnswerPlan | None:
        """The answer to every command of the outline, or None if each needs its trace."""
        if not self.outline or any(self.end.shape) or (self.checked and not self.check.same_tree):
            return None
        return self.outline.plan(self.rewrites)

    def replay(self, command: str | State) -> History:
        state = command if isinstance(command, State) else State.start(self.grammar, command)
        trace = []
        for rewrite, confidence, _ in self.steps:
            trace.append(Step(state, state := state.apply(rewrite.matches), confidence))
        return History(tuple(trace), state)

    def error(self, trace: Sequence[Step]) -> str | None:
        if any(self.end.shape) and len(trace) == self.max_steps:
            return f"unfinished after {len(trace)} step(s), at max_steps"
        if not self.checked:
            return self.end.error
        if self.end.error:
            return self.check.blame(self.end.error, trace)
        return self.check.wrong_answer(trace)


class _Job(NamedTuple):
    """A command that could be read, and the run that takes it apart.

    Attributes:
      state: where it starts, if it was given as a state.
      fillings: the actions in the blanks of its outline, if it was given as text.
    """

    text: str
    run: _Run
    state: State | None
    fillings: Words


def solve(
    network: decisions.Network,
    grammar: Grammar,
    commands: Iterable[Command | State],
    max_steps: int | None,
    check: bool,
) -> Iterator[Solution]:
    """Advances all commands together, and then builds one solution at a time."""
    graph = ShapeGraph(network, grammar)

    def run_from(start: State | outlines.Outline) -> _Run:
        outline = None if isinstance(start, State) else start
        return _Run(grammar, max_steps, check, graph.add(start.shape), outline)

    jobs = list(_jobs(grammar, commands, functools.cache(run_from) if network.merge else run_from))
    graph.grow(max_steps)
    for job in jobs:
        yield _solution(job) if isinstance(job, _Job) else job


def _jobs(
    grammar: Grammar,
    commands: Iterable[Command | State],
    run_from: Callable[[State | outlines.Outline], _Run],
) -> Iterator[_Job | Solution]:
    """Reads each command. One that the network cannot be given has its solution at once."""
    read = outlines.reader(grammar)
    for command in commands:
        state = outline = None
        try:
            if isinstance(command, State):
                text = str(command)
                state = command if command.grammar is grammar else command.edit(grammar=grammar)
                yield _Job(text, run_from(state), state, ())
            else:
                text = " ".join(words := split_words(command))
                outline, fillings = read(words)
                yield _Job(text, run_from(outline), None, fillings)
        except InputError as error:
            state = State.start(grammar, text) if outline else state
            yield Solution(text, None, error=str(error), state=state)


def _solution(job: _Job) -> Solution:
    text, run, start, fillings = job
    if plan := run.plan:
        return untraced_solution(text, plan.fill(fillings), functools.partial(run.replay, text))
    trace, state = run.replay(start or text)
    try:
        if error := run.error(trace):
            return Solution(text, None, trace, error, state)
        return Solution(text, expand(state.atoms), trace, None, state)
    except InputError as too_large:
        return Solution(text, None, trace, str(too_large), state)
