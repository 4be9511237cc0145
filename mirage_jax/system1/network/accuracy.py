"""Exact-match accuracy of the network on examples with known targets.

Greedy decoding reproduces a target exactly if, and only if, each of its tokens is the most likely
one after the true tokens before it. So one pass over the targets gives greedy accuracy.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1 import backend
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params

# The rows of one pass. On a CPU the networks share them, so that a pass stays in the cache.
_CPU_ROWS, _ACCELERATOR_ROWS = 16, 64


class Score(NamedTuple):
    """For each example, in order, whether it is exactly right; and the mean loss of a token."""

    right: np.ndarray
    loss: float


@functools.lru_cache
def _program(network: Transformer) -> Callable[[Params, Batch], tuple[jax.Array, jax.Array]]:
    """Says of each token whether it is wrong, and its loss, under each of some stacked weights."""

    def mistakes(params: Params, batch: Batch) -> tuple[jax.Array, jax.Array]:
        with backend.products_in(network.dtype):
            _, logits_GNV = network.bind({"params": params})(batch)
        targets_GN = batch.targets.tokens
        loss_GN1 = -jnp.take_along_axis(jax.nn.log_softmax(logits_GNV), targets_GN[..., None], -1)
        return logits_GNV.argmax(-1) != targets_GN, loss_GN1[..., 0]

    return jax.jit(jax.vmap(mistakes, (0, None)), compiler_options=backend.compiler_options())


@backend.with_default_settings
def score_each(network: Transformer, weights: Sequence[Params], batch: Batch) -> list[Score]:
    """Scores several sets of weights for one network, all in each call of one program."""
    batch, together = jax.device_get(batch), jax.tree.map(lambda *xs: np.stack(xs), *weights)
    example_GN = np.asarray(batch.targets.example)
    rows, replicas = len(example_GN), [jax.device_put(together, x) for x in jax.local_devices()]
    at_once = _ACCELERATOR_ROWS if backend.on_accelerator() else max(1, _CPU_ROWS // len(weights))
    passes = []
    for i, first in enumerate(range(0, rows, at_once)):
        row_G = np.arange(first, first + at_once) % rows
        # A grammar with a single row serves all rows.
        part = jax.tree.map(lambda x, row_G=row_G: x[row_G] if len(x) == rows else x, batch)
        passes.append(_program(network)(replicas[i % len(replicas)], part))
    wrong, losses = (np.concatenate(xs, axis=1)[:, :rows] for xs in zip(*passes, strict=True))
    real_GN = example_GN >= 0
    starts = np.flatnonzero(np.diff(example_GN, prepend=-1)[real_GN])
    return [
        Score(~np.logical_or.reduceat(wrong_GN[real_GN], starts), float(loss_GN[real_GN].mean()))
        for wrong_GN, loss_GN in zip(wrong, losses, strict=True)
    ]


def score(network: Transformer, params: Params, batch: Batch) -> Score:
    """`score_each` for one set of weights."""
    return score_each(network, [params], batch)[0]
