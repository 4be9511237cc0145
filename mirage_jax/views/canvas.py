"""Matplotlib, which is optional: making figures, drawing nodes in them, and saving them."""

import importlib.util
import io
import math
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from mirage_jax import files
from mirage_jax.errors import InputError, MirageError
from mirage_jax.views.text import visible

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PICTURES = ("svg", "pdf", "png")
_DPI, _MOST_PIXELS = 150, 2**24
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}

BLUE, ORANGE, GREY = "#d6e6f7", "#fde3c2", "#e9e9e9"


def require() -> None:
    if importlib.util.find_spec("matplotlib") is None:
        raise MirageError("drawing needs the plot extra: pip install matplotlib")


def figure(width: float, height: float, automatic: bool = True) -> "Figure":
    """A figure that pyplot does not know, so it needs no screen. A notebook shows it.

    Its size is in inches. Unless it is `automatic`, matplotlib leaves its layout to the caller.
    """
    require()
    from matplotlib.figure import Figure

    made = Figure((width, height), layout="constrained" if automatic else None)
    made._repr_png_ = lambda: render(made, "png", 110)  # type: ignore[attr-defined]
    return made


def sheet(width: float, height: float, margin: float = 8) -> tuple["Figure", "Axes"]:
    """A figure with one blank area to draw on, whose unit is the point (1/72 inch).

    Its caller places everything. That is many times quicker than matplotlib's automatic layout.
    """
    made = figure((width + 2 * margin) / 72, (height + 2 * margin) / 72, automatic=False)
    axes = made.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-margin, width + margin), ylim=(-margin, height + margin))
    axes.set_axis_off()
    return made, axes


def node(axes: "Axes", x: float, y: float, label: str, colour: str) -> Any:
    """Draws a word in a box."""
    box = {"boxstyle": "round,pad=0.3", "facecolor": colour, "edgecolor": "#777"}
    label = visible(label)
    return axes.text(x, y, label, ha="center", va="center", size=10, bbox=box, parse_math=False)


def arrow(axes: "Axes", tail: tuple[float, float], head: tuple[float, float], **ends: Any) -> None:
    """Draws an arrow from one point to another. `patchA` and `patchB` are boxes to stop at."""
    from matplotlib.patches import FancyArrowPatch

    drawn = FancyArrowPatch(tail, head, arrowstyle="-|>", mutation_scale=10, color="#555", **ends)
    axes.add_artist(drawn).set_zorder(4)  # After the boxes, whose size is known once drawn.


def file_format(path: files.PathLike, allowed: tuple[str, ...] = (*PICTURES, "dot")) -> str:
    """The format that a path asks for. Raises if it cannot be written."""
    kind = files.local_path(path).suffix.lower().removeprefix(".")
    if kind not in allowed:
        raise InputError(f"{path}: the name must end in one of .{', .'.join(allowed)}")
    files.check_writable(path)
    if kind in PICTURES:
        require()
    return kind


def render(made: "Figure", kind: str, dpi: float = _DPI) -> bytes:
    """A figure as the bytes of a file. The same figure always gives the same bytes."""
    import matplotlib

    data = io.BytesIO()
    dpi = min(dpi, math.sqrt(_MOST_PIXELS / math.prod(made.get_size_inches())))
    # Text stays text in an SVG, so the viewer's fonts cover the scripts that ours do not.
    # Hinting would make text wider in a PNG than in the other formats.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "mirage", "text.hinting": "no_hinting"}
    style = matplotlib.rc_context(settings)
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore" if kind == "svg" else "once", "Glyph .* missing")
        made.savefig(data, format=kind, dpi=dpi, metadata=_UNDATED.get(kind, {}))
    return data.getvalue()


def draw(
    path: files.PathLike | None, make: Callable[[], "Figure"], dot: Callable[[], str] | None = None
) -> "Figure | None":
    """Returns a picture if there is no path, and otherwise writes it as the path's ending says.

    Args:
      path: the file to write, if any.
      make: makes the figure.
      dot: makes the same picture in Graphviz's language, if it has such a form.
    """
    if path is None:
        return make()
    kind = file_format(path) if dot else file_format(path, PICTURES)
    files.write_atomically(path, dot() if dot and kind == "dot" else render(make(), kind))
    return None


def save(made: "Figure", path: files.PathLike) -> None:
    draw(path, lambda: made)
