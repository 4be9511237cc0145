"""Keeps the hosts of a cluster in step. On one host, each function is trivial."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from mirage_jax.errors import MirageError, TrainingError

T = TypeVar("T")
_MOST_SETTINGS_BYTES = 8192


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


def settings_from_first_host(settings: dict[str, Any]) -> dict[str, Any]:
    """Likewise for plain values, which travel as JSON of a fixed size."""
    text = json.dumps(settings).encode().ljust(_MOST_SETTINGS_BYTES)
    return json.loads(bytes(from_first_host(np.frombuffer(text, np.uint8)).astype(np.uint8)))
