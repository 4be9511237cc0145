"""The two ways in which devices share training: the rows of one run's batch, or whole runs."""

import abc
import contextlib
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data.tasks import Task
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params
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


class Placement(abc.ABC):
    """Runs on the devices, and the program that advances them.

    Attributes:
      network: the form of the network that the program trains.
    """

    network: Transformer
    _state: TrainState
    _rows: np.ndarray
    _program: Any
    _options: dict[str, bool] | None = None

    def dispatch(self, stop: int) -> jax.Array:
        """Queues `steps_per_dispatch` steps, none from `stop` on. Returns their losses."""
        self._state, losses = self._program(self._state, self._rows, np.int32(stop))
        return losses

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Compiles the program on another thread while the block runs. It needs a single host.

        Only in this way can a pmapped program get options. Without it, the first dispatch compiles.
        """
        lowered = self._program.lower(self._state, self._rows, np.int32(0))
        with ThreadPoolExecutor(1) as thread:
            compiled = thread.submit(lowered.compile, self._options)
            yield
        self._program = compiled.result()

    def states(self) -> list[TrainState]:
        """The state of each run, on the host. All hosts must ask together."""
        return self._of_each_run(self._state)

    def weights(self) -> list[Params]:
        """Like `states`, for the weights alone."""
        return self._of_each_run(self._state.params)

    @abc.abstractmethod
    def _of_each_run(self, tree: Any) -> list[Any]:
        """Fetches a part of the state from the devices."""


class SharedBatch(Placement):
    """One run. Every device holds its state, and makes some rows of each batch."""

    def __init__(self, config: TrainConfig, task: Task, states: Sequence[TrainState]) -> None:
        self.network = devices.with_cudnn(devices.training_network(config), config, task.held_out)
        [state], self._rows = states, local_rows(config)
        self._state = _put(state, Mesh(jax.devices(), train_step.AXIS), PartitionSpec())
        self._program = train_step.make_dispatch(self.network, config, task)
        self._options = devices.step_options(config)

    def _of_each_run(self, tree: Any) -> list[Any]:
        return [jax.device_get(tree)]


class SpreadRuns(Placement):
    """Runs that differ only in their seeds. Each device has some of them, and no gradient travels.

    If the runs do not divide among the devices, copies of the first fill the places that are left.
    The losses of a dispatch have a row for each place.
    """

    def __init__(self, config: TrainConfig, task: Task, states: Sequence[TrainState]) -> None:
        self.network = devices.training_network(config)  # cuDNN is not tried under vmap.
        mesh, self._count = Mesh(jax.devices(), "runs"), len(states)
        spare = mesh.size * math.ceil(len(states) / mesh.size) - len(states)
        together = jax.tree.map(lambda *xs: np.stack(xs), *states, *[states[0]] * spare)
        self._state = _put(together, mesh, PartitionSpec("runs"))
        self._rows = np.arange(config.batch_size, dtype=np.int32)
        self._program = train_step.make_dispatch_of_seeds(self.network, config, task, mesh)

    def _of_each_run(self, tree: Any) -> list[Any]:
        together = multihost_utils.process_allgather(tree, tiled=True)
        return [jax.tree.map(lambda x, i=i: x[i, ...], together) for i in range(self._count)]


def place(config: TrainConfig, task: Task, states: Sequence[TrainState], spread: bool) -> Placement:
    """Puts runs on the devices: each on one of them if they are `spread`, or else one on all."""
    return (SpreadRuns if spread else SharedBatch)(config, task, states)
