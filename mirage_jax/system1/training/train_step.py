"""The compiled training step: data, loss, gradients and update, on every device at once."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from mirage_jax.system1 import backend
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sampler import SMALL_GRAMMAR
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.tasks import Task
from mirage_jax.system1.network.initializers import init_params
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params, param_shapes
from mirage_jax.system1.training.optimizer import make_optimizer, stacked, unstacked

AXIS = "devices"


class TrainState(NamedTuple):
    """Everything that a run carries. A step's randomness is a function of `key` and `step`."""

    step: jax.Array
    key: jax.Array
    params: Params
    optimizer: optax.OptState
    data: Any


def init_states(config: TrainConfig, task: Task, seeds: Sequence[int]) -> list[TrainState]:
    """The state of each seed before its first step, as NumPy arrays. One program makes them all."""

    def blank() -> tuple[jax.Array, optax.OptState, Any]:
        keys = jax.random.key_data(jax.vmap(jax.random.key)(np.array(seeds, np.int32)))
        zeros = optax.tree.zeros_like(param_shapes(config.model))
        return keys, make_optimizer(config).init(zeros), task.init()

    keys, optimizer, data = backend.run_once(blank)
    step: Any = np.zeros((), np.int32)
    data_for = getattr(task, "init_for", lambda _: data)
    return [
        TrainState(step, key, init_params(config.model, seed), optimizer, data_for(seed))
        for seed, key in zip(seeds, keys, strict=True)
    ]


def init_state(config: TrainConfig, task: Task) -> TrainState:
    """`init_states` for the config's own seed."""
    return init_states(config, task, [config.seed])[0]


def summed_loss(
    network: Transformer, params: Params, batch: Batch, weight_GN: jax.Array, output_tokens: int = 0
) -> jax.Array:
    """Weighted cross-entropy at the output positions, and with `input_loss` at the input's too.

    A draft learns from every target, so the output may learn from each row's `output_tokens` alone.
    """
    model, targets, length = network.config, batch.targets, weight_GN.shape[1]
    target_GNV = jax.nn.one_hot(targets.tokens, model.vocab_size)
    if model.window and model.has_draft and 0 < output_tokens < length:
        targets = jax.tree.map(lambda x: x[:, :output_tokens], targets)
        length = output_tokens - model.window
    draft_GNV, logits_GNV = network.bind({"params": params})(batch._replace(targets=targets))

    def total(logits_GNV: jax.Array) -> jax.Array:
        first = np.s_[:, : logits_GNV.shape[1]]
        return jnp.sum(
            optax.softmax_cross_entropy(logits_GNV, target_GNV[first]) * weight_GN[first]
        )

    return total(logits_GNV[:, :length]) + (total(draft_GNV) if model.input_loss else 0)


def _accumulate(function: Callable[..., Any], rows: Any, microbatch: int) -> Any:
    """Sums a function over groups of rows. On a CPU, a small group's activations stay in cache."""
    size = len(jax.tree.leaves(rows)[-1])
    microbatch = math.gcd(size, microbatch)
    if microbatch == size:
        return function(*rows)
    groups = jax.tree.map(lambda x: x.reshape(-1, microbatch, *x.shape[1:]), rows)
    shapes = jax.eval_shape(function, *jax.tree.map(lambda x: x[0], groups))

    def add(total: Any, group: Any) -> tuple[Any, None]:
        return jax.tree.map(jnp.add, total, function(*group)), None

    return jax.lax.scan(add, jax.tree.map(jnp.zeros_like, shapes), groups)[0]


def _by_grammar_size(batch: Batch, weight_GN: jax.Array) -> tuple[Batch, jax.Array]:
    """Sorts the rows, so that small grammars meet in the same microbatch."""
    order_G = jnp.argsort(jnp.sum(batch.grammar[:, :, 0] != vocab.PAD, axis=1))
    return jax.tree.map(lambda x: x[order_G], (batch, weight_GN))


def _skipping_empty_slots(function: Callable[..., Any]) -> Callable[..., Any]:
    """Spares a microbatch of small grammars its empty slots, which no token sees anyway."""

    def trimmed(batch: Batch, weight_GN: jax.Array) -> Any:
        return function(batch._replace(grammar=batch.grammar[:, :SMALL_GRAMMAR]), weight_GN)

    def either(batch: Batch, weight_GN: jax.Array) -> Any:
        small = jnp.all(batch.grammar[:, SMALL_GRAMMAR:] == vocab.PAD)
        return jax.lax.cond(small, trimmed, function, batch, weight_GN)

    return either


def _optimizer(config: TrainConfig, one_batch: bool) -> optax.GradientTransformation:
    """On a CPU, Muon is a large part of a step, so the devices share it if the layers allow."""
    devices = jax.lax.axis_size(AXIS)
    shares = not backend.on_accelerator() and devices > 1 and config.model.blocks % devices == 0
    return make_optimizer(config, AXIS if shares else None, one_batch)


