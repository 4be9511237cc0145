"""What bounds a search: an amount of work and, for those who ask, a time budget.

Work is counted and not timed, so a seed gives the same grammar however busy the machine is.
"""

import contextlib
import contextvars
import dataclasses
import logging
import math
import time
from collections.abc import Iterator

from tqdm.auto import tqdm

from mirage_jax.errors import InputError

MOST_WORK = 8e6
"""The work after which a search gives up. A million units take about three seconds."""

_MOST_IN_ALL = 1.75 * MOST_WORK  # For all searches of one induction.
_BAR = "inducing: {percentage:3.0f}% of the work limit |{bar}| {elapsed}{postfix}"

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Deadline:
    """The time `at` which searches must end, and whether one of them has `reached` it.

    `work` is what they have left together, apart from that of the present search.
    """

    seconds: float = math.inf
    at: float = math.inf
    reached: bool = False
    work: float = _MOST_IN_ALL


_shared: contextvars.ContextVar[Deadline | None] = contextvars.ContextVar("deadline", default=None)


@contextlib.contextmanager
def shared_deadline() -> Iterator[Deadline]:
    """Makes all searches in the block share one limit on work, and the time budget of the first.

    They then log no warning if time runs out, since the caller can read that from the deadline.
    """
    token = _shared.set(deadline := Deadline())
    try:
        yield deadline
    finally:
        _shared.reset(token)


class SpentError(Exception):
    """Ends the innermost `Effort.limited` block."""


class Effort:
    """Counts the work of one search. A unit is about what it takes to run one word of a command.

    Args:
      seconds: the time budget, or None if only work bounds the search.
      progress: whether to show a bar on standard error, if that is a terminal or a notebook.
    """

    def __init__(self, seconds: float | None = None, progress: bool = False) -> None:
        if seconds is not None and not seconds > 0:
            raise InputError(f"time_budget is {seconds}; it must be positive")
        self.done, self._limits = 0.0, [math.inf]
        self._deadline = _shared.get() or Deadline()
        if seconds and self._deadline.at == math.inf:
            self._deadline.seconds, self._deadline.at = seconds, time.monotonic() + seconds
        hidden = None if progress else True  # With None, tqdm hides the bar in a file or a pipe.
        self._bar = tqdm(total=MOST_WORK, bar_format=_BAR, leave=False, delay=1, disable=hidden)

    @property
    def is_spent(self) -> bool:
        """Whether the work of a `limited` block is used up, or time has run out."""
        if self._deadline.at < math.inf:
            self._deadline.reached = time.monotonic() > self._deadline.at
        return self.done > self._limits[-1] or self._deadline.reached

    @property
    def allowance(self) -> float:
        """The work that a further search may take. It is 0 if too little is left to be of use."""
        left = self._deadline.work - self.done
        return min(left, MOST_WORK) if left > MOST_WORK / 4 and not self.is_spent else 0

    def count(self, work: float) -> None:
        """Adds some work, and raises `SpentError` if the effort is then spent."""
        self.done += work
        if self.is_spent:
            raise SpentError

    @contextlib.contextmanager
    def limited(self, work: float = math.inf) -> Iterator[None]:
        """Leaves the block early after this much work, or when time or an outer limit runs out."""
        self._limits.append(min(self._limits[-1], self.done + work))
        try:
            yield
        except SpentError:
            pass
        finally:
            self._limits.pop()
            self.report()

    def grant(self, work: float) -> None:
        """Raises the limits of all present blocks, as a reward for work that paid off."""
        self._limits = [limit + work for limit in self._limits]
        self._deadline.work += work
        self._bar.total = (self._bar.total or 0) + work

    def expect(self, work: float) -> None:
        """Sets the end of the bar, for a search that may take this much work."""
        self._bar.total = self.done + work

    def report(self, share: float | None = None) -> None:
        """Moves the bar on. `share` is how much of its pairs the present grammar explains."""
        if share is not None:
            self._bar.set_postfix_str(f"{share:.1%} explained", refresh=False)
        self._bar.update(min(self.done, self._bar.total or 0) - self._bar.n)

    def __enter__(self) -> "Effort":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        self._deadline.work -= self.done
        if self._deadline.reached and self._deadline is not _shared.get():
            _log.warning("The search stopped at its time budget of %g s.", self._deadline.seconds)
