"""The work that a search may do. It is counted, so a result does not depend on the machine."""

import contextlib
import math
from collections.abc import Iterator

from mirage_jax.system2.budget import Budget


class SpentError(Exception):
    """Ends the innermost `Effort.limited` block."""


class Effort:
    """Counts work. A unit is about what it takes to run one word of a command."""

    def __init__(self, budget: Budget) -> None:
        self.budget, self.done, self._limit = budget, 0.0, math.inf

    @property
    def is_spent(self) -> bool:
        return self.done > self._limit or self.budget.spent()

    def count(self, work: float) -> None:
        """Raises `SpentError` once a limit is passed or time has run out."""
        self.done += work
        if self.is_spent:
            raise SpentError

    @contextlib.contextmanager
    def limited(self, work: float = math.inf) -> Iterator[None]:
        """Leaves the block early after this much work, or when time or an outer limit runs out."""
        outer, self._limit = self._limit, min(self._limit, self.done + work)
        try:
            yield
        except SpentError:
            pass
        finally:
            self._limit = outer
