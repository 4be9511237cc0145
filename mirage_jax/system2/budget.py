"""An extractor's time budget, and its progress line."""

import contextlib
import contextvars
import dataclasses
import logging
import math
import time
from collections.abc import Iterator

from mirage_jax.errors import InputError

DEFAULT_SECONDS = 30.0

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Deadline:
    """When searches must end, and whether that has stopped one."""

    seconds: float = math.inf
    at: float = math.inf
    reached: bool = False


_shared: contextvars.ContextVar[Deadline | None] = contextvars.ContextVar("deadline", default=None)


@contextlib.contextmanager
def shared_deadline() -> Iterator[Deadline]:
    """Makes the first `Budget` in the block cap the later ones too.

    It is then for the caller to say that time ran out.
    """
    token = _shared.set(deadline := Deadline())
    try:
        yield deadline
    finally:
        _shared.reset(token)


class Budget:
    """A deadline. If it ends a search, that is said, since another run may get further."""

    def __init__(self, seconds: float, progress: bool = False) -> None:
        from tqdm.auto import tqdm  # The commands import this module just for its default.

        if not seconds > 0:
            raise InputError(f"time_budget is {seconds}; it must be positive")
        self._deadline = _shared.get() or Deadline()
        if self._deadline.at == math.inf:
            self._deadline.seconds, self._deadline.at = seconds, time.monotonic() + seconds
        self._bar = tqdm(
            bar_format="inducing: round {n}, {elapsed}{postfix}", leave=False, disable=not progress
        )

    def spent(self) -> bool:
        self._deadline.reached = time.monotonic() > self._deadline.at
        return self._deadline.reached

    def report(self, share: float) -> None:
        """Ends a round, after which the best grammar explains this share of the pairs tried."""
        self._bar.set_postfix_str(f"{share:.1%} explained", refresh=False)
        self._bar.update()

    def __enter__(self) -> "Budget":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        if self._deadline.reached and self._deadline is not _shared.get():
            _log.warning("The search stopped at its time budget of %g s.", self._deadline.seconds)
