"""Pairs that a search does not see, and what a grammar's answers to them show."""

import collections
import dataclasses
import heapq
import math
import random
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.words import Settings, Words
from mirage_jax.system2.verdict.support import Fit

FEWEST_COMMANDS = 100

_ONE_IN = 10
_MOST_HELD_OUT = 300
_LONGEST_ONE_IN = 20
_MOST_LONGEST = 100
_FEW_DEFINITIONS = 0.05  # A share of the commands whose absence hardly biases the estimate.
_SUSPICIOUS = 0.05  # Held-out misses that are less likely than this are worth another search.


class Constant(NamedTuple):
    """The commonest output among some pairs, and the share of them that have it."""

    actions: Words
    share: float

    @staticmethod
    def of(pairs: Iterable[Pair]) -> "Constant":
        counts = collections.Counter(pair.actions for pair in pairs)
        if not counts:
            return Constant((), 0)
        actions = min(counts, key=lambda actions: (-counts[actions], actions))
        return Constant(actions, counts[actions] / counts.total())


@dataclasses.dataclass(frozen=True)
class Estimate:
    """How a search did on the pairs that were held out from it.

    Attributes:
      held_out: the fit of its grammar on those pairs that were drawn at random.
      constant: the fit of the best constant answer on them, chosen on the other pairs.
      of_final_grammar: False if a second search, on all pairs, then found a better grammar.
      longest: its fit on the longest commands, which were held out too, unless all are as long.
    """

    held_out: Fit
    constant: Fit
    of_final_grammar: bool = True
    longest: Fit | None = None


class Parts(NamedTuple):
    """The pairs to search on, and those held out. A drawn pair may be among the longest too."""

    seen: list[Pair]
    drawn: list[Pair]
    longest: list[Pair]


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

    mean = trials * rate
    reach = 10 * (1 + math.sqrt(mean * (1 - rate)))  # The terms beyond it are too small to count.
    first, last = max(hits, int(mean - reach)), min(trials, int(max(hits, mean) + reach))
    return sum(map(chance_of, range(first, last + 1)))


def size_of_draw(commands: int) -> int:
    """How many of this many distinct commands are held out at random."""
    return min(_MOST_HELD_OUT, commands // _ONE_IN)


def hold_out(pairs: Sequence[Pair], seed: int) -> Parts:
    """Draws a tenth of the commands and takes the longest twentieth, unless they are few.

    A command is held out with all its pairs. A lone word is spared as a definition if a longer
    command has it too, or if lone words are rare.
    """
    outputs: dict[Words, int] = {}
    for pair in pairs:
        outputs[pair.command] = max(len(pair.actions), outputs.get(pair.command, 0))
    commands = sorted(command for command in outputs if command[1:] or not command[0].isalnum())
    if len(commands) < (1 - _FEW_DEFINITIONS) * len(outputs):
        defined = {(word,) for command in outputs if command[1:] for word in command}
        commands = sorted(outputs.keys() - defined)
    if len(commands) < FEWEST_COMMANDS:
        return Parts(list(pairs), [], [])
    drawn = set(random.Random(seed).sample(commands, size_of_draw(len(commands))))
    is_spaced = any(command[1:] for command in commands)
    size = {x: (len(x if is_spaced else x[0]), outputs[x]) for x in commands}
    count = min(_MOST_LONGEST, len(commands) // _LONGEST_ONE_IN)
    # Ties go by chance, since the order of the alphabet would take all commands of one word.
    shuffled = random.Random(seed).sample(commands, len(commands))
    longest = set(heapq.nlargest(count, shuffled, key=size.__getitem__))
    if len(set(size.values())) == 1:
        longest = set()
    return Parts(
        [x for x in pairs if x.command not in drawn and x.command not in longest],
        [x for x in pairs if x.command in drawn],
        [x for x in pairs if x.command in longest],
    )


def estimate(parts: Parts, fit: Fit, constant: Constant) -> Estimate:
    """Picks the held-out pairs from the `fit` on all pairs of a search that did not see them."""
    missed = set(fit.unexplained)
    others = {pair for pair in parts.drawn if pair.actions != constant.actions}
    longest = Fit.of(parts.longest, missed) if parts.longest else None
    return Estimate(Fit.of(parts.drawn, missed), Fit.of(parts.drawn, others), True, longest)


def misses_with_new_words(
    estimate: Estimate, seen: Sequence[Pair], settings: Settings
) -> list[bool]:
    """For each held-out miss, whether it has a word that the `seen` pairs lack."""

    def words(pairs: Iterable[Pair]) -> set[str]:
        return set(settings.comparable(settings.part((*{w for x in pairs for w in x.command},))))

    missed = [pair for x in (estimate.held_out, estimate.longest) if x for pair in x.unexplained]
    known = words(seen if missed else ())
    return [not words([pair]) <= known for pair in missed]


def is_missed_more_often(estimate: Estimate, seen: Sequence[Pair], fit: Fit) -> bool:
    """Whether the held-out pairs are missed clearly more often than the `seen` ones."""
    fits = [x for x in (estimate.held_out, estimate.longest) if x and x.unexplained]
    miss_rate = 1 - Fit.of(seen, set(fit.unexplained)).share if fits else 0
    return any(
        chance_of_at_least(len(x.unexplained), x.total, miss_rate) < _SUSPICIOUS for x in fits
    )
