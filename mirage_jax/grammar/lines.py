"""The syntax of one line of a grammar file: a setting, a primitive or a schema."""

import decimal
import itertools
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar.formulas import Formula
from mirage_jax.grammar.glue import VARIABLE_START, Glue
from mirage_jax.grammar.lexicon import Primitive
from mirage_jax.grammar.rules import ARGUMENT, ClassWord, Condition, Item, Rule, pattern_text
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.grammar.words import (
    ARGUMENT_IN_WORD,
    ARROW,
    CLASS_NAME,
    SETTING_VALUES,
    Words,
    as_class_name,
    needs_escape,
    rule_words,
    split_words,
)

_PRIORITY = re.compile(
    r"@([-+]?(?:[0-9]{1,400}(?:\.[0-9]{0,400})?|\.[0-9]{1,400}))(?::(left|right))?"
)
_ARGUMENT = re.compile(r"\$([0-9]{1,9})(?:\[(.*)\])?")
_VARIABLE = re.compile(rf"\$([0-9]{{1,9}})((?:@{CLASS_NAME.pattern})*)(?:(?:\[([^]]*)\])?=(.*))?")
_SETTINGS = (*SETTING_VALUES, "keywords")
_BOUND = re.compile(r"[-+]?[0-9]{1,400}")


class Setting(NamedTuple):
    """A line such as `@case ignore`."""

    name: str
    value: str


Statement = Setting | Primitive | Schema


def is_setting(line: str) -> bool:
    """Whether a line is meant as a setting. Settings are read first, as they bear on the rest."""
    return line.lstrip()[:1] == "@" and line.lstrip()[1:2].isalpha()


def parse_line(
    line: str, keywords: Container[str] = (), glues: bool = True
) -> tuple[Statement | None, list[str]]:
    """What a line states, and notes on anything in it that may not mean what it seems to.

    `keywords` are the keyword classes, and `glues` says whether the file's format has glue.
    """
    words = split_words(line)
    end = next((i for i, word in enumerate(words) if word[0] == "#"), len(words))
    tokens, comment = rule_words(words[:end]), words[end:]
    if not tokens:
        return None, []
    is_schema = any(token[0] in "$@" for token in itertools.takewhile(ARROW.__ne__, tokens))
    literal = itertools.takewhile(ARROW.__ne__, tokens) if glues and is_schema else tokens
    notes = [_note_on_argument(token) for token in literal if _hides_argument(token)]
    if comment and comment[0].strip("#"):
        notes.append(
            f"{comment[0]!r:.40} starts a comment; as a word it is written \\{comment[0]:.40}"
        )
    try:
        return _statement(tokens, keywords, glues), notes
    except InputError as error:
        raise type(error)("; ".join([str(error), *notes[:1]])) from None


def parse_template(text: str) -> Template:
    """Reads what `Template.text` has written."""
    return Template(_parts(split_words(text), glues=True))


def _hides_argument(token: str) -> bool:
    return not needs_escape(token) and bool(ARGUMENT_IN_WORD.search(token))


def _spaced(token: str) -> str:
    """`f($1)` as `f ( $1 )`."""
    return " ".join(re.findall(rf"{ARGUMENT_IN_WORD.pattern}|\w+|\S", token))


def _note_on_argument(token: str) -> str:
    advice = f"an argument needs spaces around it, as in '{_spaced(token):.80}'"
    if "$(" in token:
        advice = "a formula needs spaces around it, and gives actions of its own"
    return (
        f"{token!r:.60} is read as one literal word; {advice}, and the word itself is written "
        f"\\{token:.60}"
    )


def _statement(tokens: Words, keywords: Container[str], glues: bool) -> Statement:
    name = tokens[0].removeprefix("@")
    if ARROW not in tokens and name != tokens[0] and name[:1].isalpha():
        if name not in _SETTINGS:
            raise InputError(
                f"{tokens[0]!r:.40} is not a setting; there are @{', @'.join(_SETTINGS)}"
            )
        if name == "keywords" and not tokens[1:]:
            raise InputError("@keywords takes the names of classes, as in '@keywords verb'")
        values = (x.removeprefix("\\") if name == "keywords" else x for x in tokens[1:])
        return Setting(name, " ".join(values))
    if tokens.count(ARROW) != 1 or tokens[0] == ARROW:
        raise InputError(f"expected 'word {ARROW} ACTIONS', with one arrow and spaces around it")
    arrow = tokens.index(ARROW)
    level = tokens[0] if tokens[0].startswith("@") else None
    left, right = tokens[bool(level) : arrow], tokens[arrow + 1 :]
    if level or any(token[0] == "$" for token in left):
        return _schema(level, left, right, keywords, glues)
    return _primitive(left, right)


def _primitive(left: Words, right: Words) -> Primitive:
    phrase, classes = " ".join(map(str, map(_part, left))), set()
    while right and right[-1][0] == "@" and CLASS_NAME.fullmatch(right[-1][1:]):
        classes.add(as_class_name(right[-1][1:]))
        right = right[:-1]
    for token in right:
        if token.startswith("$("):
            raise InputError(
                f"a primitive has no arguments for the formula {token!r}; write its value, or as a "
                f"word write \\{token}"
            )
        if not isinstance(_part(token), str):
            raise InputError(
                f"{token!r} is no argument of the left side; as a word it is written \\{token}"
            )
    return Primitive(phrase, Template(map(_part, right)).literals, frozenset(classes))


def _parts(tokens: Words, glues: bool) -> Iterator[Part]:
    """The parts of a template. A formula runs to its matching parenthesis, across spaces."""
    rest = iter(tokens)
    for token in rest:
        if not (VARIABLE_START.search(token) if glues else token.startswith("$(")):
            yield _part(token)
            continue
        first, *others = pieces = list(_pieces(token, rest))
        if all(isinstance(piece, str) for piece in pieces):
            yield "".join(map(str, pieces))
        elif others and not glues:
            raise InputError(f"text beside the formula {first} needs format 4, or else a space")
        else:
            yield Glue(*pieces) if others else first


