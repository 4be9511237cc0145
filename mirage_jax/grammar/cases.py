"""Chooses among the schemas of one pattern, by the classes and the values of its variables."""

import operator
from collections.abc import Sequence

from mirage_jax.errors import InputError
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import Condition
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.tree import Atom, Excerpt, expand

_MOST_ACTIONS_SHOWN = 12
_CONDITIONS = operator.attrgetter("conditions")


def apply_cases(cases: Sequence[Schema], variables: Sequence[Atom], name: str = "") -> Atom:
    """The result of the case that applies. Raises `InputError` if none does, or if it fails."""
    if len(cases) == 1 and not cases[0].conditions:
        return Atom.apply(cases[0], variables, name)
    values: dict[object, str | None] = {}

    def holds(condition: Condition) -> bool:
        variable, word_class, value, part = condition
        if word_class:
            return word_class in variables[variable].classes
        if (tested := part or variable) not in values:
            piece = Excerpt.of(variables[variable], part.chosen) if part else variables[variable]
            values[tested] = expand([piece])[0] if piece.size == 1 else None
        return values[tested] == value

    if (schema := rules.applicable(cases, _CONDITIONS, holds)) is None:
        raise InputError(_no_case(cases, variables))
    return Atom.apply(schema, variables, name)


def finished(whole: Sequence[Schema], atoms: Sequence[Atom]) -> list[Atom]:
    """A command's last atoms, after the cases of the rule for the whole command, if it has any.

    Several atoms are that rule's one argument, with the head word of the first.
    """
    if not whole:
        return list(atoms)
    return [apply_cases(whole, [atoms[0] if len(atoms) == 1 else Atom.in_a_row(atoms)])]


def before_whole(atoms: Sequence[Atom]) -> Sequence[Atom]:
    """Undoes `finished`: the atoms that the steps left."""
    if not (atoms[0].schema and atoms[0].schema.is_whole):
        return atoms
    [argument] = atoms[0].arguments
    return argument.arguments if argument.arguments and not argument.schema else [argument]


def _no_case(cases: Sequence[Schema], variables: Sequence[Atom]) -> str:
    tested = {(x.variable, bool(x.word_class)) for case in cases for x in case.conditions}
    facts = (
        f"${i + 1} {_head(variables[i]) if by_class else _value(variables[i])}"
        for i, by_class in sorted(tested)
    )
    pattern = rules.pattern_text(cases[0].pattern)
    return f"no case of '{pattern:.80}' holds: {' and '.join(facts)}"


def _head(atom: Atom) -> str:
    classes = " ".join(f"@{name}" for name in sorted(atom.classes)) or "no class"
    return f"has the head word {atom.head!r:.40} ({classes:.80})"


def _value(atom: Atom) -> str:
    if atom.size > _MOST_ACTIONS_SHOWN:
        return f"has more than {_MOST_ACTIONS_SHOWN} actions"
    return f"is {' '.join(atom.actions)!r:.80}"
