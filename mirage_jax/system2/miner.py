"""The rule miner: a search for the simplest grammar that explains the pairs."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import outputs
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper import greedy
from mirage_jax.system2.proposers import Proposer, for_search
from mirage_jax.system2.search import finish, loop, tuning
from mirage_jax.system2.search.loop import Search
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.readings import readings, varied
from mirage_jax.system2.verdict.memorized import without_memorized

STRATEGIES = ("anneal", "greedy")
SWITCHES = (*loop.SWITCHES, *outputs.SWITCHES)


class _Found(NamedTuple):
    """A grammar, its cost, and how often each move or reading lowered that cost."""

    grammar: Grammar
    bits: float
    counts: dict[str, int]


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
      without: the names of moves and readings to switch off, for an ablation.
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
        if not set(self.without) <= set(SWITCHES):
            raise InputError(f"without is {self.without!r:.60}; list some of {', '.join(SWITCHES)}")

    @property
    def is_default(self) -> bool:
        """Whether it runs the default search, and neither the paper's nor a proposer."""
        return self.strategy == "anneal" and not self.proposer

    def __call__(self, pairs: Sequence[Pair]) -> Grammar:
        return self.with_counts(pairs)[0]

    def with_counts(self, pairs: Sequence[Pair]) -> tuple[Grammar, dict[str, int]]:
        """The grammar, and how often each move or reading lowered the cost."""
        start = self.start_from or Grammar({})
        with Effort(self.time_budget, self.progress) as effort:
            search = self._search_readings if self.is_default and pairs else self._search
            found = search(pairs, start, effort)
        return found.grammar, found.counts

    def _search_readings(self, pairs: Sequence[Pair], start: Grammar, effort: Effort) -> _Found:
        """Searches under one reading of the outputs after another, and keeps the cheapest result.

        It stops at a grammar that explains nearly all pairs with no slice, since slices can make
        up for a wrong reading.
        """
        checked, results = varied(pairs, tuning.CHECKED), list[_Found]()
        split = readings(checked, start, self.split, self.case)[0].settings.split
        options = outputs.readings(pairs, start, split, self.without)
        for reading in options:
            inner, bits, counts = self._search(
                reading.pairs, reading.start, effort, reading.without
            )
            grammar, counts = reading.grammar(inner), counts | dict.fromkeys(reading.names, 1)
            if not options[1:]:
                return _Found(grammar, bits, counts)
            fit = without_memorized(grammar, checked, start).fit
            bits += reading.bits + (tuning.MISS + tuning.LONG_MISS) * len(fit.unexplained)
            results.append(_Found(grammar, bits, counts))
            learned = set(inner.schemas).difference(reading.start.schemas)
            has_slices = any(schema.template.has_slices for schema in learned)
            if not effort.allowance or (fit.share >= tuning.NEARLY_ALL and not has_slices):
                break
        return min(results, key=lambda found: found.bits)

    def _search(
        self, pairs: Sequence[Pair], start: Grammar, effort: Effort, without: Collection[str] = ()
    ) -> _Found:
        proposer = self.proposer and for_search(self.proposer)
        with effort.limited():
            problems = self._problems(pairs, start, effort)
            if self.strategy == "greedy" and (problem := next(problems, None)):
                found = greedy.search(problem.given, problem.examples, proposer, self.seed, effort)
                return _Found(found.grammar(problem.settings), 0, {})
            search = Search(effort, {*self.without, *without})
            if result := search.run(problems, proposer):
                grammar = finish.grammar(result.hypothesis, result.problem, start)
                bits = result.problem.prices.grammar_bits(result.hypothesis)
                return _Found(grammar, bits, dict(search.counts))
        return _Found(start, 0, {})

    def _problems(self, pairs: Sequence[Pair], start: Grammar, effort: Effort) -> Iterator[Problem]:
        split, case = self.split, self.case
        if not self.is_default:  # Only the default search compares several readings.
            split, case = split or start.settings.split, case or start.settings.case
        for reading in readings(pairs, start, split, case) if pairs else ():
            yield Problem(pairs, reading, start, effort, self.seed)
