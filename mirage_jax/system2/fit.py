"""How much of the data a grammar explains."""

import dataclasses
import itertools
from collections.abc import Iterable
from typing import Any

from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.errors import InputError
from mirage_jax.grammar import outlines, stepper, tokens
from mirage_jax.grammar.matches import Match, Shape
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words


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


@dataclasses.dataclass(frozen=True, eq=False)
class Recipe:
    """What the commands of one outline have in common.

    Attributes:
      atoms: the places of the phrases that are primitives or copied words.
      schemas: the schemas that are applied, in order.
      plan: how the output is put together, or None if it is long.
    """

    atoms: tuple[int, ...]
    schemas: tuple[Schema, ...]
    plan: outlines.AnswerPlan | None


class Checker:
    """Runs one grammar on many pairs, and parses each distinct shape only once."""

    def __init__(self, grammar: Grammar) -> None:
        self._grammar, self._read = grammar, outlines.reader(grammar)
        self._matches: dict[Shape, list[Match] | None] = {}
        self._recipes: dict[outlines.Outline, Recipe | None] = {}

    def explain(self, pair: Pair) -> tuple[Words, Recipe] | None:
        """A command's phrases and its recipe, if that gives the pair's actions."""
        grammar = self._grammar
        phrases = tokens.phrases(grammar, pair.command)
        known, copies = grammar.lexicon.readings, grammar.settings.copies
        if not all(x in known or not isinstance(x, str) or copies(x) for x in phrases):
            return None  # The error would spend time on a hint that nobody reads.
        try:
            outline, fillings = self._read(phrases)
        except InputError:
            return None
        if outline not in self._recipes:
            self._recipes[outline] = self._recipe(outline)
        if not (recipe := self._recipes[outline]):
            return None
        plan = recipe.plan
        right = plan.fill(fillings) == pair.actions if plan else stepper.gives(grammar, *pair)
        return (tuple(map(str, phrases)), recipe) if right else None

    def _recipe(self, outline: outlines.Outline) -> Recipe | None:
        if outline.shape not in self._matches:
            parse = stepper.parse(self._grammar.syntax, outline.shape)
            self._matches[outline.shape] = None if parse.error else parse.matches
        if (matches := self._matches[outline.shape]) is None:
            return None
        schemas = tuple(self._grammar.lexicon.cases[x.pattern][0] for x in matches)
        return Recipe(outline.atoms, schemas, outline.plan(matches))


def check(grammar: Grammar, pairs: Iterable[Any]) -> Fit:
    """Runs a grammar on pairs, symbolically. It explains those that `interpret` gets right."""
    pairs = as_pairs(pairs)
    return Fit(len(pairs), tuple(itertools.filterfalse(Checker(grammar).explain, pairs)))
