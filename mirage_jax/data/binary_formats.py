"""Reads Parquet files and Excel workbooks, through the libraries of the `tables` extra."""

import contextlib
import datetime
import decimal
import functools
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

from mirage_jax import files, limits
from mirage_jax.data import pairs, tables
from mirage_jax.data.rows import Row, starts_comment, trimmed
from mirage_jax.data.source import Source, Table, Unreadable, is_for_testing
from mirage_jax.errors import MirageError

_ROWS_AT_ONCE = 1_024
_ROWS_MEASURED_AT_ONCE = 65_536
_SAMPLED_ROWS = 50
_EXCEL_DIGITS = 15
# Formats such as `000`, `0.00`, `0%` and `#,##0`, without their colour and their padding.
_PLAIN_FORMAT = re.compile(r"(?P<commas>#,##)?(?P<whole>0+)(?:\.(?P<decimals>0+))?(?P<percent>%?)")
_DECORATION = re.compile(r"_.|\[[A-Za-z]+\]")
# openpyxl has undone the escapes of other characters, so what still looks like one is text.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_", re.IGNORECASE)


def is_parquet(data: bytes) -> bool:
    """Whether Parquet's mark is followed by binary data. A text could start with `PAR1` too."""
    return data.startswith(b"PAR1") and bool(files.NOT_TEXT.search(data[:64].decode("latin-1")))


@contextlib.contextmanager
def _library(kind: str, source: Source, advice: str = "") -> Iterator[None]:
    """Turns a missing library, and whatever one raises for a damaged file, into plain errors."""
    try:
        yield
    except ImportError:
        cause = f"reading {kind} needs the tables extra: pip install 'mirage_jax[tables]'"
        raise source.error(None, cause) from None
    except MirageError:
        raise
    except Exception as error:
        raise source.error(None, f"cannot read it as {kind} ({error!s:.100}){advice}") from None


def _text_bytes(array: Any) -> int:
    """The size of an Arrow array once each use of a dictionary's entry is written out."""
    from pyarrow import compute, types

    if types.is_dictionary(array.type):
        return compute.sum(compute.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if types.is_nested(array.type) else array.nbytes


def _check_unpacked_size(file: Any, source: Source) -> None:
    """Parquet stores a repeated text once, and its metadata counts it once. This counts all."""
    groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
    files.check_size(sum(group.total_byte_size for group in groups), source.name)
    size = 0
    for at, group in enumerate(groups):
        for i, column in enumerate(file.schema):
            chunk = group.column(i)
            files.check_size(size := size + chunk.num_values * max(2, column.length), source.name)
            if column.physical_type != "BYTE_ARRAY":
                continue
            rows = _ROWS_MEASURED_AT_ONCE
            # These are unpacked as they are read, and each text may be as long as the whole chunk.
            if "DELTA_BYTE_ARRAY" in chunk.encodings or column.logical_type.type == "JSON":
                rows = limits.MAX_FILE_BYTES // (4 * chunk.total_uncompressed_size) + 1
            for batch in file.iter_batches(rows, [at], [column.path], use_threads=False):
                files.check_size(size := size + sum(map(_text_bytes, batch.columns)), source.name)


def parquet_records(data: bytes, source: Source) -> Iterator[dict[str, Any]]:
    """The rows of a Parquet file."""
    source.has_lines = False
    with _library("Parquet", source):
        from pyarrow.parquet import ParquetFile

        file = ParquetFile(io.BytesIO(data))
        pairs.check_count(file.metadata.num_rows, source)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(group.num_columns)]
        coded = {x.path_in_schema for x in chunks if x.has_dictionary_page}
        _check_unpacked_size(ParquetFile(io.BytesIO(data), read_dictionary=coded), source)
        names = [x for x in file.schema_arrow.names if not x.startswith("__index_level_")]
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=names, use_threads=False):
            yield from batch.to_pylist()


def _shown_number(value: float, number_format: str) -> str | None:
    """A number as a sheet shows it, or None if its format is not a plain one.

    >>> _shown_number(7, "000"), _shown_number(0.125, "0%"), _shown_number(0.1 + 0.2, "General")
    ('007', '13%', '0.3')
    """
    number = decimal.Decimal(value if isinstance(value, int) else f"{value:.{_EXCEL_DIGITS}g}")
    code = _DECORATION.sub("", number_format.partition(";")[0] if value > 0 else number_format)
    if code.casefold() in ("general", "@"):
        return f"{number:f}" if isinstance(value, int) or abs(value) < 10**_EXCEL_DIGITS else None
    if not (parts := _PLAIN_FORMAT.fullmatch(code)):
        return None
    with decimal.localcontext(rounding=decimal.ROUND_HALF_UP):
        style = f"{',' * bool(parts['commas'])}.{len(parts['decimals'] or '')}f"
        whole, *rest = format(abs(number) * (100 if parts["percent"] else 1), style).partition(".")
    return "".join(["-" * (value < 0), whole.zfill(len(parts["whole"])), *rest, parts["percent"]])


def _cell_text(cell: Any, written: Any) -> str:
    """What a cell shows, given its computed value and what is written in it."""
    value = cell.value
    if cell.data_type == "e":
        held = f"the error {value}"
    elif isinstance(value, str):
        return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), value).strip()
    elif value is None:
        if written.data_type != "f" or cell.data_type == "str":
            return ""
        held = "a formula without a saved result"
    elif isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        held = "a date or a time"
    elif isinstance(value, bool):
        return str(value).upper()
    elif shown := _shown_number(value, cell.number_format):
        return shown
    else:
        held = f"the number {value} in the format {cell.number_format!r}"
    advice = "format it as text and type it again, or save the sheet as CSV"
    return Unreadable.because(f"the cell {written.coordinate} holds {held}; {advice}", held)


def _sheet_rows(book: Callable[[bool], Any], name: str, source: Source) -> Iterator[Row]:
    """A sheet's rows. Only formulas make it read a second time, for their computed values."""

    def read(computed: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(computed)[name]
        sheet.reset_dimensions()  # The size that a sheet claims may be far too large or too small.
        yield from enumerate(sheet.rows, 1)

    computed, width, size = read(True), 2, 0
    for number, written in read(False):
        values = written
        if any(cell.data_type == "f" for cell in written):
            values = next(row for at, row in computed if at == number)
        if cells := trimmed(list(map(_cell_text, values, written))):
            # Many cells can share one stored text, so the size of the archive says too little.
            files.check_size(size := size + sum(map(len, cells)) + len(cells), source.name)
            width = max(width, len(cells))
            yield Row(number, cells, width, starts_comment(cells[0], len(cells)))


def read_workbook(data: bytes, source: Source) -> Iterator[Table]:
    """The table on the sheet that was asked for, or else on the only one with two columns."""
    source.kind = "workbook"
    advice = "; save the pairs as .xlsx or CSV"
    # The warnings are about styles and extensions.
    with _library("a workbook", source, advice), warnings.catch_warnings(action="ignore"):
        import openpyxl

        @functools.cache
        def book(computed: bool) -> Any:
            return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=computed)

        def is_wide(name: str) -> bool:
            top = itertools.islice(_sheet_rows(book, name, source), _SAMPLED_ROWS)
            return any(len(row.filled) > 1 for row in top)

        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        files.check_size(sum(part.file_size for part in parts), source.name)
        name, *others = names = [sheet.title for sheet in book(False).worksheets]
        if others or is_for_testing(name):
            if not (wide := list(filter(is_wide, names))):
                return iter(())
            name = source.choose_section(wide, names)
        rows = list(_sheet_rows(book, name, source))
    return tables.tables(lambda: iter(rows), source)
