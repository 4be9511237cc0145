"""One call of the loop: from commands to solutions.

The network never sees which atoms a command has, so it takes its steps on the distinct shapes. Each
round is recorded, checked, and applied to all commands. A trace is built only when someone reads
it, and to explain an error.
"""

import collections
import functools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.lexicon import Lexicon
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize
from mirage_jax.inference.answer_check import StepRule
from mirage_jax.inference.answers import Answers
from mirage_jax.inference.applications import Matcher
from mirage_jax.inference.commands import Command, Commands
from mirage_jax.inference.decisions import Network
from mirage_jax.inference.derivations import Derivation
from mirage_jax.inference.rounds import Round, States, rounds
from mirage_jax.inference.symbols import END, Alphabet, Symbols
from mirage_jax.inference.trace import Solution, State, untraced_solution

Batches = dict[anonymize.Table, dict[int, Mapping[int, int]]]
"""For each table of slots, the shapes that are read with it, each with the slots of its symbols."""


def solve(
    network: Network,
    grammar: Grammar,
    commands: Iterable[Command | State],
    max_steps: int | None,
    check: bool,
) -> Iterator[Solution]:
    """Advances all commands together, and then builds one solution at a time."""
    call = _Call(network, grammar, commands, check)
    call.run(max_steps)
    return call.solutions()


@functools.lru_cache(maxsize=2**3)
def _tools(lexicon: Lexicon) -> tuple[Alphabet, Matcher, StepRule]:
    """What the host looks up in a grammar is kept between calls. No step of the network is."""
    alphabet = Alphabet(lexicon)
    return alphabet, Matcher(lexicon.syntax, alphabet), StepRule(alphabet)


class _Call:
    """What one call has found out so far. Its arrays have an element for each shape."""

    def __init__(
        self, network: Network, grammar: Grammar, commands: Iterable[Command | State], check: bool
    ) -> None:
        self._network, self._grammar, self._checked = network, grammar, check
        self._alphabet, self._matcher, self._rule = _tools(grammar.lexicon)
        self._commands = Commands(grammar, self._alphabet, commands, network.merge)
        self._answers = Answers(grammar.lexicon, self._commands)
        shapes = self._commands.shapes
        self._derivations = [Derivation(grammar, self._alphabet, shape) for shape in shapes]
        self._refusals: dict[int, str] = {}  # Why the network cannot be given a shape.
        self._atoms_left = np.zeros(len(shapes), np.intp)  # It is 0 until the shape is finished.
        self._differs = np.zeros(len(shapes), bool)  # Whether a step is not the stepper's.

    def run(self, max_steps: int | None) -> None:
        shapes, batches = self._commands.shapes, self._batches()
        starts = {x: States.start(self._alphabet, shapes, slots) for x, slots in batches.items()}
        if starts and max_steps != 0:
            self._network.check_start(starts, np.concatenate([x.size_S for x in starts.values()]))
        for table, states in starts.items():
            for taken in rounds(self._network, table, self._matcher, states, max_steps):
                self._record(taken)

    def solutions(self) -> Iterator[Solution]:
        outputs, shape_of = self._answers.outputs(self._atoms_left), self._commands.shape_of
        is_sound = self._atoms_left > 0
        for shape in (is_sound & self._differs).nonzero()[0]:
            is_sound[shape] = self._derivations[shape].check.same_tree
        is_ready = (is_sound[shape_of] & ~self._answers.needs_trace).tolist()
        replays = [derivation.replay for derivation in self._derivations]
        for place, shape in enumerate(shape_of.tolist()):
            text = self._commands.texts[place]
            if is_ready[place]:
                yield untraced_solution(self._grammar, text, outputs[place], replays[shape])
            else:
                yield self._traced(place, text, shape)

    def _batches(self) -> Batches:
        """Chooses the slots with which the network reads each shape that has a keyword."""
        anonymizer = anonymize.Anonymizer(self._grammar, self._network.config)
        batches: Batches = collections.defaultdict(dict)

        @functools.cache
        def batch(symbols: Symbols) -> tuple[dict[int, Mapping[int, int]], Mapping[int, int]]:
            table, slot_of = anonymizer.slots(self._alphabet.shape(symbols))
            own = zip(self._alphabet.symbols(tuple(slot_of)), slot_of.values(), strict=True)
            return batches[table], dict(own) | {END: 0}

        for number, shape in enumerate(self._commands.shapes):
            if not any(shape):
                self._atoms_left[number] = len(shape)
                continue
            distinct = () if anonymizer.same_for_all else tuple(dict.fromkeys(shape))
            try:
                members, slots = batch(distinct)
                members[number] = slots
            except LimitError as error:
                self._refusals[number] = str(error)
        return batches

    def _record(self, taken: Round) -> None:
        states, namings, named_N, applications, atoms_S = taken
        self._atoms_left[states.shape_S] = atoms_S
        for shape, naming in zip(states.shape_S.tolist(), namings, strict=True):
            self._derivations[shape].namings.append(naming)
        shape_N = states.shape_S.repeat(states.size_S)
        if self._checked:
            self._differs[shape_N[self._rule.differs(states.symbol_N, named_N)]] = True
        for number, matches in applications.by_pattern():
            pattern, token_AW = self._matcher.patterns[number], applications.token_AW[matches]
            self._answers.apply(pattern, shape_N[token_AW[:, 0]], states.cell_N[token_AW])

    def _traced(self, place: int, text: str, shape: int) -> Solution:
        try:
            state = self._commands.state(place)
        except InputError as error:
            return Solution(text, None, error=str(error))
        if shape in self._refusals:
            return Solution(text, None, error=self._refusals[shape], state=state)
        # A shape that was finished by the stepper's own steps has passed the check already.
        is_suspect = bool(self._differs[shape] or not self._atoms_left[shape])
        return self._derivations[shape].solution(text, state, self._checked and is_suspect)
