"""The paper's network from plain random weights. Each run returns the `results` of one record."""

from collections.abc import Sequence
from typing import Any

import jax

from mirage_jax.experiments import paper_runs, unseen_grammars
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.model import Model
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.training import checkpoints, loop

_DEPTHS = (2, 3, 4, 6)

# `paper_deep`, with the inputs and the loss of `paper` and a shorter schedule.
_TWO_DEEP: dict[str, Any] = {
    "two_deep": True, "right_share": 0.5, "broken_share": 0.0, "modifier_weight": 1.0,
    "curriculum": 0.5, "decay_share": 0.4, "steps": 4_000,
}  # fmt: skip


def two_deep_config(context: RunContext, seed: int) -> TrainConfig:
    """The recipe that trains on the paper's two-deep inputs alone."""
    path = context.path(f"two_deep_{seed}")
    return loop.configure(path, "paper_deep", seed=seed, **_TWO_DEEP)


def scores(context: RunContext, model: Model, config: TrainConfig, weights: str) -> Results:
    """A network on SCAN and on unseen grammars. `weights` says where it was trained.

    All networks get the same grammars, so that their rows differ only in the weights.
    """
    draws = context.effort.draws
    return {
        "weights": weights,
        **{x: paper_runs.scan_row(context, model, x, context.seed) for x in ("greedy", "miner")},
        "steps": unseen_grammars.own_steps(config, model.params, 16 * draws),
        "by_depth": unseen_grammars.commands_by_depth(model, _DEPTHS, max(1, draws // 2)),
    }


def shipped(context: RunContext) -> Results:
    """`paper_deep` as it ships, for a budget that cannot train it."""
    config = checkpoints.read_config(checkpoints.shipped("paper_deep"))
    return scores(context, context.model("paper_deep"), config, "shipped")


def trained(context: RunContext, name: str, config: TrainConfig) -> Results:
    """A network that is trained here."""
    model, training = context.trained(name, config)
    weights = f"trained on {jax.devices()[0].device_kind}"
    return {"training": training, **scores(context, model, config, weights)}


def two_deep(context: RunContext, seed: int, together: Sequence[int]) -> Results:
    """One seed on two-deep inputs. The first of those that train `together` trains them all."""
    context.train_together({f"two_deep_{x}": two_deep_config(context, x) for x in together})
    return trained(context, f"two_deep_{seed}", two_deep_config(context, seed))
