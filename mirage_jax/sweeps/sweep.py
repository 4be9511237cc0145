"""A sweep as users describe it."""

import functools
import itertools
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from mirage_jax import arguments, files
from mirage_jax.data import readers, scan
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.data.unordered import Matcher
from mirage_jax.errors import InputError, LimitError
from mirage_jax.model import Model, load
from mirage_jax.sweeps import running
from mirage_jax.sweeps.baseline import Baseline
from mirage_jax.sweeps.cells import Cell, System, Task, grid
from mirage_jax.sweeps.predictions import Predictions, write_training_set
from mirage_jax.sweeps.results import TABLE_FORMATS, Sweep, by
from mirage_jax.sweeps.systems import Function, Mirage, takes_commands
from mirage_jax.system2.extractors import DEFAULT_MIN_FIT, EXTRACTORS, is_built_in, make_extractor
from mirage_jax.views import canvas

_BASELINE = "transformer"
_MOST_VALUES = 1000

_log = logging.getLogger(__name__)


def _pairs(given: Any, name: str) -> list[Pair]:
    pairs = readers.read_pairs(given) if isinstance(given, str | os.PathLike) else as_pairs(given)
    if not pairs:
        raise InputError(f"`{name}` has no pairs")
    return pairs


def _task(train: Any, test: Any, split: str | None, data_dir: Any, unordered: str | None) -> Task:
    if (train is None, test is None) != (split is not None,) * 2:
        raise InputError("give `train` and `test`, or else the name of a split")
    if split is not None:
        found = scan.load_split(split, data_dir)
        train, test = found.train, found.test
    task = Task("", _pairs(train, "train"), _pairs(test, "test"), Matcher(unordered))
    trained = {pair.command for pair in task.train}
    if overlap := sum(pair.command in trained for pair in task.test):
        _log.warning(
            "Warning: %d of %d test commands also occur in training.", overlap, len(task.test)
        )
    return task


def _counts(given: Iterable[int], name: str, least: int) -> list[int]:
    if len(values := list(itertools.islice(given, _MOST_VALUES + 1))) > _MOST_VALUES:
        raise LimitError(f"a sweep takes at most {_MOST_VALUES:,} {name}")
    for value in values:
        arguments.check(arguments.Count, **{name: value})
    if not values or min(values) < least:
        raise InputError(f"`{name}` is {values}; give at least one, and none under {least}")
    return list(dict.fromkeys(map(int, values)))