def _pieces(token: str, rest: Iterator[str]) -> Iterator[str | int | Slice | Formula]:
    """The characters and the values of a token. A formula may go on in the `rest` of the tokens."""
    if token[0] == "@":
        _part(token)
    at = 0
    while at < len(token):
        if token.startswith("$(", at):
            end, token = _formula_end(token, at, rest)
            yield Formula(token[at + 2 : end - 1])
        elif argument := ARGUMENT_IN_WORD.match(token, at):
            end = argument.end()
            if token.startswith("[", end):
                raise InputError(
                    f"what follows the argument in {token!r:.60} is not one index or slice of "
                    "whole numbers; a slice has no spaces, as in $1[1:-1], and the text [ is \\["
                )
            yield _part(argument[0])  # type: ignore[misc]
        else:
            end = at + 1 + (token[at] == "\\")
            if end > len(token):
                raise InputError(f"{token!r:.60} ends in a \\; as text it is written \\\\")
            yield token[end - 1]
        at = end


def _formula_end(token: str, start: int, rest: Iterator[str]) -> tuple[int, str]:
    """Where the formula at `start` ends, and the token with as many of the `rest` as that takes."""
    at, depth = start + 2, 1
    while depth:
        if at == len(token):
            if (more := next(rest, None)) is None:
                raise InputError(
                    f"{token[start:]!r:.60} must end with its closing parenthesis, as in "
                    "$($1 + 1); as text, its $ is written \\$"
                )
            token += " " + more
        depth += (token[at] == "(") - (token[at] == ")")
        at += 1
    return at, token


def _part(token: str) -> Part:
    if argument := _ARGUMENT.fullmatch(token):
        number = int(argument[1]) - 1
        return number if argument[2] is None else _slice(number, argument[2])
    if token == "\\" or (needs_escape(token) and token[0] != "\\"):
        advice = ""
        if ARGUMENT_IN_WORD.fullmatch(token.partition("[")[0]) and "]" not in token:
            advice = "a slice has no spaces, as in $1[1:-1]; "
        elif _VARIABLE.fullmatch(token):
            advice = "a class or a value is tested before the arrow; "
        elif token[0] == "@":
            advice = "classes follow a primitive's actions, and a pattern has $1@name; "
        elif token.startswith("$("):
            advice = "a formula belongs after the arrow; "
        elif ARGUMENT_IN_WORD.match(token):
            advice = f"an argument needs spaces around it, as in '{_spaced(token):.80}'; "
        elif token[0] == "$":
            advice = "arguments are written $1, $2 and so on, and formulas as in $($1 + 1); "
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


def _item(token: str, number: int, keywords: Container[str]) -> tuple[Item, list[Condition]]:
    """A token of a pattern, and its conditions. If it is a variable, it must have this number."""
    if not (variable := _VARIABLE.fullmatch(token)):
        if isinstance(word := _part(token), str):
            return word, []
        raise InputError(
            "a pattern takes whole arguments; a slice belongs after the arrow, or before a value, "
            "as in $1[0]=T"
        )
    if int(variable[1]) != number + 1:
        raise InputError("number the arguments $1, $2, ... from left to right, each once")
    names = list(dict.fromkeys(variable[2].split("@")[1:]))
    own = [name for name in names if name in keywords]
    if len(own) > 1:
        raise InputError(f"{token!r:.60} has two keyword classes, but a word has at most one")
    conditions = [Condition(number, name) for name in names if name not in own]
    if variable[4] == "":
        raise InputError(f"{token!r:.60} needs one action after the =, with no space, as in $1=T")
    if variable[4]:
        part = None if variable[3] is None else _slice(number, variable[3])
        conditions.append(Condition(number, value=variable[4], part=part))
    return ClassWord(own[0]) if own else ARGUMENT, conditions


def _head(right: Words) -> tuple[Words, int | None]:
    """The tokens of the template, and the variable that `@head` names after it."""
    if "@head" not in right:
        return right, None
    if right[-2:-1] != ("@head",) or not isinstance(head := _part(right[-1]), int):
        raise InputError(
            "@head ends a schema and names one variable, as in '@head $2'; as a word it is "
            "written \\@head"
        )
    return right[:-2], head


def _schema(
    level: str | None, left: Words, right: Words, keywords: Container[str], glues: bool
) -> Schema:
    items: list[Item] = []
    conditions: list[Condition] = []
    variables = 0
    for token in left:
        item, own = _item(token, variables, keywords)
        items.append(item)
        conditions += own
        variables += not isinstance(item, str)
    right, head = _head(right)
    pattern, template = tuple(items), Template(_parts(right, glues))
    priority, groups_right = _level(level) if level else (0, False)
    try:
        schema = Schema.of(Rule(pattern, template, priority, groups_right, tuple(conditions), head))
    except InputError as error:
        if template.has_glue and max(template.arguments, default=0) >= variables:
            raise type(error)(f"{error}; as text, a $ before a digit is written \\$") from None
        for name in (x.word_class for x in conditions if x.word_class):
            raise type(error)(
                f"{error}; if the words of {name!r} are keywords, add the line '@keywords {name}'"
            ) from None
        raise
    if level and schema.is_whole:
        raise InputError(
            "the rule for the whole command applies last, and has no priority in front"
        )
    if not (level or schema.closed):
        raise InputError(
            "a schema with an outer argument starts with a priority, as in "
            f"'@1 {pattern_text(pattern, conditions):.80}'"
        )
    return schema
