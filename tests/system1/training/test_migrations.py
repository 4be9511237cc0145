"""What a migration supplies. `test_compatibility.py` opens the checkpoints of each release."""

import collections
import json
from pathlib import Path

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import checkpoints, migrations
from mirage_jax.system1.training.optimizer import make_optimizer

FIRST = Path(__file__).parents[2] / "release_0_1_0"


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
