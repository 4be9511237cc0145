"""The decoder-only Transformer.

It reads `grammar, input, output` as one sequence under one set of weights. No part sees a later
one, so each is a pass of its own, and leaves keys and values for the next. That is what lets many
examples share a grammar, and lets the decoder repeat only the last pass.
"""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import chex
import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch, Packed, example_starts, shift_right
from mirage_jax.system1.network import attention, bands

KeysValues = tuple[jax.Array, jax.Array]
Views = Sequence[Any]  # For each part, an `attention.View` or a `bands.Band`.
GRAMMAR, INPUT, OUTPUT = range(3)
PROJECTED = ("queries", "keys", "values")

Tap = Callable[[str, int, Any], Any]
"""Is given the kind, the layer and the value of each activation, and returns the value to use.

The kinds are "residual" (what enters a layer, or leaves the last), "mixed" (the values that the
heads gathered, side by side), "neurons", "mlp" (the MLP's output), "queries", "keys" and "values"
(as GHNE), and "attention", which can only be read.
"""


class Context(NamedTuple):
    """What the earlier passes leave: per layer, the keys and values of each part."""

    layers: tuple[tuple[KeysValues, ...], ...]
    grammar_present_GM: jax.Array
    input_example_GN: jax.Array | None = None


def _untouched(kind: str, layer: int, activation: Any) -> Any:
    return activation


def _norm(x_GND: jax.Array) -> jax.Array:
    return x_GND * jax.lax.rsqrt(jnp.mean(x_GND**2, axis=-1, keepdims=True) + 1e-6)


