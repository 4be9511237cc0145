"""Scores networks on steps under random grammars that no run has trained on."""

import dataclasses
import os
from collections.abc import Iterable
from typing import NamedTuple

from mirage_jax import arguments
from mirage_jax.errors import CheckpointError, InputError
from mirage_jax.files import PathLike
from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.data.tasks import UNSEEN_SEED, MetaTask
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.training import checkpoints


class StepScore(NamedTuple):
    """How many steps a network got exactly right, and of how many."""

    correct: int
    total: int

    @property
    def accuracy(self) -> float:
        return self.correct / self.total


@backend.with_default_settings
def score_steps(model: ModelConfig, params: Params, data: TrainConfig, grammars: int) -> StepScore:
    """Scores a network on grammars and inputs that are drawn as a run with `data` draws them."""
    # The examples are the same for every network, but each reads a grammar in its own layout.
    as_read = dataclasses.replace(model, reads_patterns=data.model.reads_patterns)
    rows = MetaTask(data.replace(model=as_read)).unseen_rows(UNSEEN_SEED, grammars)
    right = accuracy.score(Transformer(model), params, rows)[0]
    return StepScore(int(right.sum()), len(right))


def score_checkpoints(
    paths: Iterable[PathLike] | PathLike, config: TrainConfig | None = None, *, grammars: int = 256
) -> dict[str, StepScore]:
    """Scores checkpoints on the same steps, under the same unseen grammars.

    Args:
      paths: whatever `load` takes, such as "base" or a run's directory. They key the result.
      config: the examples are drawn as in a run with this config. The default is that of the
        first checkpoint whose examples all the others can read.
      grammars: how many grammars to draw. Each comes with several inputs.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    arguments.check(arguments.ITEMS, paths=paths)
    arguments.check_optional(TrainConfig, config=config)
    arguments.check(arguments.COUNT, grammars=grammars)
    found = {}
    for path in paths:
        arguments.check(arguments.PATH, path=path)
        found[os.fsdecode(path)] = checkpoints.load(path)
    if not found or grammars < 1:
        raise InputError("scoring needs at least one checkpoint and one grammar")
    data = config or min((x.config for x in found.values()), key=lambda c: c.model.reads_patterns)
    for checkpoint in found.values():
        if data.model.reads_patterns and not checkpoint.config.model.reads_patterns:
            raise CheckpointError(
                f"{checkpoint.path}: this network reads no patterns, such as brackets; "
                "score it under a config with reads_patterns=False"
            )
    return {
        name: score_steps(checkpoint.config.model, checkpoint.params(), data, grammars)
        for name, checkpoint in found.items()
    }
