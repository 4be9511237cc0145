"""Random grammars, as pure functions of one example.

The tables here give the distribution its form, and the fields of `SamplerConfig` scale them.
"""

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.step_rule import INNER, GrammarArrays, lookup

VERSION = 1
"""Names this distribution in checkpoints. Raise it when the same config and key give other data."""

TEMPLATE_LENGTH = 8
SMALL_GRAMMAR = 4

# Arguments before and after a modifier. Each grammar draws a row of odds for these shapes.
# The first row makes a narrow grammar, and any other a wide one.
SHAPES = np.array([(1, 1), (1, 0), (0, 1), (2, 0), (0, 2), (2, 1), (1, 2), (2, 2)], np.int32)
SHAPE_WEIGHTS = np.array([(2, 1, 1, 0, 0, 0, 0, 0), (1, 1, 1, 1, 1, 1, 1, 1)], np.float32)

# With patterns, inner sides are made from sides of one argument, so those are drawn more often.
# Nearly all wrong steps are at sides of two arguments, so three grammars in four may have them.
PATTERN_SHAPE_WEIGHTS = np.array(
    [(2, 1, 1, 0, 0, 0, 0, 0), *[(4, 1.5, 1.5, 1.5, 1.5, 3, 3, 2)] * 3], np.float32
)

# A grammar's priorities lie within one of these spans, so that ties and near ties are common.
SPANS = np.array([1, 2, 3, 4, 6, 9, 16, 16], np.int32)

# Each grammar draws one of these factors on `inner_share`, since many have no bracket at all.
INNER_FACTORS = np.linspace(0, 2, 4)

SPREAD_SHARE = 0.6
"""With patterns, the share of grammars whose levels are spread evenly, as the loop spreads them."""


def pick(uniform: jax.Array, count: jax.Array | int) -> jax.Array:
    """Turns uniform numbers into indices below `count`. One draw can then serve many choices."""
    return (uniform * count).astype(jnp.int32)


def weighted_pick(uniform_L: jax.Array, weights: jax.Array) -> jax.Array:
    """Turns uniform numbers into indices of `weights`, drawn in proportion to them.

    All numbers share one row of weights, or each has its own.
    """
    edges = jnp.cumsum(weights, axis=-1)
    return jnp.sum(edges <= uniform_L[:, None] * edges[..., -1:], axis=-1)


def _shape_odds(uniform: jax.Array, run: TrainConfig) -> jax.Array:
    """Decides whether a grammar is narrow or wide, and gives its odds for each of the `SHAPES`."""
    config, (before, after) = run.sampler, SHAPES.T
    rows = PATTERN_SHAPE_WEIGHTS if run.model.reads_patterns else SHAPE_WEIGHTS
    row_odds = jnp.array([1, *[config.wide_weight] * (len(rows) - 1)], jnp.float32)
    [row] = weighted_pick(uniform[None], row_odds)
    factors = np.where(before == 0, config.prefix_weight, config.infix_weight)
    factors = np.where(after == 0, config.postfix_weight, factors)
    return jax.vmap(lookup, (1, None))(jnp.asarray(rows * factors, jnp.float32), row)


def sample_grammar(
    key: jax.Array, run: TrainConfig, max_schemas: jax.Array | int | None = None
) -> GrammarArrays:
    """Draws up to `max_schemas` keywords, with independent names, modifiers and priorities.

    A step never asks which keywords belong to one schema, so inner sides are not paired up.
    """
    config = run.sampler
    name_S, modifier_S, shape_S, level_S, grouping_S, rest = jax.random.uniform(
        key, (6, vocab.SLOTS)
    )
    shape_S = weighted_pick(shape_S, _shape_odds(rest[0], run))
    before_S, after_S = (lookup(side, shape_S) for side in SHAPES.T)
    span = lookup(np.minimum(SPANS, config.priority_levels), pick(rest[1], len(SPANS)))
    priority_S = pick(rest[2], vocab.NUM_PRIORITIES - span + 1) + pick(level_S, span)
    if run.model.reads_patterns:
        shares = jnp.asarray(config.inner_share * INNER_FACTORS, jnp.float32)
        share = lookup(shares, pick(rest[5], len(shares)))
        inner = jax.random.uniform(jax.random.fold_in(key, 1), (2, vocab.SLOTS)) < share
        sides = jnp.stack([before_S, after_S])
        sides = jnp.where(inner & (sides == 1), INNER, sides)
        # Where patterns continue one another, both sides of a keyword can be hidden.
        bare_S = jax.random.uniform(jax.random.fold_in(key, 2), (vocab.SLOTS,)) < config.bare_share
        before_S, after_S = jnp.where(bare_S, 0, sides)
        spread_S = vocab.NUM_PRIORITIES // span * pick(level_S, span)
        priority_S = jnp.where(rest[6] < SPREAD_SHARE, spread_S, priority_S)
    if config.distinct_priorities:
        priority_S = jnp.argsort(level_S)
    most = config.max_schemas if max_schemas is None else max_schemas
    fewest = jnp.minimum(config.min_schemas, most)
    count = fewest + pick(rest[3], most - fewest + 1)
    small_count = jnp.minimum(2 + pick(rest[3], SMALL_GRAMMAR - 1), most)
    return GrammarArrays(
        count=jnp.where(rest[4] < config.small_share, small_count, count),
        name_S=jnp.argsort(name_S),
        modifier_S=jnp.argsort(modifier_S),
        before_S=before_S,
        after_S=after_S,
        priority_S=priority_S,
        groups_right_S=lookup(grouping_S, priority_S) < config.right_share,
    )


def sample_templates(key: jax.Array, grammar: GrammarArrays) -> jax.Array:
    """Draws an output template per schema: argument indices, padded with -1.

    Every argument occurs at least once. A step does not depend on the templates, so training
    never draws them.
    """
    size_key, extra_key, order_key = jax.random.split(key, 3)
    shape = (vocab.SLOTS, TEMPLATE_LENGTH)
    arity_S1 = (grammar.before_S + grammar.after_S)[:, None]
    skewed_S1 = jax.random.uniform(size_key, (vocab.SLOTS, 1)) ** 3
    size_S1 = jnp.maximum(2, arity_S1 + pick(skewed_S1, TEMPLATE_LENGTH + 1 - arity_S1))
    index = jnp.arange(TEMPLATE_LENGTH)
    extra = pick(jax.random.uniform(extra_key, shape), arity_S1)
    slots = jnp.where(index < size_S1, jnp.where(index < arity_S1, index, extra), -1)
    order = jnp.argsort(jax.random.uniform(order_key, shape) + (slots < 0), axis=-1)
    return jnp.take_along_axis(slots, order, axis=-1)
