"""What the examples give away before any search: where words stand, and what comes with them."""

import collections
import functools
import itertools
import random
import statistics
from collections.abc import Sequence

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.rules import Rule
from mirage_jax.system2.tuning import GUESSES

_PER_WORD = 60
_LONGEST_GUESS = 8
_MOST_WORDS = 200


def spread(examples: Sequence[Example], count: int) -> Sequence[Example]:
    return examples[:: max(1, len(examples) // count)][: 2 * count]


class Clues:
    """Facts about each word.

    Attributes:
      uses: the examples that have the word, shortest first. Frequent words come first.
      widest_sides: the most arguments that it can take before and after it, given where it stands.
    """

    def __init__(self, examples: Sequence[Example], alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        uses = collections.defaultdict(list)
        for example in examples:
            for word in dict.fromkeys(example.command):
                uses[word].append(example)
        self.uses = dict(sorted(uses.items(), key=lambda item: -len(item[1])))
        starts = collections.Counter(x for e in examples for x in enumerate(e.command[:2]))
        ends = collections.Counter(x for e in examples for x in enumerate(e.command[:-3:-1]))
        self.widest_sides = {w: (self._widest(w, starts), self._widest(w, ends)) for w in self.uses}
        self._sample = spread(examples, 200)
        self._guesses: dict[str, tuple[str, float]] = {}

    def _widest(self, word: str, at_edge: collections.Counter[tuple[int, str]]) -> int:
        stray = len(self.uses[word]) // 500  # A few garbled commands must not bind a word.
        return next((n for n in (0, 1) if at_edge[n, word] > stray), limits.MAX_ARITY)

    def guess(self, word: str) -> tuple[str, float]:
        """A word's actions if it is a primitive, and the chance that it is one."""
        if word not in self._guesses:
            self._guesses[word] = self._guess(word)
        return self._guesses[word]

    @functools.cached_property
    def sure(self) -> dict[str, str]:
        """The values of the common words that are very likely primitives.

        A word is not among them if each of its actions goes better with another word.
        """
        guesses = {word: self.guess(word) for word in itertools.islice(self.uses, _MOST_WORDS)}
        likely = {w: x for w, (x, chance) in guesses.items() if chance >= GUESSES.sure_chance}
        owners: dict[str, str] = {}
        for word in sorted(likely, key=lambda word: -self._link(word, likely[word])):
            for action in likely[word]:
                owners.setdefault(action, word)
        return {word: likely[word] for word in owners.values()}

    def _link(self, word: str, run: str) -> float:
        """How much more often a run of actions comes with a word than without it."""
        others = [example for example in self._sample if word not in example.command]
        base_rate = sum(run in example.target for example in others) / max(1, len(others))
        uses = spread(self.uses[word], _PER_WORD)
        return statistics.fmean(run in example.target for example in uses) - base_rate

    def _guess(self, word: str) -> tuple[str, float]:
        uses = self.uses[word]
        if len(uses[0].command) == 1:
            return uses[0].target, 1.0
        sample = spread(uses, _PER_WORD)
        others = [example for example in self._sample if word not in example.command]
        needed = len(sample) if len(sample) < 15 else GUESSES.usually * len(sample)
        best, best_score = "", 0.0
        runs = sorted({action for example in sample[:3] for action in example.target[:200]})
        actions = runs[:40]
        for _ in range(_LONGEST_GUESS):
            common = []
            for run in runs:
                if (hits := sum(run in example.target for example in sample)) >= needed:
                    common.append(run)
                    elsewhere = sum(run in example.target for example in others)
                    base_rate = (elsewhere + GUESSES.smoothing) / (len(others) + 1)
                    score = hits / len(sample) - base_rate
                    if score > best_score:
                        best, best_score = run, score
            runs = [run + action for run in common[:20] for action in actions]
        chance = max(GUESSES.least_chance, GUESSES.chance_per_score * best_score)
        return best, 1.0 if self.widest_sides[word] == (0, 0) else min(GUESSES.most_chance, chance)

    def start(self, words: Sequence[str], rng: random.Random, trusting: bool) -> Hypothesis:
        """A random starting point, with a rule for each of `words`.

        If it is `trusting`, the `sure` words are primitives, and the doubtful ones seldom are.
        """
        widest = limits.MAX_ARITY if rng.random() < GUESSES.start_wide else 1
        rules: dict[str, Rule] = {}
        schemas = 0
        if widest == 1 and rng.random() < GUESSES.start_with_join:
            rules[JOIN], schemas = Rule((0, 1), 1, 1, rng.randrange(3)), 1
        for word in words:
            actions, chance = self.guess(word)
            if trusting and chance < 1:
                chance = 1 if word in self.sure else GUESSES.least_chance
            if rng.random() < chance or schemas == limits.MAX_SCHEMAS:
                rules[word] = Rule(self.alphabet.decode(actions))
            else:
                before, after = (min(side, widest) for side in self.widest_sides[word])
                rules[word] = Rule(tuple(range(before + after)), before, after, rng.randrange(3))
                schemas += 1
        return Hypothesis(self.alphabet).edited(rules)

    def completed(
        self, hypothesis: Hypothesis, examples: Sequence[Example], effort: Effort
    ) -> Hypothesis:
        """Adds each word of the examples that has no rule yet, as the primitive it seems to be."""
        words = dict.fromkeys(w for e in examples for w in e.command if w not in hypothesis.rules)
        guesses = {word: self.guess(word)[0] for word in words if not effort.spent()}
        return hypothesis.edited({w: Rule(self.alphabet.decode(x)) for w, x in guesses.items()})
