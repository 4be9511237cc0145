"""The states of a probe as the network reads them, and what the host knows about each position."""

from collections.abc import Sequence

import numpy as np

from mirage_jax.grammar import stepper
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.tree import Atom
from mirage_jax.inference import anonymize
from mirage_jax.inference.recording import as_rows, grammar_positions
from mirage_jax.inference.trace import State
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab

_MOST_NAMED = 3


def _token_names(slots: anonymize.Slots) -> dict[int, str]:
    """The label of each token. A slot goes by its keyword, or by the first few that share it."""
    names = dict(enumerate(vocab.NAMES))
    for i in range(len(slots.table)):
        words = [k.modifier for k, slot in slots.slot_of.items() if k and slot == i]
        shown = words if len(words) <= _MOST_NAMED else [*words[:_MOST_NAMED], "..."]
        names[vocab.MOD + i] = "/".join(word or "(join)" for word in shown)
        names[vocab.SC + i] = f"[{'/'.join(word or 'join' for word in shown)}]"
    return names


def _prefix(table: anonymize.Table, config: ModelConfig) -> np.ndarray:
    """The tokens at each position of the grammar that is not empty."""
    tokens_MT = grammar_positions(anonymize.grammar_tokens(table, config), config)
    return tokens_MT[(tokens_MT != vocab.PAD).any(axis=-1)]


class ProbeInputs:
    """The network's inputs for some states. States that look alike to it share a row.

    Attributes:
      row_of_state: the row of each state.
      rows: the rows that are read with each table of slots.
      tokens_GL: each row's tokens, padded.
      names_GL: the same, with each keyword's name in its place.
    """

    def __init__(self, states: Sequence[State], config: ModelConfig) -> None:
        grammars = {id(state.grammar): state.grammar for state in states}
        anonymizers = {key: anonymize.Anonymizer(x, config) for key, x in grammars.items()}
        self._states = states
        self._slots: list[anonymize.Slots] = []
        self._shapes: list[Shape] = []
        self.row_of_state: list[int] = []
        inputs: list[anonymize.Numbers] = []
        seen: dict[anonymize.Table, dict[anonymize.Numbers, int]] = {}
        for state in states:
            shape = state.shape
            self._slots.append(slots := anonymizers[id(state.grammar)].slots(shape))
            numbers = slots.numbers(shape)
            row = seen.setdefault(slots.table, {}).setdefault(numbers, len(inputs))
            self.row_of_state.append(row)
            if row == len(inputs):
                inputs.append(numbers)
                self._shapes.append(shape)
        self.rows = {table: np.array([*rows.values()]) for table, rows in seen.items()}
        self.tokens_GL = as_rows(*anonymize.input_tokens(inputs))
        self._keyword_GL = self.tokens_GL >= vocab.MOD
        self.names_GL = self.tokens_GL + self._keyword_GL * np.int32(vocab.SC - vocab.MOD)
        self._prefixes = {table: _prefix(table, config) for table in self.rows}

    def present(self) -> list[np.ndarray]:
        """For each part, which of its positions each row has."""
        size_G = np.zeros(len(self.tokens_GL), int)
        for table, rows in self.rows.items():
            size_G[rows] = len(self._prefixes[table])
        real_GL = self.tokens_GL != vocab.PAD
        return [np.arange(size_G.max()) < size_G[:, None], real_GL, real_GL]

    def targets(self) -> np.ndarray:
        """What the stepper would write in each row."""
        settled_GL = np.zeros(self.tokens_GL.shape, bool)
        for row, shape in enumerate(self._shapes):
            settled_GL[row, stepper.settled(shape)] = True
        return np.where(settled_GL, self.names_GL, self.tokens_GL)

    def slot_positions(self) -> np.ndarray:
        """The position in the grammar that holds each keyword's token, and -1 for other tokens."""
        position_GL = np.zeros(self.tokens_GL.shape, int)
        for table, rows in self.rows.items():
            prefix_MT, position_V = self._prefixes[table], np.zeros(vocab.SIZE, int)
            position_V[prefix_MT] = np.arange(len(prefix_MT))[:, None]
            position_GL[rows] = position_V[self.tokens_GL[rows]]
        return np.where(self._keyword_GL, position_GL, -1)

    def labels(self, outputs_GL: np.ndarray, parts: Sequence[slice]) -> np.ndarray:
        """The word at each position of each state. A summed slot goes by the schema's name."""
        distinct = {id(slots): slots for slots in self._slots}
        token_names = {key: _token_names(slots) for key, slots in distinct.items()}
        inputs, outputs = self.tokens_GL.tolist(), outputs_GL.tolist()
        labels = []
        for state, slots, row in zip(self._states, self._slots, self.row_of_state, strict=True):
            names = token_names[id(slots)]
            prefix = [names[token] for token in self._prefixes[slots.table][:, 0].tolist()]
            words = [x.name if isinstance(x, Atom) else x.modifier or "(join)" for x in state.items]
            words.append("EOS")
            tokens = zip(words, inputs[row], outputs[row], strict=False)
            written = [word if new == old else names[new] for word, old, new in tokens]
            line: list[str] = []
            for part, found in zip(parts, (prefix, words, written), strict=True):
                line += found + [""] * (part.stop - part.start - len(found))
            labels.append(line)
        return np.array(labels, object)
