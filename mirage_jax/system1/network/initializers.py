"""Initial weights: plain noise, or structured to shorten the plateau at the start of training.

Structured weights decide where the heads look first, and place the priorities in order. They
know nothing of which keyword fires. The ladder in `results/results.md` measures what they save.

All are drawn on the host: that is instant, where compiling the draws takes many seconds, and it
gives the same weights on every backend.
"""

import jax
import numpy as np

from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.transformer import GRAMMAR, INPUT, OUTPUT
from mirage_jax.system1.network.weights import Params, param_shapes

# In the paper's layout, a slot's name and priority stand this far from its modifier.
_NAME_AND_PRIORITY = (-5, -3)


def _embedding(rng: np.random.Generator, config: ModelConfig) -> np.ndarray:
    """Atoms share a component, modifiers another, and priorities lie in order along an arc."""
    table_VD = rng.normal(size=(config.vocab_size, config.width))
    atom_D, modifier_D, low_D, middle_D = rng.normal(size=(4, config.width))
    angle = np.linspace(0, np.pi, vocab.NUM_PRIORITIES)[:, None]
    table_VD[vocab.PRIM : vocab.MOD] += atom_D
    # In a summed slot, adjacent levels must stay apart beside the slot's other tokens.
    stretch = 3 if config.reach and not config.flat_grammar else 1
    levels = slice(vocab.PRIORITY, vocab.CORE_SIZE)
    table_VD[levels] = stretch * np.cos(angle) * low_D + np.sin(angle) * middle_D
    # A slot is found by its modifier, so that should dominate the sum of the slot's tokens.
    table_VD[vocab.MOD : vocab.SC] = 2.3 * table_VD[vocab.MOD : vocab.SC] + 2 * modifier_D
    table_VD[[vocab.SC_DEF, vocab.SC_SEP]] = 0
    return 0.25 * table_VD


def _summed_slot_bias(config: ModelConfig, layer: int) -> np.ndarray:
    """The input looks at the grammar first, then to either side; the output looks at the input.

    On each side, one head favours the next token and another the one beyond it.
    """
    offset, head = np.arange(-config.reach, config.reach + 1), np.arange(config.heads)[:, None]
    distance, favoured = offset * np.where(head % 2, 1, -1), 1 + head // 2 % 2
    sideways = np.where(distance > 0, 6 - 3 * abs(distance - favoured), -6).clip(-6)
    table = np.zeros((3, 3, config.heads, len(offset)))
    table[INPUT, INPUT] = -4 if layer == 0 else sideways
    table[OUTPUT, INPUT] = np.where(offset == 0, 6, -2)
    table[OUTPUT, OUTPUT] = -2
    return table


def _flat_slot_bias(config: ModelConfig, layer: int) -> np.ndarray:
    """Gives each layer a job, since a flat slot takes two hops to read.

    In layer 0, a slot's modifier gathers its name and priority. In layer 1, the input looks at
    the grammar. Later, the output looks at the input: one head at all other positions, and the
    rest at the position that is to be written. The grammar's bias is always 0.
    """
    offset = np.arange(-config.reach, config.reach + 1)
    here = np.where(offset == 0, 8, 2)
    table = np.zeros((3, 3, config.heads, len(offset)))
    table[GRAMMAR, GRAMMAR] = table[INPUT, INPUT] = table[OUTPUT, INPUT] = here
    if layer == 0:
        table[GRAMMAR, GRAMMAR] = np.where(np.isin(offset, _NAME_AND_PRIORITY), 6, 0)
    elif layer == 1:
        table[INPUT, INPUT] = -4
    elif layer < config.layers - 1:
        table[OUTPUT, INPUT, 0] = np.where(offset == 0, 0, 5)
    return table


def _structured_layer(
    rng: np.random.Generator, config: ModelConfig, layer: int
) -> dict[str, np.ndarray]:
    """Keys start equal to queries, so a modifier attends to the slot that holds it."""
    width, scale = config.width, config.width**-0.5
    query_DD, value_DD = rng.normal(0, scale, (2, width, width))
    if config.flat_grammar and config.reach:
        # The second hop learns only if the first already copies what it attends to.
        query_DD *= 1.3 if layer == 1 else 0.4
        value_DD = np.linalg.qr(value_DD)[0]
        out_DD, bias = 0.125 * value_DD.T, _flat_slot_bias(config, layer)
    else:
        query_DD *= 1.3 if layer == 0 else 0.8
        out_DD, bias = np.zeros((width, width)), _summed_slot_bias(config, layer)
    return {
        "qkv": np.concatenate([query_DD, query_DD, value_DD], axis=1),
        "out": out_DD,
        "up": rng.normal(0, scale, (width, 4 * width)),
        "down": np.zeros((4 * width, width)),
        "offset_bias": bias / config.bias_scale,
    }


def _structured_blocks(
    rng: np.random.Generator, config: ModelConfig
) -> dict[str, dict[str, np.ndarray]]:
    """A looped network's one block has the first layer's matrices, and the biases of all."""
    layers = [_structured_layer(rng, config, i) for i in range(config.layers)]
    if config.looped:
        layers = [layers[0] | {"offset_bias": np.stack([x["offset_bias"] for x in layers])}]
    return {f"blocks_{i}": layer for i, layer in enumerate(layers)}


def init_params(config: ModelConfig, seed: int) -> Params:
    """Untrained weights."""
    rng, structured = np.random.default_rng(seed), config.initial_weights == "structured"
    blocks = _structured_blocks(rng, config) if structured else {}

    def draw(path: tuple[jax.tree_util.DictKey, ...], like: jax.ShapeDtypeStruct) -> np.ndarray:
        names = [part.key for part in path if part.key != "kernel"]
        if names[0] in blocks:
            return blocks[names[0]][names[1]]
        match names[-1]:
            case "embedding":
                return _embedding(rng, config) if structured else rng.normal(0, 0.25, like.shape)
            case "part_embedding":
                return rng.normal(0, 0.1, like.shape)
            case "gain":
                return np.full(like.shape, 0.3)
            case "offset_bias":
                return np.zeros(like.shape)
            case "out" | "down":  # Scaled by depth, as is usual for what adds to the residuals.
                return rng.normal(0, (2 * config.layers * like.shape[0]) ** -0.5, like.shape)
            case _:
                return rng.normal(0, like.shape[0] ** -0.5, like.shape)

    return jax.tree.map_with_path(lambda *x: draw(*x).astype(np.float32), param_shapes(config))
