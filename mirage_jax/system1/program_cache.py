"""Keeps traced programs beside JAX's compiled ones, so that a new process need not trace them.

JAX finds a compiled program by its traced form, and tracing the network takes longer than loading
it. The files are pickles, which are trusted as the machine code in the rest of that cache is.
"""

import contextlib
import dataclasses
import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from mirage_jax import files
from mirage_jax.errors import InputError


@functools.cache
def _source() -> bytes:
    """All of System 1's code, so that any edit to it leads to a new trace."""
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))


def _path(key: object) -> Path | None:
    """Where a program is kept, if JAX has a cache in a local folder."""
    settings = jax.config.values
    folder = settings["jax_compilation_cache_dir"]
    if not (folder and settings["jax_enable_compilation_cache"]) or "://" in folder:
        return None
    described = repr((key, jax.__version__, jax.default_backend(), jax.local_device_count()))
    return Path(folder) / f"traced-{_checksum(described.encode() + _source()).decode()}"


def _read(path: Path) -> jax.export.Exported | None:
    """A file starts with the checksum of the rest. One that is missing or damaged gives None."""
    with contextlib.suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _checksum(content):
            return pickle.loads(content)
    return None


def _write(path: Path, exported: jax.export.Exported) -> None:
    content = pickle.dumps(dataclasses.replace(exported, _get_vjp=None))  # It needs no gradient.
    with contextlib.suppress(OSError, InputError):  # A cache that is read-only just costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        files.write_atomically(path, _checksum(content) + b"\n" + content)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()


class CachedProgram:
    """Calls a jitted function of arrays, which is traced only if the cache lacks it.

    Attributes:
      jitted: the function. It cannot be differentiated through the cache.
      key: a value whose `repr`, together with System 1's code, determines the function.
    """

    def __init__(self, jitted: Any, key: object) -> None:
        self.jitted, self.key = jitted, key
        self._by_types: dict[object, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        arrays, structure = jax.tree.flatten(arguments)
        types = structure, tuple((array.shape, array.dtype) for array in arrays)
        if types not in self._by_types:
            self._by_types[types] = self._load(_path((self.key, types)), arguments)
        return self._by_types[types](*arguments)

    def _load(self, path: Path | None, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        if path is None:
            return self.jitted
        if (exported := _read(path)) is None:
            exported = jax.export.export(self.jitted)(*arguments)
            _write(path, exported)
        return jax.jit(exported.call)
