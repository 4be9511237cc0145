"""Plans the runs of `mirage reproduce`, does those that have no record yet, and reports."""

import dataclasses
import functools
import importlib.metadata
import itertools
import logging
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax

from mirage_jax import __version__, arguments, files
from mirage_jax.data import scan
from mirage_jax.errors import InputError, MirageError
from mirage_jax.experiments import (
    every_keyword,
    further_runs,
    ladder,
    lessons,
    paper_runs,
    random_start,
    records,
    report,
    sweep_runs,
)
from mirage_jax.experiments.budgets import EFFORTS
from mirage_jax.experiments.context import RunContext
from mirage_jax.sweeps import baseline, running
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.presets import preset
from mirage_jax.system1.training import devices, workdir
from mirage_jax.views import canvas

_log = logging.getLogger(__name__)

# Each group's run without a model of its own, and its rough minutes on one core at budget `cpu`.
_PLAIN_RUNS: dict[str, tuple[Callable[[RunContext], paper_runs.Results], float]] = {
    "ablations": (paper_runs.ablation, 1),
    "paper_ablations": (functools.partial(paper_runs.ablation, preset="paper"), 2),
    "cscg_alone": (paper_runs.cscg_alone, 2),
    "pictures": (paper_runs.pictures, 0.7),
    "long_commands": (further_runs.long_commands, 1.5),
    "suggestions": (further_runs.suggestions, 2),
    "lessons": (lessons.lessons, 9),
}
NEED_A_FOLDER = ("pcfg_set", "cogs", "slog", *sweep_runs.FOLDERS)
"""The groups that run only if a folder of their name stands beside the SCAN folder."""

GROUPS = (
    "paper", "greedy", "mirage", "paper_deep", "two_deep", "ladder", "without_priorities",
    "one_pass", "baselines", *_PLAIN_RUNS, *sweep_runs.SWEEPS, "every_keyword", "report",
)  # fmt: skip


@dataclasses.dataclass(frozen=True)
class Run:
    """The work behind one record. `minutes` is a first guess, for the estimate of the time left."""

    name: str
    group: str
    seed: int
    minutes: float
    work: Callable[[], paper_runs.Results]
    config: TrainConfig | None = None


def _swept(context: RunContext, name: str) -> paper_runs.Results:
    """The cells of a sweep. The smoke budget runs only the first."""
    cells = itertools.islice(
        sweep_runs.SWEEPS[name][0](context), 1 if context.effort.smoke else None
    )
    found = running.run(list(cells), context.workdir, jobs=1 if context.effort.smoke else None)
    for failed in (x for x in found if x["status"] == "failed"):
        raise MirageError(f"{name}: a cell of {failed['task']} failed: {failed['cause']}")
    left_out = ("grammar", "status")
    return {"cells": [{key: x for key, x in own.items() if key not in left_out} for own in found]}


def _sweeps(context: RunContext) -> Iterator[Run]:
    """The sweeps and the controls for which the data is there."""

    def run(name: str, group: str, minutes: float, work: Callable[..., Any], *given: Any) -> Run:
        return Run(name, group, context.seed, minutes, functools.partial(work, context, *given))

    for name, (_, minutes) in sweep_runs.SWEEPS.items():
        if name not in NEED_A_FOLDER or context.beside(name):
            yield run(name, name, minutes, _swept, name)
    if context.beside("cogs"):
        yield run("cogs_untrained", "cogs", 1, every_keyword.untrained)
    for name in every_keyword.BENCHMARKS:
        if name not in NEED_A_FOLDER or context.beside(name):
            yield run(f"every_keyword_{name}", "every_keyword", 1, every_keyword.control, name)


def plan(context: RunContext, seeds: Sequence[int], only: Sequence[str] = ()) -> Iterator[Run]:
    """Every run, with the headline figures first and the baselines last."""
    effort, bind = context.effort, functools.partial

    def together(group: str) -> list[int]:
        """The seeds of a group that were asked for, which train in one compiled program."""
        return [seed for seed in seeds if not only or {group, f"{group}_{seed}"} & {*only}]

    for seed in seeds:
        work = bind(paper_runs.paper, context, seed, together("paper"))
        yield Run(f"paper_{seed}", "paper", seed, 15, work, context.config("paper", seed))
        work = bind(paper_runs.greedy_miner, context, seed)
        yield Run(f"greedy_{seed}", "greedy", seed, 1, work)
        work = bind(paper_runs.mirage, context, seed, together("mirage"))
        yield Run(f"mirage_{seed}", "mirage", seed, 20, work, context.config("base", seed))
    if effort.large_batches or effort.smoke:
        config = context.config("paper_deep", context.seed)
        work = bind(random_start.trained, context, f"paper_deep_{context.seed}", config)
        yield Run("paper_deep", "paper_deep", context.seed, 15, work, config)
    else:
        yield Run("paper_deep", "paper_deep", 0, 2, bind(random_start.shipped, context))
    for seed in seeds if effort.large_batches else ():
        config = random_start.two_deep_config(context, seed)
        work = bind(random_start.two_deep, context, seed, together("two_deep"))
        yield Run(f"two_deep_{seed}", "two_deep", seed, 5, work, config)
    for name, (function, minutes) in _PLAIN_RUNS.items():
        yield Run(name, name, context.seed, minutes, bind(function, context))
    yield from _sweeps(context)

    rungs = list(ladder.rungs(effort.ladder_steps, context.seed))
    if effort.smoke:  # The last rung with the network of `base` can reuse its compiled programs.
        rungs = [rung for rung in rungs if rung.config.model == preset("base").model][-1:]
    for i, rung in enumerate(rungs):
        name = f"ladder_{i}_{rung.name}"
        config = context.scaled(rung.config.replace(**devices.hardware_settings(rung.config)))
        work = bind(paper_runs.rung, context, name, rung.change, config)
        yield Run(name, "ladder", context.seed, config.steps / 350, work, config)

    config = context.config("paper", context.seed).replace(blank_priorities=True)
    work = bind(paper_runs.trained_without_priorities, context, config)
    yield Run("without_priorities", "without_priorities", context.seed, 15, work, config)

    rows = devices.hardware_settings(baseline.CONFIG)["batch_size"]
    direct = baseline.CONFIG.replace(steps=effort.baseline_steps, batch_size=rows)
    config = context.scaled(direct.replace(seed=context.seed, steps=2 * effort.baseline_steps))
    work = bind(paper_runs.one_pass, context, config)
    yield Run("one_pass", "one_pass", context.seed, config.steps / 1100, work, config)

    splits = ("simple",) if effort.smoke else scan.PAPER_SPLITS[1:]
    for seed, kind, split in itertools.product(seeds, ("plain", "library"), splits):
        name, config = f"{kind}_{split}_{seed}", context.scaled(direct.replace(seed=seed))
        work = bind(paper_runs.baseline, context, name, config, split, kind == "library")
        yield Run(name, "baselines", seed, config.steps / 1000, work, config)


