"""Runs the network with its activations in the open, to record them and to replace some.

Each input has a row to itself, so that a position means the same in every row. The replacements
are arguments of the compiled passes, and all activations are their results. So neither another
intervention nor another question compiles anything; only a new row length does.
"""

import collections
import concurrent.futures
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Packed
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.network.transformer import (
    GRAMMAR,
    INPUT,
    OUTPUT,
    Context,
    Transformer,
)
from mirage_jax.system1.network.weights import Params

ROW_LENGTHS = np.array([16, 32, 64, 128, 256, 512, 1024])
_TOKENS_PER_CALL = 512
_THREADS = 3
_REPLACEABLE = ("residual", "mixed", "mlp")

Activations = dict[str, jax.Array]
"""What one pass computed, by kind: [rows, layers, ..., positions, features]."""

Overrides = dict[str, tuple[np.ndarray, np.ndarray]]
"""For each kind of activation, where to replace it and by what: [layers, positions, features]."""


class Site(NamedTuple):
    """An activation that can be replaced: some features of one of the network's taps."""

    kind: str
    layer: int
    features: slice = slice(None)


class Intervention(NamedTuple):
    """The values that take the place of a site's, in one part.

    Attributes:
      site: the activation.
      part: `GRAMMAR`, `INPUT` or `OUTPUT`.
      position_N: positions from the start of the part, or None for all. A state may lack some.
      values: a vector of the network's width for each position, or one for all.
    """

    site: Site
    part: int
    position_N: np.ndarray | None
    values: np.ndarray


class Recording(NamedTuple):
    """The step on a few inputs.

    Attributes:
      row_G: which of the inputs they are.
      outputs_GN: what the network wrote, up to the length of the longest of them.
      passes: the activations of the grammar, the input and the output, with all their padding.
      in_use: for each of these parts, the positions that some row uses.
    """

    row_G: np.ndarray
    outputs_GN: np.ndarray
    passes: tuple[Activations, ...]
    in_use: tuple[np.ndarray | slice, ...]

    def activations(self, kind: str, part: int) -> np.ndarray:
        """An array [rows, ..., positions, features]. The grammar has one row, which all share."""
        return np.asarray(self.passes[part][kind])[: len(self.row_G), ..., self.in_use[part], :]

    def attention(self, part: int) -> list[np.ndarray]:
        """The weights that a part's queries give to the keys of each part, up to their own."""
        ends = np.cumsum([seen["attention"].shape[-2] for seen in self.passes[:part]], dtype=int)
        blocks = np.split(self.activations("attention", part), ends, axis=-1)
        return [block[..., keys] for block, keys in zip(blocks, self.in_use, strict=False)]


def grammar_positions(grammar_ST: np.ndarray, config: ModelConfig) -> np.ndarray:
    """The tokens that are summed at each of the grammar's positions: a slot's, or just one."""
    return grammar_ST.reshape(-1, 1) if config.flat_grammar else grammar_ST


