"""The host's side of training: resume, dispatch, report, save, and stop when asked."""

import contextlib
import logging
import os
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from tqdm.auto import tqdm

from mirage_jax import arguments
from mirage_jax.errors import InputError, TrainingError
from mirage_jax.files import PathLike, local_path
from mirage_jax.system1 import backend
from mirage_jax.system1 import config as configs
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import TASK, MetaTask, Task
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.training import checkpoints, devices, hosts, train_step, warm_start, workdir
from mirage_jax.system1.training.train_step import TrainState

_log = logging.getLogger(__name__)


def configure(
    path: PathLike, preset: str | None = None, *, init_from: PathLike | None = None, **settings: Any
) -> TrainConfig:
    """The config of a run in `path`: a preset fitted to the devices, with `settings` on top.

    If `path` already holds a run, that run's config stands in for a missing preset and for
    whatever the devices would decide, and its own preset keeps the values that it had then. For a
    new run, the config of the checkpoint `init_from` stands in for a missing preset. On a GPU or a
    TPU, `base` means the preset `accelerator`, unless `settings` holds a batch size.
    """
    arguments.check(arguments.PATH, path=path)
    arguments.check_optional(arguments.PATH, init_from=init_from)
    backend.refuse_forked_process()
    stored = None
    if jax.process_count() == 1:  # In a cluster, not every host may see the directory.
        stored = checkpoints.newest_whole(local_path(path), checkpoints.read_config)[0]
    if stored and preset is None:
        return stored.replace(**settings)
    if init_from is not None and preset is None:
        return checkpoints.read_config(checkpoints.locate(init_from)).replace(**settings)
    if preset in (None, "base"):
        large_steps = backend.on_accelerator() and "batch_size" not in settings
        preset = "accelerator" if large_steps else "base"
    config = configs.preset(preset)
    fitted = devices.hardware_settings(config)
    config = config.replace(**fitted).as_preset(name=preset)
    if stored:
        kept = {name: stored.settings()[name] for name in fitted}
        config = config.resuming(stored).replace(**kept)
    return config.replace(**settings)


@contextlib.contextmanager
def _stop_requests() -> Iterator[threading.Event]:
    """Turns SIGTERM and Ctrl-C into an event, so that the run can save first."""
    asked = threading.Event()
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                previous = signal.signal(number, lambda *_: asked.set())
                stack.callback(signal.signal, number, previous or signal.SIG_DFL)
        yield asked


def _next_multiple(step: int, interval: int) -> int:
    return (step // interval + 1) * interval


class _Run:
    """A run in progress. Every host has one; only the first touches the disk."""

    def __init__(
        self, path: Path, config: TrainConfig, task: Task | None, init_from: str | None
    ) -> None:
        task_name = (task or MetaTask(config)).name
        self.disk = workdir.Workdir(path, config, task_name, init_from)
        found = hosts.on_first_host(self.disk.resume)
        # Only the first host can know the preset with which the run began.
        self.config = config.replace(**hosts.settings_by_host(self.disk.config.settings())[0])
        self.task = task or MetaTask(self.config)
        untrained = train_step.init_state(self.config, self.task)
        state = hosts.on_first_host(lambda: self._first_state(untrained, found, init_from))
        state, resumed = hosts.from_first_host((state or untrained, found is not None))
        self.step = int(state.step)
        self.saved_step = self.step if resumed else None
        self.state = train_step.replicate(state)
        self.began = time.monotonic() - (found.seconds if found else 0)
        earlier = self.disk.metrics[-1] if found and self.disk.metrics else {}
        self.cpu_began = time.process_time() - earlier.get("cpu_seconds", 0)
        self.losses: list[np.ndarray] = []
        self.busy = 0.0

    def _first_state(
        self, untrained: TrainState, found: checkpoints.Checkpoint | None, init_from: str | None
    ) -> TrainState:
        if found:
            return found.restore(untrained)
        if init_from is None:
            return untrained
        source = checkpoints.load(init_from)
        _log.info("Starting from the weights of %s.", source.path)
        params = warm_start.params_from(source, self.config.model, untrained.params)
        return untrained._replace(params=params)

    def prepare(self) -> None:
        """Builds what only a run with steps left needs."""
        self.held_out = jax.device_get(self.task.held_out())
        self.network = devices.training_network(self.config)
        self.dispatch = train_step.make_dispatch(self.network, self.config, self.task)
        self.rows = train_step.local_rows(self.config)

    def advance(self, stop: int, asked: threading.Event, bar: tqdm) -> None:
        """Trains up to `stop`, or until any host is asked to stop.

        A dispatch is queued before anything ahead of it is waited for, so the devices stay busy.
        """
        started, queued = time.monotonic(), []
        stopping: jax.Array | bool = False
        while self.step < stop and not stopping:
            stopping = hosts.vote(asked.is_set())
            count = min(self.config.steps_per_dispatch, stop - self.step)
            self.state, losses = self.dispatch(self.state, self.rows, np.int32(stop))
            self.step += count
            queued.append((losses, count))
            if len(queued) > 1:
                self._collect(*queued.pop(0), bar)
        for entry in queued:
            self._collect(*entry, bar)
        self.busy += time.monotonic() - started

    def _collect(self, losses: jax.Array, count: int, bar: tqdm) -> None:
        self.losses.append(np.asarray(losses)[:count])
        self._check_finite("loss", self.losses[-1])
        bar.update(count)

    def _check_finite(self, what: str, tree: Any) -> None:
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(tree)):
            raise TrainingError(
                f"the {what} is not finite by step {self.step}; the checkpoint of step "
                f"{self.saved_step} is intact. Try a lower muon_rate and adam_rate"
            )

    def report(self, bar: tqdm) -> None:
        params = jax.device_get(self.state.params)
        right, held_out_loss = accuracy.score(self.network, params, self.held_out)
        self._check_finite("loss", held_out_loss)
        losses = np.concatenate(self.losses) if self.losses else np.zeros(0)
        examples_per_row = len(right) / len(self.held_out.inputs.tokens)
        examples = len(losses) * self.config.batch_size * examples_per_row
        metrics = workdir.Metrics(
            step=self.step,
            loss=float(losses.mean()) if len(losses) else held_out_loss,
            accuracy=float(right.mean()),
            examples_per_second=examples / self.busy if examples else 0.0,
            devices=jax.device_count(),
            seconds=time.monotonic() - self.began,
            cpu_seconds=time.process_time() - self.cpu_began,
        )
        hosts.on_first_host(lambda: self.disk.log(metrics))
        bar.set_postfix_str(f"loss {metrics.loss:.4f}, unseen accuracy {metrics.accuracy:.2%}")
        self.losses, self.busy = [], 0.0

    def save(self) -> None:
        if self.saved_step != self.step:
            state = jax.device_get(self.state)
            self._check_finite("state", state)
            hosts.on_first_host(lambda: self.disk.save(state, time.monotonic() - self.began))
            self.saved_step = self.step


