import json
import os

import pytest

import mirage_jax as mirage

PAIRS = "input,output\na,A\nb,B\na x,A A\nb x,B B\na y b,B A\nb y a,A B\nb x x,B B B B\na y a,B\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, scan_grammar, monkeypatch):
    (tmp_path / "pairs.csv").write_text(PAIRS)
    mirage.write_grammar(scan_grammar, tmp_path / "scan.txt")
    monkeypatch.chdir(tmp_path)


def test_evaluate_scores_100_on_the_official_files(run, public_data):
    out, err = run("evaluate", f"--data_dir={public_data / 'scan'}", "--format=jsonl")
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["total"] for line in lines] == [20_910, 4_182, 3_920, 7_706, 4_476]
    assert all(line["correct"] == line["total"] for line in lines)
    assert all(line["held_out"]["correct"] == line["held_out"]["total"] == 300 for line in lines)
    assert err.count(": the grammar explains") == 5 == len(err.splitlines()) - 1
    assert "Warning" not in err


def test_evaluate_knows_pcfg_set_and_its_published_figures(run, root, tmp_path):
    (tmp_path / "pcfgset").mkdir()
    for name in ("dev", "test"):
        (tmp_path / f"pcfgset/{name}.src").write_text("reverse A1 B2\n")
        (tmp_path / f"pcfgset/{name}.tgt").write_text("B2 A1\n")
    out, _ = run("evaluate", "--data_dir=.", f"--grammar={root}/tests/grammars/pcfg_set.grammar")
    assert out.splitlines()[1].split() == ["pcfgset", "dev", "pairs", "1", "1", "100.00%", "91.7"]
    assert "Hupkes" in out


GROUPED = "walk\tI_WALK\tshort\nrun\tI_WALK\tshort\nrun twice\tI_RUN I_RUN\tlong\n"


def test_evaluate_scores_cogs_by_category(run, tmp_path):
    for name in ("train", "dev", "gen"):
        (tmp_path / f"{name}.tsv").write_text(GROUPED)
    out, _ = run("evaluate", "--data_dir=.", "--grammar=scan.txt")
    rows = [line.split() for line in out.split("cogs, by category:\n")[1].splitlines()]
    assert rows[1:3] == [["long", "1/1", "100.00%"], ["short", "1/2", "50.00%"]]
    assert "cogs_dev" not in out


@pytest.mark.parametrize("train", ["pairs.csv", "t.tsv"])
def test_evaluate_scores_each_value_of_a_column(run, tmp_path, train):
    (tmp_path / "t.tsv").write_text(GROUPED)
    given = ("--grammar=scan.txt", f"--train={train}", "--test=t.tsv", "--group_column=3")
    out, _ = run("evaluate", *given, "--format=jsonl", "--predictions=p")
    assert json.loads(out)["by_group"] == {"long": [1, 1], "short": [1, 2]}
    assert json.loads((tmp_path / "p").read_text().splitlines()[2])["group"] == "long"


@pytest.mark.parametrize(
    ("rows", "advice"),
    [
        ("t\tnot f\nt\tt or f\nf\tnot t\nf\tf or f\n", "--input_column=2 --output_column=1"),
        ("a nap\tagent ( x _ 1 , a )\nb nap\tagent ( x _ 1 , b )\n", "word indices"),
    ],
)
def test_a_refusal_names_a_likely_fault_of_the_file(run, tmp_path, monkeypatch, rows, advice):
    (tmp_path / "t.tsv").write_text(rows)
    monkeypatch.setattr(mirage.Miner, "__call__", lambda *_: mirage.Grammar({"a": "A"}, []))
    assert advice in run("induce", "--train=t.tsv", status=1)[1]
    assert advice not in run("induce", "--train=pairs.csv", status=1)[1]


@pytest.mark.parametrize(("ablation", "fault"), [("one_step", "max_steps"), ("none", None)])
def test_evaluate_applies_an_ablation(run, tmp_path, ablation, fault):
    (tmp_path / "test.tsv").write_text("walk\tI_WALK\nwalk twice and run\tI_WALK I_WALK I_RUN\n")
    given = ("--grammar=scan.txt", "--test=test.tsv", "--format=jsonl")
    line = json.loads(run("evaluate", *given, f"--ablation={ablation}")[0])
    assert (line["ablation"], line["correct"]) == (ablation, 1 if fault else 2)
    assert [name for name, count in line["faults"].items() if count] == [fault] * bool(fault)


def test_evaluate_sums_up_the_misses_of_a_given_grammar(run, tmp_path):
    rows = ["walk\tI_WALK", "run\tI_RUN", *(f"walk back w{i}\tI_WALK" for i in range(25))]
    (tmp_path / "t.tsv").write_text("\n".join(rows))
    given = ("evaluate", "--grammar=scan.txt", "--train=t.tsv", "--test=t.tsv")
    out, err = run(*given)
    for text in (out, err):
        assert "All 25 misses contain 'back'" in text
        assert text.count("unknown word 'back'") == 3
    assert run(*given, "--all_misses")[1].count("not explained") == 25


