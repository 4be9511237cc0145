"""Runs in progress. Every host has the same ones, and only the first touches the disk."""

import functools
import logging
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm.auto import tqdm

from mirage_jax.errors import CheckpointError, TrainingError
from mirage_jax.system1 import backend
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.tasks import MetaTask, Task
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.training import (
    checkpoints,
    hosts,
    placements,
    train_step,
    warm_start,
    workdir,
)
from mirage_jax.system1.training.train_step import TrainState

_SAVING_THREADS = 8
_log = logging.getLogger(__name__)


class Run:
    """One seed's work directory, and how far it has come.

    Attributes:
      found: on the first host, the checkpoint from which it goes on, if there is one.
      saved_step: the step of its newest checkpoint, or None.
      step: the step that it will have reached once the queued work is done.
      losses: those of the steps since the last report.
    """

    def __init__(
        self, path: Path, config: TrainConfig, task: Task | None, init_from: str | None
    ) -> None:
        self.path = path
        self.disk = workdir.Workdir(path, config, (task or MetaTask(config)).name, init_from)
        self.found = found = hosts.on_first_host(self.disk.resume)
        # Only the first host can know the step, and the preset with which the run began.
        known = self.disk.config.settings() | {"saved step": found and found.step}
        settings = dict(hosts.settings_by_host(known)[0])
        self.saved_step: int | None = settings.pop("saved step")
        self.config, self.step = config.replace(**settings), self.saved_step or 0
        self.task = task or MetaTask(self.config)
        self.began = time.monotonic() - (found.seconds if found else 0)
        earlier = self.disk.metrics[-1] if found and self.disk.metrics else {}
        self.earlier_cpu_seconds = earlier.get("cpu_seconds", 0)
        self.losses: list[float] = []

    def check_finite(self, what: str, tree: Any) -> None:
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(tree)):
            raise TrainingError(
                f"{self.path}: the {what} is not finite by step {self.step}; the checkpoint of "
                f"step {self.saved_step} is intact. Try a lower muon_rate and adam_rate"
            )


def _first_states(runs: list[Run], init_from: str | None) -> list[TrainState]:
    """Where each run goes on from: its checkpoint, the weights of `init_from`, or its seed."""
    config, seeds = runs[0].config, tuple(run.config.seed for run in runs)
    untrained = train_step.init_states(config, runs[0].task, seeds)

    def stored() -> list[TrainState]:
        source = None
        if init_from is not None and not all(run.found for run in runs):
            source = checkpoints.load(init_from)
            _log.info("Starting from the weights of %s.", source.path)

        def first_state(run: Run, state: TrainState) -> TrainState:
            if run.found:
                return run.found.restore(state)
            if source:
                params = warm_start.params_from(source, config.model, state.params)
                return state._replace(params=params)
            return state

        return list(map(first_state, runs, untrained))

    return hosts.from_first_host(hosts.on_first_host(stored) or untrained)


