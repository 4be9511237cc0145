"""Makes a `Table` of rows of text. Every row becomes an example, a note or an error."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence

from mirage_jax.data import columns, headers
from mirage_jax.data.rows import Row, words_in
from mirage_jax.data.source import HEAD_ROWS, Cells, Source, Table, Unreadable


def _holds_row_numbers(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)


def _layout(header: Row | None, rows: Sequence[Row], source: Source) -> Table:
    """A table without rows, whose columns are judged by the header and the first rows."""
    widths = collections.Counter(row.width for row in rows)
    width = header.width if header else widths.most_common(1)[0][0]
    used = sorted({i for row in rows for i, cell in enumerate(row.cells[:width]) if cell})
    numbered = len(used) > 2 and _holds_row_numbers([row.cell(used[0]) for row in rows])
    counted = used[numbered:] if len(used) > 1 else [0, 1]
    if header:
        names = [header.cell(i) for i in range(max(len(header.cells), counted[-1] + 1))]
        blank = set(range(len(header.cells), len(names)))
        is_free = not columns.names_both(header.cells, source)
    else:
        widest = width if any(source.chosen) or source.group_column else counted[-1] + 1
        names = [f"column {i + 1}" for i in range(max(widest, 2))]
        blank = set(range(len(names))).difference(used, counted)
        is_free = all(source.chosen)
    ignored = set(range(len(names))).difference(counted)
    return Table((), names, (header or rows[0]).line, ignored, () if is_free else sorted(blank))


def tables(
    read_rows: Callable[[], Iterator[Row]], source: Source, separator: str = ""
) -> Iterator[Table]:
    """Yields the table of the rows that hold examples, unless there are none.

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
    layout = _layout(header, sample, source)
    width = len(layout.names or ())

    def fitted(row: Row) -> list[str]:
        """A cell for each column. A short row is only an error if it lacks a column in use."""
        cause = f"expected {width - len(layout.blank)} columns{separator}, found {row.width}"
        if len(row.cells) > width:
            raise source.error(row.line, cause)
        if row.width == 1 and not header:
            cause += "; if the outputs are in another file, name it with `targets`"
        cells = row.cells + [""] * (min(row.width, width) - len(row.cells))
        return cells + [Unreadable.because(cause)] * (width - len(cells))

    def examples() -> Iterator[Cells]:
        for row in itertools.chain(head, rest):
            if row is header:
                continue
            if role := other_role(row):
                source.skip(row.line, role, str(row))
                continue
            if row.cells[0].startswith("#"):
                source.note(row.line, "read as a pair, not as a comment", str(row))
            yield row.line, row.cells if len(row.cells) == width else fitted(row)

    yield layout._replace(rows=examples())
