"""The host's side of training: resume, dispatch, report, save, and stop when asked."""

import contextlib
import logging
import os
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, overload

import jax
from tqdm.auto import tqdm

from mirage_jax import arguments
from mirage_jax.errors import InputError, TrainingError
from mirage_jax.files import PathLike, local_path
from mirage_jax.system1 import backend, presets
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import AnyTask
from mirage_jax.system1.learnability import check_learnable
from mirage_jax.system1.training import checkpoints, devices, hosts, runs, workdir

Lines = list[dict[str, Any]]
"""The lines of a run's `metrics.jsonl`."""

_log = logging.getLogger(__name__)


class StoppedError(TrainingError):
    """A run was asked to stop, and has saved its state."""


@arguments.checked
def seed_folders(path: PathLike, seeds: Iterable[int]) -> dict[int, Path]:
    """The work directory of each seed."""
    folders = {}
    for seed in seeds:
        arguments.check(arguments.Count, seed=seed)
        if seed in folders:
            raise InputError(f"seeds has {seed} twice")
        folders[int(seed)] = local_path(path) / f"seed_{seed:d}"
    if not folders:
        raise InputError("seeds is empty; give at least one")
    return folders


@arguments.checked
def configure(
    path: PathLike,
    preset: str | None = None,
    *,
    init_from: PathLike | None = None,
    seeds: Iterable[int] | None = None,
    **settings: Any,
) -> TrainConfig:
    """The config of a run in `path`: a preset fitted to the devices, with `settings` on top.

    If `path` already holds a run, that run's config stands in for a missing preset and for
    whatever the devices would decide, and its own preset keeps the values that it had then. For a
    new run, the config of the checkpoint `init_from` stands in for a missing preset. On a GPU or a
    TPU, `base` means the preset `accelerator`, unless `settings` holds a batch size. With `seeds`,
    the run that `path` holds is that of the first of them which has begun.
    """
    backend.refuse_forked_process()
    stored = None
    if jax.process_count() == 1:  # In a cluster, not every host may see the directory.
        folders = [local_path(path)] if seeds is None else seed_folders(path, seeds).values()
        found = (checkpoints.newest_whole(x, checkpoints.read_config)[0] for x in folders)
        stored = next(filter(None, found), None)
    if stored and preset is None:
        return stored.replace(**settings)
    if init_from is not None and preset is None:
        return checkpoints.read_config(checkpoints.locate(init_from)).replace(**settings)
    if preset in (None, "base"):
        large_steps = backend.on_accelerator() and "batch_size" not in settings
        preset = "accelerator" if large_steps else "base"
    config = presets.preset(preset)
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


@overload
def train(
    path: PathLike, config: TrainConfig | None = ..., *, seeds: None = ..., **options: Any
) -> Lines: ...


@overload
def train(
    path: PathLike, config: TrainConfig | None = ..., *, seeds: Iterable[int], **options: Any
) -> dict[int, Lines]: ...


@arguments.checked  # type: ignore[misc]
def train(
    path: PathLike,
    config: TrainConfig | None = None,
    *,
    task: AnyTask | None = None,
    init_from: PathLike | None = None,
    profile: bool = False,
    progress: bool = True,
    seeds: Iterable[int] | None = None,
) -> Lines | dict[int, Lines]:
    """Trains in a work directory, or resumes there, and returns the lines of `metrics.jsonl`.

    Args:
      path: the work directory. `mirage_jax.load(path)` gives the trained model.
      config: the run. The default is `configure(path, init_from=init_from, seeds=seeds)`.
      task: what to train on. The default is System 1's task, random grammars.
      init_from: a checkpoint, as `load` takes it, from whose weights a new run begins. The
        optimizer, the schedule and the data start afresh.
      profile: whether to trace one dispatch into `path/profile`.
      progress: whether to show a progress bar on standard error.
      seeds: trains these seeds in one compiled program, each in `path/seed_N`, in place of the
        config's own. The result then maps each seed to its lines.
    """
    path, folders = local_path(path), None if seeds is None else seed_folders(path, seeds)
    config = config or configure(path, init_from=init_from, seeds=folders)
    plan = {x: config.replace(seed=n) for n, x in folders.items()} if folders else {path: config}
    origin = None if init_from is None else os.fsdecode(init_from)
    lines = train_together(plan, task, origin, path / "profile" if profile else None, progress)
    return dict(zip(folders, lines, strict=True)) if folders else lines[0]


@backend.with_default_settings
def train_together(
    plan: Mapping[Path, TrainConfig],
    task: AnyTask | None = None,
    init_from: str | None = None,
    profile: Path | None = None,
    progress: bool = True,
) -> list[Lines]:
    """Trains a run in each work directory of a plan. Their configs may differ only in the seed."""
    config, *others = plan.values()
    if task is None:
        check_learnable(config)
    options = {"task": task and task.name, "init_from": init_from, "profile": bool(profile)}
    hosts.check_agreement(config.settings() | options | {"further seeds": [x.seed for x in others]})
    if not others and config.batch_size % jax.device_count():
        raise InputError(
            f"batch_size {config.batch_size} is not a multiple of the {jax.device_count()} devices"
        )
    with contextlib.ExitStack() as stack:
        asked = stack.enter_context(_stop_requests())
        hosts.on_first_host(lambda: [stack.enter_context(workdir.lock(path)) for path in plan])
        every = [runs.Run(path, own, task, init_from) for path, own in plan.items()]
        if unfinished := [run for run in every if run.saved_step != run.config.steps]:
            group = runs.Group(unfinished, bool(others), init_from)
            hidden = not progress or jax.process_index() > 0
            counts: dict[str, Any] = {"total": group.config.steps, "initial": group.step}
            with tqdm(
                desc="compiling", unit="step", mininterval=1, disable=hidden, **counts
            ) as bar:
                _finish(group, asked, bar, profile)
        else:
            _log.info("The run is complete at step %d.", every[0].step)
        return [run.disk.metrics for run in every]


def _finish(group: runs.Group, asked: threading.Event, bar: tqdm, profile: Path | None) -> None:
    config = group.config
    if config.steps == 0:
        group.report(bar)
    group.begin()
    if profile and group.step < config.steps:
        group.profile(profile)
    while group.step < config.steps:
        if hosts.vote(asked.is_set()):
            group.save()
            raise StoppedError(f"interrupted; step {group.step} is saved. Run again to resume")
        log_at = min(_next_multiple(group.step, config.log_every), config.steps)
        save_at = min(_next_multiple(group.step, config.save_every), config.steps)
        group.advance(min(log_at, save_at), asked, bar)
        if group.step == log_at:
            group.report(bar)
        if group.step == save_at:
            group.save()
