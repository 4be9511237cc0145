"""A row of a table, whether it comes from delimited text or from a workbook."""

import ast
import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

_COMMENT = re.compile(r"#+\s")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"{_QUOTED}|-?\d+")
# NumPy prints a list without commas.
_LIST_OF_WORDS = re.compile(rf"[\[(](?:(?:{_QUOTED})[,\s]*)++[\])]")
_LIST_OF_NUMBERS = re.compile(r"\[\]|\(\)|\[-?\d+(?:, ?-?\d+)*+\]")
_LONGEST_GLANCE = 10_000


class Row(NamedTuple):
    """A row that is not empty.

    Attributes:
      line: where it starts in its file, from 1.
      cells: its cells, without spaces around them and without the empty ones at its end.
      width: the number of cells, the empty ones at its end included.
      commented: whether it starts as a comment does.
    """

    line: int
    cells: list[str]
    width: int
    commented: bool

    @property
    def filled(self) -> list[str]:
        return list(filter(None, self.cells))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def __str__(self) -> str:
        return " ".join(self.filled)


def trimmed(cells: list[str]) -> list[str]:
    """The cells up to the last one that is not empty."""
    if cells and cells[-1]:
        return cells
    lengths = range(len(cells), 0, -1)
    return cells[: next(itertools.compress(lengths, reversed(cells)), 0)]


def starts_comment(first_cell: str, width: int) -> bool:
    """Whether a row starts as a comment does. A word such as `#FF0000` beside a cell does not."""
    return first_cell.startswith("#") and (width == 1 or bool(_COMMENT.match(first_cell)))


def words_in(cells: Iterable[str]) -> set[str]:
    """The words of some cells. Of a huge cell, only the start counts."""
    return {word for cell in cells for word in cell[:_LONGEST_GLANCE].split()}


def are_lists(cells: Sequence[str]) -> bool:
    """Whether a column holds lists as Python prints them, such as `['A', 'B']` or `[1, 2]`."""
    filled = set(filter(None, cells))
    return any(map(_LIST_OF_WORDS.fullmatch, filled)) or (
        all(map(_LIST_OF_NUMBERS.fullmatch, filled)) and any("," in cell for cell in filled)
    )


def _unquoted(item: str) -> str:
    if "\\" in item:
        return ast.literal_eval(item)
    return item[1:-1] if item[0] in "'\"" else item


def list_items(cell: str) -> object:
    """The items of a printed list, or the cell itself if it is no such list.

    >>> list_items("['A', \\"B's\\"]"), list_items("['A' 'B']"), list_items("[ A ]")
    (['A', "B's"], ['A', 'B'], '[ A ]')
    """
    if not (_LIST_OF_WORDS.fullmatch(cell) or _LIST_OF_NUMBERS.fullmatch(cell)):
        return cell
    try:
        return list(map(_unquoted, _ITEM.findall(cell)))
    except SyntaxError:
        return cell
