"""The named recipes. Importing this does not start JAX."""

from collections.abc import Mapping
from typing import Any

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import vocab

SHORT_RUN = TrainConfig().replace(
    reads_patterns=False, vocab_size=vocab.CORE_SIZE, bare_share=0.0, grammar_layers=0,
    corrects_draft=False, output_tokens=0, initial_weights="structured", bias_scale=1.0,
    curriculum=0.05, steps=6_000, muon_rate=9e-3, adam_rate=6e-3, decay_share=0.6, save_every=500,
)  # fmt: skip
"""What the recipes of a few minutes share: structured weights, and no patterns or draft."""

_PAPER = SHORT_RUN.replace(
    # What the paper specifies.
    width=128, layers=6, window=0, flat_grammar=True, paper_layout=True, causal_input=True,
    input_loss=False, modifier_weight=1.0, two_deep=True, broken_share=0.0,
    # What it leaves open.
    offset_reach=8, bias_scale=3.0, distinct_priorities=True, small_share=0.5, curriculum=0.2,
    fill_rows=True, max_length=25, row_length=80, inputs_per_grammar=16, steps=1_200,
    muon_rate=6e-3, adam_rate=4e-3, decay_share=0.5, microbatch=2, log_every=100, save_every=200,
)  # fmt: skip

PRESETS: Mapping[str, TrainConfig] = {
    "tiny": SHORT_RUN.replace(
        width=32, layers=2, heads=2, max_schemas=4, max_length=16, row_length=48, steps=600,
        log_every=50, save_every=200,
    ),
    "base": TrainConfig(),
    "paper": _PAPER,
    "paper_deep": _PAPER.replace(
        # From plain random weights, the paper's network needs a large batch.
        initial_weights="random", batch_size=64, refresh_count=64, buffer_size=1024,
        muon_rate=3e-3, adam_rate=1e-2, log_every=1_000, save_every=1_000,
        # Inputs of any depth. Ties group to the left, since the layout has no token for that.
        two_deep=False, right_share=0.0, broken_share=0.1, modifier_weight=3.0, curriculum=0.3,
        steps=14_000,
    ),
    # The network and the data of `base`, in fewer and larger steps.
    "accelerator": TrainConfig().replace(
        batch_size=48, steps=5_000, muon_rate=0.012, adam_rate=0.01, weight_decay=0.025,
        refresh_count=48, buffer_size=1536, save_every=5_000,
    ),
}  # fmt: skip


def preset(name: str, **settings: Any) -> TrainConfig:
    """The preset `tiny`, `base`, `accelerator`, `paper` or `paper_deep`, with settings changed.

    >>> preset("paper", steps=10).steps
    10
    """
    arguments.check(str, preset=name)
    if name not in PRESETS:
        raise InputError(f"unknown preset {name!r}; choose {', '.join(PRESETS)}")
    return PRESETS[name].as_preset(name=name).replace(**settings)
