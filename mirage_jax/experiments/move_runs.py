"""What each move, guesser and stage of the miner buys."""

import collections
import time
from collections.abc import Iterator, Sequence

from mirage_jax.data import scan
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.experiments.task_runs import FIRST_UNSEEN_SEED, folder_tasks, symbolic, unseen_seeds
from mirage_jax.languages import (
    class_languages,
    expression_languages,
    modifier_languages,
    pattern_tasks,
    value_languages,
)
from mirage_jax.languages.generated import Task
from mirage_jax.system2.miner import SWITCHES, Miner

NOTHING = "nothing"


def switches(context: RunContext) -> Sequence[str]:
    return (NOTHING, *SWITCHES[: 1 if context.effort.smoke else None])


def _tasks(context: RunContext, seed: int) -> Iterator[tuple[str, Sequence[Pair], Sequence[Pair]]]:
    pairs = scan.all_pairs()
    yield "SCAN", context.sample(pairs, 100, seed), context.sample(pairs, 1000)
    if not context.effort.smoke:
        episodes: dict[str, modifier_languages.Episode | Task] = {
            "Few pairs": modifier_languages.few_shot_episode(seed),
            "Deep": modifier_languages.deep_episode(seed),
            "Patterns": pattern_tasks.task(seed),
            "Classes": class_languages.task(seed),
            "Values": value_languages.task(seed),
            "Booleans": expression_languages.boolean_expressions(seed),
        }
        yield from ((name, x.study, x.queries) for name, x in episodes.items())
    if seed == FIRST_UNSEEN_SEED:
        for family, folder in (("Harder tasks", "harder_tasks"), ("User tasks", "user_tasks")):
            yield from ((family, train, test) for _, train, test in folder_tasks(context, folder))


def without(context: RunContext, switch: str) -> Results:
    """A task of each family for each of a few seeds, and how often each move lowered the cost."""
    trials: Results = {}
    uses = collections.Counter[str]()
    for seed in unseen_seeds(max(1, context.effort.draws // 4)):
        miner = Miner(seed, context.effort.trial_seconds, without={switch} - {NOTHING})
        for family, train, test in _tasks(context, seed):
            started = time.process_time()
            grammar, counts = miner.with_counts(train)
            seconds = round(time.process_time() - started, 1)
            trials.setdefault(family, []).append([*symbolic(grammar, test), seconds])
            uses.update(counts)
    return {"without": switch, "symbolic": trials, "uses": dict(uses)}
