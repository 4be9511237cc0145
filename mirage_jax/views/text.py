"""Traces and tables as plain text."""

import re
from collections.abc import Sequence

from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.tree import Atom
from mirage_jax.inference.trace import Solution

_MOST_ACTIONS_SHOWN = 12
# XML or HTML forbids these: control characters, halves of characters, and the noncharacters.
_PLANE_ENDS = "".join(chr(plane << 16 | end) for plane in range(17) for end in (0xFFFE, 0xFFFF))
_FORBIDDEN = re.compile(f"[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef{_PLANE_ENDS}]")


def visible(label: str) -> str:
    r"""Spells out, as Python does, each character that SVG, HTML or DOT cannot hold.

    >>> print(visible("é\uffff"))
    é\uffff
    """
    return _FORBIDDEN.sub(lambda found: ascii(found[0])[1:-1], label)


def count(atom: Atom) -> str:
    """The size of an atom, as in "1,024 actions"."""
    return f"{atom.size:,} actions" if atom.size < 10**15 else "too many actions to count"


def preview(atom: Atom) -> str:
    """An atom's actions if they are few, and otherwise their number, without expanding them."""
    if atom.size > _MOST_ACTIONS_SHOWN:
        return f"({count(atom)})"
    return " ".join(atom.actions) or "(no action)"


def shortened(actions: Sequence[str], most: int) -> str:
    """The first few actions, as in "A B and 3 more"."""
    more = len(actions) - most
    return " ".join(actions[:most]) + f" and {more:,} more" * (more > 0)


def keywords(schema: Schema) -> str:
    """A schema's keywords, such as `if … then`. The join has none."""
    return " … ".join(schema.phrases)


def rule(atom: Atom) -> str:
    """The schema that made an atom."""
    assert atom.schema is not None
    return f"{atom.schema.left_side.text} -> {atom.schema.template.text}"


def result(atom: Atom) -> str:
    """What a schema gave, with the value of each formula that is only a part of its template.

    For `START $($1 + $2)`, that may be "START 7, where $($1 + $2) is 7".
    """
    assert atom.schema is not None
    template = atom.schema.template
    values = []
    for formula in (x for x in dict.fromkeys(template.formulas) if template != (x,)):
        alone = atom.schema._replace(template=Template([formula]))
        values.append(f"{formula} is {preview(Atom.apply(alone, atom.arguments))}")
    return preview(atom) + f", where {' and '.join(values)}" * bool(values)


def solution_text(solution: Solution) -> str:
    """The command, then each step with the results that it made, then the answer."""
    lines = [solution.command]
    for number, step in enumerate(solution.trace, 1):
        probability = f"network's probability for this step: {step.confidence:.4f}"
        lines.append(f"  step {number}: {step.after}   ({probability})")
        lines += [
            f"    {atom.name} = {atom.phrase}   by {rule(atom)}   gives {result(atom)}"
            for atom in step.bindings
        ]
    if whole := solution.whole:
        lines.append(f"  whole command: {whole.phrase}   by {rule(whole)}   gives {result(whole)}")
    if solution.output is None:
        return "\n".join([*lines, f"  failed: {solution.error}"])
    return "\n".join([*lines, f"  output: {' '.join(solution.output)}"])


def table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """Aligns rows in columns: the first few to the left, and the others to the right."""
    from tabulate import tabulate  # A trace needs no table, and should not wait for the import.

    sides = ["left" if i < text_columns else "right" for i in range(len(rows[0]))]
    return tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True)


def percent(correct: float, total: float) -> str:
    """A share in percent, which reads 100.00 only if nothing is missing."""
    share = 100 * correct / total
    return f"{min(share, 99.99) if correct < total else share:.2f}"
