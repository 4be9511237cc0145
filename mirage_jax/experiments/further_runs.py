"""Experiments beyond the paper. Each function returns the `results` of one record."""

import functools
import random
from collections.abc import Callable, Iterator, Sequence

from mirage_jax.data import scan
from mirage_jax.data.commands import random_command
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments import random_grammars
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.languages import modifier_languages
from mirage_jax.system2.extractors import Extractor
from mirage_jax.system2.paper.cscg.extractor import CSCG
from mirage_jax.system2.verdict import support
from mirage_jax.system2.verdict.suggestions import suggest

_FIRST_SEED = 1000  # Lower seeds of the made-up families served to develop the extractors.


def _trial(
    context: RunContext,
    train: Sequence[Pair],
    test: str | Sequence[Pair],
    extractor: str | Extractor,
    seed: int,
) -> list[float]:
    """[correct, total, CPU seconds of induction]."""
    verdict, seconds = context.timed_trial(train, extractor, seed)
    return [*context.tally(verdict.grammar, test), seconds]


def extractors(context: RunContext) -> Results:
    """Every split, over many seeds of the miner, and of the CSCG with and without its clones."""
    results: Results = {"miner": {}, "cscg": {}, "cscg_one_clone": {}}
    few = range(max(1, context.effort.draws // 6))
    one_clone = functools.partial(CSCG, time_budget=context.effort.trial_seconds, clones=1)
    for name in (*context.scan_splits(), *context.extra_splits()):
        trial = functools.partial(_trial, context, context.split(name).train, name)
        results["miner"][name] = [trial("miner", seed) for seed in context.effort.search_seeds]
        results["cscg"][name] = [trial("cscg", seed) for seed in few]
        results["cscg_one_clone"][name] = [trial(one_clone(seed), seed) for seed in few]
    return results


def training_pairs(context: RunContext) -> Results:
    """All of SCAN, from random draws of a few pairs."""
    pairs = scan.all_pairs()
    sizes = {30: 1} if context.effort.smoke else {5: 4, 10: 4, 20: 4, 30: 1, 100: 1, 1000: 4}
    return {
        str(size): [
            _trial(context, context.sample(pairs, size, seed), "full", "miner", seed)
            for seed in range(max(1, context.effort.draws // fewer))
        ]
        for size, fewer in sizes.items()
    }


def label_noise(context: RunContext) -> Results:
    """All of SCAN, from 2,000 pairs of which a share has another pair's output."""
    results: Results = {}
    for share in (0.1,) if context.effort.smoke else (0.0, 0.1, 0.3, 0.5, 0.7):
        results[str(share)] = [
            _trial(
                context,
                modifier_languages.with_wrong_outputs(train, share, seed),
                "full",
                "miner",
                seed,
            )
            for seed in range(max(1, context.effort.draws // (2 if share == 0.1 else 6)))
            for train in [context.sample(scan.all_pairs(), 2000, seed)]
        ]
    return results


def made_up_episodes(context: RunContext) -> Iterator[tuple[str, int, modifier_languages.Episode]]:
    """Each language with its family and its seed, which also seeds the extractors."""
    draws = context.effort.draws
    families: dict[str, tuple[Callable[[int], modifier_languages.Episode], int]] = {
        "few_shot": (
            modifier_languages.few_shot_episode,
            1 if context.effort.smoke else 10 * draws,
        ),
        "deep": (modifier_languages.deep_episode, 1 if context.effort.smoke else 2 * draws),
        "deep_commuting": (functools.partial(modifier_languages.deep_episode, marked=False), draws),
        "sampled": (random_grammars.sampled_episode, draws),
    }
    for family, (make, count) in families.items():
        yield from ((family, x, make(x)) for x in range(_FIRST_SEED, _FIRST_SEED + count))


def made_up(context: RunContext) -> Results:
    """Languages that have nothing to do with SCAN."""
    results: Results = {}
    for family, seed, episode in made_up_episodes(context):
        train, test = context.capped(episode.study), context.capped(episode.queries)
        with_cscg = seed - _FIRST_SEED in context.effort.search_seeds
        for extractor in ("miner", "cscg") if with_cscg else ("miner",):
            trials = results.setdefault(family, {}).setdefault(extractor, [])
            trials.append(_trial(context, train, test, extractor, seed))
    return results


def long_commands(context: RunContext) -> Results:
    """Whole commands by depth, under true made-up grammars, and SCAN's clauses in long chains."""
    rng, smoke = random.Random(0), context.effort.smoke
    by_depth, by_length = {}, {}
    for depth in (2,) if smoke else (1, 2, 4, 6, 8, 10, 12):
        tallies = []
        for _ in range(context.effort.draws):
            grammar = modifier_languages.random_grammar(rng, rng.randint(4, 16), slots=2)
            draw = functools.partial(random_command, rng, grammar, depth)
            tallies.append(
                context.tally(grammar, modifier_languages.labelled(grammar, draw, 20, 100_000))
            )
        by_depth[str(depth)] = [sum(column) for column in zip(*tallies, strict=True)]

    grammar = context.grammar("simple")
    clauses = [p for p in scan.all_pairs() if {"and", "after"}.isdisjoint(p.command)]
    for words in (16,) if smoke else (16, 32, 64, 128, 256, 512):
        chains = []
        for _ in range(context.effort.draws):
            command, actions = rng.choice(clauses)
            while len(command) + 5 <= words:
                clause = rng.choice(clauses)
                command, actions = (*command, "and", *clause.command), actions + clause.actions
            chains.append(Pair(command, actions))
        by_length[str(words)] = context.tally(grammar, chains)
    return {"by_depth": by_depth, "by_length": by_length}


def simple_start(seed: int) -> list[Pair]:
    """14 SCAN pairs with at most one modifier each, in which every word occurs."""
    modifiers = {"and", "after", "twice", "thrice", "around", "opposite"}

    def count(pair: Pair) -> int:
        return sum(
            word in modifiers or (word in ("left", "right") and previous not in modifiers)
            for previous, word in zip(("", *pair.command), pair.command, strict=False)
        )

    simple, rng = [pair for pair in scan.all_pairs() if count(pair) <= 1], random.Random(seed)
    words = {word for pair in simple for word in pair.command}
    while True:
        start = rng.sample(simple, 14)
        if words == {word for pair in start for word in pair.command}:
            return start


def suggestions(context: RunContext) -> Results:
    """Accuracy on all of SCAN as the commands that `suggest` asks for are labelled, two a time."""
    everything = context.split("full").test
    answers = {" ".join(pair.command): pair for pair in everything}
    histories = []
    for seed in context.effort.search_seeds:
        pairs, history = simple_start(seed), []
        for _ in range(1 if context.effort.smoke else 6):
            grammar = context.trial(pairs, seed=seed).grammar
            history.append(context.tally(grammar, "full"))
            if not support.check(grammar, everything).unexplained:
                break
            asked = suggest(pairs, 2, answers, grammar=grammar, seed=seed)
            pairs += [answers[command] for command in asked]
        histories.append(history)
    return {"histories": histories}
