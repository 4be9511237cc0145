"""Finds where a table's examples start: which of its top rows are titles, and which is the header.

All rules rest on one observation: the words of a pair return in other rows, and those of a header
or a title do not. `docs/your-data.md` states them for users.
"""

import collections
import itertools
import re
from collections.abc import Iterable, Sequence

from mirage_jax.data import columns
from mirage_jax.data.rows import Row, words_in
from mirage_jax.data.source import Source

MOST_TITLE_ROWS = 10

_MOST_WIDE_TITLES = 2
_DASHES = re.compile(r":?-+:?")
_IF_HEADER = "read as a pair; if it is the header, set `header=True`"
IF_PAIR = "read as the header; if it is a pair, set `header=False`"


def _vocabulary(rows: Iterable[Row]) -> set[str]:
    return words_in(cell for row in rows for cell in row.cells)


def _every_cell_returns(row: Row, vocabulary: set[str]) -> bool:
    return all(words_in([cell]) & vocabulary for cell in row.filled)


def has_capital_actions(cells: Iterable[object]) -> bool:
    """Whether two cells are written as a command beside actions in capitals, as names are not."""
    return [str(cell).isupper() for cell in cells] == [False, True]


def _in_one_style(rows: Iterable[Row]) -> bool:
    return all(has_capital_actions(row.cells) for row in rows)


def is_underline(row: Row) -> bool:
    """Whether a row is the line of dashes that Markdown puts under a header."""
    dashes = row.filled
    is_long = not row.cells[0] or any(len(cell) > 1 for cell in dashes)
    return len(dashes) > 1 and is_long and all(map(_DASHES.fullmatch, dashes))


def _named_header(rows: Sequence[Row], source: Source) -> Row | None:
    """The first of the top rows that names both columns, unless pairs stand above it."""
    top = (
        i for i, row in enumerate(rows[:MOST_TITLE_ROWS]) if columns.names_both(row.cells, source)
    )
    if (at := next(top, None)) is None:
        return None
    header = rows[at]
    above = [row for row in rows[:at] if len(row.filled) > 1]
    below = [row for row in rows[at + 1 :] if row.cells != header.cells]
    vocabulary = _vocabulary(below)
    among_pairs = (bool(below) and _in_one_style([*above, header, *below])) or any(
        _every_cell_returns(row, vocabulary) for row in (*above, header)
    )
    as_wide = sum(len(row.cells) >= len(header.cells) for row in above)
    if above and (among_pairs or (as_wide > _MOST_WIDE_TITLES and not source.header)):
        source.note(header.line, "read as a pair, like the rows above it", str(header))
        return None
    if (among_pairs or has_capital_actions(header.cells[-2:])) and not source.header:
        source.note(header.line, IF_PAIR, str(header))
    return header


def _count_titles(rows: Sequence[Row]) -> int:
    """Without a known header, a title is a top row of one cell whose first word never returns."""
    for count, row in enumerate(rows[: min(MOST_TITLE_ROWS, len(rows) - 1)]):
        if row.width > 1 or row.cells[0].split(maxsplit=1)[0] in _vocabulary(rows[count + 1 :]):
            return count
    return max(min(MOST_TITLE_ROWS, len(rows) - 1), 0)


def _has_lone_row(rows: Sequence[Row]) -> bool:
    """Whether some row shares no word with the others."""
    counts = collections.Counter(word for row in rows for word in words_in(row.cells))
    return any(all(counts[word] == 1 for word in words_in(row.cells)) for row in rows)


def _is_header(first: Row, below: Sequence[Row], all_rows: Iterable[Row], source: Source) -> bool:
    """Whether a first row holds names, when they are not the usual ones."""
    if columns.are_names([*itertools.chain(*source.chosen), str(source.group_column or "")]):
        return True
    if not below:
        source.note(first.line, _IF_HEADER, str(first))
        return False
    numbered = below[0].cells[0].isdecimal()
    if is_underline(below[0]) or (numbered and not first.cells[0]):
        return True
    words = words_in(first.cells)
    if words & _vocabulary(below):
        return False
    if any(columns.usual_columns(first.cells)):
        source.note(first.line, IF_PAIR, str(first))
        return True
    if not _in_one_style([first, *below]):
        if numbered and not any(map(str.isdecimal, words)):
            source.note(first.line, IF_PAIR, str(first))
            return True
        further = (row for row in all_rows if row.line > below[-1].line)
        if not (_has_lone_row(below) or any(words & words_in(row.cells) for row in further)):
            raise source.error(
                first.line,
                f"no later row has a word of {first.cells!r:.80}, so it may be a header or a "
                "pair; set `header=True` or `header=False`",
            )
    source.note(first.line, _IF_HEADER, str(first))
    return False


def find_start(
    head: Sequence[Row], all_rows: Iterable[Row], source: Source
) -> tuple[Row | None, int]:
    """Returns the header, if there is one, and the line on which the table starts.

    Args:
      head: the first rows, of which there is at least one.
      all_rows: every row. They are read only if the head leaves the header in doubt.
      source: the options, and where notes go.
    """
    rows = [row for row in head if not row.commented]
    if source.header is not False:
        comments = itertools.takewhile(lambda row: row.commented, head)
        in_comment = (row for row in comments if columns.names_both(row.cells, source))
        if header := _named_header(rows, source) or next(in_comment, None):
            return header, header.line
    if not rows:
        return None, 0
    first, *below = rows[_count_titles(rows) :]
    is_header = (
        _is_header(first, below, all_rows, source) if source.header is None else source.header
    )
    return first if is_header else None, first.line
