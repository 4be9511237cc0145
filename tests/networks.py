"""Stand-ins for the network, with which the loop is tested whatever the shipped weights do."""

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1 import backend
from mirage_jax.system1.data import step_rule, vocab
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.network.weights import param_shapes

fired = jax.jit(step_rule.fired)


def slots_of(tokens):
    return np.select(
        [tokens == vocab.EOS, tokens < vocab.MOD],
        [step_rule.OUTSIDE, step_rule.ATOM],
        tokens - vocab.MOD,
    )


def array_labels(grammar_ST, tokens):
    """The labels that System 1 is trained on, computed from the tokens that it is shown."""

    def has(token):
        return (grammar_ST == token).any(-1).astype(int)

    before_S = has(vocab.ARG) + has(vocab.ARG + 1) + step_rule.INNER * has(vocab.INNER_LEFT)
    after_S = has(vocab.ARG + 2) + has(vocab.ARG + 3) + step_rule.INNER * has(vocab.INNER_RIGHT)
    priority_S = sum(level * has(vocab.PRIORITY + level) for level in range(vocab.NUM_PRIORITIES))
    arrays = step_rule.GrammarArrays(0, 0, 0, before_S, after_S, priority_S, has(vocab.GROUP_RIGHT))
    padding = next(n for n in (2**10, 2**14, 2**18, 2**22) if n >= len(tokens)) - len(tokens)
    padded = np.pad(slots_of(tokens), (0, padding), constant_values=step_rule.OUTSIDE)
    return np.asarray(fired(arrays, padded))[: len(tokens)]


@pytest.fixture(scope="session")
def stand_in():
    """Makes a model that names the keywords marked by `rule(grammar_ST, tokens)`."""

    def make(rule=array_labels, reads_patterns=True):
        def decoder(grammar_ST, tokens, sizes):
            model.decoded += len(sizes)
            named = rule(grammar_ST, tokens) & (tokens >= vocab.MOD)
            return Decoded(tokens + named * (vocab.SC - vocab.MOD), np.zeros(len(tokens)))

        model = mirage.Model(mirage.preset("base", reads_patterns=reads_patterns).model, {})
        model.decoder, model.decoded = decoder, 0
        return model

    return make


@pytest.fixture
def exact_products():
    with jax.default_matmul_precision("highest" if backend.on_accelerator() else None):
        yield


@pytest.fixture(scope="session")
def noisy():
    """The paper's layout, small, with weights that make every path matter."""
    config = mirage.preset("paper", width=8, layers=1, heads=2).model
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype("f"), param_shapes(config))
    return mirage.Model(config, params)


@pytest.fixture(params=["model", "noisy"])
def network(request):
    return request.getfixturevalue(request.param)
