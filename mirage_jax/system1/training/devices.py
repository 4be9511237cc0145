"""Fits a run to its devices: the batch, the precision and the kind of attention."""

import functools
import logging
import math

import jax
import jax.numpy as jnp

from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.network.transformer import Transformer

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


@functools.cache
def _cudnn_works(head_size: int) -> bool:
    """Whether cuDNN differentiates masked attention here: that depends on card and version."""
    x = jnp.ones((2, 16, 2, head_size), jnp.bfloat16)
    mask = jnp.ones((2, 1, 16, 16), bool)

    def total(x: jax.Array) -> jax.Array:
        return jax.nn.dot_product_attention(x, x, x, mask=mask, implementation="cudnn").sum()

    try:
        return bool(jnp.isfinite(jax.jit(jax.grad(total))(x)).all())
    except (RuntimeError, NotImplementedError, ValueError) as error:
        _log.info("Fused attention is not available: %s", error)
        return False


def training_network(config: TrainConfig) -> Transformer:
    """The network in the precision, and with the attention, that suit these devices.

    cuDNN needs bfloat16. Windowed attention has blocks too small to gain by it.
    """
    model: ModelConfig = config.model
    half = config.precision == "bfloat16" or (
        config.precision == "auto" and backend.on_accelerator()
    )
    fused = (
        half
        and jax.default_backend() == "gpu"
        and not model.window
        and _cudnn_works(model.width // model.heads)
    )
    return Transformer(model, jnp.bfloat16 if half else jnp.float32, backend.windows(), fused)
