"""Reads pairs from delimited text: finds the delimiter, the header and the two columns."""

import collections
import contextlib
import csv
import io
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax import files, limits
from mirage_jax.data.pairs import INPUT_NAMES, OUTPUT_NAMES, find_columns, usual_columns
from mirage_jax.errors import InputError

_DELIMITERS = "\t,;|"
_SNIFFED_ROWS = 200
_TITLE_ROWS = 10
_log = logging.getLogger(__name__)


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def note_skipped(source: str, line: int, text: str, role: str) -> None:
    """No line that holds anything is left out without a word."""
    _log.warning("%s:%d: read as %s, not as a pair: %.80s", source, line, role, text.strip())


def _tab_cell(cell: str) -> str:
    quoted = re.fullmatch(r'"((?:[^"]|"")*)"', cell)
    return quoted[1].replace('""', '"').strip() if quoted else cell


def _rows(text: str, delimiter: str, source: str) -> Iterator[_Row]:
    """The rows that are not empty. With tabs, a quote that does not wrap a cell is plain text."""
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    if delimiter == "\t":
        reader = csv.reader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE)
    else:
        # The strict parser allows no space after a closing quote.
        text = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
        reader = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
    line = 1
    try:
        for cells in reader:
            cells = [_tab_cell(c.strip()) if delimiter == "\t" else c.strip() for c in cells]
            if any(cells):
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{source}:{line}: a quote is misplaced or not closed ({error})") from None


def _is_header(row: _Row, chosen: Sequence[str | None]) -> bool:
    """Whether a row names both columns, by the usual names or by the chosen ones."""
    cells = [cell.casefold() for cell in row.cells]
    return all(
        name.casefold() in cells if name and not name.isdecimal() else usual_columns(cells, usual)
        for name, usual in zip(chosen, (INPUT_NAMES, OUTPUT_NAMES), strict=True)
    )


def _find_delimiter(text: str, source: str, chosen: Sequence[str | None]) -> str:
    """The delimiter that reveals a header, or else the one that splits the most rows."""
    scores = {}
    for delimiter in _DELIMITERS:
        head: list[_Row] = []
        # The rows before a fault still count. Reading them in earnest reports it.
        with contextlib.suppress(InputError):
            head.extend(itertools.islice(_rows(text[: 2**20], delimiter, source), _SNIFFED_ROWS))
        if any(_is_header(row, chosen) for row in head[:_TITLE_ROWS]):
            return delimiter
        scores[delimiter] = sum(len(row.cells) > 1 for row in head)
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if not any(scores.values()):
        line = next(files.numbered_lines(text))[0]
        raise InputError(
            f"{source}:{line}: expected 'IN: ... OUT: ...', JSON, or columns between tabs, commas "
            "or semicolons; name another separator with --delimiter"
        )
    if len(best) > 1 and "\t" not in best:
        raise InputError(
            f"{source}: {best[0]!r} and {best[1]!r} could each separate the columns; "
            "choose with --delimiter"
        )
    return best[0]


def _unnamed_columns(rows: Sequence[_Row], width: int) -> list[int]:
    """The columns that hold no examples: empty ones, and a first one of distinct row numbers."""
    columns = [[row.cells[i] for row in rows if i < len(row.cells)] for i in range(width)]
    ignored = [i for i, column in enumerate(columns) if not any(column)]
    used = [i for i in range(width) if i not in ignored]
    if len(used) > 2:
        first = columns[used[0]]
        if all(map(str.isdecimal, first)) and len(set(first)) == len(first):
            ignored.append(used[0])
    return ignored if width - len(ignored) >= 2 else list(range(2, width))


