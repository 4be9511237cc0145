"""Mirage's side of each measurement."""

import functools
import subprocess
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mirage_jax as mirage
from benchmarks import languages, workloads
from benchmarks.workloads import SCAN_GRAMMAR, Case
from mirage_jax.data import scan
from mirage_jax.experiments.throughput import Training
from mirage_jax.inference import anonymize
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import devices, placements, train_step

backend = jax.default_backend


def _useful_flops(config: mirage.TrainConfig, rows: Batch) -> float:
    """The multiply-adds that an example needs, forward and back, times two.

    Not counted: padding, masked attention, one-hot products and the optimizer. Only the first layer
    sees the grammar, which therefore needs only that layer's keys and values.
    """
    model, example_GN = config.model, np.asarray(rows.inputs.example)
    slots_G = np.asarray(rows.grammar != vocab.PAD).any(-1).sum(-1)
    offset_NN = np.arange(example_GN.shape[1]) - np.arange(example_GN.shape[1])[:, None]
    same_GNN = (example_GN[:, :, None] == example_GN[:, None]) & (example_GN[:, None] >= 0)
    near_GNN, written = (
        same_GNN & (abs(offset_NN) <= model.window),
        np.s_[:, : config.output_tokens],
    )
    tokens_G = (example_GN >= 0).sum(-1) + (example_GN >= 0)[written].sum(-1)
    pairs = near_GNN.sum() + near_GNN[written].sum() + (near_GNN & (offset_NN <= 0))[written].sum()
    square = model.width**2
    products = tokens_G.sum() * (12 * square * model.layers + model.width * model.vocab_size)
    products += 2 * square * slots_G.sum()
    products += 2 * model.width * (pairs * model.layers + slots_G @ tokens_G)
    return float(6 * products / (len(slots_G) * config.sampler.inputs_per_grammar))


def _training(config: mirage.TrainConfig, **facts: Any) -> Case:
    dispatch, weights = Training(config), jax.tree.leaves(init_params(config.model, 0))

    def run() -> float:
        assert np.isfinite(dispatch()).all()
        return config.steps_per_dispatch * config.batch_size * config.sampler.inputs_per_grammar

    return Case(run, facts | {"parameters": sum(x.size for x in weights)})


def train() -> Case:
    config = workloads.sized(workloads.WIDE)
    sample = MetaTask(config).held_out()
    examples = len(sample.grammar) * config.sampler.inputs_per_grammar
    length = round(int((sample.inputs.example >= 0).sum()) / examples, 2)
    flops = _useful_flops(config, sample)
    return _training(config, flops_per_example=flops, tokens_per_input=length)


def train_base() -> Case:
    """Its fact `loss` is that of the shipped weights on the first batch, with its targets moved."""
    config = workloads.sized(workloads.BASE)
    batch = workloads.moved_targets(next(mirage.sample_batches(config)))
    loss = jax.jit(train_step.summed_loss, static_argnums=(0, 4))
    weighted = batch, MetaTask(config).weights(batch), config.output_tokens
    return _training(
        config, loss=float(loss(Transformer(config.model), _model().params, *weighted))
    )


def train_flat() -> Case:
    return _training(workloads.FLAT)


def sampling() -> Case:
    """The step's data alone. Its tokens are summed, so that none of the work can be dropped."""
    config, steps = workloads.sized(workloads.WIDE), 100
    task = MetaTask(config)

    @jax.pmap
    def make(row_G: jax.Array) -> jax.Array:
        def one(state: Any, step: jax.Array) -> tuple[Any, Any]:
            key = jax.random.fold_in(jax.random.key(0), step)
            state, batch = task.batch(state, key, step, row_G)
            return state, sum(x.sum() for x in (*jax.tree.leaves(batch), task.weights(batch)))

        return jax.lax.scan(one, task.init(), jnp.arange(steps))[1]

    def run() -> float:
        make(placements.local_rows(config)).block_until_ready()
        return steps * config.batch_size * config.sampler.inputs_per_grammar

    return Case(run)


