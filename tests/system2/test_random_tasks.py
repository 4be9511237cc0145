"""Whatever the pairs, the miner gives a grammar and a verdict that the stepper bears out."""

import os
import random

import pytest

import mirage_jax as mirage
from tests.system2 import random_tasks

SEEDS = range(int(os.environ.get("MIRAGE_RANDOM_TASKS", "25")))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_task_ends_in_a_verdict(seed, short_searches):
    rng = random.Random(seed)
    pairs, start = random_tasks.task(rng)
    extractor = "miner" if start or seed % 4 else "greedy"
    verdict = mirage.induce_with_verdict(pairs, extractor, seed=seed, start_from=start)
    grammar = verdict.grammar
    missed = [x for x in pairs if random_tasks.answer(grammar, x.command) != x.actions]
    assert list(verdict.fit.unexplained) == missed
    assert mirage.parse_grammar(str(grammar)) == grammar
    assert not start or set(start.schemas) <= set(grammar.schemas)
    assert str(verdict.fit) in str(verdict)
    assert verdict.refusal(min_fit=1) or not missed
    for pair in pairs[:10]:
        command = (*pair.command, *rng.choice(pairs).command[-2:])
        assert not verdict.doubts(command) or random_tasks.answer(grammar, command) is not None
