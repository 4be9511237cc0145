"""Reads many commands at the cost of a few.

An *outline* is a command with a blank in place of each primitive. A blank keeps only the number of
its actions. Commands of one outline have the same shape, and under the same steps their answers
follow one plan, which says where each action comes from. A command's *fillings* are the actions of
its blanks, end to end. Cases and formulas look at the actions, so steps that use one have no plan.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from mirage_jax.grammar import tokens
from mirage_jax.grammar.matches import Match, reduce
from mirage_jax.grammar.reader import Spoken
from mirage_jax.grammar.rules import Pattern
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

    def __init__(self, grammar: Grammar, marks: Sequence[str | Spoken | int]) -> None:
        sizes = (mark for mark in marks if isinstance(mark, int))
        self._edges = list(itertools.accumulate(sizes, initial=0))
        phrases = [_BLANK if isinstance(mark, int) else mark for mark in marks]
        self._tokens = tokens.read_phrases(grammar, phrases)
        self._grammar = grammar
        self.shape, self._join = tokens.shape_of(self._tokens), grammar.lexicon.join

    @property
    def atoms(self) -> tuple[int, ...]:
        """The places, among a command's phrases, of its primitives and copied words."""
        written = (token for token in self._tokens if token is not self._join)
        return tuple(place for place, token in enumerate(written) if isinstance(token, Atom))

    def plan(self, matches: Iterable[Match]) -> AnswerPlan | None:
        """The answer after these matches, or None if they use a case, a formula or a long result.

        The templates are evaluated on the places of actions, and not on the actions themselves.
        """
        matches, cases = list(matches), self._grammar.lexicon.cases
        for match in matches:
            schema = cases[match.pattern][0]
            if schema.conditions or schema.computes or len(cases[match.pattern]) > 1:
                return None
        literals: dict[str, int] = {}
        blanks = itertools.starmap(range, itertools.pairwise(self._edges))

        def literal(action: str) -> Sequence[int]:
            return [literals.setdefault(action, self._edges[-1] + len(literals))]

        def value(token: tokens.Token) -> Any:
            """An atom's places, or a list of those of a keyword's class words."""
            if token is _BLANK:
                return next(blanks)
            if not isinstance(token, Atom):
                return list(map(value, tokens.class_words(token)))
            if token.size > _LONGEST_PLAN:
                raise OverflowError
            return _concatenate(map(literal, token.actions))

        def result(pattern: Pattern, variables: list[Sequence[int]]) -> Sequence[int]:
            return _concatenate(cases[pattern][0].template.evaluate(variables, literal))

        class_words = iter if self._grammar.settings.keywords else None
        try:
            places = _concatenate(reduce(map(value, self._tokens), matches, result, class_words))
        except OverflowError:
            return None
        return AnswerPlan(places, tuple(literals))


def _blank_actions(grammar: Grammar, phrase: str | Spoken) -> Words | None:
    """The actions of a phrase that is a short primitive wherever it stands, or else None."""
    if not isinstance(phrase, str):
        return None
    if not (roles := grammar.lexicon.readings.get(phrase)):
        return (phrase,) if grammar.settings.copies(phrase) else None
    primitive = grammar.lexicon.primitives.get(phrase)
    if primitive and len(roles) == 1 and len(primitive.actions) <= _LONGEST_BLANK:
        return primitive.actions
    return None


def reader(grammar: Grammar) -> Callable[[Sequence[str | Spoken]], tuple[Outline, Words]]:
    """Makes a function from a command's phrases to its outline and its fillings.

    It looks at each distinct phrase and outline only once, and raises `InputError` for a command
    that cannot be read.
    """
    outline = functools.cache(functools.partial(Outline, grammar))

    @functools.cache
    def mark(phrase: str | Spoken) -> str | Spoken | int:
        actions = _blank_actions(grammar, phrase)
        return phrase if actions is None else len(actions)

    @functools.cache
    def filling(phrase: str | Spoken) -> Words:
        return _blank_actions(grammar, phrase) or ()

    def read(phrases: Sequence[str | Spoken]) -> tuple[Outline, Words]:
        return outline(tuple(map(mark, phrases))), tuple(itertools.chain(*map(filling, phrases)))

    return read
