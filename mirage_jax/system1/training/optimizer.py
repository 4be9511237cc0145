"""The optimizer, and the stacking of blocks that lets it update all layers at once."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.network.weights import Params

_MATRICES = ("qkv", "out", "up", "down")


def _schedule(peak: float, config: TrainConfig) -> optax.Schedule:
    """Linear warm-up, a plateau, and linear decay to zero."""

    def rate(step: Any) -> jax.Array:
        rising = (step + 1) / max(1, config.warmup_steps)
        falling = (config.steps - step) / max(1.0, config.decay_share * config.steps)
        return peak * jnp.clip(jnp.minimum(rising, falling), 0, 1)

    return rate


def _shared_out(muon: optax.GradientTransformation, axis: str) -> optax.GradientTransformation:
    """Lets each device along an axis update the `stacked` matrices of only some layers."""

    def own(x: jax.Array) -> jax.Array:
        if x.ndim < 3:
            return x
        return x.reshape(jax.lax.axis_size(axis), -1, *x.shape[1:])[jax.lax.axis_index(axis)]

    def whole(x: jax.Array) -> jax.Array:
        return x if x.ndim < 3 else jax.lax.all_gather(x, axis, tiled=True)

    def update(updates: Any, state: Any, params: Any = None) -> Any:
        return jax.tree.map(whole, muon.update(*jax.tree.map(own, (updates, state, params))))

    return optax.GradientTransformation(muon.init, update)


def _in_one_batch(muon: optax.GradientTransformation) -> optax.GradientTransformation:
    """Pads the four kinds of `stacked` matrix to one shape, which quarters Muon's operations.

    Muon's result for a matrix is the same if it is transposed or padded with zeros, except for a
    factor that depends on the shape. The weights are scaled so that their decay is spared that.
    """

    def wide(x: jax.Array) -> jax.Array:
        x = x.mT if x.shape[1] > x.shape[2] else x
        return jnp.pad(x, [(0, 0), (0, 0), (0, 4 * x.shape[1] - x.shape[2])])

    def narrow(kind: int, like: jax.Array, x: jax.Array) -> jax.Array:
        return (x.mT if like.shape[1] > like.shape[2] else x)[
            kind, :, : like.shape[1], : like.shape[2]
        ]

    def factor(x: jax.Array) -> float:
        return (max(1, x.shape[2] / x.shape[1]) / 4) ** 0.5

    def join(node: Any) -> Any:
        if not _is_params(node):
            return node
        kinds = (jax.tree.map(wide, node["blocks"][name]) for name in _MATRICES)
        return jax.tree.map(lambda *xs: jnp.stack(xs), *kinds)

    def part(like: Any, node: Any) -> Any:
        if not _is_params(like):
            return node
        kinds = {
            name: jax.tree.map(functools.partial(narrow, kind), like["blocks"][name], node)
            for kind, name in enumerate(_MATRICES)
        }
        return like | {"blocks": like["blocks"] | kinds}

    def update(updates: Any, state: Any, params: Any = None) -> Any:
        given = updates, state, jax.tree.map(lambda x: x / factor(x), params)
        joined = muon.update(*jax.tree.map(join, given, is_leaf=_is_params))
        updates, state = jax.tree.map(part, given[:2], joined, is_leaf=_is_params)
        return jax.tree.map(lambda x: x * factor(x), updates), state

    return optax.GradientTransformation(muon.init, update)


def make_optimizer(
    config: TrainConfig, axis: str | None = None, one_batch: bool = False
) -> optax.GradientTransformation:
    """Muon on the blocks' matrices and Adam on embeddings, biases and gains.

    The blocks may be `stacked` or apart, and get the same updates either way. Stacked ones can be
    shared out among the devices along an `axis`, whose size must divide their number, or else be
    updated in `one_batch`.
    """

    def labels(params: Params) -> Any:
        return jax.tree.map_with_path(
            lambda path, _: "muon" if path[-1].key == "kernel" else "adam", params
        )

    muon = optax.contrib.muon(
        _schedule(config.muon_rate, config),
        weight_decay=config.weight_decay,
        muon_weight_dimension_numbers=optax.contrib.MuonDimensionNumbers(-2, -1),
    )
    muon = _shared_out(muon, axis) if axis else _in_one_batch(muon) if one_batch else muon
    adam = optax.adam(_schedule(config.adam_rate, config), b2=0.99)
    return optax.chain(
        optax.clip_by_global_norm(1.0), optax.partition({"muon": muon, "adam": adam}, labels)
    )


def _is_params(node: Any) -> bool:
    return isinstance(node, dict) and "embedding" in node


def stacked(tree: Any) -> Any:
    """Stacks the blocks of everything in `tree` that is shaped like the weights.

    Muon then multiplies the matrices of all layers in one batch, and not in a loop for each.
    """

    def stack(params: Params) -> Params:
        rest = {name: x for name, x in params.items() if not name.startswith("blocks_")}
        blocks = [params[f"blocks_{i}"] for i in range(len(params) - len(rest))]
        return rest | {"blocks": jax.tree.map(lambda *xs: jnp.stack(xs), *blocks)}

    return jax.tree.map(lambda x: stack(x) if _is_params(x) else x, tree, is_leaf=_is_params)


def unstacked(tree: Any, blocks: int) -> Any:
    """Undoes `stacked`. The network and the checkpoints keep the blocks apart."""

    def part(params: Params) -> Params:
        rest = {name: x for name, x in params.items() if name != "blocks"}
        return rest | {
            f"blocks_{i}": jax.tree.map(lambda x, i=i: x[i], params["blocks"])
            for i in range(blocks)
        }

    return jax.tree.map(lambda x: part(x) if _is_params(x) else x, tree, is_leaf=_is_params)
