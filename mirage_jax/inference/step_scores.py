"""Scores networks on steps under random grammars that no run has trained on."""

import collections
import functools
import itertools
import os
import types
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mirage_jax import arguments
from mirage_jax.errors import CheckpointError, InputError
from mirage_jax.files import PathLike
from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.data import sequences, vocab
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.data.step_rule import INNER, GrammarArrays
from mirage_jax.system1.data.tasks import UNSEEN_SEED, MetaTask
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.training import checkpoints


class _Counts(NamedTuple):
    correct: int
    total: int


class StepScore(_Counts):
    """How many steps a network got exactly right, and of how many.

    Attributes:
      by_length: the score for each number of tokens in the input.
      by_arity: for each greatest number of arguments that a keyword of the input takes.
      by_ties: for inputs in which two keywords of one level want the same atom, and for the others.
      by_brackets: for inputs that have a keyword with an inner side, and for the others.
    """

    by_length: Mapping[int, "StepScore"] = types.MappingProxyType({})
    by_arity: Mapping[int, "StepScore"] = types.MappingProxyType({})
    by_ties: Mapping[bool, "StepScore"] = types.MappingProxyType({})
    by_brackets: Mapping[bool, "StepScore"] = types.MappingProxyType({})

    @property
    def accuracy(self) -> float:
        return self.correct / self.total


class Traits(NamedTuple):
    """What a score is broken down by, for one input."""

    length: int
    arity: int
    ties: bool
    brackets: bool


def traits(grammar: GrammarArrays, tokens: Sequence[int]) -> Traits:
    """Describes an input, which comes without its EOS. An inner side counts as one argument."""
    before, after, level, modifiers = (
        x.tolist()
        for x in (grammar.before_S, grammar.after_S, grammar.priority_S, grammar.modifier_S)
    )
    keywords = [(i, modifiers.index(x - vocab.MOD)) for i, x in enumerate(tokens) if x >= vocab.MOD]
    sides = [(before[slot], after[slot]) for _, slot in keywords]

    def tie(atoms: int, left: int, right: int) -> bool:
        claims = [min(side, atoms) for side in (after[left], before[right]) if side != INNER]
        return level[left] == level[right] and sum(claims) > atoms

    return Traits(
        length=len(tokens),
        arity=max((sum(1 if x == INNER else x for x in own) for own in sides), default=0),
        ties=any(tie(j - i - 1, a, b) for (i, a), (j, b) in itertools.pairwise(keywords)),
        brackets=any(INNER in own for own in sides),
    )


@functools.lru_cache(maxsize=2)
def _unseen(data: TrainConfig, count: int) -> tuple[list[GrammarArrays], Batch, list[Traits]]:
    """New grammars, a row of examples for each, and the traits of all examples in order."""
    stacked, rows = MetaTask(data).unseen(UNSEEN_SEED, count)
    grammars = list(map(GrammarArrays._make, zip(*stacked, strict=True)))
    described = [
        traits(grammar, tokens)
        for grammar, *row in zip(grammars, *rows.inputs, strict=True)
        for tokens in _examples(*row)
    ]
    return grammars, rows, described


def _examples(tokens_N: np.ndarray, example_N: np.ndarray) -> Iterator[list[int]]:
    return (tokens_N[example_N == i][:-1].tolist() for i in range(example_N.max() + 1))


def _by_value(values: Sequence[Any], right: np.ndarray) -> dict[Any, StepScore]:
    correct, total = map(collections.Counter, (itertools.compress(values, right), values))
    return {value: StepScore(correct[value], total[value]) for value in sorted(total)}


def _score_each(
    model: ModelConfig, weights: Sequence[Params], data: TrainConfig, grammars: int
) -> Iterator[StepScore]:
    drawn, rows, described = _unseen(data, grammars)
    # The examples are the same for every network, but each reads a grammar in its own layout.
    grammar_GST: Any = np.array([sequences.grammar_tokens(x, model) for x in drawn], np.int32)
    batch, columns = rows._replace(grammar=grammar_GST), list(zip(*described, strict=True))
    for right, _ in accuracy.score_each(Transformer(model), weights, batch):
        score = StepScore(int(right.sum()), len(right))
        score.by_length, score.by_arity, score.by_ties, score.by_brackets = (
            _by_value(values, right) for values in columns
        )
        yield score


def score_steps(model: ModelConfig, params: Params, data: TrainConfig, grammars: int) -> StepScore:
    """Scores a network on grammars and inputs that are drawn as a run with `data` draws them."""
    return next(_score_each(model, [params], data, grammars))


@arguments.checked
def score_checkpoints(
    paths: Iterable[PathLike] | PathLike,
    config: TrainConfig | None = None,
    *,
    grammars: arguments.Count = 256,
) -> dict[str, StepScore]:
    """Scores checkpoints on the same steps, under the same unseen grammars.

    Checkpoints of one network, such as the seeds of a run, are scored together.

    Args:
      paths: whatever `load` takes, such as "base" or a run's directory. They key the result.
      config: the examples are drawn as in a run with this config. The default is that of the
        first checkpoint whose examples all the others can read.
      grammars: how many grammars to draw. Each comes with several inputs.
    """
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    found = {}
    for path in paths:
        arguments.check(PathLike, path=path)
        found[os.fsdecode(path)] = checkpoints.load(path)
    if not found or grammars < 1:
        raise InputError("scoring needs at least one checkpoint and one grammar")
    data = config or min((x.config for x in found.values()), key=lambda c: c.model.reads_patterns)
    for checkpoint in found.values():
        if data.model.reads_patterns and not checkpoint.config.model.reads_patterns:
            raise CheckpointError(
                f"{checkpoint.path}: this network reads no patterns, such as brackets; "
                "score it under a config with reads_patterns=False"
            )
    scores: dict[str, StepScore] = {}
    for model in dict.fromkeys(checkpoint.config.model for checkpoint in found.values()):
        alike = {name: x.params() for name, x in found.items() if x.config.model == model}
        scores.update(
            zip(alike, _score_each(model, [*alike.values()], data, grammars), strict=True)
        )
    return {name: scores[name] for name in found}
