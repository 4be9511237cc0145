"""What would run on a GPU or a TPU. Programs are only lowered, so no such device is needed."""

import functools
import re

import jax
import numpy as np
import pytest
from jax._src.cudnn import fused_attention_stablehlo

import mirage_jax as mirage
from mirage_jax.system1 import backend
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network import attention, decoder
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import devices, optimizer, placements, train_step

GRAMMAR_ST = np.ones((vocab.SLOTS, 10), np.int32)
ROWS = mirage.Batch(GRAMMAR_ST[None], *[mirage.Packed(*np.ones((2, 1, 6), np.int32))] * 2)


@pytest.fixture
def pretend(monkeypatch):
    """Makes the product choose as it would on a backend, and cuDNN claim to be there."""

    def use(name):
        monkeypatch.setattr(jax, "default_backend", lambda: name)
        monkeypatch.setattr(devices, "gradients_agree", lambda *_: True)
        monkeypatch.setattr(fused_attention_stablehlo, "check_cudnn_version", lambda: 91100)

    return use


def lowered(program, arguments, *platforms):
    text = program.trace(*arguments).lower(lowering_platforms=platforms).as_text()
    assert "callback" not in text
    return text


def fitted(name, **settings):
    config = mirage.preset(name, layers=1, **settings)
    return config.replace(**devices.hardware_settings(config))


@functools.cache
def lowered_dispatch(config, platform):
    task = MetaTask(config)
    network = devices.with_cudnn(devices.training_network(config), config, lambda: ROWS)
    dispatch = train_step.make_dispatch(network, config, task)
    arguments = train_step.init_state(config, task), placements.local_rows(config), np.int32(1)
    return lowered(jax.jit(dispatch), arguments, platform)


def test_a_gpus_step_attends_in_blocks_and_gathers_nothing(pretend):
    pretend("gpu")
    config = fitted("accelerator")
    text = lowered_dispatch(config, "cuda")
    # Seven blocks of 16 queries, each with the grammar's 16 keys and 32 of the row.
    assert re.search(rf"dot_general.*bf16.*-> tensor<{config.batch_size}x4x7x16x48xf32>", text)
    assert "x112x112x" not in text
    assert not re.search(r"stablehlo\.(gather|scatter)", text)


def test_the_papers_step_calls_cudnn_and_gathers_nothing(pretend):
    pretend("gpu")
    text = lowered_dispatch(fitted("paper"), "cuda")
    assert "bf16" in text
    assert re.search(r"__cudnn\$fmha\w*Backward", text)
    assert "stablehlo.gather" not in text


def test_a_tpus_step_lowers_in_bfloat16(pretend):
    pretend("tpu")
    text = lowered_dispatch(fitted("accelerator"), "tpu")
    assert "bf16" in text
    assert "__cudnn" not in text


def test_many_seeds_lower_for_a_gpu_to_as_many_products_as_one_and_to_no_gather(pretend):
    pretend("gpu")
    config = fitted("accelerator")
    task, mesh = MetaTask(config), jax.sharding.Mesh(jax.devices(), "runs")
    state = train_step.init_state(config, task)
    states = jax.tree.map(lambda x: jax.ShapeDtypeStruct((32, *x.shape), x.dtype), state)
    network = devices.training_network(config)
    dispatch = train_step.make_dispatch_of_seeds(network, config, task, mesh)
    text = lowered(dispatch, (states, np.arange(config.batch_size), np.int32(1)), "cuda")
    assert "tensor<32x" in text
    assert text.count("dot_general") == lowered_dispatch(config, "cuda").count("dot_general")
    assert not re.search(r"stablehlo\.(gather|scatter)", text)


def test_only_a_gpu_gets_options_and_a_long_run_keeps_its_fastest_kernels(pretend):
    short, long = mirage.preset("base", steps=5_000), mirage.preset("base", steps=40_000)
    for name, options in (("cpu", {}), ("tpu", {}), ("gpu", {"xla_gpu_enable_triton_gemm": False})):
        pretend(name)
        assert backend.compiler_options() == devices.step_options(short) == options
        assert devices.step_options(long) == {}


def test_the_trial_of_cudnn_notices_a_wrong_gradient():
    plain = Transformer(mirage.preset("paper", width=8, layers=1, initial_weights="random").model)
    tokens = np.random.default_rng(0).integers(1, vocab.CORE_SIZE, (3, 1, 6))
    rows = [mirage.Packed(x, np.zeros_like(x)) for x in tokens[1:]]
    batch = mirage.Batch(tokens[0][None], *rows)

    def without_gradient(kind, layer, x):
        return jax.lax.stop_gradient(x) if kind == "keys" else x

    assert devices.gradients_agree(plain, plain.clone(one_pass=True), batch)
    assert not devices.gradients_agree(plain, plain.clone(tap=without_gradient), batch)


