"""Initial weights, chosen to shorten the plateau at the start of meta-training.

They are drawn on the host: that is instant, where compiling the draws takes many seconds, and it
gives the same weights on every backend.
"""

import jax
import numpy as np

from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.transformer import INPUT, OUTPUT, Params, param_shapes


def _embedding(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """Atoms share a component, modifiers another, and priorities lie in order along an arc."""
    table_VD = rng.normal(size=shape)
    atom_D, modifier_D, low_D, middle_D = rng.normal(size=(4, shape[1]))
    angle = np.linspace(0, np.pi, vocab.NUM_PRIORITIES)[:, None]
    table_VD[vocab.PRIM : vocab.MOD] += atom_D
    table_VD[vocab.PRIORITY : vocab.SIZE] = np.cos(angle) * low_D + np.sin(angle) * middle_D
    # A slot is found by its modifier, so that should dominate the sum of the slot's tokens.
    table_VD[vocab.MOD : vocab.SC] = 2.3 * table_VD[vocab.MOD : vocab.SC] + 2 * modifier_D
    table_VD[[vocab.SC_DEF, vocab.SC_SEP]] = 0
    return 0.25 * table_VD


def _offset_bias(shape: tuple[int, ...], first_layer: bool) -> np.ndarray:
    """The input looks at the grammar first, then to either side; the output looks at the input."""
    heads, window = shape[2], shape[3] // 2
    offset = np.arange(-window, window + 1)
    side = np.where(np.arange(heads) % 2, 1, -1)[:, None]
    table = np.zeros(shape)
    table[INPUT, INPUT] = -2 if first_layer else np.where(offset * side > 0, 5 - abs(offset), -4)
    table[OUTPUT, INPUT] = np.where(offset == 0, 4, -1)
    table[OUTPUT, OUTPUT] = -1
    return table


def init_params(config: ModelConfig, seed: int) -> Params:
    """Untrained weights."""
    rng = np.random.default_rng(seed)

    def draw(path: tuple[jax.tree_util.DictKey, ...], like: jax.ShapeDtypeStruct) -> np.ndarray:
        shape, scale, first_layer = like.shape, config.width**-0.5, path[0].key == "blocks_0"
        match [part.key for part in path if part.key != "kernel"][-1]:
            case "embedding":
                return _embedding(rng, shape)
            case "part_embedding":
                return rng.normal(0, 0.1, shape)
            case "gain":
                return np.full(shape, 0.3)
            case "offset_bias":
                return _offset_bias(shape, first_layer)
            case "qkv":
                # Keys start equal to queries, so a modifier attends to the slot that holds it.
                query_DD, value_DD = rng.normal(0, scale, (2, config.width, config.width))
                query_DD *= 1.3 if first_layer else 0.8
                return np.concatenate([query_DD, query_DD, value_DD], axis=1)
            case "up":
                return rng.normal(0, scale, shape)
            case _:  # Each block starts as the identity.
                return np.zeros(shape)

    return jax.tree.map_with_path(lambda *x: draw(*x).astype(np.float32), param_shapes(config))
