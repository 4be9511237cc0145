"""Reads a column of lists that were saved as text, such as `['A', 'B']`, as lists of words."""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator

from mirage_jax.data.source import HEAD_ROWS, Cells, Source

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"{_QUOTED}|-?\d+")
# NumPy prints a list without commas.
_LIST_OF_WORDS = re.compile(rf"[\[(](?:(?:{_QUOTED})[,\s]*)++[\])]")
_LIST_OF_NUMBERS = re.compile(r"\[\]|\(\)|\[-?\d+(?:, ?-?\d+)*+\]")


def _are_lists(cells: Iterable[object]) -> bool:
    """Whether a column holds lists as Python prints them, such as `['A', 'B']` or `[1, 2]`."""
    filled = {cell.strip() for cell in cells if isinstance(cell, str)} - {""}
    return any(map(_LIST_OF_WORDS.fullmatch, filled)) or (
        all(map(_LIST_OF_NUMBERS.fullmatch, filled)) and any("," in cell for cell in filled)
    )


def _unquoted(item: str) -> str:
    if "\\" in item:
        return ast.literal_eval(item)
    return item[1:-1] if item[0] in "'\"" else item


def list_items(cell: object) -> object:
    """The items of a printed list, or the cell itself if it is no such list.

    >>> list_items("['A', \\"B's\\"]"), list_items("['A' 'B']"), list_items("[ A ]")
    (['A', "B's"], ['A', 'B'], '[ A ]')
    """
    text = cell.strip() if isinstance(cell, str) else ""
    if not (_LIST_OF_WORDS.fullmatch(text) or _LIST_OF_NUMBERS.fullmatch(text)):
        return cell
    try:
        return list(map(_unquoted, _ITEM.findall(text)))
    except SyntaxError:
        return cell


def unpacked(rows: Iterator[Cells], source: Source) -> Iterator[Cells]:
    """The rows, with a list in place of each printed one, in the columns that hold such."""
    head = list(itertools.islice(rows, HEAD_ROWS))
    columns = zip(*(cells for _, cells in head), strict=False)
    if not (listed := [i for i, cells in enumerate(columns) if _are_lists(cells)]):
        return itertools.chain(head, rows)
    for i in listed:
        source.note(None, f"read the cells of column {source.columns[i] + 1} as lists of words")
    return (
        (number, [list_items(cell) if i in listed else cell for i, cell in enumerate(cells)])
        for number, cells in itertools.chain(head, rows)
    )
