"""Schemas (the paper's figure 3) and the CSCG's transitions (figure 2), as pictures or DOT."""

import html
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from mirage_jax import arguments, files
from mirage_jax.errors import LimitError
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Part, argument_of, arguments_of, part_text
from mirage_jax.grammar.types import Grammar
from mirage_jax.views import canvas, clone_graph, grids, text
from mirage_jax.views.clone_graph import Transitions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 100
# Lengths are in points. The others are heights within a panel, from its lower edge.
_PAGE_WIDTH, _LEAST_WIDTH, _HEIGHT, _GAP = 1000, 230, 150, 6
_TEMPLATE, _PATTERN, _FRAME, _HALF_NODE = 27, 103, 126, 8
_COLOURS = (canvas.BLUE, canvas.ORANGE, "#d5efd0", "#ecd9f2", "#f8d7da", "#fbf3c0", "#cdeeee")
_TRANSITIONS = arguments.Kind(
    "what `CSCG.transitions` returns",
    lambda x: (
        isinstance(x, Mapping)
        and all(isinstance(edge, tuple) and list(map(type, edge)) == [str, str] for edge in x)
        and all(arguments.holds(arguments.Amount, count) for count in x.values())
    ),
)


def _quoted(label: str) -> str:
    label = text.visible(label)
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _html_text(label: str) -> str:
    """Graphviz replaces `\\N` and its like after it has resolved entities, so `\\` is doubled."""
    return html.escape(text.visible(label)).replace("\\", "\\\\")


def _look(part: Part) -> tuple[str, str]:
    """A node's label and colour."""
    argument = argument_of(part)
    colour = canvas.GREY if argument is None else _COLOURS[argument % len(_COLOURS)]
    return part_text(part), colour


def _links(schema: Schema) -> list[tuple[int, int]]:
    """For each use of an argument, its place in the pattern and its place in the template."""
    uses = enumerate(map(arguments_of, schema.template))
    return [(schema.left_side.index(x), i) for i, used in uses for x in dict.fromkeys(used)]


def _title(schema: Schema) -> str:
    if schema.is_whole:
        return "the whole command"
    level = f"priority {schema.priority}{', groups right' * schema.groups_right}"
    return f"{text.keywords(schema) or '(join)'}: {'closed' if schema.closed else level}"


def _panels(grammar: Grammar) -> list[tuple[Schema, str]]:
    """The schemas to draw, with their titles. One cell stands for a whole table."""
    panels = []
    for cases in grammar.lexicon.cases.values():
        cells = grids.cells(cases)
        panels += [(cell, f"{_title(cell)}; one of {len(cells):,} cells") for cell in cells[:1]]
        in_table = set(cells)
        panels += [(case, _title(case)) for case in cases if case not in in_table]
    return panels


def _dot_row(parts: Sequence[Part]) -> str:
    """A row as one table. Graphviz would reorder separate nodes to avoid crossings."""
    cells = (
        f'<td port="p{i}" bgcolor="{colour}">{_html_text(label)}</td>'
        for i, (label, colour) in enumerate(map(_look, parts or ["(no action)"]))
    )
    style = 'border="0" cellborder="1" cellspacing="6" cellpadding="5"'
    return f"[label=<<table {style}><tr>{''.join(cells)}</tr></table>>]"


def _schemas_dot(grammar: Grammar) -> str:
    lines = ["digraph schemas {", "  node [shape=plain]; splines=false; ranksep=0.8;"]
    for s, (schema, title) in enumerate(_panels(grammar)):
        lines += [
            f"  subgraph cluster_{s} {{ label={_quoted(title)};",
            f"    in_{s} {_dot_row(schema.left_side)};",
            f"    out_{s} {_dot_row(schema.template)};",
            *(f"    in_{s}:p{tail}:s -> out_{s}:p{head}:n;" for tail, head in _links(schema)),
            "  }",
        ]
    return "\n".join([*lines, "}\n"])


