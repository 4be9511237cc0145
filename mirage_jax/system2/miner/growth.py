"""Grows a grammar: it adds the rule that gains most on a working set, for as long as one does."""

import dataclasses
import random
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import abstraction, placement, polishing
from mirage_jax.system2.miner.abstraction import Candidate
from mirage_jax.system2.miner.chain import Chain, Trial, exact_loss
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.rules import Edit, words_of
from mirage_jax.system2.tuning import LOSSES, REPAIRS


class _Tried(NamedTuple):
    """A candidate, and its trial on the hypothesis `base`."""

    candidate: Candidate
    base: Hypothesis
    trial: Trial


def _placements(chain: Chain, candidate: Candidate) -> list[Edit]:
    """The priorities at which a candidate explains most of its first few sources."""
    hypothesis, sources = chain.hypothesis, candidate.sources[: REPAIRS.screened]
    name, displaced = placement.adding(hypothesis, candidate.pattern)
    added = {**displaced, name: candidate.pattern.rule(candidate.template)}

    def judged(edit: Edit) -> tuple[float, Edit]:
        chain.effort.count_edit(len(hypothesis.rules))
        chain.effort.count_runs(sources)
        edited = hypothesis.edited(edit)
        return sum(exact_loss(edited, source) for source in sources), edit

    ranked = sorted(map(judged, placement.on_every_level(hypothesis, added)), key=lambda x: x[0])
    return [edit for loss, edit in ranked if loss < len(sources) and loss <= ranked[0][0] + 1]


def _brings_new_word(hypothesis: Hypothesis, words: Sequence[str]) -> bool:
    """Whether all of a rule's words are unknown, or one of just two is."""
    unknown = sum(word not in hypothesis.values for word in words)
    return unknown > 0 and (unknown == len(words) or len(words) == 2)


def _has_evidence(chain: Chain, candidate: Candidate, mended: int) -> bool:
    """Whether the examples that a rule mends show it to be a rule, and not just a copy of them.

    One or two are enough only for a new word, or for a small rule if examples are few in all.
    They are never enough for a rule that writes out a word that is otherwise copied.
    """
    if mended >= REPAIRS.fewest_mended:
        return True
    hypothesis, words = chain.hypothesis, candidate.pattern.name.split()
    if any(x not in words and hypothesis.assumes(x) for x in Template(candidate.template).literals):
        return False
    is_small = len(words) <= 1 or candidate.size <= REPAIRS.small_rule
    if _brings_new_word(hypothesis, words):
        return is_small or mended > 1
    return is_small and len(chain.examples) < REPAIRS.shortest


def _trial(chain: Chain, candidate: Candidate, least_gain: float) -> Trial | None:
    """A candidate at its best priority, unless it gains too little or lacks evidence."""
    trial = chain.best_trial(_placements(chain, candidate), -least_gain)
    if not trial or trial.size <= chain.size:
        return trial
    mended = sum(loss < chain.losses[i] for i, loss in trial.losses.items())
    return trial if _has_evidence(chain, candidate, mended) else None