def _named(given: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Each system by its name in the table. A string may carry one, as in `mine=outputs.txt`."""
    named: dict[str, Any] = {}
    for label, own in given.items() if isinstance(given, Mapping) else ((None, x) for x in given):
        own = os.fspath(own) if isinstance(own, os.PathLike) else own
        if label is None and isinstance(own, str) and "=" in own and not os.path.exists(own):
            label, _, own = own.partition("=")
        usual = own if isinstance(own, str) else getattr(own, "__name__", type(own).__name__)
        if (name := str(usual if label is None else label)) in named:
            raise InputError(f"two systems are called {name!r:.60}; give each a name of its own")
        named[name] = own
    if not named:
        raise InputError("`systems` is empty")
    return named


def _system(
    name: str, given: Any, mirage: Callable[..., Mirage], baseline: Callable[[str], Baseline]
) -> System:
    if callable(given):
        is_whole = not is_built_in(given) and takes_commands(given)
        return Function(name, given) if is_whole else mirage(name, given)
    arguments.check(str, system=given)
    extractor, _, network = given.partition(":")
    if extractor in EXTRACTORS:
        return mirage(name, extractor, network)
    if given == _BASELINE:
        return baseline(name)
    if "{size}" in given or "{seed}" in given or files.local_path(given).is_file():
        return Predictions(name, given)
    raise InputError(
        f"unknown system {given!r:.60}; choose {', '.join(EXTRACTORS)} or {_BASELINE}, or name a "
        "file of predictions that exists"
    )


def _cells(
    task: Task, system: System, seeds: Sequence[int], sizes: Sequence[int]
) -> Iterator[Cell]:
    """One file of predictions cannot stand for several seeds or sizes, so it gets only one."""
    if isinstance(system, Predictions):
        seeds = seeds if "{seed}" in system.path else seeds[:1]
        sizes = sizes if "{size}" in system.path else [max(sizes)]
    return grid(task, [system], seeds, sizes)


@arguments.checked
def sweep(
    train: Any = None,
    test: Any = None,
    workdir: files.PathLike | None = None,
    *,
    sizes: Iterable[int] | None = None,
    seeds: int | Iterable[int] = 5,
    systems: Any = ("miner",),
    table: files.PathLike | None = None,
    plot: files.PathLike | None = None,
    split: str | None = None,
    data_dir: files.PathLike | None = None,
    unordered: str | None = None,
    checkpoint: files.PathLike | Model | None = None,
    min_fit: float = DEFAULT_MIN_FIT,
    time_budget: float | None = None,
    transformer_steps: arguments.Count | None = None,
    jobs: arguments.Count | None = None,
    progress: bool = True,
) -> Sweep:
    """Measures the accuracy of some systems against the size of the training set, over seeds.

    Args:
      train: the training pairs, or a file of them.
      test: the test pairs, or a file of them. Pairs with a `group` are also scored by group.
      workdir: the folder in which each cell leaves a record, so that it is never run again.
      sizes: how many pairs to train on. By default, all.
      seeds: how many seeds, or a list of them. A seed draws the pairs, and seeds the system.
      systems: a list, or a dict that names them. Each is "miner", "greedy" or "cscg", perhaps with
        a network as in "miner:paper"; an `Extractor`; "transformer"; a file of predictions; or a
        `function(train, commands)` that returns an output for each command.
      table: a `.csv`, `.md` or `.tex` file to write.
      plot: a `.svg`, `.pdf` or `.png` file to write.
      split: the name of a benchmark's split, in place of `train` and `test`.
      data_dir: the folder of that split, as for `load_split`.
      unordered: the marks between which the parts of an output may come in any order.
      checkpoint: the network for the extractors that name none, or a `Model`.
      min_fit: as for `induce`. A grammar that is refused scores 0.
      time_budget: the most seconds for each search of a named extractor.
      transformer_steps: the baseline's training steps. By default 3,000, or fewer for few pairs.
      jobs: how many searches run side by side. By default, one on each core.
      progress: whether to show a progress bar, on a terminal or in a notebook.
    """
    if workdir is None:
        raise InputError("give `workdir`, the folder in which the sweep keeps its records")
    folder, task = files.local_path(workdir), _task(train, test, split, data_dir, unordered)
    every_seed = _counts(seeds if isinstance(seeds, Iterable) else range(seeds), "seeds", 0)
    every_size = _counts([len(task.train)] if sizes is None else sizes, "sizes", 1)
    if max(every_size) > len(task.train):
        raise InputError(
            f"`sizes` has {max(every_size):,}, but there are {len(task.train):,} training pairs"
        )
    loaded: Callable[[Any], Model] = functools.cache(
        lambda x: x if isinstance(x, Model) else load(x)
    )

    def mirage(name: str, extractor: Any, network: str = "") -> Mirage:
        search = make_extractor(extractor, time_budget=time_budget)
        return Mirage(name, search, loaded(network or checkpoint), min_fit)

    def baseline(name: str) -> Baseline:
        return Baseline(name, folder / "baseline", transformer_steps)

    named = _named([systems] if isinstance(systems, str) or callable(systems) else systems)
    chosen = [_system(name, given, mirage, baseline) for name, given in named.items()]
    cells = [x for system in chosen for x in _cells(task, system, every_seed, every_size)]
    from_files = {x: x.system.file(x) for x in cells if isinstance(x.system, Predictions)}
    inputs = [x for x in (train, test, *from_files.values()) if isinstance(x, str | os.PathLike)]
    for path, formats in ((table, TABLE_FORMATS), (plot, canvas.PICTURES)):
        if path is not None:
            canvas.file_format(path, formats)
            files.check_apart(path, inputs)
    found = Sweep.of(running.run(cells, folder, jobs, progress))
    _conclude(found, from_files, folder)
    if table is not None:
        found.write_table(table)
    if plot is not None:
        found.plot(plot)
    return found


def _conclude(found: Sweep, from_files: Iterable[Cell], folder: files.PathLike) -> None:
    """Says why cells have no score, and saves the training sets that a user's model needs."""
    for (system, status), own in by(found.cells, "system", "status").items():
        if status != "ok":
            size, seed, cause = (own[0][key] for key in ("size", "seed", "cause"))
            others = f", as did {len(own) - 1} more" if own[1:] else ""
            if status == "refused":  # The rest of a refusal is advice, which its record keeps.
                status, cause = "had its grammar refused", cause.partition(". ")[0]
            what = f"the cell of size {size} and seed {seed} {status}{others}"
            _log.warning("%s: %s: %s", system, what, cause)
    for cell in from_files:
        write_training_set(cell, files.local_path(folder) / "train")
