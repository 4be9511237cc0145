"""System 1's own random grammars, as a test of both systems."""

import collections
import functools
import random
from collections.abc import Sequence

import jax
import numpy as np

from mirage_jax.data import languages
from mirage_jax.experiments.ablations import random_priorities
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.stepper import derive, interpret
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.inference.model import Model
from mirage_jax.inference.scoring import evaluate
from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.data import inputs, sampler, sequences
from mirage_jax.system1.data.step_rule import OUTSIDE, GrammarArrays
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.network.transformer import Params, Transformer

_UNSEEN_SEED = 2**31 + 1  # No run can have it, and no run reports on it.
_ROWS_PER_DRAW = 512


def to_grammar(arrays: GrammarArrays, template_ST: np.ndarray, primitives: int = 6) -> Grammar:
    """Gives a sampled grammar words: schema i has the modifier `m{i}`."""
    schemas = tuple(
        Schema(
            f"m{i}",
            int(arrays.before_S[i]),
            int(arrays.after_S[i]),
            tuple(int(slot) for slot in template_ST[i] if slot >= 0),
            int(arrays.priority_S[i]),
            bool(arrays.groups_right_S[i]),
        )
        for i in range(int(arrays.count))
    )
    return Grammar({f"p{i}": (f"A{i}",) for i in range(primitives)}, schemas)


@jax.jit
def _grammar_and_templates(seed: jax.Array) -> tuple[GrammarArrays, jax.Array]:
    grammar_key, template_key = jax.random.split(jax.random.key(seed))
    arrays = sampler.sample_grammar(grammar_key, TrainConfig())
    return arrays, sampler.sample_templates(template_key, arrays)


def sampled_episode(seed: int, study: int = 3000, queries: int = 200) -> languages.Episode:
    """A sampled grammar, with study commands up to three deep and queries four deep.

    To test more of the miner, some primitives have several actions and some templates a literal.
    """
    rng = random.Random(seed)
    plain = to_grammar(*jax.device_get(_grammar_and_templates(seed)))
    primitives = {
        w: a + (f"B{rng.randrange(3)}",) * rng.randrange(3) for w, a in plain.primitives.items()
    }
    schemas = []
    for s in plain.schemas:
        template = list(s.template)
        if rng.random() < 0.2:
            template.insert(rng.randint(0, len(template)), f"L{rng.randrange(3)}")
        schemas.append(
            Schema(s.modifier, s.before, s.after, (*template,), s.priority, s.groups_right)
        )
    grammar = Grammar(primitives, tuple(schemas))

    def draw(depth: int) -> Words:
        return languages.random_command(rng, grammar, depth, branch=0.2)

    return languages.Episode(
        grammar,
        languages.labelled(grammar, lambda: draw(rng.randint(1, 3)), study, max_actions=200),
        languages.labelled(grammar, lambda: draw(4), queries),
    )


@functools.partial(jax.jit, static_argnums=(1, 2, 3))
def _single_inputs(
    key: jax.Array, model: ModelConfig, shortest: int, longest: int
) -> tuple[sequences.Batch, jax.Array, jax.Array]:
    run = TrainConfig(model).replace(max_length=longest)
    row_length = 16 * (longest // 16 + 1)

    def one(key: jax.Array) -> tuple[sequences.Batch, jax.Array, jax.Array]:
        grammar_key, limit_key, input_key, row_key = jax.random.split(key, 4)
        grammar = sampler.sample_grammar(grammar_key, run)
        limit = jax.random.randint(limit_key, (), shortest, longest + 1)
        schema_L = inputs.sample_input(input_key, grammar, limit, run)
        row = sequences.make_row(row_key, grammar, schema_L[None], row_length, model)
        return row, (schema_L != OUTSIDE).sum(), grammar.count

    return jax.vmap(one)(jax.random.split(key, _ROWS_PER_DRAW))


def step_accuracy(
    config: ModelConfig, params: Params, longest: Sequence[int], draws: int
) -> dict[str, dict[str, list[int]]]:
    """Counts [right, total] steps, each under its own unseen grammar, by length and by schemas.

    `longest` are the upper ends of the ranges of length. Each gets about 512 * `draws` inputs.
    """
    by_length, rights, counts = {}, [], []
    for shortest, top in zip([1, *(n + 1 for n in longest)], longest, strict=False):
        right, schemas = np.zeros(0, bool), np.zeros(0, int)
        for draw in range(draws):
            key = jax.random.fold_in(jax.random.key(_UNSEEN_SEED), top * 1000 + draw)
            rows, length_G, count_G = jax.device_get(_single_inputs(key, config, shortest, top))
            inside_G = length_G >= shortest
            right = np.append(right, accuracy.score(Transformer(config), params, rows)[0][inside_G])
            schemas = np.append(schemas, count_G[inside_G])
        by_length[f"{shortest}-{top}"] = [int(right.sum()), len(right)]
        rights.append(right)
        counts.append(schemas)
    right, group = np.concatenate(rights), (np.concatenate(counts) - 1) // 4
    by_schemas = {
        f"{4 * g + 1}-{4 * g + 4}": [int(right[group == g].sum()), int((group == g).sum())]
        for g in range(4)
    }
    return {"by_length": by_length, "by_schemas": by_schemas}


def own_steps(config: TrainConfig, params: Params, grammars: int) -> list[int]:
    """Counts [right, total] steps on unseen grammars, drawn as the run's training data is."""
    rows = MetaTask(config).unseen_rows(_UNSEEN_SEED, grammars)
    right = accuracy.score(Transformer(config.model), params, rows)[0]
    return [int(right.sum()), len(right)]


def commands_by_depth(model: Model, depths: Sequence[int], grammars: int) -> dict[str, list[int]]:
    """Counts [right, total] whole commands, under made-up grammars without ties."""
    rng = random.Random(_UNSEEN_SEED)
    tallies = {str(depth): [0, 0] for depth in depths}
    for seed in range(grammars):
        grammar = random_priorities(languages.random_grammar(rng, rng.randint(4, 16)), seed)
        drawn = [languages.random_command(rng, grammar, rng.choice(depths)) for _ in range(200)]
        # The priorities may regroup a command, so its depth is that of its derivation.
        by_depth = collections.defaultdict(list)
        for command in dict.fromkeys(drawn):
            by_depth[len(derive(grammar, command)) - 1].append(
                (command, interpret(grammar, command))
            )
        for depth in by_depth.keys() & depths:
            score = evaluate(model, grammar, by_depth[depth])
            tallies[str(depth)][0] += score.correct
            tallies[str(depth)][1] += score.total
    return tallies
