"""Turns a command into a grammar's tokens: known words, with the join written out."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.types import JOIN, Grammar, Schema, Words, split_words

T = TypeVar("T")


def insert_joins(tokens: Sequence[T], schema_of: Callable[[T], Schema | None], join: T) -> list[T]:
    """Puts `join` wherever a token that takes nothing after it meets one that takes none before."""
    joined: list[T] = []
    closed = False
    for token in tokens:
        schema = schema_of(token)
        if closed and not (schema and schema.before):
            joined.append(join)
        joined.append(token)
        closed = not (schema and schema.after)
    return joined


def _unknown_word(grammar: Grammar, word: str, position: int) -> InputError:
    known = [*grammar.primitives, *filter(None, grammar.by_modifier)]
    message = f"unknown word {word!r} at position {position}"
    if same := [other for other in known if other.casefold() == word.casefold()]:
        return InputError(f"{message}; it differs from {same[0]!r} only in letter case")
    if nearest := difflib.get_close_matches(word[:100], known, n=1, cutoff=0):
        message += f"; the nearest known word is {nearest[0]!r}"
    return InputError(message)


def check_length(tokens: int) -> None:
    """Raises if a command of this many tokens is too long."""
    if tokens > limits.MAX_COMMAND_TOKENS:
        raise LimitError(
            f"the command has {tokens:,} tokens, over the limit of {limits.MAX_COMMAND_TOKENS:,}"
        )


def tokenize(grammar: Grammar, command: str | Iterable[str]) -> Words:
    """Checks a command's words against a grammar and inserts its joins."""
    words = split_words(command)
    if not words:
        raise InputError("the command is empty")
    check_length(len(words))
    schemas = grammar.by_modifier
    for position, word in enumerate(words, 1):
        if word not in grammar.primitives and word not in schemas:
            raise _unknown_word(grammar, word, position)
    if JOIN in schemas:
        words = tuple(insert_joins(words, schemas.get, JOIN))
        check_length(len(words))
    return words
