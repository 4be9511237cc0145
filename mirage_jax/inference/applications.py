"""Finds the schemas that a step's names apply, in many states at once. It consults no priority.

A keyword without a name is never consumed, so what happens on one side of it cannot depend on the
other side. The states are therefore cut at these keywords into *pieces*. Few pieces are distinct,
and `find_matches` looks at each of them once.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mirage_jax import limits
from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar.matches import find_matches
from mirage_jax.grammar.syntax import INNER, Syntax
from mirage_jax.inference import runs
from mirage_jax.inference.symbols import ATOM, END, Alphabet

_WIDEST = 2 * limits.MAX_KEYWORDS - 1 + 2 * limits.MAX_ARITY  # Tokens that one match can have.
_COLUMNS = 2 + _WIDEST  # A match is a row: its turn, its pattern's number, and its tokens.
_REMEMBERED = 2**13  # Pieces.
_UNDECIDED = np.array([0, -1, *[0] * _WIDEST], np.int32).tobytes()


class Applications(NamedTuple):
    """The matches of one step.

    Attributes:
      turn_A: a match may take the result of one with an earlier turn.
      pattern_A: the number of each match's pattern.
      token_AW: its tokens, with the last one repeated to fill the row. The result takes the place
        of the first.
    """

    turn_A: np.ndarray
    pattern_A: np.ndarray
    token_AW: np.ndarray

    def by_pattern(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each pattern with the numbers of its matches, in an order in which they can apply."""
        key_A = (self.turn_A << 32) + self.pattern_A
        order = key_A.argsort()
        key_A = key_A[order]
        changes = (key_A[1:] != key_A[:-1]).nonzero()[0] + 1
        edges = [0, *changes.tolist(), len(order)] if len(order) else []
        for start, stop in itertools.pairwise(edges):
            yield self.pattern_A[order[start]], order[start:stop]


class Matcher:
    """Turns names into `Applications`.

    Attributes:
      patterns: the patterns, in the order of their numbers.
    """

    def __init__(self, syntax: Syntax, alphabet: Alphabet) -> None:
        self._syntax, self._alphabet = syntax, alphabet
        self.patterns = list(syntax.roles)
        self._numbers = {pattern: number for number, pattern in enumerate(self.patterns)}
        self._in_piece = functools.lru_cache(_REMEMBERED)(self._matches_in_piece)

    def __call__(self, symbol_N: np.ndarray, named_N: np.ndarray) -> Applications:
        """The matches in some states. A state whose names are malformed has none."""
        code_N = 2 * symbol_N + named_N
        is_cut_N = (symbol_N != ATOM) & ~named_N
        is_cut_N[0] = True
        cuts = is_cut_N.nonzero()[0]
        has_name = np.logical_or.reduceat(named_N, cuts)[:-1]
        rows = _rows(self._in_piece, code_N, cuts[:-1][has_name], cuts[1:][has_name] + 1)
        if (undecided := rows[:, 1] < 0).any():
            ends = (symbol_N == END).nonzero()[0]
            state_A = ends.searchsorted(rows[:, 2], "right")
            again = np.unique(state_A[undecided])
            starts = np.append(0, ends + 1)[again]
            wholes = _rows(self._matches_in_state, code_N, starts, ends[again] + 1)
            rows = np.concatenate([rows[~np.isin(state_A, again)], wholes])
        return Applications(rows[:, 0], rows[:, 1], rows[:, 2:])

    def _matches_in_piece(self, piece: bytes) -> bytes:
        """Leaves it to the whole state if there may be an error, whose cause can lie further off.

        That is so if a name is left on a keyword that continues a pattern, as `)` does.
        """
        try:
            rows, left = self._matches(piece)
        except (InputError, StepError):
            return _UNDECIDED
        return _UNDECIDED if INNER in left else rows

    def _matches_in_state(self, state: bytes) -> bytes:
        try:
            return self._matches(state)[0]
        except (InputError, StepError):
            return b""

    def _matches(self, run: bytes) -> tuple[bytes, list[int]]:
        """The rows of the matches in a run of codes, and the left side of each unused name."""
        codes = memoryview(run).cast("i")
        places = [i for i, code in enumerate(codes) if code // 2 != END]
        shape = self._alphabet.shape([codes[i] // 2 for i in places])
        named = [at for at, i in enumerate(places) if codes[i] % 2]
        matches, after = find_matches(self._syntax, shape, named)
        rows: list[int] = []
        for turn, (pattern, span, _) in enumerate(matches):
            own = places[span]
            rows += [turn, self._numbers[pattern], *own, *own[-1:] * (_WIDEST - len(own))]
            places[span] = own[:1]
        left = [x.before for x, i in zip(after, places, strict=True) if x and codes[i] % 2]
        return np.array(rows, np.int32).tobytes(), left


def _rows(
    find: Callable[[bytes], bytes], code_N: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """The matches that `find` gives for some runs, with their tokens' places in the whole array."""
    found = list(map(find, runs.keys(code_N, starts, stops)))
    rows = np.frombuffer(b"".join(found), np.int32).reshape(-1, _COLUMNS).astype(np.intp)
    rows[:, 2:] += starts.repeat(runs.sizes_of(found) // len(_UNDECIDED))[:, None]
    return rows
