import mirage_jax as mirage
from mirage_jax.model import Model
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
