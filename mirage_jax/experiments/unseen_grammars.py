"""Measures System 1 on random grammars that no run has trained on."""

import bisect
import collections
import random
from collections.abc import Iterator, Sequence

from mirage_jax.data.commands import Grower, random_command, random_shape
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments.ablations import random_priorities
from mirage_jax.grammar import stepper
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize, decisions, step_scores
from mirage_jax.inference.scoring import evaluate
from mirage_jax.languages import modifier_languages, pattern_languages
from mirage_jax.model import Model
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.tasks import UNSEEN_SEED
from mirage_jax.system1.network.weights import Params

_LENGTHS = (16, 32, 64, 128)
_KEYWORDS = (4, 8, 12, 16)
_COMMANDS_PER_GRAMMAR = 8
_DEEP_COMMANDS_PER_GRAMMAR = 200


def _pattern_steps(model: Model, rng: random.Random) -> Iterator[tuple[int, int, bool]]:
    """Under one new grammar, each state's length, the grammar's size, and if the step is right."""
    grammar = pattern_languages.random_grammar(rng)
    starts = (
        random_shape(rng, grammar, rng.randint(1, _LENGTHS[-1]))
        for _ in range(_COMMANDS_PER_GRAMMAR)
    )
    states = (shape for start in starts for shape in stepper.parse(grammar.syntax, start).shapes)
    shapes = list(dict.fromkeys(filter(any, states)))
    anonymizer = anonymize.Anonymizer(grammar, model.config)
    network = decisions.Network(model.decoder, model.config)
    namings = network.name([(anonymizer.slots(shape), shape) for shape in shapes])
    for shape, naming in zip(shapes, namings, strict=True):
        right = not naming.fault and naming.positions == stepper.settled(shape)
        yield len(shape), len(grammar.lexicon.keywords), right


def _ranges(tops: Sequence[int]) -> dict[str, list[int]]:
    return {f"{low + 1}-{top}": [0, 0] for low, top in zip((0, *tops), tops, strict=False)}


def pattern_steps(
    model: Model, count: int, seed: int = UNSEEN_SEED
) -> dict[str, dict[str, list[int]]]:
    """Counts [right, total] of at least `count` steps, by length and by the grammar's keywords.

    The states are those through which the stepper takes well-formed commands of 1 to 128 tokens,
    each counted once. They come from another generator than the training data does.
    """
    rng, total = random.Random(seed), 0
    by_length, by_keywords = _ranges(_LENGTHS), _ranges(_KEYWORDS)
    lengths, sizes = list(by_length.values()), list(by_keywords.values())
    while total < count:
        for length, keywords, right in _pattern_steps(model, rng):
            total += 1
            for tally in (
                lengths[bisect.bisect_left(_LENGTHS, length)],
                sizes[bisect.bisect_left(_KEYWORDS, keywords)],
            ):
                tally[0] += right
                tally[1] += 1
    return {"by_length": by_length, "by_schemas": by_keywords}


def contested_commands(model: Model, count: int, seed: int = UNSEEN_SEED) -> list[int]:
    """Counts [right, total] whole commands of the hardest kind that the network can read.

    Each has two to eight keywords. A grammar has a keyword on each of the 16 levels, with two
    arguments on each side. The answers show their brackets, so that no wrong tree can pass.
    """
    rng, right, total = random.Random(seed), 0, 0
    while total < count:
        levels = rng.sample(range(vocab.NUM_PRIORITIES), vocab.NUM_PRIORITIES)
        schemas = [
            Schema(f"m{i}", 2, 2, ("(", 0, 1, f"M{i}", 2, 3, ")"), level, rng.random() < 0.5)
            for i, level in enumerate(levels)
        ]
        grammar = Grammar({"a": ("A",)}, tuple(schemas))
        size = min(_DEEP_COMMANDS_PER_GRAMMAR, count - total)
        shapes = [random_shape(rng, grammar, 1 + 4 * rng.randint(2, 8)) for _ in range(size)]
        commands = map(Grower(rng, grammar).words, shapes)
        score = evaluate(model, grammar, [Pair(x, stepper.interpret(grammar, x)) for x in commands])
        right, total = right + score.correct, total + score.total
    return [right, total]


def own_steps(config: TrainConfig, params: Params, grammars: int) -> list[int]:
    """Counts [right, total] steps on unseen grammars, drawn as the run's training data is."""
    return list(step_scores.score_steps(config.model, params, config, grammars))


def commands_by_depth(model: Model, depths: Sequence[int], grammars: int) -> dict[str, list[int]]:
    """Counts [right, total] whole commands, under made-up grammars without ties."""
    rng = random.Random(UNSEEN_SEED)
    tallies = {str(depth): [0, 0] for depth in depths}
    for seed in range(grammars):
        grammar = random_priorities(
            modifier_languages.random_grammar(rng, rng.randint(4, 16)), seed
        )
        drawn = (
            random_command(rng, grammar, rng.choice(depths))
            for _ in range(_DEEP_COMMANDS_PER_GRAMMAR)
        )
        by_depth = collections.defaultdict(list)
        for command in dict.fromkeys(drawn):
            # The priorities may regroup a command, so its depth is that of its derivation.
            depth = len(stepper.derive(grammar, command)) - 1
            by_depth[depth].append(Pair(command, stepper.interpret(grammar, command)))
        for depth in by_depth.keys() & depths:
            score = evaluate(model, grammar, by_depth[depth])
            tallies[str(depth)][0] += score.correct
            tallies[str(depth)][1] += score.total
    return tallies
