"""The cost of a hypothesis on a working set, and the test that an edit must pass.

The cost is a loss on the examples plus the description length. Random edits need the graded loss,
since exact match gives them no slope. Edits that are read off the examples need the exact one.
"""

import collections
import copy
import functools
import math
import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.rules import Edit, keywords_of
from mirage_jax.system2.tuning import LOSSES, SCHEDULE


@functools.lru_cache(maxsize=2**10)
def _positions(target: str) -> dict[str, int]:
    masks: dict[str, int] = collections.defaultdict(int)
    for i, action in enumerate(target):
        masks[action] |= 1 << i
    return masks


@functools.lru_cache(maxsize=2**15)
def distance(output: str, target: str) -> float:
    """The share of two strings that lies outside their longest common subsequence.

    A row of the usual table is the bits of one integer.
    """
    masks = _positions(target)
    row = everything = (1 << len(target)) - 1
    for action in output:
        matches = row & masks[action]
        row = (row + matches) | (row - matches)
    common = len(target) - (row & everything).bit_count()
    return 1 - 2 * common / (len(output) + len(target)) if output or target else 0.0


def graded_loss(hypothesis: Hypothesis, example: Example) -> float:
    target = example.target
    output, complete = hypothesis.run(example, example.longest_part)
    if not complete:
        return LOSSES.incomplete + LOSSES.incomplete_slope * distance(output, target)
    if output == target:
        return 0.0
    return LOSSES.wrong + (1 - LOSSES.wrong) * distance(output, target)


def exact_loss(hypothesis: Hypothesis, example: Example) -> float:
    output, values = hypothesis.run_phrases(hypothesis.read(example), example.longest_part)
    if not values or output != example.target:
        return 1.0
    return 0.0 if values == 1 else LOSSES.side_by_side


class Trial(NamedTuple):
    """An edit, its hypothesis, its size, its losses where they may differ, and the fall in cost."""

    edit: Edit
    hypothesis: Hypothesis
    size: float
    losses: dict[int, float]
    gain: float


class Chain:
    """A hypothesis under change, with its loss on each example of the working set."""

    def __init__(
        self,
        hypothesis: Hypothesis,
        examples: Sequence[Example],
        effort: Effort,
        loss: Callable[[Hypothesis, Example], float] = graded_loss,
    ) -> None:
        self.examples, self.effort, self._loss = examples, effort, loss
        self.uses: dict[str, list[int]] = collections.defaultdict(list)
        for i, example in enumerate(examples):
            for word in dict.fromkeys(example.phrases):
                self.uses[word].append(i)
        effort.count_runs(examples)
        self.losses = [loss(hypothesis, example) for example in examples]
        self._adopt(hypothesis, hypothesis.description_length())
        self.best, self.best_cost = hypothesis, self.cost

    def _adopt(self, hypothesis: Hypothesis, size: float) -> None:
        self.hypothesis, self.size = hypothesis, size
        self.wrong = [i for i, loss in enumerate(self.losses) if loss]
        self.cost = sum(self.losses) + LOSSES.per_size * size

    def fork(self, effort: Effort | None = None) -> "Chain":
        """A copy that changes on its own, and that may draw on another effort."""
        other = copy.copy(self)
        other.losses, other.effort = self.losses.copy(), effort or self.effort
        return other

    def pick(self, rng: random.Random) -> Example:
        """Mostly a wrong example, and rather an early one, since those are short."""
        if self.wrong and rng.random() < SCHEDULE.wrong_first:
            share = rng.random() ** SCHEDULE.short_first
            return self.examples[self.wrong[int(len(self.wrong) * share)]]
        return rng.choice(self.examples)

    def touched(self, names: Iterable[str]) -> list[int]:
        """The examples that may have a keyword of one of the rules, the best explained first."""
        keywords = (phrase.split(" ") for name in names for phrase in keywords_of(name))
        uses = (min(map(self.uses.__getitem__, words), key=len) for words in keywords)
        return sorted(set().union(*uses), key=self.losses.__getitem__)

    def trial(self, edit: Edit, allowance: float, most_lost: float = math.inf) -> Trial | None:
        """Tries an edit, which must give a grammar.

        It fails if the cost rises by over `allowance`, or over `most_lost` examples get worse.
        """
        rules, losses = self.hypothesis.rules, self.losses
        names = [name for name, rule in edit.items() if rules.get(name) != rule]
        if not names or not self.hypothesis.fixed.isdisjoint(names):
            return None
        self.effort.count_edit(len(rules))
        candidate = self.hypothesis.edited(edit)
        if not candidate.is_grammar():
            return None
        size, touched = candidate.description_length(), self.touched(names)
        # At best every touched loss falls to 0. Give up as soon as even that would not do.
        gain = sum([losses[i] for i in touched]) - LOSSES.per_size * (size - self.size)
        new = {}
        for i in touched:
            if gain < -allowance or most_lost < 0:
                break
            new[i] = loss = self._loss(candidate, self.examples[i])
            gain -= loss
            most_lost -= loss > losses[i]
        self.effort.count_runs(map(self.examples.__getitem__, new))
        return (
            None if gain < -allowance or most_lost < 0 else Trial(edit, candidate, size, new, gain)
        )

    def best_trial(
        self, edits: Iterable[Edit], allowance: float, most_lost: float = math.inf
    ) -> Trial | None:
        """The first of the edits that gain most, unless all fail."""
        best = None
        for edit in edits:
            if trial := self.trial(edit, allowance, most_lost):
                best, allowance = trial, -trial.gain - LOSSES.tolerance
        return best

    def take(self, trial: Trial) -> None:
        for i, loss in trial.losses.items():
            self.losses[i] = loss
        self._adopt(trial.hypothesis, trial.size)
        if self.cost < self.best_cost - LOSSES.tolerance:
            self.best, self.best_cost = self.hypothesis, self.cost

    def offer(self, edit: Edit, allowance: float) -> bool:
        """Takes an edit unless its `trial` fails, and says whether it did."""
        if trial := self.trial(edit, allowance):
            self.take(trial)
        return trial is not None
