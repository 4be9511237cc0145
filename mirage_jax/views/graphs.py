"""Schemas (the paper's figure 3) and the CSCG's transitions (figure 2), as SVG, PNG or DOT."""

import collections
import html
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mirage_jax import files
from mirage_jax.errors import LimitError
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Part, argument_of, part_text
from mirage_jax.grammar.types import Grammar
from mirage_jax.views import canvas, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Transitions = Mapping[tuple[str, str], int]

_MOST_EDGES = 90
_MOST_PANELS = 100
_ARGUMENT_COLOURS = (
    canvas.BLUE,
    canvas.ORANGE,
    "#d5efd0",
    "#ecd9f2",
    "#f8d7da",
    "#fbf3c0",
    "#cdeeee",
)


def _quoted(label: str) -> str:
    return '"' + label.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _html_text(label: str) -> str:
    """Graphviz replaces `\\N` and its like after it has resolved entities, so `\\` is doubled."""
    return html.escape(label).replace("\\", "\\\\")


def _look(part: Part) -> tuple[str, str]:
    """A node's label and colour."""
    argument = argument_of(part)
    return part_text(part), canvas.GREY if argument is None else _ARGUMENT_COLOURS[argument]


def _links(schema: Schema) -> list[tuple[int, int]]:
    """For each use of an argument, its place in the pattern and its place in the template."""
    uses = enumerate(map(argument_of, schema.template))
    return [(schema.pattern.index(argument), i) for i, argument in uses if argument is not None]


def _title(schema: Schema) -> str:
    level = f"priority {schema.priority}{', groups right' * schema.groups_right}"
    return f"{text.keywords(schema) or '(join)'}: {'closed' if schema.closed else level}"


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
    for s, schema in enumerate(grammar.schemas):
        lines += [
            f"  subgraph cluster_{s} {{ label={_quoted(_title(schema))};",
            f"    in_{s} {_dot_row(schema.pattern)};",
            f"    out_{s} {_dot_row(schema.template)};",
            *(f"    in_{s}:p{tail}:s -> out_{s}:p{head}:n;" for tail, head in _links(schema)),
            "  }",
        ]
    return "\n".join([*lines, "}\n"])


def _node(axes: "Axes", x: float, y: float, label: str, colour: str, size: float = 10) -> Any:
    box = {"boxstyle": "round,pad=0.3", "facecolor": colour, "edgecolor": "#777"}
    return axes.text(x, y, label, ha="center", va="center", size=size, bbox=box, parse_math=False)


def _arrow(axes: "Axes", tail: Any, head: Any, **style: Any) -> None:
    ends = {"patchA": tail.get_bbox_patch(), "patchB": head.get_bbox_patch()}
    properties = {"arrowstyle": "-|>", "color": "#555", **ends, **style}
    axes.annotate("", head.get_position(), tail.get_position(), arrowprops=properties, zorder=2)


def _offsets(parts: Sequence[Part]) -> tuple[list[float], float]:
    """The centres of a row of nodes, in inches from its middle, and its width."""
    widths = [0.3 + 0.095 * len(_look(part)[0]) for part in parts]
    total = sum(widths)
    return [sum(widths[:i]) + (width - total) / 2 for i, width in enumerate(widths)], total


