"""The rule miner: a search for the simplest grammar that explains the pairs."""

import dataclasses
from collections.abc import Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.budget import DEFAULT_SECONDS, Budget
from mirage_jax.system2.miner import annealing, given_rules, greedy, portfolio
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.problem import Problem
from mirage_jax.system2.miner.proposals import Proposer
from mirage_jax.system2.miner.readings import readings
from mirage_jax.system2.tuning import EFFORTS

STRATEGIES = ("anneal", "greedy")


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
        if self.start_from and not self._is_default:
            raise InputError("only the default miner can start from a grammar")

    @property
    def _is_default(self) -> bool:
        return self.strategy == "anneal" and not self.proposer

    def __call__(self, pairs: Sequence[Pair]) -> Grammar:
        start = self.start_from or Grammar({})
        if not pairs:
            return start
        split, case = self.split, self.case
        if not self._is_default:  # Only the default search compares several readings.
            split, case = split or start.settings.split, case or start.settings.case
        with Budget(self.time_budget, self.progress) as budget:
            effort = Effort(budget, EFFORTS.whole)
            problems = (Problem(pairs, x, start) for x in readings(pairs, start, split, case))
            if self._is_default:
                return given_rules.restored(portfolio.search(problems, self.seed, effort), start)
            problem = next(problems)
            if self.strategy == "greedy":
                found = greedy.search(
                    problem.given, problem.examples, self.proposer, self.seed, effort
                )
            else:
                found = annealing.search(problem, self.proposer, self.seed, effort)
            return found.grammar(problem.settings)
