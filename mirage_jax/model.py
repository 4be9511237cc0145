"""A trained System 1, as users call it."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mirage_jax import arguments
from mirage_jax.errors import InputError, StepError
from mirage_jax.files import PathLike
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize, decisions, loop
from mirage_jax.inference.commands import Command
from mirage_jax.inference.trace import Solution, State, Step
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.network.decoder import Decoder
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.training import checkpoints

if TYPE_CHECKING:  # These are imported where they are used, so that solving starts without them.
    from mirage_jax.probing.assignments import Assigned
    from mirage_jax.probing.interventions import Source
    from mirage_jax.probing.probes import Probe, Probes
    from mirage_jax.probing.recording import Intervention, Recorder

    States = Iterable[State | Assigned] | State | Assigned

_COMMANDS_PER_ROUND = 4096  # Bounds the memory of `solve_lazily`.


def _several(commands: Iterable[Command | State] | State) -> Iterable[Command | State]:
    return [commands] if isinstance(commands, str | State) else commands


class Model:
    """System 1 with its weights. `mirage_jax.load` makes one.

    Attributes:
      config: the network's shape and switches.
      decoder: what the loop calls to run the network.
    """

    decoder: decisions.Decode

    @arguments.checked
    def __init__(
        self,
        config: ModelConfig,
        params: Params,
        interventions: Iterable["Intervention"] = (),
        full_decoding: bool = False,
    ) -> None:
        self.config, self._interventions = config, tuple(interventions)
        self._full_decoding, self.params = full_decoding, params

    def __reduce__(self) -> tuple[Any, ...]:
        """A decoder belongs to the devices of one process, so a copy makes its own."""
        return type(self), (self.config, self.params, self._interventions, self._full_decoding)

    @property
    def params(self) -> Params:
        """The weights. Assigning others makes a new `decoder` that uses them."""
        return self._params

    @params.setter
    @arguments.checked
    def params(self, params: Params) -> None:
        self._params = params
        plain = Decoder(self.config, params, self._full_decoding)
        self.decoder = self._recorder() if self._interventions else plain

    @arguments.checked
    def solve(
        self,
        grammar: Grammar,
        commands: Iterable[Command | State] | State,
        *,
        max_steps: arguments.Count | None = None,
        merge: bool = True,
        atom_seed: arguments.Count | None = None,
        check: bool = True,
    ) -> list[Solution]:
        """Answers commands, or finishes states. One that fails gets an `error`; the rest go on.

        Args:
          grammar: the grammar that the network reads.
          commands: each as text, as a list of words, or as a `State`. A lone string is one command.
          max_steps: stops the loop early. It always ends, since each step removes a modifier.
          merge: whether states that look alike to the network are decoded only once.
          atom_seed: numbers the atoms at random, not by position. Nothing is merged then.
          check: whether an answer that differs from the grammar's becomes an error that names the
            wrong step. The answer is never replaced.
        """
        network = decisions.Network(self.decoder, self.config, merge, atom_seed)
        return list(loop.solve(network, grammar, _several(commands), max_steps, check))

    @arguments.checked
    def solve_lazily(
        self,
        grammar: Grammar,
        commands: Iterable[Command | State] | State,
        *,
        max_steps: arguments.Count | None = None,
        check: bool = True,
    ) -> Iterator[Solution]:
        """Like `solve`, but reads a few thousand commands ahead, and holds one answer at a time."""
        network, rest = decisions.Network(self.decoder, self.config), iter(_several(commands))
        parts = iter(lambda: list(itertools.islice(rest, _COMMANDS_PER_ROUND)), [])
        return (x for part in parts for x in loop.solve(network, grammar, part, max_steps, check))

    def start(self, grammar: Grammar, command: Command) -> State:
        """The state before the first step. Raises `InputError` for a bad command."""
        return State.start(grammar, command)

    @arguments.checked
    def step(self, state: State) -> Step:
        """Takes one step, unchecked. Raises `StepError` if the state is done or the step fails."""
        if state.done:
            raise StepError("the state is done: no modifier is left")
        slots = anonymize.Anonymizer(state.grammar, self.config).slots(state.shape)
        [naming] = decisions.Network(self.decoder, self.config).name([(slots, state.shape)])
        matches, _ = decisions.decide(state.grammar, state.shape, naming)
        try:
            return Step(state, state.apply(matches), naming.confidence)
        except InputError as error:  # No case holds, or a formula fails.
            raise StepError(str(error)) from None

    @arguments.checked
    def finish(self, state: State, *, check: bool = True) -> Solution:
        """Goes on from a state to the end. The check covers the steps from that state on."""
        return self.solve(state.grammar, [state], check=check)[0]

    def probe(self, state: "State | Assigned") -> "Probe":
        """The attention weights and hidden states of the step from `state`, with token labels."""
        from mirage_jax.probing import probes

        return probes.probe(self._recorder(), state)

    def probe_many(self, states: "States", *kinds: str, part: str | None = None) -> "Probes":
        """Takes a step from each state, and returns it with the stepper's labels, as arrays.

        Args:
          states: any number of states, under any grammars.
          *kinds: the activations to keep: "attention", "residual", "heads", "mixed", "queries",
            "keys", "values", "neurons", "mlp" or "logits". `docs/inside.md` gives their shapes.
          part: keeps only the positions of the "grammar", the "input" or the "output".
        """
        from mirage_jax.probing import probes

        return probes.probe_many(self._recorder(), states, kinds, part)

    def ablate(
        self,
        *sites: str,
        mean_over: "States | None" = None,
        part: str | None = None,
        positions: Iterable[int] | None = None,
    ) -> "Model":
        """Returns a model in which some activations are zero, in every step and every probe.

        Args:
          *sites: names such as "L0.H2" (layer 0, head 2), "L0.attention" (all its heads),
            "L0.mlp", "L0.residual_in" and "L0.residual_out".
          mean_over: in place of zero, uses the mean over these states. Each part has one mean,
            unless there are `positions`, which have one each.
          part: changes only the "grammar", the "input" or the "output".
          positions: changes only these positions, counted from the start of `part`.
        """
        from mirage_jax.probing import interventions

        added = interventions.ablations(self._recorder(), sites, mean_over, part, positions)
        return type(self)(self.config, self.params, (*self._interventions, *added))

    def patch(
        self,
        *sites: str,
        source: "Source",
        part: str | None = None,
        positions: Iterable[int] | None = None,
    ) -> "Model":
        """Returns a model in which some activations are those of this model's step from `source`.

        Each position of a part gets the value of the same position in the source, if the source
        has one. The other arguments are those of `ablate`.
        """
        from mirage_jax.probing import interventions

        added = interventions.patches(self._recorder(), sites, source, part, positions)
        return type(self)(self.config, self.params, (*self._interventions, *added))

    def _recorder(self) -> "Recorder":
        from mirage_jax.probing.recording import Recorder

        return Recorder(self.config, self.params, self._interventions)


@arguments.checked
def load(path: PathLike | None = None, *, full_decoding: bool = False) -> Model:
    """Loads shipped weights by name or from a directory.

    The names are "base", which is the default, "paper" and "paper_deep". The directory is a run,
    whose newest checkpoint is taken, or one step of a run. With `full_decoding`, the network
    verifies every step, and not only those whose draft is unsure.
    """
    checkpoint = checkpoints.load(path)
    return Model(checkpoint.config.model, checkpoint.params(), full_decoding=full_decoding)
