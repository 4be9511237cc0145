"""What each release stored still opens, and what its manual showed still works.

A release's own code wrote the files in its folder, `release_*/`:

    *.grammar, answers.json, traces.json   grammars, with what the release made of some commands
    in_doubt.json                          which answers the evidence in a grammar's file doubts
    run/, exported/                        an unfinished run, with how it ended, and an export
    base/, shipped.json                    its weights, or their checksums while they still ship
    interface.json                         the names and flags that its manual was the first to show
    examples/                              its manual's examples, unless a later release has them

In an example's output, `...` stands for wording that may change. An entry or an example may be
deleted only with an upgrade step in CHANGELOG.md.
"""

import doctest
import hashlib
import inspect
import json
import operator
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import checkpoints
from tests import test_docs

TESTS = Path(__file__).parent
SHIPPED = TESTS.parent / "checkpoints"


def each(name, *patterns):
    """Runs a test on every release's files of these names."""
    paths = sorted(path for pattern in patterns for path in TESTS.glob(f"release_*/{pattern}"))
    assert paths, patterns
    return pytest.mark.parametrize(name, paths, ids=lambda path: str(path.relative_to(TESTS)))


def read(path):
    return json.loads(path.read_text("utf-8"))


@pytest.fixture(scope="module")
def values(model):
    """A value of each type that a manual describes, by the name that `interface.json` uses."""
    pairs = [(f"a{i}" + " x" * n, " ".join([f"A{i}"] * 2**n)) for i in range(60) for n in range(3)]
    grammar = mirage.parse_grammar("a -> A\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1")
    state = model.start(grammar, "a x")
    return {
        "mirage": mirage,
        "model": model,
        "grammar": grammar,
        "schema": grammar.schemas[0],
        "keyword": state.shape[1],
        "pair": mirage.as_pairs(pairs)[0],
        "split": mirage.load_split("length"),
        "verdict": mirage.induce_with_verdict([*pairs, ("a0 x x x", "A1")]),
        "open_priority": mirage.open_priorities(grammar, [("a x", "A A"), ("a y a", "A A")])[0],
        "solution": model.finish(state),
        "score": mirage.evaluate(model, grammar, [("a x", "A A")]),
        "probe": model.probe(state),
        "probes": model.probe_many([state]),
        "config": mirage.preset("base"),
        "step_score": mirage.StepScore(1, 1),
    }


@each("path", "interface.json")
def test_values_have_the_attributes_that_a_manual_showed(path, values):
    for expression, attributes in read(path)["attributes"].items():
        value = eval(expression, dict(values))
        assert [x for x in attributes.split() if not hasattr(value, x)] == [], expression


@each("path", "interface.json")
def test_functions_take_the_arguments_that_a_manual_showed(path):
    """A parameter is recorded with `*` if it is keyword-only, and with `=` if it has a default."""
    for name, parameters in read(path)["calls"].items():
        signature = inspect.signature(operator.attrgetter(name)(mirage))
        old = ["self"] * ("." in name) + parameters.split()
        positional = [word.strip("=") for word in old if word[0] != "*"]
        assert list(signature.parameters)[: len(positional)] == positional, name
        signature.bind(*positional, **{word.strip("*="): 0 for word in old if word[0] == "*"})
        signature.bind(**{word.strip("*"): 0 for word in old if word[-1] != "="})


@each("path", "interface.json")
def test_help_lists_the_flags_that_a_manual_showed(run, path):
    for command, flags in read(path)["flags"].items():
        listed = re.findall(r"^  --(?:\[no\])?(\w+):", run(command, "--help")[0], re.MULTILINE)
        assert set(flags.split()) <= set(listed), command


def agrees(printed, shown):
    """Whether an example printed what a manual showed, if that showed anything."""
    if shown is None or "..." in shown:
        return not shown or doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS)
    (words, numbers), (old_words, old_numbers) = map(test_docs.comparable, (printed, shown))
    return words == old_words and numbers == pytest.approx(old_numbers, abs=0.021, rel=0.01)


def outdated_pages():
    """Each page of examples, up to the last one that today's manual lacks, if there is one."""
    manual = "\n".join(path.read_text("utf-8") for path in test_docs.PAGES)
    current = {code: output for _, code, output in test_docs.BLOCK.findall(manual)}
    for page in sorted(TESTS.glob("release_*/examples/*.md")):
        text = page.read_text("utf-8")
        blocks = test_docs.BLOCK.finditer(text)
        if ends := [
            x.end() for x in blocks if not (x[2] in current and agrees(current[x[2]], x[3]))
        ]:
            yield pytest.param(text[: ends[-1]], id=str(page.relative_to(TESTS)))


