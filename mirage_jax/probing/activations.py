"""Gathers the recordings of many steps into one padded array for each kind of activation."""

import itertools
from collections.abc import Iterable

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.probing import taps
from mirage_jax.probing.probe_inputs import ProbeInputs
from mirage_jax.probing.recording import Recorder, Recording
from mirage_jax.probing.taps import PARTS
from mirage_jax.system1.network.transformer import GRAMMAR


def part_numbers(part: str | None) -> range:
    """The number of the part that is named, or those of all three."""
    if part is None:
        return range(len(PARTS))
    if part not in PARTS:
        raise InputError(f"unknown part {part!r}; choose {', '.join(PARTS)}")
    return range(PARTS.index(part), PARTS.index(part) + 1)


def _spans(sizes: Iterable[int]) -> list[slice]:
    """Where parts of these sizes lie when they stand end to end: 2 and 3 give 0:2 and 2:5."""
    edges = itertools.accumulate(sizes, initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


class Gatherer:
    """Fills an array [states, ..., positions, features] for each kind of activation.

    The features of attention are the keys of all three parts, whichever parts are kept.

    Args:
      recorder: the network whose recordings will be added.
      inputs: the states that it is run on.
      kinds: the activations to keep.
      parts: the parts whose positions to keep.

    Attributes:
      spans: where the grammar, the input and the output lie among all positions.
    """

    def __init__(
        self, recorder: Recorder, inputs: ProbeInputs, kinds: Iterable[str], parts: range
    ) -> None:
        config, present = recorder.config, inputs.present()
        sizes = [x.shape[1] for x in present]
        self.spans = _spans(sizes)
        self._queries = dict(zip(parts, _spans(sizes[part] for part in parts), strict=True))
        self._present_GP = np.concatenate([present[part] for part in parts], axis=1)
        # A row is stored at the first state that has it, and is copied to the others at the end.
        self._row_of_state = inputs.row_of_state
        _, self._first_state_G = np.unique(inputs.row_of_state, return_index=True)
        positions = self._present_GP.shape[1]
        tapped = {kind: taps.shape_of(kind, config) for kind in taps.KINDS}
        shapes = {
            "attention": (config.layers, config.heads, positions, sum(sizes)),
            **{kind: (layers, positions, width) for kind, (layers, width) in tapped.items()},
            "heads": (config.layers, config.heads, positions, config.width),
            "logits": (positions, config.vocab_size),
        }
        self._arrays = {}
        for kind in kinds:
            if not isinstance(kind, str) or kind not in shapes:
                raise InputError(f"unknown activation {kind!r}; choose {', '.join(shapes)}")
            self._arrays[kind] = np.zeros((len(inputs.states), *shapes[kind]), np.float32)
        blocks = range(config.blocks)  # The one block of a looped network serves every layer.
        matrices = np.stack([recorder.params[f"blocks_{i}"]["out"]["kernel"] for i in blocks])
        self._out_by_head = matrices.reshape(len(blocks), config.heads, -1, config.width)

    def add(self, recording: Recording) -> None:
        """Stores the activations of a recording's rows."""
        state_G = self._first_state_G[recording.row_G]
        for (kind, array), part in itertools.product(self._arrays.items(), self._queries):
            queries = array[..., self._queries[part], :]
            if kind == "attention":
                for keys, weights in zip(self.spans, recording.attention(part), strict=False):
                    _fill(queries[..., keys], state_G, weights)
            elif kind == "heads":
                _fill(queries, state_G, self._by_head(recording.activations("mixed", part)))
            elif (kind, part) != ("logits", GRAMMAR):
                _fill(queries, state_G, recording.activations(kind, part))

    def arrays(self) -> dict[str, np.ndarray]:
        """The finished arrays by kind, with zeros at the positions that a state lacks."""
        row_K, padding_K = np.nonzero(~self._present_GP)
        first_states = self._first_state_G[self._row_of_state].tolist()
        for array in self._arrays.values():
            np.moveaxis(array, -2, 1)[self._first_state_G[row_K], padding_K] = 0
            for state, first in enumerate(first_states):
                if state != first:  # One at a time, since indexing all would double the memory.
                    array[state] = array[first]
        return self._arrays

    def _by_head(self, mixed: np.ndarray) -> np.ndarray:
        """What each head adds to the residual stream."""
        apart = mixed.reshape(*mixed.shape[:-1], *self._out_by_head.shape[1:3])
        return apart.swapaxes(2, 3) @ self._out_by_head


def _fill(array: np.ndarray, state_G: np.ndarray, values: np.ndarray) -> None:
    """Writes the values of some states, which may have fewer positions and keys than the array."""
    array[state_G, ..., : values.shape[-2], : values.shape[-1]] = values
