"""A row of a table, whether it comes from delimited text or from a workbook."""

import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

_COMMENT = re.compile(r"#+\s")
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
