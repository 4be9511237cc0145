import logging

import pytest

import mirage_jax as mirage
from mirage_jax.errors import InputError
from mirage_jax.experiments import (
    doubt_runs,
    every_keyword,
    language_tables,
    random_start,
    records,
    report,
    report_tables,
    reproduce,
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
    return RunContext(tmp_path, EFFORTS["cpu"], tmp_path / "scan", seed=0)


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))


def performed(context, group):
    runs = (run for run in reproduce.plan(context, [0]) if run.group == group)
    return {x.name: {"name": x.name, "group": group, "results": x.work()} for x in runs}


def test_cogs_is_scored_with_its_controls_beside_the_published_figure(context, tmp_path):
    lines = ["reverse A1 B1\tB1 A1\tplain", "reverse A1 B1\tA1\twrong", "A1 B1\tA1 B1\tplain"]
    (tmp_path / "scan").mkdir()
    for name in ("train", "test", "gen"):
        write(tmp_path / f"cogs/{name}.tsv", lines)
    found = performed(context, "cogs")
    found["control"] = {"group": "every_keyword", "seed": 0}
    found["control"]["results"] = every_keyword.control(context, "cogs")
    assert found["control"]["results"]["cogs"]["network"] == [2, 3]
    rows = {row[:2]: row[3] for row in language_tables.cogs(found).rows}
    assert rows["through the network", "3"] == "66.67 ± 0.00 (n=10)"
    assert rows["symbolic", "500"] == "66.67 ± 0.00 (n=3)"
    assert rows["renamed, symbolic", "3"].startswith("33.33")  # This miner knows `reverse`.
    assert rows["Control: naming every keyword", ""] == "33.33 (1/3)"
    assert rows["Published: T5 with CSL", ""] == "99.5"
    assert language_tables.cogs_categories(found).rows[2] == ("wrong", "0.00 (0/1)")


def test_answers_are_counted_by_doubt_and_by_whether_they_are_right(context, tmp_path):
    write(tmp_path / "tasks/t/train.tsv", [f"reverse A{i} B1\tB1 A{i}" for i in range(9)])
    test = ["reverse B1 A1\tA1 B1", "reverse A2 A1\tA1", "reverse odd A1\tA1", "reverse\tA1"]
    write(tmp_path / "tasks/t/test.tsv", test)
    record = {"name": "doubts_tasks", "group": "doubts"}
    record["results"] = doubt_runs.doubts(context, "tasks")
    _, row, total = language_tables.doubts({"doubts_tasks": record}).rows
    assert row == ("tasks: t", "1", "1", "33.33 (1/3)", "100.00 (1/1)", "50.00 (1/2)")
    assert total == ("all", *row[1:])


def test_pcfg_set_is_scored_for_ten_seeds_beside_the_published_figures(context, tmp_path):
    for stem in ("pcfgset/dev", "pcfgset/test", "systematicity/test", "productivity/test"):
        write(tmp_path / f"pcfg_set/{stem}.src", ["reverse A1 B1", "swap_first_last repeat A1"])
        write(tmp_path / f"pcfg_set/{stem}.tgt", ["B1 A1", "A1 A1"])
    rows = report_tables.pcfg_set(performed(context, "pcfg_set")).rows
    assert [(*row[:4], row[5], row[7]) for row in rows[1:3]] == [
        ("pcfgset", "2", "100.00 ± 0.00 (n=10)", "10 of 10", "100.00 ± 0.00 (n=10)", "91.7"),
        ("systematicity", "1", "50.00 ± 0.00 (n=10)", "0 of 10", "50.00 ± 0.00 (n=10)", "71.9"),
    ]


def test_each_task_is_scored_with_its_verdict(context, tmp_path):
    for name, output in (("copying", "A{} B"), ("reversing", "B A{}")):
        lines = [f"reverse A{i} B\t{output.format(i)}" for i in range(102)]
        write(tmp_path / f"tasks/{name}/train.tsv", lines[2:])
        write(tmp_path / f"tasks/{name}/test.tsv", lines[:2])
    header, *rows = report_tables.tasks(performed(context, "tasks")).rows
    columns = dict(zip(header, zip(*rows, strict=True), strict=True))
    assert columns["Symbolic"] == columns["Held out"]
    assert columns["Symbolic"] == ("0.00 ± 0.00 (n=10)", "100.00 ± 0.00 (n=10)")
    assert columns["Seed 0, network"] == ("0.00", "100.00")
    assert columns["Refused"] == ("10 of 10", "0 of 10")


def test_a_search_runs_once_for_all_records_and_is_stored_whole(context, monkeypatch):
    calls, search = [], mirage.Miner.__call__
    monkeypatch.setattr(mirage.Miner, "__call__", lambda *x: calls.append(x) or search(*x))
    rows = [(f"reverse A{i} B" + " C" * (i % 3), "C " * (i % 3) + f"B A{i}") for i in range(150)]
    pairs = mirage.as_pairs([(x, y if i % 4 else "WRONG") for i, (x, y) in enumerate(rows)])
    expected = mirage.induce_with_verdict(pairs)
    assert expected.estimate.longest and expected.estimate.held_out.unexplained
    once = len(calls)
    assert context.trial(pairs) == expected
    assert RunContext(context.workdir, context.effort, None, 0).trial(pairs) == expected
    assert len(calls) == 2 * once
    for other in ({"pairs": pairs, "seed": 1}, {"pairs": pairs[1:]}):
        calls.clear()
        context.trial(**other)
        assert calls


def test_a_single_record_can_be_chosen_by_its_name(context, tmp_path):
    reproduce.reproduce(tmp_path, "smoke", ["doubts_generated"])
    assert list(records.read(tmp_path)) == ["doubts_generated"]
    with pytest.raises(InputError, match="unknown choice 'doubts_x'"):
        reproduce.reproduce(tmp_path, "smoke", ["doubts_x"])


def test_fewer_draws_are_the_first_of_the_same_ones(context, tmp_path):
    def searches_after(draws):
        (tmp_path / "records/class_languages.json").unlink(missing_ok=True)
        reproduce.reproduce(tmp_path, "smoke", ["class_languages"], draws=draws)
        return set(tmp_path.glob("searches/*.json"))

    few, more = searches_after(2), searches_after(3)
    assert (len(few), len(more - few)) == (2, 1)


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

    (tmp_path / "records/pattern_languages.json").unlink()
    with caplog.at_level(logging.INFO, "mirage_jax"):
        reproduce.reproduce(tmp_path, "smoke")
    assert "[1/1] pattern_languages" in caplog.text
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
