"""Lets a caller choose the tokens that stand for each keyword, or draws them at random.

The loop numbers the slots in order of priority, so a token's number gives its keyword's rank away.
The network cannot use that, since its training draws all tokens at random, but a linear probe can.
"""

import dataclasses
import functools
import itertools
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.inference import anonymize
from mirage_jax.inference.trace import State
from mirage_jax.system1.config import ModelConfig
from mirage_jax.system1.data import sequences, vocab

Chosen = Mapping[str | Keyword, int]
"""The number of a token for some keywords. Each goes by its words, or as a `Keyword`."""

_Numbers = tuple[tuple[Keyword, int], ...]


class Assignment(NamedTuple):
    """Which tokens the keywords get: those that are set, and a seed that draws the others.

    Without a seed, the others get the lowest free numbers. So `Assignment()` is what the loop uses.
    """

    seed: tuple[int, int] | None = None
    slots: _Numbers = ()
    names: _Numbers = ()
    priorities: _Numbers = ()


@dataclasses.dataclass(slots=True)
class Assigned:
    """A state with the tokens in which the network is to see it. `assign_tokens` makes these."""

    state: State
    tokens: Assignment


class Layout(NamedTuple):
    """The slots as the network reads them: each one's kind, `MOD` number and `SC` number."""

    table: anonymize.Table
    modifiers: tuple[int, ...]
    names: tuple[int, ...]


def listed(states: Any) -> tuple[Assigned, ...]:
    """Checks one state or several, and gives the loop's tokens to those without an assignment."""
    lone = isinstance(states, str) or not arguments.holds(Iterable, states)
    given = (states,) if lone else tuple(states)
    if not given:
        raise InputError("there are no states to probe")
    for state in given:
        if not isinstance(state, State | Assigned):
            raise InputError(f"{state!r:.80} is no State; make one with model.start")
    usual = Assignment()
    return tuple(Assigned(x, usual) if isinstance(x, State) else x for x in given)


@arguments.checked
def assign_tokens(
    states: Iterable[State] | State,
    seed: arguments.Count | None = None,
    *,
    slots: Chosen | None = None,
    names: Chosen | None = None,
    priorities: Chosen | None = None,
) -> list[Assigned]:
    """Gives states other tokens than the loop would. The right step stays the same.

    The results serve in place of states in `probe`, `probe_many`, `ablate`, `patch` and `encode`.

    Args:
      states: the states.
      seed: draws the tokens that are not set, anew for each place in the list. So two lists under
        one grammar and one seed agree place by place.
      slots: the `MOD` token of some keywords, from 0 to 15. The slots stand in that order.
      names: the `SC` token of some keywords, from 0 to 15.
      priorities: the `PRIORITY` token of some keywords, and so of their levels, from 0 to 15. They
        must keep the order of the grammar's priorities.
    """
    assigned = []
    for i, state in enumerate(x.state for x in listed(states)):
        own_seed = None if seed is None else (int(seed), i)
        numbers = (_by_keyword(state, chosen or {}) for chosen in (slots, names, priorities))
        assigned.append(Assigned(state, Assignment(own_seed, *numbers)))
    return assigned


def _by_keyword(state: State, chosen: Chosen) -> _Numbers:
    numbers = {}
    for key, number in chosen.items():
        found = [x for x in state.grammar.lexicon.keywords if key in (x, x.modifier)]
        if not found:
            raise InputError(f"{key!r:.80} is no keyword of the grammar")
        if len(found) > 1:
            raise InputError(f"{key!r} has several roles; give one as a Keyword from state.shape")
        if not arguments.holds(arguments.Count, number) or number >= vocab.SLOTS:
            raise InputError(
                f"{found[0].label} cannot have token {number!r:.20}; they go from 0 to "
                f"{vocab.SLOTS - 1}"
            )
        numbers[found[0]] = int(number)
    return tuple(numbers.items())