def test_several_splits_with_misses_fit_on_a_screen_and_own_files_are_not_official(run, tmp_path):
    names = ["simple", "length", "mine", "yours", "theirs"]
    wrong = "".join(f"IN: walk w{i} OUT: {'W ' * i}\n" for i in range(30))
    for name in names:
        (tmp_path / f"tasks_train_{name}.txt").write_text("IN: run OUT: I_RUN\n")
        (tmp_path / f"tasks_test_{name}.txt").write_text(f"IN: walk OUT: I_WALK\n{wrong}")
    given = ("evaluate", "--data_dir=.", "--splits=all", "--grammar=scan.txt")
    rows = [line.split() for line in run(*given)[0].splitlines()]
    assert len(rows) < 20
    for name in names:
        assert [name, "file", "1", "31", "3.23%", "n/a"] in rows
        assert [name, "30", "0"] in rows
    assert run(*given, "--details")[0].count("misses by fault") == 5


def test_compare_shows_a_row_for_each_shipped_network(run):
    out, _ = run("evaluate", "--compare", "--splits=length", "--grammar=scan.txt")
    assert [line.rsplit(maxsplit=1) for line in out.splitlines() if line.endswith("100.00")] == [
        ["the paper's network", "100.00"],
        ["our network", "100.00"],
    ]


def test_untrained_weights_solve_at_most_one_percent(run):
    run("train", "--workdir=w", "--preset=tiny", "--steps=0")
    out, _ = run(
        "evaluate", "--checkpoint=w", "--splits=length", "--grammar=scan.txt", "--format=jsonl"
    )
    assert json.loads(out)["accuracy"] <= 0.01


def test_a_run_can_begin_from_the_shipped_weights(run, model):
    run("train", "--workdir=w", "--init_from=base", "--steps=0", "--seed=3")
    assert (mirage.load("w").params["embedding"] == model.params["embedding"]).all()


