"""Asks the network for a step, and reads its output. A faulty output is refused, never repaired."""

import collections
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.matches import Match, Shape, bracket_advice, find_matches, keyword_labels
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.decoder import Decoded

Decode = Callable[[np.ndarray, np.ndarray, np.ndarray], Decoded]
"""A decoder: from the grammar's tokens, the inputs' tokens and their sizes, to the outputs."""


@runtime_checkable
class Intervened(Protocol):
    """A decoder under interventions."""

    def check_start(self, grammars: Iterable[np.ndarray], sizes: np.ndarray) -> None:
        """Raises if one of them would touch none of the inputs, whose `sizes` count the EOS."""


class Naming(NamedTuple):
    """Where the network wrote a name, or else how its output is no copy of the input."""

    positions: list[int]
    confidence: float
    fault: str | None = None


class Decision(NamedTuple):
    """One step: the matches to apply in order, the shape that they leave, and its probability."""

    matches: list[Match]
    shape: Shape
    confidence: float


def read_names(tokens: np.ndarray, sizes: np.ndarray, decoded: Decoded) -> list[Naming]:
    """Accepts each output that copies its input, but for keywords replaced by their slots' names.

    The inputs stand end to end in `tokens`, and are compared with the outputs all at once.
    """
    starts = np.cumsum(sizes) - sizes
    changed = np.flatnonzero(decoded.tokens != tokens)
    cuts = np.searchsorted(changed, np.append(starts, len(tokens)))
    owners = np.repeat(np.arange(len(sizes)), np.diff(cuts))
    positions = (changed - starts[owners]).tolist()
    confidences = np.exp(np.add.reduceat(decoded.log_probs, starts)).tolist()
    named = (positions[first:last] for first, last in itertools.pairwise(cuts.tolist()))
    namings = list(map(Naming, named, confidences))

    given, written = tokens[changed], decoded.tokens[changed]
    is_keyword = (given >= vocab.MOD) & (given < vocab.SC)
    wrong = ~is_keyword | (written != given - vocab.MOD + vocab.SC)
    for i in reversed(np.flatnonzero(wrong)):  # An output's first fault is the one that stays.
        fault = f"{_label(written[i])} for {_label(given[i])} at token {positions[i] + 1}"
        namings[owners[i]] = Naming([], confidences[owners[i]], fault)
    return namings


def _label(token: int) -> str:
    return vocab.NAMES[token] if token < vocab.SIZE else f"token {token}"


def named_matches(
    grammar: Grammar, shape: Shape, positions: Sequence[int], fault: str | None
) -> tuple[list[Match], Shape]:
    """The named matches, and the shape that they leave. Raises `StepError` if there are none."""
    try:
        if fault:
            raise StepError(fault)
        matches, after = find_matches(grammar.syntax, shape, positions)
    except StepError as error:
        raise StepError(f"malformed network output: {error}") from None
    except InputError as error:
        raise StepError(str(error)) from None
    if not matches:
        advice = bracket_advice(shape) or "; is an argument or a keyword missing?"
        raise StepError(f"stuck: the network fires none of {keyword_labels(shape)}{advice}")
    return matches, after


def decide(grammar: Grammar, shape: Shape, naming: Naming) -> Decision:
    """The step that the network named. Raises `StepError` if it is malformed or does nothing."""
    matches, after = named_matches(grammar, shape, naming.positions, naming.fault)
    return Decision(matches, after, naming.confidence)


class Network:
    """Decodes batches of states, for one call of the loop.

    Attributes:
      merge: whether states that look alike to the network are decoded only once.
    """

    def __init__(
        self, decoder: Decode, config: ModelConfig, merge: bool = True, atom_seed: int | None = None
    ) -> None:
        self.config, self.merge = config, merge and atom_seed is None
        self._decoder = decoder
        self._unchecked = decoder if isinstance(decoder, Intervened) else None
        self._rng = None if atom_seed is None else np.random.default_rng(atom_seed)

    def name(self, states: Sequence[tuple[anonymize.Slots, Shape]]) -> list[Naming]:
        """The network's output for each state. States with equal slots share a batch."""
        batches = collections.defaultdict(list)
        for i, (slots, _) in enumerate(states):
            batches[slots.table].append(i)
        if self._unchecked and states:
            grammars = (anonymize.grammar_tokens(table, self.config) for table in batches)
            self._unchecked.check_start(grammars, np.array([len(x) + 1 for _, x in states]))
            self._unchecked = None
        namings: dict[int, Naming] = {}
        for table, members in batches.items():
            inputs = [slots.numbers(shape) for slots, shape in map(states.__getitem__, members)]
            namings.update(zip(members, self._name_batch(table, inputs), strict=True))
        return [namings[i] for i in range(len(states))]

    def _name_batch(self, table: anonymize.Table, inputs: list[anonymize.Numbers]) -> list[Naming]:
        if not self.merge:
            return self._decode(table, inputs)
        distinct = list(dict.fromkeys(inputs))
        namings = dict(zip(distinct, self._decode(table, distinct), strict=True))
        return [namings[numbers] for numbers in inputs]

    def _decode(self, table: anonymize.Table, states: list[anonymize.Numbers]) -> list[Naming]:
        tokens, sizes = anonymize.input_tokens(states, self._rng)
        decoded = self._decoder(anonymize.grammar_tokens(table, self.config), tokens, sizes)
        return read_names(tokens, sizes, decoded)
