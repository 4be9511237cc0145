"""Runs the network so that its activations can be recorded, and some of them replaced.

A step is three passes, over the grammar, the input and the output. Each input has a row to itself,
so that a position means the same in every row. The replacements, or *overrides*, are arguments of
the compiled passes, and the activations are their results. So a new intervention needs no new
program. A caller's function runs between two calls of a pass: the first gives it the activation,
and the second takes what it returned.
"""

import collections
import concurrent.futures
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.probing import taps
from mirage_jax.probing.overrides import KEEP, Intervention
from mirage_jax.probing.taps import Activations
from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Packed
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.network.transformer import GRAMMAR, INPUT, OUTPUT, Context
from mirage_jax.system1.network.weights import Params

ROW_LENGTHS = np.array([16, 32, 64, 128, 256, 512, 1024])
_TOKENS_PER_CALL = 512
_THREADS = 3

# The other kinds are twice as many numbers, so they have programs of their own.
_USUAL_KINDS = ("residual", "mixed", "mlp")

# Rows that share a grammar read it once. With more grammars than this, and few rows for each,
# most of every call would be padding, so each row reads its own.
_FEW_GRAMMARS, _FEW_ROWS = 8, 4


class Recording(NamedTuple):
    """The step on a few inputs.

    Attributes:
      row_G: which of the inputs they are.
      outputs_GN: what the network wrote, up to the length of the longest of them.
      passes: the activations of the grammar, the input and the output, with all their padding.
      place_GM: the positions of each row's grammar, the empty ones last. Rows may share one.
    """

    row_G: np.ndarray
    outputs_GN: np.ndarray
    passes: tuple[Activations, ...]
    place_GM: np.ndarray

    def activations(self, kind: str, part: int) -> np.ndarray:
        """An array [rows, ..., positions, features]. A grammar that all share has one row."""
        return self._in_use(np.asarray(self.passes[part][kind])[: len(self.row_G)], part, -2)

    def attention(self, part: int) -> list[np.ndarray]:
        """The weights that a part's queries give to the keys of each part, up to their own."""
        ends = np.cumsum([seen["attention"].shape[-2] for seen in self.passes[:part]], dtype=int)
        blocks = np.split(self.activations("attention", part), ends, axis=-1)
        return [self._in_use(block, keys, -1) for keys, block in enumerate(blocks)]

    def _in_use(self, array: np.ndarray, part: int, axis: int) -> np.ndarray:
        """Keeps the positions of a part that some row uses."""
        array = array.swapaxes(1, axis)
        if part != GRAMMAR:
            return array[:, : self.outputs_GN.shape[1]].swapaxes(1, axis)
        return array[np.arange(len(array))[:, None], self.place_GM].swapaxes(1, axis)


class _Reading(NamedTuple):
    """What the pass over the grammars leaves for the next, its activations, and `place_GM`."""

    context: Context
    activations: Activations
    place_GM: np.ndarray


def grammar_positions(grammar_ST: np.ndarray, config: ModelConfig) -> np.ndarray:
    """The tokens at each of the grammar's positions: a whole slot, or one in a flat grammar."""
    return grammar_ST.reshape(*grammar_ST.shape[:-2], -1, 1) if config.flat_grammar else grammar_ST


def grammar_present(grammar_ST: np.ndarray, config: ModelConfig) -> np.ndarray:
    """Marks the positions of a grammar, or of several, that are not empty."""
    return (grammar_positions(grammar_ST, config) != vocab.PAD).any(axis=-1)


