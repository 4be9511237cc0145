"""A trained System 1, and the loop around it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mirage_jax.errors import CheckpointError, InputError, StepError
from mirage_jax.files import PathLike
from mirage_jax.grammar.tree import Atom, expand
from mirage_jax.grammar.types import Grammar, split_words
from mirage_jax.inference import anonymize, decisions, probing
from mirage_jax.inference.trace import Solution, State, Step
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import tasks
from mirage_jax.system1.network.decoder import Decoder
from mirage_jax.system1.network.transformer import Params
from mirage_jax.system1.training import checkpoints

Command = str | Sequence[str]

_COMMANDS_PER_ROUND = 4096  # Bounds the memory of `solve_lazily`.


class _Network:
    """The network under one grammar, for one call of the loop."""

    def __init__(self, model: "Model", grammar: Grammar, merge: bool, seed: int | None) -> None:
        self._decoder, self._grammar = model.decoder, grammar
        self._grammar_ST = anonymize.grammar_tokens(grammar, model.config)
        self._rng = None if seed is None else np.random.default_rng(seed)
        self._merge = merge and seed is None

    def decide(self, states: Sequence[State]) -> list[decisions.Decision]:
        patterns = [anonymize.pattern(self._grammar, state.items) for state in states]
        if not self._merge:
            return self._decode(patterns)
        distinct = list(dict.fromkeys(patterns))
        answers = dict(zip(distinct, self._decode(distinct), strict=True))
        return [answers[pattern] for pattern in patterns]

    def _decode(self, patterns: Sequence[anonymize.Pattern]) -> list[decisions.Decision]:
        tokens, sizes = anonymize.input_tokens(patterns, self._rng)
        decoded = self._decoder(self._grammar_ST, tokens, sizes)
        edges = [0, *np.cumsum(sizes).tolist()]
        confidences = np.exp(np.add.reduceat(decoded.log_probs, edges[:-1])).tolist()
        inputs, outputs = tokens.tolist(), decoded.tokens.tolist()
        return [
            decisions.read(self._grammar, inputs[start:end], outputs[start:end], confidence)
            for (start, end), confidence in zip(itertools.pairwise(edges), confidences, strict=True)
        ]


class _Job:
    """One command in the loop."""

    __slots__ = ("error", "state", "text", "trace")

    def __init__(self, grammar: Grammar, command: Command | State) -> None:
        self.trace: list[Step] = []
        self.error: str | None = None
        self.state: State | None = None
        self.text = ""
        try:
            if isinstance(command, State):
                self.text = str(command)
                self.state = (
                    command if command.grammar is grammar else command.edit(grammar=grammar)
                )
            else:
                self.text = " ".join(words := split_words(command))
                self.state = State.start(grammar, words)
        except InputError as error:
            self.error = str(error)

    def advance(self, decision: decisions.Decision) -> None:
        assert self.state is not None
        try:
            after = decisions.apply(self.state, decision)
            self.trace.append(Step(self.state, after, decision.confidence))
            self.state = after
        except StepError as error:
            self.error = str(error)

    def solution(self) -> Solution:
        output = None
        if self.state and not self.error:
            try:
                if not self.state.done:
                    raise InputError(f"unfinished after {len(self.trace)} step(s), at max_steps")
                output = expand([item for item in self.state.items if isinstance(item, Atom)])
            except InputError as error:
                self.error = str(error)
        return Solution(self.text, output, tuple(self.trace), self.error, self.state)


class Model:
    """System 1 with its weights. `mirage_jax.load` makes one."""

    def __init__(self, config: ModelConfig, params: Params) -> None:
        self.config, self.params = config, params
        self.decoder = Decoder(config, params)

    def solve(
        self,
        grammar: Grammar,
        commands: Iterable[Command | State],
        *,
        max_steps: int | None = None,
        merge: bool = True,
        atom_seed: int | None = None,
    ) -> list[Solution]:
        """Answers commands, or finishes states. One that fails gets an `error`; the rest go on.

        Args:
          grammar: the grammar that the network reads.
          commands: each as text, as a list of words, or as a `State`.
          max_steps: stops the loop early. It always ends, since each step removes a modifier.
          merge: whether states that look alike to the network are decoded only once.
          atom_seed: numbers the atoms at random, not by position. Nothing is merged then.
        """
        if isinstance(commands, str):
            commands = [commands]
        network = _Network(self, grammar, merge, atom_seed)
        jobs = active = [_Job(grammar, command) for command in commands]
        for _ in itertools.islice(itertools.count(), max_steps):
            active = [job for job in active if job.state and not (job.error or job.state.done)]
            if not active:
                break
            states = [job.state for job in active if job.state]
            for job, decision in zip(active, network.decide(states), strict=True):
                job.advance(decision)
        return [job.solution() for job in jobs]

    def solve_lazily(
        self, grammar: Grammar, commands: Iterable[Command], *, max_steps: int | None = None
    ) -> Iterator[Solution]:
        """Like `solve`, but holds only a few thousand traces at a time."""
        rest = iter(commands)
        while part := list(itertools.islice(rest, _COMMANDS_PER_ROUND)):
            yield from self.solve(grammar, part, max_steps=max_steps)

    def start(self, grammar: Grammar, command: Command) -> State:
        """The state before the first step. Raises `InputError` for a bad command."""
        return State.start(grammar, command)

    def step(self, state: State) -> Step:
        """Takes one step. Raises `StepError` if the state is done or the network fails."""
        if state.done:
            raise StepError("the state is done: no modifier is left")
        [decision] = _Network(self, state.grammar, False, None).decide([state])
        return Step(state, decisions.apply(state, decision), decision.confidence)

    def finish(self, state: State) -> Solution:
        """Goes on from a state to the end."""
        return self.solve(state.grammar, [state])[0]

    def probe(self, state: State) -> probing.Probe:
        """The attention weights and hidden states of the step from `state`, with token labels."""
        return probing.probe(self.config, self.params, self.decoder, state)


def load(path: PathLike | None = None) -> Model:
    """Loads the shipped checkpoint, a run's newest one, or one step's directory."""
    checkpoint = checkpoints.load(path)
    if not checkpoint.task.startswith(tasks.META_TASK):
        raise CheckpointError(f"{checkpoint.path}: trained on {checkpoint.task}, not as System 1")
    return Model(checkpoint.config.model, checkpoint.params())
