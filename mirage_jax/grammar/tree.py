"""Derivation trees. A tree knows the length of its output before anything is expanded."""

import dataclasses
from collections.abc import Sequence

from mirage_jax import limits
from mirage_jax.errors import LimitError
from mirage_jax.grammar.types import Schema, Words


@dataclasses.dataclass(frozen=True, eq=False, repr=False, slots=True)
class Atom:
    """A primitive, or the result of a schema. Make one with `primitive` or `apply`.

    Attributes:
      name: the primitive's word, or the placeholder that stands for the result.
      parts: the output, as actions and other atoms.
      size: the number of actions in the output.
      schema: the schema that made it, or None for a primitive.
      arguments: the atoms that the schema was applied to.
    """

    name: str
    parts: tuple["str | Atom", ...]
    size: int
    schema: Schema | None = None
    arguments: tuple["Atom", ...] = ()

    @staticmethod
    def primitive(word: str, actions: Words) -> "Atom":
        return Atom(word, actions, len(actions))

    @staticmethod
    def apply(schema: Schema, arguments: Sequence["Atom"], name: str = "") -> "Atom":
        parts: list[str | Atom] = []
        size = 0
        for slot in schema.template:
            if isinstance(slot, str):
                parts.append(slot)
                size += 1
            elif arguments[slot].size:  # Copies of an empty atom would cost time but no size.
                parts.append(arguments[slot])
                size += arguments[slot].size
        return Atom(name, tuple(parts), size, schema, tuple(arguments))

    @property
    def actions(self) -> Words:
        return expand([self])

    def __repr__(self) -> str:
        return f"Atom({self.name!r})"


def expand(atoms: Sequence[Atom]) -> Words:
    """Concatenates the atoms' actions, in time linear in the tree and the output."""
    if sum(atom.size for atom in atoms) > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError(f"the output is over the limit of {limits.MAX_OUTPUT_ACTIONS:,} actions")
    actions: list[str] = []
    written_at: dict[Atom, int] = {}
    pending: list[str | Atom] = list(reversed(atoms))
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            actions.append(part)
        elif part.schema is None:
            actions += part.parts  # type: ignore[arg-type]
        elif part in written_at:
            start = written_at[part]
            actions += actions[start : start + part.size]
        else:
            written_at[part] = len(actions)
            pending += reversed(part.parts)
    return tuple(actions)
