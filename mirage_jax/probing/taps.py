"""The network as a pure function that also returns its activations.

The Transformer passes each activation through a *tap*, a function that may read or replace it.
"""

import collections
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.network.transformer import PROJECTED, Transformer
from mirage_jax.system1.network.weights import Params

PARTS = ("grammar", "input", "output")
_PASSES = ("read_grammar", "read_input", "predict")  # The Transformer's method for each part.

KINDS = ("residual", *PROJECTED, "mixed", "neurons", "mlp")
"""The activations that can be changed, in the order in which a layer computes them."""

Activations = dict[str, jax.Array]
"""What one pass computed, by kind: [rows, layers, ..., positions, features]."""

Change = Callable[[str, int, jax.Array], jax.Array]
"""From an activation's kind, layer and value [rows, positions, features] to the value to use."""


def shape_of(kind: str, config: ModelConfig) -> tuple[int, int]:
    """How many layers and features a kind of activation has.

    With 4 layers of width 64, "mlp" has (4, 64). "residual" has (5, 64), since it counts what
    enters each layer and also what leaves the last.
    """
    return config.layers + (kind == "residual"), config.width * (4 if kind == "neurons" else 1)


@backend.with_exact_products
def tapped(
    config: ModelConfig, part: int, params: Params, change: Change, *inputs: Any
) -> tuple[Any, Activations]:
    """Runs the Transformer's pass over one part, and returns its result with its activations."""
    seen = collections.defaultdict(list)
    rows = len(jax.tree.leaves(inputs[-1])[0])

    def tap(kind: str, layer: int, x: jax.Array) -> jax.Array:
        if kind == "attention":
            seen[kind].append(x.squeeze(axis=2))  # A row is a single block.
            return x
        by_position = x.swapaxes(1, 2) if kind in PROJECTED else x
        x_GNF = change(kind, layer, by_position.reshape(rows, -1, shape_of(kind, config)[1]))
        seen[kind].append(x_GNF)
        by_position = x_GNF.reshape(by_position.shape)
        return by_position.swapaxes(1, 2) if kind in PROJECTED else by_position

    network = Transformer(config, windows="whole", tap=tap)
    result = network.apply({"params": params}, *inputs, method=_PASSES[part])
    return result, {kind: jnp.stack(layers, axis=1) for kind, layers in seen.items()}


@backend.with_default_settings
@arguments.checked
def forward(
    config: ModelConfig,
    params: Params,
    batch: Batch,
    added: Mapping[tuple[str, str], Any] | None = None,
) -> tuple[jax.Array, dict[tuple[str, str], jax.Array]]:
    """Runs the network on a batch, as a pure function for `jax.grad`, `jax.vmap` and `jax.jit`.

    Args:
      config: a model's `config`. It is a static argument under `jax.jit`.
      params: a model's `params`.
      batch: from `encode` or `sample_batches`, or one row of such a batch. Each output position
        reads the batch's targets before it, as in training.
      added: arrays to add to some activations, under their keys and in their shapes. The gradient
        with respect to an array of zeros is that with respect to the activation.

    Returns:
      The logits at the output positions, [rows, positions, vocabulary], and the activations by
      part and kind, as in `activations["input", "mlp"]`.
    """
    added = dict(added or {})
    for key in added.keys() - {(part, kind) for part in PARTS for kind in KINDS}:
        raise InputError(
            f"nothing can be added to {key!r:.80}; a key is a part ({', '.join(PARTS)}) and a kind "
            f"({', '.join(KINDS)})"
        )
    return _forward(config, params, batch, added)


# It takes no options for the compiler, since JAX refuses them inside a caller's own `jit`.
@functools.partial(jax.jit, static_argnums=0)
def _forward(
    config: ModelConfig, params: Params, batch: Batch, added: dict[tuple[str, str], jax.Array]
) -> tuple[jax.Array, dict[tuple[str, str], jax.Array]]:
    leading = batch.inputs.tokens.shape[:-1]  # A single row has no such axis.
    batch = jax.tree.map(lambda x: x.reshape(-1, *x.shape[len(leading) :]), batch)
    grammar_GST = jnp.broadcast_to(batch.grammar, (math.prod(leading), *batch.grammar.shape[1:]))
    activations = {}

    def run(part: str, *inputs: Any) -> Any:
        def add(kind: str, layer: int, x_GNF: jax.Array) -> jax.Array:
            if (extra := added.get((part, kind))) is None:
                return x_GNF
            shape = (*leading, shape_of(kind, config)[0], *x_GNF.shape[1:])
            if jnp.shape(extra) != shape:
                raise InputError(f"added[{part!r}, {kind!r}] is {jnp.shape(extra)}, not {shape}")
            return x_GNF + extra[..., layer, :, :].reshape(x_GNF.shape)

        result, seen = tapped(config, PARTS.index(part), params, add, *inputs)
        activations.update({(part, kind): x for kind, x in seen.items()})
        return result

    context = run("grammar", grammar_GST)
    context, activations["input", "logits"] = run("input", context, batch.inputs)
    logits_GNV = run("output", context, batch.targets)
    return jax.tree.map(lambda x: x.reshape(*leading, *x.shape[1:]), (logits_GNV, activations))
