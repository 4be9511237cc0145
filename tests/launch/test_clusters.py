"""Starting on several hosts. Stand-ins take the place of the cluster and of its tools."""

import os
import subprocess

import jax
import pytest

from launch import common

STAND_INS = {
    "gcloud": 'command=${!#}; exec bash -c "${command#--command=}"',
    "findmnt": '[[ $1 == "--target=/mnt/our share" ]]',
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


def test_a_pod_trains_in_the_shared_folder_with_a_newer_python(tpu_pod):
    result = tpu_pod("--workdir=/mnt/our share/run", "--steps=5")
    last = result.stdout.splitlines()[-1]
    assert (result.returncode, "<--python=3.12>" in last) == (0, True)
    assert last.endswith("<--workdir=/mnt/our share/run><--steps=5>")
    assert not result.stderr


@pytest.mark.parametrize("flag", ["--steps=5", "--workdir=run", "--workdir=/home/run"])
def test_a_pod_warns_if_the_run_is_kept_on_one_host(tpu_pod, flag):
    result = tpu_pod(flag)
    assert result.stdout.endswith(f"<train><--distributed><--workdir=mirage_run><{flag}>\n")
    assert "lost if the slice is preempted" in result.stderr


@pytest.mark.parametrize("hosts", [1, 2])
def test_only_a_single_host_caches_its_compilations(monkeypatch, hosts):
    settings = {"jax_enable_compilation_cache": True}
    monkeypatch.setattr(jax.config, "update", settings.__setitem__)
    common.start_jax(join_cluster=lambda: monkeypatch.setattr(jax, "process_count", lambda: hosts))
    assert settings["jax_enable_compilation_cache"] == (hosts == 1)
