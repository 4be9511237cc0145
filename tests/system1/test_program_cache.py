import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache import compilation_cache

from mirage_jax.system1 import program_cache


@pytest.fixture
def folder(tmp_path):
    before = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", str(tmp_path / "cache"))
    compilation_cache.reset_cache()
    yield tmp_path / "cache"
    jax.config.update("jax_compilation_cache_dir", before)
    compilation_cache.reset_cache()


def traces(factor=2, length=3):
    """Runs a program as a new process would, and says how often it was traced."""
    seen, x = [], np.arange(length, dtype=np.int32)
    program = program_cache.CachedProgram(jax.jit(lambda x: seen.append(x) or factor * x), factor)
    assert program(x).tolist() == (factor * x).tolist()
    return len(seen)


def test_a_program_is_traced_once_for_each_key_shape_and_source(folder, monkeypatch):
    assert [traces(), traces(), traces(factor=3), traces(length=4)] == [1, 0, 1, 1]
    monkeypatch.setattr(program_cache, "_source", lambda: b"edited")
    assert [traces(), traces()] == [1, 0]


def test_a_damaged_file_is_replaced(folder):
    traces()
    [path] = folder.glob("traced-*")
    path.write_bytes(path.read_bytes()[:-9])
    assert [traces(), traces()] == [1, 0]


@pytest.mark.filterwarnings("ignore:Error .* persistent compilation cache")
def test_a_cache_that_cannot_be_written_does_no_harm(folder):
    folder.write_text("a file is in the way")
    assert [traces(), traces()] == [1, 1]
