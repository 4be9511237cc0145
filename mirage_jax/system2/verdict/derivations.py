"""Runs a grammar on many commands with the stepper, which has the last word on every answer."""

import dataclasses
import functools
from collections.abc import Sequence

from mirage_jax import limits
from mirage_jax.errors import InputError
from mirage_jax.grammar import cases, stepper, tokens, tree
from mirage_jax.grammar.matches import Match, Shape
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

_MOST_SHAPES = 2**12


@dataclasses.dataclass
class Derivation:
    """How the stepper takes a command apart: the atoms that it ends as."""

    atoms: list[Atom]

    @property
    def size(self) -> int:
        return sum([atom.size for atom in self.atoms])

    @functools.cached_property
    def actions(self) -> Words | None:
        """The answer, or None if writing it out would pass a limit."""
        try:
            return tree.expand(self.atoms)
        except InputError:
            return None

    def gives(self, actions: Words) -> bool:
        """Whether this is the answer. One of another length is not written out."""
        return self.size == len(actions) and self.actions == actions

    @property
    def roots(self) -> Sequence[Atom]:
        """The atoms that the steps left, before any rule for the whole command."""
        return cases.before_whole(self.atoms)

    def walk(self) -> list[Atom]:
        """Every word and every application of a schema, each before its arguments."""
        found = list(roots := self.roots)
        for atom in found:
            found += atom.arguments
        return found if roots is self.atoms else self.atoms + found


class Deriver:
    """Does what `interpret` does, but takes the steps only once for commands of one shape."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._parse = functools.lru_cache(_MOST_SHAPES)(self._matches)

    def _matches(self, shape: Shape) -> list[Match] | None:
        _, matches, error = stepper.parse(self._grammar.syntax, shape)
        return None if error else matches

    def __call__(self, command: Words) -> Derivation | None:
        """The derivation of a command, or None if the command has no answer."""
        grammar = self._grammar
        phrases, known = tokens.phrases(grammar, command), grammar.lexicon.readings
        for phrase in phrases:  # The error for an unknown word would spend time on a hint.
            if phrase not in known and type(phrase) is str and not grammar.settings.copies(phrase):
                return None
        try:
            read = tokens.read_phrases(grammar, phrases)
            if (matches := self._parse(tokens.shape_of(read))) is None:
                return None
            found = Derivation(tokens.evaluate(grammar, read, matches))
        except InputError:
            return None
        return found if found.size <= limits.MAX_OUTPUT_ACTIONS else None
