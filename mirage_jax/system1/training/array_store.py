"""Named NumPy arrays in a directory, in orbax's format.

Orbax reads parts of a path as patterns: under a name with `[`, a save reports success and leaves
files out. So it only ever sees a scratch directory, and the files are copied to and from there.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import jax
import numpy as np
from orbax import checkpoint as orbax
from orbax.checkpoint import v1 as ocp


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="mirage_", ignore_cleanup_errors=True) as directory:
        yield Path(directory).resolve() / "arrays"


def _copy(source: Path, target: Path) -> None:
    """Copies contents alone, since an installed checkpoint may be read-only."""
    for path in filter(Path.is_file, source.rglob("*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def write(directory: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Saves from this host alone. Orbax's newer `save` would wait for every other host."""
    process = jax.process_index()
    options = orbax.options.MultiprocessingOptions(
        primary_host=process, active_processes={process}, barrier_sync_key_prefix="mirage"
    )
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=options)
    with _scratch() as scratch:
        orbax.Checkpointer(handler, multiprocessing_options=options).save(scratch, arrays)
        (scratch / "commit_success.txt").unlink(missing_ok=True)  # It holds a local path.
        _copy(scratch, directory)


def read(directory: Path) -> dict[str, np.ndarray]:
    """Loads on this host alone."""
    context, process = ocp.Context(), jax.process_index()
    if jax.process_count() > 1:
        context.multiprocessing.primary_host = process
        context.multiprocessing.active_processes = {process}
    with _scratch() as scratch, context:
        _copy(directory, scratch)
        return ocp.load(scratch)
