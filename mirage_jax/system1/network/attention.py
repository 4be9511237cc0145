"""Attention over packed rows, in time linear in their length when there is a window.

A token sees up to three parts: its row's grammar, its example's input and its example's output
so far. With a window, a row is cut into blocks of queries, and each block is given only the keys
within its reach. Slices pick those keys, so neither a pass nor its gradient needs a gather. Without
a window, the whole row is one block.
"""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.network.weights import PARTS

BLOCK = 16
"""Queries in a block."""

HIDDEN = -1e9
"""What is added to the score of a key that a query may not see."""


def _one_block(x: jax.Array, axis: int) -> jax.Array:
    return jnp.expand_dims(x, axis)


@dataclasses.dataclass(frozen=True)
class View:
    """Which keys of one part each block of queries is given, and which of them a query may see.

    Attributes:
      visible_GCQM: the mask. Its axes G, C and Q may have size one.
      entry_CQM: each pair's place in the table of biases, or -1. Its axis C may have size one.
        It is None if no pair has a bias.
      cut: turns the given axis N of the part's keys or values into the axes C and M.
    """

    visible_GCQM: jax.Array
    entry_CQM: np.ndarray | None = None
    cut: Callable[[jax.Array, int], jax.Array] = _one_block


def _entries(offset_QM: np.ndarray, largest: int) -> np.ndarray:
    """Offsets beyond the `largest` that has a bias share the table's first or last entry."""
    return offset_QM[None].clip(-largest, largest) + largest


def _padded(x: Any, axis: int, left: int, right: int, fill: int = 0) -> Any:
    padding = [(left, right) if i == axis else (0, 0) for i in range(x.ndim)]
    return x.__array_namespace__().pad(x, padding, constant_values=fill)


def _blocks(x: jax.Array, axis: int, left: int, right: int, fill: int = 0) -> jax.Array:
    """Cuts an axis into blocks that also hold some neighbours from their `left` and `right`."""
    x = _padded(x, axis, left, BLOCK - left, fill)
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
    return View(visible_GCQM, _entries(offset_QM, config.reach) if ordered else None)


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
    cut = functools.partial(_blocks, left=window, right=0 if causal else window)
    query_GCQ = query_example_GN.reshape(rows, -1, BLOCK if blocked else length)
    key_GCM = cut(key_example_GN, 1, fill=-2) if blocked else key_example_GN[:, None]
    first_key = -window if blocked else 0
    offset_QM = first_key + np.arange(key_GCM.shape[-1]) - np.arange(query_GCQ.shape[-1])[:, None]
    visible_GCQM = query_GCQ[..., None] == key_GCM[:, :, None]
    if causal:
        visible_GCQM = visible_GCQM & (offset_QM <= 0)
    if window:
        visible_GCQM = visible_GCQM & (abs(offset_QM) <= window)
    return View(visible_GCQM, _entries(offset_QM, config.reach), cut if blocked else _one_block)


