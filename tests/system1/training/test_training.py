"""Whole runs. All have one config, so that the train step is compiled once for each device count.

A test starts a process only for what needs one: to be killed, to be limited, or to have devices.
"""

import contextlib
import dataclasses
import functools
import json
import os
import pickle
import random
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import jax
import numpy as np
import pytest
from tensorboardX.proto.event_pb2 import Event

import mirage_jax as mirage
from mirage_jax.system1 import backend
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import array_store, checkpoints, devices, train_step, workdir

pytestmark = pytest.mark.slow

STEPS, SAVE_EVERY, LOG_EVERY = 50, 5, 10
SETTINGS = {
    "width": 16, "layers": 1, "buffer_size": 16, "microbatch": 0, "warmup_steps": 5,
    "steps": STEPS, "steps_per_dispatch": 2, "save_every": SAVE_EVERY, "log_every": LOG_EVERY,
}  # fmt: skip
CONFIG = mirage.preset("tiny", **SETTINGS)
FLAGS = ["--preset=tiny", *(f"--{name}={value}" for name, value in SETTINGS.items())]
GPU_OPTIONS = {"xla_gpu_enable_triton_gemm": False}
LOGGED_STEPS = list(range(LOG_EVERY, STEPS + 1, LOG_EVERY))


@contextlib.contextmanager
def strict_checks():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        yield


@pytest.fixture(scope="module", autouse=True)
def shared_programs():
    """Makes the runs in this process trace their programs only once, whatever their seeds."""
    make_dispatch = functools.cache(train_step.make_dispatch)
    with strict_checks():
        held_out = mirage.MetaTask(CONFIG).held_out()

    def for_any_seed(network, config, task):
        return make_dispatch(network, config.replace(seed=0), mirage.MetaTask(CONFIG))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(train_step, "make_dispatch", for_any_seed)
        patch.setattr(train_step, "init_states", functools.cache(train_step.init_states))
        patch.setattr(mirage.MetaTask, "held_out", lambda _: held_out)
        yield


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """It runs under JAX's strict checks. Runs in other processes must equal it without them."""
    path = tmp_path_factory.mktemp("reference")
    with strict_checks():
        mirage.train(path, CONFIG, profile=True, progress=False)
    return path


@pytest.fixture
def copy(reference, tmp_path):
    return shutil.copytree(reference, tmp_path / "run", ignore=shutil.ignore_patterns("profile"))


@pytest.fixture
def unfinished(copy):
    """The reference run, two checkpoints before its end."""
    for path in checkpoints.steps_in(copy)[:2]:
        shutil.rmtree(path)
    return copy


def newest(path):
    return max((int(p.name[5:]) for p in checkpoints.steps_in(path)), default=0)


def rewrite_newest(path, **changes):
    found = checkpoints.load(path)
    shutil.rmtree(found.path)
    checkpoints._write(dataclasses.replace(found, **changes), ".saving")


def assert_identical(path, other):
    ours, theirs = checkpoints.load(path).arrays, checkpoints.load(other).arrays
    assert ours.keys() == theirs.keys()
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours)


def scalars_in(path, tag):
    """An event file is a row of records: a length, a checksum, an event and another checksum."""
    [events] = (path / "tensorboard").iterdir()
    with open(events, "rb") as file:
        while header := file.read(12):
            event = Event.FromString(file.read(struct.unpack("<QI", header)[0] + 4)[:-4])
            yield from (x.simple_value for x in event.summary.value if x.tag == tag)


