"""The miner's default strategy: annealing on a small working set, with restarts.

The cost of a hypothesis is a graded loss on the examples plus its description length. Exact match
alone would give no slope: in SCAN no single right rule explains one more pair. Effort is counted
in proposals, never in seconds, so that a seed fixes the result.
"""

import collections
import math
import os
import random
from collections.abc import Iterable, Sequence

from rapidfuzz.distance import Indel

from mirage_jax.grammar.types import JOIN
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.hypothesis import Alphabet, Edit, Example, Hypothesis, Rule
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.miner.proposals import Mutations, Proposer, reorder

E=lambda n,d: float(os.environ.get(n,d))
_COST_PER_SLOT = E('SLOT',0.03)  # A wrong example costs between _WRONG and 1.
_WRONG = E('WRONG',0.3)
_HOT, _COLD = E('HOT',0.25), E('COLD',0.03)
_PROPOSALS_PER_WORD = int(E('PPW',120))
_WORKING_SET = 32
_MOST_WORDS = 300
_CHECKED = 500
_COUNTEREXAMPLES = 8


def _loss(hypothesis: Hypothesis, example: Example) -> float:
    target = example.target
    output, complete = hypothesis.run(example, 4 * len(target) + 16)
    if not complete:
        return 0.7 + 0.5 * Indel.normalized_distance(output, target)
    if output == target:
        return 0.0
    return _WRONG + (1 - _WRONG) * Indel.normalized_distance(output, target)


class _Chain:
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
        self.cost = sum(self.losses) + _COST_PER_SLOT * size

    def pick(self, rng: random.Random) -> Example:
        """Mostly a wrong example, and rather an early one, since those are short."""
        if self.wrong and rng.random() < 0.85:
            return self.examples[self.wrong[int(len(self.wrong) * rng.random() ** 1.5)]]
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
        allowance += sum([losses[i] for i in touched]) - _COST_PER_SLOT * (size - self.size)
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
        if self.cost < self.best_cost - 1e-9:
            self.best, self.best_cost = candidate, self.cost


class _Search:
    def __init__(
        self,
        examples: Sequence[Example],
        alphabet: Alphabet,
        proposer: Proposer | None,
        seed: int,
        budget: Budget,
    ) -> None:
        self.examples, self.budget, self.rng = examples, budget, random.Random(seed)
        self.clues = Clues(examples, alphabet)
        self.proposer = proposer or Mutations(self.clues)
        self.core = self._core()
        self.checked = list(dict.fromkeys([*self.core, *self._sample(examples, _CHECKED)]))

    def _sample(self, examples: Sequence[Example], count: int) -> list[Example]:
        return self.rng.sample(examples, min(count, len(examples)))

    def _core(self) -> list[Example]:
        """A few short examples of every word, and some of any length."""
        if len(self.examples) <= _WORKING_SET + 8:
            return list(self.examples)
        chosen = self._sample(self.examples, 8)
        for uses in list(self.clues.uses.values())[:_MOST_WORDS]:
            chosen += self._sample(uses[:4], 1) + self._sample(uses[:20], 1)
            chosen += self._sample(uses[: 20 + len(uses) // 20], 1)
        return list(dict.fromkeys(chosen))

    def anneal(self, start: Hypothesis, examples: Iterable[Example], hot: float) -> Hypothesis:
        working = sorted(dict.fromkeys(examples), key=lambda example: len(example.command))
        words = list(dict.fromkeys(word for example in working for word in example.command))
        missing = [word for word in words if word not in start.rules]
        decode = self.clues.alphabet.decode
        start = start.edited({word: Rule(decode(self.clues.guess(word)[0])) for word in missing})
        chain, rng = _Chain(start, working), self.rng
        steps = _PROPOSALS_PER_WORD * min(len(words), 20 + len(words) // 10)
        for step in range(steps):
            if self.budget.spent():
                break
            temperature = hot * (_COLD / hot) ** (step / steps)
            for edit in self.proposer(chain.hypothesis, chain.pick(rng), rng):
                chain.offer(edit, -temperature * math.log(1 - rng.random()))
        return chain.best

    def simplify(self, best: Hypothesis, examples: Sequence[Example]) -> Hypothesis:
        """Walks among the priorities that fit equally well, to find those with fewest levels."""
        chain = _Chain(best, examples)
        for _ in range(60 * len(best.modifiers)):
            if self.budget.spent():
                break
            word = self.rng.choice(best.modifiers)
            chain.offer(reorder(chain.hypothesis, word, self.rng), -0.015 * math.log(1 - self.rng.random()))
        return chain.best

    def cost(self, hypothesis: Hypothesis) -> tuple[float, list[Example]]:
        wrong = hypothesis.unexplained(self.checked)
        return len(wrong) + _COST_PER_SLOT * hypothesis.description_length(), wrong

    def run(self) -> Hypothesis:
        best, best_cost, best_wrong = Hypothesis(self.clues.alphabet), math.inf, self.checked
        hard: list[Example] = []
        stale, verified = 0, False
        few = len(self.examples) < 150
        while not self.budget.spent():
            fresh = best_cost == math.inf or stale % 2 == 1 or len(best_wrong) > 0.8 * len(self.checked) and self.rng.random()<.5
            working = self.core + hard
            if fresh:
                words = {word for example in self.core for word in example.command}
                start = self.clues.start([w for w in self.clues.uses if w in words], self.rng)
                result = self.anneal(start, self.core, _HOT)
                if hard and len(result.unexplained(self.core)) <= len(best.unexplained(self.core))+2:
                    result = self.anneal(result, working, _HOT/2)
            else:
                extra = self._sample(best_wrong, _COUNTEREXAMPLES)
                result = self.anneal(best, working + extra, _HOT if stale % 4 else _HOT/2)
                hard += [e for e in extra if e not in working and result.explains(e)]
            cost, wrong = self.cost(result)
            if len(wrong) <= len(best_wrong) + 0.1 * len(self.checked):
              for _ in range(3):
                # What the new one breaks shows what the working set lacked.
                known = set(best_wrong)
                broken = [e for e in wrong if e not in known and e not in hard and e not in self.core]
                hard += broken[:4]
                simple = self.simplify(result, self.core + hard)
                simple_cost, simple_wrong = self.cost(simple)
                if simple_cost <= cost: result, cost, wrong = simple, simple_cost, simple_wrong
                else:
                    known = set(wrong)
                    hard += [e for e in simple_wrong if e not in known][:4]
                break
            stale += 1
            if os.environ.get('V'): print(fresh, round(cost,2), len(wrong), len(hard))
            if cost < best_cost - 1e-9:
                best, best_cost, best_wrong, stale, verified = result, cost, wrong, 0, False
            self.budget.report(1 - len(best_wrong) / len(self.checked))
            patience = (E('PF',10) if few else 3) if not best_wrong else E('PW',24) if len(best_wrong)>.2*len(self.checked) or few else 10
            if stale >= patience:
                known = set(self.checked)
                rest = [e for e in best.unexplained(self.examples) if e not in known]
                if not rest or len(best_wrong) > 0 and verified: break
                if verified: break
                self.checked += self._sample(rest, 40)
                best_cost, best_wrong = self.cost(best)
                stale, verified = 0, True
        return best


def search(
    examples: Sequence[Example],
    alphabet: Alphabet,
    proposer: Proposer | None,
    seed: int,
    budget: Budget,
) -> Hypothesis:
    """Returns the cheapest hypothesis found."""
    return _Search(examples, alphabet, proposer, seed, budget).run()
