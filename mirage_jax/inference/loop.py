"""Algorithm 1: the network takes steps until only atoms are left.

The network never sees which atoms a command has, so the loop runs on shapes. The steps that it
took on a shape are then carried out on each command of that shape, one command at a time.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import split_words
from mirage_jax.inference import anonymize, decisions
from mirage_jax.inference.answer_check import AnswerCheck
from mirage_jax.inference.trace import Solution, State, Step

Command = str | Sequence[str]


@dataclasses.dataclass
class _Run:
    """The network's steps on one shape, and the error that ended them, if any."""

    grammar: Grammar
    start: Shape
    slots: anonymize.Slots
    steps: list[decisions.Decision] = dataclasses.field(default_factory=list)
    error: str | None = None

    @property
    def shape(self) -> Shape:
        return self.steps[-1].shape if self.steps else self.start

    @functools.cached_property
    def check(self) -> AnswerCheck:
        applied = [match for step in self.steps for match in step.matches]
        return AnswerCheck(self.grammar, self.start, applied)

    def advance(self, naming: decisions.Naming) -> None:
        try:
            self.steps.append(decisions.decide(self.grammar, self.shape, naming))
        except StepError as error:
            self.error = str(error)


class _Job(NamedTuple):
    """A command that could be read, and the run that takes it apart."""

    text: str
    state: State
    run: _Run


def solve(
    network: decisions.Network,
    grammar: Grammar,
    commands: Iterable[Command | State],
    max_steps: int | None,
    check: bool,
) -> Iterator[Solution]:
    """Advances all commands together, and then builds one solution at a time."""
    jobs = list(_jobs(network, grammar, commands))
    active = list({id(job.run): job.run for job in jobs if isinstance(job, _Job)}.values())
    for _ in itertools.islice(itertools.count(), max_steps):
        active = [run for run in active if any(run.shape) and not run.error]
        if not active:
            break
        namings = network.name([(run.slots, run.shape) for run in active])
        for run, naming in zip(active, namings, strict=True):
            run.advance(naming)
    for job in jobs:
        yield _solution(job, check) if isinstance(job, _Job) else job


def _jobs(
    network: decisions.Network, grammar: Grammar, commands: Iterable[Command | State]
) -> Iterator[_Job | Solution]:
    """Reads each command. One that the network cannot be given has its solution at once."""
    anonymizer = anonymize.Anonymizer(grammar, network.config)
    runs: dict[Shape, _Run] = {}
    for command in commands:
        state = None
        text = str(command) if isinstance(command, State) else " ".join(split_words(command))
        try:
            if isinstance(command, State):
                state = command if command.grammar is grammar else command.edit(grammar=grammar)
            else:
                state = State.start(grammar, text)
            shape = state.shape
            if not (network.merge and (run := runs.get(shape))):
                run = runs[shape] = _Run(grammar, shape, anonymizer.slots(shape))
            yield _Job(text, state, run)
        except InputError as error:
            yield Solution(text, None, error=str(error), state=state)


def _solution(job: _Job, check: bool) -> Solution:
    text, state, run = job
    trace: list[Step] = []
    for matches, _, confidence in run.steps:
        trace.append(Step(state, state := state.apply(matches), confidence))
    output, error = None, run.error
    try:
        if error:
            error = run.check.blame(error, trace) if check else error
        elif any(run.shape):
            error = f"unfinished after {len(trace)} step(s), at max_steps"
        elif not (check and (error := run.check.wrong_answer(trace))):
            output = expand(state.atoms)
    except InputError as too_large:
        error = str(too_large)
    return Solution(text, output, tuple(trace), error, state)
