"""Pairs that a search does not see, and what a grammar's answers to them show."""

import collections
import dataclasses
import math
import random
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Settings, Words
from mirage_jax.system2.fit import Fit

FEWEST_COMMANDS = 100

_ONE_IN = 10
_MOST_HELD_OUT = 300
_SUSPICIOUS = 0.05  # Held-out misses that are less likely than this are worth another search.
_PROMISING = 0.5  # Below this share of explained pairs, a few more words will not mend a grammar.


class Constant(NamedTuple):
    """The commonest output among some pairs, and the share of the distinct ones that have it."""

    actions: Words
    share: float

    @staticmethod
    def of(pairs: Iterable[Pair]) -> "Constant":
        counts = collections.Counter(pair.actions for pair in set(pairs))
        actions = min(counts, key=lambda actions: (-counts[actions], actions))
        return Constant(actions, counts[actions] / counts.total())


@dataclasses.dataclass(frozen=True)
class Estimate:
    """How a search did on the distinct pairs that were held out from it.

    Attributes:
      held_out: the fit of its grammar on those pairs.
      constant: the fit of the best constant answer on them, chosen on the other pairs.
      of_final_grammar: False if a second search, on all pairs, then found a better grammar.
    """

    held_out: Fit
    constant: Fit
    of_final_grammar: bool = True


def chance_of_at_least(hits: int, trials: int, rate: float) -> float:
    """The chance of this many hits or more, if each trial hits at `rate`.

    >>> round(chance_of_at_least(2, 3, 0.5), 9)
    0.5
    """
    if hits == 0 or rate in (0, 1):
        return 1.0 if hits == 0 else rate

    def chance_of(k: int) -> float:
        ways = math.lgamma(trials + 1) - math.lgamma(k + 1) - math.lgamma(trials - k + 1)
        return math.exp(ways + k * math.log(rate) + (trials - k) * math.log1p(-rate))

    return sum(map(chance_of, range(hits, trials + 1)))


def hold_out(pairs: Sequence[Pair], seed: int, split: str) -> tuple[list[Pair], list[Pair]]:
    """The pairs to search on, and those held out, of which there are none if pairs are few.

    A command is held out with all its pairs. A single word never is, since it is a definition.
    In text without any space, that means a single character.
    """
    commands = {pair.command for pair in pairs}
    unspaced = split == "spaces" and all(len(command) == 1 for command in commands)
    part = Settings("characters" if unspaced else split).part
    candidates = sorted(command for command in commands if len(part(command)) > 1)
    if len(candidates) < FEWEST_COMMANDS:
        return list(pairs), []
    count = min(_MOST_HELD_OUT, len(candidates) // _ONE_IN)
    chosen = set(random.Random(seed).sample(candidates, count))
    return [x for x in pairs if x.command not in chosen], [x for x in pairs if x.command in chosen]


def fit_on(pairs: Iterable[Pair], unexplained: Collection[Pair]) -> Fit:
    """The fit on some of the pairs, each counted once, given what is unexplained among all."""
    distinct, missed = dict.fromkeys(pairs), set(unexplained)
    return Fit(len(distinct), tuple(pair for pair in distinct if pair in missed))


def estimate(held: Sequence[Pair], fit: Fit, constant: Constant) -> Estimate:
    """Picks the held-out pairs from the `fit` on all pairs of a search that did not see them."""
    others = [pair for pair in held if pair.actions != constant.actions]
    return Estimate(fit_on(held, fit.unexplained), fit_on(held, others))


def might_teach(held_out: Fit, seen: Sequence[Pair], fit: Fit, settings: Settings) -> bool:
    """Whether the held-out misses look like a gap in the grammar, and not like wrong labels.

    They do if they are clearly more frequent than the misses among the `seen` pairs, or if they
    have words that those lack.
    """
    if not (missed := held_out.unexplained):
        return False
    miss_rate = 1 - fit_on(seen, fit.unexplained).share
    if chance_of_at_least(len(missed), held_out.total, miss_rate) < _SUSPICIOUS:
        return True

    def words(pairs: Iterable[Pair]) -> set[str]:
        return set(settings.comparable(settings.part((*{w for x in pairs for w in x.command},))))

    return fit.share >= _PROMISING and not words(missed) <= words(seen)
