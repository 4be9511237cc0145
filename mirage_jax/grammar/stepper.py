"""The step rule in plain Python: the oracle for System 1's labels, and System 2's test bench.

A modifier *claims* the atoms directly beside it, up to its arity on each side, and is *ready* when
it has them all. It *yields* to a neighbour that claims one of the same atoms if that neighbour has
the higher priority, or the same priority and stands on the side to which the level groups. In one
step, every ready modifier that yields to none fires.
"""

from collections.abc import Iterable, Sequence

from mirage_jax.errors import InputError
from mirage_jax.grammar.tokens import tokenize
from mirage_jax.grammar.tree import Atom, expand
from mirage_jax.grammar.types import Grammar, Schema, Words

State = tuple[Atom | Schema, ...]


def fired(state: Sequence[object]) -> list[int]:
    """The positions of the modifiers that fire. Whatever is not a `Schema` is an atom.

    >>> twice, both = Schema("twice", 1, 0, (0, 0), 2), Schema("and", 1, 1, (0, 1), 1)
    >>> fired(["a", twice, both, "b", twice])
    [1, 4]
    """
    modifiers = [(i, item) for i, item in enumerate(state) if isinstance(item, Schema)]
    edges = [-1, *(i for i, _ in modifiers), len(state)]
    fires = [
        i - edges[k] > schema.before and edges[k + 2] - i > schema.after
        for k, (i, schema) in enumerate(modifiers)
    ]
    for k in range(len(modifiers) - 1):
        (i, left), (j, right) = modifiers[k : k + 2]
        atoms = j - i - 1
        if min(left.after, atoms) + min(right.before, atoms) > atoms:
            tied = left.priority == right.priority
            right_wins = left.groups_right if tied else right.priority > left.priority
            fires[k if right_wins else k + 1] = False
    return [i for (i, _), fire in zip(modifiers, fires, strict=True) if fire]


def step(state: State) -> State:
    """Replaces each modifier that fires, with its arguments, by the result."""
    items = list(state)
    for i in reversed(fired(state)):
        schema = items[i]
        assert isinstance(schema, Schema)
        span = slice(i - schema.before, i + schema.after + 1)
        items[span] = [Atom.apply(schema, [x for x in items[span] if isinstance(x, Atom)])]
    return tuple(items)


def start(grammar: Grammar, command: str | Iterable[str]) -> State:
    """The state before the first step."""
    return tuple(
        grammar.by_modifier.get(token) or Atom.primitive(token, grammar.primitives[token])
        for token in tokenize(grammar, command)
    )


def derive(grammar: Grammar, command: str | Iterable[str]) -> list[State]:
    """Every state of a command, until nothing fires."""
    states = [start(grammar, command)]
    while len(following := step(states[-1])) < len(states[-1]):
        states.append(following)
    return states


def interpret(grammar: Grammar, command: str | Iterable[str]) -> Words:
    """Runs a command symbolically, without the network. Raises `InputError` if it cannot."""
    final = derive(grammar, command)[-1]
    if waiting := [item.label for item in final if isinstance(item, Schema)]:
        raise InputError(f"stuck: {', '.join(dict.fromkeys(waiting))} cannot fire")
    return expand([item for item in final if isinstance(item, Atom)])


def try_interpret(grammar: Grammar, command: str | Iterable[str]) -> Words | None:
    """Like `interpret`, but None where that raises."""
    try:
        return interpret(grammar, command)
    except InputError:
        return None
