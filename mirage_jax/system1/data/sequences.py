"""Turns grammars and inputs into the rows of tokens that the network reads.

The examples of a row stand end to end, each closed by EOS, and share the row's grammar:

    inputs    PRIM_3 MOD_7 EOS PRIM_0 MOD_2 PRIM_9 MOD_7 EOS PAD
    targets   PRIM_3 SC_4  EOS PRIM_0 MOD_2 PRIM_9 SC_4  EOS PAD
    example   0      0     0   1      1     1      1     1   -1
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.data import inputs, vocab
from mirage_jax.system1.data.step_rule import ATOM, INNER, OUTSIDE, GrammarArrays, fired, lookup
from mirage_jax.system1.shifting import shift


class Packed(NamedTuple):
    """Rows of tokens, and the example that each token belongs to, or -1 for padding."""

    tokens: jax.Array
    example: jax.Array


class Batch(NamedTuple):
    """Rows for the network. One row lacks the leading axis G."""

    grammar: jax.Array
    inputs: Packed
    targets: Packed


def _side_tokens(side_S: jax.Array, near: int, far: int, inner: int) -> tuple[jax.Array, jax.Array]:
    """The tokens of the argument beside a keyword, and of the one beyond that."""
    xp = side_S.__array_namespace__()
    near_S = xp.select([side_S == INNER, side_S > 0], [inner, near], vocab.PAD)
    return near_S, xp.where(side_S == 2, far, vocab.PAD)


def grammar_tokens(grammar: GrammarArrays, model: ModelConfig) -> jax.Array:
    """Writes each keyword into a slot of ten tokens. What does not exist is PAD.

    An infix is `SC_4 SC_DEF PAD ARG_1 MOD_7 ARG_2 PAD GROUP_LEFT PRIORITY_9 SC_SEP`.

    In the paper's layout it is `SC_DEF SC_4 SC_PRI PRIORITY_9 PAD ARG_1 MOD_7 ARG_2 PAD SC_SEP`,
    and the last slot ends in SEP. The name and the priority come first there, so that the
    modifier's position can see them under a causal mask.
    """
    xp = grammar.name_S.__array_namespace__()  # NumPy arrays then need no compilation.
    index_S = xp.arange(vocab.SLOTS)
    name_S, priority_S = vocab.SC + grammar.name_S, vocab.PRIORITY + grammar.priority_S
    if model.blank_priorities:
        priority_S = xp.full_like(priority_S, vocab.PAD)
    before = _side_tokens(grammar.before_S, vocab.ARG + 1, vocab.ARG + 0, vocab.INNER_LEFT)
    after = _side_tokens(grammar.after_S, vocab.ARG + 2, vocab.ARG + 3, vocab.INNER_RIGHT)
    left_side = (*reversed(before), vocab.MOD + grammar.modifier_S, *after)
    columns: tuple[jax.Array | int, ...]
    if model.paper_layout:
        end_S = xp.where(index_S == grammar.count - 1, vocab.SEP, vocab.SC_SEP)
        columns = (vocab.SC_DEF, name_S, vocab.SC_PRI, priority_S, *left_side, end_S)
    else:
        grouping_S = xp.where(grammar.groups_right_S, vocab.GROUP_RIGHT, vocab.GROUP_LEFT)
        columns = (name_S, vocab.SC_DEF, *left_side, grouping_S, priority_S, vocab.SC_SEP)
    slots_ST = xp.stack(xp.broadcast_arrays(*columns), axis=-1)
    return xp.where(index_S[:, None] < grammar.count, slots_ST, vocab.PAD)


def pack(schema_KL: jax.Array, row_length: int) -> tuple[jax.Array, jax.Array]:
    """Lays inputs end to end, with a gap after each, as far as they fit.

    Returns the row and its example numbers.
    """
    size_K = 1 + jnp.sum(schema_KL != OUTSIDE, axis=-1)
    end_K = jnp.cumsum(size_K)
    index_N = jnp.arange(row_length)
    example_N = jnp.sum(end_K <= index_N[:, None], axis=-1)
    offset_N = index_N - lookup(end_K - size_K, example_N)
    own_NL = jax.vmap(lookup, (1, None), 1)(schema_KL, example_N)
    inside_N = offset_N < lookup(size_K - 1, example_N)
    schema_N = jnp.where(inside_N, jax.vmap(lookup)(own_NL, offset_N), OUTSIDE)
    return schema_N, jnp.where(example_N < jnp.sum(end_K <= row_length), example_N, -1)


def make_row(
    key: jax.Array,
    grammar: GrammarArrays,
    schema_KL: jax.Array,
    row_length: int,
    model: ModelConfig,
) -> Batch:
    """Builds the tokens of some inputs, with random atoms, and their one-step targets."""
    schema_N, example_N = pack(schema_KL, row_length)
    atom_N = vocab.PRIM + jax.random.randint(key, (row_length,), 0, vocab.NUM_PRIMITIVES)
    inputs_N = jnp.select(
        [example_N < 0, schema_N == OUTSIDE, schema_N == ATOM],
        [vocab.PAD, vocab.EOS, atom_N],
        vocab.MOD + lookup(grammar.modifier_S, schema_N),
    )
    named_N = fired(grammar, schema_N) & (example_N >= 0)
    targets_N = jnp.where(named_N, vocab.SC + lookup(grammar.name_S, schema_N), inputs_N)
    return Batch(
        grammar_tokens(grammar, model), Packed(inputs_N, example_N), Packed(targets_N, example_N)
    )


def sample_row(key: jax.Array, grammar: GrammarArrays, run: TrainConfig) -> Batch:
    """Draws one row of training examples for a grammar."""
    config = run.sampler
    keys = jax.random.split(key, 2 + config.inputs_per_grammar)
    limit_K = inputs.sample_limits(keys[0], config)
    schema_KL = jax.vmap(lambda k, limit: inputs.sample_input(k, grammar, limit, run))(
        keys[2:], limit_K
    )
    return make_row(keys[1], grammar, schema_KL, config.row_length, run.model)


def example_starts(example_GN: jax.Array) -> jax.Array:
    """Marks the first token of each example."""
    return example_GN != shift(example_GN, -1, fill=-2)


def shift_right(outputs: Packed, model: ModelConfig) -> Packed:
    """What the output positions read: a separator, and then each token's predecessor."""
    previous_GN = shift(outputs.tokens, -1)
    opener = vocab.LP_SEP if model.paper_layout else vocab.SEP
    return outputs._replace(tokens=jnp.where(example_starts(outputs.example), opener, previous_GN))
