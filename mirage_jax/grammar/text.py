"""The editable text format of a grammar. `docs/grammar-format.md` specifies it."""

import re
from collections.abc import Sequence

from mirage_jax import files
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import JOIN, Grammar, Schema, Words, check_compatible, split_words

FORMAT_VERSION = 1

_ARROW = "->"
_HEADER = re.compile(r"#\s*mirage\s+grammar\s+([0-9]{1,9})\b", re.IGNORECASE)
_PRIORITY = re.compile(r"@(-?[0-9]{1,18})(?::(left|right))?")
_ARGUMENT = re.compile(r"\$([0-9]{1,9})")


def _escape(word: str) -> str:
    return "\\" + word if word == _ARROW or word[0] in "\\$@#" else word


def _unescape(token: str) -> str:
    word = token.removeprefix("\\")
    if not word or (word == token and _escape(word) != word):
        raise InputError(f"{token!r} cannot stand here; as a word it is written \\{token}")
    return word


def _write_parts(parts: Sequence[int | str]) -> str:
    return " ".join(f"${part + 1}" if isinstance(part, int) else _escape(part) for part in parts)


def _read_parts(tokens: Sequence[str]) -> list[int | str]:
    return [int(m[1]) - 1 if (m := _ARGUMENT.fullmatch(t)) else _unescape(t) for t in tokens]


def schema_columns(schema: Schema) -> tuple[str, str, str]:
    """A schema's priority, left side and template, as the format writes them.

    >>> schema_columns(Schema("after", 1, 1, (1, 0), priority=1))
    ('@1', '$1 after $2', '$2 $1')
    """
    left: list[int | str] = list(range(schema.arity))
    if schema.modifier != JOIN:
        left.insert(schema.before, schema.modifier)
    priority = f"@{schema.priority}{':right' * schema.groups_right}"
    return priority, _write_parts(left), _write_parts(schema.template)


def format_grammar(grammar: Grammar) -> str:
    """Writes a grammar as text that `parse_grammar` reads back to an equal grammar."""
    lines = [f"# mirage grammar {FORMAT_VERSION}"]
    lines += [f"{_escape(w)} {_ARROW} {_write_parts(a)}" for w, a in grammar.primitives.items()]
    rows = [schema_columns(schema) for schema in grammar.schemas]
    widths = [max((len(row[i]) for row in rows), default=0) for i in range(2)]
    lines += [f"{p:{widths[0]}}  {left:{widths[1]}} {_ARROW} {right}" for p, left, right in rows]
    return "".join(line.rstrip() + "\n" for line in lines)


def _parse_schema(left: Words, right: Words) -> Schema:
    level = _PRIORITY.fullmatch(left[0])
    if not level:
        raise InputError(f"{left[0]!r} is not a priority such as @2 or @2:right")
    parts = _read_parts(left[1:])
    words = [part for part in parts if isinstance(part, str)]
    arguments = [part for part in parts if isinstance(part, int)]
    if len(words) > 1:
        raise InputError(f"a schema has one modifier, but this has {len(words)}: {' '.join(words)}")
    if arguments != list(range(len(arguments))):
        raise InputError("number the arguments $1, $2, ... from left to right")
    modifier, before = (words[0], parts.index(words[0])) if words else (JOIN, 1)
    template = tuple(_read_parts(right))
    after = len(arguments) - before
    return Schema(modifier, before, after, template, int(level[1]), level[2] == "right")


def _parse_rule(tokens: Words, primitives: dict[str, Words], schemas: list[Schema]) -> None:
    if tokens.count(_ARROW) != 1 or tokens[0] == _ARROW:
        raise InputError(f"expected 'word {_ARROW} ACTIONS', with one arrow and spaces around it")
    arrow = tokens.index(_ARROW)
    left, right = tokens[:arrow], tokens[arrow + 1 :]
    if left[0].startswith("@"):
        schema = _parse_schema(left, right)
        check_compatible(schema, schemas)
        if schema.modifier in primitives:
            raise InputError(f"{schema.label} is already a primitive")
        schemas.append(schema)
    elif len(left) > 1:
        raise InputError("a primitive is one word, and a schema starts with a priority such as @1")
    else:
        word = _unescape(left[0])
        if word in primitives or any(schema.modifier == word for schema in schemas):
            raise InputError(f"{word!r} is defined twice")
        primitives[word] = tuple(_unescape(token) for token in right)


def parse_grammar(text: str, source: str = "<grammar>") -> Grammar:
    """Reads the text format. Errors name `source` and the line."""
    primitives: dict[str, Words] = {}
    schemas: list[Schema] = []
    for number, line in files.numbered_lines(text):
        tokens = split_words(line)
        tokens = tokens[: next((i for i, t in enumerate(tokens) if t[0] == "#"), None)]
        with files.located(source, number):
            if (header := _HEADER.match(line.strip())) and int(header[1]) != FORMAT_VERSION:
                raise InputError(
                    f"grammar format {header[1]} is unknown to this release of mirage_jax, "
                    f"which reads format {FORMAT_VERSION}"
                )
            if tokens:
                _parse_rule(tokens, primitives, schemas)
    if not primitives:
        raise InputError(f"{source}: the grammar has no primitives")
    return Grammar(primitives, tuple(schemas))


def read_grammar(path: files.PathLike) -> Grammar:
    """Reads a grammar file."""
    return parse_grammar(files.read_text(path), str(path))


def write_grammar(grammar: Grammar, path: files.PathLike) -> None:
    """Writes a grammar file, atomically."""
    files.write_atomically(path, format_grammar(grammar))
