import pytest

from mirage_jax.errors import InputError
from mirage_jax.experiments import records, report, report_tables, reproduce


def test_the_results_page_and_tables_agree_with_the_records(root):
    found = records.read(root / "docs")
    assert {record["group"] for record in found.values()} == set(reproduce.GROUPS) - {"report"}
    for name, text in report.texts(found).items():
        assert (root / "docs" / name).read_text(encoding="utf-8") == text, "run `make results`"


def test_a_cell_has_mean_sem_and_n_and_never_rounds_up_to_100():
    assert report_tables.cell([[1, 2], [2, 2]]) == "75.00 ± 25.00 (n=2)"
    assert report_tables.cell([[99_999, 100_000]]) == "99.99 (n=1)"


@pytest.mark.parametrize("name", ["results.md", "tables/mine.csv", "figures/training.png"])
def test_the_report_never_replaces_the_files_of_another_program(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="did not write this"):
        reproduce.reproduce(tmp_path, "smoke", ["report"])
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.slow
def test_the_smoke_budget_runs_everything_and_resumes(cli, tmp_path):
    flags = (f"--workdir={tmp_path}", "--budget=smoke")
    quick_compiler = {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    assert "min left" in cli("reproduce", *flags, env=quick_compiler)[1]
    found = records.read(tmp_path)
    assert {record["group"] for record in found.values()} == set(reproduce.GROUPS) - {"report"}
    assert all(record["versions"]["jax"] for record in found.values())
    assert {path.suffix for path in tmp_path.glob("tables/table_1.*")} == {".md", ".csv", ".tex"}
    assert (tmp_path / "figures/figure_2.png").exists()

    (tmp_path / "records/greedy.json").unlink()
    assert "[1/1] greedy" in cli("reproduce", *flags, env=quick_compiler)[1]
    assert "new work directory" in cli("reproduce", flags[0], "--budget=cpu", status=1)[1]
