"""Random grammars and random inputs, as pure functions of one example."""

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.limits import MAX_SCHEMAS
from mirage_jax.system1.config import SamplerConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.step_rule import ATOM, OUTSIDE, GrammarArrays

VERSION = 1
"""Names this distribution in checkpoints. Raise it when the same key gives other data."""

TEMPLATE_LENGTH = 8

# Arguments before and after a modifier. Half of all grammars keep to the first three shapes.
SHAPES = np.array([(1, 1), (1, 0), (0, 1), (2, 0), (0, 2), (2, 1), (1, 2), (2, 2)], np.int32)
SHAPE_WEIGHTS = np.array([(2, 1, 1, 0, 0, 0, 0, 0), (1, 1, 1, 1, 1, 1, 1, 1)], np.float32)

# A grammar's priorities lie within one of these spans, so that ties and near ties are common.
SPANS = np.array([1, 2, 3, 4, 6, 9, 16, 16], np.int32)

# The chance that an atom is expanded, per round. Late rounds use up the room that is left.
GROWTH = np.array([1, 0.5, 0.4, 0.4, 0.4, 0.4, 0.5, 0.5, 0.6, 0.8, 1, 1], np.float32)
_GROWTH_TWO_DEEP = np.array([1, 0.6], np.float32)
BROKEN_TOKENS = 0.2


def _pick(uniform: jax.Array, count: jax.Array | int) -> jax.Array:
    """Turns uniform numbers into indices below `count`. One draw can then serve many choices."""
    return (uniform * count).astype(jnp.int32)


def _weighted_pick(uniform_L: jax.Array, weights: jax.Array) -> jax.Array:
    edges = jnp.cumsum(weights)
    return jnp.sum(edges <= uniform_L[:, None] * edges[-1], axis=-1)


def sample_grammar(key: jax.Array, max_schemas: jax.Array | int = MAX_SCHEMAS) -> GrammarArrays:
    """Draws 1 to `max_schemas` schemas, with independent names, modifiers and priorities."""
    name_S, modifier_S, shape_S, level_S, grouping_S, rest = jax.random.uniform(
        key, (6, MAX_SCHEMAS)
    )
    shape_S = _weighted_pick(shape_S, jnp.asarray(SHAPE_WEIGHTS)[_pick(rest[0], 2)])
    before_S, after_S = jnp.asarray(SHAPES)[shape_S].T
    span = jnp.asarray(SPANS)[_pick(rest[1], len(SPANS))]
    priority_S = _pick(rest[2], vocab.NUM_PRIORITIES - span + 1) + _pick(level_S, span)
    return GrammarArrays(
        count=1 + _pick(rest[3], max_schemas),
        name_S=jnp.argsort(name_S),
        modifier_S=jnp.argsort(modifier_S),
        before_S=before_S,
        after_S=after_S,
        priority_S=priority_S,
        groups_right_S=grouping_S[priority_S] < 0.5,
    )


def sample_templates(key: jax.Array, grammar: GrammarArrays) -> jax.Array:
    """Draws an output template per schema: argument indices, padded with -1.

    Every argument occurs at least once. A step does not depend on the templates, so training
    never draws them.
    """
    size_key, extra_key, order_key = jax.random.split(key, 3)
    shape = (MAX_SCHEMAS, TEMPLATE_LENGTH)
    arity_S1 = (grammar.before_S + grammar.after_S)[:, None]
    skewed_S1 = jax.random.uniform(size_key, (MAX_SCHEMAS, 1)) ** 3
    size_S1 = jnp.maximum(2, arity_S1 + _pick(skewed_S1, TEMPLATE_LENGTH + 1 - arity_S1))
    index = jnp.arange(TEMPLATE_LENGTH)
    extra = _pick(jax.random.uniform(extra_key, shape), arity_S1)
    slots = jnp.where(index < size_S1, jnp.where(index < arity_S1, index, extra), -1)
    order = jnp.argsort(jax.random.uniform(order_key, shape) + (slots < 0), axis=-1)
    return jnp.take_along_axis(slots, order, axis=-1)


def _expand(
    grammar: GrammarArrays, schema_L: jax.Array, wanted_L: jax.Array, limit: jax.Array
) -> jax.Array:
    """Replaces each atom by its wanted schema over new atoms, while the input fits `limit`."""
    length = jnp.sum(schema_L != OUTSIDE)
    grows_L = (schema_L == ATOM) & (wanted_L >= 0)
    extra_L = jnp.where(grows_L, (grammar.before_S + grammar.after_S)[wanted_L], 0)
    total_L = jnp.cumsum(extra_L)
    fits_L = length + total_L <= limit
    added = jnp.max(jnp.where(fits_L, total_L, 0))
    grows_L &= fits_L

    index_L = jnp.arange(len(schema_L))
    moved_L = index_L + jnp.minimum(total_L, added)
    moved_L -= jnp.where(grows_L, grammar.after_S[wanted_L], 0)
    blank_L = jnp.where(index_L < length + added, ATOM, OUTSIDE)
    return blank_L.at[moved_L].set(jnp.where(grows_L, wanted_L, schema_L), mode="drop")


def sample_input(
    key: jax.Array, grammar: GrammarArrays, limit: jax.Array, config: SamplerConfig
) -> jax.Array:
    """Grows an input of at most `limit` tokens from one atom, by expanding random atoms."""
    growth = _GROWTH_TWO_DEEP if config.two_deep else GROWTH
    uniform = jax.random.uniform(key, (len(growth) + 2, config.max_length))
    exists_S = jnp.arange(MAX_SCHEMAS) < grammar.count

    def grow(schema_L: jax.Array, draw: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        uniform_L, chance = draw
        if config.two_deep:
            root = jnp.max(schema_L)
            allowed_S = exists_S & ((root < 0) | (grammar.priority_S > grammar.priority_S[root]))
            wanted_L = _weighted_pick(uniform_L / chance, allowed_S.astype(jnp.float32))
        else:
            wanted_L = _pick(uniform_L / chance, grammar.count)
        wanted_L = jnp.where(wanted_L < grammar.count, wanted_L, ATOM)
        return _expand(grammar, schema_L, wanted_L, limit), None

    seed_L = jnp.full(config.max_length, OUTSIDE, jnp.int32).at[0].set(ATOM)
    schema_L, _ = jax.lax.scan(grow, seed_L, (uniform[2:], jnp.asarray(growth)))

    # Broken inputs teach the network to copy where a modifier lacks an argument.
    chance_L = uniform[0] / BROKEN_TOKENS
    broken_L = (uniform[1, 0] < config.broken_share) & (chance_L < 1) & (schema_L != OUTSIDE)
    other_L = jnp.maximum(_pick(chance_L, 2 * grammar.count) - grammar.count, ATOM)
    return jnp.where(broken_L, other_L, schema_L)


def sample_limits(key: jax.Array, config: SamplerConfig) -> jax.Array:
    """Cuts a row at random into length limits for its inputs: many short, a few long."""
    spare = config.row_length - 2 * config.inputs_per_grammar  # Each has an atom and an EOS.
    cuts = jnp.sort(_pick(jax.random.uniform(key, (config.inputs_per_grammar - 1,)), spare + 1))
    return jnp.minimum(1 + jnp.diff(cuts, prepend=0, append=spare), config.max_length)