def test_evaluate_uses_several_devices(cli):
    four = {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    out, err = cli("evaluate", "--splits=simple", "--grammar=scan.txt", env=four)
    assert "4 x cpu" in err
    assert "100.00%" in out
    assert "own draw" in out


def test_evaluate_explains_misses_and_warns_of_overlap(run, tmp_path):
    flags = ("--predictions=p.jsonl", "--by_length")
    out, err = run("evaluate", "--train=pairs.csv", "--test=pairs.csv", *flags)
    assert "line 9, grammar at fault" in out
    assert "output length" in out
    assert "8 of 8 test commands also occur in training" in err
    lines = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert [line["correct"] for line in lines] == [True] * 7 + [False]


def test_induce_lists_unexplained_lines_and_open_priorities(run, tmp_path):
    out, err = run("induce", "--train=pairs.csv", "--graph=g.dot", "--html=page.html")
    assert mirage.interpret(mirage.parse_grammar(out), "a x y b") == ("B", "A", "A")
    assert "7 of 8 pairs" in err
    assert "7 of 8 pairs" in (tmp_path / "page.html").read_text()
    assert "pairs.csv:9: not explained: a y a -> B; got A A" in err
    assert "no pair decides whether 'y' or 'x' goes first" in err
    (tmp_path / "pool").write_text("a x\na x x\na y b x\n")
    assert run("induce", "--train=pairs.csv", "--suggest=2", "--pool=pool")[0] == "a y b x\n"


def test_induce_draws_the_transitions_of_the_cscg(run, tmp_path):
    run("induce", "--train=pairs.csv", "--transitions=t.dot")
    dot = (tmp_path / "t.dot").read_text()
    assert dot.startswith("digraph")
    assert all(f'"{word} ' in dot for word in "abxyAB")


def test_induce_hands_the_start_and_the_settings_to_the_miner(run, monkeypatch, scan_grammar):
    miners = []
    monkeypatch.setattr(mirage.Miner, "__call__", lambda x, _: miners.append(x) or x.start_from)
    guidance = ("--start_from=scan.txt", "--split=characters", "--case=ignore")
    out, _ = run("induce", "--train=pairs.csv", "--min_fit=0", *guidance)
    assert mirage.parse_grammar(out) == scan_grammar
    assert [(miner.split, miner.case) for miner in miners] == [("characters", "ignore")]


def test_solve_prints_a_trace_as_json_lines(run):
    out, _ = run("solve", "--grammar=scan.txt", "--trace", "--format=jsonl", "walk twice and run")
    first, second = json.loads(out)["trace"]
    assert (first["state"], second["state"]) == ("#1 and run", "#2")
    assert first["bindings"] == [
        {"name": "#1", "value": "walk twice", "schema": "$1 twice -> $1 $1"}
    ]
    assert 0.5 < first["confidence"] <= 1


def test_a_column_that_decides_the_output_is_named_with_its_flag(run, tmp_path):
    (tmp_path / "t.csv").write_text("in,size,out\na,one,A\na,two,A A\nb,one,B\nb,two,B B\n")
    assert "--input_column='in,size'" in run("induce", "--train=t.csv", status=1)[1]


def test_a_poor_fit_fails_and_saves_nothing(run, tmp_path):
    _, err = run("induce", "--train=pairs.csv", "--min_fit=0.9", "--output=g", status=1)
    assert "pairs.csv: no grammar was found" in err
    assert not (tmp_path / "g").exists()


def test_solve_answers_every_command_in_order(run, tmp_path):
    (tmp_path / "in").write_text("walk twice\n\nwlak\nturn\n", encoding="utf-16")
    flags = ("--grammar=scan.txt", "--input=in", "--format=jsonl", "--html=page.html")
    out, err = run("solve", *flags, status=1)
    lines = [json.loads(line) for line in out.splitlines()]
    assert lines[0] == {"command": "walk twice", "output": ["I_WALK", "I_WALK"], "error": None}
    assert [line["output"] for line in lines[1:]] == [None, None, []]
    assert [line["error"] is None for line in lines] == [True, True, False, True]
    assert "in:3: 'wlak': unknown word" in err
    assert "<h3>walk twice</h3>" in (tmp_path / "page.html").read_text()


def test_answers_stand_on_the_lines_of_their_commands(run, tmp_path):
    (tmp_path / "in").write_text("\nwalk\n \t\n\nrun\n\n")
    assert run("solve", "--grammar=scan.txt", "--input=in")[0] == "\nI_WALK\n\n\nI_RUN\n\n"


def test_a_command_with_a_dash_goes_after_two(run, tmp_path):
    (tmp_path / "g").write_text("@unknown copy\n@1 $1 less $2 -> $2 $1\n")
    assert "put -- first" in run("solve", "--grammar=g", "-4 less 1", status=2)[1]
    assert "put -- first" not in run("solve", "--gramar=g", "4 less 1", status=2)[1]
    assert run("solve", "--grammar=g", "--", "-4 less 1")[0] == "1 -4\n"


@pytest.mark.parametrize(
    ("arguments", "content"),
    [
        (["induce", "--train=pairs.csv", "--html=made"], "</html>"),
        (["solve", "--grammar=scan.txt", "--html=made", "walk", "run"], "<h3>run</h3>"),
        (["evaluate", "--grammar=scan.txt", "--test=pairs.csv", "--predictions=made"], "a y a"),
    ],
    ids=["induce", "solve", "evaluate"],
)
def test_files_are_written_when_nobody_reads_the_output(cli, tmp_path, arguments, content):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken:
        cli(*arguments, stdout=broken, status=1)
    assert content in (tmp_path / "made").read_text()


def test_solve_learns_from_parallel_files_and_says_what_is_open(run, tmp_path):
    (tmp_path / "src").write_text("a\nb\na x\nb x\na y b\nb y a\n")
    (tmp_path / "tgt").write_text("A\nB\nA A\nB B\nB A\nA B\n")
    out, err = run("solve", "--train=src", "--train_targets=tgt", "--html=page", "b y b")
    assert "no pair decides" in (tmp_path / "page").read_text()
    assert out == "B B\n"
    assert "no pair decides whether 'y' or 'x' goes first" in err


def test_other_scripts_work_under_an_ascii_locale(cli, tmp_path):
    (tmp_path / "g").write_text("跳 -> É\n@1 $1 x -> $1 $1\n", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert cli("solve", "--grammar=g", "跳 x", env=ascii_only)[0] == "É É\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["frobnicate"], 2, "unknown command"),
        (["induce", "--train=nope"], 1, "nope: cannot read it"),
        (["induce", "--train=pairs.csv", "--output=no/g"], 1, "directory does not exist"),
        (["induce", "--train=pairs.csv", "--html=store://b/page"], 1, "this is a URL"),
        (
            ["induce", "--train=scan.txt"],
            1,
            "--delimiter, or a file of outputs with --train_targets",
        ),
        (["solve", "--grammar=pairs.csv", "a"], 1, "pairs.csv:1: expected"),
        (["induce", "--train=pairs.csv", "--start_from=pairs.csv"], 1, "pairs.csv:1: expected"),
        (["induce", "--train=pairs.csv", "--extractor=cscg", "--case=ignore"], 1, "--case goes"),
        (["solve", "--grammar=scan.txt", "--split=spaces", "a"], 1, "without --grammar"),
        (["evaluate", "--split=length"], 2, "evaluate --splits"),
        (["solve", "a"], 1, "--grammar"),
        (["evaluate", "--splits=lenght"], 1, "unknown split"),
        (["evaluate", "--group_column=3"], 1, "goes with --test"),
        (
            ["evaluate", "--grammar=scan.txt", "--test=pairs.csv", "--group_column=kind"],
            1,
            "pairs.csv:1: --group_column: there is no column 'kind'",
        ),
        (["train", "--workdir=w", "--steps=-1"], 2, "--steps"),
        (["sample", "--grammar=scan.txt", "--count=99", "--depth=0"], 1, "with --nodistinct"),
    ],
)
def test_bad_input_gets_a_plain_error(run, arguments, status, cause):
    out, err = run(*arguments, status=status)
    assert cause in err
    assert not out
