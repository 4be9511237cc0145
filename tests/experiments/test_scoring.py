import pytest

import mirage_jax as mirage
from mirage_jax.experiments import ablations, seq2seq
from mirage_jax.inference.model import Model
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.initializers import init_params

TEST = [("walk twice", "I_WALK I_WALK"), ("run twice", "I_RUN"), ("fly", "I_FLY"), ("run", "I_RUN")]


def test_each_miss_is_blamed_on_the_grammar_or_the_network(model, scan_grammar):
    score = mirage.evaluate(model, scan_grammar, TEST, train=TEST[:1])
    assert [p.fault for p in score.predictions] == [None, "grammar", "grammar", None]
    assert (score.correct, score.total, score.overlap) == (2, 4, 1)
    assert score.by_command_length == {1: (1, 2), 2: (1, 2)}
    assert score.by_output_length == {1: (1, 3), 2: (1, 1)}
    config = mirage.preset("tiny").model
    untrained = mirage.evaluate(Model(config, init_params(config, 0)), scan_grammar, TEST)
    assert untrained.faults == {"grammar": 2, "network": 1}


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("none", "W R R"),
        ("no_priorities", "W R W R"),
        ("corrupt_schemas", "R R R W"),
        ("one_step", ""),
    ],
)
def test_ablations_change_the_answer_as_described(model, name, output):
    grammar = mirage.parse_grammar("w -> W\nr -> R\n@2 $1 x -> $1 $1\n@1 $1 and $2 -> $1 $2")
    grammar, max_steps = ablations.ablate(name, grammar)
    [solution] = model.solve(grammar, ["w and r x"], max_steps=max_steps)
    assert " ".join(solution.output or ()) == output


def test_baseline_rows_hold_every_test_pair_once(scan_grammar):
    split = mirage.load_split("length")
    _, rows = seq2seq.baseline_rows(split.train[:9], split.test, scan_grammar)
    assert (rows.targets.tokens == vocab.EOS).sum() == len(split.test)
    assert (rows.targets.tokens >= vocab.CORE_SIZE).sum() == sum(len(p.actions) for p in split.test)
