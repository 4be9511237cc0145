import errno
import json
import os
import socket
from typing import Any, NamedTuple

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import array_store, checkpoints, workdir

CONFIG = mirage.preset("tiny")
LINE = {"step": 1, "loss": 1, "accuracy": 0, "examples_per_second": 1, "devices": 1, "seconds": 1}


class State(NamedTuple):
    step: Any
    weights: Any = np.arange(5.0)


def save(path, *steps):
    for step in steps:
        workdir.Workdir(path, CONFIG, "task").save(State(np.int32(step)), seconds=0)


@pytest.mark.parametrize("name", ["w[64,4]", "a*b?c", "x\\y", "é 100% !\"#$&'()+,-.:;<=>@^_`{x}|~"])
def test_a_run_can_be_resumed_under_any_legal_name(tmp_path, name):
    with workdir.lock(path := tmp_path / name):
        save(path, 7)
    found = workdir.Workdir(path, CONFIG, "task").resume()
    assert (found.step, found.arrays["weights"].tolist()) == (7, [0, 1, 2, 3, 4])
    stored = b"".join(file.read_bytes() for file in checkpoints._files(found.path))
    assert bytes(tmp_path) not in stored


def test_a_save_that_cannot_be_read_back_does_not_count(tmp_path, monkeypatch):
    write = array_store.write

    def lossy(directory, arrays):
        write(directory, {**arrays, "weights": np.zeros(5)})

    save(tmp_path, 1)
    monkeypatch.setattr(array_store, "write", lossy)
    with pytest.raises(mirage.CheckpointError, match="cannot save it: the arrays read back"):
        save(tmp_path, 2)
    assert [path.name for path in tmp_path.iterdir()] == ["step_00000001"]


def test_a_file_system_that_renames_no_folder_is_named_as_the_cause(tmp_path, monkeypatch):
    def refuse(source, target):
        raise OSError(errno.ENOTSUP, "Operation not supported", source, None, target)

    monkeypatch.setattr(os, "rename", refuse)
    with pytest.raises(mirage.CheckpointError, match=r"cannot be renamed.*hierarchical namespace"):
        save(tmp_path, 1)
    assert not list(tmp_path.iterdir())


def test_a_flipped_bit_in_the_format_number_falls_back(tmp_path):
    save(tmp_path, 1, 2)
    manifest = tmp_path / "step_00000002/mirage.json"
    manifest.write_text(manifest.read_text().replace('"format": 2', '"format": 3'))
    assert workdir.Workdir(tmp_path, CONFIG, "task").resume().step == 1


@pytest.mark.parametrize(
    "text", ['{"epoch": 1}\n', '{"step": 1, "loss": 2}', "step,loss\n", "[1]\n", "notes"]
)
def test_the_metrics_of_another_program_are_left_alone(tmp_path, text):
    (tmp_path / "metrics.jsonl").write_text(text)
    with pytest.raises(mirage.TrainingError, match=r"metrics.jsonl:1: .* did not write"):
        mirage.train(tmp_path, CONFIG, progress=False)
    assert (tmp_path / "metrics.jsonl").read_text() == text


@pytest.mark.parametrize("kept", [1, 5, 30])
def test_a_line_that_a_kill_cut_short_is_dropped(tmp_path, kept):
    (tmp_path / "metrics.jsonl").write_text(json.dumps(LINE) + "\n" + json.dumps(LINE)[:kept])
    assert workdir.read_metrics(tmp_path) == [LINE]


def test_only_our_own_old_checkpoints_are_deleted(tmp_path):
    (tmp_path / "step_0").mkdir()
    save(tmp_path, 1, 2, 3, 4)
    names = [path.name for path in checkpoints.steps_in(tmp_path)]
    assert names == ["step_00000004", "step_00000003", "step_00000002", "step_0"]


@pytest.mark.parametrize("use", [mirage.configure, mirage.train, mirage.load])
def test_a_url_is_refused_and_makes_no_folder(use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(mirage.InputError, match="store://bucket/run: this is a URL"):
        use("store://bucket/run")
    assert not list(tmp_path.iterdir())


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def without_flock(request, monkeypatch):
    def refuse(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr("fcntl.flock", refuse)
    monkeypatch.setattr(workdir, "_LEASE_SECONDS", 0.3)


def test_without_flock_a_killed_run_of_another_host_is_taken_over(tmp_path, without_flock):
    with workdir.lock(tmp_path):
        left = {path: path.read_text() for path in tmp_path.iterdir()}
    assert any(socket.gethostname() in text for text in left.values())
    for path, text in left.items():
        path.write_text(text.replace(socket.gethostname(), "another-host"))
    with workdir.lock(tmp_path):
        save(tmp_path, 1)


def test_without_flock_two_live_runs_are_kept_apart(tmp_path, without_flock, monkeypatch):
    monkeypatch.setattr(workdir, "_LEASE_SECONDS", 1.0)  # A busy machine delays the renewals.
    refused = pytest.raises(mirage.TrainingError, match="in use by another run")
    with workdir.lock(tmp_path), refused, workdir.lock(tmp_path):
        pass


def test_a_run_that_has_lost_its_lease_writes_no_more(tmp_path, without_flock):
    with workdir.lock(tmp_path):
        suspended = workdir.Workdir(tmp_path, CONFIG, "task")
    with workdir.lock(tmp_path), pytest.raises(mirage.TrainingError, match="taken over"):
        suspended.save(State(np.int32(1)), seconds=0)
    assert not checkpoints.steps_in(tmp_path)
