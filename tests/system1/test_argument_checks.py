import json

import numpy as np
import pytest

import mirage_jax as mirage

TINY = mirage.preset("tiny")
WRONG_CALLS = {
    r"preset is \[1\]": lambda _: mirage.preset([1]),
    "width is None": lambda _: mirage.preset("tiny", width=None),
    "steps is 2.5": lambda _: mirage.preset("tiny", steps=2.5),
    "steps is nan": lambda _: mirage.preset("tiny", steps=float("nan")),
    "adam_rate is inf": lambda _: mirage.preset("tiny", adam_rate=float("inf")),
    "adam_rate is 1000": lambda _: mirage.preset("tiny", adam_rate=10**400),
    "muon_rate is '1'": lambda _: mirage.preset("tiny", muon_rate="1"),
    "looped is 'no'": lambda _: mirage.preset("tiny", looped="no"),
    "precision is 32": lambda _: mirage.preset("tiny", precision=32),
    "model is 3": lambda _: TINY.replace(model=3),
    "sampler is None": lambda _: mirage.TrainConfig(sampler=None),
    r"preset is \[2\]": lambda path: mirage.configure(path, [2]),
    "init_from is -1": lambda path: mirage.configure(path, init_from=-1),
    "init_from is 0": lambda path: mirage.train(path, TINY, init_from=0),
    "config is 'tiny'": lambda path: mirage.train(path, "tiny"),
    "task is 3": lambda path: mirage.train(path, task=3),
    "task is <class": lambda path: mirage.train(path, task=mirage.MetaTask),
    "profile is 'no'": lambda path: mirage.train(path, TINY, profile="no"),
    "paths is None": lambda _: mirage.score_checkpoints(None),
    "path is 1": lambda _: mirage.score_checkpoints([1]),
    "grammars is '9'": lambda _: mirage.score_checkpoints("base", grammars="9"),
    "config is 'base'": lambda _: mirage.score_checkpoints("base", "base"),
    "config is -1": lambda _: mirage.sample_batches(-1),
    "task is 'mine'": lambda _: mirage.sample_batches(TINY, "mine"),
    "config is None": lambda _: mirage.MetaTask(None),
    "count is -1": lambda _: mirage.MetaTask(TINY).unseen_rows(0, -1),
}


@pytest.mark.parametrize("cause", WRONG_CALLS)
def test_a_wrong_argument_is_named_before_anything_is_written(tmp_path, cause):
    with pytest.raises(mirage.InputError, match=cause):
        WRONG_CALLS[cause](tmp_path / "run")
    assert not list(tmp_path.iterdir())


def test_settings_become_plain_values_that_a_checkpoint_can_store():
    given = {"steps": 1e4, "width": np.int64(16), "adam_rate": np.float32(0.5), "looped": np.True_}
    settings = TINY.replace(**given).settings()
    assert json.dumps([settings[name] for name in given]) == "[10000, 16, 0.5, true]"
