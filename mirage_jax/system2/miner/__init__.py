"""The rule miner: a search for the simplest grammar that explains the pairs."""

import dataclasses
from collections.abc import Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.budget import DEFAULT_SECONDS, Budget
from mirage_jax.system2.examples import Alphabet, prepare
from mirage_jax.system2.miner import annealing, greedy
from mirage_jax.system2.miner.proposals import Proposer

STRATEGIES = {"anneal": annealing.search, "greedy": greedy.search}


@dataclasses.dataclass(frozen=True)
class Miner:
    """An extractor. Its result depends only on the seed and the set of pairs, unless time runs out.

    Attributes:
      seed: the seed of the search.
      time_budget: seconds after which it returns the best grammar so far.
      strategy: "anneal", or "greedy" for the paper's repair test.
      proposer: replaces the strategy's own source of edits.
      progress: whether to show progress on standard error.
      start_from: a grammar whose rules and settings are kept, while the rest is learned.
      split: the setting `@split`. By default the miner chooses.
      case: the setting `@case`, likewise.
    """

    seed: int = 0
    time_budget: float = DEFAULT_SECONDS
    strategy: str = "anneal"
    proposer: Proposer | None = None
    progress: bool = False
    start_from: Grammar | None = None
    split: str | None = None
    case: str | None = None

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"unknown strategy {self.strategy!r}; choose {', '.join(STRATEGIES)}")

    def __call__(self, pairs: Sequence[Pair]) -> Grammar:
        with Budget(self.time_budget, self.progress) as budget:
            alphabet = Alphabet()
            examples = prepare(pairs, alphabet)
            search = STRATEGIES[self.strategy]
            return search(examples, alphabet, self.proposer, self.seed, budget).grammar()
