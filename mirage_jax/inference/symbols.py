"""Shapes as numbers, which is how the loop holds them in arrays."""

from collections.abc import Iterable

import numpy as np

from mirage_jax.grammar.lexicon import Lexicon
from mirage_jax.grammar.matches import Shape

ATOM, END = 0, 1
"""The symbol of every atom, and the symbol that closes each state."""

SYMBOL = np.dtype(np.int32)

Symbols = tuple[int, ...]
"""A shape with a number for each token, and without `END`."""


class Alphabet:
    """Gives each keyword of a grammar a symbol.

    Attributes:
      keywords: the keyword of each symbol, or None.
      of_role: the symbol of each role that the reader gives to a phrase. An atom has the role None.
      join: the symbol of the join, or -1 if the grammar has none.
    """

    def __init__(self, lexicon: Lexicon) -> None:
        self.keywords = (None, None, *lexicon.keywords)
        roles = enumerate(lexicon.keyword_of, END + 1)
        self.of_role = {None: ATOM} | {role: symbol for symbol, role in roles}
        self.join = self.of_role[lexicon.syntax.join] if lexicon.syntax.join else -1

    def symbols(self, shape: Shape) -> Symbols:
        return tuple([self.of_role[keyword and keyword[:3]] for keyword in shape])  # type: ignore[index]

    def shape(self, symbols: Iterable[int]) -> Shape:
        return tuple(map(self.keywords.__getitem__, symbols))
