"""Helpers for sequences of different lengths that lie end to end in one array.

Each sequence is a *run* of the array. Its bytes serve as its key in a dictionary, which is how the
loop finds the runs that are equal.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

Key = TypeVar("Key", bound=Hashable)


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Where each run begins."""
    return sizes.cumsum() - sizes


def sizes_of(runs: Iterable) -> np.ndarray:
    """The length of each of some sequences."""
    return np.fromiter(map(len, runs), np.intp)


def indices(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The indices of some runs, end to end.

    >>> indices(np.array([10, 4]), np.array([2, 3])).tolist()
    [10, 11, 4, 5, 6]
    """
    shifts = (starts - starts_of(sizes)).repeat(sizes)
    return shifts + np.arange(len(shifts))


def keys(array: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> Iterator[bytes]:
    """The bytes of each of some runs."""
    edges = ((x * array.itemsize).tolist() for x in (starts, stops))
    return map(array.tobytes().__getitem__, map(slice, *edges))


class Numbering(dict[Key, int]):
    """Numbers keys in the order in which they are first looked up.

    >>> Numbering().of("abac").tolist()
    [0, 1, 0, 2]
    """

    def __missing__(self, key: Key) -> int:
        self[key] = number = len(self)
        return number

    def of(self, keys: Iterable[Key]) -> np.ndarray:
        return np.fromiter(map(self.__getitem__, keys), np.intp)