@pytest.mark.parametrize(("kind", "platform"), [("gpu", "cuda"), ("tpu", "tpu")])
def test_float32_training_asks_an_accelerator_for_exact_products(pretend, kind, platform):
    pretend(kind)
    text = lowered_dispatch(fitted("accelerator", precision="float32"), platform)
    products = re.findall("dot_general.*", text)
    assert any(re.search(r"(tensor<\d+x64x64xf32>).*\1.*\1", x) for x in products)  # Muon's.
    assert all("[HIGHEST, HIGHEST]" in line and "bf16" not in line for line in products)


def recipe(config):
    return config.batch_size, config.steps, config.muon_rate


@pytest.mark.parametrize(("count", "batch_size"), [(1, 48), (4, 48), (32, 64)])
def test_more_devices_share_one_recipe(pretend, monkeypatch, tmp_path, count, batch_size):
    pretend("tpu")
    monkeypatch.setattr(jax, "device_count", lambda: count)
    assert recipe(mirage.configure(tmp_path)) == (batch_size, 5_000, 0.012)
    assert recipe(mirage.configure(tmp_path, "base", batch_size=32)) == (32, 40_000, 7e-3)
    assert recipe(mirage.configure(tmp_path, "paper")) == (max(8, count), 1_200, 6e-3)


def test_stacked_blocks_get_the_updates_that_they_get_apart_also_if_shared_or_padded():
    config = mirage.preset("tiny", width=8)
    params, update = init_params(config.model, 0), optimizer.make_optimizer(config)
    rng = np.random.default_rng(0)
    grads = jax.tree.map(lambda x: rng.normal(size=x.shape).astype("f"), params)

    @jax.jit
    @functools.partial(jax.vmap, in_axes=(0, None), axis_name="devices")
    def each_way(_, arguments):
        ways = [optimizer.make_optimizer(config, *x) for x in ((), ("devices",), (None, True))]
        together = [way.update(*optimizer.stacked(arguments)) for way in ways]
        return update.update(*arguments), optimizer.unstacked(together, config.model.blocks)

    apart, together = each_way(np.arange(2), (grads, jax.jit(update.init)(params), params))
    close = functools.partial(np.testing.assert_allclose, rtol=1e-3, atol=1e-8)
    for result in together:
        jax.tree.map(close, apart, result)


@pytest.mark.parametrize(("queries", "keys"), [(4, 6), (3, 6), (4, 5)])
def test_cudnn_is_never_given_an_odd_length(pretend, queries, keys):
    pretend("gpu")

    def total(query, key):
        view = attention.grammar_view(np.ones((1, keys), bool))
        return attention.attend(query, [(key, key)], [view], None, fused=True)[0].sum()

    arguments = [jax.ShapeDtypeStruct((1, 2, n, 8), jax.numpy.bfloat16) for n in (queries, keys)]
    text = lowered(jax.jit(jax.grad(total)), arguments, "cuda")
    assert ("__cudnn" in text) == ((queries, keys) == (4, 6))


def decoder_calls(name, sizes):
    """The decoder's program, and the arguments with which it is called on inputs of these sizes."""
    config, calls = mirage.preset(name, layers=1).model, []
    decode = decoder.Decoder(config, init_params(config, 0), full_decoding=True)

    def record(*arguments):
        calls.append(arguments)
        return jax.device_put(arguments[-1])

    program, decode._greedy = decode._greedy, record
    decode(GRAMMAR_ST, np.ones(sum(sizes), np.int32), np.array(sizes))
    return program, calls


@pytest.mark.parametrize("name", ["base", "paper"])
def test_the_decoder_lowers_with_products_in_float32(pretend, name):
    pretend("tpu")
    program, [arguments] = decoder_calls(name, [10] * 30)
    products = re.findall("dot_general.*", lowered(program, arguments, "cuda", "tpu"))
    assert len(products) > 10
    assert all("[HIGHEST, HIGHEST]" in line and "bf16" not in line for line in products)


@pytest.mark.parametrize("name", ["base", "paper"])
@pytest.mark.parametrize(("tokens", "call_size"), [(32, 64), (304, 16384), (200_000, 16384)])
def test_an_accelerator_compiles_only_a_small_and_a_large_call(pretend, name, tokens, call_size):
    pretend("tpu")
    calls = decoder_calls(name, [16] * (tokens // 16))[1]
    assert {inputs.tokens.size for *_, inputs in calls} == {call_size}


def test_an_unused_gpu_is_warned_of(monkeypatch, caplog):
    monkeypatch.setattr(backend, "_has_nvidia_gpu", lambda: True)
    monkeypatch.setattr(backend, "on_accelerator", lambda: False)
    backend.announce()
    assert "JAX runs on the CPU" in caplog.text
