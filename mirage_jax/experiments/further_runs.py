"""Experiments beyond the paper. Each function returns the `results` of one record."""

import functools
import random
import time
from collections.abc import Callable, Sequence

from mirage_jax.data import languages, scan
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments import random_grammars
from mirage_jax.experiments.lab import Lab
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.system2 import ambiguity, fit
from mirage_jax.system2.cscg.extractor import CSCG
from mirage_jax.system2.induction import Extractor


def _trial(
    lab: Lab,
    train: Sequence[Pair],
    test: str | Sequence[Pair],
    extractor: str | Extractor,
    seed: int,
) -> list[float]:
    """[correct, total, seconds of induction]."""
    started = time.perf_counter()
    grammar = lab.induce(train, extractor, seed)
    seconds = round(time.perf_counter() - started, 2)
    return [*lab.tally(grammar, test), seconds]


def extractors(lab: Lab) -> Results:
    """Every split, over many seeds of the miner, and of the CSCG with and without its clones."""
    results: Results = {"miner": {}, "cscg": {}, "cscg_one_clone": {}}
    few = range(max(1, lab.effort.draws // 6))
    for name in (*lab.scan_splits(), *lab.extra_splits()):
        trial = functools.partial(_trial, lab, lab.split(name).train, name)
        results["miner"][name] = [trial("miner", seed) for seed in range(lab.effort.draws)]
        results["cscg"][name] = [trial("cscg", seed) for seed in few]
        results["cscg_one_clone"][name] = [trial(CSCG(seed, clones=1), seed) for seed in few]
    return results


def training_pairs(lab: Lab) -> Results:
    """All of SCAN, from random draws of a few pairs."""
    pairs = scan.all_pairs()
    sizes = {30: 1} if lab.effort.smoke else {5: 4, 10: 4, 20: 4, 30: 1, 100: 1, 1000: 4}
    return {
        str(size): [
            _trial(lab, lab.sample(pairs, size, seed), "full", "miner", seed)
            for seed in range(max(1, lab.effort.draws // fewer))
        ]
        for size, fewer in sizes.items()
    }


def label_noise(lab: Lab) -> Results:
    """All of SCAN, from 2,000 pairs of which a share has another pair's output."""
    results: Results = {}
    for share in (0.1,) if lab.effort.smoke else (0.0, 0.1, 0.3, 0.5, 0.7):
        results[str(share)] = [
            _trial(lab, languages.with_wrong_outputs(train, share, seed), "full", "miner", seed)
            for seed in range(max(1, lab.effort.draws // (2 if share == 0.1 else 6)))
            for train in [lab.sample(scan.all_pairs(), 2000, seed)]
        ]
    return results


def made_up(lab: Lab) -> Results:
    """Languages that have nothing to do with SCAN."""
    draws = lab.effort.draws
    families: dict[str, tuple[Callable[[int], languages.Episode], int]] = {
        "few_shot": (languages.few_shot_episode, 1 if lab.effort.smoke else 10 * draws),
        "deep": (languages.deep_episode, 1 if lab.effort.smoke else 2 * draws),
        "deep_commuting": (functools.partial(languages.deep_episode, marked=False), draws),
        "sampled": (random_grammars.sampled_episode, draws),
    }
    results: Results = {}
    for family, (make, count) in families.items():
        # Seeds below 1000 served to develop the extractors.
        for seed, episode in ((seed, make(seed)) for seed in range(1000, 1000 + count)):
            train, test = (lab.sample(x, len(x)) for x in (episode.study, episode.queries))
            for extractor in ("miner", "cscg") if seed < 1000 + max(1, draws // 2) else ("miner",):
                trials = results.setdefault(family, {}).setdefault(extractor, [])
                trials.append(_trial(lab, train, test, extractor, seed))
    return results


def long_commands(lab: Lab) -> Results:
    """Whole commands by depth, under true made-up grammars, and SCAN's clauses in long chains."""
    rng, smoke = random.Random(0), lab.effort.smoke
    by_depth, by_length = {}, {}
    for depth in (2,) if smoke else (1, 2, 4, 6, 8, 10, 12):
        tallies = []
        for _ in range(lab.effort.draws):
            grammar = languages.random_grammar(rng, rng.randint(4, 16), slots=2)
            draw = functools.partial(languages.random_command, rng, grammar, depth)
            tallies.append(lab.tally(grammar, languages.labelled(grammar, draw, 20, 100_000)))
        by_depth[str(depth)] = [sum(column) for column in zip(*tallies, strict=True)]

    grammar = lab.induce(lab.split("simple").train)
    clauses = [p for p in scan.all_pairs() if {"and", "after"}.isdisjoint(p.command)]
    for words in (16,) if smoke else (16, 32, 64, 128, 256, 512):
        chains = []
        for _ in range(lab.effort.draws):
            command, actions = rng.choice(clauses)
            while len(command) + 5 <= words:
                clause = rng.choice(clauses)
                command, actions = (*command, "and", *clause.command), actions + clause.actions
            chains.append(Pair(command, actions))
        by_length[str(words)] = lab.tally(grammar, chains)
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


def suggestions(lab: Lab) -> Results:
    """Accuracy on all of SCAN as the commands that `suggest` asks for are labelled, two a time."""
    everything = lab.split("full").test
    answers = {" ".join(pair.command): pair for pair in everything}
    histories = []
    for seed in range(max(1, lab.effort.draws // 2)):
        pairs, history = simple_start(seed), []
        for _ in range(1 if lab.effort.smoke else 6):
            grammar = lab.induce(pairs, seed=seed)
            history.append(lab.tally(grammar, "full"))
            if not fit.check(grammar, everything).unexplained:
                break
            asked = ambiguity.suggest(pairs, 2, answers, grammar=grammar, seed=seed)
            pairs += [answers[command] for command in asked]
        histories.append(history)
    return {"histories": histories}
