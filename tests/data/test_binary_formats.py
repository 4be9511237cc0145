import datetime
import io
import re
import sys
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from openpyxl.xml.constants import SHEET_MAIN_NS

import mirage_jax as mirage
from mirage_jax import limits

PAIRS = [mirage.Pair("hop", "H"), mirage.Pair("hop 2", "H H"), mirage.Pair("2", "")]
ROWS = [["output", "input"], ["H", "hop"], ["H H", "hop 2"], [None, 2]]


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(data := io.BytesIO())
    return data.getvalue()


def parquet(**columns):
    return pd.DataFrame(columns, index=[8, 2, 3]).to_parquet()


def test_parquet_columns_may_be_text_lists_or_nested():
    commands, actions = ["hop", "hop 2", "2"], [["H"], ["H", "H"], []]
    assert mirage.read_pairs(parquet(x=commands, y=actions)) == PAIRS
    nested = parquet(t=[{"b": a, "a": c} for c, a in zip(commands, actions, strict=True)])
    assert mirage.read_pairs(nested, input_column="t.a", output_column="t.b") == PAIRS
    with pytest.raises(mirage.InputError, match="example 2: the output must be text"):
        mirage.read_pairs(parquet(input=commands, output=["H", None, ""]))


def test_a_sheet_follows_the_rules_for_tables():
    rows = [["Hops"], [], *([None, *row, datetime.date(2020, 1, 2)] for row in ROWS)]
    pairs = mirage.read_pairs(workbook(Cover=[["See the next sheet"]], Data=rows))
    assert pairs == PAIRS
    assert [pair.line for pair in pairs] == [4, 5, 6]


def test_one_of_several_sheets_must_be_named():
    assert mirage.read_pairs(workbook(Test=ROWS[:2], Train=ROWS)) == PAIRS
    data = workbook(old=ROWS[:2], new=ROWS)
    with pytest.raises(mirage.InputError, match=r"'old', 'new' could each .* `section`"):
        mirage.read_pairs(data)
    assert mirage.read_pairs(data, section="new") == PAIRS


@pytest.mark.parametrize(
    ("cell", "cause"),
    [(datetime.date(2020, 1, 2), "a date"), ("=A1", "a formula"), ("#NAME?", "the error")],
)
def test_a_cell_whose_text_is_lost_is_refused(cell, cause):
    with pytest.raises(mirage.InputError, match=f":5: the cell A5 holds {cause}"):
        mirage.read_pairs(workbook(Data=[*ROWS, [cell, "hop"]]))


def test_a_damaged_file_or_a_missing_library_gets_a_plain_error(monkeypatch):
    files = [workbook(Data=ROWS), parquet(x=[1, 2, 3], y=[1, 2, 3])]
    for data in files:
        with pytest.raises(mirage.InputError, match="cannot read it as"):
            mirage.read_pairs(data[:-30])
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    for data in files:
        with pytest.raises(mirage.InputError, match=r"mirage_jax\[tables\]"):
            mirage.read_pairs(data)


def test_a_test_sheet_is_read_only_if_it_is_named():
    for data in (workbook(Test=ROWS), workbook(Train=[], Test=ROWS)):
        with pytest.raises(mirage.InputError, match="`section`"):
            mirage.read_pairs(data)
        assert mirage.read_pairs(data, section="test") == PAIRS


def formatted(value, number_format):
    book = openpyxl.Workbook()
    for row in (["input", "output"], ["hop", value]):
        book.active.append(row)
    book.active["B2"].number_format = number_format
    book.save(data := io.BytesIO())
    return data.getvalue()


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (42, "0000", "0042"),
        (-7, "000", "-007"),
        (0.25, "0%", "25%"),
        (0.0725, "0.0%", "7.3%"),
        (2.5, "0", "3"),
        (1234.5, "#,##0.00_);[Red](#,##0.00)", "1,234.50"),
        (0, "General", "0"),
        (0.00001, "General", "0.00001"),
        (1.1 * 3, "General", "3.3"),
        (True, "General", "TRUE"),
        ("A_x000D_\nB_x0041_", "@", "A B_x0041_"),
    ],
)
def test_a_cell_is_read_as_the_sheet_shows_it(value, number_format, shown):
    assert mirage.read_pairs(formatted(value, number_format)) == [mirage.Pair("hop", shown)]


@pytest.mark.parametrize(
    ("value", "number_format"),
    [(0.5, "# ?/?"), (5, '0" kg"'), (-5, "0;(0)"), (5, "0.0E+00"), (1.5e20, "General")],
)
def test_a_number_in_another_format_is_refused_with_its_cell(value, number_format):
    with pytest.raises(mirage.InputError, match=r":2: the cell B2 holds the number .* as CSV"):
        mirage.read_pairs(formatted(value, number_format))


def with_parts(data, edit):
    """A workbook whose parts were edited, for what openpyxl does not write."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name).decode()))
    return out.getvalue()


def test_a_formula_gives_its_saved_result():
    data = workbook(Data=[["input", "output"], ["a", 1], ["b", "=2"], ["c", 3], ["d", "=4"]])
    saved = with_parts(data, lambda xml: re.sub(r"<f>(\d)</f><v ?/>", r"<f>\1</f><v>\1</v>", xml))
    assert mirage.read_pairs(saved) == mirage.as_pairs(zip("abcd", "1234", strict=True))


LONG = "HOP " * 25_000


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ([LONG] * 100, {}),
        ([[LONG] * 100], {}),
        ([{"text": LONG}] * 100, {}),
        ([[True] * 600_000], {}),
        ([LONG] * 100, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
    ids=["texts", "one list", "nested", "numbers", "shared prefixes"],
)
def test_parquet_is_refused_before_it_unpacks_past_the_limit(monkeypatch, cells, options):
    table = pa.table({"input": ["hop"] * len(cells), "output": ["H"] * len(cells), "x": cells})
    pyarrow.parquet.write_table(table, data := io.BytesIO(), **options)
    assert len(mirage.read_pairs(data.getvalue())) == len(cells)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    tracemalloc.start()
    try:
        with pytest.raises(mirage.LimitError, match="limit of 1 MiB"):
            mirage.read_pairs(data.getvalue())
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


def test_a_text_that_cells_share_counts_for_each_of_them(monkeypatch):
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"

    def shared(xml):
        xml = xml.replace('t="n"><v>0</v>', 't="s"><v>0</v>')
        return xml.replace(
            "<Override", f'<Override PartName="/s" ContentType="{kind}"/><Override', 1
        )

    data = io.BytesIO(with_parts(workbook(Data=[["hop", 0]] * 20), shared))
    with zipfile.ZipFile(data, "a") as book:
        book.writestr("s", f'<sst xmlns="{SHEET_MAIN_NS}"><si><t>{LONG}</t></si></sst>')
    assert mirage.read_pairs(data.getvalue())[-1] == mirage.Pair("hop", LONG)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    with pytest.raises(mirage.LimitError, match="limit of 1 MiB"):
        mirage.read_pairs(data.getvalue())
