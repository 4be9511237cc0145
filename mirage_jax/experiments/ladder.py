"""A ladder from the `paper` preset to `base`, with one change a rung.

Every rung is a small network that trains briefly, so that the rungs can be compared with each
other. A rung takes the fields that it names from `base`, and keeps the changes of those below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mirage_jax.system1.config import TrainConfig, preset

_CHANGES = {
    "summed_slots": ("a position per schema", ("flat_grammar", "paper_layout")),
    "two_way_input": ("the input sees both ways", ("causal_input",)),
    "input_loss": ("a loss at the input too", ("input_loss",)),
    "any_depth": (
        "inputs of any depth, with ties",
        (
            "two_deep", "distinct_priorities", "fill_rows", "max_length", "row_length",
            "inputs_per_grammar", "broken_share",
        ),
    ),
    "window": ("attention within a window", ("window", "offset_reach")),
    "patterns": ("patterns, and chains as inputs", ("reads_patterns", "vocab_size")),
    "schedule": (
        "the schedule and loss weights of base",
        (
            "muon_rate", "adam_rate", "decay_share", "curriculum", "small_share", "modifier_weight",
            "microbatch",
        ),
    ),
}  # fmt: skip

_LOG_EVERY = 100


class Rung(NamedTuple):
    """A recipe, and how it differs from the one before."""

    name: str
    change: str
    config: TrainConfig


def _with_random_weights(rung: Rung) -> Rung:
    """A step aside: no later rung keeps it."""
    config = rung.config.replace(initial_weights="random")
    return Rung(f"{rung.name}_random", "the same, from random initial weights", config)


def rungs(steps: int, seed: int) -> Iterator[Rung]:
    """From the paper's recipe at the size of `base` to `base` itself, and two steps aside.

    The rungs with two-deep inputs have the easier task, and get half of the `steps`.
    """
    base = preset("base").settings()
    size = {name: base[name] for name in ("width", "layers", "heads", "save_every")}
    config = preset("paper", **size, steps=steps // 2, seed=seed, log_every=_LOG_EVERY)
    yield (rung := Rung("paper", "the paper preset, at the size of base", config))
    yield _with_random_weights(rung)
    for name, (change, fields) in _CHANGES.items():
        config = config.replace(**{field: base[field] for field in fields})
        config = config if config.sampler.two_deep else config.replace(steps=steps)
        yield (rung := Rung(name, f"+ {change}", config))
    yield _with_random_weights(rung)
    yield Rung("looped", "base, with one block looped", config.replace(looped=True))
