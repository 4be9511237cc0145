"""Reads Parquet files and Excel workbooks, through the libraries of the `tables` extra."""

import contextlib
import datetime
import functools
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from mirage_jax import files
from mirage_jax.data import objects, pairs, tables
from mirage_jax.data.rows import Row, starts_comment, trimmed
from mirage_jax.data.source import Record, Source, is_for_testing
from mirage_jax.errors import MirageError

_ROWS_AT_ONCE = 1_024
_SAMPLED_ROWS = 50


def is_parquet(data: bytes) -> bool:
    """Whether Parquet's mark is followed by binary data. A text could start with `PAR1` too."""
    return data.startswith(b"PAR1") and bool(files.NOT_TEXT.search(data[:64].decode("latin-1")))


def is_workbook(data: bytes) -> bool:
    return data.startswith(files.OFFICE_MARKS)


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


def parquet_records(data: bytes, source: Source) -> Iterator[Record]:
    """The examples of a Parquet file, numbered by row."""
    source.has_lines = False
    with _library("Parquet", source):
        import pyarrow.parquet

        file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
        pairs.check_count(file.metadata.num_rows, source)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        files.check_size(sum(group.total_byte_size for group in groups), source.name)
        names = [x for x in file.schema_arrow.names if not x.startswith("__index_level_")]
        batches = file.iter_batches(_ROWS_AT_ONCE, columns=names)
        yield from objects.records((row for x in batches for row in x.to_pylist()), source)


class _LostText(str):
    """Describes a cell whose text Excel did not keep. It is an error only in a column in use."""


def _cell_text(cell: Any, written: Any) -> str:
    """The text of a cell, given its computed value and what is written in it."""
    value = cell.value
    if cell.data_type == "e":
        return _LostText(f"the error {value}")
    if value is None:
        unknown = written.data_type == "f" and cell.data_type != "str"
        return _LostText("a formula without a saved result") if unknown else ""
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return _LostText("a date or a time")
    return str(value).upper() if isinstance(value, bool) else str(value).strip()


def _sheet_rows(computed: Any, written: Any) -> Iterator[Row]:
    for sheet in (computed, written):
        sheet.reset_dimensions()  # The size that a sheet claims may be far too large or too small.
    width = 2
    for number, both in enumerate(zip(computed.rows, written.rows, strict=True), 1):
        if cells := trimmed(list(map(_cell_text, *both))):
            width = max(width, len(cells))
            yield Row(number, cells, width, starts_comment(cells[0], len(cells)))


def _choose_sheet(sheets: dict[str, Any], source: Source) -> str | None:
    """The sheet that was asked for, or else the only one with two columns."""
    if len(sheets) == 1 and not is_for_testing(only := next(iter(sheets))):
        return only
    wide = [
        name
        for name, read_rows in sheets.items()
        if any(len(row.filled) > 1 for row in itertools.islice(read_rows(), _SAMPLED_ROWS))
    ]
    return source.choose_section(wide, sheets) if wide else None


def workbook_records(data: bytes, source: Source) -> Iterator[Record]:
    """The examples on one sheet of a workbook, numbered by row."""
    with _library("a workbook", source, "; save the pairs as .xlsx or CSV"):
        import openpyxl

        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        files.check_size(sum(part.file_size for part in parts), source.name)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            computed, written = (
                openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values)
                for values in (True, False)
            )
        sheets = {
            sheet.title: functools.partial(_sheet_rows, sheet, written[sheet.title])
            for sheet in computed.worksheets
        }
        if (name := _choose_sheet(sheets, source)) is None:
            return
        for number, command, actions, *further in tables.records(sheets[name], source):
            for cell in (command, actions, *further):
                if isinstance(cell, _LostText):
                    cause = f"a cell holds {cell}; format it as text and type it again"
                    raise source.error(number, cause)
            if not actions:  # All but the first of some merged cells are empty too.
                source.note(number, "read with no actions, since the cell is empty", str(command))
            yield number, command, actions, *further
