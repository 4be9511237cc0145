import json
import os

import pytest

import mirage_jax as mirage

PAIRS = "input,output\na,A\nb,B\na x,A A\nb x,B B\na y b,B A\nb y a,A B\nb x x,B B B B\na y a,B\n"


@pytest.fixture
def run(cli, tmp_path, scan_grammar):
    (tmp_path / "pairs.csv").write_text(PAIRS)
    mirage.write_grammar(scan_grammar, tmp_path / "scan.txt")
    return lambda *arguments, **options: cli(*arguments, cwd=tmp_path, **options)


def test_evaluate_scores_100_on_the_official_files(run, public_data):
    out, err = run("evaluate", f"--data_dir={public_data / 'scan'}", "--format=jsonl")
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["total"] for line in lines] == [20_910, 4_182, 3_920, 7_706, 4_476]
    assert all(line["correct"] == line["total"] for line in lines)
    assert "Warning" not in err


def test_compare_shows_a_row_for_each_shipped_network(run):
    out, _ = run("evaluate", "--compare", "--splits=length", "--grammar=scan.txt")
    assert [line.rsplit(maxsplit=1) for line in out.splitlines() if line.endswith("100.00")] == [
        ["as the paper describes it", "100.00"],
        ["our variant", "100.00"],
    ]


def test_untrained_weights_solve_at_most_one_percent(run):
    run("train", "--workdir=w", "--preset=tiny", "--steps=0")
    out, _ = run(
        "evaluate", "--checkpoint=w", "--splits=full", "--grammar=scan.txt", "--format=jsonl"
    )
    assert json.loads(out)["accuracy"] <= 0.01


def test_evaluate_uses_several_devices(run):
    four = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "JAX_PLATFORMS": "cpu"}
    out, err = run("evaluate", "--splits=simple", "--grammar=scan.txt", env=four)
    assert "4 x cpu" in err
    assert "100.00%" in out
    assert "own draw" in out


def test_evaluate_explains_misses_and_warns_of_overlap(run, tmp_path):
    out, err = run("evaluate", "--train=pairs.csv", "--test=pairs.csv", "--predictions=p.jsonl")
    assert "line 9, grammar at fault" in out
    assert "output length" in out
    assert "8 of 8 test commands also occur in training" in err
    lines = [json.loads(line) for line in (tmp_path / "p.jsonl").read_text().splitlines()]
    assert [line["correct"] for line in lines] == [True] * 7 + [False]


def test_induce_lists_unexplained_lines_and_open_priorities(run, tmp_path):
    out, err = run("induce", "--train=pairs.csv", "--graph=g.dot")
    assert mirage.interpret(mirage.parse_grammar(out), "a x y b") == ("B", "A", "A")
    assert "7 of 8 pairs" in err
    assert "pairs.csv:9: not explained" in err
    assert "no pair decides whether 'y' or 'x' goes first" in err
    (tmp_path / "pool").write_text("a x\na x x\na y b x\n")
    assert run("induce", "--train=pairs.csv", "--suggest=2", "--pool=pool")[0] == "a y b x\n"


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
    assert [line["output"] for line in lines[1:]] == [None, []]
    assert "in:3: 'wlak': unknown word" in err
    assert "<h3>walk twice</h3>" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "content"),
    [
        (["induce", "--train=pairs.csv", "--html=made"], "</html>"),
        (["solve", "--grammar=scan.txt", "--html=made", "walk", "run"], "<h3>run</h3>"),
        (["evaluate", "--grammar=scan.txt", "--test=pairs.csv", "--predictions=made"], "a y a"),
    ],
    ids=["induce", "solve", "evaluate"],
)
def test_files_are_written_when_nobody_reads_the_output(run, tmp_path, arguments, content):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as broken:
        run(*arguments, stdout=broken, status=1)
    assert content in (tmp_path / "made").read_text()


def test_solve_learns_from_parallel_files_and_says_what_is_open(run, tmp_path):
    (tmp_path / "src").write_text("a\nb\na x\nb x\na y b\nb y a\n")
    (tmp_path / "tgt").write_text("A\nB\nA A\nB B\nB A\nA B\n")
    out, err = run("solve", "--train=src", "--train_targets=tgt", "b y b")
    assert out == "B B\n"
    assert "no pair decides whether 'y' or 'x' goes first" in err


def test_other_scripts_work_under_an_ascii_locale(run, tmp_path):
    (tmp_path / "g").write_text("跳 -> É\n@1 $1 x -> $1 $1\n", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert run("solve", "--grammar=g", "跳 x", env=ascii_only)[0] == "É É\n"


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["frobnicate"], 2, "unknown command"),
        (["induce", "--train=nope"], 1, "nope: cannot read it"),
        (["induce", "--train=pairs.csv", "--output=pairs.csv"], 1, "already reads"),
        (["induce", "--train=pairs.csv", "--output=no/g"], 1, "directory does not exist"),
        (["induce", "--train=pairs.csv", "--html=store://b/page"], 1, "this is a URL"),
        (
            ["induce", "--train=scan.txt"],
            1,
            "--delimiter, or a file of outputs with --train_targets",
        ),
        (["solve", "--grammar=pairs.csv", "a"], 1, "pairs.csv:1: expected"),
        (["solve", "a"], 1, "--grammar"),
        (["evaluate", "--splits=lenght"], 1, "unknown split"),
        (["train", "--workdir=w", "--steps=-1"], 2, "--steps"),
    ],
)
def test_bad_input_gets_a_plain_error(run, arguments, status, cause):
    out, err = run(*arguments, status=status)
    assert cause in err
    assert not out
