"""The weights with which a new run begins, when they come from a checkpoint."""

import numpy as np

from mirage_jax.errors import CheckpointError
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.training.checkpoints import Checkpoint

# These leave the meaning of every weight as it is. The vocabulary may only grow.
_FREE_TO_CHANGE = {"input_loss", "reads_patterns", "blank_priorities", "initial_weights"}


def params_from(source: Checkpoint, model: ModelConfig, untrained: Params) -> Params:
    """The checkpoint's weights. Tokens that it lacks keep their `untrained` embedding."""
    old, new = vars(source.config.model), vars(model)
    grows = model.vocab_size > source.config.model.vocab_size
    conflicts = "; ".join(
        f"{name} is {old[name]} there and {new[name]} here"
        for name in new
        if old[name] != new[name]
        and name not in _FREE_TO_CHANGE
        and not (name == "vocab_size" and grows)
    )
    if conflicts:
        raise CheckpointError(
            f"{source.path}: its weights do not fit this run's network ({conflicts}); "
            "leave out the preset and those settings"
        )
    params = source.params()
    known_VD = params["embedding"]
    added_VD = untrained["embedding"][len(known_VD) :]
    return {**params, "embedding": np.concatenate([known_VD, added_VD])}