@backend.with_default_settings
def train(
    path: PathLike,
    config: TrainConfig | None = None,
    *,
    task: Task | None = None,
    init_from: PathLike | None = None,
    profile: bool = False,
    progress: bool = True,
) -> list[dict[str, Any]]:
    """Trains in a work directory, or resumes there, and returns the lines of `metrics.jsonl`.

    Args:
      path: the work directory. `mirage_jax.load(path)` gives the trained model.
      config: the run. The default is `configure(path, init_from=init_from)`.
      task: what to train on. The default is System 1's task, random grammars.
      init_from: a checkpoint, as `load` takes it, from whose weights a new run begins. The
        optimizer, the schedule and the data start afresh.
      profile: whether to trace one dispatch into `path/profile`.
      progress: whether to show a progress bar on standard error.
    """
    arguments.check_optional(TrainConfig, config=config)
    arguments.check_optional(TASK, task=task)
    arguments.check_optional(arguments.PATH, init_from=init_from)
    arguments.check(arguments.SWITCH, profile=profile, progress=progress)
    path = local_path(path)
    config = config or configure(path, init_from=init_from)
    origin = None if init_from is None else os.fsdecode(init_from)
    options = {"task": task and task.name, "init_from": origin, "profile": profile}
    hosts.check_agreement(config.settings() | options)
    if config.batch_size % jax.device_count():
        raise InputError(
            f"batch_size {config.batch_size} is not a multiple of the {jax.device_count()} devices"
        )
    with contextlib.ExitStack() as stack:
        asked = stack.enter_context(_stop_requests())
        hosts.on_first_host(lambda: stack.enter_context(workdir.lock(path)))
        run = _Run(path, config, task, origin)
        config = run.config
        if run.saved_step == config.steps:
            _log.info("The run is complete at step %d.", run.step)
            return run.disk.metrics
        run.prepare()
        hidden = not progress or jax.process_index() > 0
        bar = stack.enter_context(
            tqdm(total=config.steps, initial=run.step, unit="step", mininterval=1, disable=hidden)
        )
        if config.steps == 0:
            run.report(bar)
        run.save()
        if profile and run.step < config.steps:
            _profile(run, path / "profile")
        while run.step < config.steps:
            if hosts.vote(asked.is_set()):
                run.save()
                raise TrainingError(f"interrupted; step {run.step} is saved. Run again to resume")
            log_at = min(_next_multiple(run.step, config.log_every), config.steps)
            save_at = min(_next_multiple(run.step, config.save_every), config.steps)
            run.advance(min(log_at, save_at), asked, bar)
            if run.step == log_at:
                run.report(bar)
            if run.step == save_at:
                run.save()
    return run.disk.metrics


def _profile(run: _Run, directory: Path) -> None:
    """Traces a dispatch that has no steps to keep: it does the same work, and changes nothing."""
    for trace in (contextlib.nullcontext(), jax.profiler.trace(directory)):
        with trace:
            run.state, losses = run.dispatch(run.state, run.rows, np.int32(run.step))
            losses.block_until_ready()
    _log.info("Wrote a profile to %s.", directory)
