"""Demonstrations as the HMM sees them, `command SEP actions`, and as it decodes them."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Words
from mirage_jax.system2.paper.cscg.hmm import ClonedHMM

_PER_WORD = 12
_PER_PHRASE = 8  # For each two words that stand side by side, as those of a special case do.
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


class WordClone(NamedTuple):
    """A state of the HMM that emits a word of a command."""

    word: str
    clone: int


@dataclasses.dataclass(frozen=True)
class DecodedPair:
    """An episode: a pair, and the clone that each of its symbols was decoded to."""

    pair: Pair
    clones: tuple[int, ...]

    @property
    def word_clones(self) -> list[WordClone]:
        return list(map(WordClone, self.pair.command, self.clones))


def usable(pairs: Sequence[Pair]) -> list[Pair]:
    """The distinct pairs that are short enough, shortest first, whatever order they came in."""
    short = {
        pair
        for pair in pairs
        if len(pair.command) <= _LONGEST_COMMAND and len(pair.actions) <= _LONGEST_OUTPUT
    }
    return sorted(short, key=lambda p: (len(p.command), len(p.actions), p.command, p.actions))


def shortest(pairs: Sequence[Pair], count: int) -> list[Pair]:
    """Of `usable` pairs, the first `count`, and up to as many more for what those rarely show."""
    chosen = set(pairs[:count])

    def cover(features: Callable[[Words], Iterable[Hashable]], times: int) -> None:
        uses = collections.Counter(x for pair in chosen for x in set(features(pair.command)))
        for pair in pairs[count:]:
            if len(chosen) == 2 * count:
                break
            if any(uses[x] < times for x in features(pair.command)) and pair not in chosen:
                chosen.add(pair)
                uses.update(set(features(pair.command)))

    cover(iter, _PER_WORD)
    cover(itertools.pairwise, _PER_PHRASE)
    return usable(list(chosen))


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