@dataclasses.dataclass(frozen=True)
class Growth:
    """A way to grow a chain's hypothesis.

    Attributes:
      clues: where the words stand.
      rng: varies the examples that rules are read off.
      barred: words that no new rule may have. Without `JOIN`, sides may take two arguments.
      widest: the most arguments on a side of a new schema. With two, it rules the join out.
      spared: the names of rules that stay even while they explain nothing.
    """

    clues: Clues
    rng: random.Random
    barred: frozenset[str] = frozenset()
    widest: int = limits.MAX_ARITY
    spared: Container[str] = ()

    def __call__(self, chain: Chain) -> None:
        """Takes the best repairs, from ever longer examples if the short ones offer none."""
        batch, polished = 0, None
        while batch < REPAIRS.batches and not chain.effort.spent():
            if not (sources := self._sources(chain)[batch * REPAIRS.sources :][: REPAIRS.sources]):
                return
            found = abstraction.candidates(
                chain.hypothesis, sources, chain.effort, REPAIRS.patterns
            )
            gains = self._gains(chain, found)
            # A small gain is often a patch on a rule that is slightly wrong.
            is_small = all(x.trial.gain < REPAIRS.sure_gain for x in gains)
            if is_small and polished is not chain.hypothesis:
                wrong = len(chain.wrong)
                polishing.polish(chain, chain.hypothesis.functions)
                polished = chain.hypothesis
                if len(chain.wrong) < wrong:
                    continue
            batch = 0 if self._take(chain, gains) else batch + 1
            chain.effort.report(1 - len(chain.wrong) / len(chain.examples))

    def _sources(self, chain: Chain) -> list[Example]:
        """The unexplained examples, those first that are short and have few unknown phrases."""

        def difficulty(example: Example) -> float:
            phrases = chain.hypothesis.read(example).command
            unknown = sum(phrase not in chain.hypothesis.values for phrase in phrases)
            return (len(phrases) + unknown) * (1 + REPAIRS.jitter * self.rng.random())

        wrong = [chain.examples[i] for i in chain.wrong]
        chain.effort.count_runs(wrong)
        return sorted(wrong, key=difficulty)

    def _doubt(self, chain: Chain, candidate: Candidate) -> float:
        """What speaks against a candidate, in explained examples.

        Beside the join, a schema can do without an outer argument that it really has. The sign of
        it is a first word that never starts a command, or a last word that never ends one. A
        schema that closes with a final mark is doubtful too, since it could not be an argument.
        """
        pattern, words, bare_sides = candidate.pattern, candidate.pattern.name.split(), 0
        if JOIN in chain.hypothesis.rules and words and pattern.arity:
            bare_sides += not pattern.before and self.clues.widest_sides[words[0]][0] > 0
            bare_sides += not pattern.after and self.clues.widest_sides[words[-1]][1] > 0
        doubts = bare_sides + (len(words) > 1 and words[-1] in self.spared)
        return REPAIRS.per_size * candidate.size + REPAIRS.doubtful_side * doubts

    def _allows(self, candidate: Candidate) -> bool:
        pattern = candidate.pattern
        fits = max(pattern.before, pattern.after) <= self.widest
        return fits and self.barred.isdisjoint(words_of(pattern.name))

    def _gains(self, chain: Chain, found: Iterable[Candidate]) -> list[_Tried]:
        """What the most promising candidates gain, the best first."""
        allowed = filter(self._allows, found)
        ranked = sorted(allowed, key=lambda x: self._doubt(chain, x) - len(x.sources))
        gains: list[_Tried] = []
        least_gain = LOSSES.tolerance
        for tried, candidate in enumerate(ranked[: REPAIRS.most_tried]):
            if (gains and tried >= REPAIRS.tried) or chain.effort.spent():
                break
            if trial := _trial(chain, candidate, least_gain):
                gains.append(_Tried(candidate, chain.hypothesis, trial))
                least_gain = max(least_gain, REPAIRS.runner_up * trial.gain)
        good = (x for x in gains if x.trial.gain >= least_gain)
        return sorted(good, key=lambda x: self._doubt(chain, x.candidate) - x.trial.gain)

    def _take(self, chain: Chain, gains: Iterable[_Tried]) -> bool:
        """Takes the best candidate, and those for other words that still gain as much."""
        before, taken = chain.hypothesis, set[str]()
        for candidate, base, trial in gains:
            words = words_of(candidate.pattern.name)
            least_gain = trial.gain - LOSSES.tolerance if taken else LOSSES.tolerance
            if base is chain.hypothesis:
                chain.take(trial)
            elif taken.isdisjoint(words) and (again := _trial(chain, candidate, least_gain)):
                chain.take(again)
            taken.update(words)
        if chain.hypothesis is before:
            return False
        polishing.polish(chain, (x for x in chain.hypothesis.functions if x not in before.rules))
        polishing.prune(chain, self.spared)
        return True
