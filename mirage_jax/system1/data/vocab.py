"""System 1's tokens. They are anonymous: none belongs to a word of any task.

A checkpoint records the names of its tokens. New tokens are only ever added at the end, so the
vocabulary of an older network is a prefix of this one.
"""

SLOTS = 16
"""Keywords that a network reads at once. There are as many modifiers and names."""

SIDE_ARGUMENTS = 2
"""Argument tokens for each side of a keyword."""

NUM_PRIMITIVES = 16
NUM_PRIORITIES = 16

NAMES = (
    *("PAD", "EOS", "SEP", "SC_DEF", "SC_SEP", "GROUP_LEFT", "GROUP_RIGHT"),
    *(f"ARG_{i}" for i in range(2 * SIDE_ARGUMENTS)),
    *(f"PRIM_{i}" for i in range(NUM_PRIMITIVES)),
    *(f"MOD_{i}" for i in range(SLOTS)),
    *(f"SC_{i}" for i in range(SLOTS)),
    *(f"PRIORITY_{i}" for i in range(NUM_PRIORITIES)),
    *("SC_PRI", "LP_SEP"),
    *("INNER_LEFT", "INNER_RIGHT"),
)
SIZE = len(NAMES)

PAD, EOS, SEP, SC_DEF, SC_SEP, GROUP_LEFT, GROUP_RIGHT = range(NAMES.index("ARG_0"))

# The first token of each numbered family.
ARG, PRIM, MOD, SC, PRIORITY = (
    NAMES.index(f"{family}_0") for family in ("ARG", "PRIM", "MOD", "SC", "PRIORITY")
)

CORE_SIZE = PRIORITY + NUM_PRIORITIES
"""The tokens that every network has. The paper's layout and patterns each need two more."""

SC_PRI, LP_SEP, INNER_LEFT, INNER_RIGHT = range(CORE_SIZE, SIZE)
