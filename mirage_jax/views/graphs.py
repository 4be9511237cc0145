"""Schemas (the paper's figure 3) and the CSCG's transitions (figure 2), as pictures or DOT."""

import html
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from mirage_jax import arguments, files
from mirage_jax.errors import LimitError
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Part, argument_of, arguments_of, part_text
from mirage_jax.grammar.types import Grammar
from mirage_jax.views import canvas, clone_graph, grids, text
from mirage_jax.views.clone_graph import Transitions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
_TRANSITIONS = arguments.Kind(
    "what `CSCG.transitions` returns",
    lambda x: (
        isinstance(x, Mapping)
        and all(isinstance(edge, tuple) and list(map(type, edge)) == [str, str] for edge in x)
        and all(map(arguments.AMOUNT.holds, x.values()))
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
    return part_text(part), canvas.GREY if argument is None else _ARGUMENT_COLOURS[
        argument % len(_ARGUMENT_COLOURS)
    ]


def _links(schema: Schema) -> list[tuple[int, int]]:
    """For each use of an argument, its place in the pattern and its place in the template."""
    uses = enumerate(map(arguments_of, schema.template))
    return [(schema.pattern.index(x), i) for i, used in uses for x in dict.fromkeys(used)]


def _title(schema: Schema) -> str:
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
            f"    in_{s} {_dot_row(schema.pattern)};",
            f"    out_{s} {_dot_row(schema.template)};",
            *(f"    in_{s}:p{tail}:s -> out_{s}:p{head}:n;" for tail, head in _links(schema)),
            "  }",
        ]
    return "\n".join([*lines, "}\n"])


def _offsets(parts: Sequence[Part]) -> tuple[list[float], float]:
    """The centres of a row of nodes, in inches from its middle, and its width."""
    widths = [0.3 + 0.095 * len(text.visible(_look(part)[0])) for part in parts]
    total = sum(widths)
    return [sum(widths[:i]) + (width - total) / 2 for i, width in enumerate(widths)], total


def _schemas_figure(grammar: Grammar) -> "Figure":
    panels = _panels(grammar)
    schemas = [schema for schema, _ in panels]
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
    for s, (schema, title) in enumerate(panels):
        axes = figure.add_subplot(rows, columns, s + 1, xticks=[], yticks=[], ylim=(-0.35, 1.3))
        axes.set_xlim(-width / 2, width / 2)
        axes.spines[:].set_color("#ccc")
        axes.set_title(text.visible(title), size=11, parse_math=False)
        tails, heads = (
            [
                canvas.node(axes, x, y, *_look(part))
                for x, part in zip(_offsets(row)[0], row, strict=True)
            ]
            for y, row in ((1, schema.pattern), (0, schema.template))
        )
        for tail, head in _links(schema):
            canvas.arrow(axes, tails[tail], heads[head])
    if not schemas:
        figure.text(0.5, 0.5, "The grammar has no schemas.", ha="center")
    return figure


def draw_schemas(grammar: Grammar, path: files.PathLike | None = None) -> "Figure | None":
    """Draws each schema as a graph from its variables to its output positions.

    Writes `path`, as its ending says. Without a path, returns the figure.
    """
    arguments.check(Grammar, grammar=grammar)
    return canvas.draw(path, lambda: _schemas_figure(grammar), lambda: _schemas_dot(grammar))


def _transitions_dot(transitions: Transitions) -> str:
    """Words go into labels only, since Graphviz takes a node name such as `%s` for its own."""
    states = dict.fromkeys(state for edge in transitions for state in edge)
    nodes = {state: f"n{i}" for i, state in enumerate(states)}
    lines = [f"  {node} [label={_quoted(state)}];" for state, node in nodes.items()]
    lines += [f"  {nodes[a]} -> {nodes[b]} [label={n}];" for (a, b), n in transitions.items()]
    return "\n".join(["digraph cscg {", "  rankdir=LR;", *lines, "}\n"])


def draw_transitions(
    transitions: Transitions, path: files.PathLike | None = None
) -> "Figure | None":
    """Draws what `CSCG.transitions` returns. Writes `path`, or without one returns the figure."""
    arguments.check(_TRANSITIONS, transitions=transitions)
    return canvas.draw(
        path, lambda: clone_graph.figure(transitions), lambda: _transitions_dot(transitions)
    )
