"""A hypothesis under change, with its cost on a working set of examples."""

import collections
import functools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import Pattern
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import Example, spread
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.problem import Problem

TOLERANCE = 1e-6


class Trial(NamedTuple):
    """A tried hypothesis with its size, the losses that may change, and the bits saved."""

    hypothesis: Hypothesis
    size: float
    losses: dict[Example, float]
    gain: float


def _changed(old: dict, new: dict) -> set:
    return set() if old is new else {key for key, _ in old.items() ^ new.items()}


class State:
    """The present hypothesis of a search. The moves offer others, and it takes the cheaper ones.

    Attributes:
      losses: the bits of each example's output. The cost counts them by the example's weight.
      size: the bits of the grammar.
      barred: the patterns and templates of rules that no move may bring in.
      failed: the cuts that were tried, and are not worth another trial.
    """

    def __init__(
        self,
        problem: Problem,
        hypothesis: Hypothesis,
        examples: Iterable[Example],
        is_graded: bool = False,
    ):
        self.is_graded = is_graded or problem.has_few
        self.problem, self.hypothesis, self.effort = problem, hypothesis, problem.effort
        self.examples = sorted(examples, key=lambda example: len(example.command))
        self.uses: dict[str, set[Example]] = collections.defaultdict(set)
        for example in self.examples:
            for word in example.command:
                self.uses[word].add(example)
        self._uses_of_any = functools.cache(self._union)
        self.losses = {example: self.loss(hypothesis, example) for example in self.examples}
        self.size = problem.prices.grammar_bits(hypothesis)
        self.barred: frozenset[tuple[Pattern, object]] = frozenset()
        self.failed: frozenset[object] = frozenset()

    @property
    def cost(self) -> float:
        return self.size + self.bits_of(self.examples)

    def bits_of(self, examples: Iterable[Example]) -> float:
        """What the outputs of some examples add to the cost."""
        return sum([self.losses[x] * x.weight for x in examples])

    @property
    def wrong(self) -> list[Example]:
        """The examples that are not explained, shortest first."""
        return [example for example, loss in self.losses.items() if loss >= tuning.MISS]

    @property
    def explained(self) -> float:
        """The share of the examples that are explained."""
        return 1 - len(self.wrong) / max(1, len(self.examples))

    @property
    def trusted(self) -> set[str]:
        """The clustered words, which no move changes while a grammar with classes misses much."""
        has_classes = self.hypothesis.keywords != self.problem.given.keywords
        if not has_classes or self.explained > tuning.NEARLY_ALL:
            return set()
        nouns, others, determiners, _ = self.problem.clusters
        return set(nouns).union(determiners, *others)

    def loss(self, hypothesis: Hypothesis, example: Example) -> float:
        self.effort.count(4 + len(example.command))
        return self.problem.prices.output_bits(hypothesis, example, self.is_graded)

    def _union(self, words: frozenset[str]) -> set[Example]:
        return set().union(*(self.uses.get(word, ()) for word in words))

    def using(self, pattern: Pattern, hypothesis: Hypothesis) -> set[Example]:
        """The examples that have all the words of one of a pattern's keywords."""

        def having(item: str | rules.ClassWord) -> set[Example]:
            if isinstance(item, str):
                return self.uses.get(item, set())
            return self._uses_of_any(hypothesis.classes.get(item.name, frozenset()))

        if not any(pattern):  # The join, or the rule for the whole command.
            return set(self.examples)
        keywords = rules.layout(pattern).keywords
        return set().union(*(functools.reduce(operator.and_, map(having, x)) for x in keywords))

    def touched(self, new: Hypothesis) -> list[Example]:
        """The examples that another hypothesis may treat otherwise, shortest first."""
        old, none = self.hypothesis, frozenset[str]()
        words = _changed(old.words, new.words)
        for name in _changed(old.classes, new.classes):
            words |= old.classes.get(name, none) ^ new.classes.get(name, none)
        for name in {*old.keywords} ^ {*new.keywords}:
            words |= old.classes.get(name, none)
        found = self._union(frozenset(words))
        for pattern in _changed(old.cases, new.cases) | _changed(old.levels, new.levels):
            found |= self.using(pattern, new if pattern in new.cases else old)
        return [example for example in self.examples if example in found]

    def bars(self, given: Iterable[rules.Rule]) -> bool:
        barred, patterns = self.barred, self.problem.barred
        return bool(barred or patterns) and any(x[:2] in barred or x[0] in patterns for x in given)

    def trial(self, new: Hypothesis, allowance: float = 0) -> Trial | None:
        """Tries a hypothesis. It fails unless the cost rises by less than the allowance."""
        self.effort.count(10 + len(new.cases))
        if not new.language or not self.problem.keeps_given(new) or self.bars(new.rules):
            return None
        size, touched = self.problem.prices.grammar_bits(new), self.touched(new)
        unknown = frozenset(word for word in self.uses if not new.knows(word))
        hopeless = self._union(unknown)
        losses = {x: self.problem.prices.miss(x) for x in touched if x in hopeless}
        # At best every other loss falls to 0. Give up as soon as even that would not do.
        gain = (
            self.size
            - size
            + sum([(self.losses[x] - losses.get(x, 0)) * x.weight for x in touched])
        )
        for example in sorted(touched, key=self.losses.__getitem__):
            if gain + allowance < TOLERANCE:
                break
            if example not in losses:
                losses[example] = self.loss(new, example)
                gain -= losses[example] * example.weight
        return None if gain + allowance < TOLERANCE else Trial(new, size, losses, gain)

    def likeliest(self, rivals: Sequence[Hypothesis], sources: Sequence[Example]) -> Hypothesis:
        """The first of some hypotheses that does best on the sources, and then on a few others."""
        others = spread(self.touched(rivals[-1])[::-1], tuning.CANDIDATES) if rivals[1:] else ()
        has_fitted = not sources
        for i, example in enumerate((*sources, *others)):
            if rivals[1:] and (has_fitted or i < len(sources)):
                losses = [self.loss(rival, example) for rival in rivals]
                if (least := min(losses)) < tuning.MISS:
                    rivals = [x for x, loss in zip(rivals, losses, strict=True) if loss == least]
                    has_fitted = True
        return rivals[0]

    def take(self, trial: Trial) -> None:
        self.hypothesis, self.size = trial.hypothesis, trial.size
        self.losses = self.losses | trial.losses  # A copy of the state keeps its own.

    def offer(self, new: Hypothesis, allowance: float = 0) -> bool:
        """Takes a hypothesis unless its trial fails, and says whether it did."""
        if trial := self.trial(new, allowance):
            self.take(trial)
        return trial is not None

    def force(self, new: Hypothesis) -> bool:
        """Takes a hypothesis whatever it costs, if it is a grammar and keeps the given rules."""
        return self.offer(new, math.inf)
