"""Named NumPy arrays in a directory, in orbax's format."""

import contextlib
import logging
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import jax
import numpy as np

_MISREAD_CHARACTERS = frozenset("[]*?\\")


@contextlib.contextmanager
def _root_logger_kept() -> Iterator[None]:
    """Orbax logs through absl, which sets up the root logger for good if that has no handler.

    The caller's own `logging.basicConfig` would then do nothing.
    """
    logging.root.addHandler(handler := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


with _root_logger_kept():  # It logs on import too.
    from orbax import checkpoint as orbax


@contextlib.contextmanager
def _plainly_named(directory: Path) -> Iterator[Path]:
    """Gives orbax a path that it takes literally, through a link if need be.

    Orbax reads a path as a pattern, and a backslash as a separator. Under a name with `[`, it
    reports success and leaves files out.
    """
    parent = directory.parent.resolve()
    if _MISREAD_CHARACTERS.isdisjoint(parent.as_posix()):
        yield parent / directory.name
        return
    with tempfile.TemporaryDirectory(prefix="mirage_") as temporary:
        (link := Path(temporary) / "checkpoint").symlink_to(parent)
        yield link / directory.name


@_root_logger_kept()
def write(directory: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Saves from this host alone. Orbax's newer `save` would wait for every other host."""
    process = jax.process_index()
    options = orbax.options.MultiprocessingOptions(
        primary_host=process, active_processes={process}, barrier_sync_key_prefix="mirage"
    )
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=options)
    with _plainly_named(directory) as path:
        orbax.Checkpointer(handler, multiprocessing_options=options).save(path, arrays)
    (directory / "commit_success.txt").unlink(missing_ok=True)  # It holds a local path.


@_root_logger_kept()
def read(directory: Path) -> dict[str, np.ndarray]:
    """Loads on this host alone. Orbax's newer `load` knows the layouts of both its interfaces."""
    context, process = orbax.v1.Context(), jax.process_index()
    if jax.process_count() > 1:
        context.multiprocessing.primary_host = process
        context.multiprocessing.active_processes = {process}
    with context, _plainly_named(directory) as path:
        return orbax.v1.load(path)
