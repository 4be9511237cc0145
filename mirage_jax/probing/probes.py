"""What `probe` and `probe_many` return: the activations of steps, with their positions labelled."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.inference.trace import State
from mirage_jax.probing import activations
from mirage_jax.probing.assignments import Assigned, listed
from mirage_jax.probing.probe_inputs import ProbeInputs
from mirage_jax.probing.recording import Recorder
from mirage_jax.probing.taps import PARTS
from mirage_jax.system1.network.transformer import GRAMMAR, INPUT, OUTPUT

_BY_TOKEN = ("inputs", "outputs", "targets", "margins", "slots")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Probes:
    """The steps from many states, as arrays whose first axis is the state.

    A step is a sequence of P positions: grammar, input, output. Each part is padded with zeros to
    the longest of its kind, so the input and the output both have L positions.

    `Model.probe` gives the same for one state. Its arrays lack the first axis, and its `labels`
    are a tuple.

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
    labels: Any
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

    @property
    def parts(self) -> tuple[str, ...]:
        """The part that each position is in: "grammar", "input" or "output"."""
        spans = zip(PARTS, (self.grammar, self.input, self.output), strict=True)
        return tuple(name for name, span in spans for _ in range(span.start, span.stop))

    @property
    def attention(self) -> np.ndarray:
        """The attention weights: [states, layers, heads, P queries, P keys]."""
        return self["attention"]

    @property
    def hidden(self) -> np.ndarray:
        """The residual stream after each layer: [states, layers, P, width]."""
        return self["residual"][..., 1:, :, :]

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.activations:
            raise InputError(f"{name!r} was not recorded; name it in the call of probe_many")
        return self.activations[name]

    def __repr__(self) -> str:
        shapes = (f", {name}={list(x.shape)}" for name, x in self.activations.items())
        return f"Probes({len(self.states)} states{''.join(shapes)})"


Probe = Probes
"""What `Model.probe` returns."""


def probe_many(
    recorder: Recorder,
    states: Iterable[State | Assigned] | State | Assigned,
    kinds: Collection[str],
    part: str | None,
) -> Probes:
    """Takes a step from each state, and keeps these kinds of activation, in one part or in all."""
    inputs = ProbeInputs(listed(states), recorder.config, merge=not recorder.is_paired)
    recorder.check_reach(*(x.sum(axis=-1) for x in inputs.present()[:OUTPUT]))
    return record(recorder, inputs, kinds, part)


def probe(recorder: Recorder, state: State | Assigned) -> Probe:
    """Takes a step from one state, and keeps its attention and its residual stream."""
    found = probe_many(recorder, [state], ("attention", "residual"), part=None)
    return dataclasses.replace(
        found,
        labels=tuple(found.labels[0]),
        activations={kind: x[0] for kind, x in found.activations.items()},
        **{name: getattr(found, name)[0] for name in _BY_TOKEN},
    )


def record(
    recorder: Recorder, inputs: ProbeInputs, kinds: Collection[str], part: str | None
) -> Probes:
    """As `probe_many`, but it is no error if an intervention touches none of these states."""
    gatherer = activations.Gatherer(recorder, inputs, kinds, activations.part_numbers(part))
    tokens_GL = inputs.tokens_GL
    outputs_GL, margins_GL = np.zeros_like(tokens_GL), np.zeros(tokens_GL.shape, np.float32)
    for recording in recorder.record(inputs.grammars_KST, inputs.grammar_G, tokens_GL, kinds):
        gatherer.add(recording)
        place = recording.row_G, slice(recording.outputs_GN.shape[1])
        logits_GNV = recording.activations("logits", OUTPUT)
        of_name, of_copy = (
            np.take_along_axis(logits_GNV, x_GL[place][..., None], axis=-1)[..., 0]
            for x_GL in (inputs.names_GL, tokens_GL)
        )
        outputs_GL[place], margins_GL[place] = recording.outputs_GN, of_name - of_copy

    spans, row_of_state = gatherer.spans, inputs.row_of_state
    return Probes(
        states=inputs.states,
        grammar=spans[GRAMMAR],
        input=spans[INPUT],
        output=spans[OUTPUT],
        labels=inputs.labels(outputs_GL, spans),
        inputs=tokens_GL[row_of_state],
        outputs=outputs_GL[row_of_state],
        targets=inputs.targets()[row_of_state],
        margins=margins_GL[row_of_state],
        slots=inputs.slot_positions()[row_of_state],
        activations=gatherer.arrays(),
    )
