"""Named NumPy arrays in a directory, in orbax's format."""

import contextlib
import json
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

import jax
import numpy as np
import tensorstore

_MISREAD_CHARACTERS = frozenset("[]*?\\")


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


def write(directory: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Saves from this host alone. Orbax's newer `save` would wait for every other host."""
    from orbax import checkpoint as orbax

    process = jax.process_index()
    options = orbax.options.MultiprocessingOptions(
        primary_host=process, active_processes={process}, barrier_sync_key_prefix="mirage"
    )
    handler = orbax.PyTreeCheckpointHandler(multiprocessing_options=options)
    with _plainly_named(directory) as path:
        orbax.Checkpointer(handler, multiprocessing_options=options).save(path, arrays)
    (directory / "commit_success.txt").unlink(missing_ok=True)  # It holds a local path.


def read(directory: Path) -> dict[str, np.ndarray]:
    """Loads on this host alone, with the library under orbax, which is far quicker to import."""
    metadata = json.loads((directory / "_METADATA").read_text("utf-8"))
    names = [entry["key_metadata"][0]["key"] for entry in metadata["tree_metadata"].values()]
    driver = "zarr3" if metadata["use_zarr3"] else "zarr"
    with _plainly_named(directory) as path:
        files = {"driver": "file", "path": f"{path.as_posix()}/"}
        store = tensorstore.KvStore.open({"driver": "ocdbt", "base": files}).result()
        opening = [tensorstore.open({"driver": driver}, kvstore=store / f"{x}/") for x in names]
        reading = [array.result().read() for array in opening]
        return {name: array.result() for name, array in zip(names, reading, strict=True)}