def environment() -> dict[str, Any]:
    """The versions and the hardware that a record or a benchmark was made with."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    packages = ("jax", "flax", "optax", "orbax-checkpoint", "numpy")
    return {
        "versions": {
            "mirage_jax": __version__,
            "python": platform.python_version(),
            **{name: importlib.metadata.version(name) for name in packages},
        },
        "hardware": {
            "cpu": next(names, platform.machine()),
            "cores": running.cores(),
            "devices": [device.device_kind for device in jax.devices()],
        },
    }


def _identity(context: RunContext, run: Run) -> dict[str, Any]:
    """What a stored record must share with a run to stand for it."""
    return {
        "name": run.name,
        "group": run.group,
        "seed": run.seed,
        "budget": context.effort.name,
        "data": "official" if context.data_dir else "generated",
    }


def _perform(context: RunContext, runs: Sequence[Run]) -> None:
    started, guessed = time.monotonic(), 0.0
    for i, run in enumerate(runs):
        began = time.monotonic()
        # Two guessed minutes of prior weight keep the first, short runs from swinging the pace.
        pace = ((began - started) / 60 + (0.1 if context.effort.smoke else 2)) / (guessed + 2)
        left = pace * sum(later.minutes for later in runs[i:])
        _log.info("[%d/%d] %s; about %.0f min left", i + 1, len(runs), run.name, left)
        results = run.work()
        record = {
            **_identity(context, run),
            "config": {
                "effort": vars(context.effort),
                "train": run.config and run.config.settings(),
            },
            **environment(),
            "seconds": round(time.monotonic() - began, 1),
            "results": results,
        }
        records.write(context.workdir, record)
        guessed += run.minutes


@arguments.checked
def reproduce(
    path: files.PathLike,
    budget: str = "cpu",
    only: Sequence[str] = (),
    seeds: Sequence[int] = (),
    data_dir: files.PathLike | None = None,
    draws: arguments.Count | None = None,
) -> Path:
    """Does the chosen runs that `path` has no record of, and writes the report there.

    Args:
      path: the work directory.
      budget: "smoke", "cpu" or "paper".
      only: the `GROUPS` or the single records to run, or none for all. "report" runs nothing.
      seeds: System 1's seeds. The first also serves the runs that need just one.
      data_dir: an official SCAN folder. Without it, the splits are generated. The folders
        `scan_ext`, `miniscan` and those of `NEED_A_FOLDER` are used if they stand beside it.
      draws: replaces the budget's `Effort.draws`. Fewer draws are the first of the same ones.
    """
    if budget not in EFFORTS:
        raise InputError(f"unknown choice {budget!r}; choose from {', '.join(EFFORTS)}")
    canvas.require()
    path, effort = files.local_path(path), EFFORTS[budget]
    effort = dataclasses.replace(effort, draws=draws or effort.draws)
    seeds = list(dict.fromkeys(seeds or range(effort.seeds)))
    context = RunContext(path, effort, Path(data_dir) if data_dir else None, seeds[0])
    if list(only) != ["report"]:
        context.split("simple")  # A wrong data_dir should fail now.
    planned = [] if list(only) == ["report"] else list(plan(context, seeds, only))
    for group in only:
        if group not in {*GROUPS, *(run.name for run in planned)}:
            raise InputError(
                f"unknown choice {group!r}; give a record's name, or one of {', '.join(GROUPS)}"
            )
        if group in NEED_A_FOLDER and not context.beside(group):
            raise InputError(f"the group {group} needs a folder {group} beside that of `data_dir`")
        if group == "two_deep" and not effort.large_batches:
            raise InputError("the group two_deep needs an accelerator, and the budget `paper`")
    report.check_vacant(path)
    with workdir.lock(path):
        done = records.read(path)
        if old := [x for x in sweep_runs.SWEEPS if x in done and "cells" not in done[x]["results"]]:
            raise InputError(f"{path}: delete the outdated records of {', '.join(old)}, to rerun")
        runs = [run for run in planned if not only or {run.group, run.name} & {*only}]
        for record in done.values() if runs else ():
            wanted = _identity(context, runs[0])
            for key in ("budget", "data"):
                if record[key] != wanted[key]:
                    raise InputError(
                        f"{path}: it holds runs whose {key} is {record[key]}, not {wanted[key]}; "
                        "use a new work directory"
                    )
        _perform(context, [run for run in runs if run.name not in done])
        return report.write(path)
