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


def test_the_network_needs_the_priorities_in_its_context(paper, scan_grammar):
    pairs = scan.all_pairs()[::50]
    blanked = ablations.ablate_model("blank_priorities", paper)
    assert mirage.evaluate(paper, scan_grammar, pairs).accuracy > 0.99
    assert mirage.evaluate(blanked, scan_grammar, pairs).accuracy < 0.9
