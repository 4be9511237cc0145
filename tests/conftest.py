import os
import subprocess
import sys
from pathlib import Path

import pytest

import mirage_jax as mirage

ROOT = Path(__file__).parents[1]

SCAN_TEXT = """\
# mirage grammar 1
walk -> I_WALK
look -> I_LOOK
run -> I_RUN
jump -> I_JUMP
left -> I_TURN_LEFT
right -> I_TURN_RIGHT
turn ->
@3  $1 around $2   -> $2 $1 $2 $1 $2 $1 $2 $1
@3  $1 opposite $2 -> $2 $2 $1
@3  $1 $2          -> $2 $1
@2  $1 twice       -> $1 $1
@2  $1 thrice      -> $1 $1 $1
@1  $1 and $2      -> $1 $2
@1  $1 after $2    -> $2 $1
"""


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def scan_grammar():
    return mirage.parse_grammar(SCAN_TEXT)


@pytest.fixture(scope="session")
def model():
    return mirage.load()


@pytest.fixture(scope="session")
def public_data():
    """The folder with scan/, scan_ext/ and miniscan/. BUILD.md says where they come from."""
    folder = Path(os.environ.get("MIRAGE_TEST_DATA", ROOT.parent / "shared/data"))
    if not (folder / "scan").is_dir():
        pytest.skip("the public data sets are absent; set MIRAGE_TEST_DATA")
    return folder


class Launcher:
    """Runs commands as a checkout does, with a compilation cache of the tests' own."""

    def __init__(self, cache):
        self.env = {**os.environ, "XDG_CACHE_HOME": str(cache), "PYTHONPATH": str(ROOT)}
        self.env |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def start(self, command, *flags, env=(), **options):
        argv = [sys.executable, "-m", "launch.cli", command, *map(str, flags)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        return subprocess.Popen(argv, env=self.env | dict(env), **pipes | options)

    def __call__(self, command, *flags, status=0, **options):
        process = self.start(command, *flags, **options)
        try:
            out, err = process.communicate(timeout=1200)
        finally:
            process.kill()
        assert process.returncode == status, err
        assert "Traceback" not in err
        return out, err


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    return Launcher(tmp_path_factory.mktemp("cache"))
