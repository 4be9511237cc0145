"""Which devices JAX runs on, and under which settings."""

import collections
import contextlib
import functools
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, ParamSpec, TypeVar

import jax
import numpy as np
from jax.typing import DTypeLike

from mirage_jax.errors import MirageError

P = ParamSpec("P")
T = TypeVar("T")
_log = logging.getLogger(__name__)


@functools.cache
def _first_process() -> int:
    """The process in which this package first used JAX. A forked child inherits the answer."""
    return os.getpid()


def refuse_forked_process() -> None:
    """A fork copies none of JAX's threads, so the child would wait for them without end."""
    if _first_process() != os.getpid():
        raise MirageError(
            "this process was forked after JAX had started, and JAX would hang in it; "
            'start workers with multiprocessing.get_context("spawn")'
        )


@contextlib.contextmanager
def _default_settings() -> Iterator[None]:
    refuse_forked_process()
    with (
        jax.enable_x64(False),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.transfer_guard("allow"),
    ):
        yield


def with_default_settings(function: Callable[P, T]) -> Callable[P, T]:
    """Gives a function the same results under JAX's 64-bit mode, and under its strict checks.

    Every way into the array code needs it. The settings hold only in this thread, during the call.
    """
    return _default_settings()(function)


@contextlib.contextmanager
def products_in(dtype: DTypeLike) -> Iterator[None]:
    """For float32, keeps all matrix products in it. By default a TPU uses bfloat16, a GPU TF32.

    For any other type, the products that are still written in float32 keep that default.
    """
    exact = np.dtype(dtype) == np.float32
    with jax.default_matmul_precision("highest") if exact else contextlib.nullcontext():
        yield


def with_exact_products(function: Callable[P, T]) -> Callable[P, T]:
    """Runs a function under `products_in(float32)`."""
    return products_in(np.float32)(function)


def on_accelerator() -> bool:
    """Whether JAX runs on a GPU or a TPU."""
    return jax.default_backend() != "cpu"


def compiler_options() -> dict[str, bool]:
    """Options that make one program compile sooner, for `jax.jit(compiler_options=...)`.

    On a GPU, XLA writes and times several Triton kernels for every matrix product, which is most
    of its compile time. These options leave the products to cuBLAS. JAX accepts them only on the
    outermost `jit`. Asking for them starts JAX's backend, so do not call this at import.
    """
    return {"xla_gpu_enable_triton_gemm": False} if jax.default_backend() == "gpu" else {}


def run_once(program: Callable[[], T]) -> T:
    """Compiles and runs a small program, and returns its result as NumPy arrays.

    It is not optimized, since that would take far longer than the one run does.
    """
    options = {"xla_backend_optimization_level": 0, **compiler_options()}
    return jax.device_get(jax.jit(program, compiler_options=options)())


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
