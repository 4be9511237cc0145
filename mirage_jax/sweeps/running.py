"""Runs the cells that have no record yet. Several processes may do so in one work folder."""

import contextlib
import functools
import logging
import operator
import os
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from pathlib import Path

from tqdm.auto import tqdm

from mirage_jax.errors import InputError, MirageError
from mirage_jax.sweeps import searches
from mirage_jax.sweeps.baseline import Baseline
from mirage_jax.sweeps.cells import Cell, Place, Record, count_outdated
from mirage_jax.sweeps.systems import Mirage
from mirage_jax.system1.training import workdir as locks
from mirage_jax.system1.training.loop import StoppedError

_WAIT_SECONDS = 1.0

_log = logging.getLogger(__name__)


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Runner:
    """Claims a cell by locking its folder, which the system undoes if the process is killed."""

    def __init__(self, places: Sequence[Place], jobs: int, bar: tqdm) -> None:
        self.records: dict[Place, Record] = {}
        self._places, self._jobs, self._bar = places, jobs, bar
        self._claims: dict[Place, contextlib.ExitStack] = {}
        self._searches: dict[futures.Future, Place] = {}

    def run(self) -> None:
        """Goes over the cells until each has a record, and waits for those that others run."""
        with futures.ThreadPoolExecutor(self._jobs) as self._threads:
            try:
                while left := [x for x in self._places if x not in self.records]:
                    for place in left:
                        self._try(place, left)
                    self._collect(leaving=0)
                    if len(self.records) + len(left) == len(self._places):  # Others have them all.
                        time.sleep(_WAIT_SECONDS)
            finally:
                for claim in self._claims.values():
                    claim.close()

    def _try(self, place: Place, left: Sequence[Place]) -> None:
        cell, system = place.cell, place.cell.system
        is_apart = isinstance(system, Mirage) and system.can_run_apart and self._jobs > 1
        self._collect(leaving=self._jobs - 1 if is_apart else 0)
        if not self._claim(place):
            return
        if isinstance(system, Baseline):
            kind = operator.attrgetter("task", "system", "size")
            alike = (x for x in left if kind(x.cell) == kind(cell))
            group = [place, *filter(self._claim, alike)]
            self._finish(group, lambda: system.run_together([x.cell for x in group]))
        elif isinstance(system, Mirage) and is_apart:
            search = self._threads.submit(searches.apart, cell.train, system.seeded(cell))
            self._searches[search] = place
        else:
            self._finish([place], lambda: [system.run(cell)])

    def _claim(self, place: Place) -> bool:
        """Whether this process is to run a cell. One that failed earlier is tried again."""
        if place in self.records or place in self._claims or self._is_done(place):
            return False
        claim = contextlib.ExitStack()
        try:
            claim.enter_context(locks.lock(place.folder))
        except locks.InUseError:
            return False
        if self._is_done(place):  # Another process has just finished it.
            claim.close()
            return False
        self._claims[place] = claim
        return True

    def _is_done(self, place: Place) -> bool:
        if (record := place.read()) and record["status"] != "failed":
            self._note(place, record)
        return place in self.records

    def _note(self, place: Place, record: Record) -> None:
        self.records[place] = record
        self._bar.update()

    def _collect(self, leaving: int) -> None:
        """Scores the searches that end, until no more than some are left."""
        while len(self._searches) > leaving:
            for search in futures.wait(self._searches, return_when=futures.FIRST_COMPLETED).done:
                place = self._searches.pop(search)
                self._finish([place], functools.partial(_scored, place.cell, search))

    def _finish(self, places: Sequence[Place], work: Callable[[], list[Record]]) -> None:
        try:
            found = work()
        except StoppedError:
            raise
        except Exception as error:  # A user's own system may raise anything.
            kind = "" if isinstance(error, MirageError) else f"{type(error).__name__}: "
            found = [{"status": "failed", "cause": f"{kind}{error}"}] * len(places)
        for place, record in zip(places, found, strict=True):
            self._note(place, place.write(record))
            self._claims.pop(place).close()


def _scored(cell: Cell, search: futures.Future) -> list[Record]:
    assert isinstance(cell.system, Mirage)
    return [cell.system.scored(cell, *search.result())]


def run(
    cells: Sequence[Cell], workdir: Path, jobs: int | None = None, progress: bool = True
) -> list[Record]:
    """The record of each cell. Up to `jobs` searches run side by side, by default one a core."""
    try:
        (workdir / "cells").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{workdir}: cannot use it as a work folder: {error.strerror}") from None
    places = [Place(workdir, cell) for cell in cells]
    if outdated := count_outdated(workdir, places):
        _log.warning(
            "%s: the pairs, a system or Mirage's code changed since %d of the cells were run, so "
            "they run again.",
            *(workdir, outdated),
        )
    hidden = None if progress else True  # With None, tqdm hides the bar in a file or a pipe.
    with tqdm(total=len(places), desc="sweep", unit="cell", disable=hidden) as bar:
        runner = _Runner(places, jobs or cores(), bar)
        runner.run()
    return [runner.records[place] for place in places]
