"""Whole runs of `mirage train`, as processes that can be killed."""

import json
import random
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import checkpoints, workdir

pytestmark = pytest.mark.slow

STEPS = 120
SMALL = ["--preset=tiny", "--width=16", "--layers=1", "--steps_per_dispatch=3", "--buffer_size=16"]
RUN = [*SMALL, f"--steps={STEPS}", "--save_every=4", "--log_every=20"]
# These networks are so small that compiling takes far longer than running.
CPU = {"JAX_PLATFORMS": "cpu", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.002)


def newest(path):
    return max((int(p.name[5:]) for p in checkpoints.steps_in(path)), default=0)


def assert_identical(path, other):
    ours, theirs = checkpoints.load(path).arrays, checkpoints.load(other).arrays
    assert ours.keys() == theirs.keys()
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours)


@pytest.fixture(scope="module")
def reference(cli, tmp_path_factory):
    path = tmp_path_factory.mktemp("reference")
    _, err = cli("train", f"--workdir={path}", *RUN, "--profile", env=CPU)
    assert "backend: cpu" in err
    assert "unseen accuracy" in err
    return path


@pytest.fixture
def copy(reference, tmp_path):
    return shutil.copytree(reference, tmp_path / "run")


def test_a_run_learns_and_leaves_metrics_scalars_and_a_profile(reference):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    lines = [json.loads(line) for line in (reference / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines] == list(range(20, STEPS + 1, 20))
    assert lines[-1]["loss"] < 0.8 * lines[0]["loss"]
    assert all(line["examples_per_second"] > 0 and line["devices"] == 1 for line in lines)
    scalars = EventAccumulator(str(reference / "tensorboard")).Reload().Scalars("loss")
    assert [x.value for x in scalars] == pytest.approx([line["loss"] for line in lines])
    assert list((reference / "profile").rglob("*.xplane.pb"))


def test_a_run_that_is_killed_ten_times_ends_bit_identical(cli, reference, tmp_path):
    rng, during_save = random.Random(0), 0
    for number in [signal.SIGKILL] * 10 + [signal.SIGTERM, signal.SIGINT]:
        before = newest(tmp_path)
        process = cli.start("train", f"--workdir={tmp_path}", *RUN, env=CPU)
        wait_for(lambda before=before: newest(tmp_path) > before, process)
        if rng.random() < 0.5:
            wait_for((tmp_path / ".saving").exists, process)
        time.sleep(rng.random() * 0.02)
        process.send_signal(number)
        _, err = process.communicate()
        assert process.returncode != 0
        during_save += (tmp_path / ".saving").exists()
        if number != signal.SIGKILL:
            assert f"step {newest(tmp_path)} is saved" in err
    cli("train", f"--workdir={tmp_path}", env=CPU)
    assert during_save
    assert_identical(tmp_path, reference)
    assert [line["step"] for line in workdir.read_metrics(tmp_path)] == [*range(20, STEPS + 1, 20)]


def test_a_resume_falls_back_past_a_damaged_checkpoint(cli, reference, copy):
    shutil.rmtree(checkpoints.steps_in(copy)[0] / "arrays/ocdbt.process_0")
    _, err = cli("train", f"--workdir={copy}", *RUN, env=CPU)
    assert f"step_{STEPS:08d}: the arrays are truncated" in err
    assert "falling back" in err
    assert_identical(copy, reference)


def test_more_steps_extend_a_run_with_a_note(cli, copy):
    _, err = cli("train", f"--workdir={copy}", f"--steps={STEPS + 1}", env=CPU)
    assert "schedule changes" in err
    assert newest(copy) == workdir.read_metrics(copy)[-1]["step"] == STEPS + 1


@pytest.mark.parametrize("setting", [{"width": 32}, {"max_schemas": 3}, {"seed": 1}, {"steps": 5}])
def test_another_config_is_refused_and_nothing_is_lost(reference, copy, setting):
    with pytest.raises(mirage.CheckpointError, match=r"cannot resume|already past"):
        mirage.train(copy, mirage.configure(copy, **setting))
    assert workdir.read_metrics(copy) == workdir.read_metrics(reference)


def test_a_work_directory_in_use_is_refused(cli, copy):
    with workdir.lock(copy):
        assert "in use" in cli("train", f"--workdir={copy}", status=1, env=CPU)[1]


def test_a_loss_that_is_not_finite_stops_the_run(cli, copy, reference):
    flags = [f"--steps={2 * STEPS}", "--adam_rate=1e38"]
    assert "not finite" in cli("train", f"--workdir={copy}", *flags, status=1, env=CPU)[1]
    assert_identical(copy, reference)


def test_a_full_disk_stops_the_run(cli, copy):
    shutil.rmtree(checkpoints.steps_in(copy)[0])
    script = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); "
        "runpy.run_module('launch.train', run_name='__main__')"
    )
    argv = [sys.executable, "-c", script, f"--workdir={copy}"]
    done = subprocess.run(argv, env=cli.env | CPU, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert "cannot save it" in done.stderr
    assert "Traceback" not in done.stderr
    assert checkpoints.load(copy).step == STEPS - 4


@pytest.mark.parametrize("hosts", [1, 2])
def test_four_devices_make_the_updates_that_one_makes(cli, reference, copy, hosts):
    for path in checkpoints.steps_in(copy)[:2]:
        shutil.rmtree(path)
    flags = [f"--workdir={copy}", *RUN, f"--cpu_devices={4 // hosts}"]
    if hosts > 1:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            flags += [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--num_processes=2"]
    others = [cli.start("train", *flags, "--process_id=1", env=CPU) for _ in range(hosts - 1)]
    try:
        cli("train", *flags, env=CPU)
        assert all(other.wait(60) == 0 for other in others)
    finally:
        for other in others:
            other.kill()
    assert workdir.read_metrics(copy)[-1]["devices"] == 4
    ours, theirs = checkpoints.load(copy).arrays, checkpoints.load(reference).arrays
    for name in ours:  # The optimizer's moments are among them, so the gradient's scale counts.
        np.testing.assert_allclose(ours[name], theirs[name], atol=2e-5, rtol=1e-3, err_msg=name)
