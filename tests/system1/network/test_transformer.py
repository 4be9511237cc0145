import functools

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch, Packed
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network import decoder
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import param_shapes
from mirage_jax.system1.training import train_step

SIZES = np.array([5, 21, 2, 4])


@pytest.fixture(autouse=True)
def exact_products():
    with jax.default_matmul_precision("highest"):
        yield


@pytest.fixture(scope="module", params=["base", "paper"])
def setup(request):
    """A small network with noisy weights, so that every path matters, and one packed row."""
    config = mirage.preset(request.param, width=16, layers=2, heads=2).model
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape).astype("f"), param_shapes(config))
    example = np.repeat(np.arange(len(SIZES)), SIZES)[None]
    inputs, targets = (Packed(rng.integers(1, vocab.CORE_SIZE, (1, 32)), example) for _ in range(2))
    batch = Batch(rng.integers(0, vocab.CORE_SIZE, (1, 3, 10)), inputs, targets)
    return (
        config,
        params,
        batch,
        jax.jit(functools.partial(Transformer(config).apply, {"params": params})),
    )


def test_an_output_never_depends_on_a_later_token(setup):
    _, _, batch, apply = setup
    inputs, before = apply(batch)
    for t in (5, 15, 16, 24):
        tokens = batch.targets.tokens.copy()
        tokens[0, t:] = tokens[0, t:] % 70 + 1
        same_inputs, after = apply(batch._replace(targets=batch.targets._replace(tokens=tokens)))
        assert np.array_equal(inputs, same_inputs)
        assert np.array_equal(before[0, : t + 1], after[0, : t + 1])
        assert not np.allclose(before[0, t + 1], after[0, t + 1])


def test_a_packed_example_gets_the_logits_that_it_gets_alone(setup):
    _, _, batch, apply = setup
    alone = Batch(batch.grammar, *jax.tree.map(lambda x: x[:, 5:26], batch[1:]))
    np.testing.assert_allclose(apply(alone)[1], apply(batch)[1][:, 5:26], atol=1e-3)


@functools.cache
def logits_and_gradients(name, output_tokens, **form):
    config = mirage.preset(name, width=16, layers=2, heads=2, window=2 * (name == "base")).model
    rng, network = np.random.default_rng(0), Transformer(config, **form)
    params = jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape).astype("f"), param_shapes(config))
    example = np.array([np.repeat([0, 1, 2, -1], SIZES), np.zeros(32, int)])
    inputs, targets = (Packed(rng.integers(1, vocab.CORE_SIZE, (2, 32)), example) for _ in range(2))
    grammar = rng.integers(1, vocab.CORE_SIZE, (2, 3, 10))
    grammar[0, 2] = vocab.PAD

    def results(params):
        gradients = functools.partial(jax.grad(train_step.summed_loss, 1), network, params)
        shared = network.apply({"params": params}, Batch(grammar[:1], inputs, targets))
        return shared, gradients(Batch(grammar, inputs, targets), example >= 0, output_tokens)

    return jax.jit(results)(params)


@pytest.mark.parametrize(
    ("name", "output_tokens", "form"),
    [
        ("base", 16, {"windows": "bands"}),
        ("base", 16, {"one_pass": True}),
        ("base", 12, {"one_pass": True}),  # The output does not divide into blocks.
        ("paper", 0, {"one_pass": True}),
    ],
)
def test_every_form_gives_the_logits_and_the_gradients_of_three_passes(name, output_tokens, form):
    ours, theirs = (logits_and_gradients(name, output_tokens, **x) for x in ({}, form))
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=3e-3, rtol=1e-4), ours, theirs)


def test_the_start_of_a_row_gets_the_logits_that_it_gets_in_the_whole_row(setup):
    config, _, batch, apply = setup
    start = batch._replace(targets=jax.tree.map(lambda x: x[:, :16], batch.targets))
    kept = 16 - config.window if config.window else SIZES[0]
    np.testing.assert_allclose(apply(start)[1][:, :kept], apply(batch)[1][:, :kept], atol=1e-3)


def plain_causal_pass(config, params, tokens, parts, positions):
    """A textbook decoder over one sequence, in NumPy, with a single lower-triangular mask."""

    def norm(x):
        return x / np.sqrt((x**2).mean(-1, keepdims=True) + 1e-6)

    visible = np.tri(len(tokens), dtype=bool) & ((tokens != vocab.PAD) | (parts > 0))
    offset = (positions - positions[:, None]).clip(-config.reach, config.reach) + config.reach
    far = (parts == 0) & (parts[:, None] > 0)
    x = params["embedding"][tokens] + params["part_embedding"][parts]
    for block in (params[f"blocks_{i}"] for i in range(config.layers)):
        qkv = norm(x) @ block["qkv"]["kernel"]
        query, key, value = qkv.reshape(len(x), 3, config.heads, -1).transpose(1, 2, 0, 3)
        bias = 3 * block["offset_bias"][parts[:, None], parts, :, offset].transpose(2, 0, 1)
        score = query @ key.swapaxes(1, 2) / np.sqrt(key.shape[-1]) + np.where(far, 0, bias)
        weight = np.exp(score - score.max()) * visible
        mixed = weight @ value / weight.sum(-1, keepdims=True)
        x = x + mixed.swapaxes(0, 1).reshape(x.shape) @ block["out"]["kernel"]
        x = x + np.maximum(norm(x) @ block["up"]["kernel"], 0) ** 2 @ block["down"]["kernel"]
    return (norm(x) * params["gain"]) @ params["embedding"].T


