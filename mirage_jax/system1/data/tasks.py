"""What a run trains on. The trainer knows only the `Task` protocol."""

import dataclasses
from typing import Annotated, Any, Protocol

import jax
import jax.numpy as jnp

from mirage_jax import arguments
from mirage_jax.system1 import backend
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import buffer, sampler, sequences, vocab
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.step_rule import GrammarArrays, take_rows

_HELD_OUT_ROWS = 64
_ROWS_AT_ONCE = 1024  # Drawing a row takes 0.2 MB, so more are drawn in parts.
_HELD_OUT_SEED = 2**31  # One more than the largest seed of a run.

UNSEEN_SEED = _HELD_OUT_SEED + 1
"""No run trains on the grammars of this seed, and none reports on them."""


class Task(Protocol):
    """A source of batches. `batch` runs inside the compiled step."""

    @property
    def name(self) -> str:
        """Identifies the data in checkpoints, so that a run cannot resume on other data."""

    def init(self) -> Any:
        """The arrays that the task carries from step to step.

        A task whose seeds have different data also has `init_for(seed)`, which then gives them.
        """

    def batch(
        self, state: Any, key: jax.Array, step: jax.Array, row_G: jax.Array
    ) -> tuple[Any, Batch]:
        """Makes the given rows of a step's global batch. The new state must not depend on them."""

    def weights(self, batch: Batch) -> jax.Array:
        """The weight of each target token in the loss."""

    def held_out(self) -> Batch:
        """Examples on which the run reports its accuracy."""


_TASK = arguments.Kind(
    "a Task, such as MetaTask(config)", lambda x: hasattr(x, "batch") and not isinstance(x, type)
)
AnyTask = Annotated[Task, _TASK]
"""An argument that is a task. It need not derive from `Task`."""


@arguments.checked
@dataclasses.dataclass(frozen=True)
class MetaTask:
    """One step of decomposition under random grammars: all that System 1 ever trains on."""

    config: TrainConfig

    @property
    def name(self) -> str:
        return f"random grammars {sampler.VERSION}"

    @backend.with_default_settings
    def init(self) -> buffer.Buffer:
        return buffer.empty(self.config)

    @backend.with_default_settings
    def batch(
        self, state: buffer.Buffer, key: jax.Array, step: jax.Array, row_G: jax.Array
    ) -> tuple[buffer.Buffer, Batch]:
        config = self.config.sampler
        refresh_key, draw_key, row_key = jax.random.split(key, 3)
        state = buffer.refresh(state, refresh_key, step, self._max_schemas(step), self.config)
        # Every device makes the whole draw, so their buffers agree without communication.
        state, grammars = buffer.draw(state, draw_key, self.config.batch_size, config.smoothing)
        keys = jax.vmap(jax.random.fold_in, (None, 0))(row_key, row_G)
        own = jax.tree.map(lambda x: take_rows(x, row_G), grammars)
        return state, jax.vmap(self.row)(keys, own)

    @backend.with_default_settings
    def weights(self, batch: Batch) -> jax.Array:
        tokens_GN = batch.inputs.tokens
        return jnp.where(
            tokens_GN >= vocab.MOD, self.config.modifier_weight, tokens_GN != vocab.PAD
        )

    def held_out(self) -> Batch:
        return self.unseen_rows(_HELD_OUT_SEED, _HELD_OUT_ROWS)

    @arguments.checked
    def unseen_rows(self, seed: arguments.Count, count: arguments.Count) -> Batch:
        """The rows of `unseen`."""
        return self.unseen(seed, count)[1]

    @backend.with_default_settings
    def unseen(self, seed: int, count: int) -> tuple[GrammarArrays, Batch]:
        """`count` new grammars, and a row of examples for each. No run's seed is 2**31 or more."""

        def draw(key: jax.Array) -> tuple[GrammarArrays, Batch]:
            grammar_key, row_key = jax.random.split(key)
            grammar = sampler.sample_grammar(grammar_key, self.config)
            return grammar, self.row(row_key, grammar)

        def draw_all() -> tuple[GrammarArrays, Batch]:
            keys = jax.random.split(jax.random.key(seed), count)
            if count <= _ROWS_AT_ONCE:
                return jax.vmap(draw)(keys)
            return jax.lax.map(draw, keys, batch_size=_ROWS_AT_ONCE)

        return backend.run_once(draw_all)

    @backend.with_default_settings
    def row(self, key: jax.Array, grammar: GrammarArrays) -> Batch:
        """The examples of one grammar."""
        return sequences.sample_row(key, grammar, self.config)

    def _max_schemas(self, step: jax.Array) -> jax.Array:
        """Grammars start small, which shortens the plateau at the start of training."""
        config = self.config.sampler
        progress = (step + 1) / max(1.0, config.curriculum * self.config.steps)
        size = 2 + jnp.minimum(progress, 1) * config.max_schemas
        return jnp.minimum(size.astype(jnp.int32), config.max_schemas)
