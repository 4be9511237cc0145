"""Lets a search try the grammars that a function of the user's suggests."""

import functools
import random
from collections.abc import Callable, Iterable, Iterator

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.search import hypothesis
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis

Proposer = Callable[[Grammar, Pair, random.Random], Iterable[Grammar]]
"""Suggests grammars to try, given the present one and a pair that it usually gets wrong."""


def for_search(proposer: Proposer) -> hypothesis.Proposer:
    """The same proposer, on the quick form in which a search holds a grammar."""
    as_grammar = functools.lru_cache(maxsize=1)(Hypothesis.grammar)

    def propose(present: Hypothesis, example: Example, rng: random.Random) -> Iterator[Hypothesis]:
        pair = Pair(example.command, present.alphabet.decode(example.target))
        for grammar in proposer(as_grammar(present), pair, rng):
            arguments.check(Grammar, proposal=grammar)
            yield Hypothesis.of(grammar, present.alphabet)

    return propose
