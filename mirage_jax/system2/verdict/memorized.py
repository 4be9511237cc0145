"""Drops the rules that explain nothing, and those that only store one pair's output.

A pair is memorized if the rules that no other explained pair uses hold more than half of its
actions, or if one such rule holds actions and spells out most of a long command. The cell of a
table is no such rule if most other cells of its table serve several pairs. A word or a short phrase
that stands alone is a definition. Definitions count only beside pairs that compose, or if the data
is a short list of words. An action that glue has made counts as the pieces that were glued.
"""

import collections
import dataclasses
import itertools
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.glue import Glue
from mirage_jax.grammar.rules import WHOLE_PATTERN, Rule
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.search.tuning import SHORT_PHRASE
from mirage_jax.system2.verdict.support import Support, Use

_LONGEST_WORD_LIST = 16


class _Size(NamedTuple):
    """What a rule spells out: the words on its left side, and the actions on its right.

    `seams` is the number of places at which its glue makes one action of two.
    """

    words: int
    actions: int
    is_primitive: bool
    seams: int = 0


def _sizes(support: Support) -> dict[Use, _Size]:
    grammar, key = support.grammar, support.grammar.lexicon.key
    sizes = {
        support.use_of(phrase): _Size(len(key(phrase)), len(actions), True)
        for phrase, actions in grammar.primitives.items()
    }
    for schema in grammar.schemas:
        words = key(" ".join(schema.left_side.literals))
        glues = [part for part in schema.template if isinstance(part, Glue)]
        actions = len(schema.template.literals) + len([*schema.template.formulas])
        actions += sum(len(glue.pieces) - len(glue.values) for glue in glues)
        seams = sum(len(glue.pieces) - 1 for glue in glues)
        sizes[support.use_of(schema)] = _Size(len(words), actions, False, seams)
    return sizes


def _is_definition(uses: Collection[Use], sizes: dict[Use, _Size]) -> bool:
    """Whether a command is one primitive. A rule for the whole command may follow it."""
    uses = [x for x in uses if getattr(x, "pattern", x) != WHOLE_PATTERN]
    return len(uses) == 1 and all(x in sizes and sizes[x].is_primitive for x in uses)


def _memorized(support: Support, sizes: dict[Use, _Size], given: set[Use]) -> set[Pair]:
    learned = {use: size for use, size in sizes.items() if use not in given}
    counts = collections.Counter(itertools.chain.from_iterable(support.uses.values()))
    lead: dict[object, int] = collections.Counter()  # Of a table's shared cells over its others.
    for case in (use for use in learned if isinstance(use, Rule)):
        lead[case.pattern] += (counts[case] > 1) - (counts[case] == 1)
    private = {
        use: size
        for use, size in learned.items()
        if counts[use] == 1 and not (isinstance(use, Rule) and lead[use.pattern] > 0)
    }
    shared = (x.words for use, x in learned.items() if counts[use] > 1 and x.is_primitive)
    short = max([SHORT_PHRASE, *shared])  # A phrase that several pairs use shows what is short.

    def is_memorized(pair: Pair, uses: frozenset[Use]) -> bool:
        own = [private[use] for use in uses if use in private]
        if _is_definition(uses, learned):
            return any(x.words > short for x in own)
        words = support.grammar.settings.part(pair.command)
        spelled_out = any(x.actions and x.words > max(short, len(words) / 2) for x in own)
        pieces = len(pair.actions) + sum(sizes[use].seams for use in uses if use in sizes)
        return spelled_out or 2 * sum(x.actions for x in own) > pieces

    suspects = (x for x in support.uses.items() if not private.keys().isdisjoint(x[1]))
    return {pair for pair, uses in suspects if is_memorized(pair, uses)}


def _is_word_list(pairs: Iterable[Pair]) -> bool:
    distinct = set(pairs)
    return len(distinct) <= _LONGEST_WORD_LIST and all(len(x.command) == 1 for x in distinct)


def _cited(support: Support) -> set[Use]:
    """The words that stand alone in a pair that has their actions among others.

    Such a pair, as `ball -> LAMBDA a . ball ( a )`, is missed, but may be all that shows the word.
    """
    values = {support.use_of(x): set(own) for x, own in support.grammar.primitives.items() if own}
    lone = (x for x in support.fit.unexplained if not x.command[1:])
    found = ((support.use_of(pair.command[0]), pair.actions) for pair in lone)
    return {word for word, actions in found if word in values and values[word] <= set(actions)}


def _with_only(support: Support, kept: set[Use]) -> Grammar:
    """The grammar without its other rules, and without the cases that then test an empty class."""
    grammar = support.grammar
    primitives = {x: y for x, y in grammar.primitives.items() if support.use_of(x) in kept}
    members = {name: [x for x in own if x in primitives] for name, own in grammar.classes.items()}
    classes = {name: tuple(words) for name, words in members.items() if words}
    schemas = (
        schema
        for schema in grammar.schemas
        if support.use_of(schema) in kept
        and classes.keys() >= {*schema.classes, *(x.word_class for x in schema.conditions)} - {""}
    )
    keywords = tuple(classes.keys() & grammar.settings.keywords)
    settings = dataclasses.replace(grammar.settings, keywords=keywords)
    return Grammar(primitives, tuple(schemas), settings, classes)


def without_memorized(
    grammar: Grammar, pairs: Sequence[Pair], start_from: Grammar | None = None
) -> Support:
    """The support for the rules that are worth keeping. No rule of `start_from` is dropped."""
    support, start_from = Support(grammar, pairs), start_from or Grammar({})
    given = {
        *map(support.use_of, start_from.primitives),
        *map(support.use_of, start_from.schemas),
    }
    sizes = _sizes(support)
    memorized = _memorized(support, sizes, given)
    kept = [uses for pair, uses in support.uses.items() if pair not in memorized]
    if start_from.schemas or not all(_is_definition(uses, sizes) for uses in kept):
        given |= _cited(support)
    elif support.fit.unexplained or not _is_word_list(pairs):
        kept = []
    pruned = _with_only(support, given.union(*kept))
    return support if pruned == grammar else Support(pruned, pairs)
