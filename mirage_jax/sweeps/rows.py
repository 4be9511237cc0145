"""Packs token sequences into rows, on which System 1's trainer can train any Transformer."""

import dataclasses
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch, Packed

Tokens = tuple[list[int], list[int]]
"""An example's input and its output."""

ROW_LENGTHS = (36, 64)
"""The tokens of a row's inputs and of its outputs, unless some example needs more."""

_OPEN_ROWS = 8
_HELD_OUT_ROWS = 64


def first_fit(
    examples: Iterable[Tokens], lengths: Sequence[int] = ROW_LENGTHS
) -> list[list[Tokens]]:
    """Puts each example into one of the latest rows that has room for it."""
    rows: list[list[Tokens]] = []
    room: list[Sequence[int]] = []
    for example in examples:
        need = len(example[0]) + 1, len(example[1]) + 1
        recent = range(max(0, len(rows) - _OPEN_ROWS), len(rows))
        at = next((i for i in recent if room[i][0] >= need[0] and room[i][1] >= need[1]), len(rows))
        if at == len(rows):
            rows.append([])
            room.append(lengths)
        rows[at].append(example)
        room[at] = room[at][0] - need[0], room[at][1] - need[1]
    return rows


def as_batch(
    grammar_GST: np.ndarray, rows: Sequence[Sequence[Tokens]], lengths: Sequence[int] = ROW_LENGTHS
) -> Batch:
    """The rows as arrays, behind a grammar for each or one prompt for all."""
    sides = []
    for side, length in enumerate(lengths):
        tokens_GN = np.full((len(rows), length), vocab.PAD, np.int32)
        example_GN = np.full_like(tokens_GN, -1)
        for i, row in enumerate(rows):
            tokens = [token for example in row for token in (*example[side], vocab.EOS)]
            tokens_GN[i, : len(tokens)] = tokens
            example_GN[i, : len(tokens)] = [k for k, x in enumerate(row) for _ in (*x[side], 0)]
        sides.append(Packed._make((tokens_GN, example_GN)))
    return Batch._make((grammar_GST, *sides))


def take(batch: Batch, row_G: Any) -> Batch:
    """Some of the rows. A prompt that all share stays as it is."""
    grammar_GST = batch.grammar if len(batch.grammar) == 1 else jnp.asarray(batch.grammar)[row_G]
    return Batch(grammar_GST, *jax.tree.map(lambda x: jnp.asarray(x)[row_G], batch[1:]))


@dataclasses.dataclass(frozen=True, eq=False)
class DatasetTask:
    """Draws from fixed rows, and reports its progress on the first few.

    Attributes:
      spans: for each seed, the first of its own rows and their end. Without that, every seed has
        all rows but those first few.
    """

    title: str
    rows: Batch
    spans: Mapping[int, tuple[int, int]] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        digest = hashlib.sha256(b"".join(x.tobytes() for x in jax.tree.leaves(self.rows)))
        return f"{self.title} {digest.hexdigest()[:12]}"

    @property
    def _reported(self) -> int:
        return min(_HELD_OUT_ROWS, max(1, len(self.rows.inputs.tokens) // 4))

    def init(self) -> tuple[()]:
        return ()

    def init_for(self, seed: int) -> tuple[np.ndarray, ...]:
        return tuple(np.array(x, np.int32) for x in self.spans.get(seed, ()))

    def batch(
        self, state: Any, key: jax.Array, step: jax.Array, row_G: jax.Array
    ) -> tuple[Any, Batch]:
        first, stop = state or (self._reported, len(self.rows.inputs.tokens))

        def choose(row: jax.Array) -> jax.Array:
            return jax.random.randint(jax.random.fold_in(key, row), (), first, stop)

        return state, take(self.rows, jax.vmap(choose)(row_G))

    def weights(self, batch: Batch) -> jax.Array:
        return (batch.targets.example >= 0).astype(jnp.float32)

    def held_out(self) -> Batch:
        return take(self.rows, np.arange(self._reported))