def joint_view(
    views: Sequence[Sequence[View]], lengths: Sequence[int], config: ModelConfig, blocked: bool
) -> View:
    """How the last parts of a row see themselves, when they stand end to end as one sequence.

    If they are `blocked`, each block keeps the keys that it has in its own pass. So with 96 input
    and 16 output tokens there are 7 blocks: six with 24 keys of the input, and one with 16 of the
    input and 16 of the output. All are padded to 32 keys, and take one product together.

    Args:
      views: for each of those parts, its views of them up to itself.
      lengths: their numbers of tokens. A blocked part sees no more tokens of another than it has.
      config: the network. The view's biases are all the tables of a layer, end to end.
      blocked: whether every view has blocks of `BLOCK` queries. Otherwise each has one block.
    """
    rows, first_part = len(views[-1][-1].visible_GCQM), PARTS - len(views)
    most_keys = max(sum(view.visible_GCQM.shape[-1] for view in own) for own in views)

    def side_by_side(xs: Sequence[Any], axis: int, fill: int = 0) -> Any:
        x = xs[0].__array_namespace__().concatenate(xs, axis)
        return _padded(x, axis, 0, most_keys - x.shape[axis], fill)

    def entries(view: View, query_part: int, key_part: int) -> np.ndarray:
        if view.entry_CQM is None:
            return np.full(view.visible_GCQM.shape[-1], -1)
        table = (first_part + query_part) * PARTS + first_part + key_part
        return table * (2 * config.reach + 1) + view.entry_CQM

    def cut(x: jax.Array, axis: int) -> jax.Array:
        parts, blocks = jnp.split(x, np.cumsum(lengths[:-1]), axis), []
        for own, length in zip(views, lengths, strict=True):
            starts = (jax.lax.slice_in_dim(part, 0, length, axis=axis) for part in parts)
            keys = [view.cut(start, axis) for view, start in zip(own, starts, strict=False)]
            blocks.append(side_by_side(keys, axis + 1))
        return jnp.concatenate(blocks, axis)

    masks, places = [], []
    for q, (own, length) in enumerate(zip(views, lengths, strict=True)):
        queries = (length // BLOCK, BLOCK) if blocked else (1, length)
        masks.append(side_by_side([_spread(x.visible_GCQM, rows, *queries) for x in own], 3))
        entry = [_spread(entries(view, q, k), *queries) for k, view in enumerate(own)]
        places.append(side_by_side(entry, 2, fill=-1))
    along = -3 if blocked else -2  # More blocks, or more queries in the one block.
    return View(
        jnp.concatenate(masks, along), np.concatenate(places, along), cut if blocked else _one_block
    )


def _spread(x: Any, *leading: int) -> Any:
    """Broadcasts all axes but the last."""
    return x.__array_namespace__().broadcast_to(x, (*leading, x.shape[-1]))


def _join(parts: Sequence[jax.Array | np.ndarray], leading: tuple[int, ...]) -> jax.Array:
    """Concatenates parts along the axis that follows `leading`, to which they are broadcast."""
    axis = len(leading)
    return jnp.concatenate([jnp.broadcast_to(x, leading + x.shape[axis:]) for x in parts], axis)


def _offset_bias(view: View, tables: jax.Array, part: int) -> jax.Array:
    """Looks up a table [H, entries] as a product, whose gradient needs no scatter."""
    if view.entry_CQM is None:
        return jnp.zeros((1, 1, 1, view.visible_GCQM.shape[-1]))
    entry_CQMO = jax.nn.one_hot(view.entry_CQM, tables.shape[-1])
    return jnp.einsum("HO,CQMO->HCQM", tables[part], entry_CQMO)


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
        _join([view.cut(x, 2) for x, view in zip(xs, views, strict=True)], (rows, heads, blocks))
        for xs in zip(*parts, strict=True)
    )
    visible_GCQM = _join([v.visible_GCQM for v in views], (rows, blocks, length // blocks))
    bias_HCQM = None
    if bias_tables is not None:
        biases = [_offset_bias(view, bias_tables, i) for i, view in enumerate(views)]
        bias_HCQM = _join(biases, (heads, biases[-1].shape[1], length // blocks))
    if fused and length % 2 == 0 and key_GHCME.shape[-2] % 2 == 0:
        query, key, value = (
            x[:, :, 0].swapaxes(1, 2) for x in (query_GHCQE, key_GHCME, value_GHCME)
        )
        bias = None if bias_HCQM is None else bias_HCQM.swapaxes(0, 1).astype(query.dtype)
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
    if bias_HCQM is not None:
        score_GHCQM += bias_HCQM
    score_GHCQM += jnp.where(visible_GCQM, 0.0, HIDDEN)[:, None]
    # The softmax divides the result and not the weights, which are many more numbers.
    weight_GHCQM = jnp.exp(score_GHCQM - jax.lax.stop_gradient(score_GHCQM.max(-1, keepdims=True)))
    total_GHCQ1 = weight_GHCQM.sum(-1, keepdims=True)
    result = jnp.einsum("GHCQM,GHCME->GHCQE", weight_GHCQM.astype(value_GHCME.dtype), value_GHCME)
    return (result / total_GHCQ1).reshape(query_GHNE.shape), weight_GHCQM / total_GHCQ1
