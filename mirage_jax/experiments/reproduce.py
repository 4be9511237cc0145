"""Plans the runs of `mirage reproduce`, does those that have no record yet, and reports."""

import dataclasses
import functools
import importlib.metadata
import itertools
import logging
import os
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax

from mirage_jax import __version__, files
from mirage_jax.data import scan
from mirage_jax.errors import InputError
from mirage_jax.experiments import further_runs, paper_runs, records, report, seq2seq
from mirage_jax.experiments.lab import EFFORTS, Lab
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.training import devices, loop, workdir
from mirage_jax.views import canvas

_log = logging.getLogger(__name__)

# Each group's run without a model of its own, and its rough minutes on one core at budget `cpu`.
_PLAIN_RUNS: dict[str, tuple[Callable[[Lab], paper_runs.Results], float]] = {
    "ablations": (paper_runs.ablation, 1),
    "greedy": (paper_runs.greedy_miner, 0.3),
    "cscg_alone": (paper_runs.cscg_alone, 2),
    "pictures": (paper_runs.pictures, 0.1),
    "disguises": (paper_runs.disguises, 1),
    "extractors": (further_runs.extractors, 9),
    "training_pairs": (further_runs.training_pairs, 4),
    "label_noise": (further_runs.label_noise, 3),
    "made_up": (further_runs.made_up, 4),
    "long_commands": (further_runs.long_commands, 1.5),
    "suggestions": (further_runs.suggestions, 2),
}
GROUPS = ("mirage", "baselines", "paper_preset", "one_pass", *_PLAIN_RUNS, "report")


@dataclasses.dataclass(frozen=True)
class Run:
    """The work behind one record. `minutes` is a first guess, for the estimate of the time left."""

    name: str
    group: str
    seed: int
    minutes: float
    work: Callable[[], paper_runs.Results]
    config: TrainConfig | None = None


def plan(lab: Lab, seeds: Sequence[int]) -> Iterator[Run]:
    effort, bind = lab.effort, functools.partial
    for seed in seeds:
        work = bind(paper_runs.mirage, lab, seed)
        yield Run(f"mirage_{seed}", "mirage", seed, 7, work, lab.base_config(seed))
    for name, (function, minutes) in _PLAIN_RUNS.items():
        yield Run(name, name, lab.seed, minutes, bind(function, lab))

    rows = devices.hardware_settings(seq2seq.CONFIG)["batch_size"]
    direct = seq2seq.CONFIG.replace(steps=effort.baseline_steps, batch_size=rows)
    splits = ("simple",) if effort.smoke else scan.PAPER_SPLITS[1:]
    for seed, kind, split in itertools.product(
        seeds[: effort.baseline_seeds], ("plain", "library"), splits
    ):
        name, config = f"{kind}_{split}_{seed}", lab.scaled(direct.replace(seed=seed))
        work = bind(paper_runs.baseline, lab, name, config, split, kind == "library")
        yield Run(name, "baselines", seed, config.steps / 1300, work, config)

    config = lab.scaled(direct.replace(seed=lab.seed, steps=2 * effort.baseline_steps))
    work = bind(paper_runs.one_pass, lab, config)
    yield Run("one_pass", "one_pass", lab.seed, config.steps / 1100, work, config)

    config = loop.configure(lab.path("paper"), "paper", seed=lab.seed, steps=effort.paper_steps)
    work = bind(paper_runs.paper_preset, lab, lab.scaled(config))
    yield Run(
        "paper_preset", "paper_preset", lab.seed, config.steps / 200, work, lab.scaled(config)
    )


def environment() -> dict[str, Any]:
    """The versions and the hardware that a record or a benchmark was made with."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.split(":")[1].strip() for line in lines if line.startswith("model name"))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    packages = ("jax", "flax", "optax", "orbax-checkpoint", "numpy")
    return {
        "versions": {
            "mirage_jax": __version__,
            "python": platform.python_version(),
            **{name: importlib.metadata.version(name) for name in packages},
        },
        "hardware": {
            "cpu": next(names, platform.machine()),
            "cores": cores,
            "devices": [device.device_kind for device in jax.devices()],
        },
    }


def _identity(lab: Lab, run: Run) -> dict[str, Any]:
    """What a stored record must share with a run to stand for it."""
    return {
        "name": run.name,
        "group": run.group,
        "seed": run.seed,
        "budget": lab.effort.name,
        "data": "official" if lab.data_dir else "generated",
    }


def _perform(lab: Lab, runs: Sequence[Run]) -> None:
    started, guessed = time.monotonic(), 0.0
    for i, run in enumerate(runs):
        began = time.monotonic()
        # Two guessed minutes of prior weight keep the first, short runs from swinging the pace.
        pace = ((began - started) / 60 + (0.1 if lab.effort.smoke else 2)) / (guessed + 2)
        left = pace * sum(later.minutes for later in runs[i:])
        _log.info("[%d/%d] %s; about %.0f min left", i + 1, len(runs), run.name, left)
        results = run.work()
        record = {
            **_identity(lab, run),
            "config": {"effort": vars(lab.effort), "train": run.config and run.config.settings()},
            **environment(),
            "seconds": round(time.monotonic() - began, 1),
            "results": results,
        }
        records.write(lab.workdir, record)
        guessed += run.minutes


def reproduce(
    path: files.PathLike,
    budget: str = "cpu",
    only: Sequence[str] = (),
    seeds: Sequence[int] = (),
    data_dir: files.PathLike | None = None,
) -> Path:
    """Does the chosen runs that `path` has no record of, and writes the report there.

    Args:
      path: the work directory.
      budget: "smoke", "cpu" or "paper".
      only: the `GROUPS` to run, or none for all. "report" runs nothing.
      seeds: System 1's seeds. The first also serves the runs that need just one.
      data_dir: an official SCAN folder. Without it, the splits are generated.
    """
    for value, choices in ((budget, EFFORTS), *((group, GROUPS) for group in only)):
        if value not in choices:
            raise InputError(f"unknown choice {value!r}; choose from {', '.join(choices)}")
    canvas.require()
    path, effort = Path(path), EFFORTS[budget]
    seeds = list(dict.fromkeys(seeds or range(effort.seeds)))
    lab = Lab(path, effort, Path(data_dir) if data_dir else None, seeds[0])
    lab.split("simple")  # A wrong data_dir should fail now.
    with workdir.lock(path):
        done = records.read(path)
        runs = [run for run in plan(lab, seeds) if not only or run.group in only]
        for record in done.values() if runs else ():
            wanted = _identity(lab, runs[0])
            for key in ("budget", "data"):
                if record[key] != wanted[key]:
                    raise InputError(
                        f"{path}: it holds runs whose {key} is {record[key]}, not {wanted[key]}; "
                        "use a new work directory"
                    )
        _perform(lab, [run for run in runs if run.name not in done])
        return report.write(path)
