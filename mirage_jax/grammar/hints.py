"""What to tell someone who wrote a word that the grammar does not know."""

import collections
import difflib
import functools
from collections.abc import Iterable, Mapping

from mirage_jax.grammar.words import Words

_LONGEST_COMPARED = 40  # Characters of a word.
_FEW_WORDS = 100  # Up to here, a word is compared with every known one.
_LEAST_LIKENESS = 0.65  # `rnu` is this like `run`, and `five` is not this like `move`.


def _with_one_deletion(word: str) -> set[str]:
    word = word[:_LONGEST_COMPARED]
    return {word[:i] + word[i + 1 :] for i in range(len(word) + 1)}


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that is most like this one, unless none is much like it."""
    found = difflib.get_close_matches(word[:_LONGEST_COMPARED], known, 1, _LEAST_LIKENESS)
    return found[0] if found else None


class Slips:
    """Finds the known word that is much like a given one, and one typing error from it."""

    def __init__(self, known: Iterable[str]) -> None:
        self._index = {
            x: word for word in sorted(known) for x in _with_one_deletion(word.casefold())
        }

    def meant(self, word: str) -> str | None:
        near = filter(None, map(self._index.get, _with_one_deletion(word.casefold())))
        return min((x for x in near if nearest(word.casefold(), [x.casefold()])), default=None)


class Hints:
    """Finds the known phrase that an unknown word was most likely meant to be."""

    def __init__(self, spellings: Mapping[Words, str]) -> None:
        self._phrases = {word: phrase for key, phrase in spellings.items() for word in key}
        self._phrases |= {key[0]: phrase for key, phrase in spellings.items() if len(key) == 1}
        self._by_case = {word.casefold(): word for word in self._phrases}

    @functools.cached_property
    def _by_deletion(self) -> dict[str, list[str]]:
        """Two words that are one typing error apart are equal after at most one deletion each."""
        index = collections.defaultdict(list)
        for word in self._phrases:
            for shorter in _with_one_deletion(word):
                index[shorter].append(word)
        return index

    def about(self, word: str) -> str:
        """The end of a message about `word`, which is empty if nothing known is near it."""
        if word in self._phrases:
            return f"; it is known only as part of a phrase, such as {self._phrases[word]!r}"
        if same := self._by_case.get(word.casefold()):
            return f"; it differs from {same!r} only in letter case"
        if len(self._phrases) <= _FEW_WORDS:
            near = list(self._phrases)
        else:
            found = {x for key in _with_one_deletion(word) for x in self._by_deletion.get(key, ())}
            near = sorted(found)[:_FEW_WORDS]
        closest = nearest(word, near)
        return f"; the nearest known word is {closest!r}" if closest else ""
