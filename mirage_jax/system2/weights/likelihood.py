"""How likely some given outputs are, such as the answers of people, under a learned grammar."""

import collections
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.weights.weighing import Weighed, weigh

DEFAULT_LAPSE = 0.01


class Share(NamedTuple):
    """One output of a command: how often it was given, its share there, and its probability."""

    command: Words
    output: Words
    count: int  # type: ignore[assignment]
    share: float
    probability: float


def _by_command(pairs: Iterable[Pair]) -> dict[Words, collections.Counter[Words]]:
    outputs: dict[Words, collections.Counter[Words]] = collections.defaultdict(collections.Counter)
    for pair in pairs:
        outputs[pair.command][pair.actions] += 1
    return outputs


class Likelihood:
    """The logarithm of the chance of an output, if a share of the outputs are lapses.

    A lapse is a random output. Each of its actions is drawn evenly from the grammar's actions, any
    others that the output has, and its end. What the rules are known to miss is a lapse too.
    """

    def __init__(self, grammar: Grammar, lapse: float) -> None:
        if not grammar.evidence:
            raise InputError("a written grammar has no probabilities; induce one from pairs")
        if not 0 <= lapse <= 1:
            raise InputError(f"`lapse` is {lapse}; it must be a share from 0 to 1")
        literals = (schema.template.literals for schema in grammar.schemas)
        self._actions = set[str]().union(*grammar.primitives.values(), *literals)
        self._lapse = lapse

    def __call__(self, weighed: Weighed | None, output: Words) -> float:
        own = covered = 0.0
        if weighed:
            own = (1 - self._lapse) * weighed.probability_of(output)
            covered = weighed.probability + sum(x.probability for x in weighed.alternatives)
        rest = max(0, 1 - (1 - self._lapse) * round(covered, 12))
        choices = len(self._actions) + len(set(output) - self._actions) + 1
        by_chance = math.log(rest) - (len(output) + 1) * math.log(choices) if rest else -math.inf
        return math.log(own + math.exp(by_chance)) if own else by_chance


@arguments.checked
def log_likelihood(grammar: Grammar, pairs: Iterable[Any], lapse: float = DEFAULT_LAPSE) -> float:
    """The natural logarithm of the chance that a learned grammar gives all these outputs.

    Args:
      grammar: a grammar that carries its evidence, as one from `induce` does.
      pairs: commands with their outputs. A command may occur many times, with any outputs.
      lapse: the share of outputs that are taken to be random, which keeps the result finite.
    """
    likelihood = Likelihood(grammar, lapse)
    return math.fsum(
        count * likelihood(weigh(grammar, command), output)
        for command, outputs in _by_command(as_pairs(pairs)).items()
        for output, count in outputs.items()
    )


def shares(grammar: Grammar, pairs: Sequence[Pair]) -> Iterator[Share]:
    """Each output of the commands that were given several, and the grammar's answer to those."""
    for command, outputs in _by_command(pairs).items():
        if len(outputs) > 1:
            weighed, total = weigh(grammar, command), outputs.total()
            outputs.update({weighed.output: 0} if weighed else {})
            for output, count in outputs.most_common():
                probability = weighed.probability_of(output) if weighed else 0.0
                yield Share(command, output, count, count / total, probability)
