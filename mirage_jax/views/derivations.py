"""A solution's derivation tree as SVG, PDF or PNG.

The command's words stand in one row at the bottom, and each result stands above the words that it
covers. The type is monospaced, so that the size of each box follows from its characters.
"""

import dataclasses
import functools
import itertools
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mirage_jax import arguments, files, limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.inference.trace import Solution
from mirage_jax.views import canvas, nodes, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# All lengths are in points.
_ADVANCE, _LEADING = 0.61, 1.3  # Of a character and of a line, as shares of the type's size.
_PADDING, _GAP, _RISE = 5, 7, 18
_NARROWEST = 210  # A result's text wraps at the width of its words, but at no less than this.
_MOST_ACTIONS = 50  # Of the output, in the heading.
_COLOURS = {"primitive": canvas.BLUE, "keyword": canvas.ORANGE, "result": "#f4f4f4"}
_FONTS = ["DejaVu Sans Mono", "monospace"]


class _Line(NamedTuple):
    text: str
    size: float
    colour: str = "black"

    @property
    def width(self) -> float:
        wide = sum(unicodedata.east_asian_width(c) in "WF" for c in self.text)
        return (len(self.text) + wide) * self.size * _ADVANCE


def _wrapped(words: str, size: float, width: float, colour: str = "black") -> list[_Line]:
    """Breaks text into the fewest lines that fit a width, and makes them about equally long."""
    wrap = functools.partial(textwrap.wrap, text.visible(words), break_on_hyphens=False)
    characters = int(width / size / _ADVANCE)
    lines = wrap(characters)
    shortest = max(len(words) // max(1, len(lines)), *map(len, words.split()), 1)
    narrower = (x for x in map(wrap, range(shortest, characters)) if len(x) == len(lines))
    lines = next(narrower, lines)
    return [_Line(line, size, colour) for line in lines]


@dataclasses.dataclass
class _Box:
    """A node with its place.

    Its `span` is the width that it and all boxes below it get, so that no line crosses a box.
    """

    colour: str
    lines: list[_Line]
    children: list["_Box"]
    x: float = 0
    bottom: float = 0

    def __post_init__(self) -> None:
        self.width = max((line.width for line in self.lines), default=0) + 2 * _PADDING
        self.height = sum(line.size * _LEADING for line in self.lines) + 2 * _PADDING
        self.span: float = max(self.width + _GAP, sum(child.span for child in self.children))
        self.level: int = max((child.level + 1 for child in self.children), default=0)

    def all(self) -> Iterator["_Box"]:
        yield self
        for child in self.children:
            yield from child.all()


def _boxes(found: Sequence[nodes.Node], count: Iterator[int]) -> list[_Box]:
    boxes = []
    for node in found:
        if next(count) > limits.MAX_PICTURE_NODES:
            raise LimitError(
                f"the tree is over the limit of {limits.MAX_PICTURE_NODES} nodes in one picture; "
                "a web page holds any number"
            )
        children = _boxes(node.children(), count)
        width = max(_NARROWEST, sum(child.span for child in children) - _GAP - 2 * _PADDING)
        label = f"{node.name} = {node.label}" if node.name else node.label
        lines = _wrapped(label, 10 if children else 12, width)
        boxes.append(
            _Box(_COLOURS[node.kind], lines + _wrapped(node.note, 8, width, "#555"), children)
        )
    return boxes


def _place(boxes: Sequence[_Box], left: float, span: float) -> None:
    """Spreads boxes over a span. Each stands midway between its outermost children, if it can."""
    spare = (span - sum(box.span for box in boxes)) / max(1, len(boxes))
    for box in boxes:
        own = box.span + spare
        _place(box.children, left, own)
        middle = (box.children[0].x + box.children[-1].x) / 2 if box.children else left + own / 2
        half = (box.width + _GAP) / 2
        box.x = min(max(middle, left + half), left + own - half)
        left += own


def _stack(boxes: Sequence[_Box]) -> float:
    """Gives the boxes of one level one row, and returns the height of all rows."""
    bottom = 0.0
    for level in range(max(box.level for box in boxes) + 1):
        row = [box for box in boxes if box.level == level]
        height = max(box.height for box in row)
        for box in row:
            box.bottom, box.height = bottom, box.height if level else height
        bottom += height + _RISE
    return bottom - _RISE


def _write(axes: "Axes", lines: Sequence[_Line], x: float, top: float) -> None:
    for words, size, colour in lines:
        font = {"size": size, "color": colour, "family": _FONTS}
        axes.text(x, top - size, words, font, ha="center", va="baseline", parse_math=False)
        top -= size * _LEADING


def _draw(axes: "Axes", box: _Box) -> None:
    from matplotlib.patches import FancyBboxPatch

    corner, style = (box.x - box.width / 2, box.bottom), "round,pad=0,rounding_size=4"
    axes.add_patch(
        FancyBboxPatch(
            corner, box.width, box.height, style, fc=box.colour, ec="#888", lw=0.7, zorder=3
        )
    )
    _write(axes, box.lines, box.x, box.bottom + box.height - _PADDING)
    bar = box.bottom - _RISE / 2
    for child in box.children:
        top = child.bottom + child.height
        xs, ys = [box.x, box.x, child.x, child.x], [box.bottom, bar, bar, top]
        axes.plot(xs, ys, color="#888", linewidth=0.9)


def _heading(solution: Solution, width: float) -> list[_Line]:
    if solution.output is None:
        return _wrapped(f"Failed: {solution.error}", 10, width, "#c22")
    return _wrapped(f"Output: {text.shortened(solution.output, _MOST_ACTIONS)}", 9, width)


def _figure(solution: Solution) -> "Figure":
    if solution.state is None:
        raise InputError(f"'{solution.command:.80}' has no derivation: {solution.error}")
    roots = _boxes(nodes.roots(solution), itertools.count(1))
    width = max(sum(box.span for box in roots), _NARROWEST)
    _place(roots, 0, width)
    boxes = [box for root in roots for box in root.all()]
    heading = _heading(solution, width)
    height = _stack(boxes) + _RISE / 2 + sum(line.size * _LEADING for line in heading)

    figure, axes = canvas.sheet(width, height)
    _write(axes, heading, width / 2, height)
    for box in boxes:
        _draw(axes, box)
    return figure


@arguments.checked
def draw_derivation(solution: Solution, path: files.PathLike | None = None) -> "Figure | None":
    """Draws a solution's tree over the words of its command. One that failed shows how far it got.

    Writes `path`, which ends in .svg, .pdf or .png. Without a path, returns the figure.
    """
    return canvas.draw(path, lambda: _figure(solution))
