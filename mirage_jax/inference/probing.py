"""A look inside one step: attention weights and hidden states, with a label for each position."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from mirage_jax.grammar.tree import Atom
from mirage_jax.inference import anonymize
from mirage_jax.inference.decisions import Decode
from mirage_jax.inference.trace import State
from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch, Packed
from mirage_jax.system1.network.transformer import Params, Transformer

_MOST_NAMED = 3


@dataclasses.dataclass(frozen=True)
class Probe:
    """One step, seen as a single sequence of P positions: grammar, input, output.

    Attributes:
      labels: the word at each position. An output position bears what it writes.
      parts: "grammar", "input" or "output" for each position.
      attention: the weights, [layers, heads, P queries, P keys].
      hidden: the residual stream after each layer, [layers, P, width].
    """

    labels: tuple[str, ...]
    parts: tuple[str, ...]
    attention: np.ndarray
    hidden: np.ndarray


@functools.partial(jax.jit, static_argnums=0)
def _intermediates(config: ModelConfig, params: Params, batch: Batch) -> Any:
    network = Transformer(config, blocked=False)
    return network.apply({"params": params}, batch, mutable="intermediates")[1]["intermediates"]


def _token_names(slots: anonymize.Slots) -> dict[int, str]:
    """The label of each token. A slot goes by its keyword, or by the first few that share it."""
    names = dict(enumerate(vocab.NAMES))
    for i in range(len(slots.table)):
        words = [k.modifier for k, slot in slots.slot_of.items() if k and slot == i]
        shown = words if len(words) <= _MOST_NAMED else [*words[:_MOST_NAMED], "..."]
        names[vocab.MOD + i] = "/".join(word or "(join)" for word in shown)
        names[vocab.SC + i] = f"[{'/'.join(word or 'join' for word in shown)}]"
    return names


@backend.in_32_bits
def probe(config: ModelConfig, params: Params, decoder: Decode, state: State) -> Probe:
    """Decodes a step, and runs the network once more on its own output to record it."""
    assigned = anonymize.Anonymizer(state.grammar, config).slots(state.shape)
    grammar_ST = anonymize.grammar_tokens(assigned.table, config)
    inputs, sizes = anonymize.input_tokens([assigned.numbers(state.shape)])
    outputs = decoder(grammar_ST, inputs, sizes).tokens
    example = np.zeros_like(inputs)
    row = Batch._make(
        (grammar_ST, Packed._make((inputs, example)), Packed._make((outputs, example)))
    )
    found = jax.device_get(_intermediates(config, params, jax.tree.map(lambda x: x[None], row)))

    names = _token_names(assigned)
    # A summed slot goes by its first token, the schema's name.
    slots = grammar_ST.ravel() if config.flat_grammar else grammar_ST[:, 0]
    words = [x.name if isinstance(x, Atom) else x.modifier or "(join)" for x in state.items]
    words.append("EOS")
    written = [w if o == i else names[o] for w, i, o in zip(words, inputs, outputs, strict=True)]
    prefix = [names[token] for token in slots if token != vocab.PAD]
    kept = np.flatnonzero(np.concatenate([slots != vocab.PAD, np.ones(2 * len(inputs), bool)]))

    size = len(slots) + 2 * len(inputs)
    attention, hidden = [], []
    for layer in (found[f"blocks_{i}"] for i in range(config.layers)):
        passes = [weights[0, :, 0] for weights in layer["attention"]]
        square = [np.pad(x, ((0, 0), (0, 0), (0, size - x.shape[-1]))) for x in passes]
        attention.append(np.concatenate(square, axis=1)[:, kept][:, :, kept])
        hidden.append(np.concatenate(layer["hidden"], axis=1)[0, kept])
    parts = ("grammar",) * len(prefix) + ("input",) * len(words) + ("output",) * len(words)
    return Probe((*prefix, *words, *written), parts, np.stack(attention), np.stack(hidden))
