"""The experiments that are sweeps. Each gives its cells, and a task's name is its table row."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from mirage_jax.data import pcfg_set, scan
from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.experiments import random_grammars
from mirage_jax.experiments.context import RunContext
from mirage_jax.languages import (
    class_languages,
    expression_languages,
    modifier_languages,
    pattern_tasks,
    value_languages,
)
from mirage_jax.languages.modifier_languages import mirrored, renamed, with_wrong_outputs
from mirage_jax.sweeps.cells import Cell, Record, Task, grid
from mirage_jax.sweeps.systems import Mirage
from mirage_jax.system2.extractors import DEFAULT_MIN_FIT
from mirage_jax.system2.miner import SWITCHES, Miner
from mirage_jax.system2.paper.cscg.extractor import CSCG
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.verdict import Verdict
from mirage_jax.system2.weights.weighing import weigh

Cells = Iterator[Cell]

NOTHING = "nothing"
FOLDERS = ("tasks", "harder_tasks", "user_tasks")
MOVE_SECONDS = 10
"""The time budget of a search with a switch turned off, which would else often use all its work."""

_UNSEEN = 30_000  # Lower seeds served to develop the miner.
_UNSEEN_MADE_UP = 1000  # The same for the made-up languages with modifiers alone.
_WEIGHED = 1000  # The most answers of a cell whose doubts are counted.
_NOT_LEARNED = {"inflection", "role_forms", "bracketed_fronting", "unmarked_scope"}


def _about(verdict: Verdict, test: Sequence[Pair]) -> Record:
    """A grammar's size and refusal, and its answers by doubt and by tenths of probability."""
    doubts = collections.Counter[str]()
    tenths = collections.defaultdict[str, list[float]](lambda: [0, 0, 0])
    for command, actions in spread(test, _WEIGHED):
        if found := weigh(verdict.grammar, command):
            is_right = found.output == actions
            tenth = tenths[str(min(9, int(10 * found.probability)))]
            doubts[("right" if is_right else "wrong") + " in doubt" * bool(found.doubts)] += 1
            tenth[:] = tenth[0] + 1, tenth[1] + is_right, round(tenth[2] + found.probability, 3)
        else:
            doubts["no answer"] += 1
    size, is_refused = len(verdict.grammar.schemas), bool(verdict.refusal(DEFAULT_MIN_FIT))
    return {"schemas": size, "refused": is_refused, "doubts": doubts, "tenths": tenths}


def _miner(context: RunContext) -> list[Mirage]:
    return [
        Mirage("miner", Miner(time_budget=context.effort.trial_seconds), context.model(), 0, _about)
    ]


def _cscg(context: RunContext, name: str = "cscg", **settings: Any) -> Mirage:
    return Mirage(
        name, CSCG(time_budget=context.effort.trial_seconds, **settings), context.model(), 0
    )


def _seeds(context: RunContext, per_ten_draws: float = 5, first: int = _UNSEEN) -> range:
    return range(first, first + max(1, round(per_ten_draws * context.effort.draws / 10)))


def _split(
    context: RunContext, name: str, change: Callable[..., list[Pair]] = list, row: str = ""
) -> Task:
    found = context.split(name)
    return Task(row or name, change(found.train), change(found.test))


def _folder(context: RunContext, name: str) -> Iterator[Task]:
    """The tasks with a training and a test file, in a folder that stands beside SCAN's."""
    for test in sorted(root.glob("*/test.tsv")) if (root := context.beside(name)) else ():
        train = context.capped(read_pairs(test.with_stem("train")))
        yield Task(test.parent.name, train, context.capped(read_pairs(test)))


def _language(context: RunContext, row: str, make: Callable[[int], Any], seed: int) -> Task:
    made = make(seed)
    return Task(row, context.capped(made.study), context.capped(made.queries))


def _languages(
    context: RunContext,
    row: str,
    make: Callable[[int], Any],
    seeds: range,
    systems: Iterable[Mirage] = (),
    sizes: Sequence[int] = (),
) -> Cells:
    """A made-up language for each seed, which also seeds the search."""
    for seed in seeds:
        if (task := _language(context, row, make, seed)).test:
            yield from grid(task, systems or _miner(context), [seed], sizes)


def extractors(context: RunContext) -> Cells:
    for name in (*context.scan_splits(), *context.extra_splits()):
        yield from grid(_split(context, name), _miner(context), _seeds(context))


def pcfg(context: RunContext) -> Cells:
    for task in (_split(context, name) for name in pcfg_set.SPLITS):
        yield from grid(task, _miner(context), _seeds(context))
        yield from grid(task, _miner(context), _seeds(context, 2), [500])


def cogs(context: RunContext) -> Cells:
    yield from grid(_split(context, "cogs_test"), _miner(context), _seeds(context))
    yield from grid(task := _split(context, "cogs"), _miner(context), _seeds(context))
    yield from grid(task, _miner(context), _seeds(context, 2), [500, 2000, 8000])
    for seed in _seeds(context, 10):
        task = _split(context, "cogs", functools.partial(renamed, seed=seed), "cogs, renamed")
        yield from grid(task, _miner(context), [seed])


def slog(context: RunContext) -> Cells:
    yield from grid(_split(context, "slog_test"), _miner(context), _seeds(context))