def _offsets(parts: Sequence[Part]) -> tuple[list[float], float]:
    """The centres of a row of nodes, counted from its middle, and the width of the row."""
    widths = [22 + 7 * len(text.visible(_look(part)[0])) for part in parts]
    total = sum(widths)
    return [sum(widths[:i]) + (width - total) / 2 for i, width in enumerate(widths)], total


def _draw_panel(axes: "Axes", schema: Schema, middle: float, bottom: float) -> None:
    """Draws a pattern above its template, with an arrow from each argument to its uses."""
    centres = []
    for height, row in ((_PATTERN, schema.left_side), (_TEMPLATE, schema.template)):
        centres.append([middle + offset for offset in _offsets(row)[0]])
        for x, part in zip(centres[-1], row, strict=True):
            canvas.node(axes, x, bottom + height, *_look(part))
    above, below = bottom + _PATTERN - _HALF_NODE, bottom + _TEMPLATE + _HALF_NODE
    for tail, head in _links(schema):
        canvas.arrow(axes, (centres[0][tail], above), (centres[1][head], below))


def _schemas_figure(grammar: Grammar) -> "Figure":
    panels = _panels(grammar)
    if len(panels) > _MOST_PANELS:
        raise LimitError(
            f"the grammar has {len(panels):,} schemas, over the limit of {_MOST_PANELS} in one "
            "picture; a .dot file holds any number"
        )
    row_widths = (_offsets(row)[1] for s, _ in panels for row in (s.left_side, s.template))
    title_widths = (7 * len(text.visible(title)) for _, title in panels)
    width = max([_LEAST_WIDTH, *(x + 3 * _GAP for x in (*row_widths, *title_widths))])
    columns = max(1, min(len(panels), int(_PAGE_WIDTH // width)))
    rows = max(1, math.ceil(len(panels) / columns))
    figure, axes = canvas.sheet(width * columns, _HEIGHT * rows)
    for i, (schema, title) in enumerate(panels):
        middle, bottom = (i % columns + 0.5) * width, (rows - 1 - i // columns) * _HEIGHT
        sides = middle - (width - _GAP) / 2, middle + (width - _GAP) / 2
        axes.fill_between(sides, bottom, bottom + _FRAME, facecolor="none", edgecolor="#ccc")
        top = bottom + _FRAME + _GAP
        axes.text(middle, top, text.visible(title), ha="center", size=11, parse_math=False)
        _draw_panel(axes, schema, middle, bottom)
    if not panels:
        figure.text(0.5, 0.5, "The grammar has no schemas.", ha="center")
    return figure


@arguments.checked
def draw_schemas(grammar: Grammar, path: files.PathLike | None = None) -> "Figure | None":
    """Draws each schema as a graph from its variables to its output positions.

    Writes `path`, as its ending says. Without a path, returns the figure.
    """
    return canvas.draw(path, lambda: _schemas_figure(grammar), lambda: _schemas_dot(grammar))


def _transitions_dot(transitions: Transitions) -> str:
    """Words go into labels only, since Graphviz takes a node name such as `%s` for its own."""
    states = dict.fromkeys(state for edge in transitions for state in edge)
    nodes = {state: f"n{i}" for i, state in enumerate(states)}
    lines = [f"  {node} [label={_quoted(state)}];" for state, node in nodes.items()]
    lines += [f"  {nodes[a]} -> {nodes[b]} [label={n}];" for (a, b), n in transitions.items()]
    return "\n".join(["digraph cscg {", "  rankdir=LR;", *lines, "}\n"])


@arguments.checked
def draw_transitions(
    transitions: Annotated[Transitions, _TRANSITIONS], path: files.PathLike | None = None
) -> "Figure | None":
    """Draws what `CSCG.transitions` returns. Writes `path`, or without one returns the figure."""
    return canvas.draw(
        path, lambda: clone_graph.figure(transitions), lambda: _transitions_dot(transitions)
    )