def test_a_run_learns_and_leaves_metrics_scalars_and_a_profile(reference):
    lines = [json.loads(line) for line in (reference / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in lines] == LOGGED_STEPS
    assert lines[-1]["loss"] < 0.8 * lines[0]["loss"]
    assert all(line["examples_per_second"] > 0 and line["devices"] == 1 for line in lines)
    assert list(scalars_in(reference, "loss")) == pytest.approx([line["loss"] for line in lines])
    assert list((reference / "profile").rglob("*.xplane.pb"))


def wait_for(condition, process):
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None, process.communicate()[1]
        assert time.monotonic() < deadline
        time.sleep(0.005)


def copy_as_if_killed(process, path, target):
    """A frozen process has left on the disk just what a kill at that moment would leave."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)
    shutil.copytree(path, target)
    process.send_signal(signal.SIGCONT)
    return target


def test_a_run_that_is_killed_at_any_of_ten_moments_ends_bit_identical(
    cli, reference, tmp_path, monkeypatch
):
    rng, path, remains = random.Random(0), tmp_path / "run", []
    with cli.start("train", f"--workdir={path}", *FLAGS) as process:
        try:
            for step in range(3 * SAVE_EVERY, 8 * SAVE_EVERY, SAVE_EVERY):
                for moment in (lambda step=step: newest(path) >= step, (path / ".saving").exists):
                    wait_for(moment, process)
                    time.sleep(rng.random() * 0.02)
                    remains.append(copy_as_if_killed(process, path, tmp_path / str(len(remains))))
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    assert any((left / ".saving").exists() for left in remains)

    def save_at_the_end(disk, state, seconds, save=workdir.Workdir.save):
        """Saving is slow, and only the last checkpoint is compared."""
        if state.step == STEPS:
            save(disk, state, seconds)

    monkeypatch.setattr(workdir.Workdir, "save", save_at_the_end)
    for left in (*remains[:-1], path):
        assert [line["step"] for line in mirage.train(left, progress=False)] == LOGGED_STEPS
        assert [line["step"] for line in workdir.read_metrics(left)] == LOGGED_STEPS
        assert_identical(left, reference)


def test_a_signal_saves_between_checkpoints_and_changes_nothing(reference, unfinished):
    make_dispatch = train_step.make_dispatch
    for number in (signal.SIGTERM, signal.SIGINT):

        def signalled(*arguments, number=number):
            return lambda *state: signal.raise_signal(number) or make_dispatch(*arguments)(*state)

        with (
            mock.patch.object(train_step, "make_dispatch", signalled),
            pytest.raises(mirage.TrainingError) as error,
        ):
            mirage.train(unfinished, progress=False)
        assert f"step {newest(unfinished)} is saved" in str(error.value)
    assert newest(unfinished) == STEPS - SAVE_EVERY
    assert checkpoints.steps_in(unfinished)[1].name.endswith(str(STEPS - SAVE_EVERY - 1))
    mirage.train(unfinished, progress=False)
    assert_identical(unfinished, reference)


def test_a_resume_falls_back_past_a_damaged_checkpoint(reference, copy, caplog):
    shutil.rmtree(checkpoints.steps_in(copy)[0] / "arrays/ocdbt.process_0")
    mirage.train(copy, progress=False)
    assert f"step_{STEPS:08d}: the arrays are truncated" in caplog.text
    assert "falling back" in caplog.text
    assert_identical(copy, reference)


def test_a_resume_reads_its_checkpoint_and_its_metrics_once(reference, copy):
    with (
        mock.patch.object(array_store, "read", wraps=array_store.read) as arrays,
        mock.patch.object(workdir, "read_metrics", wraps=workdir.read_metrics) as metrics,
    ):
        lines = mirage.train(copy, mirage.configure(copy, "tiny", **SETTINGS))
    assert (arrays.call_count, metrics.call_count) == (1, 1)
    assert lines == workdir.read_metrics(reference)


def test_more_steps_extend_a_run_with_a_note(reference, unfinished, caplog):
    rewrite_newest(unfinished, config=CONFIG.replace(steps=newest(unfinished)))
    mirage.train(unfinished, mirage.configure(unfinished, steps=STEPS), progress=False)
    assert "schedule changes" in caplog.text
    assert_identical(unfinished, reference)


@pytest.mark.parametrize("setting", [{"width": 32}, {"max_schemas": 3}, {"seed": 1}, {"steps": 5}])
def test_another_config_is_refused_and_nothing_is_lost(reference, copy, setting):
    with pytest.raises(mirage.CheckpointError, match=r"cannot resume|already past"):
        mirage.train(copy, mirage.configure(copy, **setting))
    assert workdir.read_metrics(copy) == workdir.read_metrics(reference)


def test_another_preset_is_refused(copy):
    with pytest.raises(mirage.CheckpointError, match="reads_patterns was False, is now True"):
        mirage.train(copy, mirage.configure(copy, "base", **SETTINGS))


def test_a_work_directory_in_use_is_refused(copy):
    with workdir.lock(copy), pytest.raises(mirage.TrainingError, match="in use"):
        mirage.train(copy)


def test_a_loss_that_is_not_finite_stops_the_run(unfinished):
    arrays = checkpoints.load(unfinished).arrays
    huge = np.full_like(arrays["params-gain"], 3e38)
    rewrite_newest(unfinished, arrays=arrays | {"params-gain": huge})
    with pytest.raises(mirage.TrainingError, match="not finite"):
        mirage.train(unfinished, progress=False)
    assert checkpoints.load(unfinished).step == STEPS - 2 * SAVE_EVERY


def test_a_new_run_goes_on_from_the_weights_of_another(reference, tmp_path):
    lines = mirage.train(tmp_path, init_from=reference, progress=False)
    assert [line["step"] for line in lines] == LOGGED_STEPS
    assert lines[0]["loss"] < 0.9 * workdir.read_metrics(reference)[0]["loss"]
    # A resume keeps the origin, whether or not it is named again.
    shutil.rmtree(checkpoints.steps_in(tmp_path)[0])
    resumed = mirage.train(tmp_path, progress=False)
    assert mirage.train(tmp_path, init_from=reference) == resumed
    with pytest.raises(mirage.CheckpointError, match=r"began from .*reference.*, not from base"):
        mirage.train(tmp_path, init_from="base")


def test_a_full_disk_stops_the_run(cli, tmp_path):
    script = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)); "
        "runpy.run_module('launch.train', run_name='__main__')"
    )
    # Without -B, the limit would leave truncated bytecode for later processes to trip over.
    argv = [sys.executable, "-B", "-c", script, f"--workdir={tmp_path}", *FLAGS]
    done = subprocess.run(argv, env=cli.env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert "cannot save it" in done.stderr
    assert "Traceback" not in done.stderr
    assert not [*tmp_path.glob("step_*"), *tmp_path.glob(".saving")]


def assert_same_updates_on_four_devices(path, reference):
    assert workdir.read_metrics(path)[-1]["devices"] == 4
    assert_same_updates(path, reference)


def assert_same_updates(path, reference):
    ours, theirs = checkpoints.load(path).arrays, checkpoints.load(reference).arrays
    for name in ours:  # The optimizer's moments are among them, so the gradient's scale counts.
        np.testing.assert_allclose(ours[name], theirs[name], atol=2e-5, rtol=1e-3, err_msg=name)


def test_four_devices_make_the_updates_that_one_makes(cli, reference, unfinished, tmp_path):
    flags = [f"--workdir={unfinished}", "--cpu_devices=4", f"--export={tmp_path / 'weights'}"]
    out, err = cli("train", *flags)
    assert "backend: cpu" in err
    assert "unseen accuracy" in err
    assert out.startswith(f"step {STEPS}: ")
    assert checkpoints.load(tmp_path / "weights").step == STEPS
    assert_same_updates_on_four_devices(unfinished, reference)


def test_a_gpus_form_of_the_step_makes_the_same_updates(reference, unfinished, monkeypatch):
    """The last dispatch before a checkpoint is cut short, and so must be the data's state."""
    monkeypatch.setattr(devices, "training_network", lambda x: Transformer(x.model, one_pass=True))
    monkeypatch.setattr(backend, "on_accelerator", lambda: True)
    monkeypatch.setattr(devices, "step_options", lambda _: GPU_OPTIONS)
    compile_ = jax.stages.Lowered.compile
    with mock.patch.object(
        jax.stages.Lowered, "compile", autospec=True, side_effect=compile_
    ) as spy:
        lines = mirage.train(unfinished, progress=False)
    spy.assert_called_once_with(mock.ANY, GPU_OPTIONS)
    assert_same_updates(unfinished, reference)
    assert lines[-1]["accuracy"] == pytest.approx(
        workdir.read_metrics(reference)[-1]["accuracy"], abs=0.005
    )


@pytest.fixture(scope="module")
def other_seed(tmp_path_factory):
    path = tmp_path_factory.mktemp("other_seed")
    mirage.train(path, CONFIG.replace(seed=7), progress=False)
    return path


def test_seeds_follow_their_runs_alone_from_any_step(run, reference, unfinished, other_seed):
    path = unfinished.parent
    unfinished.rename(path / "seed_0")
    with (
        mock.patch.object(train_step, "init_states", wraps=train_step.init_states) as init,
        mock.patch.object(accuracy, "score_each", wraps=accuracy.score_each) as score,
    ):
        out, err = run("train", f"--workdir={path}", "--seeds=7,0")
    assert (init.call_count, score.call_count) == (1, len(LOGGED_STEPS))  # Not once for each seed.
    assert "compiling" in err
    assert re.findall(rf"^seed (\d), step {STEPS}: ", out, re.MULTILINE) == ["7", "0"]
    lines = mirage.train(path, seeds=[7, 0])
    assert list(lines) == [7, 0]
    for seed, alone in ((0, reference), (7, other_seed)):
        assert [line["step"] for line in lines[seed]] == LOGGED_STEPS
        assert lines[seed] == workdir.read_metrics(path / f"seed_{seed}")
        losses = [[x["loss"] for x in xs] for xs in (lines[seed], workdir.read_metrics(alone))]
        assert losses[0] == pytest.approx(losses[1], rel=1e-3)
        rights = [[x["accuracy"] for x in xs] for xs in (lines[seed], workdir.read_metrics(alone))]
        assert rights[0] == pytest.approx(rights[1], abs=0.005)
        assert checkpoints.load(path / f"seed_{seed}").config.seed == seed
    assert_same_updates(path / "seed_0", reference)
    rewrite_newest(path / "seed_7", config=CONFIG.replace(seed=7, muon_rate=1e-3).as_preset())
    with pytest.raises(mirage.CheckpointError, match=r"cannot train together.*muon_rate"):
        mirage.train(path, CONFIG.replace(steps=60).as_preset(["steps"]), seeds=[0, 7])


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--seeds=0,x"], "write it as"),
        (["--seeds=1,1"], "1 twice"),
        (["--seeds="], "at least one"),
        (["--seeds=1", "--seed=1"], "not both"),
        (["--seeds=4294967296"], "must be between"),
    ],
)
def test_bad_seeds_are_refused(run, tmp_path, flags, cause):
    assert cause in run("train", f"--workdir={tmp_path}", *flags, status=1)[1]
    assert not [*tmp_path.iterdir()]


