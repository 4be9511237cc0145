"""`format_1_run` is an unfinished run of the first release, with what that release made of it."""

import dataclasses
import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.training import checkpoints, migrations, train_step

RUN = Path(__file__).with_name("format_1_run")
EXPECTED = json.loads((RUN / "expected.json").read_text())
FLAGS = {
    "width": 24, "layers": 2, "heads": 2, "max_schemas": 4, "max_length": 16, "row_length": 48,
    "buffer_size": 8, "steps": 600, "save_every": 596, "log_every": 298, "steps_per_dispatch": 2,
}  # fmt: skip


def test_a_checkpoint_of_format_1_opens_whole():
    assert json.loads((RUN / "step_00000596/mirage.json").read_text())["format"] == 1
    found = checkpoints.load(RUN)
    assert found.config == mirage.TrainConfig().replace(**FLAGS)
    state = found.restore(train_step.init_state(found.config, MetaTask(found.config)))
    assert len(jax.tree.leaves(state)) == len(found.arrays)


def test_a_checkpoint_of_format_1_answers_as_before():
    grammar = mirage.parse_grammar("a -> A\nb -> B\n@2 $1 twice -> $1 $1\n@1 $1 after $2 -> $2 $1")
    commands = [command for command, _, _ in EXPECTED["answers"]]
    solutions = mirage.load(RUN).solve(grammar, commands, check=False)
    for solution, (_, output, confidences) in zip(solutions, EXPECTED["answers"], strict=True):
        assert list(solution.output) == output
        assert [step.confidence for step in solution.trace] == pytest.approx(confidences, abs=1e-3)


@pytest.mark.slow
def test_the_command_that_began_a_run_of_format_1_finishes_it_as_before(tmp_path):
    path = shutil.copytree(RUN, tmp_path / "run")
    metrics = mirage.train(path, mirage.configure(path, "base", **FLAGS), progress=False)
    assert [line["step"] for line in metrics] == [298, 596, 600]
    before, after = (mirage.load(p).params["gain"] for p in (RUN, path))
    moved = np.array(EXPECTED["final_gain"]) - before
    np.testing.assert_allclose(after - before, moved, atol=0.02 * abs(moved).max())
    assert mirage.train(path, mirage.preset("base", **FLAGS), progress=False) == metrics


def test_an_old_run_keeps_its_preset_but_not_against_a_flag():
    old = mirage.TrainConfig().replace(
        width=128, layers=6, window=0, flat_grammar=True, causal_input=True, input_loss=False,
        two_deep=True, max_length=21, row_length=80, buffer_size=65_536, steps=60_000,
    )  # fmt: skip
    assert migrations.config_to_resume(mirage.preset("paper"), old, 1) == old
    # A flag counts even if it has the value that today's preset has.
    chosen = {"steps": mirage.preset("paper").steps, "width": 32}
    asked = mirage.preset("paper", width=32).replace(**chosen)
    assert migrations.config_to_resume(asked, old.replace(seed=5), 1) == old.replace(**chosen)
    assert migrations.config_to_resume(asked, old, 2) == asked
    by_hand = dataclasses.replace(asked, steps=7)
    assert migrations.config_to_resume(by_hand, old, 1) == by_hand
