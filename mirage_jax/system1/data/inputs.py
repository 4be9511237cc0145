"""Random inputs for a grammar, as pure functions of one example.

An input is an array `schema_L`, as `step_rule` describes it. It is drawn either as a tree, which
is how commands are built, or as a chain, which shows more of the cases that a step must decide.
"""

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1.config import SamplerConfig, TrainConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sampler import pick, weighted_pick
from mirage_jax.system1.data.step_rule import ATOM, INNER, OUTSIDE, GrammarArrays, lookup
from mirage_jax.system1.shifting import shift

# The chance that a tree's atom is expanded, per round. Late rounds use up the space that is left.
GROWTH = np.array([1, 0.5, 0.4, 0.4, 0.4, 0.4, 0.5, 0.5, 0.6, 0.8, 1, 1], np.float32)
GROWTH_TWO_DEEP = np.array([1, 0.6], np.float32)

BROKEN_TOKENS = 0.2
"""The share of a broken input's tokens that are replaced."""

# How many atoms part two keywords of a chain: as many as the less greedy one takes, which is usual
# in commands; as many as the more greedy one takes; one too few for both; just enough for both; any
# number up to one more than that; or any number up to `LONGEST_GAP`. These are the six chances.
GAP_WEIGHTS = np.array([0.27, 0.23, 0.17, 0.16, 0.15, 0.02], np.float32)
LONGEST_GAP = 10
CONTESTED_GAPS = 3  # The first kinds, which leave too few atoms for both keywords.

# By chance alone, two inner sides would seldom face each other, and the network would hardly see
# the other side of such a keyword decide. So this share of the gaps asks for inner sides, and a
# keyword that lacks one there has its weight multiplied by `UNPAIRED_WEIGHT`.
PAIRED_GAPS = 0.3
UNPAIRED_WEIGHT = 0.05

# A chain prefers keywords whose priorities lie about this close together, since a contest between
# adjacent levels is the hardest to call. Each chain draws one of these distances.
PRIORITY_SPREADS = np.array([1.5, 100, 100], np.float32)


def _expand(
    grammar: GrammarArrays, schema_L: jax.Array, wanted_L: jax.Array, limit: jax.Array
) -> jax.Array:
    """Replaces each atom by its wanted schema over new atoms, while the input fits `limit`."""
    length = jnp.sum(schema_L != OUTSIDE)
    grows_L = (schema_L == ATOM) & (wanted_L >= 0)
    extra_L = jnp.where(grows_L, lookup(grammar.before_S + grammar.after_S, wanted_L), 0)
    total_L = jnp.cumsum(extra_L)
    fits_L = length + total_L <= limit
    added = jnp.max(jnp.where(fits_L, total_L, 0))
    grows_L &= fits_L

    index_L = jnp.arange(len(schema_L))
    moved_L = index_L + jnp.minimum(total_L, added)
    moved_L -= jnp.where(grows_L, lookup(grammar.after_S, wanted_L), 0)
    blank_L = jnp.where(index_L < length + added, ATOM, OUTSIDE)
    return blank_L.at[moved_L].set(jnp.where(grows_L, wanted_L, schema_L), mode="drop")


