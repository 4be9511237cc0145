"""A look inside steps: activations, with a label for each position and the stepper's verdict."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.inference.trace import State
from mirage_jax.probing import activations
from mirage_jax.probing.assignments import Assigned, listed
from mirage_jax.probing.probe_inputs import ProbeInputs
from mirage_jax.probing.recording import Recorder
from mirage_jax.system1.network.transformer import GRAMMAR, INPUT, OUTPUT


@dataclasses.dataclass(frozen=True)
class Probe:
    """One step, seen as a single sequence of P positions: grammar, input, output.

    Attributes:
      labels: the word at each position. An output position bears what it writes.
      parts: "grammar", "input" or "output" for each position.
      attention: the weights, [layers, heads, P queries, P keys].
      hidden: the residual stream after each layer, [layers, P, width].
    """

    labels: tuple[str, ...]
    parts: tuple[str, ...]
    attention: np.ndarray
    hidden: np.ndarray


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Probes:
    """The steps from many states, as arrays whose first axis is the state.

    A step is a sequence of P positions: grammar, input, output. Each part is padded with zeros to
    the longest of its kind, so the input and the output both have L positions.

    Attributes:
      states: the states, in the order of the first axis.
      grammar: the grammar's positions, as a slice of the P.
      input: the input's positions.
      output: the output's positions.
      labels: the word at each position, and "" at padding: [states, P].
      inputs: the tokens that the network read, as indices of `config.vocabulary`: [states, L].
      outputs: the tokens that it wrote: [states, L].
      targets: the tokens that the stepper would write: [states, L].
      margins: the logit of a keyword's name minus that of its copy, and 0 elsewhere: [states, L].
      slots: the position in the grammar that holds a keyword, and -1 elsewhere: [states, L].
      activations: those that were asked for, by name. `probes[name]` gives one.
    """

    states: tuple[State, ...]
    grammar: slice
    input: slice
    output: slice
    labels: np.ndarray
    inputs: np.ndarray
    outputs: np.ndarray
    targets: np.ndarray
    margins: np.ndarray
    slots: np.ndarray
    activations: Mapping[str, np.ndarray]

    @property
    def settled(self) -> np.ndarray:
        """Marks the keywords that the stepper names: [states, L]."""
        return self.targets != self.inputs

    @property
    def correct(self) -> np.ndarray:
        """Marks the states on which the network wrote exactly what the stepper would."""
        return (self.outputs == self.targets).all(axis=-1)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.activations:
            raise InputError(f"{name!r} was not recorded; name it in the call of probe_many")
        return self.activations[name]

    def __repr__(self) -> str:
        shapes = (f", {name}={list(x.shape)}" for name, x in self.activations.items())
        return f"Probes({len(self.states)} states{''.join(shapes)})"


def _margins(logits_GNV: np.ndarray, names_GL: np.ndarray, copies_GL: np.ndarray) -> np.ndarray:
    rows, length = logits_GNV.shape[:2]
    place = np.arange(rows)[:, None], np.arange(length)
    return logits_GNV[*place, names_GL[:, :length]] - logits_GNV[*place, copies_GL[:, :length]]


def probe_many(
    recorder: Recorder, states: Iterable[State | Assigned], kinds: Collection[str], part: str | None
) -> Probes:
    """Takes a step from each state, and keeps these kinds of activation, in one part or in all."""
    inputs = ProbeInputs(listed(states), recorder.config, merge=not recorder.is_paired)
    recorder.check_reach(*(x.sum(axis=-1) for x in inputs.present()[:OUTPUT]))
    return record(recorder, inputs, kinds, part)


def record(
    recorder: Recorder, inputs: ProbeInputs, kinds: Collection[str], part: str | None
) -> Probes:
    """As `probe_many`, but the interventions need not touch these states."""
    states, present, tokens_GL = inputs.states, inputs.present(), inputs.tokens_GL
    gatherer = activations.Gatherer(recorder, kinds, activations.part_numbers(part), present)
    outputs_GL, margins_GL = np.zeros_like(tokens_GL), np.zeros(tokens_GL.shape, np.float32)
    for recording in recorder.record(inputs.grammars_KST, inputs.grammar_G, tokens_GL, kinds):
        row_G, used = recording.row_G, slice(recording.outputs_GN.shape[1])
        gatherer.add(row_G, recording)
        outputs_GL[row_G, used] = recording.outputs_GN
        margins_GL[row_G, used] = _margins(
            recording.activations("logits", OUTPUT), inputs.names_GL[row_G], tokens_GL[row_G]
        )

    def by_state(by_row: np.ndarray) -> np.ndarray:
        return by_row if len(by_row) == len(states) else by_row[inputs.row_of_state]

    spans = activations.spans(x.shape[1] for x in present)
    return Probes(
        states=states,
        grammar=spans[GRAMMAR],
        input=spans[INPUT],
        output=spans[OUTPUT],
        labels=inputs.labels(outputs_GL, spans),
        inputs=by_state(tokens_GL),
        outputs=by_state(outputs_GL),
        targets=by_state(inputs.targets()),
        margins=by_state(margins_GL),
        slots=by_state(inputs.slot_positions()),
        activations={kind: by_state(array) for kind, array in gatherer.arrays().items()},
    )


def probe(recorder: Recorder, state: State | Assigned) -> Probe:
    """The step from one state, which needs no padding."""
    found = probe_many(recorder, [state], ("attention", "residual"), part=None)
    [labels], [attention], [residual] = found.labels, found["attention"], found["residual"]
    spans = zip(activations.PARTS, (found.grammar, found.input, found.output), strict=True)
    parts = tuple(name for name, span in spans for _ in labels[span])
    return Probe(tuple(labels), parts, attention, residual[1:])
