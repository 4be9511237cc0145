"""The step rule in plain Python: the oracle for System 1's labels and answers.

An outer side of a keyword *claims* the atoms directly beside it, up to its arity. It *yields* to a
neighbour that claims one of the same atoms if that neighbour has the higher priority, or the same
priority and stands on the side to which the level groups. It is *settled* when it has its atoms
and does not yield. An inner side claims nothing, and is settled when exactly one atom parts it from
another inner side. A hidden side counts as no side. In one step, every schema fires whose keywords
have both sides settled.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.matches import Match, Shape, bracket_advice, find_matches, keyword_labels
from mirage_jax.grammar.syntax import HIDDEN, INNER, Syntax
from mirage_jax.grammar.tokens import evaluate, read_command, shape_of, unknown_words
from mirage_jax.grammar.tree import Atom, expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words

_EDGE = Keyword("", 0, 0)  # Stands beyond each end of a sequence, and claims nothing.


def settled(shape: Sequence[Keyword | None]) -> list[int]:
    """The positions of the keywords whose two sides are settled.

    >>> twice, both = Keyword("twice", 1, 0, priority=2), Keyword("and", 1, 1, priority=1)
    >>> settled([None, twice, both, None, twice])
    [1, 4]
    """
    positions = []
    # Each turn judges the two sides that face each other across one run of atoms.
    left, left_at, left_settled = _EDGE, -1, False
    for at, right in enumerate([*shape, _EDGE]):
        if right is None:
            continue
        atoms, after, before = at - left_at - 1, left.after, right.before
        if after == HIDDEN:
            after = 0
        if before == HIDDEN:
            before = 0
        if after == before == INNER:
            after_settled = before_settled = atoms == 1
        else:  # INNER is negative, so an inner side that faces an outer one is not settled.
            after_settled, before_settled = 0 <= after <= atoms, 0 <= before <= atoms
            if after > 0 and before > 0 and after + before > atoms:
                tied = left.priority == right.priority
                right_wins = left.groups_right if tied else right.priority > left.priority
                after_settled &= not right_wins
                before_settled &= right_wins
        if left_settled and after_settled:
            positions.append(left_at)
        left, left_at, left_settled = right, at, before_settled
    return positions


class Parse(NamedTuple):
    """How the step rule takes a shape apart.

    Attributes:
      shapes: the shape before the first step, and after each step.
      matches: the matches of all steps, in order.
      error: why keywords are left at the end, if any are.
    """

    shapes: list[Shape]
    matches: list[Match]
    error: str | None


def parse(syntax: Syntax, shape: Shape, rule: Callable[[Shape], list[int]] = settled) -> Parse:
    """Takes steps until only atoms are left or nothing fires. `rule` names a step's keywords."""
    shapes = [shape]
    matches: list[Match] = []
    while any(shape):
        try:
            fired, shape = find_matches(syntax, shape, rule(shape))
        except InputError as error:
            return Parse(shapes, matches, str(error))
        if not fired:
            stuck = f"stuck: {keyword_labels(shape)} cannot fire{bracket_advice(shape)}"
            return Parse(shapes, matches, stuck)
        shapes.append(shape)
        matches += fired
    return Parse(shapes, matches, None)


def derive(grammar: Grammar, command: str | Iterable[str]) -> list[Shape]:
    """The shape of every state of a command, until nothing fires."""
    return parse(grammar.syntax, shape_of(read_command(grammar, command))).shapes


def final_atoms(
    grammar: Grammar, command: str | Iterable[str], rule: Callable[[Shape], list[int]] = settled
) -> list[Atom]:
    """The atoms that a command ends as, not yet expanded. Raises `InputError` if it cannot."""
    tokens = read_command(grammar, command)
    _, matches, error = parse(grammar.syntax, shape_of(tokens), rule)
    if error:
        raise InputError(error)
    return evaluate(grammar, tokens, matches)


@arguments.checked
def interpret(grammar: Grammar, command: str | Iterable[str]) -> Words:
    """Runs a command symbolically, without the network. Raises `InputError` if it cannot."""
    return expand(final_atoms(grammar, arguments.as_text(command, "command")))


def gives(grammar: Grammar, command: Words, actions: Words) -> bool:
    """Whether `interpret` returns these actions. An output of another size is not expanded."""
    if not all(map(grammar.settings.copies, unknown_words(grammar, command))):
        return False  # The error would spend time on a hint that nobody reads.
    try:
        atoms = final_atoms(grammar, command)
        return sum(atom.size for atom in atoms) == len(actions) and expand(atoms) == actions
    except InputError:
        return False
