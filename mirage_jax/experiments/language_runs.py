"""COGS, and made-up languages with word classes and with values."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.experiments.task_runs import FIRST_UNSEEN_SEED, symbolic, unseen_seeds
from mirage_jax.inference.scoring import evaluate
from mirage_jax.languages import class_languages, modifier_languages, value_languages
from mirage_jax.languages.generated import Task
from mirage_jax.model import Model
from mirage_jax.system1.network.initializers import init_params

COGS_SIZES = (500, 2000, 8000)

_SEEDS_OF_A_SIZE = 3
_UNTRAINED_COMMANDS = 1000


def cogs(context: RunContext, seed: int) -> Results:
    """All of COGS through the network, under the grammar of one seed."""
    verdict, seconds = context.timed_trial(context.split("cogs").train, seed=seed)
    return {
        "pairs": len(verdict.pairs),
        "schemas": [len(verdict.grammar.schemas)],
        "gen": [[*context.tally(verdict.grammar, "cogs"), seconds]],
        "test": [context.tally(verdict.grammar, "cogs_test")],
    }


def cogs_controls(context: RunContext) -> Results:
    """The grammar of seed 0 by category, and with a network whose weights are untrained."""
    gen, model = context.split("cogs"), context.model()
    grammar = context.trial(gen.train).grammar
    untrained = Model(model.config, init_params(model.config, seed=0))
    sample = context.sample(gen.test, _UNTRAINED_COMMANDS)
    return {
        "pairs": len(gen.train),
        "grammar": str(grammar),
        "by_category": evaluate(model, grammar, gen.test).by_group,
        "untrained": context.tally(grammar, sample, untrained),
    }


def cogs_symbolic(context: RunContext, size: int | None = None) -> Results:
    """COGS where each seed draws `size` training pairs, or else renames all words and actions."""
    train = context.split("cogs").train
    results: Results = {"pairs": size or len(train), "schemas": [], "gen": [], "test": []}
    for seed in context.effort.search_seeds[: _SEEDS_OF_A_SIZE if size else None]:
        disguise: Callable[[Sequence[Pair]], list[Pair]] = list
        if not size:
            disguise = functools.partial(modifier_languages.renamed, seed=seed)
        pairs = disguise(context.sample(train, results["pairs"], seed))
        verdict, seconds = context.timed_trial(pairs, seed=seed)
        results["schemas"].append(len(verdict.grammar.schemas))
        for key, split in (("gen", "cogs"), ("test", "cogs_test")):
            test = disguise(context.split(split).test)
            results[key].append([*symbolic(verdict.grammar, test), seconds])
    return results


def class_tasks(context: RunContext) -> Iterator[Task]:
    return map(class_languages.task, unseen_seeds(context.effort.draws))


def value_tasks(context: RunContext, kind: str) -> Iterator[Task]:
    seeds = unseen_seeds(max(1, context.effort.draws // 4))
    return (value_languages.task(seed, kind=kind) for seed in seeds)


def value_kinds(context: RunContext) -> Sequence[str]:
    return value_languages.KINDS[: 1 if context.effort.smoke else None]


def _by_kind(context: RunContext, tasks: Iterable[Task]) -> Results:
    trials: Results = {}
    for task in (task for task in tasks if task.queries):
        verdict, seconds = context.timed_trial(context.capped(task.study))
        trials.setdefault(task.kind, []).append([*symbolic(verdict.grammar, task.queries), seconds])
    return {"first_seed": FIRST_UNSEEN_SEED, "symbolic": trials}


def with_classes(context: RunContext) -> Results:
    """Random languages with word classes, by their word order."""
    return _by_kind(context, class_tasks(context))


def with_values(context: RunContext, kind: str) -> Results:
    """Random tasks of one kind that compute."""
    return _by_kind(context, value_tasks(context, kind))