def test_two_hosts_make_those_updates_too_and_stop_together(cli, reference, unfinished, tmp_path):
    second_run, unused = shutil.copytree(unfinished, tmp_path / "second"), tmp_path / "unused"
    shutil.copytree(unfinished, tmp_path / "seed_0")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        flags = [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--num_processes=2"]
    rows = jax.tree.map(lambda x: np.asarray(x)[:4], mirage.MetaTask(CONFIG).held_out())
    (held_out := tmp_path / "held_out").write_bytes(pickle.dumps(rows))
    script = [sys.executable, Path(__file__).with_name("cluster_host.py"), second_run, held_out]
    hosts = [
        subprocess.Popen(
            [*script, *FLAGS, *flags, "--cpu_devices=2", f"--process_id={i}", f"--workdir={path}"],
            env=cli.env,
            stdout=subprocess.PIPE,
        )
        for i, path in enumerate((unfinished, unused))
    ]
    try:
        outputs = [host.communicate(timeout=600)[0] for host in hosts]
    finally:
        for host in hosts:
            host.kill()
    assert [host.returncode for host in hosts] == [0, 0]
    for report in (json.loads(output.splitlines()[-1]) for output in outputs):
        assert not report["status"]
        assert report["gathers"] == 2  # Both are at the start, and none holds up a dispatch.
        assert "seed is 0 on host 0 and 1 on host 1" in report["other_flags"]
        assert f"step {newest(second_run)} is saved" in report["signal"]
    assert newest(second_run) == STEPS - SAVE_EVERY - 1
    assert not unused.exists()
    assert_same_updates(tmp_path / "seed_0", reference)
    assert newest(tmp_path / "seed_1") == STEPS
    assert_same_updates_on_four_devices(unfinished, reference)
