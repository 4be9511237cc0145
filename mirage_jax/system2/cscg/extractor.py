"""The CSCG extractor, from pairs to grammar."""

import dataclasses
import random
from collections.abc import Sequence

from mirage_jax import limits
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.budget import DEFAULT_SECONDS, Budget
from mirage_jax.system2.cscg import alignment, copeland, episodes, factoring, hmm
from mirage_jax.system2.examples import Alphabet, prepare
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import Rule

_REPLAYED = 600


@dataclasses.dataclass(frozen=True)
class CSCG:
    """An extractor that follows algorithms 2 and 3 of the paper.

    Attributes:
      seed: the seed of the HMM's first transitions and of the pairs that are replayed.
      time_budget: seconds after which it returns what it has.
      clones: states per symbol. With 1, the HMM adds nothing to the symbols.
      rounds: rounds of EM.
      episodes: how many of the shortest pairs are aligned.
      support: the paper's k, the episodes on which a pattern must validate.
      progress: whether to show progress on standard error.
    """

    seed: int = 0
    time_budget: float = DEFAULT_SECONDS
    clones: int = 4
    rounds: int = 20
    episodes: int = 150
    support: int = 2
    progress: bool = False

    def __post_init__(self) -> None:
        if min(self.clones, self.episodes, self.support) < 1:
            raise InputError("clones, episodes and support must each be at least 1")

    def transitions(self, pairs: Sequence[Pair]) -> dict[tuple[str, str], int]:
        """The learned graph: how often the episodes pass from one clone to another."""
        short = episodes.shortest(episodes.usable(pairs), self.episodes)
        with Budget(self.time_budget) as budget:
            return episodes.transitions(self._train(short, budget), short) if short else {}

    def __call__(self, pairs: Sequence[Pair]) -> Grammar:
        with Budget(self.time_budget, self.progress) as budget:
            usable = episodes.usable(pairs)
            short = episodes.shortest(usable, self.episodes)
            if not short:
                return Grammar({})
            decoded = episodes.decode(self._train(short, budget), short)
            lexicon = alignment.vote_lexicon(decoded, self.support)
            lexicon |= alignment.empty_primitives(decoded, lexicon, self.support)
            patterns = alignment.patterns(decoded, lexicon, self.support)

            alphabet = Alphabet()
            replayed = random.Random(self.seed).sample(usable, min(_REPLAYED, len(usable)))
            examples = prepare(short + replayed, alphabet)
            primitives = Hypothesis(alphabet).edited({w: Rule(a) for w, a in lexicon.items()})
            results = []
            for widest in range(1, limits.MAX_ARITY + 1):  # Only the first may have a join.
                rules = factoring.schemas(patterns, widest, budget)
                hypothesis = copeland.prioritize(primitives.edited(rules), examples, budget)
                results.append((len(hypothesis.unexplained(examples)), widest, hypothesis))
                budget.report(1 - min(results)[0] / len(examples))
                if results[-1][0] == 0:
                    break
            return min(results)[2].grammar()

    def _train(self, short: Sequence[Pair], budget: Budget) -> hmm.ClonedHMM:
        streams = [episodes.symbols(pair) for pair in short]
        return hmm.train(streams, self.clones, self.rounds, self.seed, budget.spent)
