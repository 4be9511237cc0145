"""The cost of a hypothesis on a working set, and the test that an edit must pass.

The cost is a graded loss on the examples plus the description length. Exact match alone would
give no slope: in SCAN, no single right rule explains one more pair.
"""

import collections
import functools
import random
from collections.abc import Sequence

from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import Edit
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


def _loss(hypothesis: Hypothesis, example: Example) -> float:
    target = example.target
    output, complete = hypothesis.run(example, example.longest_part)
    if not complete:
        return LOSSES.incomplete + LOSSES.incomplete_slope * distance(output, target)
    if output == target:
        return 0.0
    return LOSSES.wrong + (1 - LOSSES.wrong) * distance(output, target)


class Chain:
    """A hypothesis under change, with its loss on each example of the working set."""

    def __init__(self, hypothesis: Hypothesis, examples: Sequence[Example]) -> None:
        self.examples = examples
        self.uses: dict[str, list[int]] = collections.defaultdict(list)
        for i, example in enumerate(examples):
            for word in {*example.command, JOIN}:
                self.uses[word].append(i)
        self.losses = [_loss(hypothesis, example) for example in examples]
        self._adopt(hypothesis, hypothesis.description_length())
        self.best, self.best_cost = hypothesis, self.cost

    def _adopt(self, hypothesis: Hypothesis, size: float) -> None:
        self.hypothesis, self.size = hypothesis, size
        self.wrong = [i for i, loss in enumerate(self.losses) if loss]
        self.cost = sum(self.losses) + LOSSES.per_size * size

    def pick(self, rng: random.Random) -> Example:
        """Mostly a wrong example, and rather an early one, since those are short."""
        if self.wrong and rng.random() < SCHEDULE.wrong_first:
            share = rng.random() ** SCHEDULE.short_first
            return self.examples[self.wrong[int(len(self.wrong) * share)]]
        return rng.choice(self.examples)

    def offer(self, edit: Edit, allowance: float) -> None:
        """Takes an edit unless it raises the cost by more than `allowance`."""
        rules, losses = self.hypothesis.rules, self.losses
        words = [word for word, rule in edit.items() if rules.get(word) != rule]
        if not words:
            return
        candidate = self.hypothesis.edited(edit)
        if not candidate.is_grammar():
            return
        size = candidate.description_length()
        touched = sorted({i for word in words for i in self.uses[word]}, key=losses.__getitem__)
        # At best every touched loss falls to 0. Give up as soon as even that would not do.
        allowance += sum([losses[i] for i in touched]) - LOSSES.per_size * (size - self.size)
        new = []
        for i in touched:
            new.append(_loss(candidate, self.examples[i]))
            allowance -= new[-1]
            if allowance < 0:
                break
        if allowance < 0:
            return
        for i, loss in zip(touched, new, strict=True):
            losses[i] = loss
        self._adopt(candidate, size)
        if self.cost < self.best_cost - LOSSES.tolerance:
            self.best, self.best_cost = candidate, self.cost
