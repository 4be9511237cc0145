"""Whatever the pairs, the miner gives a grammar and a verdict that the stepper bears out."""

import os
import random

import pytest

import mirage_jax as mirage
from mirage_jax.grammar.text import file_text
from mirage_jax.system2.weights.weighing import weigh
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
    assert_sound_weights(grammar, pairs, rng)
    for command in mirage.suggest(pairs, 2, grammar=grammar):
        assert random_tasks.answer(grammar, command) is not None


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_a_random_grammar_is_revised_by_any_pairs(seed, short_searches):
    rng = random.Random(seed)
    old, pairs = random_tasks.revision(rng)
    verdict = mirage.induce_with_verdict(pairs, revise=old, seed=seed)
    assert verdict.fit.explained >= mirage.check(old, pairs).explained
    assert bool(verdict.changes) == (verdict.grammar != old)
    assert_sound_weights(verdict.grammar, pairs, rng)


def assert_sound_weights(grammar, pairs, rng):
    """Just the commands with an answer have weights, which are the same after saving."""
    saved = mirage.parse_grammar(file_text(grammar))
    for pair in pairs[:10]:
        command = (*pair.command, *rng.choice(pairs).command[-2:][: rng.randint(0, 2)])
        found = weigh(grammar, command)
        assert found == weigh(saved, command)
        assert (found and found.output) == random_tasks.answer(grammar, command)
        if found:
            assert found.output not in dict(found.alternatives)
            assert 0 < found.probability + sum(dict(found.alternatives).values()) < 1 + 1e-9
            assert found.doubts or found.probability >= 0.9