def matmuls() -> Case:
    """FLOPs of a block's four products and their eight gradients, at the step's shapes and type."""
    config, repeats = workloads.sized(workloads.WIDE), 200
    count, width = jax.device_count(), config.model.width
    tokens = (config.microbatch or config.batch_size // count) * config.sampler.row_length
    shapes = [(width, 3 * width), (width, width), (width, 4 * width), (4 * width, width)]
    rng, dtype = np.random.default_rng(0), devices.training_network(config).dtype

    def orthogonal(*shape: int) -> jax.Array:
        matrix = np.linalg.qr(rng.normal(size=(max(shape), min(shape))))[0]
        return jnp.asarray([matrix if matrix.shape == shape else matrix.T] * count, dtype)

    operands = [(orthogonal(tokens, m), orthogonal(m, n), orthogonal(tokens, n)) for m, n in shapes]

    def to_kernel(x: jax.Array, g: jax.Array) -> jax.Array:
        """A kernel's gradient, with the narrow side first, which is the faster on a CPU."""
        return x.T @ g if x.shape[1] <= g.shape[1] else g.T @ x

    @jax.pmap
    def multiply(operands: Any) -> Any:
        def once(_: int, carry: Any) -> Any:
            # The barrier ties the operands to the loop, so that no product is hoisted out of it.
            operands, _ = jax.lax.optimization_barrier(carry)
            return operands, [(x @ w, g @ w.T, to_kernel(x, g)) for x, w, g in operands]

        empty = [(g, x, jnp.zeros_like(to_kernel(x, g))) for x, _, g in operands]
        return jax.lax.fori_loop(0, repeats, once, (operands, empty))[1]

    def run() -> float:
        jax.block_until_ready(multiply(operands))
        return count * repeats * sum(6 * tokens * m * n for m, n in shapes)

    return Case(run)


@functools.cache
def _model() -> mirage.Model:
    return mirage.load()


def decode() -> Case:
    states, decoder = workloads.scan_states(), _model().decoder
    facts = {"states": len(states[2]), "answers": workloads.fingerprint(decoder(*states).tokens)}
    return Case(lambda: len(decoder(*states).tokens) and len(states[2]), facts)


def decode_chains(states: int, length: int) -> Case:
    """Tokens of `states` inputs of about `length` tokens."""
    grammar_ST = anonymize.grammar_tokens(workloads.SCAN_SLOTS.table, _model().config)
    state = mirage.State.start(SCAN_GRAMMAR, " and ".join(["walk twice"] * (length // 3)))
    inputs = anonymize.input_tokens([workloads.SCAN_SLOTS.numbers(state.shape)] * states)
    return Case(lambda: len(_model().decoder(grammar_ST, *inputs).tokens))


def loop(language: str, merge: bool = True) -> Case:
    """The whole loop with its check on. `host_share` is its share of time outside decoding."""
    grammar, pairs = languages.load(language)
    model = mirage.Model(_model().config, _model().params)
    decoder, decoding, facts = model.decoder, [], {}

    def timed_decoder(*inputs: np.ndarray) -> Decoded:
        started = time.perf_counter()
        decoded = decoder(*inputs)
        decoding.append(time.perf_counter() - started)
        return decoded

    def solve(commands: list[str]) -> list[Any]:
        decoding.clear()
        started = time.perf_counter()
        outputs = [solution.output for solution in model.solve(grammar, commands, merge=merge)]
        facts["host_share"] = 1 - sum(decoding) / (time.perf_counter() - started)
        return outputs

    model.decoder = timed_decoder
    return Case(workloads.answering(pairs, solve).run, facts)


def stepper(language: str) -> Case:
    grammar, pairs = languages.load(language)
    return workloads.answering(pairs, lambda texts: [mirage.interpret(grammar, x) for x in texts])


def probe(distinct: bool) -> Case:
    """The attention and the labels of 2,000 states of up to 15 tokens.

    They are SCAN's commands, of which many look alike to the network, or all `distinct` to it.
    """
    pairs = mirage.sample_pairs(SCAN_GRAMMAR, 8000, depth=4) if distinct else scan.all_pairs()
    states = [mirage.State.start(SCAN_GRAMMAR, pair.command) for pair in pairs]
    short = {state.shape: state for state in states if len(state.shape) < 16}
    chosen = (list(short.values()) if distinct else states[::10])[:2000]
    assert len(chosen) == 2000
    return Case(lambda: len(_model().probe_many(chosen, "attention").states))


def one_command() -> Case:
    command = ["jump around right twice after walk left"]
    return Case(lambda: sum(len(_model().solve(SCAN_GRAMMAR, command)) for _ in range(50)))


def _process(*arguments: str) -> Case:
    """A new Python, from its start to its exit. The warm-up fills the compilation cache."""

    def run() -> float:
        command = [sys.executable, *arguments]
        subprocess.run(command, cwd=languages.ROOT, check=True, capture_output=True)
        return 1

    return Case(run)


def start_solve() -> Case:
    grammar = languages.GRAMMARS / "scan.grammar"
    return _process("-m", "launch.cli", "solve", f"--grammar={grammar}", "jump around right twice")


def start_jax() -> Case:
    return _process("-c", "import jax; jax.devices()")