def lay_out(tokens: Assignment, slots: anonymize.Slots) -> tuple[Layout, Sequence[int]]:
    """The slots under an assignment, and the `MOD` number that each of the loop's slots gets."""
    rng = None if tokens.seed is None else random.Random(repr(tokens.seed))
    modifiers = _distinct(_by_slot(tokens.slots, slots.slot_of), len(slots.table), rng, "slot")
    names = _distinct(_by_slot(tokens.names, slots.slot_of), len(slots.table), rng, "name")
    table = _with_priorities(slots, tokens.priorities, rng)
    order = sorted(range(len(table)), key=modifiers.__getitem__)
    kinds, ordered_names = tuple(table[i] for i in order), tuple(names[i] for i in order)
    return Layout(kinds, tuple(sorted(modifiers)), ordered_names), modifiers


def _by_slot(numbers: _Numbers, slot_of: Mapping[Any, int]) -> dict[int, int]:
    """Turns numbers by keyword into numbers by slot, or by whatever else `slot_of` gives.

    Keywords that the network is not shown are left out. Those of one slot must agree.
    """
    chosen, first = dict(numbers), dict[int, Keyword]()
    for keyword in filter(slot_of.__contains__, chosen):
        other = first.setdefault(slot_of[keyword], keyword)
        if chosen[other] != chosen[keyword]:
            raise InputError(
                f"{other.label} and {keyword.label} share a token, so they cannot have both "
                f"{chosen[other]} and {chosen[keyword]}"
            )
    return {slot: chosen[keyword] for slot, keyword in first.items()}


def _distinct(fixed: dict[int, int], count: int, rng: random.Random | None, kind: str) -> list[int]:
    """A different number for each slot: the one that is set, or else the next that is free."""
    free = [x for x in range(vocab.SLOTS) if x not in fixed.values()]
    if len(free) + len(fixed) > vocab.SLOTS:
        raise InputError(f"two keywords cannot have the same {kind}")
    rest = iter(rng.sample(free, len(free)) if rng else free)
    return [fixed[slot] if slot in fixed else next(rest) for slot in range(count)]


def _with_priorities(
    slots: anonymize.Slots, chosen: _Numbers, rng: random.Random | None
) -> anonymize.Table:
    """Moves the levels to other priority tokens, in the same order."""
    if not chosen and not rng:
        return slots.table
    for keyword, _ in chosen:
        if not keyword.competes:
            raise InputError(f"{keyword.label} has no outer argument, and so no priority")
    levels = sorted({kind.priority for kind in slots.table if kind.competes})
    rank_of = {
        keyword: levels.index(slots.table[slot].priority)
        for keyword, slot in slots.slot_of.items()
        if keyword and keyword.competes
    }
    fixed = {-1: -1, **_by_slot(chosen, rank_of), len(levels): vocab.NUM_PRIORITIES}
    tokens: list[int] = []
    for lower, upper in itertools.pairwise(sorted(fixed)):
        room, count = range(fixed[lower] + 1, fixed[upper]), upper - lower - 1
        if fixed[upper] - fixed[lower] < upper - lower:
            raise InputError(
                f"the priority tokens must keep the order of the grammar's {len(levels)} levels, "
                "and leave a token for each"
            )
        tokens += [*(sorted(rng.sample(room, count)) if rng else room[:count]), fixed[upper]]
    return tuple(
        kind._replace(priority=tokens[levels.index(kind.priority)]) if kind.competes else kind
        for kind in slots.table
    )


@functools.lru_cache(maxsize=2**10)
def grammar_tokens(layout: Layout, config: ModelConfig) -> np.ndarray:
    """The tokens of the slots, as a network of this configuration reads them."""
    empty = (0,) * (vocab.SLOTS - len(layout.table))
    modifier_S, name_S = np.array([layout.modifiers + empty, layout.names + empty])
    arrays = anonymize.grammar_arrays(layout.table)._replace(modifier_S=modifier_S, name_S=name_S)
    return np.asarray(sequences.grammar_tokens(arrays, config), np.int32)
