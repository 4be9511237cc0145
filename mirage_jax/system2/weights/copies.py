"""Which words a grammar may copy without a doubt, although no training pair has them."""

import collections
import re
from collections.abc import Iterable, Mapping

from mirage_jax.grammar import hints
from mirage_jax.system2.weights.facts import Copied
from mirage_jax.system2.weights.quick import QuickGrammar

_OPEN_CLASS = 3  # Words that were copied only once, from which more such words are expected.


def _form(word: str) -> str:
    """What words of one sort share: `9` for numerals, `Aa` for names, `a9` for `x12`."""
    kinds = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))


class Copies:
    """Judges the words that a grammar copies, by what its evidence says of them."""

    def __init__(self, quick: QuickGrammar, facts: Iterable[Copied]) -> None:
        facts = list(facts)
        self._forms = {form for fact in facts for form in fact.forms}
        self._words = {word for fact in facts for word in fact.words}
        self._slips = hints.Slips(x for x in quick.known_words if x.isalpha())

    def doubt(self, word: str) -> str | None:
        """Why a copied word may not be meant as one."""
        if word in self._words:
            return None
        if word.isalpha() and (meant := self._slips.meant(word)):
            return (
                f"{word!r:.100} has no rule and is copied, but it may be a typo for {meant!r:.100}."
            )
        if _form(word) in self._forms:
            return None
        return (
            f"{word!r:.100} has no rule and is copied, but it is unlike the words that the "
            "training pairs copy."
        )


def copied(quick: QuickGrammar, counts: Mapping[str, int]) -> Copied:
    """The fact for some copied words, given how many pairs have each.

    It lists only those words that would otherwise be in doubt.
    """
    new = collections.Counter(_form(x) for x, n in counts.items() if n == 1 or "9" in _form(x))
    forms = tuple(sorted(form for form, count in new.items() if count >= _OPEN_CLASS))
    judge = Copies(quick, [Copied(forms, ())])
    return Copied(forms, tuple(sorted(filter(judge.doubt, counts))))
