"""Checkpoints: a directory with a manifest, `mirage.json`, and the arrays in orbax's format.

Arrays are stored as NumPy under flat names, so any number of devices can load them. Orbax notices
neither a flipped bit nor a wrong shape, and a truncated file makes its threads print tracebacks. So
the manifest holds a SHA-256 of each file and of itself, and these are checked before any reading.
"""

import dataclasses
import hashlib
import json
import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from mirage_jax.errors import CheckpointError, InputError
from mirage_jax.files import PathLike, check_writable, local_path
from mirage_jax.system1 import backend
from mirage_jax.system1.config import Preset, TrainConfig
from mirage_jax.system1.network.weights import Params, param_shapes
from mirage_jax.system1.training import array_store, migrations

FORMAT_VERSION = 2
SHIPPED = ("base", "paper", "paper_deep")
MANIFEST = "mirage.json"

T = TypeVar("T")
_STRAGGLER_SECONDS = 0.5
_STEP_DIRECTORY = re.compile(r"step_([0-9]+)")


class Origin(NamedTuple):
    """How a run began: in which checkpoint format, and from which checkpoint's weights, if any."""

    format: int = FORMAT_VERSION
    init_from: str | None = None


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A checkpoint that was read whole and passed its checksum."""

    path: Path
    step: int
    seconds: float
    task: str
    config: TrainConfig
    arrays: Mapping[str, np.ndarray]
    origin: Origin

    def restore(self, like: Any) -> Any:
        """Fills a tree with the stored arrays of the same names, shapes and types."""
        arrays = {**self.arrays, **migrations.renamed_by_optax(self.arrays, _by_name(like))}

        def find(path: Any, wanted: Any) -> np.ndarray:
            array = arrays.get(_name(path))
            if array is None:
                raise CheckpointError(f"{self.path}: it does not store the array {_name(path)}")
            if (array.shape, array.dtype) != (wanted.shape, wanted.dtype):
                raise CheckpointError(f"{self.path}: array {_name(path)} does not fit the config")
            return array

        return jax.tree.map_with_path(find, like)

    def params(self) -> Params:
        return self.restore({"params": param_shapes(self.config.model)})["params"]


class NewerFormatError(CheckpointError):
    """A later release wrote the checkpoint. It is not damaged, and must be left alone."""


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


def _by_name(tree: Any) -> dict[str, Any]:
    return {_name(path): x for path, x in jax.tree.leaves_with_path(tree)}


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


def _flush(directory: Path) -> None:
    """Gets the files onto the disk before the rename that declares them whole."""
    for path in _files(directory):
        with open(path, "rb+") as file:
            os.fsync(file.fileno())


def _write(checkpoint: Checkpoint, scratch: str) -> Path:
    """Writes into a folder named `scratch`, which gets its real name once it has been read back."""
    preset = checkpoint.config.preset
    facts = {
        "step": checkpoint.step,
        "seconds": round(checkpoint.seconds, 1),
        "task": checkpoint.task,
        "origin": checkpoint.origin._asdict(),
        "config": checkpoint.config.settings(),
        "preset": preset and {"name": preset.name, "config": preset.config.settings()},
        "vocabulary": checkpoint.config.model.vocabulary,
    }
    final, partial = checkpoint.path, checkpoint.path.with_name(scratch)
    try:
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        array_store.write(partial / "arrays", checkpoint.arrays)
        _write_manifest(partial, facts)
        _flush(partial)
        stored = read(partial).arrays
        if not all(np.array_equal(stored[name], x) for name, x in checkpoint.arrays.items()):
            raise CheckpointError("the arrays read back differently")
        if os.path.lexists(final):
            raise CheckpointError("it exists already")
        partial.rename(final)
    except Exception as error:  # Orbax reports a full disk as any of several types.
        time.sleep(_STRAGGLER_SECONDS)  # Its other writes go on, and would make the folder again.
        shutil.rmtree(partial, ignore_errors=True)
        raise CheckpointError(f"{final}: cannot save it: {_cause(error)}") from None
    return final


def _cause(error: Exception) -> str:
    """Why a save failed, in few words. Only a failed rename gives an error with two file names."""
    if isinstance(error, OSError) and error.filename2:
        return (
            f"a folder cannot be renamed here ({error.strerror}); "
            "gcsfuse needs a bucket with a hierarchical namespace for that"
        )
    full = re.search("No space left on device|File too large|quota exceeded", str(error))
    return full[0] if full else str(error)


def save(
    workdir: Path, state: Any, config: TrainConfig, task: str, seconds: float, origin: Origin
) -> Path:
    """Writes a training state into `workdir`, whose lock the caller holds."""
    arrays = {name: np.asarray(x) for name, x in _by_name(state).items()}
    step = int(state.step)
    path = workdir / f"step_{step:08d}"
    return _write(Checkpoint(path, step, seconds, task, config, arrays, origin), ".saving")


def check_exportable(target: PathLike) -> Path:
    """Raises now, before any long work, if `target` is no place for a new checkpoint."""
    path = local_path(target)
    if os.path.lexists(path):
        raise CheckpointError(f"{target}: it exists already; name a new directory")
    check_writable(path)
    return path


def export(checkpoint: Checkpoint, target: PathLike) -> Path:
    """Writes the weights alone into a new directory. They can be loaded, but not resumed."""
    weights = {name: x for name, x in checkpoint.arrays.items() if name.startswith("params-")}
    exported = dataclasses.replace(checkpoint, path=check_exportable(target), arrays=weights)
    # No lock guards the folder around an export, so other programs may be writing there too.
    return _write(exported, f".exporting_{uuid.uuid4().hex}")


def remove(path: Path) -> None:
    """Deletes a checkpoint so that no half of it is ever seen under its name."""
    doomed = path.with_name(".removing")
    shutil.rmtree(doomed, ignore_errors=True)
    shutil.rmtree(path.rename(doomed))


def steps_in(workdir: Path) -> list[Path]:
    """The checkpoints of a run, newest first."""
    found = [path for path in workdir.glob("step_*") if _STEP_DIRECTORY.fullmatch(path.name)]
    return sorted(found, key=lambda path: int(path.name.removeprefix("step_")), reverse=True)


def _read_manifest(path: Path) -> dict[str, Any]:
    """Verifies the checksum first, so that a damaged format number is not taken for a newer one."""
    try:
        manifest = json.loads((path / MANIFEST).read_text())
        expected = manifest.pop("sha256")
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise CheckpointError(f"{path}: {MANIFEST} is missing or damaged") from None
    if _digest(manifest) != expected:
        raise CheckpointError(f"{path}: {MANIFEST} is corrupt: its checksum does not match")
    if manifest["format"] > FORMAT_VERSION:
        raise NewerFormatError(
            f"{path}: checkpoint format {manifest['format']} is newer than this release "
            f"reads ({FORMAT_VERSION}); upgrade mirage_jax"
        )
    return migrations.upgraded(manifest)


def _config_in(manifest: Mapping[str, Any], path: Path) -> TrainConfig:
    try:
        config = TrainConfig().replace(**manifest["config"])
        if stored := manifest["preset"]:
            values = TrainConfig().replace(**stored["config"])
            preset = Preset(stored["name"], values, overridden=tuple(config.settings()))
            config = dataclasses.replace(config, preset=preset)
    except InputError as error:
        raise NewerFormatError(f"{path}: {error}; upgrade mirage_jax") from None
    if tuple(manifest["vocabulary"]) != config.model.vocabulary:
        raise NewerFormatError(f"{path}: this release has other tokens; upgrade mirage_jax")
    return config


def read_config(path: Path) -> TrainConfig:
    """Reads the config of one step's directory, and leaves the arrays alone."""
    return _config_in(_read_manifest(path), path)


