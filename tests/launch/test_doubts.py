import json

import pytest

GRAMMAR = "@unknown copy\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1\n"
TRAIN = "a x\ta a\nb x\tb b\nb x x\tb b b b\na y b\tb a\nb y a\ta b\na x y b\tb a a\n"
TEST = "b x y a\ta b b\na x x\ta\na y b x\tb a b a\nb y a x\ta a b\nx\ta\n"
DOUBT = (
    "No training pair decides whether 'x' or 'y' goes first; the answer could also be 'b a b a'."
)
GIVEN = ("--grammar=g", "--train=train.tsv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, text in (("g", GRAMMAR), ("train.tsv", TRAIN), ("test.tsv", TEST)):
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)


def test_solve_gives_the_doubts_about_a_saved_grammar_in_every_format(run, tmp_path):
    out, err = run("solve", *GIVEN, "--html=page", "a x x", "a y b x")
    assert out == "a a a a\nb b a\n"
    assert err.endswith(f"command 2: 'a y b x': in doubt: {DOUBT}\n")
    assert "That matters to 1 of the commands, such as 'a y b x'" in err
    page = (tmp_path / "page").read_text()
    assert page.count("In doubt: No training pair") == 1
    assert "<td>$1 $1</td><td>4</td><td>a x -&gt; a a</td>" in page
    out, _ = run("solve", *GIVEN, "--format=jsonl", "a x x", "a y b x")
    assert [json.loads(line)["doubts"] for line in out.splitlines()] == [[], [DOUBT]]


def test_abstaining_turns_an_answer_in_doubt_into_an_error(run):
    out, err = run("solve", *GIVEN, "--abstain", "a y b x", "a x x", status=1)
    assert out == "\na a a a\n"
    assert "command 1: 'a y b x': the training pairs do not decide" in err
    line = json.loads(run("evaluate", *GIVEN, "--test=test.tsv", "--abstain", "--format=jsonl")[0])
    assert (line["correct"], line["faults"]["doubt"]) == (1, 2)
    for command in (("solve", "a x"), ("evaluate", "--test=test.tsv")):
        assert "--abstain needs" in run(*command, "--grammar=g", "--abstain", status=1)[1]


def test_a_comparison_gives_the_commonest_doubt_in_one_line(run):
    out, err = run("evaluate", *GIVEN, "--test=test.tsv", "--compare")
    assert "answers in doubt, %" in out
    assert err.count(f"test.tsv: 2 answers have this doubt: {DOUBT.split(';')[0]}.\n") == 1


def test_evaluate_scores_the_answers_in_doubt_apart(run, tmp_path):
    out, _ = run("evaluate", *GIVEN, "--test=test.tsv", "--predictions=p")
    assert out.splitlines()[1].split()[2:] == ["2", "5", "40.00%", "n/a", "40.00%"]
    assert "in doubt, 1 of 2 are right (50.00%); of the others, 1 of 3 are right" in out
    assert f"  2, such as 'a y b x': {DOUBT}" in out
    lines = map(json.loads, (tmp_path / "p").read_text().splitlines())
    assert [len(line["doubts"]) for line in lines] == [0, 0, 1, 1, 0]
