"""Reads and writes grammar files. `docs/grammar-format.md` specifies the format."""

import collections
import dataclasses
import logging
import re

from mirage_jax import arguments, files
from mirage_jax.errors import InputError
from mirage_jax.grammar import evidence, lines, slips
from mirage_jax.grammar.lexicon import Primitive
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.syntax import ConflictError
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings

FORMAT_VERSION = 4

_HEADER = re.compile(r"#\s*mirage\s+grammar\s+([0-9]{1,9})\b", re.IGNORECASE)
_MOST_NOTES = 5

_log = logging.getLogger(__name__)


def _version(line: str) -> int | None:
    """The format that a line names, if it is the header."""
    header = _HEADER.match(line.strip())
    if header and not 1 <= int(header[1]) <= FORMAT_VERSION:
        raise InputError(
            f"grammar format {header[1]} is unknown to this release of mirage_jax, "
            f"which reads formats 1 to {FORMAT_VERSION}"
        )
    return int(header[1]) if header else None


def _settings(numbered: list[tuple[int, str]], source: str) -> tuple[Settings, dict[str, int]]:
    """The settings, and the line on which each is set."""
    settings, set_on = Settings(), dict[str, int]()
    for number, line in numbered:
        with files.located(source, number):
            _version(line)  # A newer format is refused before any of its settings is.
            statement = lines.parse_line(line)[0] if lines.is_setting(line) else None
            if isinstance(statement, lines.Setting):
                name, value = statement
                if set_on.setdefault(name, number) != number:
                    raise InputError(f"@{name} is set twice; see line {set_on[name]}")
                settings = dataclasses.replace(settings, **{name: value})  # type: ignore[arg-type]
    return settings, set_on


def _grammar(
    statements: dict[int, lines.Statement], settings: Settings, keywords_line: int, source: str
) -> tuple[Grammar, list[tuple[int, str]]]:
    """The grammar, and the lines of its likely slips, with their notes.

    A conflict is reported on the later of its two lines, and names the earlier.
    """
    primitives, schemas = {}, []
    classes = collections.defaultdict(list)
    line_of: dict[object, int] = {id(settings): keywords_line}
    for number, statement in statements.items():
        if isinstance(statement, Primitive):
            phrase = statement.phrase
            if (first := line_of.setdefault(phrase, number)) != number:
                with files.located(source, number):
                    raise InputError(f"{phrase!r} is defined twice; see line {first}")
            primitives[phrase] = statement.actions
            for name in statement.classes:
                classes[name].append(phrase)
        elif isinstance(statement, Schema):
            line_of[id(statement)] = number
            schemas.append(statement)
    try:
        grammar = Grammar(primitives, tuple(schemas), settings, classes)  # type: ignore[arg-type]
    except ConflictError as error:
        culprits = filter(None, (error.culprit, error.other))
        at = sorted({line_of[x.phrase if isinstance(x, Primitive) else id(x)] for x in culprits})
        with files.located(source, at[-1]):
            raise InputError(error.cause + f"; see line {at[0]}" * (len(at) > 1)) from None
    in_schemas = *slips.unwritten_values(grammar), *slips.spaced_values(grammar)
    notes = [(line_of[id(schema)], note) for schema, note in in_schemas]
    return grammar, notes + [(line_of[x], note) for x, note in slips.misspelled_classes(grammar)]


@arguments.checked
def parse_grammar(text: str, source: str = "<grammar>") -> Grammar:
    """Reads the text format. Errors and notes name `source` and the line."""
    numbered = list(files.numbered_lines(text.removeprefix("\ufeff")))
    settings, set_on = _settings(numbered, source)
    version = next(filter(None, (_version(line) for _, line in numbered)), None)
    glues = (version or FORMAT_VERSION) >= 4
    statements: dict[int, lines.Statement] = {}
    notes: list[tuple[int, str]] = []
    for number, line in numbered:
        with files.located(source, number):
            statement, doubts = lines.parse_line(line, settings.keywords, glues)
        notes += [(number, doubt) for doubt in doubts]
        if statement:
            statements[number] = statement
    grammar, more = _grammar(statements, settings, set_on.get("keywords", 0), source)
    notes = sorted(notes + more)
    # Without a header, a text that can answer no command is most likely the wrong file.
    if not (grammar.primitives or version or settings.unknown != "refuse"):
        raise InputError(
            f"{source}: the grammar has no primitives; add a line such as 'walk -> WALK', "
            "or '@unknown copy'"
        )
    for number, note in notes[:_MOST_NOTES]:
        _log.warning("%s:%d: note: %s", source, number, note)
    if len(notes) > _MOST_NOTES:
        _log.warning("%s: and %d more such notes", source, len(notes) - _MOST_NOTES)
    return grammar.carrying(evidence.from_comments(grammar, numbered, source))


@arguments.checked
def read_grammar(path: files.PathLike) -> Grammar:
    """Reads a grammar file."""
    return parse_grammar(files.read_text(path), str(path))


def file_text(grammar: Grammar) -> str:
    """A grammar as a file holds it: the rules, and then any evidence."""
    rules = str(grammar)
    return rules + evidence.as_comments(rules, grammar.evidence) if grammar.evidence else rules


@arguments.checked
def write_grammar(grammar: Grammar, path: files.PathLike) -> None:
    """Writes a grammar file, atomically. A learned grammar is saved with its evidence."""
    files.write_atomically(path, file_text(grammar))
