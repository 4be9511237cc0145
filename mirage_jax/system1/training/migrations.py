"""Keeps the checkpoints and the unfinished runs of earlier releases usable.

A config field that a checkpoint does not store takes its default. So the default of a new field
must always give what earlier releases did, and only the presets move on.
"""

from typing import Any

from mirage_jax.system1.data import vocab


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any earlier release, with the keys of the current one.

    Where no preset was stored, the run's own values stand in for it. Every preset had seed 0.
    """
    implied = {
        "vocabulary": vocab.NAMES[: vocab.CORE_SIZE],
        "origin": {"format": manifest["format"], "init_from": None},
        "preset": {"name": None, "config": manifest["config"] | {"seed": 0}},
    }
    return implied | manifest
