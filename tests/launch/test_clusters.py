"""Starting on several hosts. Stand-ins take the place of the cluster and of its tools."""

import os
import subprocess
from unittest import mock

import jax
import pytest

from launch import common

STAND_INS = {
    "gcloud": 'command=${!#}; exec bash -c "${command#--command=}"',
    "findmnt": 'path=${1#--target=}; [[ -e $path && $path == */"our share"* && $2 == *nfs4* ]]',
    "python3": 'printf "<%s>" "$@"; echo',
}


@pytest.fixture
def tpu_pod(root, tmp_path):
    for name, body in STAND_INS.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{body}\n")
        (tmp_path / name).chmod(0o755)

    def run(*flags):
        argv = ["bash", root / "launch/tpu_pod.sh", "pod", "zone", "url", *flags]
        env = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
        return subprocess.run(argv, env=env, capture_output=True, text=True, check=False)

    return run


@pytest.mark.parametrize("below", ["", "/", "/run", "/not/made/yet"])
@pytest.mark.parametrize("flag", ["--workdir={}", "-workdir={}", "--workdir\n{}"])
def test_a_pod_trains_in_the_shared_folder_with_a_newer_python(tpu_pod, tmp_path, flag, below):
    (tmp_path / "our share").mkdir()
    words = flag.format(f"{tmp_path}/our share{below}").split("\n")
    result = tpu_pod(*words, "--steps=5")
    last = result.stdout.splitlines()[-1]
    assert (result.returncode, "<--python=3.12>" in last) == (0, True)
    assert last.endswith(f"<{'><'.join(words)}><--steps=5>")
    assert not result.stderr


@pytest.mark.parametrize("flag", ["--steps=5", "--workdir=run", "--workdir=/home/run"])
def test_a_pod_warns_if_the_run_is_kept_on_one_host(tpu_pod, flag):
    result = tpu_pod(flag)
    assert result.stdout.endswith(f"<train><--distributed><--workdir=mirage_run><{flag}>\n")
    assert "lost if the slice is preempted" in result.stderr


def test_slurm_runs_the_python_of_the_checkout_unless_another_is_chosen(root, tmp_path):
    def python_of_job(**env):
        argv = ["bash", root / "launch/slurm.sbatch", "run"]
        env["PATH"] = f"{tmp_path}{os.pathsep}{os.defpath}"
        return subprocess.check_output(argv, env=env, cwd=tmp_path, text=True).strip()

    def make_program(name):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text('#!/bin/bash\necho "$1"\n')
        path.chmod(0o755)
        return str(path)

    make_program("srun")
    assert python_of_job() == "python"
    own, active = make_program(".venv/bin/python"), make_program("my env/bin/python")
    assert python_of_job() == own
    assert python_of_job(VIRTUAL_ENV=str(tmp_path / "my env")) == active
    assert python_of_job(PYTHON="python3.13") == "python3.13"


def test_slurm_passes_the_cores_of_a_task_on_to_srun(root, tmp_path):
    (tmp_path / "srun").write_text('#!/bin/bash\necho "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.defpath}", "SLURM_CPUS_PER_TASK": "6"}
    argv = ["bash", root / "launch/slurm.sbatch", "run"]
    called = subprocess.check_output(argv, env=env, cwd=tmp_path, text=True)
    assert called.startswith("--cpus-per-task=6 python -m launch.train")


@pytest.fixture
def initialize(monkeypatch):
    """Stands in for joining a cluster, and ends the command there. No socket is opened."""
    stand_in = mock.Mock(side_effect=SystemExit(0))
    monkeypatch.setattr(jax.distributed, "initialize", stand_in)
    return stand_in


@pytest.mark.parametrize(
    ("host", "bound"),
    [("node1", "[::]"), ("localhost", "localhost"), ("127.0.0.1", "127.0.0.1"), ("[::1]", "[::1]")],
)
def test_the_coordinator_binds_to_an_address_but_not_to_a_hosts_name(run, initialize, host, bound):
    run("train", "--workdir=run", f"--coordinator={host}:1234")
    assert initialize.call_args.kwargs["coordinator_bind_address"] == f"{bound}:1234"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [("--coordinator=node1", "HOST:PORT"), ("--coordinator=node1:1 --process_id=1", "from 0")],
)
def test_a_cluster_that_cannot_form_is_refused(run, initialize, flags, cause):
    assert cause in run("train", "--workdir=run", *flags.split(), status=1)[1]
    assert not initialize.called


@pytest.mark.parametrize("hosts", [1, 2])
def test_only_a_single_host_caches_its_compilations(monkeypatch, hosts):
    settings = {"jax_enable_compilation_cache": True}
    monkeypatch.setattr(jax.config, "update", settings.__setitem__)
    common.start_jax(join_cluster=lambda: monkeypatch.setattr(jax, "process_count", lambda: hosts))
    assert settings["jax_enable_compilation_cache"] == (hosts == 1)
