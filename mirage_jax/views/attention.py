"""Pictures of a step's attention."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.views import canvas, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mirage_jax.probing.probes import Probe

_PROBE = arguments.Kind("what `Model.probe` returns", lambda x: hasattr(x, "labels"))
# Lengths are in inches.
_POSITION, _WIDEST_PANEL = 0.15, 10
_TITLE, _GAP, _CAPTION, _COLOUR_BAR = 0.3, 0.2, 0.3, 1.1


def _chosen(name: str, index: int | str, count: int) -> int:
    if isinstance(index, str) or not -count <= index < count:
        raise InputError(f"there is no {name} {index!r}; the model has {count}")
    return index % count


def _panels(probe: "Probe", layer: int | None, head: int | str | None) -> dict[str, np.ndarray]:
    """The weights of each panel, by its title. A head has the name that `Model.ablate` takes."""
    layers, heads = probe.attention.shape[:2]
    shown = range(layers) if layer is None else [_chosen("layer", layer, layers)]
    if head is None:
        return {f"layer {i}": probe.attention[i].mean(0) for i in shown}
    numbers = range(heads) if head == "all" else [_chosen("head", head, heads)]
    return {f"L{i}.H{j}": probe.attention[i, j] for i in shown for j in numbers}


def _positions(probe: "Probe", part: str | None) -> tuple[range, range]:
    """The queries of a part, and the keys up to its end, since no part sees a later one."""
    if part is None:
        return range(len(probe.parts)), range(len(probe.parts))
    if part not in probe.parts:
        raise InputError(f"unknown part {part!r}; choose {', '.join(dict.fromkeys(probe.parts))}")
    start = probe.parts.index(part)
    stop = start + probe.parts.count(part)
    return range(start, stop), range(stop)


def _longest(labels: Iterable[str], size: float) -> float:
    """The width of the longest label, in type of this size."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextToPath

    measure, font = TextToPath().get_text_width_height_descent, FontProperties(size=size)
    return max(measure(text.visible(x), font, ismath=False)[0] for x in set(labels)) / 72


def _label(axes: "Axes", probe: "Probe", queries: range, keys: range, size: float) -> None:
    """Writes the words along both axes, and draws the borders between the parts."""
    for axis, positions, rotation, draw_border in (
        (axes.xaxis, keys, 90, axes.axvline),
        (axes.yaxis, queries, 0, axes.axhline),
    ):
        words = [text.visible(probe.labels[i]) for i in positions]
        axis.set_ticks(range(len(words)), words, rotation=rotation, size=size, parse_math=False)
        axis.set_label_coords(0, 0)  # Otherwise matplotlib measures every word to place it.
        for i, (before, after) in enumerate(itertools.pairwise(positions)):
            if probe.parts[before] != probe.parts[after]:
                draw_border(i + 0.5, color="#999", lw=0.7)


@arguments.checked
def plot_attention(
    probe: Annotated["Probe", _PROBE],
    layer: int | None = None,
    head: int | Literal["all"] | None = None,
    *,
    part: str | None = None,
) -> "Figure":
    """A step's attention, with one panel per layer or a grid of heads.

    Args:
      probe: what `Model.probe` returns.
      layer: the one layer to draw. By default, all are drawn.
      head: the one head to draw, or "all" for a grid with a row per layer and a column per head.
        By default, the heads of a layer are averaged.
      part: draws only the queries of the "grammar", the "input" or the "output".
    """
    if np.ndim(probe.labels) != 1:
        raise InputError("a picture shows one step: give it what `probe` returns, not `probe_many`")
    panels, (queries, keys) = _panels(probe, layer, head), _positions(probe, part)
    columns = probe.attention.shape[1] if head == "all" else min(2, len(panels))
    rows = -(-len(panels) // columns)
    position = min(_POSITION, _WIDEST_PANEL / len(keys))
    panel_width, panel_height = position * len(keys), position * len(queries)
    size = 8 * position / _POSITION
    canvas.require()
    margin = _longest(probe.labels[: len(keys)], size) + _GAP
    width = _CAPTION + columns * (margin + panel_width) + _COLOUR_BAR
    height = _CAPTION + rows * (margin + panel_height + _TITLE)
    figure = canvas.figure(width, height, automatic=False)  # That would take seconds.

    def add_axes(left: float, bottom: float, across: float, up: float) -> "Axes":
        return figure.add_axes((left / width, bottom / height, across / width, up / height))

    for i, (title, weights) in enumerate(panels.items()):
        left = _CAPTION + margin + i % columns * (margin + panel_width)
        bottom = height + margin - (i // columns + 1) * (margin + panel_height + _TITLE)
        axes = add_axes(left, bottom, panel_width, panel_height)
        axes.set_title(title, y=1)
        shown = weights[np.ix_(queries, keys)]
        image = axes.imshow(shown, vmin=0, vmax=1, cmap="Blues", interpolation="none")
        _label(axes, probe, queries, keys, size)
    bar = add_axes(width - _COLOUR_BAR + _GAP, height / 4, _GAP, height / 2)
    figure.colorbar(image, bar, label="attention")
    parts = " | ".join(dict.fromkeys(probe.parts[: len(keys)]))
    figure.supxlabel(f"key: {parts}", y=_CAPTION / 4 / height, size=10)
    figure.supylabel("query", x=_CAPTION / 4 / width, size=10)
    return figure
