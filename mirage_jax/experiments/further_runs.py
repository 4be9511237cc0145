"""Experiments beyond the paper. Each function returns the `results` of one record."""

import functools
import random

from mirage_jax.data import scan
from mirage_jax.data.commands import random_command
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.languages import modifier_languages
from mirage_jax.system2.verdict import support
from mirage_jax.system2.verdict.suggestions import suggest


def long_commands(context: RunContext) -> Results:
    """Whole commands by depth, under true made-up grammars, and SCAN's clauses in long chains."""
    rng, smoke = random.Random(0), context.effort.smoke
    by_depth, by_length = {}, {}
    for depth in (2,) if smoke else (1, 2, 4, 6, 8, 10, 12):
        tallies = []
        for _ in range(2 * context.effort.draws):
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
        for _ in range(2 * context.effort.draws):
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
    for seed in range(context.effort.draws):
        pairs, history = simple_start(seed), []
        for _ in range(1 if context.effort.smoke else 6):
            grammar = context.induced(pairs, seed=seed)
            history.append(context.tally(grammar, "full"))
            if not support.check(grammar, everything).unexplained:
                break
            asked = suggest(pairs, 2, answers, grammar=grammar, seed=seed)
            pairs += [answers[command] for command in asked]
        histories.append(history)
    return {"histories": histories}