def _schemas_figure(grammar: Grammar) -> "Figure":
    schemas = grammar.schemas
    if len(schemas) > _MOST_PANELS:
        raise LimitError(
            f"the grammar has {len(schemas):,} schemas, over the limit of {_MOST_PANELS} in one "
            "picture; a .dot file holds any number"
        )
    width = max(
        [3.2, *(_offsets(row)[1] + 0.3 for s in schemas for row in (s.pattern, s.template))]
    )
    columns = max(1, min(len(schemas), int(14 // width)))
    rows = max(1, math.ceil(len(schemas) / columns))
    figure = canvas.figure(width * columns, 2.1 * rows)
    for s, schema in enumerate(schemas):
        axes = figure.add_subplot(rows, columns, s + 1, xticks=[], yticks=[], ylim=(-0.35, 1.3))
        axes.set_xlim(-width / 2, width / 2)
        axes.spines[:].set_color("#ccc")
        axes.set_title(_title(schema), size=11, parse_math=False)
        tails, heads = (
            [_node(axes, x, y, *_look(part)) for x, part in zip(_offsets(row)[0], row, strict=True)]
            for y, row in ((1, schema.pattern), (0, schema.template))
        )
        for tail, head in _links(schema):
            _arrow(axes, tails[tail], heads[head])
    if not schemas:
        figure.text(0.5, 0.5, "The grammar has no schemas.", ha="center")
    return figure


def draw_schemas(grammar: Grammar, path: files.PathLike | None = None) -> "Figure | None":
    """Draws each schema as a graph from its variables to its output positions.

    Writes `path`, as its ending says. Without a path, returns the figure.
    """
    if path is None:
        return _schemas_figure(grammar)
    if canvas.file_format(path) == "dot":
        files.write_atomically(path, _schemas_dot(grammar))
    else:
        canvas.save(_schemas_figure(grammar), path)
    return None


def _transitions_dot(transitions: Transitions) -> str:
    """Words go into labels only, since Graphviz takes a node name such as `%s` for its own."""
    states = dict.fromkeys(state for edge in transitions for state in edge)
    nodes = {state: f"n{i}" for i, state in enumerate(states)}
    lines = [f"  {node} [label={_quoted(state)}];" for state, node in nodes.items()]
    lines += [f"  {nodes[a]} -> {nodes[b]} [label={n}];" for (a, b), n in transitions.items()]
    return "\n".join(["digraph cscg {", "  rankdir=LR;", *lines, "}\n"])


def _transitions_figure(transitions: Transitions) -> "Figure":
    """A column per symbol, in the order in which episodes reach them, and a row per clone."""
    edges = dict(collections.Counter(transitions).most_common(_MOST_EDGES))
    states = list(dict.fromkeys(state for edge in edges for state in edge))
    symbol = {state: state.rpartition(" ")[0] for state in states}
    place = dict.fromkeys(symbol.values(), 0.0)
    for _ in range(200):  # Relaxes toward an order in which most transitions go one column right.
        for (tail, head), count in edges.items():
            pull = (
                0.02 * count / max(edges.values()) * (place[symbol[head]] - place[symbol[tail]] - 1)
            )
            place[symbol[tail]] += pull
            place[symbol[head]] -= pull
    order = sorted(place, key=place.__getitem__)
    clones = 1 + max((int(state.rpartition(" ")[2]) for state in states), default=0)
    figure = canvas.figure(max(6, 0.78 * len(order)), 2.2 + 1.15 * clones)
    axes = figure.add_subplot(
        xlim=(-0.6, len(order) - 0.4), ylim=(clones - 0.2, -0.8), ylabel="clone"
    )
    axes.set_xticks(range(len(order)), order, rotation=40, ha="right", size=11, parse_math=False)
    axes.set_yticks([])
    axes.grid(axis="x", color="#eee")
    axes.set_title(f"The {len(edges)} most used of {len(transitions)} transitions between clones")
    nodes = {}
    for state in states:
        column, clone = order.index(symbol[state]), state.rpartition(" ")[2]
        colour = canvas.BLUE if "SEP" in order[column + 1 :] else canvas.ORANGE
        nodes[state] = _node(
            axes, column, int(clone), clone, canvas.GREY if symbol[state] == "SEP" else colour, 12
        )
    for (tail, head), count in edges.items():
        weight = count / max(edges.values())
        if tail == head:
            x, y = nodes[tail].get_position()
            axes.text(x, y - 0.17, "↻", ha="center", size=14)
        else:
            style = {"lw": 0.5 + 3 * weight, "alpha": 0.25 + 0.7 * weight, "color": "#234"}
            _arrow(axes, nodes[tail], nodes[head], connectionstyle="arc3,rad=-0.15", **style)
    return figure


def draw_transitions(
    transitions: Transitions, path: files.PathLike | None = None
) -> "Figure | None":
    """Draws what `CSCG.transitions` returns. Writes `path`, or without one returns the figure."""
    if path is None:
        return _transitions_figure(transitions)
    if canvas.file_format(path) == "dot":
        files.write_atomically(path, _transitions_dot(transitions))
    else:
        canvas.save(_transitions_figure(transitions), path)
    return None
