"""The decoder-only Transformer.

It reads `grammar, input, output` as one sequence under one set of weights. No part sees a later
one, so each is a pass of its own, and leaves keys and values for the next. That is what lets many
examples share a grammar, and lets the decoder repeat only the last pass. Where the true output is
known, one masked pass over several parts gives the same logits in fewer, larger operations.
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
from mirage_jax.system1.network.weights import PARTS

KeysValues = tuple[jax.Array, jax.Array]
Views = Sequence[Any]  # For each part, an `attention.View` or a `bands.Band`.
Windows = Literal["blocks", "bands", "whole"]
GRAMMAR, INPUT, OUTPUT = range(PARTS)
PROJECTED = ("queries", "keys", "values")

Tap = Callable[[str, int, Any], Any]
"""Is given the kind, the layer and the value of each activation, and returns the value to use.

The kinds are "residual" (what enters a layer, or leaves the last), "mixed" (the values that the
heads gathered, side by side), "neurons", "mlp" (the MLP's output), "queries", "keys" and "values"
(as GHNE), and "attention", which can only be read.
"""


class Context(NamedTuple):
    """What the earlier passes leave: per layer, the keys and values of each part, and the draft."""

    layers: tuple[tuple[KeysValues, ...], ...]
    grammar_present_GM: jax.Array
    input_example_GN: jax.Array | None = None
    draft_GNV: jax.Array | None = None

    def cut(self, length: int) -> "Context":
        """What the first tokens of each row leave after the second pass."""
        layers = tuple(
            (of_grammar, (key_GHNE[:, :, :length], value_GHNE[:, :, :length]))
            for of_grammar, (key_GHNE, value_GHNE) in self.layers
        )
        rest = jax.tree.map(lambda x: x[:, :length], (self.input_example_GN, self.draft_GNV))
        return Context(layers, self.grammar_present_GM, *rest)


class _Piece(NamedTuple):
    """What a pass reads: its tokens, their positions, and how they see each part."""

    counts_GNV: jax.Array
    position_GN: jax.Array
    views: Views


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
        part: int | None,
    ) -> tuple[jax.Array, KeysValues]:
        """Runs the tokens of a `part` after the `earlier` ones. None stands for several parts."""
        config = self.config
        width = x_GND.shape[-1]

        def dense(name: str, features: int, x: jax.Array) -> jax.Array:
            return nn.Dense(features, False, self.dtype, dot_general=_product, name=name)(x)

        x = x_GND.reshape(-1, width)
        project = Projections(config.heads, self.dtype, name="qkv")
        projected = zip(PROJECTED, project(_norm(x).reshape(x_GND.shape)), strict=True)
        query_GHNE, key_GHNE, value_GHNE = (self.tap(kind, layer, y) for kind, y in projected)
        tables = config.bias_scale * self._biases(layer, part) if config.reach else None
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

    def _biases(self, layer: int, part: int | None) -> jax.Array:
        """A table for each view, from the stored [query's part, key's part, heads, offsets]."""
        config, zeros = self.config, nn.initializers.zeros
        shape = (PARTS, PARTS, config.heads, 2 * config.reach + 1)
        if config.looped:
            stored = self.param("offset_bias", zeros, (config.layers, *shape))[layer]
        else:
            stored = self.param("offset_bias", zeros, shape)
        if part is None:  # A joint view has all tables in one. It may follow a view of the grammar.
            joint_HO = jnp.moveaxis(stored, 2, 0).reshape(config.heads, -1)
            return jnp.broadcast_to(joint_HO, (2, *joint_HO.shape))
        return stored[part]


class Transformer(nn.Module):
    """System 1.

    Attributes:
      config: the shape and the switches.
      dtype: the type of the matrix products. Weights, residuals and logits stay float32.
      windows: how windowed attention is computed, which does not change the result. Blocks suit
        a CPU and a GPU, and bands a TPU. "whole" is one block that holds the whole row, so that
        a tap sees the weight of every key.
      one_pass: whether a call with the true targets runs the parts as one sequence, in blocks.
      fused: whether attention calls cuDNN.
      tap: reads or replaces activations, for probes and interventions.
    """

    config: ModelConfig
    dtype: Any = jnp.float32
    windows: Windows = "blocks"
    fused: bool = False
    tap: Tap = _untouched
    one_pass: bool = False

    def setup(self) -> None:
        config = self.config
        zeros = nn.initializers.zeros  # The values to start from are in `initializers`.
        self.embedding = self.param("embedding", zeros, (config.vocab_size, config.width))
        self.part_embedding = self.param("part_embedding", zeros, (PARTS, config.width))
        self.gain = self.param("gain", zeros, (config.width,))
        self.blocks = [
            Block(config, self.dtype, self.fused, self.tap) for _ in range(config.blocks)
        ]

    def __call__(self, batch: Batch) -> tuple[jax.Array, jax.Array]:
        """Returns the logits at the input and at the output positions, given the true targets.

        With a window, the targets may be the start of each row. The logits of its last `window`
        tokens then have no meaning.
        """
        if self.one_pass:
            return self._at_once(batch)
        context, input_logits_GNV = self.read_input(self.read_grammar(batch.grammar), batch.inputs)
        if self.config.window:
            context = context.cut(batch.targets.tokens.shape[1])
        return input_logits_GNV, self.predict(context, batch.targets)

    def read_grammar(self, grammar_GST: jax.Array) -> Context:
        """The first pass. A slot is one position, the sum of its tokens, unless it is flat."""
        context, piece = self._grammar(grammar_GST)
        return self._run(GRAMMAR, piece, context)[0]

    def read_input(self, context: Context, inputs: Packed) -> tuple[Context, jax.Array]:
        """The second pass. Its logits are the draft, and are trained only with `input_loss`."""
        context, x_GND = self._run(INPUT, self._input(context, inputs, self.windows), context)
        draft_GNV = self._logits(x_GND)
        return context._replace(input_example_GN=inputs.example, draft_GNV=draft_GNV), draft_GNV

    def predict(self, context: Context, outputs: Packed) -> jax.Array:
        """The third pass. The logits at a position depend only on the outputs before it."""
        assert context.draft_GNV is not None, "read_input comes first"
        x_GND = self._run(OUTPUT, self._output(context, outputs, self.windows), context)[1]
        return self._corrected(context.draft_GNV, self._logits(x_GND))

    def _grammar(self, grammar_GST: jax.Array) -> tuple[Context, _Piece]:
        chex.assert_rank(grammar_GST, 3)
        if self.config.flat_grammar:
            grammar_GST = grammar_GST.reshape(len(grammar_GST), -1, 1)
        present_GST = grammar_GST != vocab.PAD
        counts_GNV = jnp.sum(self._one_hot(grammar_GST) * present_GST[..., None], axis=2)
        context = Context(((),) * self.config.layers, present_GST.any(axis=-1))
        view = attention.grammar_self_view(context.grammar_present_GM, self.config)
        return context, _Piece(counts_GNV, jnp.arange(grammar_GST.shape[1])[None], [view])

    def _input(self, context: Context, inputs: Packed, windows: Windows) -> _Piece:
        views = [
            attention.grammar_view(context.grammar_present_GM),
            self._view(inputs.example, inputs.example, self.config.causal_input, windows),
        ]
        return _Piece(self._one_hot(inputs.tokens), self._positions(context, inputs.example), views)

    def _output(self, context: Context, outputs: Packed, windows: Windows) -> _Piece:
        assert context.input_example_GN is not None, "read_input comes first"
        views = [
            attention.grammar_view(context.grammar_present_GM),
            self._view(outputs.example, context.input_example_GN, False, windows),
            self._view(outputs.example, outputs.example, True, windows),
        ]
        previous_GNV = self._one_hot(shift_right(outputs, self.config).tokens)
        return _Piece(previous_GNV, self._positions(context, outputs.example), views)

    def _run(
        self, part: int | np.ndarray, piece: _Piece, context: Context
    ) -> tuple[Context, jax.Array]:
        """Runs the layers on one part, or on several if `part` gives that of each position."""
        alone = part if isinstance(part, int) else None
        x_GND = self._embed(piece.counts_GNV, piece.position_GN) + self._of_part(part)
        layers: list[tuple[KeysValues, ...]] = []
        for layer, earlier in enumerate(context.layers):
            seen, views = earlier, piece.views
            if not earlier and not self.config.sees_grammar(layer) and self.tap is _untouched:
                layers.append(layers[-1])  # Nothing reads this layer of the grammar, so skip it.
                continue
            if earlier and not self.config.sees_grammar(layer):
                # The grammar is left out, but whole rows keep its places, with a weight of zero.
                key = earlier[GRAMMAR][0]
                places = key.shape[2] if self.windows == "whole" else 0
                blank = jnp.zeros((1, self.config.heads, places, key.shape[3]), key.dtype)
                seen = ((blank, blank), *earlier[1:])
                views = [attention.grammar_view(jnp.zeros((1, places), bool)), *views[1:]]
            x_GND, own = self._block(layer)(
                layer, self.tap("residual", layer, x_GND), seen, views, alone
            )
            layers.append((*earlier, own))
        return context._replace(layers=tuple(layers)), self.tap("residual", len(layers), x_GND)

    def _at_once(self, batch: Batch) -> tuple[jax.Array, jax.Array]:
        """The input and the output as one sequence, under a mask that gives each its views.

        Under full attention a flat grammar joins them. Any other has a short pass of its own.
        """
        config, (rows, length) = self.config, batch.inputs.tokens.shape
        written = batch.targets.tokens.shape[1]
        divides = length % attention.BLOCK == written % attention.BLOCK == 0 and written <= length
        blocked = config.window > 0 and divides
        windows: Windows = "blocks" if blocked else "whole"
        context, grammar = self._grammar(batch.grammar)
        inputs = self._input(context, batch.inputs, windows)
        in_sight = batch.inputs.example[:, : written if blocked else length]
        outputs = self._output(context._replace(input_example_GN=in_sight), batch.targets, windows)
        first = GRAMMAR if config.flat_grammar and not config.window else INPUT
        pieces = (grammar, inputs, outputs)[first:]
        lengths = [piece.position_GN.shape[1] for piece in pieces]
        counts_GNV, position_GN = (
            jnp.concatenate([jnp.broadcast_to(x, (rows, *x.shape[1:])) for x in xs], axis=1)
            for xs in zip(*(piece[:2] for piece in pieces), strict=True)
        )
        view = attention.joint_view([x.views[first:] for x in pieces], lengths, config, blocked)
        joint = _Piece(counts_GNV, position_GN, [*inputs.views[:first], view])
        if first == INPUT:
            context = self._run(GRAMMAR, grammar, context)[0]
        x_GND = self._run(np.repeat(np.arange(first, PARTS), lengths), joint, context)[1]
        *_, draft_GNV, logits_GNV = jnp.split(self._logits(x_GND), np.cumsum(lengths[:-1]), axis=1)
        return draft_GNV, self._corrected(draft_GNV, logits_GNV)

    def _of_part(self, part: int | np.ndarray) -> jax.Array:
        if isinstance(part, int):
            return self.part_embedding[part]
        return np.eye(PARTS, dtype=np.float32)[part] @ self.part_embedding

    def _block(self, layer: int) -> Block:
        return self.blocks[0 if self.config.looped else layer]

    def _embed(self, counts_GNV: jax.Array, position_GN: jax.Array) -> jax.Array:
        x_GND = counts_GNV @ self.embedding
        return x_GND if self.config.reach else x_GND + _sinusoids(position_GN, self.config.width)

    def _corrected(self, draft_GNV: jax.Array, logits_GNV: jax.Array) -> jax.Array:
        if self.config.has_draft:
            return draft_GNV[:, : logits_GNV.shape[1]] + logits_GNV
        return logits_GNV

    def _positions(self, context: Context, example_GN: jax.Array) -> jax.Array:
        """Where each token would stand in `grammar, input, output` if its example were alone."""
        index_N = jnp.arange(example_GN.shape[1])
        start_GN = jax.lax.cummax(jnp.where(example_starts(example_GN), index_N, 0), axis=1)
        position_GN = context.grammar_present_GM.shape[1] + index_N - start_GN
        if context.input_example_GN is not None:
            position_GN += jnp.sum(example_GN[..., None] == context.input_example_GN[:, None], -1)
        return position_GN

    def _view(
        self, query_GN: jax.Array, key_GN: jax.Array, causal: bool, windows: Windows
    ) -> attention.View | bands.Band:
        if self.config.window and windows == "bands":
            return bands.example_band(query_GN, key_GN, self.config.window, causal)
        return attention.example_view(query_GN, key_GN, self.config, causal, windows == "blocks")

    def _one_hot(self, tokens: jax.Array) -> jax.Array:
        return jax.nn.one_hot(tokens, self.config.vocab_size)

    def _logits(self, x_GND: jax.Array) -> jax.Array:
        return (_norm(x_GND) * self.gain) @ self.embedding.T
