"""Reads a command into atoms and keywords, and applies matches to them."""

import dataclasses
from collections.abc import Iterable, Sequence

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.cases import apply_cases, finished
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.lexicon import Lexicon
from mirage_jax.grammar.matches import Match, Shape, reduce
from mirage_jax.grammar.reader import JOIN, Spoken
from mirage_jax.grammar.rules import Pattern
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words


@dataclasses.dataclass(frozen=True, slots=True)
class ClassKeyword:
    """A keyword that has class words, as a command says it.

    Attributes:
      modifier: its words in the command, such as `was given`.
      keyword: the keyword that they match, such as `was @dative`.
      words: its class words, as primitives.
    """

    modifier: str
    keyword: Keyword
    words: tuple[Atom, ...]


Token = Atom | Keyword | ClassKeyword


def check_length(tokens: int) -> None:
    """Raises if a command of this many tokens is too long."""
    if tokens > limits.MAX_COMMAND_TOKENS:
        raise LimitError(
            f"the command has {tokens:,} tokens, over the limit of {limits.MAX_COMMAND_TOKENS:,}"
        )


def phrases(grammar: Grammar, words: Words) -> tuple[str | Spoken, ...]:
    """Applies the settings, and takes the longest known phrase at each place.

    A known phrase comes back as the grammar spells it, and any other word as it was written.
    """
    words = grammar.settings.part(words)
    keys = grammar.settings.comparable(words)
    return grammar.lexicon.reader.phrases(keys, None if keys is words else words)


def unknown_words(grammar: Grammar, words: Words) -> list[str]:
    """The words of a command that have no rule, whether or not the grammar copies them."""
    known = grammar.lexicon.readings
    return [x for x in phrases(grammar, words) if isinstance(x, str) and x not in known]


def as_keyword(token: object) -> Keyword | None:
    """The keyword that a token is, or None for an atom."""
    if isinstance(token, Keyword):
        return token
    return token.keyword if isinstance(token, ClassKeyword) else None


def shape_of(tokens: Iterable[object]) -> Shape:
    return tuple([None if type(token) is Atom else as_keyword(token) for token in tokens])


def class_words(token: object) -> tuple[Atom, ...]:
    return token.words if isinstance(token, ClassKeyword) else ()


def atom_of(lexicon: Lexicon, phrase: str | Spoken, position: int = 1) -> Atom:
    """A phrase that is no keyword. Raises `InputError` if the grammar gives it no actions."""
    if isinstance(phrase, Spoken):
        if phrase.phrase not in lexicon.readings:
            raise InputError(
                f"{str(phrase)!r:.100} at position {position} is a word of the keyword class "
                f"{phrase.phrase[0]}, and no pattern has that class with the words beside it"
            )
        pattern: Pattern = lexicon.readings[phrase.phrase][False, False]  # type: ignore[assignment]
        return apply_cases(lexicon.cases[pattern], _class_words(lexicon, phrase), str(phrase))
    if primitive := lexicon.primitives.get(phrase):
        return Atom.primitive(*primitive)
    if lexicon.settings.copies(phrase):
        return Atom.primitive(phrase, (phrase,))
    [key] = lexicon.settings.comparable((phrase,))
    hint = lexicon.hints.about(key)
    raise InputError(f"unknown word {phrase!r:.100} at position {position}{hint}")


def _class_words(lexicon: Lexicon, spoken: Spoken) -> tuple[Atom, ...]:
    return tuple([Atom.primitive(*lexicon.class_words[word]) for word in spoken.words])


def read_phrases(grammar: Grammar, found: Sequence[str | Spoken | Atom]) -> list[Token]:
    """Gives each of `phrases` its role, and inserts the joins. An atom stays as it is."""
    if not found:
        raise InputError("the command is empty")
    check_length(len(found))
    lexicon, position = grammar.lexicon, 0
    tokens: list[Token] = []
    for role, phrase in lexicon.reader.roles(found):
        position += phrase is not JOIN
        if not role:
            is_read = isinstance(phrase, Atom)
            tokens.append(phrase if is_read else atom_of(lexicon, phrase, position))
        elif isinstance(phrase, Spoken):
            words = _class_words(lexicon, phrase)
            tokens.append(ClassKeyword(str(phrase), lexicon.keyword_of[role], words))
        else:
            tokens.append(lexicon.keyword_of[role])
    check_length(len(tokens))
    return tokens


def read_command(grammar: Grammar, command: str | Iterable[str]) -> list[Token]:
    """The tokens before the first step. Raises `InputError` for a command that cannot be read."""
    return read_phrases(grammar, phrases(grammar, split_words(command)))


def evaluate(grammar: Grammar, tokens: Iterable[Token], matches: Iterable[Match]) -> list[Atom]:
    """The atoms of the answer, after all matches. Raises `InputError` if a rule fails."""
    cases, words = grammar.lexicon.cases, class_words if grammar.settings.keywords else None
    left = reduce(tokens, matches, lambda pattern, own: apply_cases(cases[pattern], own), words)
    return finished(grammar.lexicon.whole, [token for token in left if isinstance(token, Atom)])
