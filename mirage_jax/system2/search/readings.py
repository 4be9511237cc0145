"""The settings under which the miner may read the commands, the most promising first."""

import collections
import copy
import dataclasses
import itertools
from collections.abc import Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import SETTING_VALUES, Settings, Words, split_words
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import spread

_WORDS_PER_ACTION = 4  # So many words for each action are hardly synonyms.


class Reading:
    """Some settings, applied to the words of the pairs.

    Attributes:
      vocabulary: how many distinct words the commands then have, apart from actions and numerals.
      respelled: the actions that some command has with other capitals, so they cannot be copied.
    """

    def __init__(self, settings: Settings, words: Words, actions: set[str]) -> None:
        self.settings = settings
        pieces = tuple(dict.fromkeys(settings.part(words)))
        keys = settings.comparable(pieces)
        spellings = collections.Counter(keys)
        # A word that is copied to the output must keep its spelling.
        self._kept = {
            k: x for k, x in zip(keys, pieces, strict=True) if x in actions and spellings[k] == 1
        }
        self.vocabulary = sum(not (key in self._kept or key.isdecimal()) for key in spellings)
        self._words = {word: self._apply((word,)) for word in words}
        changed = {k for k, x in zip(keys, pieces, strict=True) if x != self._kept.get(k, k)}
        self.respelled = changed & actions

    def _apply(self, words: Words) -> Words:
        keys = self.settings.comparable(self.settings.part(words))
        return tuple(self._kept.get(key, key) for key in keys)

    def phrase(self, phrase: str) -> str:
        return " ".join(self._apply(split_words(phrase)))

    def pairs(self, pairs: Sequence[Pair]) -> Sequence[Pair]:
        if all(pieces == (word,) for word, pieces in self._words.items()):
            return pairs
        commands = (itertools.chain(*map(self._words.__getitem__, x.command)) for x in pairs)
        return [Pair(tuple(c), pair.actions) for c, pair in zip(commands, pairs, strict=True)]


def varied(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Some distinct pairs of all lengths, which do not depend on the order of the given ones."""
    distinct = {(len(pair.command), pair.command, pair.actions): pair for pair in pairs}
    return [distinct[key] for key in spread(sorted(distinct), count)]


def _copying(reading: Reading, pairs: Sequence[Pair], actions: set[str]) -> Reading | None:
    """The reading under `@unknown copy`, if most commands have a rare word that no output shows.

    Such a word is an argument that some rule drops, as the name in `ada : 7 -> 7` is. It cannot
    stand for an action of its own if the outputs have far fewer actions than there are such words.
    """
    settings = reading.settings
    if settings.unknown == "copy" or reading.vocabulary < tuning.OPEN_VOCABULARY:
        return None
    sample = reading.pairs(varied(pairs, tuning.CHECKED))
    counts = collections.Counter(x for pair in sample if pair.command[1:] for x in {*pair.command})
    unseen = (word for word in counts if not (word in actions or word.isdecimal()))
    rare = {word for word in unseen if counts[word] * tuning.OPEN_VOCABULARY <= len(sample)}
    uncopied = {x for pair in sample for x in pair.actions if x not in pair.command}
    having = sum(not rare.isdisjoint(pair.command) for pair in sample)
    is_open = len(rare) >= max(tuning.OPEN_VOCABULARY, _WORDS_PER_ACTION * len(uncopied))
    if not is_open or having < tuning.CLOSE * len(sample):
        return None
    new = copy.copy(reading)
    new.settings = dataclasses.replace(settings, unknown="copy")
    if sum(counts[word] == 1 for word in rare) > tuning.CLOSE * len(rare):
        new.vocabulary -= len(rare)  # No rule could be learned for them.
    return new


def _options(name: str, chosen: str | None, start: Settings) -> Sequence[str]:
    if chosen is not None:
        return [chosen]
    kept, options = getattr(start, name), SETTING_VALUES[name]
    return options if kept == options[0] else [kept]


def readings(
    pairs: Sequence[Pair], start: Grammar, split: str | None, case: str | None
) -> list[Reading]:
    """The readings worth a search, by the size of their vocabulary.

    A setting that was neither chosen nor in `start` is worth one only if it leaves fewer words to
    be learned than a plainer setting does. Characters are tried only if most commands have no
    space.
    """
    words = tuple(dict.fromkeys(word for pair in pairs for word in pair.command))
    actions = {action for pair in pairs for action in pair.actions}
    splits = _options("split", split, start.settings)
    if splits[1:] and 2 * sum(len(pair.command) == 1 for pair in pairs) <= len(pairs):
        splits = splits[:-1]
    found: list[Reading] = []
    for values in itertools.product(splits, _options("case", case, start.settings)):
        settings = dataclasses.replace(start.settings, split=values[0], case=values[1])
        try:
            dataclasses.replace(start, settings=settings)
        except InputError:  # Two of the given rules would then have one phrase.
            if not found:
                raise
            continue
        reading = Reading(settings, words, actions)
        plainer = [x for x in found if x.settings.case in (settings.case, "keep")]
        options = filter(None, (reading, _copying(reading, pairs, actions)))
        found += [x for x in options if all(x.vocabulary < other.vocabulary for other in plainer)]
    return sorted(found, key=lambda reading: reading.vocabulary)
