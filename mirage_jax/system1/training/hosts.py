"""Keeps the hosts of a cluster in step. Every host must make the same calls, in the same order.

With a single host, none of these functions communicates.
"""

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils

from mirage_jax.errors import MirageError, TrainingError

T = TypeVar("T")
_MOST_SETTINGS_BYTES = 16_384

_largest = jax.pmap(lambda x: jax.lax.pmax(x, "devices"), "devices", out_axes=None)


def vote(flag: bool) -> jax.Array | bool:
    """Whether a flag is set on any host.

    The question joins the devices' queue, so a host waits only once it looks at the answer.
    """
    if jax.process_count() == 1:
        return flag
    return _largest(np.full(jax.local_device_count(), flag, np.int32))


def on_first_host(action: Callable[[], T]) -> T | None:
    """Runs disk work on one host. If it fails there, every host stops."""
    try:
        result = action() if jax.process_index() == 0 else None
    except MirageError:
        jax.block_until_ready(vote(True))
        raise
    if vote(False):
        raise TrainingError("the run stopped on host 0, which gives the reason")
    return result


def from_first_host(tree: Any) -> Any:
    """Gives every host the first one's arrays, so that they need no shared file system."""
    return tree if jax.process_count() == 1 else multihost_utils.broadcast_one_to_all(tree)


def settings_by_host(settings: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The plain values that each host passes. They travel as JSON of a fixed size."""
    if jax.process_count() == 1:
        return [settings]
    text = json.dumps(settings).encode().ljust(_MOST_SETTINGS_BYTES)
    rows = multihost_utils.process_allgather(np.frombuffer(text, np.uint8))
    return [json.loads(row.tobytes()) for row in rows]


def check_agreement(settings: Mapping[str, Any]) -> None:
    """Raises on every host if one of them was started with other settings than the first."""
    first, *others = settings_by_host(settings)
    for host, other in enumerate(others, 1):
        differences = "; ".join(
            f"{name} is {first.get(name)} on host 0 and {other.get(name)} on host {host}"
            for name in {**first, **other}
            if first.get(name) != other.get(name)
        )
        if differences:
            raise TrainingError(f"the hosts disagree ({differences}); give all the same flags")