class Group:
    """Runs that one compiled program advances. They differ in their seeds, and maybe their steps.

    A run that is ahead of the others stands still until they have caught up. Unless they are
    `spread` over the devices, there is only one, whose batch the devices share.
    """

    def __init__(self, runs: list[Run], spread: bool, init_from: str | None) -> None:
        self.runs, self.config, self._task = runs, runs[0].config, runs[0].task
        for run in runs:
            _check_alike(runs[0], run)
        states = _first_states(runs, init_from)
        self._placed = placements.place(self.config, self._task, states, spread)
        self._cpu_began, self._busy = time.process_time(), 0.0

    @property
    def step(self) -> int:
        return min(run.step for run in self.runs)

    @functools.cached_property
    def _held_out(self) -> Batch:
        return jax.device_get(self._task.held_out())

    def _scores(self) -> list[accuracy.Score]:
        return accuracy.score_each(self._placed.network, self._placed.weights(), self._held_out)

    def begin(self) -> None:
        """Saves the runs that are new.

        An accelerator's steps are quick, and its first report waits for the compiler. So there the
        step compiles while the runs are saved, and while the programs of a report compile too.
        """
        if backend.on_accelerator() and jax.process_count() == 1 and self.step < self.config.steps:
            with self._placed.compiling():
                self.save()
                self._scores()
        else:
            self.save()

    def advance(self, stop: int, asked: threading.Event, bar: tqdm) -> None:
        """Trains up to `stop`, or until any host is asked to stop.

        A dispatch is queued before anything ahead of it is waited for, so the devices stay busy.
        """
        started, queued = time.monotonic(), []
        stopping: jax.Array | bool = False
        while self.step < stop and not stopping:
            stopping, counts = hosts.vote(asked.is_set()), {}
            for run in self.runs:
                counts[run] = min(self.config.steps_per_dispatch, max(0, stop - run.step))
                run.step += counts[run]
            queued.append((self._placed.dispatch(stop), counts))
            if len(queued) > 1:
                self._collect(*queued.pop(0), bar)
        for entry in queued:
            self._collect(*entry, bar)
        self._busy += time.monotonic() - started

    def _collect(self, losses: jax.Array, counts: Mapping[Run, int], bar: tqdm) -> None:
        for (run, count), own in zip(counts.items(), np.atleast_2d(losses), strict=False):
            run.check_finite("loss", own[:count])
            run.losses += own[:count].tolist()
        bar.set_description("", refresh=False)  # It said that the program was being compiled.
        bar.update(max(counts.values()))

    def report(self, bar: tqdm) -> None:
        """Logs a line for each run that has just come to this step."""
        lines = [
            self._report(run, score)
            for run, score in zip(self.runs, self._scores(), strict=True)
            if run.step == self.step and (run.losses or run.saved_step is None)
        ]
        loss, right = np.mean([(line.loss, line.accuracy) for line in lines], axis=0)
        bar.set_postfix_str(f"loss {loss:.4f}, unseen accuracy {right:.2%}")
        self._busy = 0.0

    def _report(self, run: Run, score: accuracy.Score) -> workdir.Metrics:
        right, held_out_loss = score
        run.check_finite("loss", held_out_loss)
        examples_per_row = len(right) / len(self._held_out.inputs.tokens)
        examples = len(run.losses) * self.config.batch_size * examples_per_row
        cpu_share = (time.process_time() - self._cpu_began) / len(self.runs)
        metrics = workdir.Metrics(
            step=run.step,
            loss=float(np.mean(run.losses)) if run.losses else held_out_loss,
            accuracy=float(right.mean()),
            examples_per_second=examples / self._busy if examples else 0.0,
            devices=jax.device_count(),
            seconds=time.monotonic() - run.began,
            cpu_seconds=run.earlier_cpu_seconds + cpu_share,
        )
        hosts.on_first_host(lambda: run.disk.log(metrics))
        run.losses = []
        return metrics

    def save(self) -> None:
        """Writes a checkpoint of each run that has moved since its last, several at a time."""
        states = zip(self.runs, self._placed.states(), strict=True)
        due = {run: state for run, state in states if run.saved_step != run.step}
        for run, state in due.items():
            run.check_finite("state", state)

        def write(run: Run) -> None:
            run.disk.save(due[run], time.monotonic() - run.began)

        with ThreadPoolExecutor(_SAVING_THREADS) as threads:
            hosts.on_first_host(lambda: list(threads.map(write, due)))
        for run in due:
            run.saved_step = run.step

    def profile(self, directory: Path) -> None:
        """Traces a dispatch with no steps to keep: it does the same work, and changes nothing."""
        self._placed.dispatch(self.step).block_until_ready()
        with jax.profiler.trace(directory):
            self._placed.dispatch(self.step).block_until_ready()
        _log.info("Wrote a profile to %s.", directory)


def _check_alike(first: Run, other: Run) -> None:
    ours, theirs = first.config.settings(), other.config.settings()
    if names := [name for name in ours if name != "seed" and ours[name] != theirs[name]]:
        raise CheckpointError(
            f"{other.path}: it cannot train together with {first.path}, since they differ in "
            f"{', '.join(names)}; give those settings, or train them apart"
        )
