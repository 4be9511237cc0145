"""Reads JSON Lines and JSON, and keeps the line on which each record starts."""

import collections
import contextlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mirage_jax import files
from mirage_jax.data import columns, headers, objects
from mirage_jax.data.source import Source, Table, listing

_COMMENT = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_COMMENTS_ABOVE = re.compile(r"(?:\s*+(?:#|//).*)*+\s*+")
# Single quotes are no JSON, but read as CSV they would give nonsense in place of an error.
_OPENING = re.compile(
    r"""
      [\s\[]*+ \{ \s*+ ["']                         # an object, alone or in a list
    | \[ [\s\[]*+ ["']                              # a list that starts with a string
    | \[ \s*+ (\[\s*+)++ -?\d+ \s* (,|\]\s*,)       # lists that start with a number
    | [\[\]{}\s]+ \Z                                # nothing but brackets
    """,
    re.VERBOSE,
)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_NEXT_CELL = re.compile(r"[\]}] *[\t;|] *\S")
_LIST_OF_RECORDS = re.compile(r"\s*\[(?=\s*(\{|\[\s*\[|\[[^\]]*,|\]))")
_TOO_MUCH = "this JSON is too large or too deeply nested"
_GAP = re.compile(r"[\s,]*")


def is_json(text: str) -> bool:
    """Whether a text opens as JSON does, and not as a table whose first cell has brackets."""
    start = _COMMENTS_ABOVE.match(text).end()  # type: ignore[union-attr]
    opening = _COMMENT.sub("", text[start : start + 10_000])
    first_line = _STRING.sub("", opening.partition("\n")[0])
    return bool(_OPENING.match(opening)) and not _NEXT_CELL.search(first_line)


def _is_one_list(text: str) -> bool:
    """Whether the text is a list of records, and not one list such as `[["a"], ["A"]]` a line."""
    if not (_LIST_OF_RECORDS.match(text) and text.endswith("]")):
        return False
    first_line, _, rest = text.lstrip().partition("\n")
    with contextlib.suppress(ValueError, RecursionError):
        if rest and json.loads(first_line.rstrip(", \t")):
            return False
    return True


def _values(text: str, start: int, end: int, source: Source) -> Iterator[tuple[int, Any]]:
    """The values that follow each other between two offsets, with their lines."""
    at, line, counted = start, 1, 0

    def as_dict(items: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(items)) < len(items):
            counts = collections.Counter(key for key, _ in items)
            repeated = listing([key for key, count in counts.items() if count > 1])
            source.note(line, "of a repeated key, only the last value is read", repeated)
        return mapping

    decoder = json.JSONDecoder(object_pairs_hook=as_dict)
    while (at := _GAP.match(text, at).end()) < end:  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            # A line of JSON Lines that is cut short fails only at the start of the next one.
            line += text[counted : error.pos].rstrip().count("\n")
            raise source.error(line, f"this is not valid JSON: {error.msg}") from None
        except (ValueError, RecursionError):
            raise source.error(line, _TOO_MUCH) from None
        yield line, value


def _is_header(record: list[Any], source: Source) -> bool:
    """Whether a first record holds the names of the columns, as `["input", "output"]` does."""
    if not columns.names_both(record, source):
        return False
    return not headers.has_capital_actions(record) if source.header is None else source.header


def read(text: str, source: Source) -> Iterable[Table]:
    """The tables of JSON Lines, of one list, or of one object."""
    if ("#" in text or "//" in text) and _COMMENT.search(text):
        for number, line in files.numbered_lines(text):
            if _COMMENT.match(line):
                source.skip(number, "a comment", line)
        text = _COMMENT.sub("", text)
    text = text.rstrip()
    in_list = _is_one_list(text)
    values = _values(text, text.find("[") + 1 if in_list else 0, len(text) - in_list, source)
    head = list(itertools.islice(values, 2))
    number, first = head[0] if head else (0, None)
    if len(head) == 1 and isinstance(first, dict) and not in_list:
        if not objects.is_single_pair(first, source):
            source.has_lines = False
            try:
                return objects.read(first, source)
            except RecursionError:
                raise source.error(None, _TOO_MUCH) from None
        source.note(number, "read the whole file as one pair, with the keys", listing(first))
    if isinstance(first, list) and _is_header(first, source):
        source.note(number, headers.IF_PAIR, str(first))
        rows = itertools.chain(head[1:], values)
        return objects.listed(((n, objects.with_names(first, row)) for n, row in rows), source)
    return objects.listed(itertools.chain(head, values), source)
