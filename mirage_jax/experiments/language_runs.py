"""COGS, and made-up languages with word classes and with values."""

import functools
from collections.abc import Callable, Sequence

from mirage_jax.data import class_languages, languages, value_languages
from mirage_jax.data.generated import Task
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.experiments.context import RunContext, Tally
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.experiments.task_runs import FIRST_UNSEEN_SEED, symbolic, timed_verdict
from mirage_jax.grammar import stepper, tree
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.model import Model
from mirage_jax.inference.scoring import evaluate
from mirage_jax.system1.network.initializers import init_params

COGS_SIZES = (500, 2000, 8000)

_UNTRAINED_COMMANDS = 1000


def _seeds(context: RunContext) -> range:
    return range(max(1, context.effort.draws // 6))


def _every_keyword(shape: Shape) -> list[int]:
    return [at for at, keyword in enumerate(shape) if keyword]


def _naming_every_keyword(grammar: Grammar, test: Sequence[Pair]) -> Tally:
    """The score of a stand-in for the network that consults no priority."""

    def is_right(pair: Pair) -> bool:
        try:
            atoms = stepper.final_atoms(grammar, pair.command, _every_keyword)
            return tree.expand(atoms) == pair.actions
        except InputError:
            return False

    return [sum(map(is_right, test)), len(test)]


def cogs(context: RunContext) -> Results:
    """All of COGS through the network, and the same grammar without a trained one."""
    gen, model = context.split("cogs"), context.model()
    verdict, seconds = timed_verdict(context, gen.train, seed=0)
    grammar, untrained = verdict.grammar, Model(model.config, init_params(model.config, seed=0))
    score = evaluate(model, grammar, gen.test)
    return {
        "pairs": len(gen.train),
        "gen": [[score.correct, score.total, seconds]],
        "test": [context.tally(grammar, "cogs_test")],
        "by_category": score.by_group,
        "untrained": context.tally(
            grammar, context.sample(gen.test, _UNTRAINED_COMMANDS), untrained
        ),
        "every_keyword": _naming_every_keyword(grammar, gen.test),
    }


def cogs_symbolic(context: RunContext, size: int | None = None, renamed: bool = False) -> Results:
    """COGS over a few seeds, each of which draws `size` training pairs, or renames all words."""
    results: Results = {"pairs": size or len(context.split("cogs").train), "gen": [], "test": []}
    for seed in _seeds(context):
        disguise: Callable[[Sequence[Pair]], list[Pair]] = list
        if renamed:
            disguise = functools.partial(languages.renamed, seed=seed)
        train = context.sample(context.split("cogs").train, results["pairs"], seed)
        verdict, seconds = timed_verdict(context, disguise(train), seed)
        for key, split in (("gen", "cogs"), ("test", "cogs_test")):
            test = disguise(context.split(split).test)
            results[key].append([*symbolic(verdict.grammar, test), seconds])
    return results


def _by_kind(context: RunContext, make: Callable[[int], Task], count: int) -> Results:
    trials: Results = {}
    for task in map(make, range(FIRST_UNSEEN_SEED, FIRST_UNSEEN_SEED + count)):
        verdict, seconds = timed_verdict(context, context.capped(task.study), seed=0)
        if task.queries:
            trial = [*symbolic(verdict.grammar, task.queries), seconds]
            trials.setdefault(task.kind, []).append(trial)
    return {"first_seed": FIRST_UNSEEN_SEED, "symbolic": trials}


def with_classes(context: RunContext) -> Results:
    """Random languages with word classes, by their word order."""
    return _by_kind(context, class_languages.task, context.effort.draws)


def with_values(context: RunContext, kind: str) -> Results:
    """Random tasks of one kind that compute."""
    make = functools.partial(value_languages.task, kind=kind)
    return _by_kind(context, make, max(1, context.effort.draws // 4))
