"""Windowed attention for a TPU: one elementwise product for each offset in the window.

It gives what `attention.attend` gives. That function cuts rows into small blocks, whose products
suit other devices, but which a TPU pads to many times their size. Here each offset has an array of
its own, with one number for each query, so the compiler can keep the tokens of a row together.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mirage_jax.system1.network.attention import HIDDEN, View
from mirage_jax.system1.shifting import shift, shifts

ByOffset = list[jax.Array]
"""An array [G, H, N] for each offset."""


class Band(NamedTuple):
    """The offsets from a query at which it has keys in one part, and which of them it may see."""

    offsets: range
    visible: list[jax.Array]


def example_band(
    query_example_GN: jax.Array, key_example_GN: jax.Array, window: int, causal: bool
) -> Band:
    """The tokens of a query's own example that are within the window, and earlier if causal."""
    offsets = range(-window, 1 if causal else window + 1)
    examples = shifts(key_example_GN, offsets, axis=1, fill=-2)
    return Band(offsets, [example_GN == query_example_GN for example_GN in examples])


def _weighted_sum(weights: Iterable[jax.Array], values: Iterable[jax.Array]) -> jax.Array:
    terms = (w_GHN[..., None] * x_GHNE for w_GHN, x_GHNE in zip(weights, values, strict=True))
    return functools.reduce(jnp.add, terms)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _scores(offsets: range, query_GHNE: jax.Array, key_GHNE: jax.Array) -> ByOffset:
    """The product of each query with its key at each offset."""
    query_GHNE = query_GHNE.astype(jnp.float32)
    return [(query_GHNE * key).sum(-1) for key in shifts(key_GHNE, offsets, axis=2)]


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _gather(offsets: range, weights: ByOffset, value_GHNE: jax.Array) -> jax.Array:
    """For each query, the weighted sum of the values at its offsets."""
    return _weighted_sum(weights, shifts(value_GHNE, offsets, axis=2))


def _spread(offsets: range, weights: ByOffset, x_GHNE: jax.Array) -> jax.Array:
    """The transpose of `_gather`: for each key, a weighted sum over the queries that see it."""
    back = [-offset for offset in offsets]
    moved = (shift(w_GHN, o) for w_GHN, o in zip(weights, back, strict=True))
    return _weighted_sum(moved, shifts(x_GHNE, back, axis=2))


# JAX's own gradients would write a padded array for each offset. These write one in all.
def _scores_backward(offsets: range, saved: Any, grads: ByOffset) -> Any:
    query, key = saved
    to_query, to_key = _gather(offsets, grads, key), _spread(offsets, grads, query)
    return to_query.astype(query.dtype), to_key.astype(key.dtype)


def _gather_backward(offsets: range, saved: Any, grad_GHNE: jax.Array) -> Any:
    weights, value = saved
    grad_GHNE = grad_GHNE.astype(value.dtype)
    to_value = _spread(offsets, weights, grad_GHNE)
    return _scores(offsets, grad_GHNE, value), to_value.astype(value.dtype)


_scores.defvjp(lambda offsets, *xs: (_scores(offsets, *xs), xs), _scores_backward)
_gather.defvjp(lambda offsets, *xs: (_gather(offsets, *xs), xs), _gather_backward)


def _biased_scores(
    band: Band, query_GHNE: jax.Array, key_GHNE: jax.Array, bias_HO: jax.Array
) -> ByOffset:
    """A band starts at the same offset as its table of biases, but may end sooner."""
    scores = _scores(band.offsets, query_GHNE, key_GHNE)
    return [
        jnp.where(visible_GN[:, None], score_GHN + bias_H[:, None], HIDDEN)
        for score_GHN, visible_GN, bias_H in zip(scores, band.visible, bias_HO.T, strict=False)
    ]


def attend(
    query_GHNE: jax.Array,
    parts: Sequence[tuple[jax.Array, jax.Array]],
    views: Sequence[View | Band],
    bias_tables: jax.Array,
) -> jax.Array:
    """One softmax over the whole grammar, which is the first part, and a band of each other part.

    The arguments are those of `attention.attend`.
    """
    (key_GHME, value_GHME), *others = parts
    [present_GM] = (view.visible_GCQM[:, 0, 0] for view in views if isinstance(view, View))
    bands = [view for view in views if isinstance(view, Band)]
    query_GHNE *= query_GHNE.shape[-1] ** -0.5
    product = functools.partial(jnp.einsum, preferred_element_type=jnp.float32)
    score_MGHN = product("GHNE,GHME->MGHN", query_GHNE, key_GHME)
    score_MGHN += jnp.where(present_GM.T, 0.0, HIDDEN)[:, :, None, None]
    scores = [
        _biased_scores(band, query_GHNE, key, bias_tables[part])
        for part, (band, (key, _)) in enumerate(zip(bands, others, strict=True), start=1)
    ]
    top_GHN = functools.reduce(
        jnp.maximum, itertools.chain(*scores), score_MGHN.max(0, initial=HIDDEN)
    )
    top_GHN = jax.lax.stop_gradient(top_GHN)

    weight_MGHN = jnp.exp(score_MGHN - top_GHN)
    total_GHN = weight_MGHN.sum(0)
    result_GHNE = product("MGHN,GHME->GHNE", weight_MGHN.astype(value_GHME.dtype), value_GHME)
    for band, (_, value), by_offset in zip(bands, others, scores, strict=True):
        weights = [jnp.exp(score_GHN - top_GHN) for score_GHN in by_offset]
        total_GHN += sum(weights)
        result_GHNE += _gather(band.offsets, weights, value)
    return (result_GHNE / total_GHN[..., None]).astype(query_GHNE.dtype)
