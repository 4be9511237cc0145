"""The CSCG extractor, from pairs to grammar."""

import dataclasses
import random
from collections.abc import Iterator, Sequence

from mirage_jax import arguments, limits
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.errors import InputError
from mirage_jax.grammar.rules import Rule
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.effort import MOST_WORK, Effort
from mirage_jax.system2.paper.cscg import (
    alignment,
    copeland,
    episodes,
    factoring,
    hmm,
    primitives,
    replay,
)
from mirage_jax.system2.paper.cscg.episodes import DecodedPair
from mirage_jax.system2.paper.cscg.primitives import Primitives
from mirage_jax.system2.search.examples import prepare

_REPLAYED = 600


@arguments.checked
@dataclasses.dataclass(frozen=True)
class CSCG:
    """An extractor that follows algorithms 2 and 3 of the paper.

    Attributes:
      seed: the seed of the HMM's first transitions and of the pairs that are replayed.
      time_budget: seconds after which it returns what it has. None sets no limit.
      clones: states per symbol. With 1, no word can be both a primitive and a modifier.
      rounds: rounds of EM.
      episodes: how many of the shortest pairs are aligned.
      support: the paper's k, the episodes on which an alignment must validate.
      progress: whether to show a progress bar, on a terminal or in a notebook.
    """

    seed: arguments.Count = 0
    time_budget: float | None = None
    clones: int = 4
    rounds: arguments.Count = 20
    episodes: int = 150
    support: int = 2
    progress: bool = True

    def __post_init__(self) -> None:
        if min(self.clones, self.episodes, self.support) < 1:
            raise InputError("clones, episodes and support must each be at least 1")

    def transitions(self, pairs: Sequence[Pair]) -> dict[tuple[str, str], int]:
        """The learned graph: how often the episodes pass from one clone to another."""
        short = episodes.shortest(episodes.usable(as_pairs(pairs)), self.episodes)
        with Effort(self.time_budget) as effort:
            return episodes.transitions(self._train(short, effort), short) if short else {}

    def __call__(self, pairs: Sequence[Pair]) -> Grammar:
        results = []
        with Effort(self.time_budget, self.progress) as effort, effort.limited(MOST_WORK):
            usable = episodes.usable(as_pairs(pairs))
            short = episodes.shortest(usable, self.episodes)
            if not short:
                return Grammar({})
            decoded = episodes.decode(self._train(short, effort), short)
            replayed = random.Random(int(self.seed)).sample(usable, min(_REPLAYED, len(usable)))
            for found, rules in self._attempts(decoded, effort):
                hypothesis = replay.hypothesis_of(found.actions, rules.values())
                if not hypothesis.language:  # Its rules cannot be in one grammar.
                    continue
                examples = prepare({*short, *replayed}, hypothesis.alphabet)
                hypothesis = copeland.prioritize(hypothesis, rules, examples, effort)
                hypothesis = replay.mended(hypothesis, examples, effort)
                explained = sum(map(hypothesis.explains, examples))
                results.append((explained / len(examples), hypothesis))
                share, best = max(results, key=lambda result: result[0])
                effort.report(share)
                if share == 1:
                    break
        return best.grammar() if results else Grammar({})

    def _attempts(
        self, decoded: Sequence[DecodedPair], effort: Effort
    ) -> Iterator[tuple[Primitives, dict[str, Rule]]]:
        """Algorithm 2's primitives and schemas, with the grammars that accept least first.

        A word that adds no action counts as an empty primitive while the general rules are found.
        Special cases then take its place, and allow it only where it was seen.
        """
        exchanged = list(primitives.exchanges(decoded, effort))
        voted = primitives.vote(decoded, exchanged, self.support)
        with_empty = primitives.with_empty_words(voted, exchanged, self.support)
        weights = alignment.validated(decoded, voted, self.support, effort)
        for widest in range(1, limits.MAX_ARITY + 1):
            general = factoring.schemas(weights, with_empty, {}, widest, effort)
            if with_empty != voted:
                yield voted, factoring.schemas(weights, voted, general, widest, effort)
            yield with_empty, general

    def _train(self, short: Sequence[Pair], effort: Effort) -> hmm.ClonedHMM:
        streams = [episodes.symbols(pair) for pair in short]
        return hmm.train(streams, self.clones, self.rounds, self.seed, lambda: effort.is_spent)