def _sinusoids(position_GN: jax.Array, width: int) -> jax.Array:
    angle = position_GN[..., None] * np.geomspace(1.5, 1e-3, width // 2, dtype=np.float32)
    return 0.25 * jnp.concatenate([jnp.sin(angle), jnp.cos(angle)], axis=-1)


def _product(x_ND: jax.Array, kernel_DF: jax.Array, *_: Any, **__: Any) -> jax.Array:
    """On a CPU, a tall kernel's gradient takes half as long if the kernel is used transposed."""
    if backend.on_accelerator() or len(kernel_DF) <= kernel_DF.shape[1]:
        return x_ND @ kernel_DF
    kernel_FD = jax.lax.optimization_barrier(kernel_DF.T)  # XLA would undo a bare transposition.
    return jnp.einsum("ND,FD->NF", x_ND, kernel_FD)


class Projections(nn.Module):
    """Queries, keys and values, from one kernel.

    One product is the fewest operations, which suits a GPU. Other devices would copy its result to
    cut it up, and so compute the three apart.
    """

    heads: int
    dtype: Any

    @nn.compact
    def __call__(self, x_GND: jax.Array) -> list[jax.Array]:
        rows, length, width = x_GND.shape
        kernel = self.param("kernel", nn.initializers.zeros, (width, 3 * width)).astype(self.dtype)
        x = x_GND.reshape(-1, width).astype(self.dtype)
        if jax.default_backend() != "gpu":
            products = (x @ kernel_DD for kernel_DD in jnp.split(kernel, 3, axis=1))
            return [y.reshape(rows, length, self.heads, -1).swapaxes(1, 2) for y in products]
        return list((x @ kernel).reshape(rows, length, 3, self.heads, -1).transpose(2, 0, 3, 1, 4))


class Block(nn.Module):
    """Attention and a squared-ReLU MLP, each behind an RMS norm.

    A looped network has one block, which serves as every layer. Only its offset biases are kept
    per layer, so that the same heads can look at the grammar first and at their neighbours later.
    """

    config: ModelConfig
    dtype: Any
    fused: bool
    tap: Tap

    @nn.compact
    def __call__(
        self,
        layer: int,
        x_GND: jax.Array,
        earlier: tuple[KeysValues, ...],
        views: Views,
    ) -> tuple[jax.Array, KeysValues]:
        config = self.config
        width = x_GND.shape[-1]

        def dense(name: str, features: int, x: jax.Array) -> jax.Array:
            return nn.Dense(features, False, self.dtype, dot_general=_product, name=name)(x)

        x = x_GND.reshape(-1, width)
        project = Projections(config.heads, self.dtype, name="qkv")
        projected = zip(PROJECTED, project(_norm(x).reshape(x_GND.shape)), strict=True)
        query_GHNE, key_GHNE, value_GHNE = (self.tap(kind, layer, y) for kind, y in projected)
        tables = config.bias_scale * self._biases(layer)[len(earlier)] if config.reach else None
        parts = (*earlier, (key_GHNE, value_GHNE))
        if isinstance(views[-1], bands.Band):
            assert tables is not None, "a window has biases"
            mixed_GHNE = bands.attend(query_GHNE, parts, views, tables)
        else:
            mixed_GHNE, weights = attention.attend(query_GHNE, parts, views, tables, self.fused)
            self.tap("attention", layer, weights)
        mixed = self.tap("mixed", layer, mixed_GHNE.swapaxes(1, 2).reshape(-1, width))
        x += dense("out", width, mixed)
        neurons = self.tap("neurons", layer, nn.relu(dense("up", 4 * width, _norm(x))) ** 2)
        x += self.tap("mlp", layer, dense("down", width, neurons))
        return x.reshape(x_GND.shape), parts[-1]

    def _biases(self, layer: int) -> jax.Array:
        """A layer's stored offset biases: [query's part, key's part, heads, offsets]."""
        config, zeros = self.config, nn.initializers.zeros
        shape = (3, 3, config.heads, 2 * config.reach + 1)
        if config.looped:
            return self.param("offset_bias", zeros, (config.layers, *shape))[layer]
        return self.param("offset_bias", zeros, shape)


class Transformer(nn.Module):
    """System 1.

    Attributes:
      config: the shape and the switches.
      dtype: the type of the matrix products. Weights, residuals and logits stay float32.
      windows: how windowed attention is computed, which does not change the result. Blocks suit
        a CPU and a GPU, and bands a TPU. Only whole rows show a tap the weights of every key.
      fused: whether attention calls cuDNN.
      tap: reads or replaces activations, for probes and interventions.
    """

    config: ModelConfig
    dtype: Any = jnp.float32
    windows: Literal["blocks", "bands", "whole"] = "blocks"
    fused: bool = False
    tap: Tap = _untouched

    def setup(self) -> None:
        config = self.config
        zeros = nn.initializers.zeros  # The values to start from are in `initializers`.
        self.embedding = self.param("embedding", zeros, (config.vocab_size, config.width))
        self.part_embedding = self.param("part_embedding", zeros, (3, config.width))
        self.gain = self.param("gain", zeros, (config.width,))
        self.blocks = [
            Block(config, self.dtype, self.fused, self.tap) for _ in range(config.blocks)
        ]

    def __call__(self, batch: Batch) -> tuple[jax.Array, jax.Array]:
        """Returns the logits at the input and at the output positions, given the true targets."""
        context, input_logits_GNV = self.read_input(self.read_grammar(batch.grammar), batch.inputs)
        return input_logits_GNV, self.predict(context, batch.targets)

    def read_grammar(self, grammar_GST: jax.Array) -> Context:
        """The first pass. A slot is one position, the sum of its tokens, unless it is flat."""
        chex.assert_rank(grammar_GST, 3)
        if self.config.flat_grammar:
            grammar_GST = grammar_GST.reshape(len(grammar_GST), -1, 1)
        present_GST = grammar_GST != vocab.PAD
        counts_GNV = jnp.sum(self._one_hot(grammar_GST) * present_GST[..., None], axis=2)
        context = Context(((),) * self.config.layers, present_GST.any(axis=-1))
        ordered = self.config.flat_grammar and self.config.offset_reach > 0
        view = attention.grammar_self_view(
            context.grammar_present_GM, self.config.causal_input, ordered
        )
        position_GN = jnp.arange(grammar_GST.shape[1])[None]
        return self._run(GRAMMAR, counts_GNV, position_GN, context, [view])[0]

    def read_input(self, context: Context, inputs: Packed) -> tuple[Context, jax.Array]:
        """The second pass. Its logits are trained only with `input_loss`."""
        views = [
            attention.grammar_view(context.grammar_present_GM),
            self._view(inputs.example, inputs.example, self.config.causal_input),
        ]
        position_GN = self._positions(context, inputs.example)
        context, x_GND = self._run(INPUT, self._one_hot(inputs.tokens), position_GN, context, views)
        return context._replace(input_example_GN=inputs.example), self._logits(x_GND)

    def predict(self, context: Context, outputs: Packed) -> jax.Array:
        """The third pass. The logits at a position depend only on the outputs before it."""
        assert context.input_example_GN is not None, "read_input comes first"
        views = [
            attention.grammar_view(context.grammar_present_GM),
            self._view(outputs.example, context.input_example_GN, causal=False),
            self._view(outputs.example, outputs.example, causal=True),
        ]
        position_GN = self._positions(context, outputs.example)
        previous_GNV = self._one_hot(shift_right(outputs, self.config).tokens)
        return self._logits(self._run(OUTPUT, previous_GNV, position_GN, context, views)[1])

    def _run(
        self,
        part: int,
        counts_GNV: jax.Array,
        position_GN: jax.Array,
        context: Context,
        views: Views,
    ) -> tuple[Context, jax.Array]:
        x_GND = counts_GNV @ self.embedding + self.part_embedding[part]
        if not self.config.reach:
            x_GND += _sinusoids(position_GN, self.config.width)
        layers = []
        for layer, earlier in enumerate(context.layers):
            block = self.blocks[0 if self.config.looped else layer]
            x_GND, own = block(layer, self.tap("residual", layer, x_GND), earlier, views)
            layers.append((*earlier, own))
        return context._replace(layers=tuple(layers)), self.tap("residual", len(layers), x_GND)

    def _positions(self, context: Context, example_GN: jax.Array) -> jax.Array:
        """Where each token would stand in `grammar, input, output` if its example were alone."""
        index_N = jnp.arange(example_GN.shape[1])
        start_GN = jax.lax.cummax(jnp.where(example_starts(example_GN), index_N, 0), axis=1)
        position_GN = context.grammar_present_GM.shape[1] + index_N - start_GN
        if context.input_example_GN is not None:
            position_GN += jnp.sum(example_GN[..., None] == context.input_example_GN[:, None], -1)
        return position_GN

    def _view(
        self, query_GN: jax.Array, key_GN: jax.Array, causal: bool
    ) -> attention.View | bands.Band:
        window = self.config.window
        if window and self.windows == "bands":
            return bands.example_band(query_GN, key_GN, window, causal)
        return attention.example_view(query_GN, key_GN, window, causal, self.windows == "blocks")

    def _one_hot(self, tokens: jax.Array) -> jax.Array:
        return jax.nn.one_hot(tokens, self.config.vocab_size)

    def _logits(self, x_GND: jax.Array) -> jax.Array:
        return (_norm(x_GND) * self.gain) @ self.embedding.T
