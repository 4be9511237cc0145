import itertools
from unittest import mock

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.training import train_step


class Echo:
    """A task whose batch shows what it was called with, and whose state counts the calls."""

    def init(self):
        return 0

    def batch(self, state, key, step, rows):
        return state + 1, (state, jax.random.key_data(key), step, rows)


def test_a_task_gets_the_arguments_that_it_gets_in_a_run():
    config = mirage.preset("tiny", seed=5, batch_size=3)
    *_, sampled = itertools.islice(mirage.sample_batches(config, Echo()), 3)
    # The trainer is stopped as soon as it has the batch.
    task = mock.Mock(batch=Echo().batch, weights=mock.Mock(side_effect=InterruptedError))
    state = train_step.TrainState(2, jax.random.key_data(jax.random.key(5)), None, None, 2)
    with pytest.raises(InterruptedError):
        train_step._update(None, config, task, state, np.arange(3))
    jax.tree.map(np.testing.assert_array_equal, sampled, *task.weights.call_args.args)
    assert isinstance(sampled[1], np.ndarray)
