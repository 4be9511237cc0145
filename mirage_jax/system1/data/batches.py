"""A run's training data outside the trainer, for a model of one's own."""

import itertools
from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp

from mirage_jax import arguments
from mirage_jax.system1 import backend
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.tasks import AnyTask, MetaTask


@arguments.checked
def sample_batches(config: TrainConfig, task: AnyTask | None = None) -> Iterator[Batch]:
    """Yields the batches that a run with this config trains on, and goes on without end.

    The arrays are NumPy's. `config.model.vocabulary` names their tokens.

    Args:
      config: gives the distribution, the seed, the batch size and the layout of a grammar.
      task: another source of batches than System 1's random grammars.
    """
    return _batches(config, task or MetaTask(config))


def _batches(config: TrainConfig, source: AnyTask) -> Iterator[Batch]:
    @backend.with_default_settings
    @jax.jit
    def draw(state: Any, step: jax.Array) -> tuple[Any, Batch]:
        key = jax.random.fold_in(jax.random.key(config.seed), step)
        return source.batch(state, key, step, jnp.arange(config.batch_size))

    state = backend.with_default_settings(jax.jit(source.init))()
    for step in itertools.count():
        state, batch = draw(state, step)
        yield jax.device_get(batch)
