"""Reads files of pairs and of commands. The content tells the format, never the extension."""

import itertools
import json
import re
from collections.abc import Iterator

from mirage_jax import files
from mirage_jax.data import tables
from mirage_jax.data.pairs import Pair, RecordReader, make_pair
from mirage_jax.errors import InputError

Record = tuple[int, object, object]

_IN = re.compile(r"\s*IN\s*:", re.IGNORECASE)
_IN_OUT = (
    re.compile(r"\s*IN:(.*?)\sOUT:(.*)", re.DOTALL),
    re.compile(r"\s*IN\s*:(.*?)\sOUT\s*:(.*)", re.DOTALL | re.IGNORECASE),
)
_JSON = re.compile(r'\s*(\{\s*("|$)|\[\s*(["\[{]|$))')
_COMMENT = re.compile(r"^[ \t]*(#|//).*", re.MULTILINE)
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def _in_out_records(text: str, source: str) -> Iterator[Record]:
    started = False
    for number, line in files.numbered_lines(text):
        if match := _IN_OUT[0].match(line) or _IN_OUT[1].match(line):
            if " IN: " in match[2] and " OUT:" in match[2]:
                raise InputError(f"{source}:{number}: two examples stand on one line")
            started = True
            yield number, match[1], match[2]
        elif line.lstrip().startswith("#") or not (started or _IN.match(line) or "OUT:" in line):
            tables.note_skipped(source, number, line, "a comment" if started else "a title")
        else:
            raise InputError(f"{source}:{number}: expected 'IN: command OUT: actions'")


def _json_values(text: str, source: str) -> Iterator[tuple[int, object]]:
    """The values of JSON Lines, or the items of one JSON list, with their line numbers."""
    decoder, gap = json.JSONDecoder(), re.compile(r"[\s,]*")
    at, end, line, counted = 0, len(text.rstrip()), 1, 0
    opening = re.match(r"\s*\[(?=\s*(\{|\[\s*\[|\[[^\]]*,))", text)
    if opening and text[end - 1] == "]" and not _is_json_lines(text):
        at, end = opening.end(), end - 1
    while (at := gap.match(text, at).end()) < end:  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "it is too large or too deeply nested")
            raise InputError(f"{source}:{line}: this is not valid JSON: {cause}") from None
        if "\\u" in text[counted:at] and _SURROGATE.search(json.dumps(value, ensure_ascii=False)):
            raise InputError(f"{source}:{line}: a \\u escape is half of a character")
        yield line, value


def _is_json_lines(text: str) -> bool:
    """Whether the first value is followed by another, as in `[["a"], ["A"]]` on each line."""
    try:
        _, end = json.JSONDecoder().raw_decode(text.lstrip())
    except (ValueError, RecursionError):
        return False
    return end < len(text.strip())


def _json_records(text: str, source: str, read: RecordReader) -> Iterator[Record]:
    for number, line in files.numbered_lines(text):
        if _COMMENT.match(line):
            tables.note_skipped(source, number, line, "a comment")
    for number, value in _json_values(_COMMENT.sub("", text), source):
        with files.located(source, number):
            command, actions = read(value)
        yield number, command, actions


def read_pairs(
    path: files.PathLike,
    *,
    input_column: str | None = None,
    output_column: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
) -> list[Pair]:
    """Reads `IN: ... OUT: ...` lines, TSV, CSV or JSON Lines, plain or gzipped.

    The options settle what a file leaves ambiguous; `docs/your-data.md` has the rules.

    Args:
      path: the file.
      input_column: the name, or the number from 1, of the commands' column or key.
      output_column: the same for the actions.
      delimiter: the character between a table's columns, or "tab".
      header: whether a table's first row holds the names of its columns.
    """
    text, source = files.read_text(path), str(path)
    head = [line for _, line in itertools.islice(files.numbered_lines(text), 20)]
    first = next((line for line in head if not _COMMENT.match(line)), "")
    if delimiter is None and _JSON.match(first):
        records = _json_records(text, source, RecordReader(input_column, output_column))
    elif delimiter is None and any(map(_IN.match, head)):
        records = _in_out_records(text, source)
    else:
        records = tables.records(text, source, input_column, output_column, delimiter, header)
    pairs: list[Pair] = []
    seen: dict[str, str] = {}
    for number, command, actions in records:
        try:
            pairs.append(make_pair(command, actions, number, seen))
        except InputError as error:
            raise type(error)(f"{source}:{number}: {error}") from None
    if not pairs:
        raise InputError(f"{source}: the file holds no pairs")
    return pairs


def read_commands(path: files.PathLike) -> list[tuple[int, str]]:
    """Reads one command a line, with its line number. Blank lines hold none."""
    lines = files.numbered_lines(files.read_text(path))
    commands = [(number, " ".join(line.split())) for number, line in lines]
    if not commands:
        raise InputError(f"{path}: the file holds no commands")
    return commands