def as_rows(tokens: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Gives each of the inputs that stand end to end in `tokens` a padded row."""
    tokens_GL = np.full((len(sizes), sizes.max()), vocab.PAD, np.int32)
    tokens_GL[np.arange(sizes.max()) < sizes[:, None]] = tokens
    return tokens_GL


@backend.with_default_settings
@functools.partial(jax.jit, static_argnums=(0, 1))
@backend.with_exact_products
def _tapped_pass(
    config: ModelConfig, method: str, params: Params, overrides: Overrides, *arguments: Any
) -> tuple[Any, Activations]:
    """Calls a method of the Transformer, and returns its result with what its taps saw."""
    seen = collections.defaultdict(list)

    def tap(kind: str, layer: int, x: jax.Array) -> jax.Array:
        if kind == "attention":
            seen[kind].append(x.squeeze(axis=2))  # A row is a single block.
        if kind not in overrides:
            return x
        replaced_ND, values_ND = (by_layer[layer] for by_layer in overrides[kind])
        x_GND = jnp.where(replaced_ND, values_ND, x.reshape(-1, *values_ND.shape))
        seen[kind].append(x_GND)
        return x_GND.reshape(x.shape)

    network = Transformer(config, windows="whole", tap=tap)
    result = network.apply({"params": params}, *arguments, method=method)
    return result, {kind: jnp.stack(layers, axis=1) for kind, layers in seen.items()}


def _rows_per_call(length: int) -> int:
    return max(1, _TOKENS_PER_CALL // length)


def _overlapped(
    record: Callable[[np.ndarray], Recording], groups: Sequence[np.ndarray]
) -> Iterator[Recording]:
    """Records a few groups at once, since a single small call leaves cores idle."""
    yield record(groups[0])  # It may compile, which the threads would each do again.
    with concurrent.futures.ThreadPoolExecutor(_THREADS) as pool:
        pending: collections.deque[concurrent.futures.Future[Recording]] = collections.deque()
        for group in groups[1:]:
            pending.append(pool.submit(record, group))
            if len(pending) > _THREADS:  # Finished recordings are large, and must not pile up.
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class Recorder:
    """A network under some interventions. It records steps, and can be the loop's decoder."""

    @backend.with_default_settings
    def __init__(
        self, config: ModelConfig, params: Params, interventions: Sequence[Intervention]
    ) -> None:
        self.config, self.params = config, jax.device_put(params)
        self._interventions = interventions

    def __call__(self, grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
        """Decodes the inputs that stand end to end in `tokens`. Their `sizes` count the EOS."""
        inputs_GL = as_rows(tokens, sizes)
        outputs_GL, log_prob_GL = np.zeros_like(inputs_GL), np.zeros(inputs_GL.shape, np.float32)
        for recording in self.record(grammar_ST, inputs_GL):
            place = recording.row_G, recording.in_use[OUTPUT]
            logits_GNV = recording.activations("logits", OUTPUT)
            outputs_GL[place] = recording.outputs_GN
            log_prob_GL[place] = logits_GNV.max(-1) - np.logaddexp.reduce(logits_GNV, axis=-1)
        real_GL = inputs_GL != vocab.PAD
        return Decoded(outputs_GL[real_GL], log_prob_GL[real_GL])

    def record(self, grammar_ST: np.ndarray, inputs_GL: np.ndarray) -> Iterator[Recording]:
        """Takes a step on each of the padded inputs, a few of similar length at a time."""
        present_M = (grammar_positions(grammar_ST, self.config) != vocab.PAD).any(axis=-1)
        overrides = self._overrides(GRAMMAR, present_M)
        context, of_grammar = self._run("read_grammar", overrides, grammar_ST[None])
        size_G = (inputs_GL != vocab.PAD).sum(axis=-1)
        length_G = ROW_LENGTHS[np.searchsorted(ROW_LENGTHS, size_G)]

        def record_group(reading: Overrides, writing: Overrides, row_G: np.ndarray) -> Recording:
            length, used = length_G[row_G[0]], slice(0, size_G[row_G].max())
            inputs_GN = np.full((_rows_per_call(length), length), vocab.PAD, np.int32)
            inputs_GN[: len(row_G), used] = inputs_GL[row_G, used]
            outputs_GN, *passes = self._step(context, inputs_GN, reading, writing)
            in_use = (np.flatnonzero(present_M), used, used)
            return Recording(row_G, outputs_GN[: len(row_G), used], (of_grammar, *passes), in_use)

        for length in np.unique(length_G):
            reading, writing = (self._overrides(x, np.ones(length, bool)) for x in (INPUT, OUTPUT))
            rows, alike = _rows_per_call(length), np.flatnonzero(length_G == length)
            groups = np.split(alike, range(rows, len(alike), rows))
            yield from _overlapped(functools.partial(record_group, reading, writing), groups)

    def _step(
        self, context: Context, inputs_GN: np.ndarray, reading: Overrides, writing: Overrides
    ) -> tuple[np.ndarray, Activations, Activations]:
        """Rewrites a draft as `decoder.greedy` does, and keeps the pass that changed nothing."""
        real_GN = inputs_GN != vocab.PAD
        example_GN = np.where(real_GN, np.int32(0), np.int32(-1))

        def likeliest(logits_GNV: jax.Array) -> np.ndarray:
            return np.where(real_GN, np.asarray(logits_GNV).argmax(-1), vocab.PAD).astype(np.int32)

        inputs = Packed._make((inputs_GN, example_GN))
        (context, logits_GNV), of_input = self._run("read_input", reading, context, inputs)
        of_input["logits"] = logits_GNV
        draft_GN = likeliest(logits_GNV) if self.config.input_loss else inputs_GN
        for _ in range(inputs_GN.shape[1] + 1):
            outputs = Packed._make((draft_GN, example_GN))
            logits_GNV, of_output = self._run("predict", writing, context, outputs)
            previous_GN, draft_GN = draft_GN, likeliest(logits_GNV)
            if np.array_equal(draft_GN, previous_GN):
                break
        return draft_GN, of_input, of_output | {"logits": logits_GNV}

    def _run(self, method: str, overrides: Overrides, *arguments: Any) -> tuple[Any, Activations]:
        return _tapped_pass(self.config, method, self.params, overrides, *arguments)

    def _overrides(self, part: int, present_N: np.ndarray) -> Overrides:
        """Lays a part's interventions out over its positions. A later one wins over an earlier."""
        shape = (self.config.layers + 1, len(present_N), self.config.width)
        overrides = {x: (np.zeros(shape, bool), np.zeros(shape, np.float32)) for x in _REPLACEABLE}
        index_N = np.flatnonzero(present_N)
        for site, _, chosen_N, given in (x for x in self._interventions if x.part == part):
            position_N = np.arange(len(index_N)) if chosen_N is None else chosen_N
            given_ND = np.broadcast_to(given, (len(position_N), self.config.width))
            exists_N = position_N < len(index_N)
            place = site.layer, index_N[position_N[exists_N]], site.features
            replaced, values = overrides[site.kind]
            replaced[place], values[place] = True, given_ND[exists_N, site.features]
        return overrides
