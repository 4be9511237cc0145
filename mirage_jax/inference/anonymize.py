"""The deterministic mapping between a task's keywords and System 1's tokens."""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mirage_jax.errors import LimitError
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.syntax import INNER
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import runs
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import sequences, step_rule, vocab

Table = tuple[Keyword, ...]
"""What the network is told of a grammar: the kind of keyword in each slot."""

Numbers = tuple[int, ...]
"""What it is told of a state: a slot's number at each keyword, and `ATOM` at each atom."""


class Slots(NamedTuple):
    """The slots that the network reads, and the slot of each keyword."""

    table: Table
    slot_of: Mapping[Keyword | None, int]

    def numbers(self, shape: Shape) -> Numbers:
        return tuple(map(self.slot_of.__getitem__, shape))


@functools.lru_cache(maxsize=2**10)
def assign_slots(keywords: tuple[Keyword, ...]) -> Slots:
    """Gives each keyword a slot. If there are too many, keywords of one kind share a slot.

    The levels are spread evenly over the network's priorities. Raises `LimitError` if there are
    more kinds than slots.
    """
    owners = keywords if len(keywords) <= vocab.SLOTS else [keyword.kind for keyword in keywords]
    numbers = {owner: i for i, owner in enumerate(dict.fromkeys(owners))}
    if len(numbers) > vocab.SLOTS:
        raise LimitError(
            f"the command has {len(numbers)} kinds of keyword, over the network's limit of "
            f"{vocab.SLOTS}; keywords with the same sides, priority and grouping are one kind"
        )
    levels = sorted({owner.priority for owner in numbers if owner.competes})
    spacing = vocab.NUM_PRIORITIES // max(1, len(levels))
    table = tuple(
        owner.kind._replace(
            priority=spacing * levels.index(owner.priority) if owner.competes else 0
        )
        for owner in numbers
    )
    slot_of = zip(keywords, map(numbers.__getitem__, owners), strict=True)
    return Slots(table, {None: step_rule.ATOM, **dict(slot_of)})


class Anonymizer:
    """Chooses the slots with which a network reads each command of a grammar."""

    def __init__(self, grammar: Grammar, config: ModelConfig) -> None:
        self._unreadable = {
            keyword: schema
            for keywords, schema in grammar.lexicon.schemas.items()
            if len(keywords) > 1 and not config.reads_patterns
            for keyword in keywords
        }
        keywords = tuple([x for x in grammar.lexicon.keywords if x not in self._unreadable])
        self._order = {keyword: i for i, keyword in enumerate(keywords)}
        try:
            self._for_all: Slots | None = assign_slots(keywords)
        except LimitError:
            self._for_all = None

    @property
    def same_for_all(self) -> bool:
        """Whether every command is read with the same slots."""
        return bool(self._for_all) and not self._unreadable

    def slots(self, shape: Shape) -> Slots:
        """The whole grammar's slots if it fits, and otherwise those of this shape's keywords."""
        if self._unreadable:
            for keyword in filter(self._unreadable.__contains__, filter(None, shape)):
                raise LimitError(
                    f"{self._unreadable[keyword].label} has several keywords, which is past the "
                    "limit of this checkpoint: it was not trained on such patterns"
                )
        if self._for_all:
            return self._for_all
        return assign_slots(tuple(sorted(set(filter(None, shape)), key=self._order.__getitem__)))


def grammar_arrays(table: Table) -> step_rule.GrammarArrays:
    """Slot i gets the name SC_i and the modifier MOD_i."""
    columns = np.zeros((4, vocab.SLOTS), np.int32)
    for i, kind in enumerate(table):
        sides = (step_rule.INNER if side == INNER else side for side in (kind.before, kind.after))
        columns[:, i] = *sides, kind.priority, kind.groups_right
    index_S = np.arange(vocab.SLOTS, dtype=np.int32)
    return step_rule.GrammarArrays._make((np.int32(len(table)), index_S, index_S, *columns))


@functools.lru_cache(maxsize=2**10)
def grammar_tokens(table: Table, config: ModelConfig) -> np.ndarray:
    """The tokens of the slots, as a network of this configuration reads them."""
    return np.asarray(sequences.grammar_tokens(grammar_arrays(table), config), np.int32)


def input_tokens(states: Sequence[Numbers]) -> tuple[np.ndarray, np.ndarray]:
    """The tokens of some states, end to end and each closed by EOS, and how many each has."""
    closed = [(*state, step_rule.ATOM) for state in states]
    sizes = runs.sizes_of(closed)
    return as_tokens(np.fromiter(itertools.chain(*closed), np.int8), sizes), sizes


def as_tokens(
    slots: np.ndarray, sizes: np.ndarray, rng: np.random.Generator | None = None
) -> np.ndarray:
    """The tokens for the slots of states that lie end to end. Each state's last one becomes EOS.

    Atoms are numbered by position, in a cycle, so that any number of primitives fits. With `rng`
    they are numbered at random.
    """
    numbers = runs.indices(0 * sizes, sizes)
    if rng:
        numbers = rng.integers(vocab.NUM_PRIMITIVES, size=len(numbers))
    atoms = vocab.PRIM + numbers % vocab.NUM_PRIMITIVES
    tokens = np.where(slots == step_rule.ATOM, atoms, vocab.MOD + slots).astype(np.int32)
    tokens[sizes.cumsum() - 1] = vocab.EOS
    return tokens
