"""Which devices JAX runs on, and with which types."""

import collections
import functools
import logging
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar

import jax

P = ParamSpec("P")
T = TypeVar("T")
_log = logging.getLogger(__name__)


def _under(
    setting: Callable[[], AbstractContextManager], function: Callable[P, T]
) -> Callable[P, T]:
    @functools.wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        with setting():
            return function(*args, **kwargs)

    return wrapped


def in_32_bits(function: Callable[P, T]) -> Callable[P, T]:
    """Gives a function the same types, and so the same results, under `JAX_ENABLE_X64=1`."""
    return _under(lambda: jax.enable_x64(False), function)


def with_exact_products(function: Callable[P, T]) -> Callable[P, T]:
    """Keeps float32 products in float32. By default a TPU uses bfloat16, and an H100 TF32."""
    return _under(lambda: jax.default_matmul_precision("highest"), function)


def on_accelerator() -> bool:
    return jax.default_backend() != "cpu"


def windows() -> Literal["blocks", "bands"]:
    """The way of computing windowed attention that suits these devices."""
    return "bands" if jax.default_backend() == "tpu" else "blocks"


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
