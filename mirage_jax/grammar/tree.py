"""Derivation trees. A tree knows the length of its output before anything is expanded."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from mirage_jax import limits
from mirage_jax.errors import LimitError
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.words import Words

Value = TypeVar("Value")


@dataclasses.dataclass(eq=False, repr=False, slots=True)  # A frozen one takes far longer to make.
class Atom:
    """A primitive, or the result of a schema. Make one with `primitive` or `apply`; change none.

    Attributes:
      name: the primitive's words, or the placeholder that stands for the result.
      parts: the output, as actions, other atoms and excerpts of them.
      size: the number of actions in the output.
      schema: the schema that made it, or None for a primitive.
      arguments: the atoms that the schema was applied to, class words included.
      classes: the classes of its head word.
    """

    name: str
    parts: tuple["Piece", ...]
    size: int
    schema: Schema | None = None
    arguments: tuple["Atom", ...] = ()
    classes: frozenset[str] = frozenset()

    @staticmethod
    def primitive(word: str, actions: Words, classes: frozenset[str] = frozenset()) -> "Atom":
        return Atom(word, actions, len(actions), None, (), classes)

    @staticmethod
    def apply(schema: Schema, arguments: Sequence["Atom"], name: str = "") -> "Atom":
        """Computes the template's formulas at once. Raises `InputError` if one fails."""
        parts: list[Piece] = []
        size = 0
        values: Sequence[Piece] = arguments
        read = _limited_reading() if schema.computes else tuple
        for part in schema.template.evaluate(values, str, Excerpt.of, read, _repeated):
            # Copies of an empty atom would cost time but no size, so they are left out.
            if more := 1 if isinstance(part, str) else part.size:
                parts.append(part)
                size += more
        classes = arguments[schema.head_variable].classes
        return Atom(name, tuple(parts), size, schema, tuple(arguments), classes)

    @property
    def head(self) -> str:
        """The head word."""
        atom = self
        while atom.schema:
            atom = atom.arguments[atom.schema.head_variable]
        return atom.name

    @property
    def actions(self) -> Words:
        return expand([self]) if self.schema else self.parts  # type: ignore[return-value]

    @property
    def phrase(self) -> str:
        """What the atom stands for: a primitive's words, or an application such as `#1 twice`."""
        if self.schema is None:
            return self.name
        return " ".join(self.schema.pattern.evaluate([x.name for x in self.arguments], str))

    def fold(self, primitive: Callable[[str], Value], schema: Callable[..., Value]) -> Value:
        """Computes a value of your own from the derivation, from the leaves up.

        Args:
          primitive: gives the value of a primitive, from its word or phrase.
          schema: gives the value of an application, as `schema(the_schema, *argument_values)`.
        """
        values: dict[Atom, Value] = {}
        pending = [self]
        while pending:
            atom = pending[-1]
            if missing := [x for x in atom.arguments if x not in values]:
                pending += reversed(missing)
            elif pending.pop() not in values:
                arguments = [values[x] for x in atom.arguments]
                values[atom] = (
                    schema(atom.schema, *arguments) if atom.schema else primitive(atom.name)
                )
        return values[self]

    def __repr__(self) -> str:
        return f"Atom({self.name!r})"


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class _Copies:
    """Some copies of a piece, held as two halves so that a large count takes little memory."""

    parts: tuple["Piece", ...]
    size: int


def _size(piece: "Piece") -> int:
    return 1 if isinstance(piece, str) else piece.size


def _repeated(piece: "Piece", count: int) -> "Piece":
    if (size := _size(piece) * count) > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError(f"the result is over the limit of {limits.MAX_OUTPUT_ACTIONS:,} actions")
    if size == 0:
        return _Copies((), 0)
    if count == 1:
        return piece
    half = _repeated(piece, count // 2)
    return _Copies((half, half, piece) if count % 2 else (half, half), size)


def _limited_reading() -> Callable[["Piece"], Words]:
    """Makes the function with which the formulas of one template read actions."""
    left = limits.MAX_FORMULA_ACTIONS

    def read(piece: Piece) -> Words:
        nonlocal left
        if (left := left - _size(piece)) < 0:
            raise LimitError(
                f"it reads more than the limit of {limits.MAX_FORMULA_ACTIONS:,} actions"
            )
        return (piece,) if isinstance(piece, str) else expand([piece])

    return read


def _length(positions: range) -> int:
    """Like `len`, which fails beyond 64 bits."""
    return positions.index(positions[-1]) + 1 if positions else 0


class Excerpt(NamedTuple):
    """The actions at some positions of an atom's output."""

    atom: Atom | _Copies
    positions: range

    @staticmethod
    def of(atom: Atom, chosen: slice) -> "Excerpt":
        return Excerpt(atom, range(atom.size)[chosen])

    @property
    def size(self) -> int:
        return _length(self.positions)

    @property
    def parts(self) -> list["Piece"]:
        """The share of each of the atom's parts in this excerpt, in the excerpt's order."""
        wanted, forward = self.positions, self.positions.step > 0
        shares: list[Piece] = []
        stop = 0
        for part in self.atom.parts:
            start, stop = stop, stop + (1 if isinstance(part, str) else part.size)
            edges = (start, stop) if forward else (stop - 1, start - 1)
            first, last = (_length(range(wanted.start, edge, wanted.step)) for edge in edges)
            if inside := wanted[first:last]:
                shares.append(_share(part, inside, start))
        return shares if forward else shares[::-1]


Piece = str | Atom | Excerpt | _Copies


def _share(part: Piece, positions: range, offset: int) -> Piece:
    """The actions at `positions` of a whole in which `part` starts at `offset`."""
    if isinstance(part, str):
        return part
    atom, own = part if isinstance(part, Excerpt) else (part, range(part.size))
    start, stop = (own.start + own.step * (x - offset) for x in (positions.start, positions.stop))
    chosen = range(start, stop, own.step * positions.step)
    return atom if chosen == range(atom.size) else Excerpt(atom, chosen)


def expand(atoms: Sequence[Atom | Excerpt | _Copies]) -> Words:
    """Concatenates the atoms' actions. What a template drops or cuts away is never expanded."""
    if sum(atom.size for atom in atoms) > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError(f"the output is over the limit of {limits.MAX_OUTPUT_ACTIONS:,} actions")
    actions: list[str] = []
    written_at: dict[Piece, int] = {}
    pending: list[Piece] = list(reversed(atoms))
    while pending:
        part = pending.pop()
        if isinstance(part, str):
            actions.append(part)
        elif isinstance(part, Atom) and part.schema is None:
            actions += part.parts  # type: ignore[arg-type]
        elif part in written_at:
            start = written_at[part]
            actions += actions[start : start + part.size]
        elif len(written_at) < limits.MAX_EXCERPTS:
            written_at[part] = len(actions)
            pending += reversed(part.parts)
        else:
            raise LimitError(
                f"slices cut the output into more pieces than the limit of {limits.MAX_EXCERPTS:,}"
            )
    return tuple(actions)
