"""Compares the network's derivation with the stepper's. It reports, and never gives an answer.

`StepRule` compares the names of every step, in arrays. Where all are the stepper's, so is the tree.
Only a shape with a step that differs gets an `AnswerCheck`, which parses it.
"""

import functools
from collections.abc import Iterable, Sequence

import numpy as np

from mirage_jax import limits
from mirage_jax.grammar import stepper
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.matches import Match, Shape
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.symbols import ATOM, Alphabet
from mirage_jax.inference.trace import State, Step

_FAR = 2 * limits.MAX_ARITY  # Keywords with this many atoms between them cannot compete.


class StepRule:
    """`stepper.settled` for many states at once.

    Whether a side is settled depends only on its *gap*: two neighbouring keywords, and the number
    of atoms between them. The stepper judges each distinct gap once.
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self._keywords = [keyword or Keyword("", 0, 0) for keyword in alphabet.keywords]
        self._sides = functools.lru_cache(2**13)(self._settled_sides)

    def differs(self, symbol_N: np.ndarray, named_N: np.ndarray) -> np.ndarray:
        """The places of the keywords that are named but not settled, or settled but not named."""
        places = (symbol_N != ATOM).nonzero()[0]
        before = np.concatenate([[-1], places[:-1]])  # The array ends in END, which starts it too.
        neighbours = symbol_N[before].astype(np.intp) * len(self._keywords) + symbol_N[places]
        gaps = neighbours * (_FAR + 1) + np.minimum(places - before - 1, _FAR)
        sides = np.fromiter(map(self._sides, gaps.tolist()), np.int8)
        settled = (sides[:-1] >> 1) & sides[1:]
        return places[:-1][settled != named_N[places[:-1]]]

    def _settled_sides(self, gap: int) -> int:
        """Bit 0 says whether the side left of the gap is settled, and bit 1 the right one."""
        neighbours, atoms = divmod(gap, _FAR + 1)
        left, right = (self._keywords[x] for x in divmod(neighbours, len(self._keywords)))
        found = stepper.settled([left._replace(before=0), *[None] * atoms, right._replace(after=0)])
        is_end = right.before == right.after == 0
        return (0 in found) + 2 * (atoms + 1 in found and not is_end)


def _extents(length: int, matches: Iterable[Match]) -> list[range]:
    """The tokens of the first state that each match covers. Together they determine the tree."""
    edges, extents = list(range(length + 1)), []
    for match in matches:
        extents.append(range(edges[match.span.start], edges[match.span.stop]))
        del edges[match.span.start + 1 : match.span.stop]
    return extents


class AnswerCheck:
    """Checks the commands of one shape. Whole trees are compared, since steps may be merged."""

    def __init__(self, grammar: Grammar, shape: Shape, matches: Sequence[Match]) -> None:
        self._grammar, self._shape, self._matches = grammar, shape, matches

    @property
    def same_tree(self) -> bool:
        """Whether finished steps built the stepper's tree."""
        return self._first_wrong is None

    @functools.cached_property
    def _parse(self) -> tuple[list[Match], str | None]:
        return stepper.parse(self._grammar.syntax, self._shape)[1:]

    @functools.cached_property
    def _first_wrong(self) -> int | None:
        """The number of the first applied match that the stepper's tree lacks."""
        right = set(_extents(len(self._shape), self._parse[0]))
        applied = enumerate(_extents(len(self._shape), self._matches))
        return next((i for i, extent in applied if extent not in right), None)

    def wrong_answer(self, trace: Sequence[Step]) -> str | None:
        """The error for a finished trace, unless its tree or its answer is the stepper's."""
        if self.same_tree:
            return None
        if error := self._parse[1]:
            return f"{self._wrong_step(trace)}; by the grammar, the command has no answer: {error}"
        if self._same_answer(trace[0].before, trace[-1].after):
            return None
        return f"{self._wrong_step(trace)}, so its answer differs from the grammar's"

    def blame(self, error: str, trace: Sequence[Step]) -> str:
        """The error for a trace that failed, with a word on whether the network is at fault."""
        if self._parse[1]:
            return error
        if self._first_wrong is None:
            return f"wrong step {len(trace) + 1}: the grammar can run this command, but: {error}"
        return f"{self._wrong_step(trace)}; after that: {error}"

    def blame_failure(self, failure: str, trace: Sequence[Step]) -> str:
        """The error for a case or a formula that failed in the last of the steps."""
        if self.same_tree:
            return failure
        if (self._first_wrong or 0) < sum(len(step.bindings) for step in trace):
            return f"{self._wrong_step(trace)}; after that: {failure}"
        return (
            f"wrong step {len(trace) + 1}: the network applied a schema that the grammar's "
            f"derivation does not have there, and: {failure}"
        )

    def _same_answer(self, first: State, last: State) -> bool:
        right, given = first.apply(self._parse[0]).answer, last.answer
        sizes = [sum(atom.size for atom in atoms) for atoms in (right, given)]
        return sizes[0] == sizes[1] and expand(right) == expand(given)

    def _wrong_step(self, trace: Sequence[Step]) -> str:
        applied = [(number, atom) for number, step in enumerate(trace, 1) for atom in step.bindings]
        number, atom = applied[self._first_wrong or 0]
        return (
            f"wrong step {number}: the network applied '{atom.phrase:.80}', which the grammar's "
            "derivation does not have"
        )
