"""A run's directory: its lock, its checkpoints, and its metrics."""

import contextlib
import errno
import functools
import json
import logging
import time
import uuid
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import filelock

from mirage_jax import files
from mirage_jax.errors import CheckpointError, TrainingError
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.training import checkpoints

METRICS = "metrics.jsonl"

_KEPT_CHECKPOINTS = 3
_LEASE = ".lease"
_LEASE_SECONDS = 30.0
_NO_FLOCK = {errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP}
_log = logging.getLogger(__name__)


class Metrics(NamedTuple):
    """A line of `metrics.jsonl`. The lines of an older run may lack a field that has a default."""

    step: int
    loss: float
    accuracy: float
    examples_per_second: float
    devices: int
    seconds: float
    cpu_seconds: float = 0.0


_REQUIRED_KEYS = set(Metrics._fields) - Metrics._field_defaults.keys()
_LINE_START = f'{{"{Metrics._fields[0]}": '


class InUseError(TrainingError):
    """Another process holds a work directory."""


def _acquired(path: Path) -> filelock.BaseFileLock:
    """Takes the system's lock or, on a file system that has none, a lease.

    A lease is a file that its holder keeps renewing. A process on another host cannot ask whether
    the holder is alive, so it watches that file, and takes over once the renewals have stopped.
    """
    held: filelock.BaseFileLock = filelock.FileLock(path / ".lock", fallback_to_soft=False)
    try:
        held.acquire(blocking=False)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        if _lease_holder(path):
            _log.info("%s: checking for up to a minute that no other run is using it.", path)
        held = filelock.SoftFileLease(path / _LEASE, lease_duration=_LEASE_SECONDS)
        held.acquire(timeout=1.5 * _LEASE_SECONDS)
    return held


def _lease_holder(path: Path) -> bytes | None:
    """What identifies the run that has a lease on a work directory, if one has."""
    try:
        return (path / _LEASE).read_bytes()
    except OSError:
        return None


