"""Pictures of a step's attention."""

import itertools
from typing import TYPE_CHECKING, Literal

import numpy as np

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.views import canvas, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from mirage_jax.probing.probes import Probe

_PROBE = arguments.Kind("what `Model.probe` returns", lambda x: hasattr(x, "labels"))
_INCHES_PER_POSITION, _MOST_INCHES = 0.15, 10


def _chosen(name: str, index: int | str, count: int) -> int:
    if isinstance(index, str) or not arguments.INTEGER.holds(index) or not -count <= index < count:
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


def _label(axes: "Axes", probe: "Probe", queries: range, keys: range) -> None:
    """Writes the words along both axes, and draws the borders between the parts."""
    for axis, positions, rotation, draw_border in (
        (axes.xaxis, keys, 90, axes.axvline),
        (axes.yaxis, queries, 0, axes.axhline),
    ):
        words = [text.visible(probe.labels[i]) for i in positions]
        axis.set_ticks(range(len(words)), words, rotation=rotation, size=8, parse_math=False)
        for i, (before, after) in enumerate(itertools.pairwise(positions)):
            if probe.parts[before] != probe.parts[after]:
                draw_border(i + 0.5, color="#999", lw=0.7)


def plot_attention(
    probe: "Probe",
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
    arguments.check(_PROBE, probe=probe)
    if np.ndim(probe.labels) != 1:
        raise InputError("a picture shows one step: give it what `probe` returns, not `probe_many`")
    panels, (queries, keys) = _panels(probe, layer, head), _positions(probe, part)
    columns = probe.attention.shape[1] if head == "all" else min(2, len(panels))
    rows = -(-len(panels) // columns)
    scale = min(_INCHES_PER_POSITION, _MOST_INCHES / len(keys))
    figure = canvas.figure(
        columns * (scale * len(keys) + 1) + 1.2, rows * (scale * len(queries) + 1.2) + 0.4
    )
    for i, (title, weights) in enumerate(panels.items()):
        axes = figure.add_subplot(rows, columns, i + 1, title=title)
        image = axes.imshow(weights[np.ix_(queries, keys)], vmin=0, vmax=1, cmap="Blues")
        _label(axes, probe, queries, keys)
    figure.supxlabel(f"key: {' | '.join(dict.fromkeys(probe.parts[: len(keys)]))}", size=10)
    figure.supylabel("query", size=10)
    figure.colorbar(image, ax=figure.axes, shrink=0.5, label="attention")
    return figure
