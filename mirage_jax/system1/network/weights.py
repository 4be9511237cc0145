"""The names and shapes of a network's weights. A checkpoint is read by them, without flax."""

from collections.abc import Mapping
from typing import Annotated, Any

import jax
import numpy as np

from mirage_jax import arguments
from mirage_jax.system1.config import ModelConfig

Params = Annotated[Any, arguments.Kind("a dict of weights", lambda x: isinstance(x, Mapping))]

PARTS = 3
"""The grammar, the input and the output."""


def _floats(*shape: int) -> jax.ShapeDtypeStruct:
    return jax.ShapeDtypeStruct(shape, np.float32)


def _block_shapes(config: ModelConfig) -> Params:
    width = config.width
    block: Params = {
        "qkv": {"kernel": _floats(width, 3 * width)},
        "out": {"kernel": _floats(width, width)},
        "up": {"kernel": _floats(width, 4 * width)},
        "down": {"kernel": _floats(4 * width, width)},
    }
    if config.reach:
        layers = (config.layers,) if config.looped else ()
        block["offset_bias"] = _floats(*layers, PARTS, PARTS, config.heads, 2 * config.reach + 1)
    return block


def param_shapes(config: ModelConfig) -> Params:
    """The shapes and types of the weights that `Transformer` declares."""
    return {
        "embedding": _floats(config.vocab_size, config.width),
        "part_embedding": _floats(PARTS, config.width),
        "gain": _floats(config.width),
        **{f"blocks_{i}": _block_shapes(config) for i in range(config.blocks)},
    }
