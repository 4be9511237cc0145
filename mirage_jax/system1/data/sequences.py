"""Turns grammars and inputs into the rows of tokens that the network reads.

The examples of a row stand end to end, each closed by EOS, and share the row's grammar:

    inputs    PRIM_3 MOD_7 EOS PRIM_0 MOD_2 PRIM_9 MOD_7 EOS PAD
    targets   PRIM_3 SC_4  EOS PRIM_0 MOD_2 PRIM_9 SC_4  EOS PAD
    example   0      0     0   1      1     1      1     1   -1
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mirage_jax.limits import MAX_SCHEMAS
from mirage_jax.system1.config import SamplerConfig
from mirage_jax.system1.data import sampler, vocab
from mirage_jax.system1.data.step_rule import ATOM, OUTSIDE, GrammarArrays, fired


class Packed(NamedTuple):
    """Rows of tokens, and the example that each token belongs to, or -1 for padding."""

    tokens: jax.Array
    example: jax.Array


class Batch(NamedTuple):
    """Rows for the network. One row lacks the leading axis G."""

    grammar: jax.Array
    inputs: Packed
    targets: Packed


def grammar_tokens(grammar: GrammarArrays) -> jax.Array:
    """Writes each schema into a slot of ten tokens. What does not exist is PAD.

    An infix is `SC_4 SC_DEF PAD ARG_1 MOD_7 ARG_2 PAD GROUP_LEFT PRIORITY_9 SC_SEP`.
    """
    columns = (
        vocab.SC + grammar.name_S,
        vocab.SC_DEF,
        jnp.where(grammar.before_S > 1, vocab.ARG + 0, vocab.PAD),
        jnp.where(grammar.before_S > 0, vocab.ARG + 1, vocab.PAD),
        vocab.MOD + grammar.modifier_S,
        jnp.where(grammar.after_S > 0, vocab.ARG + 2, vocab.PAD),
        jnp.where(grammar.after_S > 1, vocab.ARG + 3, vocab.PAD),
        jnp.where(grammar.groups_right_S, vocab.GROUP_RIGHT, vocab.GROUP_LEFT),
        vocab.PRIORITY + grammar.priority_S,
        vocab.SC_SEP,
    )
    slots_ST = jnp.stack(jnp.broadcast_arrays(*columns), axis=-1)
    return jnp.where(jnp.arange(MAX_SCHEMAS)[:, None] < grammar.count, slots_ST, vocab.PAD)


def pack(schema_KL: jax.Array, row_length: int) -> tuple[jax.Array, jax.Array]:
    """Lays inputs end to end, with a gap after each. Returns the row and its example numbers."""
    size_K = 1 + jnp.sum(schema_KL != OUTSIDE, axis=-1)
    end_K = jnp.cumsum(size_K)
    index_N = jnp.arange(row_length)
    example_N = jnp.sum(end_K <= index_N[:, None], axis=-1)
    offset_N = index_N - (end_K - size_K)[example_N]
    schema_N = schema_KL.at[example_N, offset_N].get(mode="fill", fill_value=OUTSIDE)
    return schema_N, jnp.where(example_N < len(size_K), example_N, -1)


def make_row(
    key: jax.Array, grammar: GrammarArrays, schema_KL: jax.Array, row_length: int
) -> Batch:
    """Builds the tokens of some inputs, with random atoms, and their one-step targets."""
    schema_N, example_N = pack(schema_KL, row_length)
    atom_N = vocab.PRIM + jax.random.randint(key, (row_length,), 0, vocab.NUM_PRIMITIVES)
    inputs_N = jnp.select(
        [example_N < 0, schema_N == OUTSIDE, schema_N == ATOM],
        [vocab.PAD, vocab.EOS, atom_N],
        vocab.MOD + grammar.modifier_S[schema_N],
    )
    targets_N = jnp.where(fired(grammar, schema_N), vocab.SC + grammar.name_S[schema_N], inputs_N)
    return Batch(grammar_tokens(grammar), Packed(inputs_N, example_N), Packed(targets_N, example_N))


def sample_row(key: jax.Array, grammar: GrammarArrays, config: SamplerConfig) -> Batch:
    """Draws one row of training examples for a grammar."""
    keys = jax.random.split(key, 2 + config.inputs_per_grammar)
    limit_K = sampler.sample_limits(keys[0], config)
    schema_KL = jax.vmap(lambda k, limit: sampler.sample_input(k, grammar, limit, config))(
        keys[2:], limit_K
    )
    return make_row(keys[1], grammar, schema_KL, config.row_length)


def example_starts(example_GN: jax.Array) -> jax.Array:
    """Marks the first token of each example."""
    return example_GN != jnp.pad(example_GN[:, :-1], ((0, 0), (1, 0)), constant_values=-2)


def shift_right(outputs: Packed) -> Packed:
    """What the output positions read: SEP, and then each token's predecessor."""
    previous_GN = jnp.roll(outputs.tokens, 1, axis=-1)
    return outputs._replace(
        tokens=jnp.where(example_starts(outputs.example), vocab.SEP, previous_GN)
    )
