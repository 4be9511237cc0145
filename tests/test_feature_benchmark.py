"""The cases of `make features` are sound. Here they run at a tiny size, and nothing is timed."""

import sys

import pytest

from benchmarks import feature_calls, features
from benchmarks.feature_cases import CASES, Trial

TINY = {"pairs": 40, "commands": 40, "states": 2, "words": 6, "schemas": 3, "reports": 3}
# The other cases search, or compile programs of their own, which takes seconds at any size.
QUICK = ("read", "verdict", "doubts", "sample", "solve", "evaluate", "page", "draw_d", "draw_s")


@pytest.mark.parametrize("name", CASES)
def test_a_check_refuses_no_result_and_takes_the_right_one(name, tmp_path, monkeypatch, capsys):
    case, size = CASES[name], TINY[CASES[name].unit]
    check = case.prepare(Trial(tmp_path, size, seed=0))
    assert features.judged(check, "", "")["right"] < case.least
    if name.startswith(QUICK):
        monkeypatch.chdir(tmp_path)
        function, *arguments = case.call.format(size=size).split()
        getattr(feature_calls, function)(*arguments)
        assert check(*capsys.readouterr()) >= case.least


def test_a_case_is_measured_in_a_process_of_its_own():
    records = [
        x for n in (3, 30) for x in features.measure("sample", n, 0, ["python"], sys.executable)
    ]
    assert all(x["passed"] and x["peak_mb"] > 0 for x in records)
    assert "3 pairs" in features.table(records)
