import dataclasses
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.training import checkpoints

OLD_RUN = Path(__file__).parents[2] / "release_0_1_0/run"


def test_networks_with_different_layouts_are_scored_on_the_same_steps():
    with mock.patch.object(accuracy, "score_each", wraps=accuracy.score_each) as score:
        scores = mirage.score_checkpoints(["base", "paper"], grammars=16)
    base, paper = (call.args[2] for call in score.call_args_list)
    assert np.array_equal(base.inputs, paper.inputs)
    assert np.array_equal(base.targets, paper.targets)
    assert not np.array_equal(base.grammar, paper.grammar)
    assert scores["base"].total == scores["paper"].total > 100
    assert scores["paper"].accuracy > 0.99


def test_checkpoints_of_one_network_are_scored_together_and_each_as_if_alone(tmp_path):
    base = checkpoints.load("base")
    deaf = base.arrays | {"params-gain": 0 * base.arrays["params-gain"]}
    path = str(checkpoints.export(dataclasses.replace(base, arrays=deaf), tmp_path / "deaf"))
    with mock.patch.object(accuracy, "score_each", wraps=accuracy.score_each) as score:
        scores = mirage.score_checkpoints([path, "base"], grammars=16)
    assert score.call_count == 1
    assert [(name, x.accuracy) for name, x in scores.items()] == [(path, 0), ("base", 1)]


def test_a_network_is_not_scored_on_tokens_that_it_lacks():
    with pytest.raises(mirage.CheckpointError, match=r"step_00000596: .* reads no patterns"):
        mirage.score_checkpoints(OLD_RUN, mirage.preset("base"))