def _guess_header(rows: Sequence[_Row], source: str, chosen: Sequence[str | None]) -> bool:
    """Whether the first row holds names, when they are not the usual ones."""
    first = rows[0]
    named = any(name and not name.isdecimal() for name in chosen)
    if named or len(rows) == 1:
        return named
    later = {word for row in rows[1:] for cell in row.cells for word in cell.split()}
    words = [word for cell in first.cells for word in cell.split() if not word.isdecimal()]
    if not later.isdisjoint(words):
        return False
    if usual_columns(first.cells, INPUT_NAMES + OUTPUT_NAMES):
        return True
    if rows[1].cells[0].isdecimal() and not first.cells[0].isdecimal():
        return True
    if {tuple(map(str.isupper, row.cells)) for row in rows} == {(False, True)}:
        return False  # It is written like every other row: a command, and actions in capitals.
    # A row of words that never return is suspect only where the other rows' words do return.
    counts = collections.Counter(w for row in rows[1:] for w in set(" ".join(row.cells).split()))
    if any(all(counts[w] == 1 for w in " ".join(row.cells).split()) for row in rows[1:]):
        _log.warning("%s:%d: read as a pair; if it is a header, add --header", source, first.line)
        return False
    raise InputError(
        f"{source}:{first.line}: no later row has a word of {first.cells!r:.80}, so it may be a "
        "header or a pair; add --header or --noheader"
    )


def _split_title(
    rows: list[_Row], chosen: Sequence[str | None], header: bool | None
) -> tuple[list[_Row], list[_Row]]:
    """Separates the rows above the table from the table."""
    if header is not False:
        for i, row in enumerate(rows[:_TITLE_ROWS]):
            if _is_header(row, chosen) and sum(above.filled > 1 for above in rows[:i]) < 3:
                return rows[:i], rows[i:]
    # Without a known header, a title has one cell, and none of the words of the table.
    later = {word for row in rows[1:] for cell in row.cells for word in cell.split()}
    title = list(
        itertools.takewhile(
            lambda row: len(row.cells) == 1 and not later.issuperset(row.cells[0].split()[:1]),
            rows[: min(_TITLE_ROWS, len(rows) - 1)],
        )
    )
    return title, rows[len(title) :]


def records(
    text: str,
    source: str,
    input_column: str | None,
    output_column: str | None,
    delimiter: str | None,
    header: bool | None,
) -> Iterator[tuple[int, str, str]]:
    """Yields each row's line number, command and actions."""
    chosen = (input_column, output_column)
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's way of naming the delimiter.
        delimiter, text = delimiter or hint[1], text[hint.end() - 1 :]
    if not text.strip():
        return
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in ' "\r\n'):
        raise InputError(f"--delimiter must be 'tab' or one character, not {delimiter!r}")
    delimiter = delimiter or _find_delimiter(text, source, chosen)
    title, rows = _split_title(list(_rows(text, delimiter, source)), chosen, header)
    for row in title:
        note_skipped(source, row.line, " ".join(row.cells), "a title")
    if not rows:
        return
    top = rows[0]
    if header is None:
        header = _is_header(top, chosen) or _guess_header(rows, source, chosen)
    rows = rows[header:]
    if header:
        names = top.cells
    else:
        width = collections.Counter(len(row.cells) for row in rows).most_common(1)[0][0]
        names = [f"column {i + 1}" for i in range(max(width, 2))]
    with files.located(source, top.line):
        first, second = find_columns(names, *chosen, _unnamed_columns(rows, len(names)))

    width = max(first, second, *(i for i, name in enumerate(names) if name)) + 1
    for row in rows:
        if header and row.cells == top.cells:
            note_skipped(source, row.line, " ".join(row.cells), "a repeated header")
        elif len(row.cells) == 1 and row.cells[0].startswith("#"):
            note_skipped(source, row.line, row.cells[0], "a comment")
        elif len(row.cells) <= max(first, second) or any(row.cells[width:]):
            raise InputError(
                f"{source}:{row.line}: expected {width} columns between {delimiter!r}, "
                f"found {len(row.cells)}"
            )
        else:
            yield row.line, row.cells[first], row.cells[second]
