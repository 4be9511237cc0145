"""Mirage: induce a grammar from examples, and run it with one meta-trained Transformer.

    import mirage_jax as mirage

    grammar = mirage.induce(mirage.read_pairs("train.tsv"))
    [solution] = mirage.load().solve(grammar, ["jump around right twice"])

Importing this package loads only grammars and traces. Every other name, and JAX with it, is
imported on first use.
"""

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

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
    Condition,
    Formula,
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

if TYPE_CHECKING:
    from mirage_jax.data.pairs import Pair, as_pairs
    from mirage_jax.data.readers import read_commands, read_pairs
    from mirage_jax.data.sampling import sample_pairs
    from mirage_jax.data.scan import Split, load_split
    from mirage_jax.inference.scoring import Score, evaluate
    from mirage_jax.inference.step_scores import StepScore, score_checkpoints
    from mirage_jax.model import Model, load
    from mirage_jax.probing.assignments import assign_tokens
    from mirage_jax.probing.probe_inputs import encode
    from mirage_jax.probing.probes import Probe, Probes
    from mirage_jax.probing.taps import forward
    from mirage_jax.system1.config import TrainConfig, preset
    from mirage_jax.system1.data.batches import sample_batches
    from mirage_jax.system1.data.sequences import Batch, Packed
    from mirage_jax.system1.data.tasks import MetaTask, Task
    from mirage_jax.system1.training.loop import configure, train
    from mirage_jax.system2.extractors import Extractor
    from mirage_jax.system2.induction import induce, induce_with_verdict
    from mirage_jax.system2.miner import Miner
    from mirage_jax.system2.paper.cscg.extractor import CSCG
    from mirage_jax.system2.verdict import Verdict
    from mirage_jax.system2.verdict.ambiguity import OpenPriority, open_priorities
    from mirage_jax.system2.verdict.evidence import Fit, check
    from mirage_jax.system2.verdict.suggestions import suggest
    from mirage_jax.views.attention import plot_attention
    from mirage_jax.views.derivations import draw_derivation
    from mirage_jax.views.graphs import draw_schemas, draw_transitions
    from mirage_jax.views.plots import plot_training

__version__ = "0.3.0"

_LAZY = {
    "data.pairs": ("Pair", "as_pairs"),
    "data.readers": ("read_commands", "read_pairs"),
    "data.sampling": ("sample_pairs",),
    "data.scan": ("Split", "load_split"),
    "probing.assignments": ("assign_tokens",),
    "model": ("Model", "load"),
    "probing.probe_inputs": ("encode",),
    "probing.probes": ("Probe", "Probes"),
    "inference.scoring": ("Score", "evaluate"),
    "inference.step_scores": ("StepScore", "score_checkpoints"),
    "probing.taps": ("forward",),
    "system1.config": ("TrainConfig", "preset"),
    "system1.data.batches": ("sample_batches",),
    "system1.data.sequences": ("Batch", "Packed"),
    "system1.data.tasks": ("MetaTask", "Task"),
    "system1.training.loop": ("configure", "train"),
    "system2.verdict.ambiguity": ("OpenPriority", "open_priorities"),
    "system2.paper.cscg.extractor": ("CSCG",),
    "system2.extractors": ("Extractor",),
    "system2.verdict.evidence": ("Fit", "check"),
    "system2.induction": ("induce", "induce_with_verdict"),
    "system2.miner": ("Miner",),
    "system2.verdict.suggestions": ("suggest",),
    "system2.verdict": ("Verdict",),
    "views.attention": ("plot_attention",),
    "views.derivations": ("draw_derivation",),
    "views.graphs": ("draw_schemas", "draw_transitions"),
    "views.plots": ("plot_training",),
}

__all__ = [
    "CSCG", "JOIN", "Batch", "CheckpointError", "Condition", "Extractor", "Fit", "Formula",
    "Grammar", "InductionError", "InputError", "Keyword", "LimitError", "MetaTask", "Miner",
    "MirageError", "Model", "OpenPriority", "Packed", "Pair", "Probe", "Probes", "Schema", "Score",
    "Settings", "Slice", "Solution", "Split", "State", "Step", "StepError", "StepScore", "Task",
    "TrainConfig", "TrainingError", "Verdict", "as_pairs", "assign_tokens", "check", "configure",
    "draw_derivation", "draw_schemas", "draw_transitions", "encode", "evaluate", "forward",
    "induce", "induce_with_verdict", "interpret", "load", "load_split", "open_priorities",
    "parse_grammar", "plot_attention", "plot_training", "preset", "read_commands", "read_grammar",
    "read_pairs", "sample_batches", "sample_pairs", "score_checkpoints", "suggest", "train",
    "write_grammar",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)


def _display_on_first_use(method: str) -> Callable[[Any], str]:
    """Stands in for a display. When it is called, it puts all the real ones in place."""

    def display(self: Any) -> str:
        from mirage_jax.views import notebook

        notebook.attach_displays()
        return getattr(self, method)()

    return display


for _kind, _method in ((Grammar, "_repr_html_"), (Solution, "_repr_html_"), (Solution, "__str__")):
    setattr(_kind, _method, _display_on_first_use(_method))
