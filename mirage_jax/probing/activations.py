"""Gathers the recordings of many steps into one padded array for each kind of activation."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.probing import taps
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


def spans(sizes: Iterable[int]) -> list[slice]:
    """Where parts of these sizes lie when they stand end to end."""
    edges = itertools.accumulate(sizes, initial=0)
    return list(itertools.starmap(slice, itertools.pairwise(edges)))


class Gatherer:
    """Fills arrays [rows, ..., positions, features]. Attention has keys for its features.

    Args:
      recorder: the network whose recordings will be added.
      kinds: the activations to keep.
      parts: the parts whose positions to keep. The keys are always those of all parts.
      present: for each part, which of its positions each row has: [rows, positions].
    """

    def __init__(
        self, recorder: Recorder, kinds: Iterable[str], parts: range, present: Sequence[np.ndarray]
    ) -> None:
        config, sizes = recorder.config, [x.shape[1] for x in present]
        self._keys = spans(sizes)
        self._queries = dict(zip(parts, spans(sizes[part] for part in parts), strict=True))
        self._present_GP = np.concatenate([present[part] for part in parts], axis=1)
        rows, positions = self._present_GP.shape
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
            self._arrays[kind] = np.zeros((rows, *shapes[kind]), np.float32)
        blocks = range(config.blocks)  # A lone one is broadcast.
        matrices = np.stack([recorder.params[f"blocks_{i}"]["out"]["kernel"] for i in blocks])
        self._out_by_head = matrices.reshape(len(blocks), config.heads, -1, config.width)

    def add(self, row_G: np.ndarray, recording: Recording) -> None:
        """Stores a recording in these rows."""
        for (kind, array), part in itertools.product(self._arrays.items(), self._queries):
            queries = array[..., self._queries[part], :]
            if kind == "attention":
                for keys, weights in zip(self._keys, recording.attention(part), strict=False):
                    _fill(queries[..., keys], row_G, weights)
            elif kind == "heads":
                _fill(queries, row_G, self._by_head(recording.activations("mixed", part)))
            elif (kind, part) != ("logits", GRAMMAR):
                _fill(queries, row_G, recording.activations(kind, part))

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays by kind, with zeros at the positions that a row lacks."""
        for array in self._arrays.values():
            np.moveaxis(array, -2, 1)[~self._present_GP] = 0
        return self._arrays

    def _by_head(self, mixed: np.ndarray) -> np.ndarray:
        """What each head adds to the residual stream."""
        apart = mixed.reshape(*mixed.shape[:-1], *self._out_by_head.shape[1:3])
        return apart.swapaxes(2, 3) @ self._out_by_head


def _fill(array: np.ndarray, row_G: np.ndarray, values: np.ndarray) -> None:
    """Writes values that may have fewer positions and keys than the array into some of its rows."""
    array[row_G, ..., : values.shape[-2], : values.shape[-1]] = values
