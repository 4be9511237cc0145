"""A table of results, as Markdown, CSV and LaTeX. Every cell stays text in each."""

import csv
import dataclasses
import io
import re
from collections.abc import Sequence

from tabulate import tabulate

from mirage_jax.views.text import visible

_MARKDOWN_SYNTAX = re.compile(r"[\\`*|<>\[\]&$~]|(?<!\w)_|_(?!\w)")


@dataclasses.dataclass(frozen=True)
class Table:
    """`name` is the stem of its files, and the first row is its header."""

    name: str
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        return _laid_out([[_MARKDOWN_SYNTAX.sub(r"\\\g<0>", x) for x in row] for row in self.rows])

    def csv(self) -> str:
        data = io.StringIO()
        # A spreadsheet would run a cell that starts like a formula.
        rows = ([re.sub(r"^(?=[=+@-])", "'", cell) for cell in row] for row in self.rows)
        csv.writer(data, lineterminator="\n").writerows(rows)
        return data.getvalue()

    def latex(self) -> str:
        text = _laid_out(self.rows, "latex").replace("|", r"\textbar{}").replace("±", r"$\pm$")
        # The end of the row before would take a `[` or a `*` for its own, and `--` would be a dash.
        return re.sub(r"(?m)^( *)(?=[\[*])|(-)(?=-)", r"\1\2{}", text)


def _laid_out(rows: Sequence[Sequence[str]], form: str = "pipe") -> str:
    """The labels in the first column stand to the left, and the figures to the right."""
    header, *body = ([" ".join(visible(cell).split()) for cell in row] for row in rows)
    sides = ["left"] + ["right"] * (len(header) - 1) if body else None
    return tabulate(body, header, form, disable_numparse=True, colalign=sides) + "\n"
