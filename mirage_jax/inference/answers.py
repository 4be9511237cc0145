"""Fills in the templates of a step's matches, for all commands at once.

Each cell holds the actions of an atom. A result takes the first cell of its match, and empties the
others, so that a finished command's answer is what its cells hold.

Array names end in their axes: A counts the matches in shapes, U their uses in commands, V the
variables of a pattern, and W its tokens.
"""

import functools
import itertools
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mirage_jax.errors import InputError
from mirage_jax.grammar import rules, tokens
from mirage_jax.grammar.cases import apply_cases
from mirage_jax.grammar.lexicon import Lexicon, Primitive
from mirage_jax.grammar.reader import Spoken
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.words import Words
from mirage_jax.inference import runs
from mirage_jax.inference.commands import Commands, Phrase

_LONGEST = 2000  # Longer results are left to the trace, whose trees need not write them out.
_NOTHING = Atom.primitive("", ())


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, object)


_EMPTY = _objects([()])


class Answers:
    """The cells of some commands, while the loop runs.

    Attributes:
      needs_trace: marks the commands whose answer is not here, and must be taken from their trace.
        They came as states, have a very long result, or failed in a word, a case or a formula.
    """

    def __init__(self, lexicon: Lexicon, commands: Commands) -> None:
        self._lexicon, self._commands = lexicon, commands
        self._starts = runs.starts_of(commands.sizes)

        # The class words never change, and have cells of their own behind those of the commands.
        atoms = [self._atom(phrase) for phrase in commands.phrases]
        words = [x.words if isinstance(x, Spoken) else () for x in commands.phrases]
        self._first_word = len(commands.cells) + runs.starts_of(runs.sizes_of(words))
        known: list[Atom | Primitive] = [atom or _NOTHING for atom in atoms]
        known += [lexicon.class_words[word] for word in itertools.chain(*words)]
        cells = np.concatenate([commands.cells, np.arange(len(atoms), len(known))])
        self._actions = _objects(x.actions for x in known)[cells]
        self._classes = _objects(x.classes for x in known)[cells]

        self.needs_trace = commands.sizes == 0
        failed = np.array([atom is None for atom in atoms], bool)[commands.cells].nonzero()[0]
        self.needs_trace[self._starts.searchsorted(failed, "right") - 1] = True
        readable = (~self.needs_trace).nonzero()[0]
        self._by_shape = readable[commands.shape_of[readable].argsort()]
        self._count = np.bincount(commands.shape_of[readable], minlength=len(commands.shapes))
        self._first = runs.starts_of(self._count)

    def apply(self, pattern: rules.Pattern, shape_A: np.ndarray, cell_AW: np.ndarray) -> None:
        """Applies a pattern to every command of some shapes, at the cells of each one's match."""
        count_A, places = self._count[shape_A], self._lexicon.places[pattern]
        command_U = self._by_shape[runs.indices(self._first[shape_A], count_A)]
        width = len(self._lexicon.syntax.roles[pattern]) + pattern.count(rules.ARGUMENT)
        cell_UW = cell_AW[:, :width].repeat(count_A, axis=0) + self._starts[command_U, None]
        cell_VU = [
            cell_UW[:, token]
            if word is None
            else self._first_word[self._commands.cells[cell_UW[:, token]]] + word
            for token, word in places
        ]
        actions_U, classes_U = self._results(self._lexicon.cases[pattern], command_U, cell_VU)
        self._actions[cell_UW] = _EMPTY
        self._actions[cell_UW[:, 0]], self._classes[cell_UW[:, 0]] = actions_U, classes_U

    def outputs(self, atoms_left: np.ndarray) -> np.ndarray:
        """Each command's answer, given the number of atoms that each shape ended as."""
        atoms_left = atoms_left[self._commands.shape_of] * ~self.needs_trace
        for place in (atoms_left > 1).nonzero()[0].tolist():
            start, size = self._starts[place], self._commands.sizes[place]
            if runs.sizes_of(own := self._actions[start : start + size]).sum() > _LONGEST:
                self.needs_trace[place] = True
            else:
                self._actions[start] = tuple(itertools.chain(*own))
        outputs, command_U = _EMPTY.repeat(len(atoms_left)), atoms_left.nonzero()[0]
        outputs[command_U] = self._actions[cell_U := self._starts[command_U]]
        if self._lexicon.whole:
            outputs[command_U] = self._results(self._lexicon.whole, command_U, [cell_U])[0]
        return outputs

    def _results(
        self, cases: Sequence[Schema], command_U: np.ndarray, cell_VU: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions and the classes that each use of a pattern gives."""
        first, *others = cases
        if others or first.conditions or first.computes:
            actions_U, classes_U, failed_U = self._choose(cases, cell_VU)
        else:
            actions_U, failed_U = _fill(first.template, [self._actions[x] for x in cell_VU])
            classes_U = self._classes[cell_VU[first.head_variable]]
        self.needs_trace[command_U[failed_U]] = True
        return actions_U, classes_U

    def _atom(self, phrase: Phrase) -> Atom | None:
        """What a phrase gives where it is no keyword, or None if that fails or is too long."""
        if self._lexicon.reader.is_always_keyword(phrase):
            return _NOTHING
        try:
            atom = tokens.atom_of(self._lexicon, phrase)
        except InputError:
            return None
        return atom if atom.size <= _LONGEST else None

    def _choose(
        self, cases: Sequence[Schema], cell_VU: Sequence[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Cases, formulas and glue look at each use. Gives actions, classes and failures."""

        @functools.cache
        def result(*variables: tuple[Words, frozenset[str]]) -> tuple[Words, frozenset[str], bool]:
            try:
                atom = apply_cases(cases, [Atom.primitive("", *x) for x in variables])
            except InputError:
                return (), frozenset(), True
            too_long = atom.size > _LONGEST
            return () if too_long else atom.actions, atom.classes, too_long

        columns = (zip(self._actions[x], self._classes[x], strict=True) for x in cell_VU)
        found = list(map(result, *columns))
        actions_U, classes_U, failed_U = (_objects(x[i] for x in found) for i in range(3))
        return actions_U, classes_U, failed_U.astype(bool)


def _fill(template: Template, actions_VU: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A template's result for each use, and whether that was left out because it may be too long.

    NumPy adds arrays of tuples element by element, which concatenates them.
    """
    size_VU = list(map(runs.sizes_of, actions_VU))
    most_U = sum([size_VU[x] for x in template.arguments], 0 * size_VU[0]) + len(template)
    too_long_U = most_U > _LONGEST
    for actions_U in actions_VU:
        actions_U[too_long_U] = _EMPTY
    parts = template.evaluate(
        actions_VU,
        lambda action: _objects([(action,)]),
        lambda actions_U, chosen: _objects(map(operator.itemgetter(chosen), actions_U)),
    )
    return functools.reduce(operator.add, parts or [_EMPTY]), too_long_U
