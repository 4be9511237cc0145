"""A cloned hidden Markov model: each state emits one fixed symbol, and a symbol has many states.

Given the symbols, only the clones of the current one can be active, so a step of any pass touches
one block of the transition matrix. Only the blocks of observed bigrams are stored.

Episodes are joined into one stream by `BOUNDARY`, which has a single clone. The stream's likelihood
is then the product of the episodes', and nothing is padded.

Axes: T steps in the stream, K blocks, C clones.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Hashable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

BOUNDARY = None
Episode = Sequence[Hashable]

_TINY = 1e-30


def _start(clones: int) -> jax.Array:
    return jnp.zeros(clones).at[0].set(1)


@jax.jit
def forward(block_KCC: jax.Array, step_T: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns the belief over clones before each step, and each next symbol's probability."""

    def advance(belief_C: jax.Array, k: jax.Array) -> tuple[jax.Array, tuple[jax.Array, jax.Array]]:
        next_C = belief_C @ block_KCC[k]
        chance = jnp.maximum(next_C.sum(), _TINY)
        return next_C / chance, (belief_C, chance)

    return jax.lax.scan(advance, _start(block_KCC.shape[1]), step_T)[1]


@jax.jit
def expected_counts(block_KCC: jax.Array, step_T: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The backward pass. Returns how often each transition is expected, and the log-likelihood."""
    belief_TC, chance_T = forward(block_KCC, step_T)

    def retreat(
        carry: tuple[jax.Array, jax.Array], here: tuple[jax.Array, jax.Array]
    ) -> tuple[tuple[jax.Array, jax.Array], None]:
        (future_C, sums_KCC), (k, belief_C) = carry, here
        earlier_C = block_KCC[k] @ future_C
        scale = jnp.maximum(belief_C @ earlier_C, _TINY)
        sums_KCC = sums_KCC.at[k].add(jnp.outer(belief_C, future_C / scale))
        return (earlier_C / jnp.maximum(earlier_C.max(), _TINY), sums_KCC), None

    last = (jnp.ones(block_KCC.shape[1]), jnp.zeros_like(block_KCC))
    (_, sums_KCC), _ = jax.lax.scan(retreat, last, (step_T, belief_TC), reverse=True)
    return sums_KCC * block_KCC, jnp.log(chance_T).sum()


@jax.jit
def viterbi(block_KCC: jax.Array, step_T: jax.Array) -> jax.Array:
    """The most likely clone before each step."""
    log_KCC = jnp.log(block_KCC + _TINY)

    def advance(best_C: jax.Array, k: jax.Array) -> tuple[jax.Array, jax.Array]:
        score_CC = best_C[:, None] + log_KCC[k]
        return score_CC.max(0) - score_CC.max(), score_CC.argmax(0)

    def retreat(clone: jax.Array, pointer_C: jax.Array) -> tuple[jax.Array, jax.Array]:
        return pointer_C[clone], pointer_C[clone]

    best_C, pointer_TC = jax.lax.scan(advance, jnp.log(_start(block_KCC.shape[1])), step_T)
    return jax.lax.scan(retreat, best_C.argmax(), pointer_TC, reverse=True)[1]


@jax.jit
def _normalize(count_KCC: jax.Array, source_K: jax.Array) -> jax.Array:
    total_KC = jax.ops.segment_sum(count_KCC.sum(-1), source_K, len(source_K))[source_K]
    return count_KCC / jnp.maximum(total_KC, _TINY)[..., None]


def _bigrams(episodes: Sequence[Episode]) -> list[tuple[Hashable, Hashable]]:
    return [pair for e in episodes for pair in itertools.pairwise((BOUNDARY, *e, BOUNDARY))]


@dataclasses.dataclass(frozen=True, eq=False)
class ClonedHMM:
    """A trained model.

    Attributes:
      bigrams: the (symbol, next symbol) of each block.
      block_KCC: the transition probabilities from the first's clones to the second's.
      log_likelihoods: of the training episodes, before each round of EM.
    """

    bigrams: tuple[tuple[Hashable, Hashable], ...]
    block_KCC: np.ndarray
    log_likelihoods: tuple[float, ...] = ()

    @functools.cached_property
    def index(self) -> dict[tuple[Hashable, Hashable], int]:
        return {bigram: k for k, bigram in enumerate(self.bigrams)}

    def steps(self, episodes: Sequence[Episode]) -> np.ndarray:
        """The block of each step. Every bigram must have been seen in training."""
        return np.array([self.index[bigram] for bigram in _bigrams(episodes)], np.int32)

    def decode(self, episodes: Sequence[Episode]) -> list[tuple[int, ...]]:
        """The most likely clone of each symbol of each episode."""
        clones = iter(np.asarray(viterbi(self.block_KCC, self.steps(episodes))).tolist())
        return [tuple(itertools.islice(clones, len(episode) + 1))[1:] for episode in episodes]


def train(
    episodes: Sequence[Episode],
    clones: int,
    rounds: int,
    seed: int,
    should_stop: Callable[[], bool] = lambda: False,
) -> ClonedHMM:
    """Expectation-maximization from random transitions. Without pseudocounts it is monotone."""
    bigrams = tuple(dict.fromkeys(_bigrams(episodes)))
    symbols: dict[Hashable, int] = {}
    source_K = np.array([symbols.setdefault(first, len(symbols)) for first, _ in bigrams])
    count_KCC = np.random.default_rng(seed).gamma(1.0, size=(len(bigrams), clones, clones))
    count_KCC[[second is BOUNDARY for _, second in bigrams], :, 1:] = 0
    step_T = ClonedHMM(bigrams, count_KCC).steps(episodes)
    block_KCC, history = _normalize(count_KCC, source_K), []
    for _ in range(rounds):
        if should_stop():
            break
        expected_KCC, log_likelihood = expected_counts(block_KCC, step_T)
        block_KCC = _normalize(expected_KCC, source_K)
        history.append(float(log_likelihood))
    return ClonedHMM(bigrams, np.asarray(block_KCC), tuple(history))
