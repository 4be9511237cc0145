"""Mirage's side of each measurement."""

import functools
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mirage_jax as mirage
from benchmarks import workloads
from benchmarks.workloads import SCAN_GRAMMAR, Case
from mirage_jax.data import scan
from mirage_jax.inference import anonymize
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.training import devices, train_step


def _useful_flops(config: mirage.TrainConfig, rows: Batch) -> float:
    """The multiply-adds that an example needs, forward and back, times two.

    Not counted: padding, masked attention, one-hot products, the optimizer, and what the last
    layer would compute for the grammar beyond its keys and values.
    """
    model, example_GN = config.model, np.asarray(rows.inputs.example)
    slots_G = np.asarray(rows.grammar != vocab.PAD).any(-1).sum(-1)
    tokens_G = (example_GN >= 0).sum(-1)
    offset_NN = np.arange(example_GN.shape[1]) - np.arange(example_GN.shape[1])[:, None]
    same_GNN = (example_GN[:, :, None] == example_GN[:, None]) & (example_GN[:, None] >= 0)
    near_GNN = same_GNN & (abs(offset_NN) <= model.window)
    pairs = 2 * near_GNN.sum() + (near_GNN & (offset_NN <= 0)).sum() + 2 * slots_G @ tokens_G
    square = model.width**2
    products = 2 * tokens_G.sum() * (12 * square * model.layers + model.width * model.vocab_size)
    products += slots_G.sum() * square * (12 * (model.layers - 1) + 2)
    products += 2 * model.width * (pairs * model.layers + slots_G @ slots_G * (model.layers - 1))
    return float(6 * products / (len(slots_G) * config.sampler.inputs_per_grammar))


def _training(config: mirage.TrainConfig, describe: bool = False) -> Case:
    task = MetaTask(config)
    start = train_step.init_state(config, task)
    facts: dict[str, Any] = {"parameters": sum(x.size for x in jax.tree.leaves(start.params))}
    state, rows = train_step.replicate(start), train_step.local_rows(config)
    dispatch = train_step.make_dispatch(devices.training_network(config), config, task)
    if describe:
        sample = task.held_out()
        facts["flops_per_example"] = _useful_flops(config, sample)
        examples = len(sample.grammar) * config.sampler.inputs_per_grammar
        facts["tokens_per_input"] = round(int((sample.inputs.example >= 0).sum()) / examples, 2)

    def run() -> float:
        nonlocal state
        state, losses = dispatch(state, rows, np.int32(config.steps))
        assert np.isfinite(losses).all()
        return config.steps_per_dispatch * config.batch_size * config.sampler.inputs_per_grammar

    return Case(run, facts)


def train() -> Case:
    return _training(workloads.sized(workloads.WIDE), describe=True)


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
        make(train_step.local_rows(config)).block_until_ready()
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


def _loop(grammar: mirage.Grammar, pairs: Sequence[mirage.Pair], merge: bool = True) -> Case:
    """The whole loop with its check on. `host_share` is its share of time outside decoding."""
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


def loop(merge: bool) -> Case:
    return _loop(SCAN_GRAMMAR, scan.all_pairs(), merge)


def loop_pcfg_set() -> Case:
    commands, targets = (workloads.PCFG_SET / f"pcfgset/test.{side}.gz" for side in ("src", "tgt"))
    pairs = mirage.read_pairs(commands, targets=targets)
    return _loop(mirage.read_grammar(workloads.GRAMMARS / "pcfg_set.grammar"), pairs)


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
        subprocess.run(command, cwd=workloads.ROOT, check=True, capture_output=True)
        return 1

    return Case(run)


def start_solve() -> Case:
    grammar = workloads.GRAMMARS / "scan.grammar"
    return _process("-m", "launch.cli", "solve", f"--grammar={grammar}", "jump around right twice")


def start_jax() -> Case:
    return _process("-c", "import jax; jax.devices()")
