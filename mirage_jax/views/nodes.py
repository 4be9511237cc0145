"""What the nodes of a derivation tree say, on a page and in a picture alike."""

import re
from typing import Literal, NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.cases import before_whole
from mirage_jax.grammar.formulas import Formula
from mirage_jax.grammar.templates import Part
from mirage_jax.grammar.tokens import Token
from mirage_jax.grammar.tree import Atom
from mirage_jax.inference.trace import Solution
from mirage_jax.views import text

_MOST_CHARACTERS = 72  # Of actions that a node writes out.
_MOST_INSIDE = 16  # Characters of an argument's actions, within its parent's node.
_MOST_IN_LABEL = 160


class Node(NamedTuple):
    """A word of the command, or a result.

    Attributes:
      kind: what it is. A class word counts as a keyword.
      label: the word, or the result's actions. If those are many, it is the template with the
        arguments' names in it, as in `#1 #1 #1`.
      note: a word's actions or class, or else the formulas, the case and the size of a result.
      result: the result's atom.
    """

    kind: Literal["primitive", "keyword", "result"]
    label: str
    note: str = ""
    result: Atom | None = None

    @property
    def name(self) -> str:
        """A result's placeholder, such as `#1`. One that needed no step, and a word, have none."""
        atom = self.result
        has_one = atom and atom.schema and rules.ARGUMENT in atom.schema.pattern
        return atom.name if atom and has_one else ""

    def children(self) -> list["Node"]:
        """The keywords and the arguments of a result, in the order of the command."""
        if not (self.result and (schema := self.result.schema)):
            return []
        if schema.is_whole:
            return list(map(_node, before_whole([self.result])))
        items, found = rules.variables(schema.pattern), []
        for part in schema.left_side:
            if not isinstance(part, int):
                found.append(Node("keyword", _cut(str(part))))
            elif items[part] is rules.ARGUMENT:
                found.append(_node(self.result.arguments[part]))
            else:
                found.append(
                    Node("keyword", _cut(self.result.arguments[part].name), str(items[part]))
                )
        return found


def _cut(label: str) -> str:
    return label if len(label) <= _MOST_IN_LABEL else label[:_MOST_IN_LABEL] + "…"


def _actions(atom: Atom, most: int) -> str | None:
    """An atom's actions, if they take at most this many characters."""
    written = " ".join(atom.actions) if atom.size <= most else None
    return written if written is not None and len(written) <= most else None


def _inside(argument: Atom, as_list: bool = False) -> str:
    """An argument within its parent's node: its actions if they are short, and else its name."""
    written = _actions(argument, _MOST_INSIDE if argument.schema else _MOST_CHARACTERS)
    if written is None:
        return argument.name
    return f"[{written}]" if as_list and argument.size != 1 else written


def _filled(part: Part, atom: Atom) -> str:
    """A part of the template with the arguments in it, such as `3 * 100 + 42` or `#2[::-1]`."""
    if isinstance(part, str):
        return part
    if isinstance(part, int):
        return _inside(atom.arguments[part])
    written = part.text if isinstance(part, Formula) else str(part)
    return re.sub(r"\$([0-9]+)", lambda x: _inside(atom.arguments[int(x[1]) - 1], True), written)


def _node(item: Token) -> Node:
    if not isinstance(item, Atom):
        return Node("keyword", _cut(item.modifier or "(join)"))
    written = _actions(item, _MOST_CHARACTERS)
    if (schema := item.schema) is None:
        note = "" if written == item.name else text.preview(item)
        return Node("primitive", _cut(item.name), _cut(note))
    if written is None:
        label = " ".join(filter(None, (_filled(part, item) for part in schema.template)))
        notes = [text.count(item)]
    else:
        label = written or "(no action)"
        notes = [_filled(formula, item) for formula in schema.template.formulas]
    notes += [f"case {schema.left_side.text}"] * bool(schema.conditions)
    return Node("result", _cut(label), _cut("; ".join(notes)), item)


def roots(solution: Solution) -> list[Node]:
    """A node for each item of the last state, or for the rule for the whole command above them.

    A command that failed may have keywords among the items.
    """
    if whole := solution.whole:
        return [_node(whole)]
    return list(map(_node, solution.state.items if solution.state else ()))
