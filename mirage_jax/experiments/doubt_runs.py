"""How often answers are in doubt, and how often the others are wrong."""

import collections
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.data import pcfg_set
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.experiments import further_runs, language_runs, task_runs
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.grammar.stepper import final_atoms
from mirage_jax.system2.verdict import Verdict
from mirage_jax.system2.verdict.support import check


class Trial(NamedTuple):
    """A row of the table, pairs that count towards it, and the seed that other records use too."""

    row: str
    train: Sequence[Pair]
    test: Sequence[Pair]
    seed: int = 0


def _splits(context: RunContext, *names: str) -> Iterator[Trial]:
    return (Trial(x.name, x.train, x.test) for x in map(context.split, names))


def _scan(context: RunContext) -> Iterator[Trial]:
    names = (*context.scan_splits(), *context.extra_splits())
    yield from _splits(context, *(name for name in names if name != "full"))
    simple = context.split("simple")
    apart = [pair for pair in simple.train if not {"and", "twice"} <= set(pair.command)]
    yield Trial("simple, with `and` and `twice` never together", apart, simple.test)


def _folder(context: RunContext, name: str) -> Iterator[Trial]:
    return (Trial(*task) for task in task_runs.folder_tasks(context, name))


def _made_up(context: RunContext) -> Iterator[Trial]:
    for family, seed, episode in further_runs.made_up_episodes(context):
        yield Trial(family, context.capped(episode.study), episode.queries, seed)


def _generated(context: RunContext) -> Iterator[Trial]:
    for episode in task_runs.pattern_episodes(context):
        yield Trial("patterns", context.capped(episode.study), episode.queries)
    tasks = [("classes", task) for task in language_runs.class_tasks(context)]
    for kind in language_runs.value_kinds(context):
        tasks += [("values", task) for task in language_runs.value_tasks(context, kind)]
    yield from (Trial(row, context.capped(x.study), x.queries) for row, x in tasks if x.queries)


PARTS: dict[str, Callable[[RunContext], Iterator[Trial]]] = {
    "scan": _scan,
    "pcfg_set": lambda context: _splits(context, *pcfg_set.SPLITS),
    "cogs": lambda context: _splits(context, "cogs_test", "cogs"),
    "tasks": lambda context: _folder(context, "tasks"),
    "harder_tasks": lambda context: _folder(context, "harder_tasks"),
    "made_up": _made_up,
    "generated": _generated,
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
    for row, train, test, seed in PARTS[part](context):
        rows[row].update([*outcomes(context.trial(train, seed=seed), test), "grammars"])
    return {row: dict(counts) for row, counts in rows.items()}
