"""Works out on which sides each word takes an argument.

Between two words, an argument is either *wanted*, as after `not`, or has just *ended*, as before
`twice`. A command starts with one wanted and stops with one ended. Each side of a word says one of
the two, and neighbours should agree. Where they do not, two arguments meet and need a *join*, or
an argument is missing, which is a *gap*. The cheapest choice for all sides is a minimum cut.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

EDGE = ""
"""Stands for the start and the end of a command."""

Bigrams = Mapping[tuple[str, str], int]
"""How often each two words are neighbours."""

_WANTED, _ENDED = 0, 1
_NEVER = 10**8


class Role(NamedTuple):
    """Whether a word takes an argument before it, and after it. An atom takes neither."""

    before: bool
    after: bool


class Fines(NamedTuple):
    """What is paid for each join, for each gap, and for each use of an atom nobody asked for."""

    join: int
    gap: int
    atom: int


def _wanted(fines_SS: np.ndarray) -> set[int]:
    """The sides that say "wanted", if a fine is paid where a row says so and its column not."""
    # Imported here, since it takes longer than many a search that never gets this far.
    from scipy.sparse import csgraph, csr_array

    graph = csr_array(np.minimum(fines_SS, _NEVER).astype(np.int32))
    left = graph - csgraph.maximum_flow(graph, _WANTED, _ENDED).flow
    left.eliminate_zeros()
    return set(csgraph.breadth_first_order(left, _WANTED, return_predecessors=False).tolist())


def find_roles(
    bigrams: Bigrams,
    atoms: Collection[str],
    fines: Fines,
    openers: Collection[str] = (),
    closers: Collection[str] = (),
) -> dict[str, Role]:
    """The role of each word, given some that are atoms, and those that open or close a bracket.

    >>> bigrams = {("", "x"): 2, ("x", "twice"): 1, ("twice", ""): 1, ("x", ""): 1}
    >>> find_roles(bigrams, ["x"], Fines(1, 1, 1))["twice"]
    Role(before=True, after=False)
    """
    words = sorted({word for word, _ in bigrams} - {EDGE})
    left = {word: 2 + 2 * i for i, word in enumerate(words)} | {EDGE: _ENDED}
    right = {word: 3 + 2 * i for i, word in enumerate(words)} | {EDGE: _WANTED}
    fines_SS = np.zeros((2 + 2 * len(words),) * 2, int)
    for (first, second), count in bigrams.items():
        fines_SS[right[first], left[second]] += fines.gap * count
        fines_SS[left[second], right[first]] += fines.join * count
        if first:
            fines_SS[left[first], right[first]] += fines.atom * count
    for word in atoms:
        fines_SS[_WANTED, left[word]] = fines_SS[right[word], _ENDED] = _NEVER
        fines_SS[left[word], right[word]] = 0
    fines_SS[_WANTED, [right[word] for word in openers]] = _NEVER
    fines_SS[[left[word] for word in closers], _ENDED] = _NEVER
    wanted = _wanted(fines_SS)
    return {word: Role(left[word] not in wanted, right[word] in wanted) for word in words}
