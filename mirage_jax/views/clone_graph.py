"""The CSCG's transitions as a picture (the paper's figure 2): the whole graph, and a close-up."""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mirage_jax.views import canvas, text

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Transitions = Mapping[tuple[str, str], int]
"""How often one state follows another. A state is a symbol and a clone, as in `walk 3`."""

_SEP = "SEP"
_MOST_EDGES = 700
_CLOSE_UPS, _STEPS_BACK, _STEPS_ON = 6, 3, 4
_WORD, _SEPARATOR, _ACTION = -1, 0, 1  # The sides of the picture, from left to right.
_FILL = {_WORD: canvas.BLUE, _SEPARATOR: canvas.GREY, _ACTION: canvas.ORANGE}
_INK = {_WORD: "#1f5c99", _SEPARATOR: "#222222", _ACTION: "#b3590a"}
_RING_CENTRE = 1.45  # The rings have radius 1, and the clones of SEP stand between them.
_RING_OPENING = np.pi / 4  # Half of the angle that a ring leaves free towards the middle.
_SPACE_BETWEEN_SYMBOLS = 0.15  # As a share of the dots.


def _symbol(state: str) -> str:
    return state.rpartition(" ")[0]


def _sides(transitions: Transitions) -> dict[str, int]:
    """The side of each symbol. The actions are the symbols that can be reached from SEP."""
    steps = {(_symbol(tail), _symbol(head)) for tail, head in transitions}
    reached = {_SEP}
    while more := {head for tail, head in steps if tail in reached} - reached:
        reached |= more
    symbols = sorted({symbol for step in steps for symbol in step})
    return {s: _SEPARATOR if s == _SEP else _ACTION if s in reached else _WORD for s in symbols}


def _visits(transitions: Transitions) -> collections.Counter[str]:
    """How often the training pairs pass through each state."""
    arrivals: collections.Counter[str] = collections.Counter()
    departures: collections.Counter[str] = collections.Counter()
    for (tail, head), count in transitions.items():
        departures[tail] += count
        arrivals[head] += count
    return arrivals | departures


def _anchor(x: float, y: float) -> dict[str, Any]:
    """The alignment that keeps a label outside a ring, in this direction from its centre."""
    across = "center" if abs(x) < 0.1 else "left" if x > 0 else "right"
    return {"ha": across, "va": "center" if abs(y) < 0.5 else "bottom" if y > 0 else "top"}


