import pytest

import mirage_jax as mirage
from mirage_jax.sweeps import baseline
from mirage_jax.system1.training import loop


@pytest.fixture
def small(monkeypatch):
    config = baseline.CONFIG.replace(layers=1, width=32, batch_size=2)
    monkeypatch.setattr(baseline, "CONFIG", config)


@pytest.mark.slow
def test_each_seed_learns_its_own_pairs_in_one_program(sweep, small, monkeypatch):
    plans, train_together = [], loop.train_together
    monkeypatch.setattr(
        loop, "train_together", lambda *x, **y: plans.append(x[0]) or train_together(*x, **y)
    )
    pairs = [{"input": x, "output": f"{x} ; {x}{x}".upper(), "word": x} for x in "abcd"]
    pairs = mirage.as_pairs(pairs, group_column="word")
    given = {}

    def spy(train, commands, seed):
        given[seed] = {pair.group for pair in train}
        return commands

    def known(**settings):
        systems = ["transformer", spy]
        found = sweep(
            train=pairs, systems=systems, sizes=[2], seeds=2, transformer_steps=150, **settings
        )
        return {x["seed"]: {k for k, y in x["groups"].items() if y[0]} for x in found.cells[:2]}

    assert known(test=pairs) == given and given[0] != given[1]
    assert list(map(len, plans)) == [2]
    turned = [mirage.Pair(x.command, x.actions[::-1], group=x.group) for x in pairs]
    assert known(test=turned) == {0: set(), 1: set()}
    assert known(test=turned, unordered=";") == given


def test_a_pair_over_the_limit_fails_the_cell(sweep):
    [cell] = sweep(train=[("a", "A " * 1001)], systems=["transformer"]).cells
    assert "limit of 1,000 words" in cell["cause"]
