"""Finds the primitives: the words that aligned episodes exchange along with their actions."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Words
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper.cscg import subsequences
from mirage_jax.system2.paper.cscg.episodes import DecodedPair, WordClone
from mirage_jax.system2.paper.cscg.subsequences import Gap

_NEARLY_ALWAYS = 0.9


@dataclasses.dataclass(frozen=True)
class Primitives:
    """The words that stand for actions.

    Attributes:
      actions: the actions of each.
      modifier_clones: the clones in which such a word plays a second role, as a modifier.
    """

    actions: Mapping[str, Words]
    modifier_clones: frozenset[WordClone] = frozenset()

    def modifier_places(self, episode: DecodedPair) -> list[int]:
        """The positions in an episode's command at which no primitive stands."""
        return [
            at
            for at, state in enumerate(episode.word_clones)
            if state.word not in self.actions or state in self.modifier_clones
        ]

    def can_modify(self, word: str) -> bool:
        return word not in self.actions or any(word == s.word for s in self.modifier_clones)


def _unit(gap: Gap) -> Gap:
    """The shortest gap that this one repeats: for `A A` against `B B`, it is `A` against `B`."""
    a, b = gap
    for times in range(math.gcd(len(a), len(b)), 1, -1):
        unit = a[: len(a) // times], b[: len(b) // times]
        if (unit[0] * times, unit[1] * times) == gap:
            return unit
    return gap


def _exchange(a: Pair, b: Pair) -> dict[str, Words]:
    """If two pairs differ in one word and in one run of actions, each word with its run."""
    words = {(x, y) for x, y in zip(a.command, b.command, strict=True) if x != y}
    if len(words) != 1:
        return {}
    common = subsequences.longest_common(a.actions, b.actions)
    runs = {_unit(gap) for gap in subsequences.gaps(a.actions, b.actions, common) if any(gap)}
    return dict(zip(words.pop(), runs.pop(), strict=True)) if len(runs) == 1 else {}


def exchanges(episodes: Sequence[DecodedPair], effort: Effort) -> Iterator[dict[str, Words]]:
    """The two words and their actions, for every two episodes that differ in nothing else."""
    for a, b in itertools.combinations((episode.pair for episode in episodes), 2):
        alike = len(a.command) == len(b.command) and not effort.is_spent
        if alike and (exchange := _exchange(a, b)):
            yield exchange


def _nearly_all_have(episodes: Sequence[DecodedPair], actions: Words) -> bool:
    having = sum(set(actions) <= set(episode.pair.actions) for episode in episodes)
    return having >= _NEARLY_ALWAYS * len(episodes)


def _modifier_clones(
    word: str, actions: Words, episodes: Sequence[DecodedPair], support: int
) -> set[WordClone]:
    """The clones of a word that do not bring its actions, provided that another clone does."""
    uses = collections.defaultdict(list)
    for episode in episodes:
        for state in set(episode.word_clones):
            if state.word == word:
                uses[state].append(episode)
    without = {state for state in uses if not _nearly_all_have(uses[state], actions)}
    return without if any(len(uses[state]) >= support for state in uses.keys() - without) else set()


def vote(
    episodes: Sequence[DecodedPair], exchanged: Sequence[Mapping[str, Words]], support: int
) -> Primitives:
    """The words that stand alone, and those that are exchanged along with some actions.

    A modifier can be exchanged with a primitive too, as in `walk twice` and `walk left`, but only a
    primitive brings its actions wherever it stands. A word with both roles fails that test as a
    whole, so each of its clones takes the test by itself.
    """
    votes: dict[str, collections.Counter[Words]] = collections.defaultdict(collections.Counter)
    for exchange in exchanged:
        if all(exchange.values()):
            for word, actions in exchange.items():
                votes[word][actions] += 1
    alone = {e.pair.command[0]: e.pair.actions for e in episodes if len(e.pair.command) == 1}
    found, modifier_clones = dict(alone), set()
    for word, ballot in sorted(votes.items()):
        uses = [episode for episode in episodes if word in episode.pair.command]
        [(actions, count)] = ballot.most_common(1)
        actions = alone.get(word, actions)
        is_clear = count >= support and 2 * count > ballot.total()
        if _nearly_all_have(uses, actions):
            found[word] = actions
        elif is_clear and (clones := _modifier_clones(word, actions, uses, support)):
            found[word] = actions
            modifier_clones |= clones
    return Primitives(found, frozenset(modifier_clones))


def with_empty_words(
    primitives: Primitives, exchanged: Sequence[Mapping[str, Words]], support: int
) -> Primitives:
    """Adds the words that take a primitive's place, and have no action in place of its own."""
    votes = collections.Counter(
        word
        for exchange in exchanged
        for word, other in itertools.permutations(exchange)
        if not exchange[word] and exchange[other] == primitives.actions.get(other)
    )
    empty = {word: () for word, count in votes.items() if count >= support}
    return dataclasses.replace(primitives, actions={**empty, **primitives.actions})
