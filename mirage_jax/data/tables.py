"""Reads the examples out of a table's rows. Every row becomes a pair, a note or an error."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.data import columns, headers
from mirage_jax.data.rows import Row, words_in
from mirage_jax.data.source import HEAD_ROWS, Record, Source


class _Layout(NamedTuple):
    """Where the examples stand. A row may fill `width` columns, except for the `blank` ones."""

    columns: list[int]
    width: int
    blank: list[int]


def _holds_row_numbers(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _find_layout(header: Row | None, rows: Sequence[Row], source: Source) -> _Layout:
    if header:
        width = header.width
    else:
        [(width, _)] = collections.Counter(row.width for row in rows).most_common(1)
    used = sorted({i for row in rows for i, cell in enumerate(row.cells[:width]) if cell})
    numbered = len(used) > 2 and _holds_row_numbers([row.cell(used[0]) for row in rows])
    counted = used[numbered:] if len(used) > 1 else [0, 1]
    if header:
        names = [header.cell(i) for i in range(max(len(header.cells), counted[-1] + 1))]
    else:
        widest = width if any(source.chosen) or source.group_column else counted[-1] + 1
        names = [f"column {i + 1}" for i in range(max(widest, 2))]
    ignored = set(range(len(names))).difference(counted)
    line, quiet = (header or rows[0]).line, not (header or numbered)
    found = columns.find_columns(names, source, line, ignored, quiet)
    if header:
        return _Layout(found, max(max(found) + 1, len(header.cells)), [])
    blank = [] if all(source.chosen) else sorted(ignored.difference(used, found))
    return _Layout(found, len(names), blank)


def records(
    read_rows: Callable[[], Iterator[Row]], source: Source, separator: str = ""
) -> Iterator[Record]:
    """Yields the record of each row that holds an example.

    Args:
      read_rows: starts reading the rows that are not empty, from the top.
      source: the options, and where notes go.
      separator: how messages describe what parts the columns.
    """
    rest = read_rows()
    if not (head := list(itertools.islice(rest, HEAD_ROWS))):
        return
    header, start = headers.find_start(head, read_rows(), source)
    sample = [row for row in head if row.line >= start and row is not header and not row.commented]
    underline = sample.pop(0) if header and sample and headers.is_underline(sample[0]) else None
    hash_is_word = any("#" in cell and "#" in words_in([cell]) for r in sample for cell in r.cells)

    def other_role(row: Row) -> str | None:
        if row.commented and not (hash_is_word and len(row.cells) > 1):
            return "a comment"
        if row.line < start and not row.commented:
            return "a title"
        if header and row.cells == header.cells:
            return "a repeated header"
        return "the header's underline" if row is underline else None

    if not (sample := [row for row in sample if not other_role(row)]):
        for row in head:
            if row.commented:
                source.skip(row.line, "a comment", str(row))
        if next(rest, None):
            raise source.error(None, f"the first {HEAD_ROWS:,} rows hold no pair")
        return
    found, width, blank = _find_layout(header, sample, source)
    needed, joined = max(found) + 1, len(found) > 2 + (source.group_column is not None)
    for row in itertools.chain(head, rest):
        if row is header:
            continue
        if role := other_role(row):
            source.skip(row.line, role, str(row))
        elif row.width < needed or len(row.cells) > width or (blank and any(map(row.cell, blank))):
            cause = f"expected {width - len(blank)} columns{separator}, found {row.width}"
            if row.width == 1 and not header:
                cause += "; if the outputs are in another file, name it with `targets`"
            raise source.error(row.line, cause)
        elif row.cell(found[1]) and not (joined or row.cell(found[0])):
            # Unlike an empty list or string, a blank cell may have been merged or forgotten.
            raise source.error(row.line, "the command is empty")
        else:
            if row.cells[0].startswith("#"):
                source.note(row.line, "read as a pair, not as a comment", str(row))
            yield row.line, *map(row.cell, found)
