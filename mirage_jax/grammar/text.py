"""Reads and writes grammar files. `docs/grammar-format.md` specifies the format."""

import dataclasses
import logging
import re

from mirage_jax import files
from mirage_jax.errors import InputError
from mirage_jax.grammar import lines
from mirage_jax.grammar.lexicon import Lexicon, Primitive
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings

FORMAT_VERSION = 2

_HEADER = re.compile(r"#\s*mirage\s+grammar\s+([0-9]{1,9})\b", re.IGNORECASE)
_MOST_NOTES = 5

_log = logging.getLogger(__name__)


def format_grammar(grammar: Grammar) -> str:
    """Writes a grammar as text that `parse_grammar` reads back to an equal grammar."""
    return str(grammar)


def _is_header(line: str) -> bool:
    header = _HEADER.match(line.strip())
    if header and not 1 <= int(header[1]) <= FORMAT_VERSION:
        raise InputError(
            f"grammar format {header[1]} is unknown to this release of mirage_jax, "
            f"which reads formats 1 to {FORMAT_VERSION}"
        )
    return bool(header)


def _settings(statements: dict[int, lines.Statement], source: str) -> Settings:
    settings, set_on = Settings(), dict[str, int]()
    for number, statement in statements.items():
        if isinstance(statement, lines.Setting):
            name, value = statement
            with files.located(source, number):
                if set_on.setdefault(name, number) != number:
                    raise InputError(f"@{name} is set twice; see line {set_on[name]}")
                settings = dataclasses.replace(settings, **{name: value})
    return settings


def _grammar(statements: dict[int, lines.Statement], source: str) -> Grammar:
    """Validates the rules in the order of the file, so that a conflict names both lines."""
    lexicon = Lexicon(_settings(statements, source))
    primitives, schemas = [], []
    for number, statement in statements.items():
        with files.located(source, number):
            if isinstance(statement, Primitive):
                lexicon.add_primitive(statement, f"line {number}")
                primitives.append(statement)
            elif isinstance(statement, Schema):
                lexicon.add_schema(statement, f"line {number}")
                schemas.append(statement)
    return Grammar(dict(primitives), tuple(schemas), lexicon.settings)


def parse_grammar(text: str, source: str = "<grammar>") -> Grammar:
    """Reads the text format. Errors and notes name `source` and the line."""
    statements: dict[int, lines.Statement] = {}
    notes: list[str] = []
    has_header = False
    for number, line in files.numbered_lines(text):
        with files.located(source, number):
            has_header |= _is_header(line)
            statement, doubts = lines.parse_line(line)
        notes += [f"{source}:{number}: note: {doubt}" for doubt in doubts]
        if statement:
            statements[number] = statement
    grammar = _grammar(statements, source)
    # Without a header, a text that can answer no command is most likely the wrong file.
    if not (grammar.primitives or has_header or grammar.settings.unknown == "copy"):
        raise InputError(
            f"{source}: the grammar has no primitives; add a line such as 'walk -> WALK', "
            "or '@unknown copy'"
        )
    for note in notes[:_MOST_NOTES]:
        _log.warning("%s", note)
    if len(notes) > _MOST_NOTES:
        _log.warning("%s: and %d more such notes", source, len(notes) - _MOST_NOTES)
    return grammar


def read_grammar(path: files.PathLike) -> Grammar:
    """Reads a grammar file."""
    return parse_grammar(files.read_text(path), str(path))


def write_grammar(grammar: Grammar, path: files.PathLike) -> None:
    """Writes a grammar file, atomically."""
    files.write_atomically(path, format_grammar(grammar))
