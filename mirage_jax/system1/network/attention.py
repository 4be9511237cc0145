"""Attention over packed rows, in time linear in their length when there is a window.

A token sees up to three parts: its row's grammar, its example's input and its example's output
so far. With a window, a row is cut into blocks of queries, and each block is given only the keys
within its reach.
"""

import dataclasses
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1.config import ModelConfig

BLOCK = 16

HIDDEN = -1e9
"""What is added to the score of a key that a query may not see."""


@dataclasses.dataclass(frozen=True)
class View:
    """Which keys of one part each block of queries is given, and which of them a query may see.

    Attributes:
      visible_GCQM: the mask. Its axes G, C and Q may have size one.
      reach: keys given to the left and right of a block, or None if it is given the whole part.
      entry_QM: each pair's place in the table of biases, or -1. It is None if no pair has a bias.
    """

    visible_GCQM: jax.Array
    reach: tuple[int, int] | None = None
    entry_QM: np.ndarray | None = None


def _entries(offset_QM: np.ndarray, largest: int) -> np.ndarray:
    """Offsets beyond the `largest` that has a bias share the table's first or last entry."""
    return offset_QM.clip(-largest, largest) + largest


def _blocks(x: jax.Array, axis: int, reach: tuple[int, int] | None, fill: int = 0) -> jax.Array:
    """Splits an axis N into the axes C and M. Neighbouring blocks overlap by their reach."""
    if reach is None:
        return jnp.expand_dims(x, axis)
    left, right = reach
    padding = [(left, BLOCK - left) if i == axis else (0, 0) for i in range(x.ndim)]
    x = jnp.pad(x, padding, constant_values=fill)
    x = x.reshape(*x.shape[:axis], -1, BLOCK, *x.shape[axis + 1 :])
    lead = (slice(None),) * axis
    return jnp.concatenate([x[*lead, :-1], x[*lead, 1:, : left + right]], axis + 1)


def grammar_view(present_GM: jax.Array) -> View:
    """The grammar, as the input and the output see it: whole, and equally far from all."""
    return View(present_GM[:, None, None, :])


def grammar_self_view(present_GM: jax.Array, config: ModelConfig) -> View:
    """The grammar, as its own tokens see it. Their offsets count only if it is flat."""
    index_M = np.arange(present_GM.shape[1])
    offset_QM = index_M - index_M[:, None]
    visible_GCQM = present_GM[:, None, None, :]
    if config.causal_input:
        visible_GCQM = visible_GCQM & (offset_QM <= 0)
    ordered = config.flat_grammar and config.offset_reach > 0
    return View(visible_GCQM, entry_QM=_entries(offset_QM, config.reach) if ordered else None)


def example_view(
    query_example_GN: jax.Array,
    key_example_GN: jax.Array,
    config: ModelConfig,
    causal: bool,
    blocked: bool,
) -> View:
    """The tokens of a query's own example: within the window if any, and earlier if causal."""
    (rows, length), window = query_example_GN.shape, config.window
    blocked = blocked and window > 0 and length > BLOCK and length % BLOCK == 0
    reach = (window, 0 if causal else window) if blocked else None
    query_GCQ = query_example_GN.reshape(rows, -1, BLOCK if blocked else length)
    key_GCM = _blocks(key_example_GN, 1, reach, fill=-2)
    first_key = -window if blocked else 0
    offset_QM = first_key + np.arange(key_GCM.shape[-1]) - np.arange(query_GCQ.shape[-1])[:, None]
    visible_GCQM = query_GCQ[..., None] == key_GCM[:, :, None]
    if causal:
        visible_GCQM = visible_GCQM & (offset_QM <= 0)
    if window:
        visible_GCQM = visible_GCQM & (abs(offset_QM) <= window)
    return View(visible_GCQM, reach, _entries(offset_QM, config.reach))


