"""Fits a run to its devices: the batch, the precision and the kind of attention."""

import logging
import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
import optax

from mirage_jax.system1 import backend
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.training import train_step

_BFLOAT16_ERROR = 0.05
"""How far rounding alone may move a gradient, as a share of its norm."""

_LONG_RUN = 20_000
"""From this many steps on, a single run on a GPU waits for the kernels that make a step fastest."""

_log = logging.getLogger(__name__)


def hardware_settings(config: TrainConfig) -> dict[str, int]:
    """The settings whose defaults depend on the devices.

    The devices share the batch, which grows only until it divides among them. So more devices
    make the same updates with less work each, and a recipe holds for any number of them.
    """
    devices, accelerated = jax.device_count(), backend.on_accelerator()
    return {
        "batch_size": devices * math.ceil(config.batch_size / devices),
        "microbatch": 0 if accelerated else config.microbatch,
        "steps_per_dispatch": 50 if accelerated else config.steps_per_dispatch,
    }


def training_network(config: TrainConfig) -> Transformer:
    """The network in the precision, and in the form, that suit these devices.

    A GPU waits for the launch of each small operation, so its input and output share a pass.
    """
    half = config.precision == "bfloat16" or (
        config.precision == "auto" and backend.on_accelerator()
    )
    dtype, one_pass = jnp.bfloat16 if half else jnp.float32, jax.default_backend() == "gpu"
    return Transformer(config.model, dtype, backend.windows(), one_pass=one_pass)


def step_options(config: TrainConfig) -> dict[str, bool]:
    """The compiler's options for the step of a single run.

    Those of `backend` save seconds of compilation, but slowed such a step from 0.82 to 0.96 ms on
    an H200. That costs a run of 5,000 steps less than a second, and a long run more than it saves.
    """
    return backend.compiler_options() if config.steps < _LONG_RUN else {}


def gradients_agree(first: Transformer, second: Transformer, batch: Batch) -> bool:
    """Whether two forms of a network give each weight the same gradient, up to rounding."""
    params, weight_GN = init_params(first.config, 0), batch.targets.example >= 0
    gradient, norm = jax.grad(train_step.summed_loss, 1), optax.tree.norm

    def close(params: Params) -> Params:
        ours, theirs = (gradient(network, params, batch, weight_GN) for network in (first, second))
        return jax.tree.map(lambda x, y: norm(x - y) <= _BFLOAT16_ERROR * norm(x), ours, theirs)

    return jax.tree.all(jax.jit(close, compiler_options=backend.compiler_options())(params))


def with_cudnn(network: Transformer, config: TrainConfig, rows: Callable[[], Batch]) -> Transformer:
    """The network with cuDNN's attention, if a trial shows that this card and version can run it.

    cuDNN needs bfloat16, and has nothing to gain where a window hides most keys. The trial has one
    layer of the network, and as many of the task's `rows` as a device gets in a pass.
    """
    if jax.default_backend() != "gpu" or network.dtype != jnp.bfloat16 or config.model.window:
        return network
    count = math.gcd(config.batch_size // jax.device_count(), config.microbatch)
    batch = jax.tree.map(lambda x: np.resize(x, (count, *x.shape[1:])), rows())
    plain = network.clone(config=config.replace(layers=1, initial_weights="random").model)
    try:
        if gradients_agree(plain, plain.clone(fused=True), batch):
            return network.clone(fused=True)
        _log.warning("Fused attention is not used, since its gradients are wrong here.")
    except (RuntimeError, NotImplementedError, ValueError) as error:
        _log.info("Fused attention is not available: %s", error)
    return network
