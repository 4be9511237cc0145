"""An extractor's time budget, and its progress line."""

import logging
import time

from tqdm.auto import tqdm

from mirage_jax.errors import InputError

DEFAULT_SECONDS = 30.0

_log = logging.getLogger(__name__)


class Budget:
    """A deadline. If it ends a search, that is said, since another run may get further."""

    def __init__(self, seconds: float, progress: bool = False) -> None:
        if not seconds > 0:
            raise InputError(f"time_budget is {seconds}; it must be positive")
        self._seconds, self._deadline = seconds, time.monotonic() + seconds
        self._ran_out = False
        self._bar = tqdm(
            bar_format="inducing: round {n}, {elapsed}{postfix}", leave=False, disable=not progress
        )

    def spent(self) -> bool:
        self._ran_out = self._ran_out or time.monotonic() > self._deadline
        return self._ran_out

    def report(self, share: float) -> None:
        """Ends a round, after which the best grammar explains this share of the pairs tried."""
        self._bar.set_postfix_str(f"{share:.1%} explained", refresh=False)
        self._bar.update()

    def __enter__(self) -> "Budget":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
        if self._ran_out:
            _log.warning("The search stopped at its time budget of %g s.", self._seconds)
