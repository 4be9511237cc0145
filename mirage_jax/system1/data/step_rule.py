"""One step of decomposition as an array program. It labels the training data.

A sequence is an array `schema_L` that holds a slot's index at each keyword, `ATOM` at each
atom and `OUTSIDE` elsewhere. `mirage_jax.grammar.stepper` is the oracle for this module.
"""

from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from mirage_jax.system1.data.vocab import SIDE_ARGUMENTS
from mirage_jax.system1.shifting import shift

ATOM = -1
OUTSIDE = -2

INNER = SIDE_ARGUMENTS + 1
"""In place of a number of arguments: the side faces another keyword of the same schema."""


class GrammarArrays(NamedTuple):
    """What System 1 knows of a grammar: a slot per keyword. Only the first `count` exist."""

    count: jax.Array  # type: ignore[assignment]
    name_S: jax.Array
    modifier_S: jax.Array
    before_S: jax.Array
    after_S: jax.Array
    priority_S: jax.Array
    groups_right_S: jax.Array


def lookup(table_S: ArrayLike, index: jax.Array) -> jax.Array:
    """`table_S[index]` for a small table. An index outside it, such as `ATOM`, gives zero.

    It compares and sums. A gather would make a TPU pad every index to a tile of its own.
    """
    table_S = jnp.asarray(table_S)
    chosen = index[..., None] == jnp.arange(len(table_S))
    return jnp.sum(jnp.where(chosen, table_S, 0), axis=-1).astype(table_S.dtype)


def take_rows(table: jax.Array, index_G: jax.Array) -> jax.Array:
    """`table[index_G]` as a product, for a long table. An index outside it gives zeros.

    The table holds whole numbers up to 256, which are exact in any device's products.
    """
    chosen_GB = jax.nn.one_hot(index_G, len(table))
    return jnp.tensordot(chosen_GB, table.astype(jnp.float32), 1).astype(table.dtype)


def _neighbours(schema_L: jax.Array, direction: int) -> tuple[jax.Array, jax.Array]:
    """Counts the atoms directly on one side of each position, and returns what ends them.

    The count stops where two keywords are too far apart to compete for an atom.
    """
    atoms_L = jnp.zeros_like(schema_L)
    neighbour_L = jnp.full_like(schema_L, ATOM)
    for distance in range(1, 2 * SIDE_ARGUMENTS + 1):
        there_L = shift(schema_L, direction * distance, OUTSIDE)
        neighbour_L = jnp.where(neighbour_L == ATOM, there_L, neighbour_L)
        atoms_L += neighbour_L == ATOM
    return atoms_L, neighbour_L


def fired(grammar: GrammarArrays, schema_L: jax.Array) -> jax.Array:
    """Marks the keywords that one step names: those whose two sides are settled.

    In `a twice and b thrice` both postfixes fire. `and` waits, because it yields the atom `b`
    to `thrice` and has no atom on its left yet. In `( a twice )` the brackets wait, because an
    inner side is settled only when a single atom parts it from another inner side.
    """
    chex.assert_rank(schema_L, 1)
    fires_L = schema_L >= 0
    priority_L = lookup(grammar.priority_S, schema_L)
    groups_right_L = lookup(grammar.groups_right_S, schema_L)
    for direction, own_S, facing_S in (
        (-1, grammar.before_S, grammar.after_S),
        (+1, grammar.after_S, grammar.before_S),
    ):
        atoms_L, rival_L = _neighbours(schema_L, direction)
        needed_L = lookup(own_S, schema_L)
        facing_L = lookup(facing_S, rival_L)
        claimed_L = jnp.where(facing_L == INNER, 0, facing_L)  # An inner side never wins an atom.
        contested_L = jnp.minimum(needed_L, atoms_L) + jnp.minimum(claimed_L, atoms_L) > atoms_L
        margin_L = lookup(grammar.priority_S, rival_L) - priority_L
        beaten_L = (margin_L > 0) | ((margin_L == 0) & (groups_right_L == (direction > 0)))
        fires_L &= jnp.where(
            needed_L == INNER,
            (facing_L == INNER) & (atoms_L == 1),
            (atoms_L >= needed_L) & ~(contested_L & beaten_L),
        )
    return fires_L
