"""System 1's own random grammars, written out as languages that the extractors can learn."""

import random

import jax
import numpy as np

from mirage_jax.data.commands import random_command
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.languages import modifier_languages
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.data import sampler
from mirage_jax.system1.data.step_rule import GrammarArrays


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
    arrays = sampler.sample_grammar(grammar_key, TrainConfig().replace(reads_patterns=False))
    return arrays, sampler.sample_templates(template_key, arrays)


def sampled_episode(seed: int, study: int = 3000, queries: int = 200) -> modifier_languages.Episode:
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
        return random_command(rng, grammar, depth, branch=0.2)

    return modifier_languages.Episode(
        grammar,
        modifier_languages.labelled(
            grammar, lambda: draw(rng.randint(1, 3)), study, max_actions=200
        ),
        modifier_languages.labelled(grammar, lambda: draw(4), queries),
    )
