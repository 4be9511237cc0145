"""The notebook's first cells, on machines that are only simulated. Nothing is installed."""

import importlib.metadata
import importlib.util
import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

NOTEBOOK = json.loads((Path(__file__).parents[1] / "notebooks/demo.ipynb").read_text("utf-8"))
_, INSTALL, CHECK, *_ = (
    "".join(x["source"]) for x in NOTEBOOK["cells"] if x["cell_type"] == "code"
)
WHEEL = "mirage_jax-0.3.0-py3-none-any.whl"


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Runs the cell, and returns what it asked pip to install, or None."""
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")

    def run(source="", *, gpu=False, origins=(), uploads=None, pip_error="", upgrades=()):
        calls = []

        def process(argv, **_):
            calls.append(argv)
            return SimpleNamespace(returncode=len(pip_error), stderr=pip_error)

        def version(name):
            return "2" if calls and name in upgrades else "1"

        owners = {"json": ["Loaded"], "never_imported": ["Idle"]}
        specs = {name: SimpleNamespace(origin=origin) for name, origin in dict(origins).items()}
        with monkeypatch.context() as patch:
            patch.setattr(subprocess, "run", process)
            patch.setattr(shutil, "which", lambda _: gpu)
            patch.setattr(importlib.util, "find_spec", specs.get)
            patch.setattr(importlib.metadata, "packages_distributions", lambda: owners)
            patch.setattr(importlib.metadata, "version", version)
            if uploads is not None:
                for name in ("google.colab", "google.colab.files"):
                    patch.setitem(sys.modules, name, SimpleNamespace(upload=lambda: uploads))
            exec(INSTALL, {"SOURCE": source})
        return next((argv[4:] for argv in calls if "pip" in argv), None)

    return run


@pytest.mark.parametrize(
    ("machine", "jax"),
    [({}, "jax"), ({"gpu": True}, "jax[cuda12]"), ({"origins": {"libtpu": "x"}}, "jax[tpu]")],
)
def test_an_upload_is_installed_with_the_extra_for_the_hardware(install, machine, jax):
    Path(WHEEL).touch()
    wanted = [jax, "matplotlib>=3.8", str(Path.cwd() / WHEEL)]
    assert install(uploads={WHEEL: b""}, **machine) == wanted


def test_a_checkout_is_given_to_pip_as_a_path(install, tmp_path):
    (tmp_path / "setup.cfg").touch()
    assert install()[-1] == str(tmp_path)
    Path("mirage_jax").mkdir()
    assert install("mirage_jax", origins={"mirage_jax": None})[-1] == str(Path.cwd() / "mirage_jax")


def test_an_installed_package_is_left_alone(install):
    assert install(origins={"mirage_jax": "__init__.py"}, uploads={WHEEL: b""}) is None


def test_a_missing_source_or_a_failed_install_stops_the_notebook_with_the_cause(install):
    for uploads in (None, {}):
        with pytest.raises(RuntimeError, match="Set SOURCE"):
            install(uploads=uploads)
    with pytest.raises(RuntimeError, match="not a valid wheel"):
        install("x.whl", pip_error="not a valid wheel")


def test_an_install_that_replaces_a_loaded_library_asks_for_a_restart(install):
    assert install("x.whl", upgrades={"Idle"})[-1] == "x.whl"
    with pytest.raises(RuntimeError, match=r"in use: Loaded\. Restart the session"):
        install("x.whl", upgrades={"Idle", "Loaded"})


@pytest.mark.parametrize("seen", ["gpu", "cpu"])
def test_a_lost_accelerator_gets_a_warning_with_its_cure(seen, monkeypatch, capsys):
    jax = SimpleNamespace(default_backend=lambda: seen, devices=list)
    monkeypatch.setitem(sys.modules, "jax", jax)
    exec(CHECK, {"backend": "gpu", "requirement": "jax[cuda12]"})
    assert ('pip install -U "jax[cuda12]"' in capsys.readouterr().out) == (seen == "cpu")
