import logging

import pytest

import mirage_jax as mirage
from mirage_jax.errors import InputError
from mirage_jax.experiments import (
    every_keyword,
    random_start,
    records,
    report,
    report_tables,
    reproduce,
    sweep_tables,
)
from mirage_jax.experiments.budgets import EFFORTS
from mirage_jax.experiments.context import RunContext

RECORDED_GROUPS = set(reproduce.GROUPS) - {"report"}


def test_the_results_page_agrees_with_the_records(root):
    found = records.read(root / "results")
    assert {record["group"] for record in found.values()} <= RECORDED_GROUPS
    page = (root / "results/results.md").read_text(encoding="utf-8")
    assert page == report.texts(found)["results.md"], "run `make results`"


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


@pytest.fixture
def context(tmp_path, root, model, monkeypatch):
    """Has the shipped network, a miner that knows PCFG SET's grammar, and no data yet."""
    grammar = mirage.read_grammar(root / "tests/grammars/pcfg_set.grammar")
    monkeypatch.setattr(mirage.Miner, "__call__", lambda *_: grammar)
    monkeypatch.setattr(RunContext, "model", lambda *_: model)
    monkeypatch.setattr("mirage_jax.sweeps.running.cores", lambda: 1)
    return RunContext(tmp_path, EFFORTS["cpu"], tmp_path / "scan", seed=0)


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def performed(context, group):
    runs = (run for run in reproduce.plan(context, [0]) if run.group == group)
    return {x.name: {"name": x.name, "group": group, "results": x.work()} for x in runs}


def columns(table):
    header, *rows = table.rows
    return dict(zip(header, zip(*rows, strict=True), strict=True))


def test_cogs_is_scored_with_its_controls_beside_the_published_figure(context, tmp_path):
    lines = ["reverse A1 B1\tB1 A1\tplain", "reverse A1 B1\tA1\twrong", "A1 B1\tA1 B1\tplain"]
    (tmp_path / "scan").mkdir()
    for name in ("train", "test", "gen"):
        write(tmp_path / f"cogs/{name}.tsv", lines)
    found = performed(context, "cogs")
    found["control"] = {"group": "every_keyword", "seed": 0}
    found["control"]["results"] = every_keyword.control(context, "cogs")
    rows = {x[0]: x for x in sweep_tables.beside_published(found, "cogs").rows}
    assert rows["cogs"][2].startswith("66.67") and rows["cogs"][-2:] == ["33.33 (1/3)", "99.5"]
    assert rows["cogs, renamed"][2] == "33.33 ± 0.00 (n=10)"  # This miner knows `reverse`.
    assert sweep_tables.categories(found, "cogs", "cogs").rows[2][1].startswith("0.00")


def test_answers_are_counted_by_doubt_and_by_whether_they_are_right(context, tmp_path):
    write(tmp_path / "tasks/t/train.tsv", [f"reverse A{i} B1\tB1 A{i}" for i in range(9)])
    test = ["reverse B1 A1\tA1 B1", "reverse A2 A1\tA1", "reverse odd A1\tA1", "reverse\tA1"]
    write(tmp_path / "tasks/t/test.tsv", test)
    _, row, total = sweep_tables.doubts(performed(context, "tasks")).rows
    assert row == ("tasks", "5", "5", "33.33 (5/15)", "100.00 (5/5)", "50.00 (5/10)")
    assert total == ("all", *row[1:])


def test_each_task_is_scored_with_its_verdict(context, tmp_path):
    for name, output in (("copying", "A{} B"), ("reversing", "B A{}")):
        lines = [f"reverse A{i} B\t{output.format(i)}" for i in range(42)]
        write(tmp_path / f"tasks/{name}/train.tsv", lines[2:])
        write(tmp_path / f"tasks/{name}/test.tsv", lines[:2])
    found = columns(sweep_tables.summary(performed(context, "tasks"), "tasks"))
    assert found["Accuracy"] == ("0.00 ± 0.00 (n=5)", "100.00 ± 0.00 (n=5)")
    assert found["Refused"] == ("5 of 5", "0 of 5")


