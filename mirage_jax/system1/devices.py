"""What differs between a CPU, an accelerator and a cluster."""

import collections
import functools
import logging
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils

from mirage_jax.errors import MirageError, TrainingError
from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.model import Transformer

T = TypeVar("T")
_log = logging.getLogger(__name__)


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def _has_nvidia_gpu() -> bool:
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not hidden and any(Path("/dev").glob("nvidia[0-9]*"))


def announce() -> None:
    """Logs the backend and the devices, and warns if a GPU goes unused."""
    kinds = collections.Counter(device.device_kind for device in jax.devices())
    listing = ", ".join(f"{count} x {kind}" for kind, count in kinds.items())
    hosts = f" on {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    _log.info("JAX backend: %s; devices: %s%s", jax.default_backend(), listing, hosts)
    if not on_accelerator() and _has_nvidia_gpu():
        _log.warning(
            "An NVIDIA GPU is present, but JAX runs on the CPU. Try: pip install -U 'jax[cuda12]'"
        )


def hardware_settings(config: TrainConfig) -> dict[str, int]:
    """The settings whose defaults depend on the devices. Presets are written for a CPU."""
    devices = jax.device_count()
    scale = 32 if on_accelerator() else 1
    rows = max(config.batch_size * scale, devices * scale)
    return {
        "batch_size": devices * math.ceil(rows / devices),
        "microbatch": 0 if on_accelerator() else config.microbatch,
        "steps_per_dispatch": 50 if on_accelerator() else config.steps_per_dispatch,
        "refresh_count": config.sampler.refresh_count * scale,
        "buffer_size": config.sampler.buffer_size * scale,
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


def training_network(config: TrainConfig, lengths: tuple[int, ...] = ()) -> Transformer:
    """The network in the precision, and with the attention, that suit these devices.

    cuDNN needs bfloat16 and even `lengths`. Windowed attention has blocks too small to gain by it.
    """
    model: ModelConfig = config.model
    half = config.precision == "bfloat16" or (config.precision == "auto" and on_accelerator())
    fused = (
        half
        and jax.default_backend() == "gpu"
        and not model.window
        and all(length % 2 == 0 for length in lengths)
        and _cudnn_works(model.width // model.heads)
    )
    return Transformer(model, jnp.bfloat16 if half else jnp.float32, fused=fused)


def any_host(flag: bool) -> bool:
    """Whether a flag is set on any host. Every host must call this."""
    if jax.process_count() == 1:
        return flag
    return bool(multihost_utils.process_allgather(np.asarray(flag)).any())


def on_first_host(action: Callable[[], T]) -> T | None:
    """Runs disk work on one host. If it fails there, every host stops."""
    try:
        result = action() if jax.process_index() == 0 else None
    except MirageError:
        any_host(True)
        raise
    if any_host(False):
        raise TrainingError("the run stopped on host 0, which gives the reason")
    return result


def from_first_host(tree: Any) -> Any:
    """Gives every host the first one's arrays, so that they need no shared file system."""
    return tree if jax.process_count() == 1 else multihost_utils.broadcast_one_to_all(tree)
