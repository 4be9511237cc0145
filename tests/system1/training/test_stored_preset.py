"""A run stores its preset, so the command that began it resumes it whatever has changed since."""

import collections
import dataclasses

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.presets import PRESETS
from mirage_jax.system1.training import checkpoints, workdir

State = collections.namedtuple("State", "step")


def run_to(step, path, config):
    """Does what a run does on the disk, without training. Returns the config that it ran with."""
    disk = workdir.Workdir(path, config, "task")
    disk.resume()
    disk.save(State(np.int32(step)), seconds=0)
    return disk.config


@pytest.mark.parametrize(("first", "second"), [("gpu", "cpu"), ("cpu", "gpu")])
@pytest.mark.parametrize("flags", [{}, {"buffer_size": 1024}, {"buffer_size": 256, "steps": 9}])
def test_a_run_keeps_its_recipe_on_other_hardware(monkeypatch, tmp_path, first, second, flags):
    monkeypatch.setattr(jax, "default_backend", lambda: first)
    began = run_to(1, tmp_path, mirage.configure(tmp_path, "base", **flags))
    assert began.batch_size == PRESETS["accelerator" if first == "gpu" else "base"].batch_size
    monkeypatch.setattr(jax, "default_backend", lambda: second)
    assert mirage.configure(tmp_path, "base", **flags) == began
    # The hosts of a cluster configure a run without seeing its directory.
    assert run_to(2, tmp_path, mirage.configure(tmp_path / "unseen", "base", **flags)) == began


def test_a_run_keeps_its_preset_when_a_release_changes_that(monkeypatch, tmp_path):
    began = run_to(1, tmp_path, mirage.preset("tiny", steps=5))
    monkeypatch.setitem(PRESETS, "tiny", PRESETS["tiny"].replace(width=64, steps=70))
    assert run_to(2, tmp_path, mirage.configure(tmp_path)) == began
    assert run_to(3, tmp_path, mirage.preset("tiny", steps=5)) == began
    assert run_to(4, tmp_path, mirage.configure(tmp_path, "tiny")) == began.replace(steps=600)
    # A flag counts even if it has the value that today's preset has.
    assert mirage.configure(tmp_path, "tiny", steps=70) == began.replace(steps=70)
    by_hand = dataclasses.replace(mirage.preset("tiny"), steps=7)
    assert run_to(5, tmp_path, by_hand) == began.replace(steps=7)
    with pytest.raises(mirage.CheckpointError, match="layers was 2, is now 6"):
        run_to(6, tmp_path, mirage.preset("paper"))


@pytest.mark.parametrize("release", ["release_0_1_0", "release_0_2_0"])
def test_a_run_without_a_preset_keeps_all_that_no_flag_changes(root, monkeypatch, caplog, release):
    caplog.set_level("INFO", "mirage_jax")
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    path = root / "tests" / release / "run"
    stored = checkpoints.read_config(checkpoints.locate(path))
    assert mirage.configure(path, "base", steps=8000) == stored.replace(steps=8000)
    assert "keeps the values of its checkpoint" in caplog.text
