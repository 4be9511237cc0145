"""Checkpoints: a directory with a manifest, `mirage.json`, and the arrays in orbax's format.

Arrays are stored as NumPy under flat names, so any number of devices can load them. Orbax notices
neither a flipped bit nor a wrong shape, and a truncated file makes its threads print tracebacks. So
the manifest holds a SHA-256 of each file and of itself, and these are checked before orbax reads.
"""

import dataclasses
import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from orbax import checkpoint as orbax
from orbax.checkpoint import v1 as ocp

from mirage_jax.errors import CheckpointError, InputError
from mirage_jax.files import PathLike
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.network.transformer import Params, param_shapes

FORMAT_VERSION = 1
MANIFEST = "mirage.json"

_STEP_DIRECTORY = re.compile(r"step_([0-9]+)")


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A checkpoint that was read whole and passed its checksum."""

    path: Path
    step: int
    seconds: float
    task: str
    config: TrainConfig
    arrays: Mapping[str, np.ndarray]

    def restore(self, like: Any) -> Any:
        """Fills a tree with the stored arrays of the same names, shapes and types."""

        def find(path: Any, wanted: Any) -> np.ndarray:
            array = self.arrays.get(_name(path))
            if array is None or (array.shape, array.dtype) != (wanted.shape, wanted.dtype):
                raise CheckpointError(f"{self.path}: array {_name(path)} does not fit the config")
            return array

        return jax.tree.map_with_path(find, like)

    def params(self) -> Params:
        return self.restore({"params": param_shapes(self.config.model)})["params"]


class NewerFormatError(CheckpointError):
    """A later release wrote the checkpoint. It is not damaged, and must be left alone."""


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


def _digest(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _file_digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None


def _files(directory: Path) -> list[Path]:
    return sorted(filter(Path.is_file, directory.rglob("*")))


def _write_manifest(directory: Path, facts: Mapping[str, Any]) -> None:
    digests = {
        path.relative_to(directory).as_posix(): _file_digest(path)
        for path in _files(directory / "arrays")
    }
    manifest = {"format": FORMAT_VERSION, **facts, "files": digests}
    manifest["sha256"] = _digest(manifest)
    (directory / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n")


def _alone() -> ocp.Context:
    """Keeps orbax from waiting for other hosts: one process does all of a run's disk work."""
    context, process = ocp.Context(), jax.process_index()
    if jax.process_count() > 1:
        context.multiprocessing.primary_host = process
        context.multiprocessing.active_processes = {process}
    return context


def _write_arrays(directory: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Uses orbax's older interface: `ocp.save` waits for every host, even under `_alone`."""
    process = jax.process_index()
    options = orbax.options.MultiprocessingOptions(
        primary_host=process, active_processes={process}, barrier_sync_key_prefix="mirage"
    )
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=options)
    orbax.Checkpointer(handler, multiprocessing_options=options).save(directory, arrays)
    (directory / "commit_success.txt").unlink(missing_ok=True)  # It holds a local path.


def _flush(directory: Path) -> None:
    """Gets the files onto the disk before the rename that declares them whole."""
    for path in _files(directory):
        with open(path, "rb+") as file:
            os.fsync(file.fileno())


def save(workdir: Path, state: Any, config: TrainConfig, task: str, seconds: float) -> Path:
    """Writes a training state into `workdir`. Its directory appears whole or not at all."""
    arrays = {_name(path): np.asarray(x) for path, x in jax.tree.leaves_with_path(state)}
    step = int(state.step)
    facts = {"step": step, "seconds": round(seconds, 1), "task": task, "config": config.settings()}
    final, partial = workdir / f"step_{step:08d}", workdir.resolve() / ".saving"
    try:
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        _write_arrays(partial / "arrays", arrays)
        _write_manifest(partial, facts)
        _flush(partial)
        partial.rename(final)
    except Exception as error:  # Orbax reports a full disk as any of several types.
        shutil.rmtree(partial, ignore_errors=True)
        full = re.search("No space left on device|File too large|quota exceeded", str(error))
        raise CheckpointError(f"{final}: cannot save it: {full[0] if full else error}") from None
    return final


def remove(path: Path) -> None:
    """Deletes a checkpoint so that no half of it is ever seen under its name."""
    doomed = path.with_name(".removing")
    shutil.rmtree(doomed, ignore_errors=True)
    shutil.rmtree(path.rename(doomed))


def steps_in(workdir: Path) -> list[Path]:
    """The checkpoints of a run, newest first."""
    found = [path for path in workdir.glob("step_*") if _STEP_DIRECTORY.fullmatch(path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("step_")), reverse=True)


def read(path: Path) -> Checkpoint:
    """Reads and verifies one step's directory."""
    try:
        manifest = json.loads((path / MANIFEST).read_text())
        if manifest["format"] > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path}: checkpoint format {manifest['format']} is newer than this release "
                f"reads ({FORMAT_VERSION}); upgrade mirage_jax"
            )
        expected = manifest.pop("sha256")
    except (OSError, ValueError, LookupError, TypeError):
        raise CheckpointError(f"{path}: {MANIFEST} is missing or damaged") from None
    if _digest(manifest) != expected:
        raise CheckpointError(f"{path}: {MANIFEST} is corrupt: its checksum does not match")
    for name, digest in manifest["files"].items():
        if _file_digest(path / name) != digest:
            raise CheckpointError(f"{path}: the arrays are truncated or corrupt, at {name}")
    try:
        with _alone():
            arrays = ocp.load(path.resolve() / "arrays")
    except Exception as error:  # Orbax raises bare Exceptions.
        raise CheckpointError(f"{path}: orbax cannot read the arrays: {error}") from None
    try:
        config = TrainConfig().replace(**manifest["config"])
    except InputError as error:
        raise NewerFormatError(f"{path}: {error}; upgrade mirage_jax") from None
    return Checkpoint(path, manifest["step"], manifest["seconds"], manifest["task"], config, arrays)


def newest_whole(workdir: Path) -> tuple[Checkpoint | None, list[CheckpointError]]:
    """The checkpoint to resume from, and what is wrong with each newer one."""
    faults: list[CheckpointError] = []
    for path in steps_in(workdir):
        try:
            return read(path), faults
        except NewerFormatError:
            raise
        except CheckpointError as fault:
            faults.append(fault)
    if faults:
        raise CheckpointError(f"{faults[0]}, and the run has no whole checkpoint to resume from")
    return None, []


def shipped() -> Path:
    """The directory of the shipped weights, in an installed package or in a checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "checkpoints/base"
    return installed if installed.is_dir() else package.parent / "checkpoints/base"


def load(path: PathLike | None = None) -> Checkpoint:
    """Reads a step's directory, or the newest one in a run's, or the shipped checkpoint."""
    directory = shipped() if path is None else Path(path)
    if not directory.is_dir():
        raise CheckpointError(f"{directory}: no such checkpoint directory")
    if (directory / MANIFEST).exists() or (directory / "arrays").exists():
        return read(directory)
    if steps := steps_in(directory):
        return read(steps[0])
    raise CheckpointError(f"{directory}: there is no checkpoint in this directory")
