"""Plots of attention, of training, and of accuracy against one quantity."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mirage_jax.errors import InputError
from mirage_jax.views import canvas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from mirage_jax.inference.probing import Probe

Series = Mapping[str, Mapping[float, float]]
"""Named lines, each a mapping from x to y."""


def plot_attention(probe: "Probe", layer: int | None = None, head: int | None = None) -> "Figure":
    """A step's attention, one panel per layer. By default, the heads are averaged."""
    layers, heads, size, _ = probe.attention.shape
    for name, index, count in (("layer", layer, layers), ("head", head, heads)):
        if index is not None and not -count <= index < count:
            raise InputError(f"there is no {name} {index}; the model has {count}")
    shown = range(layers) if layer is None else [layer]
    columns, side = min(2, len(shown)), min(12, 1.8 + 0.17 * size)
    rows = -(-len(shown) // columns)
    figure = canvas.figure(side * columns + 0.8, side * rows)
    borders = [i + 0.5 for i, (a, b) in enumerate(itertools.pairwise(probe.parts)) if a != b]
    for i, number in enumerate(shown):
        weights = probe.attention[number].mean(0) if head is None else probe.attention[number, head]
        axes = figure.add_subplot(rows, columns, i + 1, title=f"layer {number}", ylabel="query")
        image = axes.imshow(weights, vmin=0, vmax=1, cmap="Blues")
        axes.set_xlabel("key: grammar | input | output")
        axes.set_xticks(range(size), probe.labels, rotation=90, size=8, parse_math=False)
        axes.set_yticks(range(size), probe.labels, size=8, parse_math=False)
        for border in borders:
            axes.axhline(border, color="#999", lw=0.7)
            axes.axvline(border, color="#999", lw=0.7)
    figure.colorbar(image, ax=figure.axes, shrink=0.5, label="attention")
    return figure


def plot_lines(panels: Sequence[tuple[str, str, Series]], log_x: Sequence[int] = ()) -> "Figure":
    """One panel per (x label, y label, lines). `log_x` numbers those with a logarithmic x."""
    figure = canvas.figure(4.4 * len(panels), 3.3)
    for i, (x_label, y_label, lines) in enumerate(panels):
        axes = figure.add_subplot(1, len(panels), i + 1, xlabel=x_label, ylabel=y_label)
        for name, points in lines.items():
            axes.plot(
                list(points), list(points.values()), "o-" if len(points) < 12 else "-", label=name
            )
        if i in log_x:
            ticks = sorted({x for points in lines.values() for x in points})
            axes.set_xscale("log")
            axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
            axes.minorticks_off()
        if y_label.endswith("%"):
            axes.set_ylim(-3, 103)
        axes.grid(color="#eee")
        if len(lines) > 1:
            axes.legend(fontsize=8)
    return figure


def plot_training(metrics: Sequence[Mapping[str, Any]]) -> "Figure":
    """The loss and the accuracy in what `train` returns."""
    loss = {line["step"]: line["loss"] for line in metrics}
    accuracy = {line["step"]: 100 * line["accuracy"] for line in metrics}
    return plot_lines(
        [("step", "loss", {"": loss}), ("step", "exact steps, unseen grammars, %", {"": accuracy})]
    )
