"""Derivation trees. A tree knows the length of its output before anything is expanded.

A short result is written out at once. A long one only refers to its arguments, so that 40 nested
`twice`s cost nothing before they are refused.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from mirage_jax import limits
from mirage_jax.errors import LimitError
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.words import Words

Value = TypeVar("Value")

_SHORT = 1000  # Actions.
_ACTIONS_PER_PIECE = 10_000  # What writing out a result counts as, towards the limit on pieces.
_KEPT = 8  # Long results that a reading keeps written out: one for each argument of a schema.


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
      is_written: whether its parts are all actions.
      is_sliced: whether its parts hold an excerpt, at any depth.
      reading: what the formulas in its tree have read of long results, if they have read any.
    """

    name: str
    parts: tuple["Piece", ...]
    size: int
    schema: Schema | None = None
    arguments: tuple["Atom", ...] = ()
    classes: frozenset[str] = frozenset()
    is_written: bool = True
    is_sliced: bool = False
    reading: "_Reading | None" = None

    @staticmethod
    def primitive(word: str, actions: Words, classes: frozenset[str] = frozenset()) -> "Atom":
        return Atom(word, actions, len(actions), None, (), classes)

    @staticmethod
    def apply(schema: Schema, arguments: Sequence["Atom"], name: str = "") -> "Atom":
        """Computes the template's formulas at once. Raises `InputError` if one fails."""
        classes, own = arguments[schema.head_variable].classes, tuple(arguments)
        short = [x.parts for x in own if x.is_written and x.size <= _SHORT and not x.reading]
        if len(short) == len(own) and not schema.computes:
            values = schema.template.evaluate(short, _alone)
            if (size := sum(map(len, values))) <= _SHORT:
                return Atom(name, sum(values, ()), size, schema, own, classes)
        reading, pieces = _Reading.after(own) or _Reading(), list[Piece](own)
        found = schema.template.evaluate(pieces, str, Excerpt.of, reading.for_formula, _repeated)
        # Copies of an empty atom would cost time but no size, so they are left out.
        parts: tuple[Piece, ...] = tuple(filter(_size, found))
        if is_written := (size := sum(map(_size, parts))) <= _SHORT:
            parts = reading.expand(parts)
        is_sliced = any(map(_is_sliced, parts))
        kept = reading if reading.pieces else None
        return Atom(name, parts, size, schema, own, classes, is_written, is_sliced, kept)

    @staticmethod
    def in_a_row(atoms: Sequence["Atom"]) -> "Atom":
        """Several atoms as one. It has no schema, and has the classes of the first."""
        name, size = " ".join(x.name for x in atoms), sum(x.size for x in atoms)
        own, is_sliced, reading = tuple(atoms), any(map(_is_sliced, atoms)), _Reading.after(atoms)
        return Atom(name, own, size, None, own, atoms[0].classes, False, is_sliced, reading)

    @property
    def head(self) -> str:
        """The head word."""
        atom = self
        while atom.arguments:
            atom = atom.arguments[atom.schema.head_variable if atom.schema else 0]
        return atom.name

    @property
    def actions(self) -> Words:
        return self.parts if self.is_written else expand([self])  # type: ignore[return-value]

    @property
    def phrase(self) -> str:
        """What the atom stands for: a primitive's words, or an application such as `#1 twice`."""
        if self.schema is None:
            return self.name
        return " ".join(self.schema.left_side.evaluate([x.name for x in self.arguments], str))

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
    is_sliced: bool = False
    is_written = False


def _alone(action: str) -> tuple["Piece", ...]:
    return (action,)


def _size(piece: "Piece") -> int:
    return 1 if isinstance(piece, str) else piece.size


def _is_sliced(piece: "Piece") -> bool:
    return not isinstance(piece, str) and (isinstance(piece, Excerpt) or piece.is_sliced)


