"""A cell of a sweep, and the folder in which it leaves its record."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import itertools
import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

from mirage_jax import __version__, files
from mirage_jax.data.pairs import Pair
from mirage_jax.data.unordered import Matcher
from mirage_jax.errors import InputError
from mirage_jax.grammar.words import Words

Record = dict[str, Any]
"""What a cell found. Its `status` is "ok", or else "refused" or "failed", with a `cause`."""


def digest(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


@dataclasses.dataclass(frozen=True, eq=False)
class Task:
    """The pairs of a sweep, and how an output is compared with the expected one."""

    name: str
    train: Sequence[Pair]
    test: Sequence[Pair]
    matcher: Matcher = dataclasses.field(default_factory=Matcher)

    @functools.cached_property
    def identity(self) -> str:
        train, test = ([(*x, x.group) for x in pairs] for pairs in (self.train, self.test))
        return digest([train, test, self.matcher.marks])

    def training_set(self, size: int, seed: int) -> list[Pair]:
        """The first pairs of a seed's shuffle, so a smaller set is part of a larger one."""
        return random.Random(seed).sample(list(self.train), len(self.train))[:size]

    def scored(self, outputs: Iterable[Words | None]) -> Record:
        """The record for an output to each test pair. None stands for no answer."""
        totals, right = collections.Counter[str | None](), collections.Counter[str | None]()
        for pair, output in zip(self.test, outputs, strict=True):
            totals[pair.group] += 1
            right[pair.group] += self.matcher(output, pair.actions)
        groups = {x or "": [right[x], n] for x, n in totals.items() if totals.keys() != {None}}
        return {"status": "ok", "correct": right.total(), "total": totals.total(), "groups": groups}


class System(Protocol):
    """Something that learns from pairs and answers commands."""

    @property
    def name(self) -> str:
        """What tables call it."""

    def identity(self, cell: "Cell") -> object:
        """All that its result depends on, apart from the cell's pairs and seed."""

    def run(self, cell: "Cell") -> Record: ...


@dataclasses.dataclass(frozen=True, eq=False)
class Cell:
    """One system, trained on `size` pairs of a task with one seed."""

    task: Task
    system: System
    size: int
    seed: int

    @property
    def train(self) -> list[Pair]:
        return self.task.training_set(self.size, self.seed)

    @property
    def coordinates(self) -> Record:
        names = {"task": self.task.name, "system": self.system.name}
        return {**names, "size": self.size, "seed": self.seed}


def grid(
    task: Task, systems: Iterable[System], seeds: Iterable[int], sizes: Iterable[int] = ()
) -> Iterator[Cell]:
    """The cells for all systems, sizes and seeds. Without sizes, they train on all pairs."""
    sizes = sorted({min(x, len(task.train)) for x in sizes or [len(task.train)]})
    return (Cell(task, *x) for x in itertools.product(systems, sizes, seeds))


@functools.cache
def _code() -> str:
    """A digest of the code that learns and scores, so that an edit to it is noticed too."""
    package, parts = Path(__file__).parents[1], ("grammar", "system2", "sweeps")
    paths = sorted(path for part in parts for path in (package / part).rglob("*.py"))
    return digest([__version__, *(path.read_text("utf-8") for path in paths)])


class Place:
    """A cell's folder. Its name's `stem` says what the cell is. The rest digests its inputs."""

    def __init__(self, workdir: Path, cell: Cell) -> None:
        self.cell = cell
        plain = re.sub(r"[^A-Za-z0-9]+", "_", cell.system.name)[:40]
        self.stem = f"{plain}-{cell.size}-{cell.seed}-{digest(cell.coordinates)[:6]}"
        inputs = digest([_code(), cell.task.identity, cell.system.identity(cell)])
        self.folder = workdir / "cells" / f"{self.stem}-{inputs}"

    def read(self) -> Record | None:
        if not (path := self.folder / "record.json").exists():
            return None
        with contextlib.suppress(json.JSONDecodeError):
            if isinstance(record := json.loads(files.read_text(path)), dict) and "status" in record:
                return record
        raise InputError(f"{path}: this is not a cell's record; delete it to run the cell again")

    def write(self, found: Record) -> Record:
        record = self.cell.coordinates | found
        files.write_atomically(self.folder / "record.json", json.dumps(record) + "\n")
        return record


def count_outdated(workdir: Path, places: Iterable[Place]) -> int:
    """How many of the cells have a record, but only for other inputs. A damaged one raises."""
    stems = {x.parent.name.rpartition("-")[0] for x in workdir.glob("cells/*/record.json")}
    return sum(place.stem in stems and not place.read() for place in places)
