"""The names under which results are remembered: `#1`, `#2` and so on."""

import itertools
import re
from collections.abc import Container, Iterable, Mapping

from mirage_jax.errors import InputError
from mirage_jax.grammar import tokens
from mirage_jax.grammar.reader import Spoken
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import split_words

_WHOLE_WORD = re.compile(r"(?<!\S)(#+[0-9]+)(?!\S)")
_ANYWHERE = re.compile(r"(#+[0-9]+)")


def _pattern(grammar: Grammar) -> re.Pattern[str]:
    """Where a grammar splits words, a placeholder need not stand between spaces: `(#1)`."""
    return _WHOLE_WORD if grammar.settings.split == "spaces" else _ANYWHERE


def lookalikes(grammar: Grammar, atoms: Iterable[Atom]) -> set[str]:
    """The words of the grammar and of some primitives that could be taken for placeholders."""
    words = [*grammar.lexicon.with_hash_sign, *(x.name for x in atoms if x.schema is None)]
    return set(_pattern(grammar).findall(" ".join(words)) if words else ())


def name(number: int, taken: Container[str]) -> str:
    """The placeholder of a result. It gets more `#` signs for as long as it is taken."""
    placeholder = f"#{number}"
    while placeholder in taken:
        placeholder = "#" + placeholder
    return placeholder


def read(
    grammar: Grammar, text: str | Iterable[str], memory: Mapping[str, Atom], words: Container[str]
) -> list[tokens.Token]:
    """Reads a command that may use placeholders. They are found before the settings apply.

    Args:
      grammar: the grammar in force.
      text: the command.
      memory: the results so far, by their placeholders.
      words: the `lookalikes`, which are read as ordinary words.
    """
    pieces = _pattern(grammar).split(" ".join(split_words(text)))
    for placeholder in pieces[1::2]:
        if placeholder not in memory and placeholder not in words:
            raise InputError(f"the memory has no placeholder {placeholder!r:.40}")
    found: list[str | Spoken | Atom] = []
    for remembered, run in itertools.groupby(pieces, key=memory.__contains__):
        if remembered:
            found += map(memory.__getitem__, run)
        else:
            found += tokens.phrases(grammar, split_words("".join(run)))
    return tokens.read_phrases(grammar, found)
