"""A table of results, as Markdown, CSV and LaTeX. Every cell stays text in each."""

import csv
import dataclasses
import io
import re
from collections.abc import Sequence

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


@dataclasses.dataclass(frozen=True)
class Table:
    """`name` is the stem of its files, and the first row is its header."""

    name: str
    rows: Sequence[Sequence[str]]

    def markdown(self) -> str:
        special = r"([\\`*|<>\[\]&$~]|(?<!\w)_|_(?!\w))"
        lines = [" | ".join(re.sub(special, r"\\\1", cell) for cell in row) for row in self.rows]
        lines.insert(1, " | ".join(["---"] + ["---:"] * (len(self.rows[0]) - 1)))
        return "".join(f"| {line} |\n" for line in lines)

    def csv(self) -> str:
        data = io.StringIO()
        # A spreadsheet would run a cell that starts like a formula.
        rows = ([re.sub(r"^(?=[=+@-])", "'", cell) for cell in row] for row in self.rows)
        csv.writer(data, lineterminator="\n").writerows(rows)
        return data.getvalue()

    def latex(self) -> str:
        lines = [
            " & ".join(c.translate(str.maketrans(_LATEX)) for c in row) + r" \\"
            for row in self.rows
        ]
        opening = r"\begin{tabular}{l" + "r" * (len(self.rows[0]) - 1) + "}"
        parts = [opening, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}"]
        return "\n".join(parts) + "\n"
