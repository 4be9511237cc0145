"""What the miner's searches work on: the examples under one reading, and the rules given."""

import copy
import functools
import random
from collections.abc import Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.examples import Alphabet, Example, prepare
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import guesses
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.miner.readings import Reading
from mirage_jax.system2.tuning import ASSUMPTIONS, REPAIRS


def sample(examples: Sequence[Example], count: int, rng: random.Random) -> list[Example]:
    return rng.sample(examples, min(count, len(examples)))


class Problem:
    """The pairs, prepared for a search.

    Attributes:
      examples: the distinct pairs, from short to long.
      given: the rules to start from, which are fixed.
    """

    def __init__(self, pairs: Sequence[Pair], reading: Reading, start: Grammar) -> None:
        self.settings, self.alphabet = reading.settings, Alphabet()
        self.examples = prepare(reading.pairs(pairs), self.alphabet)
        self.clues = Clues(self.examples, self.alphabet)
        self.given = Hypothesis.of(start, self.alphabet, reading.phrase)
        self.given.fixed = frozenset(self.given.rules)
        if self.settings.unknown == "copy":
            self.given = self.given.assuming({x: self.alphabet[x] for x in self.clues.uses})
        self._last_checked: tuple[Hypothesis | None, list[Example]] = (None, [])

    @functools.cached_property
    def guessed(self) -> dict[str, str]:
        return guesses.guess_values(self.examples, self.clues, ASSUMPTIONS.always)

    def only(self, examples: Sequence[Example]) -> "Problem":
        """The same problem with some of its examples."""
        part = copy.copy(self)
        part.examples, part.clues = list(examples), Clues(examples, self.alphabet)
        part._last_checked = (None, [])
        vars(part).pop("guessed", None)
        return part

    def working_set(self, rng: random.Random) -> list[Example]:
        """The shortest examples, and some of any length."""
        shortest, rest = self.examples[: REPAIRS.shortest], self.examples[REPAIRS.shortest :]
        return [*shortest, *sample(rest, REPAIRS.others, rng)]

    def wrong(self, hypothesis: Hypothesis) -> list[Example]:
        """All the examples that a hypothesis does not explain."""
        if self._last_checked[0] is not hypothesis:
            self._last_checked = hypothesis, hypothesis.unexplained(self.examples)
        return self._last_checked[1]
