"""The rule miner: a search for the simplest grammar that explains the pairs."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper import greedy
from mirage_jax.system2.proposers import Proposer, check_searchable, for_search
from mirage_jax.system2.search import finish
from mirage_jax.system2.search.loop import SWITCHES, Search
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.readings import readings

STRATEGIES = ("anneal", "greedy")


@arguments.checked
@dataclasses.dataclass(frozen=True)
class Miner:
    """An extractor. Without a time budget, its result depends only on the seed and the pairs.

    Attributes:
      seed: the seed of the search.
      time_budget: seconds after which it returns the best grammar so far. None sets no limit.
      strategy: "anneal" for the default search, or "greedy" for the paper's repair test.
      proposer: replaces the strategy's own source of grammars to try.
      progress: whether to show a progress bar, on a terminal or in a notebook.
      start_from: a grammar whose rules, classes and settings are kept, while the rest is learned.
      split: the setting `@split`. By default the miner chooses.
      case: the setting `@case`, which says whether capitals matter. By default the miner chooses.
      without: the names of moves to switch off, for an ablation.
    """

    seed: int = 0
    time_budget: float | None = None
    strategy: str = "anneal"
    proposer: Proposer | None = None
    progress: bool = True
    start_from: Grammar | None = None
    split: str | None = None
    case: str | None = None
    without: Collection[str] = ()

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            raise InputError(f"unknown strategy {self.strategy!r}; choose {', '.join(STRATEGIES)}")
        if self.start_from and not self.is_default:
            raise InputError("only the default miner can start from a grammar")
        if self.start_from:
            check_searchable(self.start_from)
        if not set(self.without) <= set(SWITCHES):
            raise InputError(f"without is {self.without!r:.60}; list some of {', '.join(SWITCHES)}")

    @property
    def is_default(self) -> bool:
        """Whether it runs the default search, and neither the paper's nor a proposer."""
        return self.strategy == "anneal" and not self.proposer

    def __call__(self, pairs: Sequence[Pair]) -> Grammar:
        return self.with_counts(pairs)[0]

    def with_counts(self, pairs: Sequence[Pair]) -> tuple[Grammar, dict[str, int]]:
        """The grammar, and how often each move lowered the cost."""
        start = self.start_from or Grammar({})
        proposer = self.proposer and for_search(self.proposer)
        with Effort(self.time_budget, self.progress) as effort, effort.limited():
            problems = self._problems(pairs, start, effort)
            if self.strategy == "greedy" and (problem := next(problems, None)):
                found = greedy.search(problem.given, problem.examples, proposer, self.seed, effort)
                return found.grammar(problem.settings), {}
            search = Search(effort, self.without)
            if result := search.run(problems, proposer):
                return finish.grammar(result.hypothesis, result.problem, start), search.counts
        return start, {}

    def _problems(self, pairs: Sequence[Pair], start: Grammar, effort: Effort) -> Iterator[Problem]:
        split, case = self.split, self.case
        if not self.is_default:  # Only the default search compares several readings.
            split, case = split or start.settings.split, case or start.settings.case
        for reading in readings(pairs, start, split, case) if pairs else ():
            yield Problem(pairs, reading, start, effort, self.seed)
