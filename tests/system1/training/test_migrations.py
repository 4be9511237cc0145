"""The checkpoints that each release shipped or wrote, with what that release made of them."""

import collections
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import checkpoints, migrations
from mirage_jax.system1.training.optimizer import make_optimizer

FIRST, SECOND = (Path(__file__).parents[2] / f"release_0_{minor}_0" for minor in (1, 2))
RUN = FIRST / "run"
EXPECTED = json.loads((RUN / "expected.json").read_text())
FLAGS = {
    "width": 24, "layers": 2, "heads": 2, "max_schemas": 4, "max_length": 16, "row_length": 48,
    "buffer_size": 8, "steps": 600, "save_every": 596, "log_every": 298, "steps_per_dispatch": 2,
}  # fmt: skip


@pytest.mark.parametrize(
    ("path", "step", "width"),
    [
        (FIRST / "base", 6000, 64),
        (RUN, 596, 24),
        (SECOND / "base", 12000, 64),
        (SECOND / "run", 1, 16),
        (SECOND / "exported", 2, 16),
    ],
)
def test_every_layout_loads_and_can_be_exported(path, step, width, tmp_path):
    found = checkpoints.load(path)
    assert (found.step, found.params()["gain"].shape) == (step, (width,))
    assert all(type(array) is np.ndarray for array in found.arrays.values())
    assert checkpoints.load(checkpoints.export(found, tmp_path / "new")).config == found.config


@pytest.mark.parametrize(
    ("release", "name"), [(FIRST, "induced.grammar"), (SECOND, "patterns.grammar")]
)
def test_the_weights_that_a_release_shipped_give_its_answers(release, name):
    answers = json.loads((release / "answers.json").read_text("utf-8"))[name]
    grammar = mirage.read_grammar(release / name)
    solutions = mirage.load(release / "base").solve(grammar, answers, check=False)
    assert [" ".join(solution.output) for solution in solutions] == [*answers.values()]


def test_a_checkpoint_of_format_1_answers_as_before():
    grammar = mirage.parse_grammar("a -> A\nb -> B\n@2 $1 twice -> $1 $1\n@1 $1 after $2 -> $2 $1")
    commands = [command for command, _, _ in EXPECTED["answers"]]
    solutions = mirage.load(RUN).solve(grammar, commands, check=False)
    for solution, (_, output, confidences) in zip(solutions, EXPECTED["answers"], strict=True):
        assert list(solution.output) == output
        assert [step.confidence for step in solution.trace] == pytest.approx(confidences, abs=1e-3)


def assert_moved_as_before(start, end, final_gain):
    before, after = (checkpoints.load(path).params()["gain"] for path in (start, end))
    moved = np.array(final_gain) - before
    np.testing.assert_allclose(after - before, moved, atol=0.02 * abs(moved).max())


@pytest.mark.slow
def test_the_command_that_began_a_run_of_format_1_finishes_it_as_before(tmp_path):
    path = shutil.copytree(RUN, tmp_path / "run")
    metrics = mirage.train(path, mirage.configure(path, "base", **FLAGS), progress=False)
    assert [line["step"] for line in metrics] == [298, 596, 600]
    assert_moved_as_before(RUN, path, EXPECTED["final_gain"])
    assert mirage.train(path, mirage.preset("base", **FLAGS), progress=False) == metrics


@pytest.mark.slow
def test_the_command_that_began_a_run_of_the_second_release_finishes_it_as_before(run, tmp_path):
    """It has the network of `reproduce --budget=smoke`, so that the two share a compilation."""
    path = shutil.copytree(SECOND / "run", tmp_path / "run")
    expected = json.loads((path / "expected.json").read_text())
    flags = [f"--{name}={value}" for name, value in expected["settings"].items()]
    run("train", f"--workdir={path}", f"--preset={expected['preset']}", *flags)
    _, last = map(json.loads, (path / "metrics.jsonl").read_text().splitlines())
    assert last["loss"] == pytest.approx(expected["final_loss"], rel=1e-4)
    assert_moved_as_before(SECOND / "run", path, expected["final_gain"])


def test_every_setting_that_the_first_release_lacked_has_its_earlier_value():
    first = json.loads((FIRST / "base/mirage.json").read_text())["config"]
    assert checkpoints.read_config(FIRST / "base").settings() == first | migrations.ADDED_SETTINGS


def test_the_defaults_are_the_recipe_of_base():
    assert mirage.TrainConfig() == mirage.preset("base") == checkpoints.load().config


def test_a_run_resumes_if_optax_renames_its_state():
    def renamed(node):
        """Gives each field of each of optax's records another name, in the opposite order."""
        if not hasattr(node, "_fields") or not node:
            return node
        fields = [f"field_{9 - i}" for i in range(len(node))]
        return collections.namedtuple("State", fields)(*map(with_new_names, node))

    def with_new_names(tree):
        return jax.tree.map(renamed, tree, is_leaf=lambda node: hasattr(node, "_fields"))

    found = checkpoints.load()
    params = found.params()
    state = {"optimizer": jax.eval_shape(make_optimizer(found.config).init, params)}
    later = {"optimizer": with_new_names(state["optimizer"])}
    assert not checkpoints._by_name(later).keys() & found.arrays.keys()
    before, after = (jax.tree.leaves(found.restore(x)) for x in (state, later))
    jax.tree.map(np.testing.assert_array_equal, before, after)
    with pytest.raises(mirage.CheckpointError, match="does not store the array optimizer"):
        checkpoints.load("paper").restore(later)
