"""The deterministic mapping between a task's words and System 1's tokens."""

import itertools
from collections.abc import Sequence

import jax
import numpy as np

from mirage_jax.grammar.types import Grammar, Schema
from mirage_jax.limits import MAX_SCHEMAS
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import sequences, vocab
from mirage_jax.system1.data.step_rule import ATOM, GrammarArrays

Pattern = tuple[int, ...]
"""A state without its atoms' identities: a schema's index at each modifier, else `ATOM`."""

_grammar_tokens = jax.jit(sequences.grammar_tokens, static_argnums=1)


def grammar_arrays(grammar: Grammar) -> GrammarArrays:
    """Schema i gets the name SC_i and the modifier MOD_i. Levels are spread over the priorities."""
    levels = sorted({schema.priority for schema in grammar.schemas})
    spacing = vocab.NUM_PRIORITIES // max(1, len(levels))
    table = np.zeros((4, MAX_SCHEMAS), np.int32)
    for i, s in enumerate(grammar.schemas):
        table[:, i] = s.before, s.after, spacing * levels.index(s.priority), s.groups_right
    index_S = np.arange(MAX_SCHEMAS, dtype=np.int32)
    fields = (np.int32(len(grammar.schemas)), index_S, index_S, *table)
    return GrammarArrays._make(fields)


def grammar_tokens(grammar: Grammar, config: ModelConfig) -> np.ndarray:
    """The slots that the network reads."""
    return np.asarray(_grammar_tokens(grammar_arrays(grammar), config))


def pattern(grammar: Grammar, items: Sequence[object]) -> Pattern:
    """What the network is told of a state."""
    index = grammar.schema_index
    return tuple([index[item.modifier] if isinstance(item, Schema) else ATOM for item in items])


def input_tokens(
    patterns: Sequence[Pattern], rng: np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of some states, end to end and each closed by EOS, and how many each has.

    Atoms are numbered by position, in a cycle, so that any number of primitives fits. With `rng`
    they are numbered at random.
    """
    sizes = np.fromiter(map(len, patterns), np.int64, len(patterns)) + 1
    ends = np.cumsum(sizes)
    schemas = np.fromiter(itertools.chain.from_iterable(patterns), np.int32)
    schemas = np.insert(schemas, ends - np.arange(1, len(sizes) + 1), ATOM)
    numbers = np.arange(ends[-1]) - np.repeat(ends - sizes, sizes)
    if rng:
        numbers = rng.integers(vocab.NUM_PRIMITIVES, size=len(numbers))
    atoms = vocab.PRIM + numbers % vocab.NUM_PRIMITIVES
    tokens = np.where(schemas == ATOM, atoms, vocab.MOD + schemas).astype(np.int32)
    tokens[ends - 1] = vocab.EOS
    return tokens, sizes
