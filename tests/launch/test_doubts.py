import json
import os
import pickle
import sys

import pytest

import mirage_jax as mirage
from mirage_jax.system2.weights import survey
from tests import commands

GRAMMAR = "@unknown copy\nc -> c d\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1\n"
TRAIN = "a x\ta a\nb x\tb b\nb x x\tb b b b\na y b\tb a\nb y a\ta b\na x y b\tb a a\n"
TRAIN += "a y b y b\tb b a\na y c\tc d a\nc\tc d\n"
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


@pytest.fixture
def saved(tmp_path):
    """The grammar `g` with the evidence of its pairs, which is also saved as `learned`."""
    grammar = mirage.induce(mirage.read_pairs("train.tsv"), lambda _: mirage.read_grammar("g"))
    mirage.write_grammar(grammar, "learned")
    return grammar


def test_a_grammar_gives_the_same_weights_saved_pickled_and_in_memory(run, saved, model):
    asked = ["a x x", "a y b x", "new x", "x"]

    def printed(*flags):
        out, _ = run("solve", *flags, "--format=jsonl", *asked, status=1)
        return [json.loads(line) for line in out.splitlines()]

    lines = printed(*GIVEN)
    assert printed("--grammar=learned") == lines
    assert [type(line["probability"]) for line in lines] == [float, float, float, type(None)]
    assert lines[0]["probability"] > 0.9 > lines[1]["probability"] > 0.5
    assert lines[1]["alternatives"][0]["output"] == ["b", "a", "b", "a"]
    for grammar in (saved, pickle.loads(pickle.dumps(saved)), mirage.read_grammar("learned")):
        solutions = model.solve(grammar, asked)
        copies = pickle.loads(pickle.dumps(solutions))
        for solution, line in zip(solutions + copies, lines * 2, strict=True):
            others = [{"output": [*x], "probability": y} for x, y in solution.alternatives]
            assert (solution.probability, solution.doubts) == (line["probability"], line["doubts"])
            assert others == line["alternatives"]


def test_a_written_grammar_has_no_probabilities(run, model):
    [solution] = model.solve(mirage.read_grammar("g"), ["a y b x"])
    assert (solution.probability, solution.alternatives, solution.doubts) == (None, [], [])
    out, err = run("solve", "--grammar=g", "--format=jsonl", "a y b x")
    assert set(json.loads(out)) == {"command", "output", "error"}
    assert "doubt" not in err


def test_a_saved_grammar_abstains_and_has_its_probabilities_on_the_page(run, saved, tmp_path):
    asked = "--grammar=learned", "--html=page", "a y b x", "a x x"
    out, err = run("solve", "--abstain", *asked, status=1)
    assert out == "\na a a a\n"
    assert DOUBT in err
    assert (tmp_path / "page").read_text().count("In doubt: No training pair") == 1
    run("solve", *asked)
    page = (tmp_path / "page").read_text()
    assert page.count("<p>Probability: ") == 2
    assert "<td>b a b a</td><td>0.2" in page


def test_nothing_is_surveyed_until_a_weight_is_read(model, monkeypatch):
    surveyed, real = [], survey.survey
    monkeypatch.setattr(survey, "survey", lambda *x: surveyed.append(x) or real(*x))
    grammar = mirage.induce(mirage.read_pairs("train.tsv"), lambda _: mirage.read_grammar("g"))
    one, other = model.solve(grammar, ["a y b x", "a x"])
    assert one.output and str(one) and str(grammar) and not surveyed
    assert one.doubts == [DOUBT] and other.probability and len(surveyed) == 1


@pytest.mark.parametrize("target", ["file", "pipe", "terminal"])
def test_induce_prints_the_evidence_only_into_a_file(target, saved, tmp_path, monkeypatch):
    (tmp_path / "more.tsv").write_text("b x\tb b\n")
    if target == "file":
        ends = [os.open("out", mode | os.O_CREAT) for mode in (os.O_RDONLY, os.O_WRONLY)]
    else:
        ends = os.pipe() if target == "pipe" else os.openpty()
    with open(ends[0], "rb", buffering=0) as reader, open(ends[1], "w") as writer:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", writer)
            assert commands.call("induce", "--train=more.tsv", "--revise=learned") == 0
        writer.flush()
        text = reader.read(2**16).decode()
    assert mirage.parse_grammar(text) == saved
    assert ("# evidence" in text) == bool(mirage.parse_grammar(text).evidence) == (target == "file")


def test_a_revision_lists_its_changes(run, saved, tmp_path):
    (tmp_path / "more.tsv").write_text("z x\tZ Z\nc\te\nc x\te e\na y c\te a\n")
    _, err = run("induce", "--train=more.tsv", "--revise=learned", "--output=new")
    assert "Added: z -> Z\n" in err
    assert "Changed: c -> e   (was: c -> c d)\n" in err
    assert "The grammar explains 4 of 4 pairs" in err
    out, err = run("solve", "--grammar=new", "c y z", "a y b x")
    assert out == "Z e\nb b a\n"
    assert DOUBT in err
    _, err = run("solve", "--grammar=new", "--revise=learned", "a", status=1)
    assert "--revise guides the miner" in err
