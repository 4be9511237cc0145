"""How often answers are in doubt, and how often the others are wrong."""

import collections
import functools
from collections.abc import Callable, Iterator, Sequence

from mirage_jax.data import class_languages, languages, pattern_tasks, pcfg_set, value_languages
from mirage_jax.data.generated import Task
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.experiments import random_grammars, task_runs
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.grammar.stepper import final_atoms
from mirage_jax.system2.verdict import Verdict
from mirage_jax.system2.verdict.evidence import check

Trial = tuple[str, Sequence[Pair], Sequence[Pair]]
"""The row that it counts towards, its training pairs and its test pairs."""

# Each family, with its languages for every twenty draws.
_FAMILIES: dict[str, tuple[Callable[[int], languages.Episode | Task], int]] = {
    "few_shot": (languages.few_shot_episode, 40),
    "deep": (languages.deep_episode, 5),
    "deep_commuting": (functools.partial(languages.deep_episode, marked=False), 5),
    "sampled": (random_grammars.sampled_episode, 5),
    "patterns": (pattern_tasks.task, 5),
    "classes": (class_languages.task, 5),
    "values": (value_languages.task, len(value_languages.KINDS)),
}


def _splits(context: RunContext, *names: str) -> Iterator[Trial]:
    return ((x.name, x.train, x.test) for x in map(context.split, names))


def _scan(context: RunContext) -> Iterator[Trial]:
    names = (*context.scan_splits(), *context.extra_splits())
    yield from _splits(context, *(name for name in names if name != "full"))
    simple = context.split("simple")
    apart = [pair for pair in simple.train if not {"and", "twice"} <= set(pair.command)]
    yield "simple, with `and` and `twice` never together", apart, simple.test


def _made_up(context: RunContext) -> Iterator[Trial]:
    for family, (make, count) in _FAMILIES.items():
        for i in range(count * context.effort.draws // 20):
            made = make(task_runs.FIRST_UNSEEN_SEED + i)
            yield family, context.capped(made.study), made.queries


PARTS: dict[str, Callable[[RunContext], Iterator[Trial]]] = {
    "scan": _scan,
    "pcfg_set": lambda context: _splits(context, *pcfg_set.SPLITS),
    "cogs": lambda context: _splits(context, "cogs_test", "cogs"),
    "tasks": lambda context: task_runs.folder_tasks(context, "tasks"),
    "harder_tasks": lambda context: task_runs.folder_tasks(context, "harder_tasks"),
    "made_up": _made_up,
}


def outcomes(verdict: Verdict, test: Sequence[Pair]) -> Iterator[str]:
    """For each test pair: `no answer`, or `right` or `wrong`, perhaps followed by `in doubt`."""
    missed = set(check(verdict.grammar, test).unexplained)
    for pair in test:
        try:
            if pair in missed:
                final_atoms(verdict.grammar, pair.command)
        except InputError:
            yield "no answer"
        else:
            in_doubt = bool(verdict.doubts(pair.command))
            yield ("wrong" if pair in missed else "right") + " in doubt" * in_doubt


def doubts(context: RunContext, part: str) -> Results:
    """The outcomes in each row of one part of the table. A refused grammar counts too."""
    rows: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    verdict = None
    for row, train, test in PARTS[part](context):
        if not verdict or list(verdict.pairs) != list(train):
            verdict = context.trial(train)
        rows[row].update([*outcomes(verdict, test), "grammars"])
    return {row: dict(counts) for row, counts in rows.items()}
