"""The grammar buffer: a ring of grammars from which the less used are drawn more often."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.sampler import sample_grammar
from mirage_jax.system1.data.step_rule import GrammarArrays, take_rows


class Buffer(NamedTuple):
    """The grammars, how often each was drawn (-1 for an empty place), and the next place."""

    grammars: GrammarArrays
    uses_B: jax.Array
    cursor: jax.Array


def empty(run: TrainConfig) -> Buffer:
    """A buffer that holds no grammar yet."""
    size = run.sampler.buffer_size
    one = jax.eval_shape(lambda: sample_grammar(jax.random.key(0), run))
    grammars = jax.tree.map(lambda x: jnp.zeros((size, *x.shape), x.dtype), one)
    return Buffer(grammars, jnp.full(size, -1, jnp.int32), jnp.zeros((), jnp.int32))


def refresh(
    buffer: Buffer, key: jax.Array, step: jax.Array, max_schemas: jax.Array, run: TrainConfig
) -> Buffer:
    """Every `refresh_every` steps, writes new grammars over the oldest."""
    config = run.sampler
    size, count = config.buffer_size, config.refresh_count
    due = step % config.refresh_every == 0
    from_cursor_B = (jnp.arange(size) - buffer.cursor) % size
    fresh_B = due & (from_cursor_B < count)
    new = jax.vmap(lambda k: sample_grammar(k, run, max_schemas))(jax.random.split(key, count))

    def overwrite(old: jax.Array, x: jax.Array) -> jax.Array:
        """Selects, since an accelerator would copy the buffer for a scatter or a branch."""
        # If additions divide the buffer evenly, each begins where a repetition of `x` does.
        placed = take_rows(x, from_cursor_B) if size % count else jnp.resize(x, old.shape)
        return jnp.where(fresh_B, placed.T, old.T).T

    return Buffer(
        jax.tree.map(overwrite, buffer.grammars, new),
        jnp.where(fresh_B, 0, buffer.uses_B),
        (buffer.cursor + due * count) % size,
    )


def draw(
    buffer: Buffer, key: jax.Array, count: int, smoothing: float
) -> tuple[Buffer, GrammarArrays]:
    """Draws grammars with probability proportional to 1 / (uses + smoothing), and counts them."""
    weight_B = jnp.where(buffer.uses_B >= 0, 1 / (buffer.uses_B + smoothing), 0)
    # This is the draw of `jax.random.choice`, without the loop of its binary search.
    edge_B = jnp.cumsum(weight_B)
    point_G = edge_B[-1] * (1 - jax.random.uniform(key, (count,)))
    place_G = jnp.searchsorted(edge_B, point_G, method="compare_all")
    grammars = jax.tree.map(lambda x: take_rows(x, place_G), buffer.grammars)
    drawn_B = jax.nn.one_hot(place_G, len(edge_B), dtype=jnp.int32).sum(axis=0)
    return buffer._replace(uses_B=buffer.uses_B + drawn_B), grammars
