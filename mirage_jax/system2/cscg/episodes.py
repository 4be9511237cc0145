"""Demonstrations as the HMM sees them, `command SEP actions`, and as it decodes them."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.system2.cscg.hmm import ClonedHMM

_PER_WORD = 12
_LONGEST_COMMAND = 14  # The search for derivations grows quickly with length.
_LONGEST_OUTPUT = 200


class Symbol(NamedTuple):
    """A word and an action may be spelled alike, so a symbol also has its side."""

    side: str
    text: str


SEP = Symbol("separator", "SEP")


def symbols(pair: Pair) -> list[Symbol]:
    return [
        *(Symbol("command", word) for word in pair.command),
        SEP,
        *(Symbol("actions", action) for action in pair.actions),
    ]


@dataclasses.dataclass(frozen=True)
class DecodedPair:
    """An episode: a pair, and the clone that each of its symbols was decoded to."""

    pair: Pair
    clones: tuple[int, ...]


def usable(pairs: Sequence[Pair]) -> list[Pair]:
    """The distinct pairs that are short enough, shortest first, whatever order they came in."""
    short = {
        pair
        for pair in pairs
        if len(pair.command) <= _LONGEST_COMMAND and len(pair.actions) <= _LONGEST_OUTPUT
    }
    return sorted(short, key=lambda p: (len(p.command), len(p.actions), p.command, p.actions))


def shortest(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Of `usable` pairs, the first `count`, and up to as many more for words that those lack."""
    uses: collections.Counter[str] = collections.Counter()
    chosen: list[Pair] = []
    for pair in pairs:
        needed = len(chosen) < count or min(uses[word] for word in pair.command) < _PER_WORD
        if needed and len(chosen) < 2 * count:
            chosen.append(pair)
            uses.update(set(pair.command))
    return chosen


def decode(model: ClonedHMM, pairs: Sequence[Pair]) -> list[DecodedPair]:
    return list(map(DecodedPair, pairs, model.decode([symbols(pair) for pair in pairs])))


def transitions(model: ClonedHMM, pairs: Sequence[Pair]) -> dict[tuple[str, str], int]:
    """How often the decoded episodes pass from one clone to another: the graph of figure 2."""
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for episode in decode(model, pairs):
        states = [
            f"{s.text} {c}" for s, c in zip(symbols(episode.pair), episode.clones, strict=True)
        ]
        counts.update(itertools.pairwise(states))
    return dict(counts)
