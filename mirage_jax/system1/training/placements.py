"""The two ways in which devices share training: the rows of one run's batch, or whole runs."""

import math
from collections.abc import Sequence

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import Task
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import devices, train_step
from mirage_jax.system1.training.train_step import TrainState


def _put(state: TrainState, mesh: Mesh, spec: PartitionSpec) -> TrainState:
    """Lays arrays that every host has out as a dispatch returns them, so that it compiles once."""
    sharding = NamedSharding(mesh, spec)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, sharding, np.array(x).__getitem__), state
    )


def local_rows(config: TrainConfig) -> np.ndarray:
    """Which rows of a shared batch each of this host's devices makes."""
    rows = np.arange(config.batch_size, dtype=np.int32)
    return rows.reshape(jax.process_count(), jax.local_device_count(), -1)[jax.process_index()]


class SharedBatch:
    """One run. Every device holds its state, and makes some rows of each batch."""

    def __init__(
        self, network: Transformer, config: TrainConfig, task: Task, states: Sequence[TrainState]
    ) -> None:
        self.network, [state] = network, states
        self._state = _put(state, Mesh(jax.devices(), train_step.AXIS), PartitionSpec())
        self._program = train_step.make_dispatch(network, config, task)
        self._rows = local_rows(config)

    def dispatch(self, stop: int) -> jax.Array:
        """Queues `steps_per_dispatch` steps, none from `stop` on. Returns their losses."""
        self._state, losses = self._program(self._state, self._rows, np.int32(stop))
        return losses

    def fetch(self) -> list[TrainState]:
        return [jax.device_get(self._state)]


class SpreadRuns:
    """Runs that differ only in their seeds. Each device has some of them, and no gradient travels.

    If the runs do not divide among the devices, copies of the first fill the places that are left.
    """

    def __init__(
        self, network: Transformer, config: TrainConfig, task: Task, states: Sequence[TrainState]
    ) -> None:
        self.network = network
        mesh, self._count = Mesh(jax.devices(), "runs"), len(states)
        spare = mesh.size * math.ceil(len(states) / mesh.size) - len(states)
        together = jax.tree.map(lambda *xs: np.stack(xs), *states, *[states[0]] * spare)
        self._states = _put(together, mesh, PartitionSpec("runs"))
        self._program = train_step.make_dispatch_of_seeds(network, config, task, mesh)
        self._rows = np.arange(config.batch_size, dtype=np.int32)

    def dispatch(self, stop: int) -> jax.Array:
        """Like that of `SharedBatch`. The losses have a row for each place."""
        self._states, losses = self._program(self._states, self._rows, np.int32(stop))
        return losses

    def fetch(self) -> list[TrainState]:
        """The state of each run. All hosts must call it together."""
        together = multihost_utils.process_allgather(self._states, tiled=True)
        return [jax.tree.map(lambda x, i=i: x[i, ...], together) for i in range(self._count)]


def place(
    config: TrainConfig, task: Task, states: Sequence[TrainState], spread: bool
) -> SharedBatch | SpreadRuns:
    """Puts runs on the devices, with the form of the network that suits those."""
    network = devices.training_network(config)
    if spread:  # cuDNN is not tried under vmap.
        return SpreadRuns(network, config, task, states)
    return SharedBatch(devices.with_cudnn(network, config, task.held_out), config, task, states)
