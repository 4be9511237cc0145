"""Asks the network for a step, and reads its output. A faulty output is refused, never repaired."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.matches import Match, Shape, bracket_advice, find_matches, keyword_labels
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize, runs
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.decoder import Decoded, Decoder

Decode = Callable[[np.ndarray, np.ndarray, np.ndarray], Decoded]
"""A decoder: from the grammar's tokens, the inputs' tokens and their sizes, to the outputs."""


class Naming(NamedTuple):
    """The network's output for one state.

    Attributes:
      marks: a byte for each token and for the EOS, which is 1 where the network wrote a name.
      confidence: the probability that it gave to this output.
      fault: how the output is no copy of the input, if it is not. Then nothing is marked.
    """

    marks: bytes
    confidence: float
    fault: str | None = None

    @property
    def positions(self) -> list[int]:
        return list(itertools.compress(itertools.count(), self.marks))


Pending = Callable[[], list[Naming]]
"""Waits for the network, and returns its outputs."""


def read_names(tokens: np.ndarray, sizes: np.ndarray, decoded: Decoded) -> list[Naming]:
    """Accepts each output that copies its input, but for keywords replaced by their slots' names.

    The inputs stand end to end in `tokens`, and are compared with the outputs all at once.
    """
    starts, written = runs.starts_of(sizes), decoded.tokens
    changed = written != tokens
    marks = runs.keys(changed, starts, starts + sizes)
    namings = list(map(Naming, marks, np.exp(np.add.reduceat(decoded.log_probs, starts)).tolist()))
    is_name = (tokens >= vocab.MOD) & (written == tokens + (vocab.SC - vocab.MOD))
    for i in (changed & ~is_name).nonzero()[0][::-1]:  # An output's first fault stays.
        owner = starts.searchsorted(i, "right") - 1
        fault = f"{_label(written[i])} for {_label(tokens[i])} at token {i - starts[owner] + 1}"
        namings[owner] = Naming(bytes(int(sizes[owner])), namings[owner].confidence, fault)
    return namings


def _label(token: int) -> str:
    return vocab.NAMES[token] if token < vocab.SIZE else f"token {token}"


def decide(grammar: Grammar, shape: Shape, naming: Naming) -> tuple[list[Match], Shape]:
    """The named matches, and the shape that they leave. Raises `StepError` if there are none."""
    try:
        if naming.fault:
            raise StepError(naming.fault)
        matches, after = find_matches(grammar.syntax, shape, naming.positions)
    except StepError as error:
        raise StepError(f"malformed network output: {error}") from None
    except InputError as error:
        raise StepError(str(error)) from None
    if not matches:
        advice = bracket_advice(shape) or "; is an argument or a keyword missing?"
        raise StepError(f"stuck: the network fires none of {keyword_labels(shape)}{advice}")
    return matches, after


class Network:
    """Decodes batches of states, for one call of the loop. Nothing is kept for the next call.

    Attributes:
      merge: whether states that look alike to the network are decoded only once.
    """

    def __init__(
        self, decoder: Decode, config: ModelConfig, merge: bool = True, atom_seed: int | None = None
    ) -> None:
        self.config, self.merge = config, merge and atom_seed is None
        self._decoder = decoder
        self._rng = None if atom_seed is None else np.random.default_rng(atom_seed)
        self._known: dict[anonymize.Table, dict[bytes, Naming]] = collections.defaultdict(dict)

    def check_start(self, tables: Iterable[anonymize.Table], sizes: np.ndarray) -> None:
        """Raises if an intervention would touch none of the first states."""
        if check := getattr(self._decoder, "check_start", None):
            check((anonymize.grammar_tokens(table, self.config) for table in tables), sizes)

    def name(self, states: Sequence[tuple[anonymize.Slots, Shape]]) -> list[Naming]:
        """The network's output for each state. States with equal slots share a batch."""
        batches: dict[anonymize.Table, dict[int, bytes]] = collections.defaultdict(dict)
        for i, (slots, shape) in enumerate(states):
            batches[slots.table][i] = np.array(slots.numbers((*shape, None)), np.int8).tobytes()
        if states:
            self.check_start(batches, np.array([len(shape) + 1 for _, shape in states]))
        namings: dict[int, Naming] = {}
        for table, batch in batches.items():
            namings.update(zip(batch, self.ask(table, list(batch.values()))(), strict=True))
        return [namings[i] for i in range(len(states))]

    def ask(self, table: anonymize.Table, states: list[bytes]) -> Pending:
        """Sends states to the network. Each has a byte for each token's slot, and one for EOS."""
        if not self.merge:
            return self._decode(table, states)
        known = self._known[table]
        new = list(itertools.filterfalse(known.__contains__, dict.fromkeys(states)))
        pending = self._decode(table, new) if new else list

        def namings() -> list[Naming]:
            known.update(zip(new, pending(), strict=True))
            return list(map(known.__getitem__, states))

        return namings

    def _decode(self, table: anonymize.Table, states: list[bytes]) -> Pending:
        sizes = runs.sizes_of(states)
        tokens = anonymize.as_tokens(np.frombuffer(b"".join(states), np.int8), sizes, self._rng)
        inputs = anonymize.grammar_tokens(table, self.config), tokens, sizes
        if isinstance(self._decoder, Decoder):
            decoded = self._decoder.start(*inputs)
        else:
            decoded = functools.partial(self._decoder, *inputs)
        return lambda: read_names(tokens, sizes, decoded())
