"""Keeps the checkpoints and the unfinished runs of earlier releases usable.

A config field that a checkpoint does not store takes its default. So the default of a new field
must always give what earlier releases did, and only the presets move on.
"""

import logging
from typing import Any

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import vocab

_log = logging.getLogger(__name__)


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any earlier format, with the keys of the current one."""
    implied = {
        "vocabulary": vocab.NAMES[: vocab.CORE_SIZE],
        "origin": {"format": manifest["format"], "init_from": None},
    }
    return implied | manifest


def config_to_resume(asked: TrainConfig, stored: TrainConfig, first_format: int) -> TrainConfig:
    """Lets the command that began a run resume it, although its preset has changed since.

    If the run began in format 1, the values that were left to the preset give way to stored ones.
    """
    if first_format > 1:
        return asked
    old = stored.settings()
    resumed = asked.replace(**{name: old[name] for name in asked.from_preset - {"seed"}})
    if resumed != asked:
        _log.info("The run began under an earlier version of its preset, and keeps that.")
    return resumed
