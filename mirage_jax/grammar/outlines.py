"""Reads many commands at the cost of a few.

An *outline* is a command with a blank in place of each primitive. A blank keeps only the number of
its actions. Commands of one outline have the same shape, and under the same steps their answers
follow one plan, which says where each action comes from. A command's *fillings* are the actions of
its blanks, end to end.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.grammar import tokens
from mirage_jax.grammar.lexicon import Primitive
from mirage_jax.grammar.matches import Match, reduce, shape_of
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

_LONGEST_BLANK = 16  # A primitive with more actions stays in the outline, so fillings are small.
_LONGEST_PLAN = 1000  # Longer results are left to `tree`, which need not write them out.
_BLANK = Atom.primitive("", ())


class AnswerPlan(NamedTuple):
    """Where each action of an answer stands in a command's fillings, followed by `literals`."""

    places: Sequence[int]
    literals: Words

    def fill(self, fillings: Words) -> Words:
        actions = fillings + self.literals
        return tuple([actions[place] for place in self.places])


def _concatenate(pieces: Iterable[Sequence[int]]) -> list[int]:
    places: list[int] = []
    for piece in pieces:
        places += piece
        if len(places) > _LONGEST_PLAN:
            raise OverflowError
    return places


class Outline:
    """Made from a command's phrases, with a number of actions for each blank.

    Raises `InputError` if such commands cannot be read.
    """

    def __init__(self, grammar: Grammar, marks: Sequence[str | int]) -> None:
        sizes = (mark for mark in marks if isinstance(mark, int))
        self._edges = list(itertools.accumulate(sizes, initial=0))
        phrases = [_BLANK if isinstance(mark, int) else mark for mark in marks]
        self._tokens = tokens.read_phrases(grammar, phrases)
        self.shape, self._join = shape_of(self._tokens), grammar.lexicon.join

    @property
    def atoms(self) -> tuple[int, ...]:
        """The places, among a command's phrases, of its primitives and copied words."""
        written = (token for token in self._tokens if token is not self._join)
        return tuple(place for place, token in enumerate(written) if isinstance(token, Atom))

    def plan(self, matches: Iterable[Match]) -> AnswerPlan | None:
        """The answer after these matches, or None if it, or a result on the way, is long.

        The templates are evaluated on the places of actions, and not on the actions themselves.
        """
        literals: dict[str, int] = {}
        blanks = itertools.starmap(range, itertools.pairwise(self._edges))

        def literal(action: str) -> Sequence[int]:
            return [literals.setdefault(action, self._edges[-1] + len(literals))]

        def value(token: tokens.Token) -> Sequence[int]:
            if token is _BLANK:
                return next(blanks)
            return _concatenate(map(literal, token.actions)) if isinstance(token, Atom) else ()

        def result(schema: Schema, arguments: list[Sequence[int]]) -> Sequence[int]:
            return _concatenate(schema.template.evaluate(arguments, literal))

        try:
            places = _concatenate(reduce(map(value, self._tokens), matches, result))
        except OverflowError:
            return None
        return AnswerPlan(places, tuple(literals))


def _blank_actions(grammar: Grammar, phrase: str) -> Words | None:
    """The actions of a phrase that is a short primitive wherever it stands, or else None."""
    match list(grammar.lexicon.readings.get(phrase, {}).values()):
        case [Primitive(actions=actions)] if len(actions) <= _LONGEST_BLANK:
            return actions
        case [] if grammar.settings.unknown == "copy":
            return (phrase,)
    return None


def reader(grammar: Grammar) -> Callable[[Words], tuple[Outline, Words]]:
    """Makes a function from a command's phrases to its outline and its fillings.

    It looks at each distinct phrase and outline only once, and raises `InputError` for a command
    that cannot be read.
    """
    outline = functools.cache(functools.partial(Outline, grammar))

    @functools.cache
    def mark(phrase: str) -> str | int:
        actions = _blank_actions(grammar, phrase)
        return phrase if actions is None else len(actions)

    @functools.cache
    def filling(phrase: str) -> Words:
        return _blank_actions(grammar, phrase) or ()

    def read(phrases: Words) -> tuple[Outline, Words]:
        return outline(tuple(map(mark, phrases))), tuple(itertools.chain(*map(filling, phrases)))

    return read