def read(path: Path) -> Checkpoint:
    """Reads and verifies one step's directory."""
    backend.refuse_forked_process()
    manifest = _read_manifest(path)
    config = _config_in(manifest, path)
    for name, digest in manifest["files"].items():
        if _file_digest(path / name) != digest:
            raise CheckpointError(f"{path}: the arrays are truncated or corrupt, at {name}")
    try:
        arrays = array_store.read(path / "arrays")
    except Exception as error:  # Damage shows as any of several types.
        raise CheckpointError(f"{path}: cannot read the arrays: {error}") from None
    facts = {name: manifest[name] for name in ("step", "seconds", "task")}
    origin = Origin(**manifest["origin"])
    return Checkpoint(path, config=config, arrays=arrays, origin=origin, **facts)


def newest_whole(
    workdir: Path, reader: Callable[[Path], T]
) -> tuple[T | None, list[CheckpointError]]:
    """Reads a run's newest checkpoint that `reader` accepts, and says what ails each newer one."""
    faults: list[CheckpointError] = []
    for path in steps_in(workdir):
        try:
            return reader(path), faults
        except NewerFormatError:
            raise
        except CheckpointError as fault:
            faults.append(fault)
    if faults:
        raise CheckpointError(f"{faults[0]}, and the run has no whole checkpoint to resume from")
    return None, []


def shipped(name: str = "base") -> Path:
    """The directory of shipped weights, in an installed package or in a checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "checkpoints" / name
    return installed if installed.is_dir() else package.parent / "checkpoints" / name


def _newest_in(directory: Path) -> Path | None:
    if (directory / MANIFEST).exists() or (directory / "arrays").exists():
        return directory
    return next(iter(steps_in(directory)), None)


def locate(path: PathLike | None = None) -> Path:
    """Finds a step's directory, or the newest one in a run's, or shipped weights by name.

    A directory that bears one of those names wins, if it holds a checkpoint.
    """
    directory = shipped() if path is None else local_path(path)
    if found := _newest_in(directory):
        return found
    if isinstance(path, str) and path in SHIPPED:
        return shipped(path)
    if directory.is_dir():
        raise CheckpointError(f"{directory}: there is no checkpoint in this directory")
    raise CheckpointError(
        f"{directory}: no such checkpoint directory; the shipped ones are {', '.join(SHIPPED)}"
    )


def load(path: PathLike | None = None) -> Checkpoint:
    """Reads the checkpoint that `locate` finds."""
    return read(locate(path))