def folder(context: RunContext, name: str) -> Cells:
    """A task that is known not to be learned takes long, and so gets fewer seeds."""
    for task in _folder(context, name):
        yield from grid(
            task, _miner(context), _seeds(context, 2 if task.name in _NOT_LEARNED else 5)
        )


def generated(context: RunContext) -> Cells:
    languages = functools.partial(_languages, context)
    yield from languages("patterns", pattern_tasks.task, _seeds(context, 20))
    yield from languages("classes", class_languages.task, _seeds(context, 10))
    for kind in value_languages.KINDS:
        make = functools.partial(value_languages.task, kind=kind)
        yield from languages(f"values: {kind}", make, _seeds(context, 3))
    yield from languages("ListOps", expression_languages.list_operations, _seeds(context))
    yield from languages("booleans", expression_languages.boolean_expressions, _seeds(context))


_MADE_UP: dict[str, tuple[Callable[[int], Any], int]] = {
    "few_shot": (modifier_languages.few_shot_episode, 100),
    "deep": (modifier_languages.deep_episode, 20),
    "deep_commuting": (functools.partial(modifier_languages.deep_episode, marked=False), 10),
    "sampled": (random_grammars.sampled_episode, 10),
}


def made_up(context: RunContext) -> Cells:
    for row, (make, count) in _MADE_UP.items():
        yield from _languages(context, row, make, _seeds(context, count, _UNSEEN_MADE_UP))


def disguises(context: RunContext, systems: Sequence[Mirage] = (), seed: int = _UNSEEN) -> Cells:
    names = ("length",) if context.effort.smoke else (*scan.PAPER_SPLITS, *context.extra_splits())
    for change in (renamed, mirrored):
        for task in (_split(context, name, change, f"{name}, {change.__name__}") for name in names):
            yield from grid(task, systems or _miner(context), [seed])


def cscg(context: RunContext) -> Cells:
    systems = [_cscg(context), _cscg(context, "cscg, one clone", clones=1)]
    for name in (*context.scan_splits(), *context.extra_splits()):
        yield from grid(_split(context, name), systems, _seeds(context, 3, first=0))
    yield from disguises(context, systems[:1], seed=0)
    for row, (make, _) in _MADE_UP.items():
        yield from _languages(context, row, make, _seeds(context, 10, _UNSEEN_MADE_UP), systems[:1])


def training_pairs(context: RunContext) -> Cells:
    yield from grid(
        _split(context, "full"), _miner(context), _seeds(context), [5, 10, 20, 30, 100, 1000]
    )


def label_noise(context: RunContext) -> Cells:
    full = _split(context, "full")
    for share in (0.1, 0.3, 0.5, 0.7):
        for seed in _seeds(context, 3):
            train = with_wrong_outputs(full.training_set(2000, seed), share, seed)
            yield from grid(Task(f"{share:.0%}", train, full.test), _miner(context), [seed])


def cut_short(context: RunContext) -> Cells:
    """Training sets so small that the miner errs, to see whether the doubts say so."""
    languages = functools.partial(_languages, context, sizes=[15, 40])
    yield from languages("patterns", pattern_tasks.task, _seeds(context))
    yield from languages("classes", class_languages.task, _seeds(context))
    yield from languages("values", value_languages.task, _seeds(context))
    for name in FOLDERS:
        for task in _folder(context, name):
            yield from grid(Task(name, task.train, task.test), _miner(context), [_UNSEEN], [15, 40])


def moves(context: RunContext) -> Cells:
    full = _split(context, "full")
    families: dict[str, Callable[[int], Any]] = {
        "few_shot": modifier_languages.few_shot_episode, "patterns": pattern_tasks.task,
        "classes": class_languages.task, "values": value_languages.task,
        "booleans": expression_languages.boolean_expressions,
    }  # fmt: skip
    tasks = [Task("SCAN", full.training_set(30, _UNSEEN), context.sample(full.test, _WEIGHED))]
    tasks += (_language(context, row, make, _UNSEEN + 1) for row, make in families.items())
    quick = {"pronoun", "regex", "vowel_harmony", "passives", "whole_input_twice", "glued_suffixes"}
    tasks += (task for task in _folder(context, "user_tasks") if task.name in quick)
    for switch in (NOTHING, *SWITCHES):
        miner = Miner(
            time_budget=context.effort.trial_seconds or MOVE_SECONDS,
            without=[switch] * (switch != NOTHING),
        )
        for task in tasks:
            yield from grid(
                task, [Mirage(switch, miner, context.model(), 0, lambda *_: {})], [_UNSEEN]
            )


SWEEPS: dict[str, tuple[Callable[[RunContext], Cells], float]] = {
    "extractors": (extractors, 8), "pcfg_set": (pcfg, 8), "cogs": (cogs, 12), "slog": (slog, 7),
    **{name: (functools.partial(folder, name=name), 6) for name in FOLDERS},
    "generated": (generated, 12), "made_up": (made_up, 8), "disguises": (disguises, 1),
    "cscg": (cscg, 9), "training_pairs": (training_pairs, 4), "label_noise": (label_noise, 5),
    "cut_short": (cut_short, 12), "moves": (moves, 20),
}  # fmt: skip
"""Each sweep by the name of its record, with its rough minutes on one core at the budget `cpu`."""
