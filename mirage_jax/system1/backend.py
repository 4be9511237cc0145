"""Which devices JAX runs on."""

import collections
import logging
import os
from pathlib import Path

import jax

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