@contextlib.contextmanager
def lock(path: Path) -> Iterator[None]:
    """Creates a work directory and holds it. The hold ends with the process, however that ends."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        held = _acquired(path)
    except filelock.Timeout:
        raise InUseError(f"{path}: the work directory is in use by another run") from None
    except OSError as error:
        raise TrainingError(f"{path}: cannot use it as work directory: {error.strerror}") from None
    try:
        yield
    finally:
        held.release()


def read_metrics(workdir: files.PathLike) -> list[dict[str, Any]]:
    """The lines of a run's `metrics.jsonl`, without one that a kill has cut short.

    Raises if it holds anything else, since resuming rewrites the file.
    """
    path, records = files.local_path(workdir) / METRICS, []
    lines = path.read_text(errors="replace").splitlines(keepends=True) if path.exists() else []
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
        except ValueError:
            if line.isspace() or (not line.endswith("\n") and _starts_like_ours(line)):
                continue
            record = None
        if not isinstance(record, dict) or not record.keys() >= _REQUIRED_KEYS:
            raise TrainingError(
                f"{path}:{number}: mirage train did not write this line, and will not overwrite "
                "it; move the file, or use another work directory"
            )
        records.append(record)
    return records


def _starts_like_ours(line: str) -> bool:
    return line.startswith(_LINE_START) or _LINE_START.startswith(line)


class Workdir:
    """Reads and writes a run's checkpoints and metrics. The caller holds the `lock`.

    Attributes:
      config: what the checkpoints record. On resuming, it takes the run's own preset.
    """

    def __init__(
        self, path: Path, config: TrainConfig, task: str, init_from: str | None = None
    ) -> None:
        self._path, self.config, self._task = path, config, task
        self._origin = checkpoints.Origin(init_from=init_from)
        self._holder = _lease_holder(path)

    @functools.cached_property
    def metrics(self) -> list[dict[str, Any]]:
        """The lines of `metrics.jsonl`."""
        return read_metrics(self._path)

    def resume(self) -> checkpoints.Checkpoint | None:
        """Finds where to go on from, and forgets the metrics of the steps that will be redone."""
        metrics = self.metrics
        found, faults = checkpoints.newest_whole(self._path, checkpoints.read)
        if found:
            self.config = self.config.resuming(found.config)
            self._check_resumable(found)
            self._origin = found.origin
            for fault, path in zip(faults, checkpoints.steps_in(self._path), strict=False):
                aside = path.rename(path.with_name(f"damaged_{path.name}_{uuid.uuid4().hex[:6]}"))
                _log.warning("%s. Moved it to %s; falling back to an earlier one.", fault, aside)
            _log.info("Resuming from %s.", found.path)
        self.metrics = [line for line in metrics if found and line["step"] <= found.step]
        files.write_atomically(self._path / METRICS, (json.dumps(x) + "\n" for x in self.metrics))
        return found

    def _check_resumable(self, old: checkpoints.Checkpoint) -> None:
        before, now = old.config.settings(), self.config.settings()
        changes = {n: f"{n} was {before[n]}, is now {now[n]}" for n in now if before[n] != now[n]}
        fixed = {"seed", *vars(self.config.model), *vars(self.config.sampler)}
        conflicts = [text for name, text in changes.items() if name in fixed]
        if old.task != self._task:
            conflicts.append(f"the data was {old.task!r}, is now {self._task!r}")
        if self._origin.init_from not in (None, old.origin.init_from):
            began = old.origin.init_from or "untrained weights"
            conflicts.append(f"the run began from {began}, not from {self._origin.init_from}")
        if conflicts:
            raise CheckpointError(
                f"{old.path}: cannot resume with another config ({'; '.join(conflicts)}); "
                "use a new work directory"
            )
        if self.config.steps < old.step:
            raise CheckpointError(f"{old.path}: the run is already past step {self.config.steps}")
        for name, text in changes.items():
            _log.warning("Note: %s%s.", text, ", so the schedule changes" * (name == "steps"))

    def _check_held(self) -> None:
        """A run that was suspended for longer than its lease may wake up beside another."""
        if _lease_holder(self._path) != self._holder:
            raise TrainingError(f"{self._path}: another run has taken over the work directory")

    def log(self, metrics: Metrics) -> None:
        """Appends to `metrics.jsonl` and to the TensorBoard scalars."""
        self._check_held()
        line = metrics._asdict()
        self.metrics.append(line)
        try:
            with open(self._path / METRICS, "a") as file:
                file.write(json.dumps(line) + "\n")
            self._write_scalars(metrics.step, {k: v for k, v in line.items() if k != "step"})
        except OSError as error:
            raise TrainingError(f"{self._path}: cannot write metrics: {error.strerror}") from None

    @functools.cached_property
    def _events(self) -> Any:
        """A `SummaryWriter` works on a thread, where a full disk would hang the run."""
        from tensorboardX import RecordWriter  # Late, since it loads PyTorch if that is there.

        (folder := self._path.absolute() / "tensorboard").mkdir(exist_ok=True)
        writer = RecordWriter(str(folder / f"events.out.tfevents.{time.time_ns()}"))
        weakref.finalize(self, writer.close)
        return writer

    def _write_scalars(self, step: int, scalars: Mapping[str, float]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        event = Event(wall_time=time.time(), step=step)
        for name, value in scalars.items():
            event.summary.value.add(tag=name, simple_value=value)
        self._events.write(event.SerializeToString())
        self._events.flush()

    def save(self, state: Any, seconds: float) -> None:
        """Writes a checkpoint, and only then deletes the oldest."""
        self._check_held()
        checkpoints.save(self._path, state, self.config, self._task, seconds, self._origin)
        for path in checkpoints.steps_in(self._path)[_KEPT_CHECKPOINTS:]:
            if (path / checkpoints.MANIFEST).exists():  # Another program may use such names too.
                checkpoints.remove(path)