def _update(
    network: Transformer, config: TrainConfig, task: Task, state: TrainState, batch: Batch
) -> tuple[TrainState, jax.Array]:
    """One update, from this device's rows of the global batch. The state is `stacked`."""
    weight_GN = task.weights(batch)
    differentiate: Callable[..., Any]
    params = unstacked(state.params, config.model.blocks)
    differentiate = functools.partial(
        jax.value_and_grad(summed_loss, 1), network, params, output_tokens=config.output_tokens
    )
    rows = (batch, weight_GN)
    # Absolute positions would move if slots were dropped, and a summed slot costs too little.
    droppable = config.model.flat_grammar and config.model.reach
    if droppable and config.sampler.small_share and config.microbatch:
        differentiate, rows = _skipping_empty_slots(differentiate), _by_grammar_size(*rows)
    loss, grads = _accumulate(differentiate, rows, config.microbatch)
    loss, grads, weight = jax.lax.psum((loss, stacked(grads), weight_GN.sum()), AXIS)
    loss, grads = jax.tree.map(lambda x: x / weight, (loss, grads))
    update = _optimizer(config, network.one_pass).update
    updates, optimizer = update(grads, state.optimizer, state.params)
    params = optax.apply_updates(state.params, updates)
    return state._replace(step=state.step + 1, params=params, optimizer=optimizer), loss


def _either(condition: jax.Array, new: Any, old: Any) -> Any:
    return jax.tree.map(functools.partial(jnp.where, condition), new, old)


def _drawn_ahead(
    draw: Callable[[Any, jax.Array], tuple[Any, Batch]],
    data: Any,
    step_T: jax.Array,
    stop: jax.Array,
) -> tuple[Any, Batch]:
    """The task's state at `stop`, and the batches of all steps from one vmapped call.

    Only the task's state has to be made step by step. The compiler drops the rest from that loop.
    """
    draw = jax.jit(draw)  # It is used twice, and then traced only once.

    def advance(old: Any, step: jax.Array) -> tuple[Any, Any]:
        return _either(step < stop, draw(old, step)[0], old), old

    data, before_each = jax.lax.scan(advance, data, step_T)
    return data, jax.vmap(draw)(before_each, step_T)[1]


def run_steps(
    network: Transformer,
    config: TrainConfig,
    task: Task,
    state: TrainState,
    row_G: jax.Array,
    stop: jax.Array,
) -> tuple[TrainState, jax.Array]:
    """One device's share of `steps_per_dispatch` steps, and their losses. It runs under `AXIS`.

    Steps from `stop` on leave the state alone. So one program serves any number of steps, and
    the weights do not depend on where a run was interrupted. A GPU needs few, large operations,
    so it gets a `one_pass` network. The data is then drawn ahead, and Muon works on one batch.
    """
    key, batches = jax.random.wrap_key_data(state.key), None

    def draw(data: Any, step: jax.Array) -> tuple[Any, Batch]:
        return task.batch(data, jax.random.fold_in(key, step), step, row_G)

    def step(old: TrainState, batch: Batch | None) -> tuple[TrainState, jax.Array]:
        data, batch = draw(old.data, old.step) if batch is None else (old.data, batch)
        new, loss = _update(network, config, task, old._replace(data=data), batch)
        return _either(old.step < stop, new, old), loss

    with backend.products_in(network.dtype):
        if network.one_pass:
            step_T = state.step + jnp.arange(config.steps_per_dispatch)
            data, batches = _drawn_ahead(draw, state.data, step_T, stop)
            state = state._replace(data=data)
        state, losses = jax.lax.scan(step, stacked(state), batches, config.steps_per_dispatch)
    return unstacked(state, config.model.blocks), losses


def run_seeds(
    network: Transformer,
    config: TrainConfig,
    task: Task,
    states: TrainState,
    row_G: jax.Array,
    stop: jax.Array,
) -> tuple[TrainState, jax.Array]:
    """`run_steps` for several runs on one device. Their states are stacked along a first axis.

    They are vmapped, unless microbatches say that the device is fastest on a little at a time.
    """
    steps = functools.partial(run_steps, network, config, task)

    def alone(state: TrainState) -> tuple[TrainState, jax.Array]:
        """A run has all of its rows here, so it sums over an `AXIS` of length one."""
        return jax.vmap(steps, (None, 0, None), None, AXIS)(state, row_G[None], stop)

    return jax.lax.map(alone, states) if config.microbatch else jax.vmap(alone)(states)


def make_dispatch(
    network: Transformer, config: TrainConfig, task: Task
) -> Callable[[TrainState, np.ndarray, np.int32], tuple[TrainState, jax.Array]]:
    """Compiles `run_steps` for all devices: `(state, rows per device, stop) -> state, losses`."""
    steps = functools.partial(run_steps, network, config, task)
    return jax.pmap(steps, AXIS, in_axes=(None, 0, None), out_axes=None, donate_argnums=0)


def make_dispatch_of_seeds(
    network: Transformer, config: TrainConfig, task: Task, mesh: jax.sharding.Mesh
) -> Callable[[TrainState, np.ndarray, np.int32], tuple[TrainState, jax.Array]]:
    """Compiles `run_seeds` for runs that are split along the mesh. All hosts get all losses.

    With many seeds, a GPU's step is as fast under the options that shorten the compilation.
    """
    [axis], whole = mesh.axis_names, jax.sharding.PartitionSpec()
    split = jax.sharding.PartitionSpec(axis)

    @jax.shard_map(
        mesh=mesh, in_specs=(split, whole, whole), out_specs=(split, whole), check_vma=False
    )
    def steps(*arguments: Any) -> tuple[TrainState, jax.Array]:
        states, losses = run_seeds(network, config, task, *arguments)
        return states, jax.lax.all_gather(losses, axis, tiled=True)

    return jax.jit(steps, donate_argnums=0, compiler_options=backend.compiler_options())
