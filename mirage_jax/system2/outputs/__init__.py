"""Other ways to read the outputs, with which an unchanged search learns grammars of format 4.

A *reading* makes the pairs plainer, and turns the grammar that is found for them into one for the
pairs as they were given. "whole" takes off the rule for the whole command, and "glue" cuts the
actions into pieces. From `capital of texas -> answer(capital(texas))`, the two leave the output
`capital ( texas )`.
"""

import dataclasses
import functools
from collections import Counter
from collections.abc import Collection, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings
from mirage_jax.system2.outputs import pieces, spacing, whole
from mirage_jax.system2.outputs.pieces import Pieces
from mirage_jax.system2.search import given_rules, tuning
from mirage_jax.system2.search.readings import varied

GLUE, WHOLE = SWITCHES = ("glue", "whole")

_LOOKED_AT = 300  # The pairs from which the readings are chosen.
_LONGEST_LOOKED_AT = 500  # In characters. Longer outputs would take time, and show nothing more.
_FEWEST_SAVED = 3  # Cutting must save this many actions, since fewer may look alike by luck.


@dataclasses.dataclass(frozen=True)
class Reading:
    """One way to read the outputs of some pairs.

    Attributes:
      given_pairs: the pairs as they were given.
      given: the rules that were given.
      split: the setting `@split` that suits the commands best.
      whole: the cases of the rule for the whole command that is taken off, if any is.
      glue: how the actions are cut: "pieces", "characters", or not at all.
    """

    given_pairs: Sequence[Pair]
    given: Grammar
    split: str
    whole: Sequence[Schema] = ()
    glue: str | None = None

    @property
    def names(self) -> list[str]:
        """The switches that it needs."""
        return [GLUE] * bool(self.glue) + [WHOLE] * (self.whole != self.given.lexicon.whole)

    @property
    def without(self) -> list[str]:
        """The switches that its search must turn off. A slice of pieces is no slice of actions."""
        return ["slices"] * bool(self.glue)

    @property
    def bits(self) -> float:
        """What a rule for the whole command adds to the cost of a grammar."""
        return tuning.ODDITY * sum(len(pieces.of_template(x.template)) for x in self.whole)

    @functools.cached_property
    def inner_pairs(self) -> Sequence[Pair]:
        return whole.without(self.whole, self.given_pairs) if self.whole else self.given_pairs

    @functools.cached_property
    def cut(self) -> dict[Pair, Pieces]:
        """The pieces of each of the `inner_pairs`."""
        pairs = varied(self.inner_pairs, len(self.inner_pairs))
        if self.glue == "characters":
            part = Settings(split="characters").part
            return {x: tuple(pieces.spaced(map(part, zip(x.actions)))) for x in pairs}
        return dict(zip(pairs, pieces.cut(pairs, self.given, self.split == "spaces"), strict=True))

    @property
    def pairs(self) -> Sequence[Pair]:
        """The pairs for the search."""
        if not self.glue:
            return self.inner_pairs
        new = {x: Pair(x.command, spacing.without_spaces(own)) for x, own in self.cut.items()}
        return [new[pair] for pair in self.inner_pairs]

    @functools.cached_property
    def _inner_given(self) -> Grammar:
        schemas = (schema for schema in self.given.schemas if not schema.is_whole)
        return dataclasses.replace(self.given, schemas=tuple(schemas))

    @property
    def start(self) -> Grammar:
        """The given rules for the search."""
        start = self._inner_given
        if not self.glue:
            return start
        kept = {x for own in self.cut.values() for x in own}
        primitives = {x: pieces.of_template(y, kept).literals for x, y in start.primitives.items()}
        schemas = (x._replace(template=pieces.of_template(x.template, kept)) for x in start.schemas)
        return dataclasses.replace(start, primitives=primitives, schemas=tuple(schemas))

    def grammar(self, found: Grammar) -> Grammar:
        """The grammar for the given pairs, from the one that the search `found`."""
        if self.glue:
            cut = ((pair.command, own) for pair, own in self.cut.items())
            found = spacing.with_glue(found, cut, self.given)
            found = given_rules.restored(found, self._inner_given)
        return found.with_schemas(*self.whole) if self.whole else found

    def vocabularies(self) -> tuple[Counter[str], Counter[str]]:
        """How many pairs have each action, and each piece, that is neither copied nor computed."""
        part = Settings(split="characters" if self.glue == "characters" else "punctuation").part
        actions, parts = Counter[str](), Counter[str]()
        for pair, own in self.cut.items():
            copied = {pieces.SPACE, *pair.command, *part(pair.command)}
            computes = any(map(_is_number, copied))
            actions.update(x for x in {*pair.actions} - copied if not _is_number(x))
            parts.update(x for x in {*own} - copied if not (computes and _is_number(x)))
        return actions, parts


def _is_number(action: str) -> bool:
    return action.removeprefix("-").isdecimal()


def _is_much_smaller(parts: Counter[str], actions: Counter[str]) -> bool:
    """Whether cutting halves the actions that it touches, or those that only one pair has."""
    new, gone = parts.keys() - actions.keys(), actions.keys() - parts.keys()
    new_once, gone_once = sum(parts[x] == 1 for x in new), sum(actions[x] == 1 for x in gone)
    return 2 * len(new) <= len(gone) or max(2 * new_once, tuning.OPEN_VOCABULARY) <= gone_once


def _with_glue(plain: Reading, cutting: Reading) -> list[Reading]:
    """A plain reading and, if that leaves fewer actions to be learned, one that cuts.

    It goes first if it leaves far fewer, or if a given rule has glue. Where commands are read by
    characters, the outputs may be too.
    """
    has_glue = any(x.template.has_glue for x in plain.start.schemas)
    by_characters = dataclasses.replace(cutting, glue="characters")
    found = [plain]
    for reading in (cutting, by_characters) if plain.split == "characters" else (cutting,):
        actions, parts = reading.vocabularies()
        is_smaller = len(parts) <= len(actions) - _FEWEST_SAVED
        if has_glue or (is_smaller and _is_much_smaller(parts, actions)):
            return [reading, plain]
        found += [reading] * (is_smaller and not found[1:])
    return found


def readings(
    pairs: Sequence[Pair], given: Grammar, split: str, without: Collection[str] = ()
) -> list[Reading]:
    """The readings that are worth a search, the likeliest first. The plain one is among them."""
    short = [x for x in varied(pairs, _LOOKED_AT) if sum(map(len, x.actions)) <= _LONGEST_LOOKED_AT]
    plain = Reading(short, given, split, given.lexicon.whole)
    cutting = dataclasses.replace(plain, glue="pieces")
    found = [plain] if GLUE in without else _with_glue(plain, cutting)
    if WHOLE not in without and not plain.whole and (rule := whole.guess(cutting.cut.values())):
        inner = [dataclasses.replace(x, whole=[rule]) for x in (plain, cutting)]
        best = max(_with_glue(*inner), key=lambda x: bool(x.glue)) if found[1:] else inner[0]
        found.insert(0 if whole.is_evident(rule, varied(pairs, len(pairs))) else 1, best)
    return [dataclasses.replace(reading, given_pairs=pairs) for reading in found]
