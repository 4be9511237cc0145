"""Plots of training, and of accuracy against one quantity."""

import itertools
import json
import os
import statistics
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

from mirage_jax import arguments, files
from mirage_jax.errors import InputError
from mirage_jax.views import canvas
from mirage_jax.views.text import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

Line = Mapping[float, float | Sequence[float]]
"""Maps each x to its y, or to the y of each of several trials."""

Series = Mapping[str, Line]
"""Named lines."""

Run = files.PathLike | Sequence[Mapping[str, Any]]
"""A run's directory, or the lines of its metrics, as `train` returns them."""

_KEYS = ("step", "loss", "accuracy")
_METRICS = arguments.Kind(
    "made of dicts with a step, a loss and an accuracy",
    lambda x: isinstance(x, Mapping) and all(key in x for key in _KEYS),
)
_MOST_MARKED_POINTS = 11
_MARKERS = "osx^Dv+"  # Hollow and unlike, so that lines which coincide can all be seen.
_WIDE_RATIO = 100  # A logarithmic axis that spans more than this is labelled only at powers of ten.
_UNEVEN_RUNS = 5  # If one run is this many times as long as another, the steps go on a log axis.


def _draw_line(axes: "Axes", line: Line, marker: str) -> Any:
    """Draws the mean of the trials, in a band from the least to the greatest."""
    xs = sorted(line)
    trials = [y if isinstance(y, Sequence) else [y] for y in map(line.__getitem__, xs)]
    style = f"{marker}-" if len(xs) <= _MOST_MARKED_POINTS else "-"
    [drawn] = axes.plot(xs, list(map(statistics.fmean, trials)), style, fillstyle="none")
    if any(len(ys) > 1 for ys in trials):
        low, high = list(map(min, trials)), list(map(max, trials))
        axes.fill_between(xs, low, high, color=drawn.get_color(), alpha=0.2, lw=0)
    return drawn


def _label_logarithmic(axis: "Axis") -> None:
    """Labels an axis with plain numbers, such as 0.5, 1 and 2."""
    from matplotlib.ticker import LogLocator, NullLocator

    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > _WIDE_RATIO * low else (1, 2, 5)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:,g}")


def plot_lines(
    panels: Sequence[tuple[str, str, Series]], log_x: Sequence[int] = (), log_y: Sequence[int] = ()
) -> "Figure":
    """One panel per (x label, y label, lines). `log_x` and `log_y` number the logarithmic ones."""
    figure = canvas.figure(4.4 * len(panels), 3.3)
    for i, (x_label, y_label, lines) in enumerate(panels):
        axes = figure.add_subplot(1, len(panels), i + 1, xlabel=x_label, ylabel=y_label)
        drawn = [_draw_line(axes, *x) for x in zip(lines.values(), itertools.cycle(_MARKERS))]
        if i in log_x:
            axes.set_xscale("log")
            _label_logarithmic(axes.xaxis)
            if len(xs := {x for line in lines.values() for x in line}) <= _MOST_MARKED_POINTS:
                axes.set_xticks(sorted(xs))
        if i in log_y:
            axes.set_yscale("log")
            _label_logarithmic(axes.yaxis)
        if y_label.endswith("%"):
            axes.set_ylim(-3, 103)
        axes.grid(color="#eee")
        axes.set_axisbelow(True)
        if len(lines) > 1:
            for text in axes.legend(drawn, list(map(visible, lines)), fontsize=8).get_texts():
                text.set_parse_math(False)
    if any(axes.collections for axes in figure.axes):
        note = "A line is the mean of several runs, and its band is their range."
        figure.supxlabel(note, size=8, color="#555")
    return figure


def _is_run(value: Any) -> bool:
    if isinstance(value, str | os.PathLike):
        return True
    arguments.check(Run, metrics=value)
    return all(isinstance(x, Mapping) for x in value)


def _metrics(run: Run) -> Sequence[Mapping[str, Any]]:
    if not isinstance(run, str | os.PathLike):
        arguments.check(Run, metrics=run)
        for line in run:
            arguments.check(Annotated[dict, _METRICS], metrics=line)
        return run
    path = files.local_path(run) / "metrics.jsonl"
    *whole, _ = files.read_text(path).split("\n")  # The run may be writing its last line.
    lines = []
    for number, text in enumerate(whole, 1):
        try:
            line = json.loads(text)
            lines.append({key: float(line[key]) for key in _KEYS})
        except (ValueError, LookupError, TypeError):
            raise InputError(f"{path}:{number}: mirage train did not write this line") from None
    return lines


def _groups(runs: Any) -> dict[str, Sequence[Run]]:
    """The runs that each line stands for, by the line's name."""
    if isinstance(runs, Mapping):
        return {str(name): [group] if _is_run(group) else group for name, group in runs.items()}
    return {
        os.fsdecode(run) if isinstance(run, str | os.PathLike) else f"run {number}": [run]
        for number, run in enumerate([runs] if _is_run(runs) else runs, 1)
    }


def plot_training(metrics: Run | Sequence[Run] | Mapping[str, Run | Sequence[Run]]) -> "Figure":
    """The loss and the accuracy of runs. A run is its directory, or what `train` returned.

    Args:
      metrics: a run, a list of runs, or a dict that names them. A name may stand for a list of
        runs, such as several seeds. They are drawn as their mean, in a band that shows their range.
    """
    loss: dict[str, dict[float, list[float]]] = {}
    accuracy: dict[str, dict[float, list[float]]] = {}
    for name, group in _groups(metrics).items():
        for line in itertools.chain.from_iterable(map(_metrics, group)):
            for series, value in ((loss, line["loss"]), (accuracy, 100 * line["accuracy"])):
                series.setdefault(name, {}).setdefault(line["step"], []).append(value)
    lengths = [max(line) for line in loss.values()]
    uneven = bool(lengths) and 0 < _UNEVEN_RUNS * min(lengths) <= max(lengths)
    panels = [("training step", "loss", loss), ("training step", "held-out accuracy, %", accuracy)]
    return plot_lines(panels, log_x=[0, 1] if uneven else [], log_y=[0])
