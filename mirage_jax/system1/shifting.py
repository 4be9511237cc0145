"""Moves an array along one axis, so that each position sees a neighbour's value."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp


def shifts(x: jax.Array, offsets: Sequence[int], fill: int = 0, axis: int = -1) -> list[jax.Array]:
    """For each offset, an array that holds at position t the value at t + offset, or else `fill`.

    They are slices of one padded array.
    """
    most, length = max(map(abs, offsets)), x.shape[axis]
    padding = [(most, most) if i == axis % x.ndim else (0, 0) for i in range(x.ndim)]
    padded = jnp.pad(x, padding, constant_values=fill)
    return [jax.lax.slice_in_dim(padded, most + o, most + o + length, axis=axis) for o in offsets]


def shift(x: jax.Array, offset: int, fill: int = 0, axis: int = -1) -> jax.Array:
    """`shifts` for one offset.

    >>> shift(jnp.array([1, 2, 3]), 1).tolist()
    [2, 3, 0]
    """
    return shifts(x, [offset], fill, axis)[0]
