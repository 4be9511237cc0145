"""One step of decomposition as an array program. It labels the training data.

A sequence is an array `schema_L` that holds a schema's index at each modifier, `ATOM` at each
atom and `OUTSIDE` elsewhere. `mirage_jax.grammar.stepper` is the oracle for this module.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp

from mirage_jax.limits import MAX_ARITY

ATOM = -1
OUTSIDE = -2


class GrammarArrays(NamedTuple):
    """What System 1 knows of a grammar. Only the first `count` schemas exist."""

    count: jax.Array  # type: ignore[assignment]
    name_S: jax.Array
    modifier_S: jax.Array
    before_S: jax.Array
    after_S: jax.Array
    priority_S: jax.Array
    groups_right_S: jax.Array


def shift(x_L: jax.Array, offset: int, fill: int) -> jax.Array:
    """Returns at position t the value at t + offset."""
    padded = jnp.pad(x_L, abs(offset), constant_values=fill)
    return padded[abs(offset) + offset :][: len(x_L)]


def _look(schema_L: jax.Array, direction: int) -> tuple[jax.Array, jax.Array]:
    """Counts the atoms directly on one side of each position, and returns what ends them.

    Two modifiers with 2 * MAX_ARITY atoms between them cannot compete, so the count stops there.
    """
    atoms_L = jnp.zeros_like(schema_L)
    neighbour_L = jnp.full_like(schema_L, ATOM)
    for distance in range(1, 2 * MAX_ARITY + 1):
        there_L = shift(schema_L, direction * distance, OUTSIDE)
        neighbour_L = jnp.where(neighbour_L == ATOM, there_L, neighbour_L)
        atoms_L += neighbour_L == ATOM
    return atoms_L, neighbour_L


def fired(grammar: GrammarArrays, schema_L: jax.Array) -> jax.Array:
    """Marks the modifiers that one step rewrites.

    In `a twice and b thrice` both postfixes fire. `and` waits, because it yields the atom `b`
    to `thrice` and has no atom on its left yet.
    """
    chex.assert_rank(schema_L, 1)
    fires_L = schema_L >= 0
    priority_L = grammar.priority_S[schema_L]
    groups_right_L = grammar.groups_right_S[schema_L]
    for direction, own_S, facing_S in (
        (-1, grammar.before_S, grammar.after_S),
        (+1, grammar.after_S, grammar.before_S),
    ):
        atoms_L, rival_L = _look(schema_L, direction)
        needed_L = own_S[schema_L]
        claims_L = jnp.minimum(needed_L, atoms_L) + jnp.minimum(facing_S[rival_L], atoms_L)
        contested_L = (rival_L >= 0) & (claims_L > atoms_L)
        margin_L = grammar.priority_S[rival_L] - priority_L
        beaten_L = (margin_L > 0) | ((margin_L == 0) & (groups_right_L == (direction > 0)))
        fires_L &= (atoms_L >= needed_L) & ~(contested_L & beaten_L)
    return fires_L
