"""How much of the data a grammar explains."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.errors import InputError
from mirage_jax.grammar import stepper, tokens
from mirage_jax.grammar.lexicon import Primitive
from mirage_jax.grammar.matches import reduce, shape_of
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

T = TypeVar("T")

# Larger results are left to the stepper, which knows the limits and expands nothing in vain.
_LONGEST_RESULT = 1000


@dataclasses.dataclass(frozen=True)
class Fit:
    """The pairs that a grammar does not explain, out of `total`. Each knows its line."""

    total: int
    unexplained: tuple[Pair, ...]

    @property
    def explained(self) -> int:
        return self.total - len(self.unexplained)

    @property
    def share(self) -> float:
        return self.explained / max(1, self.total)

    def __str__(self) -> str:
        percent = self.explained * 1000 // max(1, self.total) / 10  # Never rounds up to 100%.
        return f"{self.explained:,} of {self.total:,} pairs ({percent:.1f}%)"


class _Cut(NamedTuple):
    """A slice of some values laid end to end."""

    places: list[int]
    chosen: slice


class Recipe:
    """How the commands of one shape get their outputs, whatever their atoms are.

    It works on a list of values that starts with the actions of each phrase of the command. Each
    literal action and each slice adds a value, and the output is some of them laid end to end.

    Attributes:
      atoms: the places of the phrases that are primitives or copied words.
      schemas: the schemas that are applied, in order.
    """

    def __init__(self, grammar: Grammar, phrases: Words) -> None:
        """Raises `InputError` if the command has no output."""
        read = tokens.read_phrases(grammar, phrases)
        _, matches, error = stepper.parse(grammar, shape_of(read))
        if error:
            raise InputError(error)
        written = (token for token in read if token is not grammar.lexicon.join)
        self.atoms = [place for place, token in enumerate(written) if isinstance(token, Atom)]
        self.schemas = [match.schema for match in matches]
        self._phrases = len(phrases)
        self._added: list[str | _Cut] = []
        atoms = iter(self.atoms)
        start = ([next(atoms)] if isinstance(token, Atom) else [] for token in read)
        self._output: list[int] | None = None
        with contextlib.suppress(OverflowError):
            self._output = _end_to_end(reduce(start, matches, self._apply))

    def _apply(self, schema: Schema, arguments: list[list[int]]) -> list[int]:
        parts = schema.template.evaluate(arguments, self._add, lambda *cut: self._add(_Cut(*cut)))
        return _end_to_end(parts)

    def _add(self, value: str | _Cut) -> list[int]:
        self._added.append(value)
        return [self._phrases + len(self._added) - 1]

    def output(self, values: list[Sequence[str]]) -> Words:
        """The output, from each phrase's actions. Raises `OverflowError` if a result is large."""
        if self._output is None:
            raise OverflowError
        for added in self._added:
            if isinstance(added, str):
                values.append([added])
            else:
                values.append(_end_to_end([values[i] for i in added.places])[added.chosen])
        return tuple(_end_to_end([values[i] for i in self._output]))


def _end_to_end(parts: Sequence[Sequence[T]]) -> list[T]:
    if sum(map(len, parts)) > _LONGEST_RESULT:
        raise OverflowError
    return list(itertools.chain(*parts))


class Checker:
    """Runs one grammar on many pairs, and parses each distinct shape only once."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar = grammar
        self._recipes: dict[tuple[str | None, ...], Recipe | None] = {}
        self._keywords: dict[str, str] = {}
        self._actions: dict[str, Words] = {}
        for phrase, readings in grammar.lexicon.readings.items():
            for reading in readings.values():
                if isinstance(reading, Primitive):
                    self._actions[phrase] = reading.actions
                else:
                    self._keywords[phrase] = phrase

    def explain(self, pair: Pair) -> tuple[Words, Recipe] | None:
        """A command's phrases and its recipe, if that gives the pair's actions."""
        grammar = self._grammar
        phrases = tokens.phrases(grammar, pair.command)
        known = grammar.lexicon.readings.__contains__
        if grammar.settings.unknown != "copy" and not all(map(known, phrases)):
            return None
        if not (recipe := self._recipe(phrases)):
            return None
        try:
            copied = zip(phrases)
            right = recipe.output(list(map(self._actions.get, phrases, copied))) == pair.actions
        except OverflowError:
            right = stepper.gives(grammar, *pair)
        return (phrases, recipe) if right else None

    def _recipe(self, phrases: Words) -> Recipe | None:
        shape = tuple(map(self._keywords.get, phrases))
        if shape not in self._recipes:
            try:
                self._recipes[shape] = Recipe(self._grammar, phrases)
            except InputError:
                self._recipes[shape] = None
        return self._recipes[shape]


def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, symbolically. It explains those that `interpret` gets right."""
    pairs = as_pairs(pairs)
    return Fit(len(pairs), tuple(itertools.filterfalse(Checker(grammar).explain, pairs)))
