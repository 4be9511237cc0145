"""Mirage: induce a grammar from examples, and run it with one meta-trained Transformer.

    import mirage_jax as mirage

    grammar = mirage.induce(mirage.read_pairs("train.tsv"))
    [solution] = mirage.load().solve(grammar, ["jump around right twice"])

Importing this package does not start JAX: the names that need it are imported on first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.data.readers import read_commands, read_pairs
from mirage_jax.data.scan import load_split
from mirage_jax.errors import (
    CheckpointError,
    InductionError,
    InputError,
    LimitError,
    MirageError,
    StepError,
    TrainingError,
)
from mirage_jax.grammar import (
    JOIN,
    Grammar,
    Keyword,
    Schema,
    Settings,
    Slice,
    interpret,
    parse_grammar,
    read_grammar,
    write_grammar,
)
from mirage_jax.inference.trace import Solution, State, Step
from mirage_jax.system1.config import TrainConfig, preset
from mirage_jax.system2.ambiguity import open_priorities
from mirage_jax.system2.fit import check
from mirage_jax.system2.induction import Extractor, induce
from mirage_jax.system2.miner import Miner
from mirage_jax.system2.suggestions import suggest
from mirage_jax.views import notebook as _notebook

if TYPE_CHECKING:
    from mirage_jax.inference.model import Model, load
    from mirage_jax.inference.scoring import evaluate
    from mirage_jax.system1.training.loop import configure, train
    from mirage_jax.system2.cscg.extractor import CSCG
    from mirage_jax.views.graphs import draw_schemas, draw_transitions
    from mirage_jax.views.plots import plot_attention, plot_training

__version__ = "0.2.0"

_notebook.attach_displays()

_LAZY = {
    "CSCG": "system2.cscg.extractor",
    "Model": "inference.model",
    "configure": "system1.training.loop",
    "draw_schemas": "views.graphs",
    "draw_transitions": "views.graphs",
    "evaluate": "inference.scoring",
    "load": "inference.model",
    "plot_attention": "views.plots",
    "plot_training": "views.plots",
    "train": "system1.training.loop",
}

__all__ = [
    "CSCG", "JOIN", "CheckpointError", "Extractor", "Grammar", "InductionError", "InputError",
    "Keyword", "LimitError", "Miner", "MirageError", "Model", "Pair", "Schema", "Settings", "Slice",
    "Solution", "State", "Step", "StepError", "TrainConfig", "TrainingError", "as_pairs", "check",
    "configure", "draw_schemas", "draw_transitions", "evaluate", "induce", "interpret", "load",
    "load_split", "open_priorities", "parse_grammar", "plot_attention", "plot_training", "preset",
    "read_commands", "read_grammar", "read_pairs", "suggest", "train", "write_grammar",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