def _repeated(piece: "Piece", count: int) -> "Piece":
    if (size := _size(piece) * count) > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError(f"the result is over the limit of {limits.MAX_OUTPUT_ACTIONS:,} actions")
    if size == 0:
        return _Copies((), 0)
    if count == 1:
        return piece
    half = _repeated(piece, count // 2)
    return _Copies((half, half, piece) if count % 2 else (half, half), size, _is_sliced(piece))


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


class _End(NamedTuple):
    """Marks where `_Reading.expand` has written out a result in order to take a slice of it."""

    atom: Atom | _Copies
    start: int
    places_known: int


class _Reading:
    """Expands pieces, and counts that work against the limits.

    An excerpt is followed down the tree, so that what it leaves out is never expanded. But slices
    of slices would split into ever more pieces, so the inner result is then written out first.

    Attributes:
      pieces: how many distinct pieces it has visited, with the readings that it follows.
      written: the last few results that it has written out, which the next formula may need again.
    """

    def __init__(self, pieces: int = 0, written: dict[Atom | _Copies, Words] | None = None) -> None:
        self.pieces, self.written = pieces, {} if written is None else written
        self._left_for_formulas = limits.MAX_FORMULA_ACTIONS

    @staticmethod
    def after(arguments: Sequence[Atom]) -> "_Reading | None":
        """The reading that goes on from those of some arguments, if they have any."""
        if earlier := [x.reading for x in arguments if x.reading]:
            return _Reading(sum(x.pieces for x in earlier), earlier[0].written)
        return None

    def for_formula(self, piece: Piece) -> Words:
        self._left_for_formulas -= _size(piece)
        if self._left_for_formulas < 0:
            raise LimitError(
                f"it reads more than the limit of {limits.MAX_FORMULA_ACTIONS:,} actions"
            )
        return self.expand([piece])

    def expand(self, pieces: Sequence[Piece]) -> Words:
        actions: list[Any] = []
        place_of: dict[Piece, int] = {}
        pending: list[Piece | _End] = list(reversed(pieces))
        while pending:
            part = pending.pop()
            if isinstance(part, str):
                actions.append(part)
            elif isinstance(part, _End):
                self._keep(part.atom, tuple(actions[part.start :]))
                del actions[part.start :]
                while len(place_of) > part.places_known:
                    place_of.popitem()
            elif (known := self._known(part)) is not None:
                actions += known
            elif part in place_of:
                actions += actions[place_of[part] : place_of[part] + part.size]
            elif isinstance(part, Excerpt) and _is_worth_writing(part):
                pending += [part, _End(part.atom, len(actions), len(place_of)), part.atom]
            else:
                self._count(1)
                place_of[part] = len(actions)
                pending += reversed(part.parts)
        return tuple(actions)

    def _known(self, piece: Atom | Excerpt | _Copies) -> Sequence[Piece] | None:
        atom = piece.atom if isinstance(piece, Excerpt) else piece
        actions = atom.parts if atom.is_written else self.written.get(atom)
        if actions is None or not isinstance(piece, Excerpt):
            return actions
        wanted = piece.positions
        stop = wanted.stop if wanted.stop >= 0 else None
        return actions[wanted.start : stop : wanted.step] if wanted else ()

    def _keep(self, atom: Atom | _Copies, actions: Words) -> None:
        self._count(len(actions) // _ACTIONS_PER_PIECE)
        self.written[atom] = actions
        if len(self.written) > _KEPT:
            del self.written[next(iter(self.written))]

    def _count(self, pieces: int) -> None:
        self.pieces += pieces
        if self.pieces > limits.MAX_EXCERPTS:
            raise LimitError(
                f"slices cut the output into more pieces than the limit of {limits.MAX_EXCERPTS:,}"
            )


def _is_worth_writing(excerpt: Excerpt) -> bool:
    atom = excerpt.atom
    return atom.is_sliced and atom.size <= limits.MAX_OUTPUT_ACTIONS and excerpt.size > 1


def expand(atoms: Sequence[Atom | Excerpt]) -> Words:
    """Concatenates the atoms' actions. What a template drops is never expanded."""
    if sum([atom.size for atom in atoms]) > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError(f"the output is over the limit of {limits.MAX_OUTPUT_ACTIONS:,} actions")
    if len(atoms) == 1 and isinstance(atoms[0], Atom) and atoms[0].is_written:
        return atoms[0].actions
    return _Reading().expand(atoms)