@pytest.mark.slow
@pytest.mark.parametrize("page", list(outdated_pages()))
def test_the_examples_of_a_manual_print_what_it_showed(page, cli, tmp_path, monkeypatch, capfd):
    """The examples that today's manual still has are run by `test_docs.py`."""
    monkeypatch.chdir(tmp_path)
    for block, printed in test_docs.run_examples(page, cli, capfd):
        assert agrees(printed, block[3]), printed


@each("path", "*.grammar")
def test_a_grammar_keeps_its_format_and_its_answers(model, path):
    grammar, answers = mirage.read_grammar(path), read(path.parent / "answers.json")[path.name]
    assert str(grammar).splitlines()[0] == path.read_text("utf-8").splitlines()[0]
    assert {c: " ".join(mirage.interpret(grammar, c)) for c in answers} == answers
    assert [" ".join(s.output) for s in model.solve(grammar, answers)] == [*answers.values()]


@each("path", "traces.json")
def test_grammars_are_taken_apart_in_the_same_steps(model, path):
    for name, traces in read(path).items():
        solutions = model.solve(mirage.read_grammar(path.parent / name), traces)
        assert [[str(step.after) for step in s.trace] for s in solutions] == [*traces.values()]


@each("path", "in_doubt.json")
def test_a_grammar_keeps_its_evidence(model, path):
    for name, in_doubt in read(path).items():
        solutions = model.solve(mirage.read_grammar(path.parent / name), in_doubt)
        assert [bool(x.doubts) for x in solutions] == [*in_doubt.values()]


@each("path", "shipped.json")
def test_weights_that_have_no_copy_still_ship_unchanged(path):
    """Before you replace shipped weights, copy them into the release's folder.

    `mirage.json` holds the checksums of a checkpoint's other files, and loading verifies them.
    """
    for name, checksum in read(path).items():
        assert hashlib.sha256((SHIPPED / name / "mirage.json").read_bytes()).hexdigest() == checksum
        assert checkpoints.load(SHIPPED / name).params()


@each("path", "base", "exported", "run/step_*")
def test_a_checkpoint_loads_and_can_be_exported(path, tmp_path):
    found = checkpoints.load(path)
    assert found.step == read(path / "mirage.json")["step"]
    assert found.params()["gain"].shape == (found.config.model.width,)
    assert all(type(array) is np.ndarray for array in found.arrays.values())
    assert checkpoints.load(checkpoints.export(found, tmp_path / "new")).config == found.config


@each("path", "base")
def test_the_weights_that_a_release_shipped_give_its_answers(path):
    model = mirage.load(path)
    for name, answers in read(path.parent / "answers.json").items():
        solutions = model.solve(mirage.read_grammar(path.parent / name), answers, check=False)
        assert [" ".join(solution.output) for solution in solutions] == [*answers.values()]


def test_a_checkpoint_of_format_1_gives_each_step_the_same_probability():
    path = TESTS / "release_0_1_0/run"
    grammar = mirage.parse_grammar("a -> A\nb -> B\n@2 $1 twice -> $1 $1\n@1 $1 after $2 -> $2 $1")
    model = mirage.load(path)
    for command, output, probabilities in read(path / "expected.json")["answers"]:
        [solution] = model.solve(grammar, command, check=False)
        assert list(solution.output) == output
        assert [x.confidence for x in solution.trace] == pytest.approx(probabilities, abs=1e-3)


@pytest.mark.slow
@each("path", "run")
def test_the_command_that_began_a_run_finishes_it_as_its_release_did(run, path, tmp_path):
    """The later runs have the network of `reproduce --budget=smoke`, which is compiled once."""
    copy, expected = shutil.copytree(path, tmp_path / "run"), read(path / "expected.json")
    preset, settings = expected["preset"], expected["settings"]
    flags = [f"--{name}={value}" for name, value in settings.items()]
    run("train", f"--workdir={copy}", f"--preset={preset}", *flags)

    metrics = list(map(json.loads, (copy / "metrics.jsonl").read_text().splitlines()))
    steps, every = settings["steps"], settings["log_every"]
    assert [line["step"] for line in metrics] == [*range(every, steps, every), steps]
    assert metrics[-1]["loss"] == pytest.approx(expected["final_loss"], rel=1e-4)
    before, after = (checkpoints.load(x).params()["gain"] for x in (path, copy))
    moved = np.array(expected["final_gain"]) - before
    np.testing.assert_allclose(after - before, moved, atol=0.02 * abs(moved).max())
    assert mirage.train(copy, mirage.preset(preset, **settings), progress=False) == metrics
