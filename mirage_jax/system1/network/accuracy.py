"""Exact-match accuracy of the network on examples with known targets.

Greedy decoding reproduces a target exactly if, and only if, each of its tokens is the most likely
one after the true tokens before it. So one pass over the targets gives greedy accuracy.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1 import backend
from mirage_jax.system1.data.sequences import Batch, example_starts
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params

_ROWS_PER_PASS = 16


@functools.partial(jax.jit, static_argnums=0)
def _score(network: Transformer, params: Params, batch: Batch) -> tuple[jax.Array, jax.Array]:
    _, logits_GNV = network.bind({"params": params})(batch)
    targets_GN = batch.targets.tokens
    loss_GN = -jnp.take_along_axis(jax.nn.log_softmax(logits_GNV), targets_GN[..., None], -1)
    return logits_GNV.argmax(-1) != targets_GN, loss_GN[..., 0]


@backend.with_default_settings
def score(network: Transformer, params: Params, batch: Batch) -> tuple[np.ndarray, float]:
    """Says for each example, in order, whether it is exactly right. Also gives the mean loss."""
    batch = jax.device_get(batch)
    example_GN = np.asarray(batch.targets.example)
    rows, devices = len(example_GN), jax.local_devices()
    replicas = [jax.device_put(params, device) for device in devices]
    passes = []
    for i, first in enumerate(range(0, rows, _ROWS_PER_PASS)):
        row_G = np.arange(first, first + _ROWS_PER_PASS) % rows
        # A grammar with a single row serves all rows.
        part = jax.tree.map(lambda x, row_G=row_G: x[row_G] if len(x) == rows else x, batch)
        passes.append(_score(network, replicas[i % len(devices)], part))
    wrong_GN, loss_GN = (np.concatenate(xs)[:rows] for xs in zip(*passes, strict=True))
    real_GN = example_GN >= 0
    starts = np.flatnonzero(np.asarray(example_starts(jnp.asarray(example_GN)))[real_GN])
    return ~np.logical_or.reduceat(wrong_GN[real_GN], starts), float(loss_GN[real_GN].mean())
