"""A ladder from the `paper` preset to `base`, with one change a rung.

Every rung is a small network that trains briefly, so that the rungs can be compared with each
other. A rung takes the fields that it names from `base`, and keeps the changes of those below it.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.presets import preset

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
    "draft": (
        "a draft, the grammar in one layer, and bare keywords",
        ("corrects_draft", "output_tokens", "grammar_layers", "bare_share"),
    ),
}  # fmt: skip

_LOG_EVERY = 100
_CURRICULUM = 0.05  # The share of `base` would leave a short run only a few steps.


class Rung(NamedTuple):
    """A recipe, and how it differs from the one before."""

    name: str
    change: str
    config: TrainConfig


def _with_random_weights(rung: Rung) -> Rung:
    config = rung.config.replace(initial_weights="random")
    return Rung(f"{rung.name}_random", "the same, from random initial weights", config)


def rungs(steps: int, seed: int) -> Iterator[Rung]:
    """From the paper's recipe at the size of `base` to `base` itself, with two steps aside.

    The rungs with two-deep inputs have the easier task, and get half of the `steps`. The
    random weights of `base` come last, since a run as short as these needs structured ones.
    """
    base = preset("base", curriculum=_CURRICULUM).settings()
    size = {name: base[name] for name in ("width", "layers", "heads")}
    config = preset(
        "paper", **size, steps=steps // 2, seed=seed, log_every=_LOG_EVERY, save_every=500
    )
    yield (rung := Rung("paper", "the paper preset, at the size of base", config))
    yield _with_random_weights(rung)
    for name, (change, fields) in _CHANGES.items():
        config = config.replace(**{field: base[field] for field in fields})
        config = config if config.sampler.two_deep else config.replace(steps=steps)
        yield (rung := Rung(name, f"+ {change}", config))
    yield _with_random_weights(rung)
    yield Rung("looped", "structured weights, with one block looped", config.replace(looped=True))
