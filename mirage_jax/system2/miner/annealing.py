"""The annealed search: random edits on a small working set, with restarts.

It changes one word's rule at a time, so it finds no phrases and no patterns of several keywords.
Its graded loss makes it strong where pairs are few, and no single rule explains one more.
"""

import itertools
import random
from collections.abc import Sequence
from typing import NamedTuple

from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner.chain import Chain
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.problem import Problem, sample
from mirage_jax.system2.miner.proposals import Mutations, Proposer, recastings, reorder
from mirage_jax.system2.tuning import LOSSES, SCHEDULE

_PROPOSALS_PER_WORD = 120
_WORKING_SET = 40
_COMMON_WORDS, _MOST_WORDS = 24, 200
_CHECKED = 500
_COUNTEREXAMPLES = 6
_READINGS = 8
_REORDERINGS_PER_MODIFIER = 60


class _Result(NamedTuple):
    """A hypothesis, judged on the checked examples."""

    hypothesis: Hypothesis
    wrong: list[Example]
    cost: float


class _Search:
    """Rounds of annealing, in turn from a fresh start and from the best hypothesis so far.

    A round sees the `core` examples and the `hard` ones, which earlier rounds got wrong though
    some hypothesis explains them. A wrong label never becomes hard, so noise does not pile up.

    Some rounds trust the clues about which words are primitives, and so have far less to search.
    With few examples, most do. The others find a schema that has an action of its own.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        clues: Clues,
        proposer: Proposer | None,
        seed: int,
        effort: Effort,
    ) -> None:
        self.examples, self.clues, self.proposer = examples, clues, proposer
        self.effort, self.rng = effort, random.Random(seed)
        few = len(examples) <= _WORKING_SET
        self.trusting = itertools.cycle((few, not few, few))
        self.core = self._core()
        self.hard: list[Example] = []
        self.checked = list(dict.fromkeys([*self.core, *sample(examples, _CHECKED, self.rng)]))

    def run(self, start: Hypothesis | None) -> Hypothesis:
        best = self._improve(self._judge(start or self._fresh()))
        best = self._judge(self.clues.completed(best.hypothesis, self.examples, self.effort))
        # A rare word or a rare pairing of modifiers can be missing from the checked examples.
        while not self.effort.spent():
            seen = set(self.checked)
            missed = [e for e in best.hypothesis.unexplained(self.examples) if e not in seen]
            if not missed or len(best.wrong) > SCHEDULE.hopeless * len(self.checked):
                break
            self.checked += sample(missed, _WORKING_SET, self.rng)
            before = self._judge(best.hypothesis)
            best = self._improve(before, patience=3)
            if len(best.wrong) >= len(before.wrong):
                break
        if not self.proposer:  # Another proposer's templates are its own.
            best = min(best, self._judge(self._recast(best.hypothesis)), key=lambda x: x.cost)
        return best.hypothesis

    def _improve(self, best: _Result, patience: int | None = None) -> _Result:
        """Runs rounds until several in a row find nothing better."""
        stale = 0
        while stale < (patience or _patience(best, len(self.checked))) and not self.effort.spent():
            hot = SCHEDULE.hot if stale % 4 else SCHEDULE.hot / 2
            result = self._judge(self._fresh() if stale % 2 else self._mend(best, hot))
            if len(result.wrong) <= len(best.wrong) + SCHEDULE.promising * len(self.checked):
                self._learn_from(result, best)
                simpler = self._judge(self._simplify(result.hypothesis))
                self._learn_from(simpler, result)
                result = min(simpler, result, key=lambda x: x.cost)
            stale += 1
            if result.cost < best.cost - LOSSES.tolerance:
                best, stale = result, 0
            self.effort.report(1 - len(best.wrong) / len(self.checked))
        return best

    def _core(self) -> list[Example]:
        """A few short examples of every word, and some of any length."""
        if len(self.examples) <= _WORKING_SET:
            return list(self.examples)
        chosen = sample(self.examples, 8, self.rng)
        for rank, (word, uses) in enumerate(itertools.islice(self.clues.uses.items(), _MOST_WORDS)):
            # In a large vocabulary, most words are plainly primitives and need no search.
            if rank < _COMMON_WORDS or self.clues.guess(word)[1] < SCHEDULE.sure_primitive:
                for shortest in (4, 20, 20 + len(uses) // 20):
                    chosen += sample(uses[:shortest], 1, self.rng)
        return list(dict.fromkeys(chosen))

    def _judge(self, hypothesis: Hypothesis) -> _Result:
        self.effort.count_runs(self.checked)
        wrong = hypothesis.unexplained(self.checked)
        cost = len(wrong) + LOSSES.per_size * hypothesis.description_length()
        return _Result(hypothesis, wrong, cost)

    def _learn_from(self, result: _Result, rival: _Result) -> None:
        """What a result gets wrong and its rival right is what the working set lacked."""
        excused = {*rival.wrong, *self.core, *self.hard}
        self.hard += [e for e in result.wrong if e not in excused][:_COUNTEREXAMPLES]

    def _fresh(self) -> Hypothesis:
        words = {word for example in self.core for word in example.command}
        trusting = next(self.trusting)
        start = self.clues.start([x for x in self.clues.uses if x in words], self.rng, trusting)
        found = self._anneal(start, self.core, SCHEDULE.hot, trusting)
        if self.hard and len(found.unexplained(self.core)) < len(self.core) / 4:
            found = self._anneal(found, self.core + self.hard, SCHEDULE.hot / 2, trusting)
        return self.clues.completed(found, self.checked, self.effort)

    def _mend(self, best: _Result, hot: float) -> Hypothesis:
        working = self.core + self.hard
        extra = [e for e in sample(best.wrong, _COUNTEREXAMPLES, self.rng) if e not in working]
        found = self._anneal(best.hypothesis, working + extra, hot, next(self.trusting))
        self.hard += filter(found.explains, extra)
        return found

    def _anneal(
        self, start: Hypothesis, examples: Sequence[Example], hot: float, trusting: bool
    ) -> Hypothesis:
        propose = self.proposer or Mutations(self.clues, trusting)
        working = sorted(examples, key=lambda example: len(example.command))
        chain = Chain(self.clues.completed(start, working, self.effort), working, self.effort)
        words = len(chain.uses) - 1
        steps = _PROPOSALS_PER_WORD * min(words, 20 + words // 10)
        for step in range(steps):
            if self.effort.spent():
                break
            temperature = hot * (SCHEDULE.cold / hot) ** (step / steps)
            for edit in propose(chain.hypothesis, chain.pick(self.rng), self.rng):
                chain.offer(edit, temperature * self.rng.expovariate(1))
        return chain.best

    def _simplify(self, hypothesis: Hypothesis) -> Hypothesis:
        """Walks among priorities that fit equally well, to find those with the fewest levels."""
        chain = Chain(hypothesis, self.core + self.hard, self.effort)
        turns = hypothesis.modifiers * _REORDERINGS_PER_MODIFIER
        for word in self.rng.sample(turns, len(turns)):
            if self.effort.spent():
                break
            edit = reorder(chain.hypothesis, word, self.rng)
            chain.offer(edit, SCHEDULE.frozen * self.rng.expovariate(1))
        return chain.best

    def _recast(self, hypothesis: Hypothesis) -> Hypothesis:
        """Tries each word in every role. Once all pairs fit, annealing can miss a shorter rule."""
        working = sorted(self.core + self.hard, key=lambda example: len(example.command))
        chain = Chain(hypothesis, working, self.effort)
        for word in itertools.islice(self.clues.uses, _COMMON_WORDS):
            for i in (chain.uses[word] * _READINGS)[:_READINGS]:
                if self.effort.spent():
                    break
                sides = self.clues.widest_sides[word]
                for edit in recastings(chain.hypothesis, word, sides, working[i], self.rng):
                    chain.offer(edit, 0)
        return chain.best


def _patience(best: _Result, checked: int) -> int:
    """Few examples leave room for a simpler grammar, and many wrong ones for a better one."""
    if not best.wrong:
        return 12 if checked < 25 else 5 if checked < 150 else 3
    return 24 if checked < 150 or len(best.wrong) > SCHEDULE.far_off * checked else 8


def search(
    problem: Problem,
    proposer: Proposer | None,
    seed: int,
    effort: Effort,
    start: Hypothesis | None = None,
) -> Hypothesis:
    """Returns the cheapest hypothesis found. `start` is the result of an earlier search."""
    return _Search(problem.examples, problem.clues, proposer, seed, effort).run(start)