def joint_view(views: Sequence[Sequence[View]], lengths: Sequence[int], entries: int) -> View:
    """The parts as one sequence, from each part's unblocked views of those up to itself.

    Its biases are all the tables of a layer end to end, each of `entries` numbers.
    """
    rows, edges = len(views[-1][-1].visible_GCQM), np.cumsum([0, *lengths])
    entry_QM, masks = np.full((edges[-1], edges[-1]), -1), []
    for q, own in enumerate(views):
        later_M = np.zeros((1, 1, 1, edges[-1] - edges[q + 1]), bool)
        masks.append(_join([*(view.visible_GCQM for view in own), later_M], (rows, 1, lengths[q])))
        for k, view in enumerate(own):
            if view.entry_QM is not None:
                first = (q * len(views) + k) * entries
                entry_QM[edges[q] : edges[q + 1], edges[k] : edges[k + 1]] = first + view.entry_QM
    return View(jnp.concatenate(masks, axis=2), entry_QM=entry_QM)


def _join(parts: Sequence[jax.Array | np.ndarray], leading: tuple[int, ...]) -> jax.Array:
    """Concatenates parts along the axis that follows `leading`, to which they are broadcast."""
    axis = len(leading)
    return jnp.concatenate([jnp.broadcast_to(x, leading + x.shape[axis:]) for x in parts], axis)


def _offset_bias(view: View, table: jax.Array) -> jax.Array:
    """Looks up a table [H, entries] as a product, whose gradient needs no scatter."""
    if view.entry_QM is None:
        return jnp.zeros((1, 1, view.visible_GCQM.shape[-1]))
    return jnp.einsum("HO,QMO->HQM", table, jax.nn.one_hot(view.entry_QM, table.shape[-1]))


def attend(
    query_GHNE: jax.Array,
    parts: Sequence[tuple[jax.Array, jax.Array]],
    views: Sequence[View],
    bias_tables: jax.Array | None,
    fused: bool = False,
) -> tuple[jax.Array, jax.Array | None]:
    """One softmax over all the parts. Returns the result and, unless fused, the weights.

    Args:
      query_GHNE: the queries.
      parts: the keys and values of each part. A part with a single row serves every row.
      views: how each part is seen.
      bias_tables: the learned bias [parts, H, entries], or None if positions are absolute.
      fused: whether to call cuDNN, for full attention in bfloat16. It gets only even lengths.
    """
    rows, heads, length, features = query_GHNE.shape
    blocks = views[-1].visible_GCQM.shape[1]
    query_GHCQE = query_GHNE.reshape(rows, heads, blocks, -1, features)
    key_GHCME, value_GHCME = (
        _join(
            [_blocks(x, 2, v.reach) for x, v in zip(xs, views, strict=True)], (rows, heads, blocks)
        )
        for xs in zip(*parts, strict=True)
    )
    visible_GCQM = _join([v.visible_GCQM for v in views], (rows, blocks, length // blocks))
    bias_HQM = None
    if bias_tables is not None:
        biases = [_offset_bias(view, bias_tables[i]) for i, view in enumerate(views)]
        bias_HQM = _join(biases, (heads, length // blocks))
    if fused and length % 2 == 0 and key_GHCME.shape[-2] % 2 == 0:
        query, key, value = (
            x[:, :, 0].swapaxes(1, 2) for x in (query_GHCQE, key_GHCME, value_GHCME)
        )
        bias = None if bias_HQM is None else bias_HQM[None].astype(query.dtype)
        result = jax.nn.dot_product_attention(
            query, key, value, bias, mask=visible_GCQM, implementation="cudnn"
        )
        return result.swapaxes(1, 2), None

    score_GHCQM = jnp.einsum(
        "GHCQE,GHCME->GHCQM",
        query_GHCQE * features**-0.5,
        key_GHCME,
        preferred_element_type=jnp.float32,
    )
    if bias_HQM is not None:
        score_GHCQM += bias_HQM[:, None]
    score_GHCQM += jnp.where(visible_GCQM, 0.0, HIDDEN)[:, None]
    # The softmax divides the result and not the weights, which are many more numbers.
    weight_GHCQM = jnp.exp(score_GHCQM - jax.lax.stop_gradient(score_GHCQM.max(-1, keepdims=True)))
    total_GHCQ1 = weight_GHCQM.sum(-1, keepdims=True)
    result = jnp.einsum("GHCQM,GHCME->GHCQE", weight_GHCQM.astype(value_GHCME.dtype), value_GHCME)
    return (result / total_GHCQ1).reshape(query_GHNE.shape), weight_GHCQM / total_GHCQ1
