"""Tasks that need patterns. Each function returns the `results` of one record."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from mirage_jax.data import pcfg_set
from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.experiments.budgets import FEW_PCFG_PAIRS
from mirage_jax.experiments.context import RunContext, Tally
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.grammar.types import Grammar
from mirage_jax.languages import modifier_languages, pattern_tasks
from mirage_jax.system2.extractors import DEFAULT_MIN_FIT
from mirage_jax.system2.verdict import support

FIRST_UNSEEN_SEED = 10_000  # Lower seeds of the generators served to develop the miner.


def unseen_seeds(count: int) -> range:
    return range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + count)


def _tally(found: support.Fit) -> Tally:
    return [found.explained, found.total]


def symbolic(grammar: Grammar, test: Sequence[Pair]) -> Tally:
    return _tally(support.check(grammar, test))


def pcfg(context: RunContext) -> Results:
    """PCFG SET through the network, and symbolically from a few of its training pairs."""

    @functools.cache
    def on_split(grammar: Grammar, name: str) -> Tally:
        return symbolic(grammar, context.split(name).test)

    results: Results = {}
    for name in pcfg_set.SPLITS:
        train = context.split(name).train
        whole, few = [], []
        for seed in context.effort.search_seeds:
            verdict, seconds = context.timed_trial(train, seed=seed)
            whole.append([*context.tally(verdict.grammar, name), seconds])
            verdict, seconds = context.timed_trial(
                context.sample(train, FEW_PCFG_PAIRS, seed), seed=seed
            )
            few.append([*on_split(verdict.grammar, name), seconds])
        results[name] = {"pairs": len(train), "network": whole, "few_pairs": few}
    return results


def task_names(context: RunContext, folder: str) -> list[str]:
    """The tasks with a training and a test file, in a folder that stands beside SCAN's."""
    paths = root.glob("*/test.tsv") if (root := context.beside(folder)) else ()
    return sorted(path.parent.name for path in paths if path.with_stem("train").exists())


def _read(context: RunContext, folder: str, name: str) -> tuple[list[Pair], list[Pair]]:
    root = context.beside(folder)
    assert root, "a run is planned only if the folder is there"
    train, test = (context.capped(read_pairs(root / name / f"{x}.tsv")) for x in ("train", "test"))
    return train, test


def folder_tasks(context: RunContext, folder: str) -> Iterator[tuple[str, list[Pair], list[Pair]]]:
    return ((name, *_read(context, folder, name)) for name in task_names(context, folder))


def _task(context: RunContext, train: Sequence[Pair], test: Sequence[Pair]) -> dict[str, Any]:
    runs = [context.timed_trial(train, seed=seed) for seed in context.effort.search_seeds]
    verdicts = [verdict for verdict, _ in runs]
    estimates = [verdict.estimate for verdict in verdicts if verdict.estimate]
    return {
        "symbolic": [[*symbolic(x.grammar, test), seconds] for x, seconds in runs],
        "network": context.tally(verdicts[0].grammar, test),
        "refused": [bool(verdict.refusal(DEFAULT_MIN_FIT)) for verdict in verdicts],
        "warned": [bool(verdict.warnings) for verdict in verdicts],
        "held_out": [_tally(estimate.held_out) for estimate in estimates],
        "constant": [_tally(estimate.constant) for estimate in estimates],
    }


def tasks(context: RunContext) -> Results:
    """Each folder of `tasks`, which stands beside the SCAN folder."""
    return {name: _task(context, *pairs) for name, *pairs in folder_tasks(context, "tasks")}


def harder_task(context: RunContext, task: str) -> Results:
    """One folder of `harder_tasks`. Each has a record of its own, since some are slow."""
    return {task: _task(context, *_read(context, "harder_tasks", task))}


def pattern_episodes(context: RunContext) -> Iterator[modifier_languages.Episode]:
    count = 1 if context.effort.smoke else 2 * context.effort.draws
    return map(pattern_tasks.task, unseen_seeds(count))


def pattern_languages(context: RunContext) -> Results:
    """Random pattern languages, symbolically."""
    trials = []
    for episode in pattern_episodes(context):
        verdict, seconds = context.timed_trial(context.capped(episode.study))
        trials.append([*symbolic(verdict.grammar, episode.queries), seconds])
    return {"first_seed": FIRST_UNSEEN_SEED, "symbolic": trials}