@pytest.fixture(scope="module")
def paper_rows():
    return jax.device_get(MetaTask(mirage.preset("paper")).unseen_rows(0, 4))


def test_the_papers_packed_passes_equal_one_plain_causal_pass(paper_rows):
    config = mirage.preset("paper", width=16, layers=3, heads=2)
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: rng.normal(0, 0.4, x.shape), param_shapes(config.model))
    batch = paper_rows
    packed = jax.jit(Transformer(config.model).apply)({"params": params}, batch)[1]
    for g, grammar in enumerate(batch.grammar):
        grammar = np.trim_zeros(grammar.ravel(), "b")
        assert grammar[[0, 2, -1]].tolist() == [vocab.SC_DEF, vocab.SC_PRI, vocab.SEP]
        assert batch.inputs.example[g].max() >= 2
        for k in range(batch.inputs.example[g].max() + 1):
            own = batch.inputs.example[g] == k
            output = [vocab.LP_SEP, *batch.targets.tokens[g, own][:-1]]
            pieces = (grammar, batch.inputs.tokens[g, own], output)
            parts = np.repeat(range(3), [len(piece) for piece in pieces])
            positions = np.concatenate([np.arange(len(piece)) for piece in pieces])
            plain = plain_causal_pass(
                config.model, params, np.concatenate(pieces), parts, positions
            )
            np.testing.assert_allclose(np.asarray(packed)[g, own], plain[parts == 2], atol=2e-3)


def test_skipping_empty_slots_changes_no_loss(paper_rows):
    config = mirage.preset("paper", width=16, layers=2, heads=2).model
    loss = functools.partial(train_step.summed_loss, Transformer(config), init_params(config, 0))
    whole, skipping = jax.jit(loss), jax.jit(train_step._skipping_empty_slots(loss))
    sizes = (paper_rows.grammar[:, :, 0] != vocab.PAD).sum(axis=1)
    assert min(sizes) <= 4 < max(sizes)
    for g in range(len(sizes)):
        row = jax.tree.map(lambda x, g=g: x[g, None], (paper_rows, paper_rows.inputs.example >= 0))
        assert float(skipping(*row)) == pytest.approx(float(whole(*row)), rel=2e-5)


@pytest.mark.parametrize("name", ["base", "paper"])
def test_random_initial_weights_point_nowhere(name):
    for kind, structured in (("structured", True), ("random", False)):
        params = init_params(mirage.preset(name, layers=2, width=64, initial_weights=kind).model, 0)
        query, key, _ = np.split(params["blocks_1"]["qkv"]["kernel"], 3, axis=1)
        levels = params["embedding"][vocab.PRIORITY : vocab.CORE_SIZE]
        assert np.array_equal(query, key) == structured
        assert params["blocks_1"]["offset_bias"].any() == structured
        assert (np.corrcoef(levels[:-1].ravel(), levels[1:].ravel())[0, 1] > 0.5) == structured


def test_the_compiled_decoder_equals_a_naive_greedy_loop(setup):
    config, params, batch, apply = setup
    decode = decoder.Decoder(config, params, full_decoding=True)
    decoded = decode(batch.grammar[0], batch.inputs.tokens[0], SIZES)
    tokens, log_probs = np.zeros((1, 32), int), np.zeros(32)
    for t in range(32):
        logits = apply(batch._replace(targets=batch.targets._replace(tokens=tokens)))[1][0, t]
        tokens[0, t], log_probs[t] = np.argmax(logits), jax.nn.log_softmax(logits).max()
    assert decoded.tokens.tolist() == tokens[0].tolist()
    assert len(set(tokens[0])) > 3
    np.testing.assert_allclose(decoded.log_probs, log_probs, atol=1e-3)


def test_a_step_is_verified_if_and_only_if_its_draft_is_unsure(setup, monkeypatch):
    config, params, batch, apply = setup
    inputs = batch.grammar[0], batch.inputs.tokens[0], SIZES
    full = decoder.Decoder(config, params, full_decoding=True)(*inputs).tokens
    log_probs = jax.nn.log_softmax(apply(batch)[0][0])
    least = np.minimum.reduceat(np.max(log_probs, axis=-1), np.cumsum(SIZES) - SIZES)
    monkeypatch.setattr(decoder, "SURE", np.exp(np.median(least)))
    stands = np.repeat(least > np.median(least), SIZES) & config.has_draft
    expected = np.where(stands, log_probs.argmax(-1), full)
    assert decoder.Decoder(config, params)(*inputs).tokens.tolist() == expected.tolist()
    assert (expected != full).any() == config.has_draft


def test_packing_never_splits_an_example():
    assert decoder.places(np.array([2, 2, 3, 4, 1]), 4).tolist() == [*range(7), *range(8, 13)]


@pytest.mark.parametrize("settings", [{}, {"looped": True}, {"window": 0}])
def test_the_listed_shapes_are_those_that_the_network_declares(settings):
    config = mirage.preset("tiny", **settings).model
    init = functools.partial(Transformer(config).init, method="read_grammar")
    declared = jax.eval_shape(init, jax.random.key(0), np.zeros((1, 1, 1), np.int32))
    assert declared["params"] == param_shapes(config)


def test_the_paper_preset_has_the_papers_size():
    leaves = jax.tree.leaves(param_shapes(mirage.preset("paper").model))
    assert round(sum(x.size for x in leaves) / 1e6, 2) == 1.19
