"""The optimizer, and the stacking of blocks that lets it update all layers at once."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.network.weights import Params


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


def make_optimizer(config: TrainConfig, axis: str | None = None) -> optax.GradientTransformation:
    """Muon on the blocks' matrices and Adam on embeddings, biases and gains.

    The blocks may be `stacked` or apart, and get the same updates either way. Stacked ones can be
    shared out among the devices along an `axis`, whose size must divide their number.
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
    muon = _shared_out(muon, axis) if axis else muon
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
