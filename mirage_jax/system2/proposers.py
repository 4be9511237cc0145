"""Lets a search try the grammars that a function of the user's suggests."""

import functools
import random
from collections.abc import Callable, Iterable, Iterator

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.search import hypothesis
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis

Proposer = Callable[[Grammar, Pair, random.Random], Iterable[Grammar]]
"""Suggests grammars to try, given the present one and a pair that it usually gets wrong."""


def check_searchable(grammar: Grammar) -> None:
    """Raises if a search cannot go on from a grammar that a user gave it."""
    if grammar.lexicon.whole:
        raise InputError(
            "the miner cannot go on from a grammar that has a rule for the whole command; leave "
            "that rule out, and take what it adds off the outputs"
        )


def for_search(proposer: Proposer) -> hypothesis.Proposer:
    """The same proposer, on the quick form in which a search holds a grammar."""
    as_grammar = functools.lru_cache(maxsize=1)(Hypothesis.grammar)

    def propose(present: Hypothesis, example: Example, rng: random.Random) -> Iterator[Hypothesis]:
        pair = Pair(example.command, present.alphabet.decode(example.target))
        for grammar in proposer(as_grammar(present), pair, rng):
            arguments.check(Grammar, proposal=grammar)
            check_searchable(grammar)
            yield Hypothesis.of(grammar, present.alphabet)

    return propose
