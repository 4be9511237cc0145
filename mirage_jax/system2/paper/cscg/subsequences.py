"""The longest common subsequence of two sequences, and the parts in which they differ."""

import functools
import itertools
from collections.abc import Iterable, Iterator

from mirage_jax.grammar.words import Words

Places = tuple[int, int]
"""A position in the first sequence, and one in the second."""

Gap = tuple[Words, Words]
"""What each of the two sequences has between the same two common symbols."""


@functools.lru_cache(maxsize=2**12)
def longest_common(a: Words, b: Words) -> tuple[Places, ...]:
    """The places of a longest common subsequence. Among several, it keeps close to the diagonal.

    >>> longest_common(("a", "x", "b"), ("x", "c", "b"))
    ((1, 0), (2, 2))
    """
    length = [[0] * (len(b) + 1) for _ in range(len(a) + 1)]  # Of the answer for a[i:] and b[j:].
    for i, j in itertools.product(reversed(range(len(a))), reversed(range(len(b)))):
        row, below = length[i], length[i + 1]
        row[j] = below[j + 1] + 1 if a[i] == b[j] else max(below[j], row[j + 1])
    places, i, j = [], 0, 0
    while length[i][j]:
        if a[i] == b[j]:
            places.append((i, j))
        if a[i] == b[j] or length[i + 1][j + 1] == length[i][j]:
            i, j = i + 1, j + 1
        elif length[i + 1][j] == length[i][j]:
            i += 1
        else:
            j += 1
    return tuple(places)


def gaps(a: Words, b: Words, common: Iterable[Places]) -> Iterator[Gap]:
    """The gap before each common symbol, and the one after the last. A gap may be empty.

    >>> list(gaps(("a", "x"), ("b", "c", "x"), [(1, 2)]))
    [(('a',), ('b', 'c')), ((), ())]
    """
    for (i, j), (next_i, next_j) in itertools.pairwise([(-1, -1), *common, (len(a), len(b))]):
        yield a[i + 1 : next_i], b[j + 1 : next_j]