def _ring(axes: "Axes", clones: Mapping[str, Sequence[str]], side: int) -> dict[str, np.ndarray]:
    """Draws an arc for each symbol, and returns the place of each of its clones on that arc."""
    dots = sum(map(len, clones.values()))
    space = _SPACE_BETWEEN_SYMBOLS * dots / max(1, len(clones))
    angle_per_dot = 2 * (np.pi - _RING_OPENING) / max(1, dots + space * (len(clones) - 1) - 1)
    centre, start = np.array([side * _RING_CENTRE, 0]), 0.0
    places: dict[str, np.ndarray] = {}
    for symbol, states in clones.items():
        angles = _RING_OPENING + angle_per_dot * (start + np.arange(len(states)))
        outward = np.stack([-side * np.cos(angles), np.sin(angles)], axis=1)
        places |= dict(zip(states, centre + outward, strict=True))
        axes.plot(*(centre + outward).T, color=_FILL[side], lw=9, solid_capstyle="round", zorder=1)
        middle = outward[len(states) // 2]
        label = f"{text.visible(symbol)} ({len(states)})"
        x, y = centre + 1.06 * middle
        axes.text(x, y, label, size=12, parse_math=False, **_anchor(*middle))
        start += len(states) + space
    return places


def _curve(tail: np.ndarray, head: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """A quadratic Bézier curve."""
    t = np.linspace(0, 1, 24)[:, None]
    return (1 - t) ** 2 * tail + 2 * t * (1 - t) * towards + t**2 * head


def _overview(axes: "Axes", transitions: Transitions, sides: Mapping[str, int]) -> None:
    """The words on a ring at the left, the actions on one at the right, and SEP between them."""
    from matplotlib.collections import LineCollection

    visits = _visits(transitions)
    clones = {s: [state for state, _ in visits.most_common() if _symbol(state) == s] for s in sides}
    separators = clones.get(_SEP, [])
    heights = np.linspace(1, -1, len(separators) + 2)[1:-1]
    places = {state: np.array([0, y]) for state, y in zip(separators, heights, strict=True)}
    axes.text(0, 1.06, f"{_SEP} ({len(separators)})", ha="center", size=12)
    for side in (_WORD, _ACTION):
        places |= _ring(axes, {s: clones[s] for s in sides if sides[s] == side}, side)

    edges = collections.Counter(transitions).most_common(_MOST_EDGES)
    curves, inks = [], []
    for (tail, head), _ in edges:
        side = sides[_symbol(tail)] or sides[_symbol(head)]
        curves.append(_curve(places[tail], places[head], np.array([side * _RING_CENTRE, 0])))
        inks.append(_INK[side])
    weights = np.sqrt([count / edges[0][1] for _, count in edges])
    lines = LineCollection(curves, colors=inks, linewidths=3 * weights, alpha=0.15 + 0.7 * weights)
    axes.add_collection(lines)
    sizes = 2 + 60 * np.array([visits[state] for state in places]) / max(visits.values())
    dot_inks = [_INK[sides[_symbol(state)]] for state in places]
    xs, ys = np.transpose(list(places.values()))
    axes.scatter(xs, ys, sizes, dot_inks, linewidths=0, zorder=3)
    share = sum(count for _, count in edges) / sum(transitions.values())
    axes.set(xlim=(-3.1, 3.2), ylim=(-1.2, 1.2), aspect="equal")
    axes.set_title(
        "Each dot is a clone of a command's word (left), of SEP, or of an action (right).\n"
        "The number after a symbol counts its clones. Clones that no episode uses are left out.\n"
        f"The lines are the {len(edges):,} most used of {len(transitions):,} transitions, "
        f"which carry {share:.0%} of all uses.",
        size=13,
    )


def _follow(transitions: Transitions, state: str, steps: int) -> list[str]:
    """The path along the most used transitions from a state. It ends if it returns to a state."""
    path = [state]
    while len(path) <= steps and path[-1] not in path[:-1]:
        onward = {head: count for (tail, head), count in transitions.items() if tail == path[-1]}
        if not onward:
            break
        path.append(max(onward, key=onward.__getitem__))
    return path


def _close_up(axes: "Axes", transitions: Transitions, sides: Mapping[str, int]) -> None:
    """A row for each of the busiest clones of SEP, with the likeliest states before and after."""
    backwards = {(head, tail): count for (tail, head), count in transitions.items()}
    busiest = [s for s, _ in _visits(transitions).most_common() if _symbol(s) == _SEP][:_CLOSE_UPS]
    for row, separator in enumerate(busiest):
        before = list(dict.fromkeys(_follow(backwards, separator, _STEPS_BACK)))[:0:-1]
        path = before + _follow(transitions, separator, _STEPS_ON)
        columns = {state: i - len(before) for i, state in enumerate(dict.fromkeys(path))}
        boxes = {
            state: canvas.node(
                axes, column, row, state, _FILL[sides[_symbol(state)]]
            ).get_bbox_patch()
            for state, column in columns.items()
        }
        for tail, head in itertools.pairwise(path):
            x, label = (columns[tail] + columns[head]) / 2, str(transitions[tail, head])
            if columns[tail] < columns[head]:
                ends = {"patchA": boxes[tail], "patchB": boxes[head]}
                canvas.arrow(axes, (columns[tail], row), (columns[head], row), **ends)
                axes.text(x, row - 0.1, label, ha="center", size=9)
            else:
                again = f"and {label} back to {'itself' if tail == head else text.visible(head)}"
                axes.text(columns[tail], row + 0.45, again, ha="center", size=9, parse_math=False)
    axes.set(xlim=(-_STEPS_BACK - 0.5, _STEPS_ON + 0.6), ylim=(_CLOSE_UPS - 0.3, -0.6))
    axes.set_title(
        f"The {len(busiest)} busiest clones of {_SEP}, and the most used transitions that lead to "
        "them and away from them.\n"
        "A box holds a symbol and the number of its clone. An arrow says how often it was used.",
        size=13,
    )


def figure(transitions: Transitions) -> "Figure":
    """The whole graph, above a close-up of its busiest paths."""
    made = canvas.figure(15, 11)
    if not transitions:
        made.text(0.5, 0.5, "There are no transitions.", ha="center")
        return made
    panels, sides = made.subplots(2, height_ratios=(3, 2)), _sides(transitions)
    for axes, draw in zip(panels, (_overview, _close_up), strict=True):
        axes.set_axis_off()
        draw(axes, transitions, sides)
    return made
