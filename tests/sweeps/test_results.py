import csv

import pytest

from mirage_jax.sweeps.results import Sweep, interval

AWKWARD = r"=a|b_c $\frac{$ <i>"


def cell(correct, seed, system="mine", size=10, **more):
    scores = {"status": "ok", "correct": correct, "total": 10, "groups": {}}
    return {"system": system, "size": size, "seed": seed, **scores, **more}


def test_the_interval_is_students_and_stays_within_the_scale():
    assert interval([0.4, 0.5, 0.6]) == pytest.approx((0.2516, 0.7484), abs=1e-4)
    assert interval([0, 1]) == (0, 1) and interval([0.5]) is None


def test_a_refusal_counts_as_zero_and_a_failure_not_at_all():
    cells = [cell(6, 0), cell(0, 1, status="refused"), cell(0, 2, status="failed")]
    row = [x.strip() for x in str(Sweep.of(cells)).splitlines()[2].split("|")[1:-1]]
    assert row == ["mine", "10", "30.00", "0.00 to 100.00", "3, 1 refused, 1 failed"]


def test_groups_get_rows_of_their_own_in_a_natural_order():
    found = Sweep.of([cell(5, 0, groups={"10": [1, 5], "9": [4, 5]})])
    rows = [[x.strip() for x in line.split("|")[3:5]] for line in str(found).splitlines()[2:]]
    assert rows == [["all", "50.00"], ["9", "80.00"], ["10", "20.00"]]


def test_users_words_stay_text_in_every_output(tmp_path):
    found = Sweep.of([cell(5, 0, x, groups={AWKWARD: [5, 10]}) for x in (AWKWARD, "_hidden")])
    for ending in ("csv", "md", "tex"):
        found.write_table(tmp_path / f"table.{ending}")
    first, _ = csv.DictReader((tmp_path / "table.csv").read_text().splitlines())
    assert (first["system"], first[f"accuracy: {AWKWARD}"]) == (f"'{AWKWARD}", "0.5")
    assert r"=a\|b_c \$\\frac{\$ \<i\>" in (tmp_path / "table.md").read_text()
    assert r"=a\textbar{}b\_c \$\textbackslash{}frac\{\$" in (tmp_path / "table.tex").read_text()
    found.plot(tmp_path / "plot.svg")
    labels = found.plot().axes[0].get_legend().get_texts()
    assert [x.get_text() for x in labels] == [AWKWARD, "_hidden"]
    assert not any(x.get_parse_math() for x in labels)


def test_a_sweep_whose_cells_all_failed_still_has_a_plot(tmp_path):
    Sweep.of([cell(0, 0, status="failed")]).plot(tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
