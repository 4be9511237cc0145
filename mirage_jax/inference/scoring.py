"""Exact-match scoring, with the blame for each miss."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol, TypeVar, runtime_checkable

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.data.unordered import Matcher
from mirage_jax.errors import InputError
from mirage_jax.grammar.stepper import gives, interpret
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.inference.trace import Solution

Key = TypeVar("Key", int, str)

_MOST_SURPLUS = 1000  # Keeps the memory of a score in proportion to that of its test pairs.


@runtime_checkable
class Solver(Protocol):
    """What scoring needs of a `Model`."""

    def solve_lazily(
        self, grammar: Grammar, commands: Iterable[Words], *, max_steps: int | None, check: bool
    ) -> Iterator[Solution]: ...


class Prediction(NamedTuple):
    """The answer to one test pair.

    `fault` is None if it is right. It is "grammar" if the symbolic stepper misses the pair too,
    "max_steps" if the loop was cut short, and otherwise "network". A wrong output that is far
    longer than the expected one is not kept, and `error` gives its length.
    """

    pair: Pair
    output: Words | None
    error: str | None
    fault: str | None


@dataclasses.dataclass(frozen=True)
class Score:
    """A test set's predictions. `overlap` counts the test commands that occur in training."""

    predictions: tuple[Prediction, ...] = dataclasses.field(repr=False)
    correct: int
    total: int
    overlap: int

    @property
    def accuracy(self) -> float:
        return self.correct / self.total

    @property
    def misses(self) -> list[Prediction]:
        return [prediction for prediction in self.predictions if prediction.fault]

    @property
    def faults(self) -> dict[str, int]:
        counts = collections.Counter(miss.fault for miss in self.misses if miss.fault)
        return {"grammar": 0, "network": 0, **counts}

    @property
    def by_command_length(self) -> dict[int, tuple[int, int]]:
        """(correct, total) for each number of words."""
        return self._by(lambda pair: len(pair.command))

    @property
    def by_output_length(self) -> dict[int, tuple[int, int]]:
        """(correct, total) for each number of expected actions."""
        return self._by(lambda pair: len(pair.actions))

    @property
    def by_group(self) -> dict[str, tuple[int, int]]:
        """(correct, total) for each `Pair.group`. It is empty if no pair has a group."""
        if all(prediction.pair.group is None for prediction in self.predictions):
            return {}
        return self._by(lambda pair: pair.group or "")

    def _by(self, key: Callable[[Pair], Key]) -> dict[Key, tuple[int, int]]:
        total = collections.Counter(key(p.pair) for p in self.predictions)
        wrong = collections.Counter(key(p.pair) for p in self.misses)
        return {n: (total[n] - wrong[n], total[n]) for n in sorted(total)}


def _explains(grammar: Grammar, pair: Pair, is_right: Matcher) -> bool:
    """Whether the stepper gets a pair right."""
    if not is_right.marks:
        return gives(grammar, pair.command, pair.actions)
    try:
        return is_right(interpret(grammar, pair.command), pair.actions)
    except InputError:
        return False


@arguments.checked
def evaluate(
    model: Solver,
    grammar: Grammar,
    test: Iterable[Any],
    train: Iterable[Any] = (),
    *,
    max_steps: int | None = None,
    unordered: str | None = None,
) -> Score:
    """Scores the network's own, unchecked answers. `train` serves only to count the overlap.

    `unordered` gives the marks, such as ";", between which the parts of an output may come in any
    order.
    """
    is_right = Matcher(unordered)
    pairs, trained = as_pairs(test), {pair.command for pair in as_pairs(train)}
    if not pairs:
        raise InputError("there are no test pairs")
    commands = (pair.command for pair in pairs)
    solutions = model.solve_lazily(grammar, commands, max_steps=max_steps, check=False)
    predictions = []
    for pair, solution in zip(pairs, solutions, strict=True):
        if is_right(solution.output, pair.actions):
            output = pair.actions if solution.output == pair.actions else solution.output
            predictions.append(Prediction(pair, output, None, None))
            continue
        fault = "max_steps" if len(solution.trace) == max_steps and solution.error else "network"
        if not _explains(grammar, pair, is_right):
            fault = "grammar"
        output, error = solution.output, solution.error
        if output and len(output) > 2 * len(pair.actions) + _MOST_SURPLUS:
            error = f"got {len(output):,} actions, and not {len(pair.actions):,}"
            output = None
        predictions.append(Prediction(pair, output, error, fault))
    return Score(
        tuple(predictions),
        correct=sum(prediction.fault is None for prediction in predictions),
        total=len(pairs),
        overlap=sum(pair.command in trained for pair in pairs),
    )
