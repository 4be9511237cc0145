"""Named NumPy arrays in a directory, in orbax's format.

As it saves, orbax reads its path as a pattern: under a name with `[`, it reports success and leaves
files out. So it saves into a scratch directory, and the files are copied from there.
"""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import jax
import numpy as np
from orbax import checkpoint as orbax
from orbax.checkpoint import v1 as ocp


def write(directory: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Saves from this host alone. Orbax's newer `save` would wait for every other host."""
    process = jax.process_index()
    options = orbax.options.MultiprocessingOptions(
        primary_host=process, active_processes={process}, barrier_sync_key_prefix="mirage"
    )
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=options)
    with tempfile.TemporaryDirectory(prefix="mirage_", ignore_cleanup_errors=True) as temporary:
        scratch = Path(temporary).resolve() / "arrays"
        orbax.Checkpointer(handler, multiprocessing_options=options).save(scratch, arrays)
        (scratch / "commit_success.txt").unlink(missing_ok=True)  # It holds a local path.
        shutil.copytree(scratch, directory, copy_function=shutil.copyfile)


def read(directory: Path) -> dict[str, np.ndarray]:
    """Loads on this host alone."""
    context, process = ocp.Context(), jax.process_index()
    if jax.process_count() > 1:
        context.multiprocessing.primary_host = process
        context.multiprocessing.active_processes = {process}
    path = directory.resolve()
    with context:
        if "\\" not in path.as_posix():
            return ocp.load(path)
        # Orbax takes a backslash for a separator, so it gets a link with a plain name.
        with tempfile.TemporaryDirectory(prefix="mirage_") as temporary:
            (link := Path(temporary) / "arrays").symlink_to(path)
            return ocp.load(link)
