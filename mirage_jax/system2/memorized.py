"""Drops the rules that explain nothing, and those that only store one pair's output.

A pair is memorized if the rules that no other explained pair uses hold more than half of its
actions, or if one such rule holds actions and spells out most of a long command. A word or a short
phrase that stands alone is a definition. Definitions count only beside pairs that compose, or if
the data is a short list of words.
"""

import collections
import functools
import itertools
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.fit import Checker, Fit

_LONGEST_WORD_LIST = 16
_SHORT_PHRASE = 2  # In words. A phrase is also short if several pairs share one that is as long.

_Name = str | tuple[str, int, tuple[str, ...], int]
"""Names a rule by its left side: a primitive's phrase, or the parts of a schema's pattern."""


class _Rule(NamedTuple):
    """The number of words on a rule's left side, and of literal actions on its right."""

    words: int
    actions: int


class _Explained(NamedTuple):
    """A pair that the grammar explains, as the grammar reads it, and the rules that it uses."""

    phrases: Words
    actions: Words
    rules: tuple[_Name, ...]

    @property
    def is_definition(self) -> bool:
        return len(self.phrases) == 1 and self.rules == self.phrases


def _name(schema: Schema) -> _Name:
    return schema.modifier, schema.before, schema.followed_by, schema.after


def _rules(grammar: Grammar) -> dict[_Name, _Rule]:
    key, spelling = grammar.lexicon.key, grammar.lexicon.spelling
    rules: dict[_Name, _Rule] = {
        spelling(phrase): _Rule(len(key(phrase)), len(actions))
        for phrase, actions in grammar.primitives.items()
    }
    for schema in grammar.schemas:
        words = key(" ".join(schema.pattern.literals))
        rules[_name(schema)] = _Rule(len(words), len(schema.template.literals))
    return rules


def _explained(
    grammar: Grammar, pairs: Iterable[Pair], rules: Container[_Name]
) -> Iterator[_Explained | None]:
    """What is known of each pair, or None for one that the grammar does not explain."""
    checker = Checker(grammar)
    schemas_of = functools.cache(lambda recipe: tuple(map(_name, recipe.schemas)))
    for pair in pairs:
        if found := checker.explain(pair):
            phrases, recipe = found
            # A copied word is an atom without a rule.
            primitives = filter(rules.__contains__, map(phrases.__getitem__, recipe.atoms))
            yield _Explained(phrases, pair.actions, (*primitives, *schemas_of(recipe)))
        else:
            yield None


def _memorized(
    grammar: Grammar, explained: set[_Explained], learned: dict[_Name, _Rule]
) -> set[_Explained]:
    uses = collections.Counter(itertools.chain.from_iterable(set(x.rules) for x in explained))
    private = {name: rule for name, rule in learned.items() if uses[name] == 1}
    shared = (x.words for name, x in learned.items() if uses[name] > 1 and isinstance(name, str))
    short = max([_SHORT_PHRASE, *shared])

    def is_memorized(pair: _Explained) -> bool:
        own = [private[name] for name in pair.rules if name in private]
        if pair.is_definition:
            return own[0].words > short
        words = len(grammar.lexicon.key(" ".join(pair.phrases)))
        spelled_out = any(rule.actions and rule.words > max(short, words / 2) for rule in own)
        return spelled_out or 2 * sum(rule.actions for rule in own) > len(pair.actions)

    suspects = (pair for pair in explained if not private.keys().isdisjoint(pair.rules))
    return set(filter(is_memorized, suspects))


def _is_word_list(pairs: Iterable[Pair]) -> bool:
    distinct = set(pairs)
    return len(distinct) <= _LONGEST_WORD_LIST and all(len(x.command) == 1 for x in distinct)


def without_memorized(
    grammar: Grammar, pairs: Sequence[Pair], start_from: Grammar | None = None
) -> tuple[Grammar, Fit]:
    """The rules worth keeping, with their fit. No rule of `start_from` is dropped."""
    start_from, spelling = start_from or Grammar({}), grammar.lexicon.spelling
    given = {*map(spelling, start_from.primitives), *map(_name, start_from.schemas)}
    rules = _rules(grammar)
    found = list(_explained(grammar, pairs, rules))

    explained = set(filter(None, found))
    learned = {name: rule for name, rule in rules.items() if name not in given}
    kept = explained - _memorized(grammar, explained, learned)
    composes = start_from.schemas or not all(pair.is_definition for pair in kept)
    if not (composes or (all(found) and _is_word_list(pairs))):
        kept = set()
    names = given.union(*(pair.rules for pair in kept))
    pruned = Grammar(
        {phrase: x for phrase, x in grammar.primitives.items() if spelling(phrase) in names},
        tuple(schema for schema in grammar.schemas if _name(schema) in names),
        grammar.settings,
    )

    # A kept pair has all its rules still. Any other may now be read in another way.
    missed = [pair for pair, x in zip(pairs, found, strict=True) if x not in kept]
    if pruned != grammar or len(kept) < len(explained):
        missed = list(itertools.filterfalse(Checker(pruned).explain, missed))
    return pruned, Fit(len(pairs), tuple(missed))