def as_rows(tokens: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Gives each of the inputs that stand end to end in `tokens` a padded row."""
    tokens_GL = np.full((len(sizes), sizes.max()), vocab.PAD, np.int32)
    tokens_GL[np.arange(sizes.max()) < sizes[:, None]] = tokens
    return tokens_GL


def one_to_a_row(tokens_GL: np.ndarray) -> Packed:
    """Presents padded rows to the network as packed rows that hold one example each."""
    return Packed._make((tokens_GL, np.where(tokens_GL != vocab.PAD, np.int32(0), np.int32(-1))))


def _tapped_pass(
    config: ModelConfig, part: int, params: Params, overrides: dict[str, Any], *inputs: Any
) -> tuple[Any, Activations]:
    """Runs one pass, and returns its result with its attention and the kinds in `overrides`.

    An override is [layers, rows, positions, features], with `KEEP` where nothing changes.
    """

    def replace(kind: str, layer: int, x_GNF: jax.Array) -> jax.Array:
        if kind not in overrides:
            return x_GNF
        return jnp.where(jnp.isnan(overrides[kind][layer]), x_GNF, overrides[kind][layer])

    result, seen = taps.tapped(config, part, params, replace, *inputs)
    return result, {kind: seen[kind] for kind in ("attention", *overrides)}


@functools.cache
def _compiled_pass() -> Callable[..., tuple[Any, Activations]]:
    """It is made on first use, since the compiler's options depend on the devices."""
    options = backend.compiler_options()
    compiled = jax.jit(_tapped_pass, static_argnums=(0, 1), compiler_options=options)
    return backend.with_default_settings(compiled)


@functools.lru_cache(maxsize=2**5)
@backend.with_default_settings
def _no_overrides(shape: tuple[int, ...]) -> jax.Array:
    return jax.device_put(np.full(shape, KEEP))


def _calls(row_G: np.ndarray, size_G: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Shares out rows among calls, the longest first. Yields each call's row length and rows.

    Shorter rows fill up a call of longer ones, so a few states need only one compiled length.
    """
    rest_G = row_G[np.argsort(-size_G[row_G], kind="stable")]
    while len(rest_G):
        length = ROW_LENGTHS[np.searchsorted(ROW_LENGTHS, size_G[rest_G[0]])]
        own_G, rest_G = np.split(rest_G, [_rows_per_call(length)])
        yield length, own_G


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
        self._interventions = sorted(interventions, key=lambda x: x.depth)
        self._paired = [x for x in interventions if x.is_paired]

    @property
    def is_paired(self) -> bool:
        """Whether some values differ by state, so that each state needs a row, in their order."""
        return bool(self._paired)

    def check_reach(self, grammar_size_G: np.ndarray, input_size_G: np.ndarray) -> None:
        """Raises if an intervention would change nothing in states with so many positions."""
        self._check_pairs(len(input_size_G))
        for x in self._interventions:
            x.check_reach(grammar_size_G if x.part == GRAMMAR else input_size_G)

    def check_start(self, grammars: Iterable[np.ndarray], sizes: np.ndarray) -> None:
        """Raises if an intervention cannot serve the loop, whose first states have these sizes.

        Later states are only shorter, so they need no check.
        """
        if self._paired:
            raise InputError(
                "a patch with values for each state works only in probe and probe_many; to take "
                "steps, patch from one state"
            )
        self.check_reach(np.array([grammar_present(x, self.config).sum() for x in grammars]), sizes)

    def __call__(self, grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
        """Decodes the inputs that stand end to end in `tokens`. Their `sizes` count the EOS."""
        inputs_GL = as_rows(tokens, sizes)
        outputs_GL, log_prob_GL = np.zeros_like(inputs_GL), np.zeros(inputs_GL.shape, np.float32)
        for recording in self.record(grammar_ST[None], np.zeros(len(sizes), int), inputs_GL):
            place = recording.row_G, slice(recording.outputs_GN.shape[1])
            logits_GNV = recording.activations("logits", OUTPUT)
            outputs_GL[place] = recording.outputs_GN
            log_prob_GL[place] = logits_GNV.max(-1) - np.logaddexp.reduce(logits_GNV, axis=-1)
        real_GL = inputs_GL != vocab.PAD
        return Decoded(outputs_GL[real_GL], log_prob_GL[real_GL])

    def record(
        self,
        grammars_KST: np.ndarray,
        grammar_G: np.ndarray,
        inputs_GL: np.ndarray,
        kinds: Iterable[str] = (),
    ) -> Iterator[Recording]:
        """Takes a step on each of the padded inputs, a few of similar length at a time.

        `grammar_G` says which of the grammars each input has, and `kinds` what will be read.
        """
        self._check_pairs(len(inputs_GL))
        wanted = {*kinds, *(x.site.kind for x in self._interventions)}
        inner = wanted.intersection(taps.KINDS).difference(_USUAL_KINDS)
        run = functools.partial(self._run, taps.KINDS if inner else _USUAL_KINDS)
        size_G = (inputs_GL != vocab.PAD).sum(axis=-1)
        many = len(grammars_KST) > max(_FEW_GRAMMARS, len(inputs_GL) / _FEW_ROWS)
        shared = not many and not any(x.part == GRAMMAR for x in self._paired)

        def read(grammar_GST: np.ndarray, row_G: np.ndarray) -> _Reading:
            present_GM = grammar_present(grammar_GST, self.config)[: len(row_G)]
            place_GM = np.argsort(~present_GM, kind="stable")[:, : present_GM.sum(axis=-1).max()]
            return _Reading(*run(GRAMMAR, present_GM, row_G, grammar_GST), place_GM)

        def record_group(reading: _Reading | None, length: int, row_G: np.ndarray) -> Recording:
            used = size_G[row_G].max()
            padded_G = np.resize(row_G, _rows_per_call(length))
            context, seen, place_GM = reading or read(grammars_KST[grammar_G[padded_G]], row_G)
            inputs_GN = np.full((len(padded_G), length), vocab.PAD, np.int32)
            inputs_GN[: len(row_G), :used] = inputs_GL[row_G, :used]
            outputs_GN, *passes = self._step(run, context, inputs_GN, row_G)
            return Recording(row_G, outputs_GN[: len(row_G), :used], (seen, *passes), place_GM)

        # Hooks are called one at a time, and in the same order in every run.
        each = map if any(callable(x.values) for x in self._interventions) else _overlapped
        for k, grammar_ST in enumerate(grammars_KST if shared else grammars_KST[:1]):
            members = np.flatnonzero((grammar_G == k) | (not shared))
            reading = read(grammar_ST[None], members[:1]) if shared else None
            for length, calls in itertools.groupby(_calls(members, size_G), lambda x: x[0]):
                groups = [row_G for _, row_G in calls]
                yield from each(functools.partial(record_group, reading, length), groups)

    def _check_pairs(self, states: int) -> None:
        for x in self._paired:
            if (count := len(np.asarray(x.values))) != states:
                raise InputError(
                    f"the patch of {x.site.name} has values for {count} state(s), but there are "
                    f"{states}; each state needs its own"
                )

    def _step(
        self, run: Callable[..., Any], context: Context, inputs_GN: np.ndarray, row_G: np.ndarray
    ) -> tuple[np.ndarray, Activations, Activations]:
        """Decodes greedily. Returns the outputs, and the activations of the input and the output.

        It guesses the whole output and predicts it again until nothing changes, so the last pass
        has the activations that decoding token by token would give.
        """
        real_GN = inputs_GN != vocab.PAD
        inputs, present_GN = one_to_a_row(inputs_GN), real_GN[: len(row_G)]

        def likeliest(logits_GNV: jax.Array) -> np.ndarray:
            return np.where(real_GN, np.asarray(logits_GNV).argmax(-1), vocab.PAD).astype(np.int32)

        (context, logits_GNV), of_input = run(INPUT, present_GN, row_G, context, inputs)
        of_input["logits"] = logits_GNV
        draft_GN = likeliest(logits_GNV) if self.config.input_loss else inputs_GN
        for _ in range(inputs_GN.shape[1] + 1):
            outputs = Packed._make((draft_GN, inputs.example))
            logits_GNV, of_output = run(OUTPUT, present_GN, row_G, context, outputs)
            previous_GN, draft_GN = draft_GN, likeliest(logits_GNV)
            if np.array_equal(draft_GN, previous_GN):
                break
        return draft_GN, of_input, of_output | {"logits": logits_GNV}

    def _run(
        self,
        kinds: Sequence[str],
        part: int,
        present_GN: np.ndarray,
        row_G: np.ndarray,
        *inputs: Any,
    ) -> tuple[Any, Activations]:
        """Runs the pass over one part, under its interventions. The latest at a site acts last."""
        own = [x for x in self._interventions if x.part == part]
        rows, overrides = len(jax.tree.leaves(inputs[-1])[0]), dict[str, Any]()
        for kind in kinds:
            layers, features = taps.shape_of(kind, self.config)
            shape = layers, rows, present_GN.shape[1], features
            changed = any(x.site.kind == kind for x in own)
            overrides[kind] = np.full(shape, KEEP) if changed else _no_overrides(shape)

        def run() -> tuple[Any, Activations]:
            return _compiled_pass()(self.config, part, self.params, overrides, *inputs)

        def current(kind: str, layer: int) -> np.ndarray:
            """Waits for the whole pass, which may share the memory of the overrides."""
            return np.asarray(jax.block_until_ready(run())[1][kind])[:, layer]

        for x in own:
            kind, layer = x.site.kind, x.site.layer
            so_far = functools.partial(current, kind, layer)
            x.write(overrides[kind][layer], present_GN, row_G, so_far)
        return run()