def _tree(
    uniform: jax.Array, grammar: GrammarArrays, limit: jax.Array, config: SamplerConfig
) -> jax.Array:
    """Grows an input from one atom, by expanding random atoms. It uses a row of draws per round."""
    exists_S = jnp.arange(vocab.SLOTS) < grammar.count

    def grow(schema_L: jax.Array, draw: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
        uniform_L, chance = draw
        if config.two_deep:
            root = jnp.max(schema_L)
            tighter_S = grammar.priority_S > lookup(grammar.priority_S, root)
            allowed_S = exists_S & ((root < 0) | tighter_S)
            wanted_L = weighted_pick(uniform_L / chance, allowed_S.astype(jnp.float32))
        else:
            wanted_L = pick(uniform_L / chance, grammar.count)
        wanted_L = jnp.where(wanted_L < grammar.count, wanted_L, ATOM)
        return _expand(grammar, schema_L, wanted_L, limit), None

    seed_L = jnp.full(config.max_length, OUTSIDE, jnp.int32).at[0].set(ATOM)
    first, *later = _growth(config)[: config.growth_rounds]
    chances = jnp.array([first, *(min(1, config.growth * x) for x in later)], jnp.float32)
    return jax.lax.scan(grow, seed_L, (uniform[: len(chances)], chances))[0]


def _growth(config: SamplerConfig) -> np.ndarray:
    return GROWTH_TWO_DEEP if config.two_deep else GROWTH


def _chain(
    uniform: jax.Array, grammar: GrammarArrays, limit: jax.Array, config: SamplerConfig
) -> jax.Array:
    """Strings random keywords together, with a few atoms between each two.

    A keyword's label depends only on the atoms beside it and on its two neighbours. A chain shows
    every such neighbourhood, and many of its neighbours compete for an atom.
    """
    keyword_L, kind_L, gap_L, rest, pairing_L = uniform[:5]
    index_L = jnp.arange(len(keyword_L))
    centre = lookup(grammar.priority_S, pick(rest[0], grammar.count))
    spread = lookup(PRIORITY_SPREADS, pick(rest[1], len(PRIORITY_SPREADS)))
    weight_S = jnp.exp(-abs(grammar.priority_S - centre) / spread)
    weight_LS = weight_S * (jnp.arange(vocab.SLOTS) < grammar.count)
    paired_L = (pairing_L < PAIRED_GAPS) & (index_L > 0)
    for asked_L, side_S in ((paired_L, grammar.before_S), (shift(paired_L, 1, 0), grammar.after_S)):
        weight_LS *= jnp.where(asked_L[:, None] & (side_S != INNER), UNPAIRED_WEIGHT, 1)
    keyword_L = weighted_pick(keyword_L, weight_LS)
    before_L, after_L = (
        lookup(jnp.where(side_S == INNER, 1, side_S), keyword_L)
        for side_S in (grammar.before_S, grammar.after_S)
    )
    facing_L = shift(after_L, -1, 0)
    gaps = (
        jnp.where(index_L > 0, jnp.minimum(facing_L, before_L), before_L),
        jnp.maximum(facing_L, before_L),
        jnp.maximum(facing_L + before_L - 1, 0),
        facing_L + before_L,
        pick(gap_L, facing_L + before_L + 2),
        pick(gap_L, LONGEST_GAP + 1),
    )
    odds = GAP_WEIGHTS.copy()
    odds[:CONTESTED_GAPS] *= config.contest_weight
    kind_L = weighted_pick(kind_L, jnp.asarray(odds))
    gap_L = jax.lax.select_n(kind_L, *gaps)
    position_L = jnp.cumsum(gap_L + 1) - 1
    # A chain ends on its last keyword's arguments or, less often, on the next gap as it was drawn.
    end_L = position_L + 1 + jnp.where(shift(kind_L, 1, 0) < 2, after_L, shift(gap_L, 1, 0))
    fits_L = jax.lax.cummax(end_L) <= limit

    here_LL = (position_L == index_L[:, None]) & fits_L
    schema_L = jnp.max(jnp.where(here_LL, keyword_L, ATOM), axis=-1)
    return jnp.where(index_L < jnp.max(jnp.where(fits_L, end_L, 1)), schema_L, OUTSIDE)


def sample_input(
    key: jax.Array, grammar: GrammarArrays, limit: jax.Array, run: TrainConfig
) -> jax.Array:
    """Draws an input of at most `limit` tokens: a chain if there are patterns, or else a tree."""
    config = run.sampler
    uniform = jax.random.uniform(key, (2 + len(_growth(config)), config.max_length))
    if run.model.reads_patterns:
        schema_L = _chain(uniform[2:], grammar, limit, config)
    else:
        schema_L = _tree(uniform[2:], grammar, limit, config)

    # Broken inputs teach the network to copy where a modifier lacks an argument.
    chance_L = uniform[0] / BROKEN_TOKENS
    broken_L = (uniform[1, 0] < config.broken_share) & (chance_L < 1) & (schema_L != OUTSIDE)
    other_L = jnp.maximum(pick(chance_L, 2 * grammar.count) - grammar.count, ATOM)
    return jnp.where(broken_L, other_L, schema_L)


def sample_limits(key: jax.Array, config: SamplerConfig) -> jax.Array:
    """Cuts a row at random into length limits for its inputs: many short, a few long.

    With `fill_rows`, each input may take the whole row instead.
    """
    if config.fill_rows:
        return jnp.full(config.inputs_per_grammar, min(config.max_length, config.row_length - 1))
    spare = config.row_length - 2 * config.inputs_per_grammar  # Each has an atom and an EOS.
    cuts = jnp.sort(pick(jax.random.uniform(key, (config.inputs_per_grammar - 1,)), spare + 1))
    return jnp.minimum(1 + jnp.diff(cuts, prepend=0, append=spare), config.max_length)
