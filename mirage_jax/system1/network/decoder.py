"""The compiled greedy decoder.

It does not add one token per pass. It guesses the whole output, and then replaces every token at
once by the network's choice given the tokens before it, until nothing changes. Each pass settles
at least one more token, and the only fixed point is the greedy output.

A network with `input_loss` makes that guess itself, at the input positions. If its output was
trained as a correction of the guess, the guess is a *draft*. A draft is nearly always the greedy
output, and has a token of low probability where it is not. So only such steps are verified.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Packed
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params

# The only row lengths that are compiled. The last holds the longest command and its EOS.
ROW_LENGTHS = (64, 1024)

# The tokens that a device gets in one call. They are few enough to stay in its fast memory.
_CPU_CALL_SIZES = (1024,)
ACCELERATOR_CALL_SIZES = (1024, 4096, 16384)

SURE = 0.999
"""A draft stands as the answer if each of its tokens has at least this probability."""


class _Pass(NamedTuple):
    tokens_GN: jax.Array
    log_prob_GN: jax.Array
    changed: jax.Array
    number: jax.Array


@backend.with_exact_products
def draft(
    network: Transformer, params: Params, grammar_GST: jax.Array, inputs: Packed
) -> tuple[jax.Array, jax.Array]:
    """The likeliest token at each input position, and its log-probability."""
    bound = network.bind({"params": params})
    return _likeliest(bound.read_input(bound.read_grammar(grammar_GST), inputs)[1])


def _likeliest(logits_GNV: jax.Array) -> tuple[jax.Array, jax.Array]:
    return logits_GNV.argmax(-1), logits_GNV.max(-1) - jax.nn.logsumexp(logits_GNV, axis=-1)


@backend.with_exact_products
def greedy(
    network: Transformer, params: Params, grammar_GST: jax.Array, inputs: Packed
) -> tuple[jax.Array, jax.Array]:
    """Decodes as many tokens as each input has. Returns them and their log-probabilities."""
    bound = network.bind({"params": params})
    context, logits_GNV = bound.read_input(bound.read_grammar(grammar_GST), inputs)
    draft_GN = logits_GNV.argmax(-1) if network.config.input_loss else inputs.tokens

    def refine(last: _Pass) -> _Pass:
        outputs = inputs._replace(tokens=last.tokens_GN)
        logits_GNV = network.bind({"params": params}).predict(context, outputs)
        tokens_GN, log_prob_GN = _likeliest(logits_GNV)
        changed = jnp.any((tokens_GN != last.tokens_GN) & (inputs.example >= 0))
        return _Pass(tokens_GN, log_prob_GN, changed, last.number + 1)

    first = _Pass(draft_GN, jnp.zeros(draft_GN.shape), jnp.array(True), jnp.array(0))
    last = jax.lax.while_loop(lambda p: p.changed & (p.number < draft_GN.shape[1]), refine, first)
    return last.tokens_GN, last.log_prob_GN


@functools.cache
def program(config: ModelConfig, mesh: jax.sharding.Mesh, method: Callable[..., Any]) -> Any:
    """`draft` or `greedy`, with the rows shared out over the devices of `mesh`."""
    decode = functools.partial(method, Transformer(config, windows=backend.windows()))
    whole, by_row = jax.sharding.PartitionSpec(), jax.sharding.PartitionSpec("rows")
    specs = (whole, whole, by_row)
    return jax.jit(
        jax.shard_map(decode, mesh=mesh, in_specs=specs, out_specs=by_row, check_vma=False)
    )


def places(sizes: np.ndarray, row_length: int) -> np.ndarray:
    """Packs examples into rows, in order, and returns each token's index in the flattened rows."""
    ends = np.cumsum(sizes)
    starts = ends - sizes
    shifts = np.empty_like(sizes)
    first = row = 0
    while first < len(sizes):
        last = max(first + 1, int(np.searchsorted(ends, starts[first] + row_length, "right")))
        shifts[first:last] = row * row_length - starts[first]
        first, row = last, row + 1
    return np.arange(ends[-1]) + np.repeat(shifts, sizes)


@dataclasses.dataclass(frozen=True)
class Decoded:
    """The outputs of many inputs, end to end like the inputs."""

    tokens: np.ndarray
    log_probs: np.ndarray


class Decoder:
    """Decodes any number of inputs on all local devices, in a few fixed shapes.

    With `full_decoding`, or for a network without a draft, it decodes every step greedily.
    """

    def __init__(self, config: ModelConfig, params: Params, full_decoding: bool = False) -> None:
        self._mesh = jax.sharding.Mesh(jax.local_devices(), "rows")
        self._windowed, self._relative = config.window > 0, config.reach > 0
        self._draft, self._greedy = (program(config, self._mesh, x) for x in (draft, greedy))
        self._trusts_drafts, self._host_params = config.has_draft and not full_decoding, params

    @functools.cached_property
    def _params(self) -> Params:
        """The weights reach the devices at the first call, so that making a decoder cannot fail.

        A pool of processes hangs if one of them fails while it unpickles a model.
        """
        everywhere = jax.NamedSharding(self._mesh, jax.sharding.PartitionSpec())
        return jax.device_put(self._host_params, everywhere)

    @backend.with_default_settings
    def __call__(self, grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
        """Decodes the inputs that stand end to end in `tokens`. Their `sizes` count the EOS."""
        half = len(grammar_ST) // 2
        if self._relative and (grammar_ST[half:] == vocab.PAD).all():
            grammar_ST = grammar_ST[:half]  # Empty slots are hidden, and here shift no position.
        if not self._trusts_drafts:
            return self._run(self._greedy, grammar_ST, tokens, sizes)
        decoded = self._run(self._draft, grammar_ST, tokens, sizes)
        sure = np.minimum.reduceat(decoded.log_probs, np.cumsum(sizes) - sizes) >= np.log(SURE)
        if not sure.all():
            again = np.repeat(~sure, sizes)
            verified = self._run(self._greedy, grammar_ST, tokens[again], sizes[~sure])
            decoded.tokens[again], decoded.log_probs[again] = verified.tokens, verified.log_probs
        return decoded

    def _run(
        self, decode: Any, grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray
    ) -> Decoded:
        rows, length = self._shape(sizes)
        place = places(sizes, length)
        padded = -(-(place[-1] + 1) // (rows * length)) * rows * length
        packed = np.stack([np.full(padded, vocab.PAD, np.int32), np.full(padded, -1, np.int32)])
        packed[:, place] = tokens, np.repeat(np.arange(len(sizes)), sizes)
        calls = zip(*packed.reshape(2, -1, rows, length), strict=True)
        results = [decode(self._params, grammar_ST[None], Packed(*call)) for call in calls]
        return Decoded(*(np.concatenate(xs).ravel()[place] for xs in zip(*results, strict=True)))

    def _shape(self, sizes: np.ndarray) -> tuple[int, int]:
        """Long rows waste the least padding, but only windowed attention is linear in them."""
        short, long = ROW_LENGTHS
        devices, few = jax.local_device_count(), sizes.sum() <= 4 * short
        length = short if sizes.max() <= short and (few or not self._windowed) else long
        if few:
            return devices, length
        *smaller, largest = ACCELERATOR_CALL_SIZES if backend.on_accelerator() else _CPU_CALL_SIZES
        call_size = next((size for size in smaller if sizes.sum() <= devices * size), largest)
        return devices * call_size // length, length
