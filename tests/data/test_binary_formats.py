import datetime
import io
import sys

import openpyxl
import pandas as pd
import pytest

import mirage_jax as mirage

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
    with pytest.raises(mirage.InputError, match=f":5: a cell holds {cause}"):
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
