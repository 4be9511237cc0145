"""Keeps the checkpoints and the unfinished runs of earlier releases usable."""

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from mirage_jax.system1.data import vocab

ADDED_SETTINGS: Mapping[str, Any] = {
    # Release 0.2.0 added these.
    "offset_reach": 0, "bias_scale": 1.0, "paper_layout": False, "reads_patterns": False,
    "blank_priorities": False, "initial_weights": "structured", "looped": False,
    "distinct_priorities": False, "small_share": 0.0, "fill_rows": False, "min_schemas": 1,
    "wide_weight": 1.0, "prefix_weight": 1.0, "infix_weight": 1.0, "postfix_weight": 1.0,
    "inner_share": 0.3, "priority_levels": 16, "right_share": 0.5, "growth": 1.0,
    "growth_rounds": 12, "contest_weight": 1.0,
    # Release 0.3.0 added these.
    "grammar_layers": 0, "corrects_draft": False, "bare_share": 0.0, "output_tokens": 0,
}  # fmt: skip
"""For each setting that a checkpoint may lack, the value that does what was done without it.

A new setting needs an entry here. Its default is then free to follow today's recipe.
"""


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """A manifest of any earlier release, with the keys and the settings of the current one.

    Where no preset was stored, the run's own values stand in for it. Every preset had seed 0.
    """
    implied = {
        "vocabulary": vocab.NAMES[: vocab.CORE_SIZE],
        "origin": {"format": manifest["format"], "init_from": None},
        "preset": {"name": None, "config": manifest["config"] | {"seed": 0}},
    }
    manifest = _with_all_settings(implied | manifest)
    return manifest | {"preset": manifest["preset"] and _with_all_settings(manifest["preset"])}


def _with_all_settings(entry: dict[str, Any]) -> dict[str, Any]:
    return entry | {"config": {**ADDED_SETTINGS, **entry["config"]}}


def renamed_by_optax(
    stored: Mapping[str, np.ndarray], wanted: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Finds the optimizer's arrays that were stored under other names than optax now gives them.

    A name such as `optimizer-1-adam-mu-embedding` is optax's, except for the weight at its end. So
    an array is known by that weight, its shape and its type. Of those that are alike in all three,
    the step counters hold one value, and Adam's two moments come in the order of their names.

    Args:
      stored: all arrays of a checkpoint.
      wanted: the shape and type of each array of a training state, in the order of its tree.
    """
    weights = [name.removeprefix("params") for name in stored if name.startswith("params-")]

    def role(name: str, array: Any) -> tuple[Any, ...]:
        return next(filter(name.endswith, weights), None), array.shape, array.dtype

    unclaimed = collections.defaultdict(list)
    for name in sorted(stored.keys() - wanted.keys()):
        if name.startswith("optimizer-"):
            unclaimed[role(name, stored[name])].append(stored[name])
    return {
        name: alike.pop(0)
        for name, like in wanted.items()
        if name.startswith("optimizer-")
        and name not in stored
        and (alike := unclaimed[role(name, like)])
    }
