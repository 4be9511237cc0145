import pickle

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.inference import anonymize, step_scores
from mirage_jax.system1.network import accuracy

GRAMMAR = mirage.parse_grammar("""
    a -> A
    ( $1 ) -> $1
    @3 $1 ! -> $1
    @2 $1 $2 mix $3 -> $1 $2 $3
    @1 $1 + $2 -> $1 $2
    @1 $1 - $2 -> $2 $1
""")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("a", (1, 0, False, False)),
        ("a ! !", (3, 1, False, False)),
        ("a + a - a", (5, 2, True, False)),
        ("a + a ! - a", (6, 2, False, False)),
        ("a a mix a a mix a", (7, 3, True, False)),
        ("a a mix a a a mix a", (8, 3, False, False)),
        ("( a )", (3, 1, False, True)),
    ],
)
def test_an_input_is_described_by_its_length_arity_ties_and_brackets(command, expected):
    shape = mirage.State.start(GRAMMAR, command).shape
    slots = anonymize.assign_slots(GRAMMAR.lexicon.keywords)
    tokens, _ = anonymize.input_tokens([slots.numbers(shape)])
    assert step_scores.traits(anonymize.grammar_arrays(slots.table), tokens[:-1]) == expected


def test_the_breakdown_shows_where_a_network_fails(monkeypatch):
    def fails_on_long_inputs(network, weights, batch):
        sizes = np.concatenate([np.bincount(row[row >= 0]) for row in batch.inputs.example])
        return [accuracy.Score(sizes - 1 <= 5, 0.0)]

    monkeypatch.setattr(accuracy, "score_each", fails_on_long_inputs)
    [score] = mirage.score_checkpoints("base", grammars=16).values()
    assert all(x.accuracy == (length <= 5) for length, x in score.by_length.items())
    assert 0 < score.correct < score.total
    assert list(score.by_brackets) == list(score.by_ties) == [False, True]
    for parts in (score.by_length, score.by_arity, score.by_ties, score.by_brackets):
        assert tuple(np.sum(list(parts.values()), axis=0)) == score
    assert pickle.loads(pickle.dumps(score)).by_arity == score.by_arity
    assert repr(score) == "StepScore(correct={}, total={})".format(*score)
