"""Reads a command into atoms and keywords, from left to right, with no stack and no priorities."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.lexicon import Lexicon
from mirage_jax.grammar.schemas import Keyword
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words

T = TypeVar("T")
Token = Atom | Keyword


def check_length(tokens: int) -> None:
    """Raises if a command of this many tokens is too long."""
    if tokens > limits.MAX_COMMAND_TOKENS:
        raise LimitError(
            f"the command has {tokens:,} tokens, over the limit of {limits.MAX_COMMAND_TOKENS:,}"
        )


def phrases(grammar: Grammar, words: Words) -> Words:
    """Applies the settings, and takes the longest known phrase at each place.

    A known phrase comes back as the grammar spells it, and any other word as it was written.
    """
    lexicon, settings = grammar.lexicon, grammar.settings
    if lexicon.longest == 1 and settings.split == "spaces" and settings.case == "keep":
        return words
    words = settings.part(words)
    keys = settings.comparable(words)
    found: list[str] = []
    at = 0
    while at < len(words):
        candidates = (keys[at : at + length] for length in lexicon.lengths.get(keys[at], ()))
        key = next(filter(lexicon.spellings.__contains__, candidates), ())
        found.append(lexicon.spellings[key] if key else words[at])
        at += len(key) or 1
    return tuple(found)


def unknown_words(grammar: Grammar, words: Words) -> list[str]:
    """The words of a command that have no rule, whether or not the grammar copies them."""
    return [word for word in phrases(grammar, words) if word not in grammar.lexicon.readings]


def insert_joins(
    tokens: Iterable[T], keyword_of: Callable[[T], Keyword | None], join: T
) -> list[T]:
    """Puts `join` wherever a token that takes nothing after it meets one that takes none before."""
    joined: list[T] = []
    closed = False
    for token in tokens:
        keyword = keyword_of(token)
        if closed and not (keyword and keyword.before):
            joined.append(join)
        joined.append(token)
        closed = not (keyword and keyword.after)
    return joined


def as_keyword(token: object) -> Keyword | None:
    """The token if it is a keyword, and None for an atom."""
    return token if isinstance(token, Keyword) else None


def _token(lexicon: Lexicon, phrase: str, earlier: Sequence[Token]) -> Token:
    readings = lexicon.readings.get(phrase)
    if readings is None:
        if lexicon.settings.unknown == "copy":
            return Atom.primitive(phrase, (phrase,))
        [key] = lexicon.settings.comparable((phrase,))
        hint = lexicon.hints.about(key)
        raise InputError(f"unknown word {phrase!r:.100} at position {len(earlier) + 1}{hint}")
    closed = bool(earlier) and (isinstance(earlier[-1], Atom) or not earlier[-1].after)
    reading = readings.get(closed) or readings[not closed]
    return reading if isinstance(reading, Keyword) else Atom.primitive(*reading)


def read_phrases(grammar: Grammar, found: Sequence[str | Atom]) -> list[Token]:
    """Gives each of `phrases` its reading, and inserts the joins. An atom stays as it is."""
    if not found:
        raise InputError("the command is empty")
    check_length(len(found))
    lexicon = grammar.lexicon
    tokens: list[Token] = []
    for phrase in found:
        tokens.append(_token(lexicon, phrase, tokens) if isinstance(phrase, str) else phrase)
    if lexicon.join:
        tokens = insert_joins(tokens, as_keyword, lexicon.join)
        check_length(len(tokens))
    return tokens


def read_command(grammar: Grammar, command: str | Iterable[str]) -> list[Token]:
    """The tokens before the first step. Raises `InputError` for a command that cannot be read."""
    return read_phrases(grammar, phrases(grammar, split_words(command)))
