"""Keeps the checkpoints and the unfinished runs of earlier releases usable.

A config field that a format does not store takes its default. So the default of a new field must
always give what earlier releases did, and only the presets move on.
"""

import logging
from typing import Any

from mirage_jax.system1.config import PRESETS, TrainConfig
from mirage_jax.system1.data import vocab

_log = logging.getLogger(__name__)

_ADDED_IN_FORMAT_2 = (
    "offset_reach", "paper_layout", "reads_patterns", "initial_weights", "distinct_priorities",
    "small_share", "fill_rows", "blank_priorities", "bias_scale",
)  # fmt: skip


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any earlier format, with the keys of the current one."""
    if manifest["format"] == 1:
        return {**manifest, "vocabulary": list(vocab.NAMES[: vocab.CORE_SIZE])}
    return manifest


def _fits_format_1(config: TrainConfig) -> bool:
    settings, defaults = config.settings(), TrainConfig().settings()
    return all(settings[name] == defaults[name] for name in _ADDED_IN_FORMAT_2)


def config_to_resume(asked: TrainConfig, stored: TrainConfig) -> TrainConfig:
    """Lets the command that began a run resume it, although its preset has changed since.

    For such a run, a value that merely comes from today's preset gives way to the stored one.
    """
    if not _fits_format_1(stored) or _fits_format_1(asked):
        return asked
    settings, old = asked.settings(), stored.settings()
    changed = (preset.settings() for preset in PRESETS.values() if not _fits_format_1(preset))
    from_preset = max((preset.items() & settings.items() for preset in changed), key=len)
    _log.info("The run began under an earlier version of its preset, and keeps that.")
    return asked.replace(**{name: old[name] for name, _ in from_preset if name != "seed"})
