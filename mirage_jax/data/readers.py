"""Reads files of pairs and of commands. The content tells the format, never the extension."""

import os
import re
from collections.abc import Iterable, Sequence

from mirage_jax import arguments, files, limits
from mirage_jax.data import (
    binary_formats,
    columns,
    delimited,
    json_text,
    line_formats,
    objects,
    pairs,
    printed_lists,
)
from mirage_jax.data.pairs import Pair
from mirage_jax.data.source import Column, Source, Table
from mirage_jax.errors import InputError

File = files.PathLike | bytes
"""A path, or the contents of a file."""

# Text that is copied from a README often keeps the fence around it.
_FENCED = re.compile(r"(\s*+)```\w* *(\n.*\n)```\s*", re.DOTALL)


def _load(file: File) -> tuple[bytes, str]:
    """A file's contents, and what messages call it."""
    if isinstance(file, bytes) and not os.path.exists(file):
        return files.unpack(file, "<bytes>"), "<bytes>"
    return files.read_bytes(os.fsdecode(file)), os.fsdecode(file)


def _tables_in_text(text: str, source: Source) -> Iterable[Table]:
    if fenced := _FENCED.fullmatch(text):
        text = fenced[1] + fenced[2]
    if source.delimiter is None and json_text.is_json(text):
        return json_text.read(text, source)
    if (lines := text.count("\n")) > limits.MAX_FILE_PAIRS:  # Counting is far quicker than reading.
        blank = sum(gap[0].count("\n") - 1 for gap in re.finditer(r"\n\s*\n", text))
        pairs.check_count(lines - blank, source)
    text = line_formats.chosen_section(text, source)
    if source.delimiter is None and line_formats.is_in_out(text):
        return [Table(line_formats.in_out_rows(text, source))]
    return delimited.read(text, source)


def tables_in(data: bytes, source: Source, encoding: str | None = None) -> Iterable[Table]:
    """The tables in a file's contents."""
    if binary_formats.is_parquet(data):
        return objects.read(binary_formats.parquet_records(data, source), source)
    if data.startswith(files.OFFICE_MARKS):
        return binary_formats.read_workbook(data, source)
    return _tables_in_text(files.decode(data, source.name, encoding), source)


def pairs_in(
    data: bytes, source: Source, targets: File | None = None, encoding: str | None = None
) -> list[Pair]:
    """The pairs in a file's contents."""
    if targets is None:
        tables = tables_in(data, source, encoding)
    else:
        outputs, name = _load(targets)
        texts = files.decode(data, source.name, encoding), files.decode(outputs, name, encoding)
        tables = [Table(line_formats.parallel_rows(*texts, name, source))]
    rows = columns.select(tables, source)
    return pairs.make_pairs(printed_lists.unpacked(rows, source), source)


@arguments.checked
def read_pairs(
    path: File,
    *,
    targets: File | None = None,
    input_column: Column | Sequence[Column] | None = None,
    output_column: Column | None = None,
    group_column: Column | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    section: str = "train",
    episode: int | None = None,
    encoding: str | None = None,
) -> list[Pair]:
    """Reads `IN: ... OUT: ...` lines, a table, JSON, Parquet or a workbook, plain or gzipped.

    The options settle what a file leaves ambiguous; `docs/your-data.md` has the rules. Notes on
    what was left out or assumed are logged as warnings.

    Args:
      path: the file, or its contents as bytes.
      targets: a parallel file with the outputs. Then `path` has one command a line.
      input_column: the name, or the number from 1, of the commands' column or key. A dot leads
        into a nested key, as in "translation.en". A list of several, or "1,3", joins them.
      output_column: the same for the actions.
      group_column: the same for each pair's `group`, by which `evaluate` breaks down its score.
      delimiter: the characters between a table's columns, or "tab".
      header: whether a table's first row holds the names of its columns.
      section: the part to read, where a file has several: "train" (also `*SUPPORT*`), "test" (also
        `*QUERY*`), or the name of a sheet or of a JSON key.
      episode: the task to read, from 1, where each line or record is a task with pairs of its own.
      encoding: the name of the text's encoding, such as "cp1251".
    """
    data, name = _load(path)
    source = Source(
        name, input_column, output_column, delimiter, header, section, group_column, episode
    )
    if not (found := pairs_in(data, source, targets, encoding)):
        raise InputError(f"{name}: the file holds no pairs")
    if source.episode is not None:  # Picking a task clears it.
        source.note(None, "the file holds only one task, so `episode` does not apply here")
    return found


def read_lines(path: File, encoding: str | None = None) -> list[str]:
    """The command on each line of a file. That of a blank line is empty."""
    data, name = _load(path)
    lines = [" ".join(line.split()) for line in files.lines(files.decode(data, name, encoding))]
    if not any(lines):
        raise InputError(f"{name}: the file holds no commands")
    return lines


@arguments.checked
def read_commands(path: File, *, encoding: str | None = None) -> list[tuple[int, str]]:
    """Reads one command a line, with its line number. Blank lines hold none."""
    return [(number, line) for number, line in enumerate(read_lines(path, encoding), 1) if line]
