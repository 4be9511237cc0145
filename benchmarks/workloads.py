"""What both sides are given."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np

import mirage_jax as mirage
from benchmarks import languages
from mirage_jax.data import scan
from mirage_jax.grammar import stepper
from mirage_jax.inference import anonymize
from mirage_jax.system1 import backend
from mirage_jax.system1.training import devices

BASE = mirage.preset("base", curriculum=0.0)

WIDE = mirage.preset(
    "base", width=128, layers=6, reads_patterns=False, batch_size=32, curriculum=0.0,
    steps_per_dispatch=4,
)  # fmt: skip
"""`base`'s layout with the paper's 1.19M parameters, on the peer's inputs, at 256 a step."""

FLAT = mirage.preset(
    "paper", offset_reach=0, paper_layout=False, fill_rows=False, small_share=0.0, max_length=21,
    inputs_per_grammar=1, row_length=22, batch_size=32, microbatch=4, steps_per_dispatch=2,
)  # fmt: skip
"""The peer's own layout: a flat grammar in front of each example, and absolute positions."""

SCAN_GRAMMAR = mirage.read_grammar(languages.GRAMMARS / "scan.grammar")
SCAN_SLOTS = anonymize.assign_slots(SCAN_GRAMMAR.lexicon.keywords)


@dataclasses.dataclass(frozen=True)
class Case:
    """A thing to time. `run` does one round, waits for it, and returns how many units it did.

    It may also put what it measured in that round into `facts`. A case that can run in several
    ways has `choose`, which is called once, when the machine is quiet, to keep the fastest.
    """

    run: Callable[[], float]
    facts: dict[str, Any] = dataclasses.field(default_factory=dict)
    choose: Callable[[], None] = lambda: None


def answering(pairs: Sequence[mirage.Pair], solve: Callable[[list[str]], list[Any]]) -> Case:
    """Goes from commands as text to tuples of actions. Every round must get all of them right."""
    commands = [" ".join(pair.command) for pair in pairs]
    answers = [pair.actions for pair in pairs]

    def run() -> float:
        assert solve(commands) == answers, "some answers are wrong"
        return len(commands)

    return Case(run)


def sized(config: mirage.TrainConfig) -> mirage.TrainConfig:
    """On an accelerator, the batch that `mirage train` would choose there."""
    if not backend.on_accelerator():
        return config
    config = config.replace(batch_size=mirage.preset("accelerator").batch_size)
    return config.replace(**devices.hardware_settings(config))


def moved_targets(batch: mirage.Batch) -> mirage.Batch:
    """Wrong targets give a trained network a large loss, in which two sides can be compared."""
    moved = jnp.roll(batch.targets.tokens, 1, axis=1)
    return batch._replace(targets=batch.targets._replace(tokens=moved))


def scan_states() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The grammar's slots, and the tokens and sizes of the unfinished states of SCAN's commands.

    Every fourth command is enough, and keeps the peer's rounds short.
    """
    states = [
        SCAN_SLOTS.numbers(shape)
        for pair in scan.all_pairs()[::4]
        for shape in stepper.derive(SCAN_GRAMMAR, pair.command)[:-1]
    ]
    return anonymize.grammar_tokens(SCAN_SLOTS.table, WIDE.model), *anonymize.input_tokens(states)


def fingerprint(tokens: np.ndarray) -> str:
    return hashlib.sha256(tokens.astype(np.int32).tobytes()).hexdigest()
