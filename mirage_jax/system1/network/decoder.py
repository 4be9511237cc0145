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
import itertools
import math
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

# The row lengths that are compiled. A CPU also has half the first. The last holds the longest
# command and its EOS.
ROW_LENGTHS = (64, 1024)

# The tokens that a device gets in one call, unless a few short rows hold them all. They are few
# enough to stay in its fast memory. An accelerator pads far sooner than it compiles another size.
_CPU_CALL_SIZE = 1024
ACCELERATOR_CALL_SIZE = 16384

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
        jax.shard_map(decode, mesh=mesh, in_specs=specs, out_specs=by_row, check_vma=False),
        compiler_options=backend.compiler_options(),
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
        self._windowed = config.window > 0
        self._trims_grammar = config.reach > 0 and not backend.on_accelerator()
        self._draft, self._greedy = (program(config, self._mesh, x) for x in (draft, greedy))
        self._trusts_drafts, self._host_params = config.has_draft and not full_decoding, params

    @functools.cached_property
    def _params(self) -> Params:
        """The weights reach the devices at the first call, so that making a decoder cannot fail.

        A pool of processes hangs if one of them fails while it unpickles a model.
        """
        everywhere = jax.NamedSharding(self._mesh, jax.sharding.PartitionSpec())
        return jax.device_put(self._host_params, everywhere)

    def __call__(self, grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
        """Decodes the inputs that stand end to end in `tokens`. Their `sizes` count the EOS."""
        return self.start(grammar_ST, tokens, sizes)()

    def start(
        self, grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray
    ) -> Callable[[], Decoded]:
        """Sets the devices to work, and returns the function that waits for their result."""
        half = len(grammar_ST) // 2
        if self._trims_grammar and (grammar_ST[half:] == vocab.PAD).all():
            grammar_ST = grammar_ST[:half]  # Empty slots are hidden, and here shift no position.
        shape = self._shape(sizes)
        if not self._trusts_drafts:
            return self._send(self._greedy, shape, grammar_ST, tokens, sizes)
        drafts = self._send(self._draft, shape, grammar_ST, tokens, sizes)

        def verified() -> Decoded:
            decoded = drafts()
            sure = np.minimum.reduceat(decoded.log_probs, sizes.cumsum() - sizes) >= np.log(SURE)
            if not sure.all():
                again, own = np.repeat(~sure, sizes), sizes[~sure]
                own_shape = shape if backend.on_accelerator() else self._shape(own)
                greedy = self._send(self._greedy, own_shape, grammar_ST, tokens[again], own)()
                decoded.tokens[again], decoded.log_probs[again] = greedy.tokens, greedy.log_probs
            return decoded

        return verified

    @backend.with_default_settings
    def _send(
        self,
        decode: Any,
        shape: tuple[int, int],
        grammar_ST: np.ndarray,
        tokens: np.ndarray,
        sizes: np.ndarray,
    ) -> Callable[[], Decoded]:
        place, call_size = places(sizes, shape[1]), math.prod(shape)
        packed = np.empty((2, -(-(place[-1] + 1) // call_size) * call_size), np.int32)
        packed[:] = [vocab.PAD], [-1]
        packed[:, place] = tokens, np.repeat(np.arange(len(sizes)), sizes)
        calls = zip(*packed.reshape(2, -1, *shape), strict=True)
        results = [decode(self._params, grammar_ST[None], Packed(*call)) for call in calls]
        for array in itertools.chain(*results) if backend.on_accelerator() else ():
            array.copy_to_host_async()

        def wait() -> Decoded:
            columns = zip(*results, strict=True)
            return Decoded(*(np.concatenate(xs).ravel()[place] for xs in columns))

        return wait

    def _shape(self, sizes: np.ndarray) -> tuple[int, int]:
        """The rows of a call, and their length. Each such pair is a program to compile.

        Long rows waste the least padding, but only windowed attention is linear in them.
        """
        short, long = ROW_LENGTHS
        devices, few = jax.local_device_count(), sizes.sum() <= 4 * short
        length = short if sizes.max() <= short and (few or not self._windowed) else long
        if len(sizes) == 1 and sizes[0] <= short // 2 and not backend.on_accelerator():
            return devices, short // 2  # Padding is most of a CPU's time for one command.
        if few and length == short:
            return devices, short
        call_size = ACCELERATOR_CALL_SIZE if backend.on_accelerator() else _CPU_CALL_SIZE
        return devices * call_size // length, length
