import itertools

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import train_step


class Echo:
    """A task whose batch shows what it was called with, and whose state counts the calls."""

    def init(self):
        return 0

    def batch(self, state, key, step, rows):
        return state + 1, (state, jax.random.key_data(key), step, rows)


@pytest.mark.parametrize("one_pass", [False, True])
def test_a_task_gets_the_arguments_that_it_gets_in_a_run(monkeypatch, one_pass):
    config = mirage.preset("tiny", seed=5, batch_size=3, steps_per_dispatch=1)
    *_, sampled = itertools.islice(mirage.sample_batches(config, Echo()), 3)
    seen = []

    def update(network, config, task, state, batch):
        jax.debug.callback(seen.append, batch)
        return state, 0.0

    monkeypatch.setattr(train_step, "_update", update)
    state = train_step.TrainState(2, jax.random.key_data(jax.random.key(5)), None, None, 2)
    network = Transformer(config.model, one_pass=one_pass)
    train_step.run_steps(network, config, Echo(), state, np.arange(3), 3)
    jax.effects_barrier()
    jax.tree.map(np.testing.assert_array_equal, sampled, *seen)
    assert isinstance(sampled[1], np.ndarray)
