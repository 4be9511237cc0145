"""The compiled training step: data, loss, gradients and update, on every device at once."""

import functools
import math
from collections.abc import Callable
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
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.training.optimizer import make_optimizer, stacked, unstacked

AXIS = "devices"


class TrainState(NamedTuple):
    """Everything that a run carries. A step's randomness is a function of `key` and `step`."""

    step: jax.Array
    key: jax.Array
    params: Params
    optimizer: optax.OptState
    data: Any


def init_state(config: TrainConfig, task: Task) -> TrainState:
    """The state before the first step."""
    params = init_params(config.model, config.seed)
    return TrainState(
        step=jnp.zeros((), jnp.int32),
        key=jax.random.key_data(jax.random.key(config.seed)),
        params=params,
        optimizer=jax.jit(make_optimizer(config).init)(params),
        data=jax.jit(task.init)(),
    )


def summed_loss(
    network: Transformer, params: Params, batch: Batch, weight_GN: jax.Array
) -> jax.Array:
    """Weighted cross-entropy at the output positions, and with `input_loss` at the input's too."""
    input_logits_GNV, logits_GNV = network.apply({"params": params}, batch)
    target_GNV = jax.nn.one_hot(batch.targets.tokens, network.config.vocab_size)
    loss_GN = optax.softmax_cross_entropy(logits_GNV, target_GNV)
    if network.config.input_loss:
        loss_GN += optax.softmax_cross_entropy(input_logits_GNV, target_GNV)
    return jnp.sum(loss_GN * weight_GN)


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


def _optimizer(config: TrainConfig) -> optax.GradientTransformation:
    """On a CPU, Muon is a large part of a step, so the devices share it if the layers allow."""
    devices = jax.lax.axis_size(AXIS)
    shares = not backend.on_accelerator() and devices > 1 and config.model.blocks % devices == 0
    return make_optimizer(config, AXIS if shares else None)


def _update(
    network: Transformer, config: TrainConfig, task: Task, state: TrainState, row_G: jax.Array
) -> tuple[TrainState, jax.Array]:
    """One update, from this device's rows of the global batch. The state is `stacked`."""
    key = jax.random.fold_in(jax.random.wrap_key_data(state.key), state.step)
    data, batch = task.batch(state.data, key, state.step, row_G)
    weight_GN = task.weights(batch)
    differentiate: Callable[..., Any]
    params = unstacked(state.params, config.model.blocks)
    differentiate = functools.partial(jax.value_and_grad(summed_loss, 1), network, params)
    if network.dtype == jnp.float32:
        differentiate = backend.with_exact_products(differentiate)
    rows = (batch, weight_GN)
    # Absolute positions would move if slots were dropped, and a summed slot costs too little.
    droppable = config.model.flat_grammar and config.model.reach
    if droppable and config.sampler.small_share and config.microbatch:
        differentiate, rows = _skipping_empty_slots(differentiate), _by_grammar_size(*rows)
    loss, grads = _accumulate(differentiate, rows, config.microbatch)
    loss, grads, weight = jax.lax.psum((loss, stacked(grads), weight_GN.sum()), AXIS)
    loss, grads = jax.tree.map(lambda x: x / weight, (loss, grads))
    updates, optimizer = _optimizer(config).update(grads, state.optimizer, state.params)
    params = optax.apply_updates(state.params, updates)
    return TrainState(state.step + 1, state.key, params, optimizer, data), loss


def replicate(state: TrainState) -> TrainState:
    """Puts a state on all devices as the dispatch returns it, so that it compiles only once."""
    mesh = jax.sharding.Mesh(jax.devices(), AXIS)
    everywhere = jax.NamedSharding(mesh, jax.sharding.PartitionSpec())
    return jax.tree.map(
        lambda x: jax.make_array_from_process_local_data(everywhere, np.array(x)), state
    )


def local_rows(config: TrainConfig) -> np.ndarray:
    """Which rows of the global batch each of this host's devices makes."""
    rows = np.arange(config.batch_size, dtype=np.int32)
    return rows.reshape(jax.process_count(), jax.local_device_count(), -1)[jax.process_index()]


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
    the weights do not depend on where a run was interrupted.
    """

    def step(old: TrainState, _: None) -> tuple[TrainState, jax.Array]:
        new, loss = _update(network, config, task, old, row_G)
        return jax.tree.map(functools.partial(jnp.where, old.step < stop), new, old), loss

    state, losses = jax.lax.scan(step, stacked(state), length=config.steps_per_dispatch)
    return unstacked(state, config.model.blocks), losses


def make_dispatch(
    network: Transformer, config: TrainConfig, task: Task
) -> Callable[[TrainState, np.ndarray, np.int32], tuple[TrainState, jax.Array]]:
    """Compiles `run_steps` for all devices: `(state, rows per device, stop) -> state, losses`."""
    steps = functools.partial(run_steps, network, config, task)
    return jax.pmap(steps, AXIS, in_axes=(None, 0, None), out_axes=None, donate_argnums=0)
