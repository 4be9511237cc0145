"""The states of a probe as the network reads them, and what the host knows about each position."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mirage_jax import arguments
from mirage_jax.grammar import stepper
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.tree import Atom
from mirage_jax.inference import anonymize
from mirage_jax.inference.trace import State
from mirage_jax.probing import assignments, recording
from mirage_jax.probing.assignments import Assigned, Assignment, Layout
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch

_MOST_NAMED = 3


class _Shown:
    """How the keywords of some states are shown to the network.

    Attributes:
      layout: the slots.
      number_of: the `MOD` number of each keyword.
      labels: each token's label. A slot goes by its keyword, or by the first few that share it.
    """

    def __init__(self, tokens: Assignment, slots: anonymize.Slots) -> None:
        self.layout, modifiers = assignments.lay_out(tokens, slots)
        self.number_of: Mapping[Keyword | None, int] = {
            keyword: modifiers[slot] if keyword else slot for keyword, slot in slots.slot_of.items()
        }
        self.labels = list(vocab.NAMES)
        for modifier, name in zip(self.layout.modifiers, self.layout.names, strict=True):
            words = [k.modifier for k, number in self.number_of.items() if k and number == modifier]
            shown = words if len(words) <= _MOST_NAMED else [*words[:_MOST_NAMED], "..."]
            self.labels[vocab.MOD + modifier] = "/".join(word or "(join)" for word in shown)
            self.labels[vocab.SC + name] = f"[{'/'.join(word or 'join' for word in shown)}]"


def _show(states: Sequence[Assigned], shapes: Sequence[Shape], config: ModelConfig) -> list[_Shown]:
    grammars = {id(x.state.grammar): x.state.grammar for x in states}
    anonymizers = {key: anonymize.Anonymizer(x, config) for key, x in grammars.items()}
    known: dict[object, tuple[anonymize.Slots, _Shown]] = {}  # Holds slots, so ids stay unique.
    shown = []
    for x, shape in zip(states, shapes, strict=True):
        slots = anonymizers[id(x.state.grammar)].slots(shape)
        key = id(slots), x.tokens
        if key not in known:
            known[key] = slots, _Shown(x.tokens, slots)
        shown.append(known[key][1])
    return shown


class ProbeInputs:
    """The network's inputs for some states. With `merge`, those that look alike share a row.

    Attributes:
      states: the states.
      row_of_state: the row of each state.
      grammars_KST: the tokens of each distinct grammar.
      grammar_G: which of them each row has.
      tokens_GL: each row's tokens, padded.
      names_GL: the same, with each keyword's name in its place.
    """

    def __init__(self, states: Sequence[Assigned], config: ModelConfig, merge: bool) -> None:
        self.states = tuple(x.state for x in states)
        shapes = [state.shape for state in self.states]
        self._shown = _show(states, shapes, config)
        layouts: dict[Layout, int] = {}
        rows: dict[tuple[int, anonymize.Numbers, int], int] = {}
        self._shapes: list[Shape] = []
        self.row_of_state: list[int] = []
        for i, (shown, shape) in enumerate(zip(self._shown, shapes, strict=True)):
            grammar = layouts.setdefault(shown.layout, len(layouts))
            key = grammar, tuple(map(shown.number_of.__getitem__, shape)), 0 if merge else i
            self.row_of_state.append(row := rows.setdefault(key, len(rows)))
            if row == len(self._shapes):
                self._shapes.append(shape)

        self.grammars_KST = np.stack([assignments.grammar_tokens(x, config) for x in layouts])
        self.grammar_G = np.array([grammar for grammar, _, _ in rows])
        self.tokens_GL = recording.as_rows(*anonymize.input_tokens([key[1] for key in rows]))
        named_KV = np.tile(np.arange(vocab.SIZE, dtype=np.int32), (len(layouts), 1))
        for named_V, layout in zip(named_KV, layouts, strict=True):
            named_V[vocab.MOD :][list(layout.modifiers)] = np.add(vocab.SC, layout.names)
        self.names_GL = named_KV[self.grammar_G[:, None], self.tokens_GL]
        self._prefixes = [  # The tokens at each position of a grammar that is not empty.
            recording.grammar_positions(x, config)[recording.grammar_present(x, config)]
            for x in self.grammars_KST
        ]

    def present(self) -> list[np.ndarray]:
        """For each part, which of its positions each row has."""
        size_G = np.array([*map(len, self._prefixes)])[self.grammar_G]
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
        position_KV = np.zeros((len(self._prefixes), vocab.SIZE), int)
        for position_V, prefix_MT in zip(position_KV, self._prefixes, strict=True):
            position_V[prefix_MT] = np.arange(len(prefix_MT))[:, None]
        position_GL = position_KV[self.grammar_G[:, None], self.tokens_GL]
        return np.where(self.tokens_GL >= vocab.MOD, position_GL, -1)

    def labels(self, outputs_GL: np.ndarray, parts: Sequence[slice]) -> np.ndarray:
        """The word at each position of each state. The slot of `twice` is labelled `[twice]`."""
        inputs, outputs = self.tokens_GL.tolist(), outputs_GL.tolist()
        labels, prefixes = [], {}
        for state, shown, row in zip(self.states, self._shown, self.row_of_state, strict=True):
            if shown not in prefixes:
                prefix_MT = self._prefixes[self.grammar_G[row]]
                prefixes[shown] = [shown.labels[token] for token in prefix_MT[:, 0]]
            words = [x.name if isinstance(x, Atom) else x.modifier or "(join)" for x in state.items]
            words.append("EOS")
            tokens = zip(words, inputs[row], outputs[row], strict=False)
            written = [word if new == old else shown.labels[new] for word, old, new in tokens]
            line: list[str] = []
            for part, found in zip(parts, (prefixes[shown], words, written), strict=True):
                line += found + [""] * (part.stop - part.start - len(found))
            labels.append(line)
        return np.array(labels, object)


@arguments.checked
def encode(config: ModelConfig, states: Iterable[State | Assigned] | State | Assigned) -> Batch:
    """The tokens of some states for `forward`: a row for each, with the stepper's targets."""
    inputs = ProbeInputs(assignments.listed(states), config, merge=False)
    sides = map(recording.one_to_a_row, (inputs.tokens_GL, inputs.targets()))
    return Batch._make((inputs.grammars_KST[inputs.grammar_G], *sides))
