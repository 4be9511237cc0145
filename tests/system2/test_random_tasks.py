"""Whatever the pairs, the miner gives a grammar and a verdict that the stepper bears out."""

import os
import random

import pytest

import mirage_jax as mirage
from mirage_jax.system2.search import loop, tuning
from tests.system2 import random_tasks

SEEDS = range(int(os.environ.get("MIRAGE_RANDOM_TASKS", "25")))


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    """Every stage of the search still runs, but gives up sooner."""
    monkeypatch.setattr(loop, "MOST_WORK", 6e4)
    for name, value in {"SLICE": 3e3, "START": 1e4, "STEPS": 4, "PATIENCE": 2}.items():
        monkeypatch.setattr(tuning, name, value)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_task_ends_in_a_verdict(seed):
    rng = random.Random(seed)
    pairs, start = random_tasks.task(rng)
    verdict = mirage.induce_with_verdict(pairs, seed=seed, start_from=start)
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
