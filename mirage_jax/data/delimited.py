"""Splits delimited text, such as CSV and TSV, into the rows of a table."""

import collections
import contextlib
import csv
import itertools
import re
from collections.abc import Iterator

from mirage_jax import files, limits
from mirage_jax.data import columns, headers, tables
from mirage_jax.data.rows import Row, starts_comment, trimmed
from mirage_jax.data.source import Source, Table

_DELIMITERS = "\t,;|"
_SAMPLED_LINES = 200
_SAMPLED_CHARACTERS = 10_000
_EXCEL_HINT = re.compile(r'\n*+"?sep=(.)"?\n')
_TSV_CELL = r'(?> *"(?:[^"]++|"")*+" *(?=\t|$)|[^\t\n]*+)'
_OPEN_QUOTE = re.compile(r'(?<![^\t\n]) *"(?:[^"\t\n]++|"")*+[\t\n]')


def _unquoted(cell: str) -> str:
    """Removes quotes that wrap a whole cell. Any other quote is part of a word."""
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', ""):
        return cell[1:-1].replace('""', '"')
    return cell


def _quoted_cells(line: str, delimiter: str, following: Iterator[str]) -> list[str]:
    """Splits a line that has quotes. A CSV cell in quotes may go on in the following lines."""
    if delimiter == "\t" or len(delimiter) > 1:
        return list(map(_unquoted, line.split(delimiter)))
    if '" ' in line:  # The strict parser allows no space after a closing quote.
        line = re.sub(rf'("(?:[^"]++|"")*+")(?: +(?={re.escape(delimiter)}|$))?', r"\1", line)
    lines = itertools.chain([line], following)
    return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))


def _with_whole_cells(text: str) -> str:
    """Turns the tabs and line ends inside the quoted cells of tab-separated text into spaces.

    Spreadsheets write such cells, but a quote may also be a word. So lines that have the usual
    number of tabs stay as they are. All rows keep their line numbers.
    """
    if '"' not in text or not _OPEN_QUOTE.search(text):
        return text
    top = itertools.islice(files.lines(text), _SAMPLED_LINES)
    sample = itertools.filterfalse(_OPEN_QUOTE.search, top)
    counts = collections.Counter(line.count("\t") for line in sample if "\t" in line)
    [(tabs, _)] = counts.most_common(1) or [(1, 0)]

    def joined(row: re.Match[str]) -> str:
        lines = (line for line in row[0].split("\n") if line.strip() and line[0] != "#")
        if all(line.count("\t") == tabs for line in lines):
            return row[0]
        cells = re.findall(rf"({_TSV_CELL})\t", row[0] + "\t")
        return "\t".join(" ".join(cell.split()) for cell in cells) + "\n" * row[0].count("\n")

    return re.sub(rf'(?m)^(?!#)(?=.*"){_TSV_CELL}(?:\t{_TSV_CELL}){{{tabs}}}$', joined, text)


def _row(number: int, line: str, delimiter: str, following: Iterator[str]) -> Row:
    cells = line.split(delimiter) if '"' not in line or "#" in line else []
    commented = bool(cells) and starts_comment(cells[0].strip(), len(cells))
    if '"' in line and not commented:
        cells = _quoted_cells(line, delimiter, following)
    return Row(number, trimmed(list(map(str.strip, cells))), len(cells), commented)


def _rows(text: str, delimiter: str, source: Source) -> Iterator[Row]:
    numbered = enumerate(files.lines(text), 1)
    following = (line for _, line in numbered)
    for number, line in numbered:
        try:
            row = _row(number, line, delimiter, following)
        except csv.Error as error:
            raise source.error(number, f"a quote is misplaced or not closed ({error})") from None
        if row.cells:
            yield row


def _find_delimiter(text: str, source: Source) -> str:
    """The delimiter that reveals a header, or else the one that splits the most lines."""
    sample = list(itertools.islice(files.numbered_lines(text), _SAMPLED_LINES))
    scores = {}
    for delimiter in _DELIMITERS:
        rows = []
        for number, line in sample:
            # Each line is judged alone, so a quote that is still open gets closed.
            with contextlib.suppress(csv.Error):
                rows.append(_row(number, line[:_SAMPLED_CHARACTERS], delimiter, iter('"')))
        rows = [row for row in rows if not row.commented] or rows
        if any(columns.names_both(row.cells, source) for row in rows[: headers.MOST_TITLE_ROWS]):
            return delimiter
        scores[delimiter] = sum(row.width > 1 for row in rows)
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if not any(scores.values()):
        raise source.error(
            sample[0][0],
            "expected 'IN: ... OUT: ...', JSON, or columns between tabs, commas or semicolons; "
            "name another separator with `delimiter`, or a file of outputs with `targets`",
        )
    if len(best) > 1 and "\t" not in best:
        raise source.error(
            None,
            f"{best[0]!r} and {best[1]!r} could each separate the columns; choose with `delimiter`",
        )
    return best[0]


def _given_delimiter(given: str, source: Source) -> str:
    delimiter = "\t" if given in ("tab", "\\t") else given.strip(" ")
    if not delimiter or not set(delimiter).isdisjoint('"\r\n'):
        raise source.error(None, f"`delimiter` cannot be a space, a quote or a line end: {given!r}")
    return delimiter


def read(text: str, source: Source) -> Iterator[Table]:
    """The table in a text."""
    given = source.delimiter
    if hint := _EXCEL_HINT.match(text):
        given, text = given or hint[1], "\n" * hint[0].count("\n") + text[hint.end() :]
    if not text or text.isspace():
        return iter(())
    csv.field_size_limit(limits.MAX_FILE_BYTES)
    delimiter = _find_delimiter(text, source) if given is None else _given_delimiter(given, source)
    source.kind = "table"
    if delimiter == "\t":
        text = _with_whole_cells(text)
    return tables.tables(lambda: _rows(text, delimiter, source), source, f" between {delimiter!r}")
