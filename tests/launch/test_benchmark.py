import json

import pytest

import mirage_jax as mirage
from mirage_jax.experiments import throughput


@pytest.fixture(autouse=True)
def little_work(monkeypatch):
    small = mirage.preset("tiny", width=16, layers=1, microbatch=0, warmup_steps=0)
    monkeypatch.setattr(throughput, "_fitted", lambda _: small)
    monkeypatch.setattr(throughput, "_ROUNDS", 1)
    monkeypatch.setattr(throughput, "_COMMANDS", 20)


@pytest.mark.slow
def test_every_case_is_timed_and_checked(run):
    record = json.loads(run("benchmark")[0].splitlines()[-1])
    assert all(case["right"] and case["rate"] > 0 for case in record["cases"].values())
    assert record["cases"]["train base, many seeds"]["seeds"] == 2
    assert record["hardware"]["devices"] == ["cpu"]


def test_a_wrong_result_fails_the_run_and_a_case_without_time_is_left_out(run, monkeypatch):
    monkeypatch.setattr(throughput.stepper, "settled", lambda shape: [])
    out = run("benchmark", "--time_budget=0", status=1)[0]
    assert "WRONG" in out.splitlines()[1]
    assert json.loads(out.splitlines()[-1])["cases"]["loop"] is None
