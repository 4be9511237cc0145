"""What the runs of `mirage reproduce` share: a budget, the data, and the trained models."""

import dataclasses
import functools
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mirage_jax.data import scan
from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.experiments import published
from mirage_jax.experiments.budgets import Effort
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.scoring import evaluate
from mirage_jax.model import Model, load
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import Task
from mirage_jax.system1.training import loop
from mirage_jax.system2.induction import induce_with_verdict

Tally = list[int]
"""[correct, total], as records store it."""


# Without microbatches, a training step is traced and compiled once, and not up to four times.
# A single layer can read a flat grammar only by absolute positions.
_SMOKE_NETWORK = {
    "width": 16, "layers": 1, "heads": 2, "steps": 2, "steps_per_dispatch": 1, "microbatch": 0,
    "offset_reach": 0,
}  # fmt: skip


class RunContext:
    """Loads and trains on demand, and keeps what it has made."""

    def __init__(self, workdir: Path, effort: Effort, data_dir: Path | None, seed: int) -> None:
        self.workdir, self.effort, self.data_dir, self.seed = workdir, effort, data_dir, seed
        self._splits: dict[str, scan.Split] = {}
        self._models: dict[str, tuple[Model, dict[str, Any]]] = {}
        self._grammars: dict[tuple[str, str, int], Grammar] = {}
        self._shipped = functools.cache(load)
        self._tallies: dict[tuple[Model, Grammar, str], Tally] = {}

    def sample(self, pairs: Sequence[Pair], count: int, seed: int = 0) -> list[Pair]:
        """At most `count` of the pairs, and at most as many as the budget allows."""
        count = min(count, self.effort.most_pairs)
        return list(pairs) if len(pairs) <= count else random.Random(seed).sample(pairs, count)

    def capped(self, pairs: Sequence[Pair]) -> list[Pair]:
        """As many of the pairs as the budget allows."""
        return self.sample(pairs, len(pairs))

    def split(self, name: str) -> scan.Split:
        if name not in self._splits:
            found = self._extra_split(name) or scan.load_split(name, self.data_dir)
            train, test = self.capped(found.train), self.capped(found.test)
            self._splits[name] = dataclasses.replace(found, train=train, test=test)
        return self._splits[name]

    def scan_splits(self) -> Sequence[str]:
        """Every main SCAN split that the data allows."""
        if self.effort.smoke:
            return ("length",)
        if not self.data_dir:
            return scan.GENERATED_SPLITS
        present = scan.splits_in(self.data_dir)
        return [name for name in scan.SPLITS if name in present]

    def table_splits(self) -> list[str]:
        """The splits of table 1. Only the official files have the last."""
        if self.effort.smoke:
            return ["full", "simple"]  # Other runs need the grammars of these two anyway.
        present = self.data_dir and published.TABLE_SPLITS[-1] in scan.splits_in(self.data_dir)
        return list(published.TABLE_SPLITS if present else published.TABLE_SPLITS[:-1])

    def extra_splits(self) -> list[str]:
        """`scan_ext` and `miniscan`, where their folders stand beside the SCAN folder."""
        return [name for name in ("scan_ext", "miniscan") if self.beside(name)]

    def beside(self, name: str) -> Path | None:
        """The folder of this name beside the SCAN folder, if there is one."""
        folder = self.data_dir and self.data_dir.resolve().parent / name
        return folder if folder and folder.is_dir() else None

    def _extra_split(self, name: str) -> scan.Split | None:
        if name == "scan_ext" and (folder := self.beside(name)):
            test = read_pairs(min(folder.glob("tasks_test*"), default=folder / "tasks_test.txt"))
            return scan.Split(name, self.split("simple").train, test, "official")
        if name == "miniscan" and (folder := self.beside(name)):
            train, test = (read_pairs(folder / f"{side}.tsv") for side in ("train", "test"))
            return scan.Split(name, train, test, "official")
        return None

    def induced(self, pairs: Sequence[Pair], extractor: str = "miner", seed: int = 0) -> Grammar:
        """Other runs build on the miner's grammars, so even the smoke budget lets it finish."""
        seconds = None if extractor == "miner" else self.effort.trial_seconds
        return induce_with_verdict(pairs, extractor, seed=seed, time_budget=seconds).grammar

    def scaled(self, config: TrainConfig) -> TrainConfig:
        """The config, which the smoke budget shrinks to a few steps of one small layer."""
        return config.replace(**_SMOKE_NETWORK) if self.effort.smoke else config

    def path(self, name: str) -> Path:
        return self.workdir / "models" / name

    def config(self, preset: str, seed: int) -> TrainConfig:
        return self.scaled(loop.configure(self.path(f"{preset}_{seed}"), preset, seed=seed))

    def train(self, name: str, config: TrainConfig, task: Task | None = None) -> dict[str, Any]:
        """Trains or resumes a model, and returns what a record says of its training."""
        metrics = loop.train(self.path(name), config, task=task)
        curve = [[m["step"], round(m["loss"], 5), round(m["accuracy"], 5)] for m in metrics]
        seconds = [round(m["cpu_seconds"]) for m in metrics]
        reached = (s for s, m in zip(seconds, metrics, strict=True) if m["accuracy"] >= 0.99)
        return {"seconds": seconds[-1], "seconds_to_99": next(reached, None), "curve": curve}

    def train_together(self, configs: Mapping[str, TrainConfig]) -> None:
        """Trains several seeds, by their names, in one program. `train` then finds them done."""
        if len(configs) > 1:
            loop.train_together({self.path(name): config for name, config in configs.items()})

    def trained(self, name: str, config: TrainConfig) -> tuple[Model, dict[str, Any]]:
        """Like `train`, for a System 1, which is returned too."""
        if name not in self._models:
            training = self.train(name, config)
            self._models[name] = load(self.path(name)), training
        return self._models[name]

    def model(self, preset: str = "base", seed: int | None = None) -> Model:
        """System 1 as a seed trains it, or else as it ships. Smoke runs keep to tiny networks."""
        if seed is None and not self.effort.smoke:
            return self._shipped(preset)
        seed = self.seed if seed is None else seed
        name = f"{preset}_{seed}"
        return (self._models.get(name) or self.trained(name, self.config(preset, seed)))[0]

    def grammar(self, split: str, extractor: str = "miner", seed: int = 0) -> Grammar:
        """The grammar that an extractor finds in a split's training set."""
        if (key := (split, extractor, seed)) not in self._grammars:
            self._grammars[key] = self.induced(self.split(split).train, extractor, seed)
        return self._grammars[key]

    def tally(
        self, grammar: Grammar, test: str | Sequence[Pair], model: Model | None = None
    ) -> Tally:
        """Solves a split's test set, or some pairs, with the network."""
        model = model or self.model()
        if not isinstance(test, str):
            score = evaluate(model, grammar, test)
            return [score.correct, score.total]
        if (model, grammar, test) not in self._tallies:
            self._tallies[model, grammar, test] = self.tally(grammar, self.split(test).test, model)
        return self._tallies[model, grammar, test]
