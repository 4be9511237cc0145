import atexit
import importlib.metadata
import os
import tempfile
from pathlib import Path

import pytest

import mirage_jax as mirage
from tests import commands

pytest_plugins = ["tests.networks"]

ROOT = Path(__file__).parents[1]


def use_one_cpu_device():
    """Overrides what the environment asks for. A test that needs more devices starts a process."""
    for name in ("JAX_NUM_CPU_DEVICES", "JAX_PLATFORM_NAME", "XLA_FLAGS"):
        os.environ.pop(name, None)
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # The commands would warn of an unused GPU.


def make_compiling_cheap():
    """Compiling takes the tests far longer than running does.

    The settings are in the environment, so that workers and commands inherit them, and share one
    cache. The notebook's test and `make wheel-check` run JAX as users have it.
    """
    cache = tempfile.TemporaryDirectory(prefix="mirage_programs_")
    atexit.register(cache.cleanup)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = cache.name
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    # XLA aborts on a flag that it does not know, and this one was tried only with that release.
    if importlib.metadata.version("jaxlib").startswith("0.10."):
        os.environ["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"


# JAX reads its settings on import, and another conftest.py may import it before any hook runs.
if "PYTEST_XDIST_WORKER" not in os.environ:
    use_one_cpu_device()
    make_compiling_cheap()


def pytest_collection_modifyitems(items):
    """Puts the files with slow tests first, so that the workers end at about the same time."""
    slow_files = {item.path for item in items if item.get_closest_marker("slow")}
    items.sort(key=lambda item: item.path not in slow_files)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def scan_grammar():
    return mirage.read_grammar(ROOT / "tests/grammars/scan.grammar")


@pytest.fixture(scope="session")
def model():
    return mirage.load()


@pytest.fixture(scope="session")
def mine():
    """The miner alone, without the checks of `induce`."""
    return mirage.Miner()


@pytest.fixture(scope="session")
def public_data():
    """The folder with scan/, scan_ext/ and miniscan/. BUILD.md says where they come from."""
    folder = Path(os.environ.get("MIRAGE_TEST_DATA", ROOT.parent / "shared/data"))
    if not (folder / "scan").is_dir():
        pytest.skip("the public data sets are absent; set MIRAGE_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Runs a command in a new process, for what depends on its environment or its pipes."""
    return commands.Launcher()


@pytest.fixture
def run(capsys):
    """Runs a command in this process, and returns what it printed."""

    def run(*arguments, status=0):
        ending = commands.call(*map(str, arguments))
        out, err = capsys.readouterr()
        assert ending == status, err
        return out, err

    return run
