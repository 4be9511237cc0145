"""The syntax of one line of a grammar file: a setting, a primitive or a schema."""

import decimal
import itertools
import re
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar.lexicon import Primitive
from mirage_jax.grammar.schemas import JOIN, Schema
from mirage_jax.grammar.templates import Part, Slice, Template
from mirage_jax.grammar.words import (
    ARGUMENT_IN_WORD,
    ARROW,
    SETTING_VALUES,
    Words,
    needs_escape,
    rule_words,
    split_words,
)

_PRIORITY = re.compile(
    r"@([-+]?(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400}))(?::(left|right))?"
)
_ARGUMENT = re.compile(r"\$([0-9]{1,9})(?:\[(.*)\])?")
_BOUND = re.compile(r"[-+]?[0-9]{1,400}")


class Setting(NamedTuple):
    """A line such as `@case ignore`."""

    name: str
    value: str


Statement = Setting | Primitive | Schema


def parse_line(line: str) -> tuple[Statement | None, list[str]]:
    """What a line states, and notes on anything in it that may not mean what it seems to."""
    words = split_words(line)
    end = next((i for i, word in enumerate(words) if word[0] == "#"), len(words))
    tokens, comment = rule_words(words[:end]), words[end:]
    if not tokens:
        return None, []
    notes = [_note_on_argument(token) for token in tokens if _hides_argument(token)]
    if comment and comment[0].strip("#"):
        notes.append(
            f"{comment[0]!r:.40} starts a comment; as a word it is written \\{comment[0]:.40}"
        )
    try:
        return _statement(tokens), notes
    except InputError as error:
        raise type(error)("; ".join([str(error), *notes[:1]])) from None


def _hides_argument(token: str) -> bool:
    return not needs_escape(token) and bool(ARGUMENT_IN_WORD.search(token))


def _spaced(token: str) -> str:
    """`f($1)` as `f ( $1 )`."""
    return " ".join(re.findall(rf"{ARGUMENT_IN_WORD.pattern}|\w+|\S", token))


def _note_on_argument(token: str) -> str:
    return (
        f"{token!r:.60} is read as one literal word; an argument needs spaces around it, as in "
        f"'{_spaced(token):.80}', and the word itself is written \\{token:.60}"
    )


def _statement(tokens: Words) -> Statement:
    name = tokens[0].removeprefix("@")
    if ARROW not in tokens and name != tokens[0] and name[:1].isalpha():
        if name not in SETTING_VALUES:
            raise InputError(
                f"{tokens[0]!r:.40} is not a setting; there are @{', @'.join(SETTING_VALUES)}"
            )
        return Setting(name, " ".join(tokens[1:]))
    if tokens.count(ARROW) != 1 or tokens[0] == ARROW:
        raise InputError(f"expected 'word {ARROW} ACTIONS', with one arrow and spaces around it")
    arrow = tokens.index(ARROW)
    level = tokens[0] if tokens[0].startswith("@") else None
    pattern = Template(map(_part, tokens[bool(level) : arrow]))
    template = Template(map(_part, tokens[arrow + 1 :]))
    if level or pattern.arguments:
        return _schema(level, pattern, template)
    if template.arguments:
        token = next(token for token in tokens[arrow + 1 :] if token.startswith("$"))
        raise InputError(
            f"{token!r} is no argument of the left side; as a word it is written \\{token}"
        )
    return Primitive(" ".join(pattern.literals), template.literals)


def _part(token: str) -> Part:
    if argument := _ARGUMENT.fullmatch(token):
        number = int(argument[1]) - 1
        return number if argument[2] is None else _slice(number, argument[2])
    if token == "\\" or (needs_escape(token) and token[0] != "\\"):
        advice = ""
        if ARGUMENT_IN_WORD.fullmatch(token.partition("[")[0]) and "]" not in token:
            advice = "a slice has no spaces, as in $1[1:-1]; "
        elif ARGUMENT_IN_WORD.match(token):
            advice = f"an argument needs spaces around it, as in '{_spaced(token):.80}'; "
        elif token[0] == "$":
            advice = "arguments are written $1, $2 and so on; "
        raise InputError(
            f"{token!r:.60} cannot stand here; {advice}as a word it is written \\{token:.60}"
        )
    return token.removeprefix("\\")


def _slice(argument: int, text: str) -> Slice:
    bounds = text.split(":")
    if not text or len(bounds) > 3 or not all(map(_BOUND.fullmatch, filter(None, bounds))):
        raise InputError(
            f"[{text:.40}] is not one index or slice of whole numbers, such as [0], [1:] or [::-1]"
        )
    if len(bounds) == 1:
        return Slice.index(argument, int(text))
    return Slice(argument, *(int(bound) if bound else None for bound in bounds))


def _level(token: str) -> tuple[float, bool]:
    """A priority, and whether it groups to the right."""
    if not (level := _PRIORITY.fullmatch(token)):
        raise InputError(
            f"{token!r:.40} is not a priority such as @2, @2.5 or @2:right; "
            f"as a word it is written \\{token:.40}"
        )
    exact = decimal.Decimal(level[1])
    priority = int(exact) if exact == int(exact) else float(exact)
    if decimal.Decimal(repr(priority)) != exact:
        raise InputError(f"{token!r:.40} has too many digits; a decimal priority may have 15")
    return priority, level[2] == "right"


def _schema(level: str | None, pattern: Template, template: Template) -> Schema:
    priority, groups_right = _level(level) if level else (0, False)
    if pattern.has_slices:
        raise InputError("a pattern takes whole arguments; a slice belongs after the arrow")
    if pattern.arguments != list(range(len(pattern.arguments))):
        raise InputError("number the arguments $1, $2, ... from left to right, each once")
    keywords: list[str] = []
    gaps = [0]  # The number of arguments before, between and after the keywords.
    for is_keyword, run in itertools.groupby(pattern, key=lambda part: isinstance(part, str)):
        if is_keyword:
            keywords.append(" ".join(map(str, run)))
            gaps.append(0)
        else:
            gaps[-1] = len(list(run))
    if not keywords:
        keywords, gaps = [JOIN], [1, gaps[0] - 1]
    for (left, right), gap in zip(itertools.pairwise(keywords), gaps[1:], strict=False):
        if gap != 1:
            raise InputError(
                f"{gap} arguments stand between {left!r} and {right!r}, where exactly one may; "
                "put a keyword, such as a comma, between them"
            )
    schema = Schema(keywords[0], gaps[0], gaps[-1], template, priority, groups_right, keywords[1:])
    if not (level or schema.closed):
        raise InputError(
            f"a schema with an outer argument starts with a priority, as in '@1 {pattern.text:.80}'"
        )
    return schema
