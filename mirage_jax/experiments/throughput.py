"""This machine's own throughput: training, the decoder and the loop. Each case checks its work."""

import functools
import logging
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from mirage_jax.data.pairs import Pair
from mirage_jax.data.sampling import sample_pairs
from mirage_jax.experiments.reproduce import environment
from mirage_jax.grammar import stepper
from mirage_jax.grammar.text import parse_grammar
from mirage_jax.inference import anonymize, decisions
from mirage_jax.model import Model, load
from mirage_jax.system1 import backend
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.presets import preset
from mirage_jax.system1.training import devices, placements, train_step

Figures = dict[str, Any]
"""A case's `rate` in its `unit` a second, whether its results were `right`, and any details."""

_log = logging.getLogger(__name__)

_ROUNDS, _COMMANDS = 3, 1000
_SEEDS_PER_ACCELERATOR, _SEEDS_PER_CPU = 16, 2

# Operations on lists, as in PCFG SET. Few of its commands have the same shape.
_LISTS = """
@unknown copy
@2 $1 $2           -> $1 $2
@1 reverse $1      -> $1[::-1]
@1 shift $1        -> $1[1:] $1[0]
@1 echo $1         -> $1 $1[-1]
@1 append $1 , $2  -> $1 $2
@1 prepend $1 , $2 -> $2 $1
"""


def _timed(work: Callable[[], Any]) -> tuple[list[Any], float, float]:
    """The results of some rounds, the seconds of the first, and the median of the others'."""
    results, seconds = [], []
    for _ in range(1 + _ROUNDS):
        started = time.perf_counter()
        results.append(work())
        seconds.append(time.perf_counter() - started)
    return results, seconds[0], statistics.median(seconds[1:])


class Training:
    """A run, or several seeds of it, on the devices and without a work directory."""

    @backend.with_default_settings
    def __init__(self, config: TrainConfig, seeds: int = 0) -> None:
        self._steps, task = config.steps, MetaTask(config)
        states = [train_step.init_state(config.replace(seed=i), task) for i in range(seeds or 1)]
        self._placed = placements.place(config, task, states, spread=seeds > 0)
        rows = config.steps_per_dispatch * config.batch_size * len(states)
        self.tokens = rows * config.sampler.row_length

    @backend.with_default_settings
    def __call__(self) -> np.ndarray:
        """Waits for one dispatch, of `tokens` input tokens. Returns the losses [runs, steps]."""
        return np.atleast_2d(self._placed.dispatch(self._steps))


def _fitted(name: str) -> TrainConfig:
    config = preset("accelerator" if name == "base" and backend.on_accelerator() else name)
    return config.replace(**devices.hardware_settings(config))


class _Cases:
    def __init__(self) -> None:
        self._grammar = parse_grammar(_LISTS)
        self._first_losses: dict[str, np.ndarray] = {}

    @functools.cached_property
    def _model(self) -> Model:
        return load()

    @functools.cached_property
    def _pairs(self) -> Sequence[Pair]:
        return list(sample_pairs(self._grammar, _COMMANDS, depth=8, min_depth=3))

    def decoder(self, full_decoding: bool) -> Figures:
        """Every state of the commands, without merging. Each step must be the stepper's."""
        model = Model(self._model.config, self._model.params, full_decoding=full_decoding)
        slots = anonymize.assign_slots(self._grammar.lexicon.keywords)
        shapes = [x for p in self._pairs for x in stepper.derive(self._grammar, p.command)[:-1]]
        tokens, sizes = anonymize.input_tokens(list(map(slots.numbers, shapes)))
        grammar_ST = anonymize.grammar_tokens(slots.table, model.config)
        results, first, seconds = _timed(lambda: model.decoder(grammar_ST, tokens, sizes))
        named = [x.positions for x in decisions.read_names(tokens, sizes, results[-1])]
        right = named == list(map(stepper.settled, shapes))
        return _figures(len(tokens), "tokens", first, seconds, right)

    def loop(self) -> Figures:
        commands = [" ".join(pair.command) for pair in self._pairs]
        results, first, seconds = _timed(lambda: self._model.solve(self._grammar, commands))
        right = [x.output for x in results[-1]] == [pair.actions for pair in self._pairs]
        return _figures(len(commands), "commands", first, seconds, right)

    def training(self, name: str, many: bool = False) -> Figures:
        """Every loss must fall. Among many, seed 0 must begin as it did alone."""
        config = _fitted(name)
        each = _SEEDS_PER_ACCELERATOR if backend.on_accelerator() else _SEEDS_PER_CPU
        run = Training(config, seeds=many * each * jax.device_count())
        losses, first, seconds = _timed(run)
        alone = self._first_losses.setdefault(name, losses[0][0])
        falls = (losses[-1].mean(axis=1) < losses[0].mean(axis=1)).all()
        right = falls and np.allclose(losses[0][0, :5], alone[:5], rtol=0.02)
        steps = config.steps_per_dispatch / seconds
        details = {"seeds": len(losses[0]), "steps_per_second": round(steps, 1)}
        return _figures(run.tokens, "tokens", first, seconds, right) | details


def _figures(units: int, unit: str, first: float, seconds: float, right: Any) -> Figures:
    warm_up = round(max(0, first - seconds), 1)
    return {"rate": round(units / seconds), "unit": unit, "warm_up": warm_up, "right": bool(right)}


def measure(seconds: float | None = None) -> dict[str, Any]:
    """Times the cases, and returns a record of them.

    With `seconds`, a case is left out if it might not end by then. It is expected to take up to
    twice as long as the longest before it.
    """
    cases, started, longest = _Cases(), time.monotonic(), 0.0
    plan: dict[str, Callable[[], Figures]] = {
        "decoder": lambda: cases.decoder(full_decoding=False),
        "loop": cases.loop,
        "train base": lambda: cases.training("base"),
        "train base, many seeds": lambda: cases.training("base", many=True),
        "train paper": lambda: cases.training("paper"),
        "decoder, full decoding": lambda: cases.decoder(full_decoding=True),
    }
    found: dict[str, Figures | None] = dict.fromkeys(plan)
    for name, case in plan.items():
        began = time.monotonic()
        if seconds is None or not longest or began - started + 2 * longest <= seconds:
            _log.info("Timing: %s", name)
            found[name] = case()
            longest = max(longest, time.monotonic() - began)
    total = round(time.monotonic() - started)
    return {"cases": found, "seconds": total, "backend": jax.default_backend(), **environment()}
