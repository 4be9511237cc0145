"""SCAN's words, taught a few at a time to a revised grammar and to a fine-tuned baseline."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax.data import scan
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments.context import RunContext, Tally
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.sweeps.baseline import CONFIG, Learner
from mirage_jax.system2.induction import induce

FIRST_WORDS = "walk run left right twice and"
LESSONS = ("jump look", "thrice", "after", "opposite", "around", "turn")
PAIRS_PER_WORD, FIRST_STEPS, LESSON_STEPS = 4, 1000, 100

_FIRST_SEED = 10_000
_LONGEST_TAUGHT = 5  # In words.
_TESTED = 500


class _Lesson(NamedTuple):
    """What is taught, and samples of the commands without and with the new words."""

    words: str
    pairs: list[Pair]
    old: Sequence[Pair]
    new: Sequence[Pair]


def _course(context: RunContext, seed: int) -> Iterator[_Lesson]:
    """The first lesson has every command of its words, and each other a few random short ones."""
    rng, known, before = random.Random(seed), set[str](), list[Pair]()
    for words in (FIRST_WORDS, *LESSONS[: 1 if context.effort.smoke else None]):
        known.update(own := words.split())
        now = [pair for pair in scan.all_pairs() if known.issuperset(pair.command)]
        new = taught = [pair for pair in now if not set(own).isdisjoint(pair.command)]
        if before:
            short = [pair for pair in new if len(pair.command) <= _LONGEST_TAUGHT]
            pools = ([pair for pair in short if word in pair.command] for word in own)
            taught = [pair for pool in pools for pair in rng.sample(pool, PAIRS_PER_WORD)]
            new = [pair for pair in new if pair not in taught]
        yield _Lesson(
            words, taught, context.sample(before, _TESTED, seed), context.sample(new, _TESTED, seed)
        )
        before = now


def lessons(context: RunContext) -> Results:
    """For each lesson, each seed's tallies on old and new commands, for both learners."""
    learner, results = Learner(scan.all_pairs(), context.scaled(CONFIG)), Results()
    for seed in range(_FIRST_SEED, _FIRST_SEED + max(1, context.effort.draws // 3)):
        grammar = run = None
        for lesson in _course(context, seed):
            steps = 2 if context.effort.smoke else LESSON_STEPS if run else FIRST_STEPS
            grammar = induce(lesson.pairs, seed=seed, min_fit=0, revise=grammar)
            run = learner.train(context.path("lessons"), {seed: lesson.pairs}, steps, run)[seed]
            for kind, test in {"old": lesson.old, "new": lesson.new}.items() if lesson.old else ():
                outputs = learner.answers(run, test)
                right = sum(x == pair.actions for x, pair in zip(outputs, test, strict=True))
                tallies: dict[str, Tally] = {
                    "Mirage": context.tally(grammar, test),
                    "Transformer": [right, len(test)],
                }
                row = results.setdefault(lesson.words, {})
                for system, tally in tallies.items():
                    row.setdefault(f"{system}, {kind}", []).append(tally)
    return results
