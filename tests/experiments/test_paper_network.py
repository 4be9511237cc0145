"""The paper's own System 1, through algorithm 1."""

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.experiments import ablations
from mirage_jax.system1.network.initializers import init_params


@pytest.fixture(scope="module")
def paper():
    return mirage.load("paper")


def test_the_shipped_weights_reach_the_papers_best_figure(paper, scan_grammar, public_data):
    """Every split's test set is a part of SCAN, so its commands are solved only once."""
    splits = [mirage.load_split(name, public_data / "scan") for name in scan.PAPER_SPLITS]
    score = mirage.evaluate(paper, scan_grammar, scan.all_pairs())
    right = {x.pair.command: x.output for x in score.predictions if x.fault is None}
    for split in splits:
        correct = sum(right.get(pair.command) == pair.actions for pair in split.test)
        assert correct >= 0.9965 * len(split.test), split.name


def test_untrained_weights_solve_at_most_one_percent(paper, scan_grammar):
    untrained = mirage.Model(paper.config, init_params(paper.config, seed=0))
    assert mirage.evaluate(untrained, scan_grammar, scan.all_pairs()[::199]).accuracy <= 0.01


def test_the_network_needs_the_priorities_in_its_context(paper, scan_grammar):
    pairs = scan.all_pairs()[::50]
    blanked = ablations.ablate_model("blank_priorities", paper)
    assert mirage.evaluate(paper, scan_grammar, pairs).accuracy > 0.99
    assert mirage.evaluate(blanked, scan_grammar, pairs).accuracy < 0.9


def test_paper_deep_waits_for_a_modifier_of_higher_priority_on_the_right():
    """Two-deep inputs never show that, so `paper` applies the first `+` too early."""
    rules = ["a -> A", "@3 $1 * $2 -> $1 $2 M", "@2 $1 + $2 -> $1 $2 P", "@1 $1 ; $2 -> $1 $2 S"]
    grammar = mirage.parse_grammar("\n".join(rules))
    commands = ["a + a * a ; a", "a ; a + a * a * a + a ; a * a"]
    solutions = mirage.load("paper_deep").solve(grammar, commands, check=False)
    assert [x.output for x in solutions] == [mirage.interpret(grammar, x) for x in commands]
