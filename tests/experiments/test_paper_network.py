"""The paper's own System 1, through algorithm 1."""

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.experiments import ablations
from mirage_jax.system1.network.initializers import init_params


@pytest.fixture(scope="module")
def paper():
    return mirage.load("paper")


@pytest.mark.parametrize("name", scan.PAPER_SPLITS)
def test_the_shipped_weights_reach_the_papers_best_figure(paper, public_data, name):
    split = mirage.load_split(name, public_data / "scan")
    assert mirage.evaluate(paper, mirage.induce(split.train), split.test).accuracy >= 0.9965


def test_untrained_weights_solve_at_most_one_percent(paper, scan_grammar):
    untrained = mirage.Model(paper.config, init_params(paper.config, seed=0))
    assert mirage.evaluate(untrained, scan_grammar, scan.all_pairs()).accuracy <= 0.01


def test_with_blanked_priorities_their_order_changes_no_answer(paper):
    tight = mirage.parse_grammar("w -> W\nr -> R\n@2 $1 x -> $1 $1\n@1 $1 and $2 -> $1 $2")
    loose = tight.with_priority("x", 0)

    def answers(model):
        return [model.solve(g, "w and r x", check=False)[0].output for g in (tight, loose)]

    assert answers(paper) == [("W", "R", "R"), ("W", "R", "W", "R")]
    assert len(set(answers(ablations.ablate_model("blank_priorities", paper)))) == 1