def test_a_record_is_chosen_by_name_and_fewer_draws_are_the_first_of_the_same(context, tmp_path):
    def cells_after(draws):
        (tmp_path / "records/tasks.json").unlink(missing_ok=True)
        reproduce.reproduce(tmp_path, "cpu", ["tasks"], data_dir=tmp_path / "scan", draws=draws)
        return set(tmp_path.glob("cells/*"))

    write(tmp_path / "scan/tasks_train_simple.txt", ["IN: a OUT: A"])
    write(tmp_path / "scan/tasks_test_simple.txt", ["IN: a OUT: A"])
    for name in ("train", "test"):
        write(tmp_path / f"tasks/t/{name}.tsv", ["reverse A1 B1\tB1 A1"])
    few, more = cells_after(4), cells_after(6)
    assert (len(few), len(more - few), list(records.read(tmp_path))) == (2, 1, ["tasks"])
    with pytest.raises(InputError, match="unknown choice 'tasks_x'"):
        reproduce.reproduce(tmp_path, "smoke", ["tasks_x"])


def test_a_record_in_an_earlier_form_is_named(tmp_path, root):
    records.write(tmp_path, records.read(root / "results")["pictures"] | {"name": "extractors"})
    with pytest.raises(InputError, match="outdated records of extractors"):
        reproduce.reproduce(tmp_path, "cpu", ["report"])


def test_a_group_whose_folder_is_absent_cannot_be_chosen(tmp_path):
    with pytest.raises(InputError, match="needs a folder tasks"):
        reproduce.reproduce(tmp_path, "smoke", ["tasks"])


def test_only_the_budget_paper_trains_from_plain_random_weights(tmp_path, monkeypatch):
    trained = {}

    def train_together(plan):
        trained[tuple(path.name for path in plan)] = [*plan.values()]

    monkeypatch.setattr("mirage_jax.system1.training.loop.train_together", train_together)
    monkeypatch.setattr(RunContext, "trained", lambda _, name, config: (None, name))
    monkeypatch.setattr(random_start, "scores", lambda *_: {})
    context = RunContext(tmp_path, EFFORTS["paper"], None, seed=0)
    deep, *runs = (x for x in reproduce.plan(context, range(4)) if x.group.endswith("_deep"))
    assert (deep.config, deep.work()["training"]) == (mirage.preset("paper_deep"), "paper_deep_0")
    names = tuple(run.work()["training"] for run in runs)
    assert names == tuple(f"two_deep_{seed}" for seed in range(4))
    recipes = [(x.seed, x.sampler.two_deep, x.model.initial_weights) for x in trained[names]]
    assert recipes == [(seed, True, "random") for seed in range(4)]
    with pytest.raises(InputError, match="the budget `paper`"):
        reproduce.reproduce(tmp_path, "cpu", ["two_deep"])


@pytest.mark.slow
def test_the_smoke_budget_runs_everything_and_resumes(run, tmp_path, caplog):
    assert "min left" in run("reproduce", f"--workdir={tmp_path}", "--budget=smoke")[1]
    found = records.read(tmp_path)
    left_out = RECORDED_GROUPS - {x["group"] for x in found.values()}
    assert left_out == {*reproduce.NEED_A_FOLDER, "two_deep"}
    assert "Mirage, as the paper describes it" in (tmp_path / "tables/table_1.md").read_text()
    assert all(record["versions"]["jax"] for record in found.values())
    assert {path.suffix for path in tmp_path.glob("tables/table_1.*")} == {".md", ".csv", ".tex"}
    assert (tmp_path / "figures/figure_2.png").exists()

    (tmp_path / "records/generated.json").unlink()
    with caplog.at_level(logging.INFO, "mirage_jax"):
        reproduce.reproduce(tmp_path, "smoke")
    assert "[1/1] generated" in caplog.text
    with pytest.raises(InputError, match="new work directory"):
        reproduce.reproduce(tmp_path, "cpu")


@pytest.mark.parametrize(
    ("only", "seeds"),
    [([], [0, 1, 2]), (["mirage"], [0, 1, 2]), (["mirage_0", "mirage_2"], [0, 2])],
)
def test_the_chosen_seeds_train_in_one_program(context, monkeypatch, only, seeds):
    def stop(plan):
        raise KeyError([(path.name, config.seed) for path, config in plan.items()])

    monkeypatch.setattr("mirage_jax.system1.training.loop.train_together", stop)
    first = next(run for run in reproduce.plan(context, [0, 1, 2], only) if run.name == "mirage_0")
    with pytest.raises(KeyError) as planned:
        first.work()
    assert planned.value.args == ([(f"base_{seed}", seed) for seed in seeds],)
