import dataclasses

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import param_shapes

# A flat grammar has offset biases of its own, so the first pass alone uses all that a block has.
LOOPED = mirage.preset("paper", width=8, layers=2, heads=2, looped=True).model
PLAIN = dataclasses.replace(LOOPED, looped=False)


def unrolled(params):
    """The weights of a plain network whose blocks are copies of a looped network's."""
    block = params["blocks_0"]
    biases = enumerate(block["offset_bias"])
    return params | {f"blocks_{i}": block | {"offset_bias": bias} for i, bias in biases}


def test_a_looped_network_computes_what_copies_of_its_block_do():
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape).astype("f"), param_shapes(LOOPED))
    grammar_GST = rng.integers(1, vocab.CORE_SIZE, (1, 1, 6))

    def last_residual(config, params):
        seen = {}
        network = Transformer(config, tap=lambda kind, layer, x: seen.setdefault((kind, layer), x))
        network.apply({"params": params}, grammar_GST, method="read_grammar")
        return seen["residual", config.layers]

    assert [name for name in params if name.startswith("blocks")] == ["blocks_0"]
    both = jax.jit(lambda x: (last_residual(LOOPED, x), last_residual(PLAIN, unrolled(x))))
    np.testing.assert_allclose(*both(params), atol=1e-5)


def test_each_pass_starts_with_the_biases_of_the_layer_that_it_replaces():
    looped, plain = unrolled(init_params(LOOPED, seed=0)), init_params(PLAIN, seed=0)
    assert jax.tree.all(jax.tree.map(np.array_equal, looped["blocks_0"], plain["blocks_0"]))
    assert np.array_equal(looped["blocks_1"]["offset_bias"], plain["blocks_1"]["offset_bias"])
    assert not np.array_equal(plain["blocks_0"]["offset_bias"], plain["blocks_1"]["offset_bias"])


@pytest.mark.parametrize("settings", [{"initial_weights": "random"}, {"offset_reach": 0}])
def test_other_looped_networks_get_weights_of_their_shapes(settings):
    config = dataclasses.replace(LOOPED, **settings)
    shapes = (jax.tree.map(np.shape, x) for x in (init_params(config, 0), param_shapes(config)))
    assert next(shapes) == next(shapes)
