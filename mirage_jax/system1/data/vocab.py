"""System 1's tokens. They are anonymous: none belongs to a word of any task."""

from mirage_jax.limits import MAX_ARITY, MAX_SCHEMAS

NUM_PRIMITIVES = 16
NUM_PRIORITIES = MAX_SCHEMAS

_LAYOUT = ("PAD", "EOS", "SEP", "SC_DEF", "SC_SEP", "GROUP_LEFT", "GROUP_RIGHT")
PAD, EOS, SEP, SC_DEF, SC_SEP, GROUP_LEFT, GROUP_RIGHT = range(len(_LAYOUT))

# The first token of each numbered family.
ARG = len(_LAYOUT)
PRIM = ARG + 2 * MAX_ARITY
MOD = PRIM + NUM_PRIMITIVES
SC = MOD + MAX_SCHEMAS
PRIORITY = SC + MAX_SCHEMAS
SIZE = PRIORITY + NUM_PRIORITIES

NAMES = (
    *_LAYOUT,
    *(f"ARG_{i}" for i in range(2 * MAX_ARITY)),
    *(f"PRIM_{i}" for i in range(NUM_PRIMITIVES)),
    *(f"MOD_{i}" for i in range(MAX_SCHEMAS)),
    *(f"SC_{i}" for i in range(MAX_SCHEMAS)),
    *(f"PRIORITY_{i}" for i in range(NUM_PRIORITIES)),
)
