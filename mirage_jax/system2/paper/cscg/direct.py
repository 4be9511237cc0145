"""Appendix C: a CSCG trained on `command SEP actions` and asked to continue a command by itself."""

import collections
from collections.abc import Hashable, Iterable

import numpy as np

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Words
from mirage_jax.system2.paper.cscg import episodes, hmm

_MOST_ACTIONS = 100


def predict(model: hmm.ClonedHMM, commands: Iterable[Words], all_clones: bool) -> list[Words]:
    """Reads each command, and then writes the likeliest next action until the episode ends.

    Without `all_clones`, only the likeliest clone of SEP and of each action is carried on.
    """
    clones = model.block_KCC.shape[1]
    following: dict[Hashable, dict[Hashable, np.ndarray]] = collections.defaultdict(dict)
    for (first, second), block_CC in zip(model.bigrams, model.block_KCC, strict=True):
        following[first][second] = block_CC

    def normalized(mass_C: np.ndarray) -> np.ndarray:
        # After a transition that training never saw, nothing is known about the clone.
        return mass_C / mass_C.sum() if mass_C.sum() > 0 else np.full(clones, 1 / clones)

    def continuation(command: Words) -> Words:
        belief_C, symbol = np.eye(clones)[0], None
        for read in episodes.symbols(Pair(command, ())):
            block_CC = following[symbol].get(read)
            belief_C = normalized(np.zeros(clones) if block_CC is None else belief_C @ block_CC)
            symbol = read
        actions: list[str] = []
        while len(actions) < _MOST_ACTIONS:
            if not all_clones:
                belief_C = np.eye(clones)[belief_C.argmax()]
            masses = {second: belief_C @ block for second, block in following[symbol].items()}
            written = max(masses, key=lambda second: masses[second].sum())
            if not isinstance(written, episodes.Symbol):
                break
            belief_C, symbol = normalized(masses[written]), written
            actions.append(written.text)
        return tuple(actions)

    return list(map(continuation, commands))
