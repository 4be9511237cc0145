"""What a sweep found, as a table and as a plot."""

import collections
import dataclasses
import statistics
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from mirage_jax import arguments, files
from mirage_jax.sweeps.cells import Record
from mirage_jax.views import canvas, plots
from mirage_jax.views.tables import Table
from mirage_jax.views.text import percent

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE_FORMATS = ("csv", "md", "tex")


def by(records: Iterable[Record], *keys: str) -> dict[tuple[Any, ...], list[Record]]:
    """The records that agree on some keys, in their order."""
    groups = collections.defaultdict(list)
    for record in records:
        groups[tuple(record[key] for key in keys)].append(record)
    return groups


def _accuracy(cell: Record, group: str | None = None) -> float | None:
    """A cell that failed has no accuracy. One whose grammar was refused has 0."""
    if cell["status"] == "failed":
        return None
    correct, total = (cell["correct"], cell["total"]) if group is None else cell["groups"][group]
    return correct / total


def _accuracies(cells: Iterable[Record], group: str | None = None) -> list[float]:
    return [x for cell in cells if (x := _accuracy(cell, group)) is not None]


def interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval for the mean of some shares. A single one has none."""
    from scipy.special import stdtrit

    if len(values) < 2:
        return None
    mean, error = statistics.fmean(values), statistics.stdev(values) / len(values) ** 0.5
    reach = float(stdtrit(len(values) - 1, 0.975)) * error
    return max(0.0, mean - reach), min(1.0, mean + reach)


@dataclasses.dataclass(frozen=True)
class Sweep:
    """The results of a sweep. `print` shows its table, and so does a notebook.

    Attributes:
      cells: a dict for each cell, with its `system`, `size`, `seed`, `accuracy` and `status`.
    """

    cells: Sequence[Record] = dataclasses.field(repr=False)

    @staticmethod
    def of(records: Iterable[Record]) -> "Sweep":
        return Sweep([x | {"accuracy": _accuracy(x)} for x in records])

    @property
    def _groups(self) -> list[str]:
        names = {name for cell in self.cells for name in cell.get("groups", ())}
        return sorted(names, key=lambda x: (len(x) * x.isdecimal(), x))  # 9 comes before 10.

    def _summary(self) -> Table:
        """A row for each system and size and, if the test pairs have groups, for each of those."""
        groups = self._groups
        rows = [
            ["System", "Size", *["Group"] * bool(groups), "Accuracy, %", "95% interval", "Seeds"]
        ]
        for (system, size), own in by(self.cells, "system", "size").items():
            others = collections.Counter(x["status"] for x in own if x["status"] != "ok")
            seeds = ", ".join([str(len(own)), *(f"{n} {status}" for status, n in others.items())])
            for group in (None, *groups):
                values = _accuracies(own, group)
                mean = percent(statistics.fmean(values), 1) if values else "failed"
                span = " to ".join(percent(x, 1) for x in interval(values) or ())
                label = ["all" if group is None else group or "(empty)"] * bool(groups)
                rows.append([system, str(size), *label, mean, span, seeds])
        return Table("sweep", rows)

    def _by_cell(self) -> Table:
        """A row for each cell, beside the mean and the interval over the seeds of its size."""
        own_keys, groups = ("system", "size", "seed", "accuracy", "status"), self._groups
        rows: list[Sequence[object]] = [
            [*own_keys, "mean", "low", "high", *(f"accuracy: {x}" for x in groups), "cause"]
        ]
        for own in by(self.cells, "system", "size").values():
            values = _accuracies(own)
            mean = statistics.fmean(values) if values else None
            spread = mean, *(interval(values) or (None, None))
            for cell in own:
                parts = (_accuracy(cell, x) for x in groups)
                rows.append([*map(cell.get, own_keys), *spread, *parts, cell.get("cause")])
        return Table("sweep", [["" if x is None else str(x) for x in row] for row in rows])

    @arguments.checked
    def write_table(self, path: files.PathLike) -> None:
        """Writes a `.csv` file with a row for each cell, or a `.md` or `.tex` file of the means."""
        kind = canvas.file_format(path, TABLE_FORMATS)
        if kind == "csv":
            files.write_atomically(path, self._by_cell().csv())
        else:
            table = self._summary()
            files.write_atomically(path, table.markdown() if kind == "md" else table.latex())

    @arguments.checked
    def plot(self, path: files.PathLike | None = None) -> "Figure | None":
        """Draws accuracy against training size. It returns the figure, unless it gets a path."""
        lines: dict[str, dict[float, list[float]]] = collections.defaultdict(dict)
        for (system, size), own in by(self.cells, "system", "size").items():
            percents = [100 * x for x in _accuracies(own)]
            lines[system] |= {size: percents} if percents else {}
        panel = ("training pairs", "accuracy, %", lines)
        return canvas.draw(path, lambda: plots.plot_lines([panel], log_x=[0]))

    def __str__(self) -> str:
        return self._summary().markdown().removesuffix("\n")

    def _repr_markdown_(self) -> str:
        return str(self)
