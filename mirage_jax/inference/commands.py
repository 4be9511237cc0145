"""Reads all the commands of one call into arrays.

Many commands have the same *shape*, which is their sequence of keywords with the atoms left blank:
`walk twice` and `jump twice` do. Each distinct shape is listed once. What the shape leaves out is
kept in *cells*, one for each phrase of each command.
"""

import itertools
import operator
from collections.abc import Iterable, Sequence

import numpy as np

from mirage_jax import arguments, limits
from mirage_jax.errors import InputError
from mirage_jax.grammar import tokens
from mirage_jax.grammar.reader import Spoken
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import split_words
from mirage_jax.inference import runs
from mirage_jax.inference.symbols import Alphabet, Symbols
from mirage_jax.inference.trace import State

Command = str | Sequence[str]
Phrase = str | Spoken


class Commands:
    """Some commands, or states to go on from.

    Attributes:
      texts: each command as text.
      given: by their places, the states, and the errors of what is neither text nor a state.
      phrases: the distinct phrases of all commands.
      cells: the number of the phrase in each cell. The cells of the commands lie end to end.
      sizes: how many cells each command has.
      shapes: the distinct shapes, or without `merge` one for each command. A command that is empty
        or too long has the empty shape.
      shape_of: the number of each command's shape.
    """

    def __init__(
        self, grammar: Grammar, alphabet: Alphabet, commands: Iterable[Command | State], merge: bool
    ) -> None:
        self._grammar, self._alphabet = grammar, alphabet
        self.texts: list[str] = []
        self.given: dict[int, State | InputError] = {}
        found, phrases = list(map(self._read, commands)), runs.Numbering[Phrase]()
        self.cells = phrases.of(itertools.chain.from_iterable(found))
        self.phrases, self.sizes = list(phrases), runs.sizes_of(found)
        shapes = runs.Numbering[Symbols]()
        self.shape_of = self._shapes(shapes)
        for place, state in self.given.items():
            if isinstance(state, State):
                self.shape_of[place] = shapes[alphabet.symbols(state.shape)]
        self.shapes = list(shapes)
        if not merge:
            self.shapes = [self.shapes[number] for number in self.shape_of]
            self.shape_of = np.arange(len(self.shapes))

    def state(self, place: int) -> State:
        """The first state of a command. Raises `InputError` if the command cannot be read."""
        given = self.given.get(place) or State.start(self._grammar, self.texts[place])
        if isinstance(given, InputError):
            raise given
        return given

    def _read(self, command: Command | State) -> tuple[Phrase, ...]:
        """Notes the command's text, and returns its phrases. A state has none."""
        try:
            if not isinstance(command, State):
                words = split_words(arguments.as_text(command, "command"))
                self.texts.append(" ".join(words))
                return tokens.phrases(self._grammar, words)
            same = command.grammar is self._grammar
            self.given[len(self.texts)] = command if same else command.edit(grammar=self._grammar)
        except InputError as error:
            self.given[len(self.texts)] = error
        self.texts.append(str(command) if isinstance(command, State) else f"{command!r:.200}")
        return ()

    def _shapes(self, shapes: runs.Numbering[Symbols]) -> np.ndarray:
        """Gives the phrases their roles, once for all commands that differ only in plain words."""
        reader, symbol = self._grammar.lexicon.reader, self._alphabet.of_role.__getitem__
        stand_ins, outlines = runs.Numbering[Phrase | None](), runs.Numbering[bytes]()
        marks = stand_ins.of(map(reader.stand_in, self.phrases)).astype(np.int32)
        stops, stand_in = self.sizes.cumsum(), list(stand_ins).__getitem__
        outline_of = outlines.of(runs.keys(marks[self.cells], stops - self.sizes, stops))

        def shape(outline: bytes) -> Symbols:
            roles = reader.roles(list(map(stand_in, memoryview(outline).cast("i"))))
            fits = len(roles) <= limits.MAX_COMMAND_TOKENS
            return tuple(map(symbol, map(operator.itemgetter(0), roles))) if fits else ()

        return shapes.of(map(shape, outlines))[outline_of]
