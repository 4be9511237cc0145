"""What the runs of `mirage reproduce` share: a budget, the data, and the trained models."""

import dataclasses
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mirage_jax.data import scan
from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.experiments.scoring import evaluate
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.model import Model, load
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import Task
from mirage_jax.system1.training import loop
from mirage_jax.system2.induction import Extractor, induce

Tally = list[int]
"""[correct, total], as records store it."""


@dataclasses.dataclass(frozen=True)
class Effort:
    """How much work a budget buys. `smoke` only shows that everything runs.

    Attributes:
      seeds: the default number of System 1 seeds.
      baseline_seeds: the most seeds of a baseline.
      paper_steps: steps of the `paper` preset.
      baseline_steps: steps of a baseline; the one-pass model gets twice as many.
      draws: repetitions of a cheap experiment, such as the miner's seeds.
      hmm_pairs: the training pairs of appendix C's CSCG.
      most_pairs: the most pairs of any training or test set.
    """

    name: str
    seeds: int
    baseline_seeds: int
    paper_steps: int
    baseline_steps: int
    draws: int
    hmm_pairs: int
    most_pairs: int = 10**9

    @property
    def smoke(self) -> bool:
        return self.name == "smoke"


EFFORTS = {
    "smoke": Effort("smoke", 1, 1, 2, 2, 1, 40, most_pairs=200),
    "cpu": Effort("cpu", 4, 4, 13_500, 3_000, 20, 2_000),
    "paper": Effort("paper", 4, 4, 60_000, 30_000, 20, 10**9),
}

_SMOKE_NETWORK = {"width": 16, "layers": 1, "heads": 2, "steps": 2, "steps_per_dispatch": 1}


class Lab:
    """Loads and trains on demand, and keeps what it has made."""

    def __init__(self, workdir: Path, effort: Effort, data_dir: Path | None, seed: int) -> None:
        self.workdir, self.effort, self.data_dir, self.seed = workdir, effort, data_dir, seed
        self._splits: dict[str, scan.Split] = {}
        self._models: dict[int, Model] = {}
        self._tallies: dict[tuple[Model, Grammar, str], Tally] = {}

    def sample(self, pairs: Sequence[Pair], count: int, seed: int = 0) -> list[Pair]:
        """At most `count` of the pairs, and at most as many as the budget allows."""
        count = min(count, self.effort.most_pairs)
        return list(pairs) if len(pairs) <= count else random.Random(seed).sample(pairs, count)

    def split(self, name: str) -> scan.Split:
        if name not in self._splits:
            found = self._extra_split(name) or scan.load_split(name, self.data_dir)
            train, test = (self.sample(x, len(x)) for x in (found.train, found.test))
            self._splits[name] = dataclasses.replace(found, train=train, test=test)
        return self._splits[name]

    def scan_splits(self) -> Sequence[str]:
        """Every SCAN split that the data allows."""
        if self.effort.smoke:
            return ("length",)
        return scan.SPLITS if self.data_dir else scan.GENERATED_SPLITS

    def extra_splits(self) -> list[str]:
        """`scan_ext` and `miniscan`, where their folders stand beside the SCAN folder."""
        return [name for name in ("scan_ext", "miniscan") if self._beside(name)]

    def _beside(self, name: str) -> Path | None:
        folder = self.data_dir and self.data_dir.resolve().parent / name
        return folder if folder and folder.is_dir() else None

    def _extra_split(self, name: str) -> scan.Split | None:
        if name == "scan_ext" and (folder := self._beside(name)):
            test = read_pairs(min(folder.glob("tasks_test*"), default=folder / "tasks_test.txt"))
            return scan.Split(name, self.split("simple").train, test, "official")
        if name == "miniscan" and (folder := self._beside(name)):
            train, test = (read_pairs(folder / f"{side}.tsv") for side in ("train", "test"))
            return scan.Split(name, train, test, "official")
        return None

    def induce(
        self, pairs: Sequence[Pair], extractor: str | Extractor = "miner", seed: int = 0
    ) -> Grammar:
        return induce(pairs, extractor, seed=seed, min_fit=0)

    def scaled(self, config: TrainConfig) -> TrainConfig:
        return config.replace(**_SMOKE_NETWORK) if self.effort.smoke else config

    def path(self, name: str) -> Path:
        return self.workdir / "models" / name

    def base_config(self, seed: int) -> TrainConfig:
        return self.scaled(loop.configure(self.path(f"base_{seed}"), "base", seed=seed))

    def train(self, name: str, config: TrainConfig, task: Task | None = None) -> dict[str, Any]:
        """Trains or resumes a model, and returns what a record says of its training."""
        metrics = loop.train(self.path(name), config, task=task)
        curve = [[m["step"], round(m["loss"], 5), round(m["accuracy"], 5)] for m in metrics]
        # Runs of the first release logged only the time on the clock.
        seconds = [round(m.get("cpu_seconds", m["seconds"])) for m in metrics]
        reached = (s for s, m in zip(seconds, metrics, strict=True) if m["accuracy"] >= 0.99)
        return {"seconds": seconds[-1], "seconds_to_99": next(reached, None), "curve": curve}

    def model(self, seed: int | None = None) -> Model:
        """System 1 of a seed; by default of the first."""
        seed = self.seed if seed is None else seed
        if seed not in self._models:
            self.train(f"base_{seed}", self.base_config(seed))
            self._models[seed] = load(self.path(f"base_{seed}"))
        return self._models[seed]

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
