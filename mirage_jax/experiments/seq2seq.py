"""The rows for the paper's two baselines and for its one-pass ablation.

Those networks are the Transformer baseline of `sweeps/`, with a prompt. None of them is System 1.
"""

import random
from collections.abc import Iterable, Sequence

import jax
import numpy as np

from mirage_jax.data.commands import random_command
from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.tokens import read_command
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize
from mirage_jax.languages import modifier_languages
from mirage_jax.sweeps.baseline import CONFIG
from mirage_jax.sweeps.rows import ROW_LENGTHS, Tokens, as_batch, first_fit
from mirage_jax.system1.data import sequences, vocab
from mirage_jax.system1.data.sampler import TEMPLATE_LENGTH
from mirage_jax.system1.data.sequences import Batch
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import checkpoints


def baseline_rows(
    train: Sequence[Pair], test: Sequence[Pair], library: Grammar | None
) -> tuple[Batch, Batch]:
    """A split's rows. With a library, the text of that grammar stands in front of each example."""
    ids: dict[str, int] = {}

    def encode(words: Iterable[str]) -> list[int]:
        return [ids.setdefault(word, vocab.CORE_SIZE + len(ids)) for word in words]

    shuffled = random.Random(0).sample(train, len(train))
    sides = [[(encode(p.command), encode(p.actions)) for p in pairs] for pairs in (shuffled, test)]
    prompt = [vocab.SC_SEP]
    for line in str(library).splitlines()[1:] if library else ():
        prompt += [*encode(line.split()), vocab.SC_SEP]
    prompt_GST = np.array(prompt, np.int32)[None, :, None]
    return as_batch(prompt_GST, first_fit(sides[0])), as_batch(prompt_GST, first_fit(sides[1]))


def _slots_with_templates(grammars: Sequence[Grammar]) -> np.ndarray:
    """System 1's slots, each followed by one token per (position, argument) of its template."""
    tables = (anonymize.assign_slots(grammar.lexicon.keywords).table for grammar in grammars)
    arrays = jax.tree.map(lambda *xs: np.stack(xs), *map(anonymize.grammar_arrays, tables))
    slots_GST = np.asarray(
        jax.jit(jax.vmap(lambda x: sequences.grammar_tokens(x, CONFIG.model)))(arrays)
    )
    templates_GST = np.zeros((*slots_GST.shape[:2], TEMPLATE_LENGTH), np.int32)
    for g, grammar in enumerate(grammars):
        for s, schema in enumerate(grammar.schemas):
            slots = [vocab.CORE_SIZE + 2 * t + x for t, x in enumerate(schema.template.arguments)]
            templates_GST[g, s, : len(slots)] = slots
    return np.concatenate([slots_GST, templates_GST], axis=-1)[:, :8]


def _anonymous(grammar: Grammar, pairs: Iterable[Pair]) -> list[Tokens]:
    """Tokens for pairs whose outputs are primitives' words, not their actions."""
    ids = {word: vocab.PRIM + i for i, word in enumerate(grammar.primitives)}
    ids |= {schema.modifier: vocab.MOD + i for i, schema in enumerate(grammar.schemas)}

    def encode(command: Sequence[str]) -> list[int]:
        tokens = read_command(grammar, command)
        return [ids[x.name if isinstance(x, Atom) else x.modifier] for x in tokens]

    return [(encode(command), [ids[w] for w in out]) for command, out in pairs]


def _words_as_actions(grammar: Grammar) -> Grammar:
    return Grammar({w: (w,) for w in grammar.primitives}, grammar.schemas)


def direct_training_rows(count: int) -> Batch:
    """Rows of random grammars of up to 8 schemas, with commands up to three deep."""
    rng = random.Random(0)
    grammars: list[Grammar] = []
    rows: list[list[Tokens]] = []
    while len(rows) < count:
        slots = rng.choice((3, 4, TEMPLATE_LENGTH))
        grammar = _words_as_actions(
            modifier_languages.random_grammar(rng, rng.randint(1, 8), 8, slots)
        )

        def draw(grammar: Grammar = grammar) -> tuple[str, ...]:
            return random_command(rng, grammar, rng.randint(1, 3))

        pairs = modifier_languages.labelled(grammar, draw, 5, max_actions=ROW_LENGTHS[1] - 1)
        grammars.append(grammar)
        rows.append(first_fit(_anonymous(grammar, pairs))[0])
    return as_batch(_slots_with_templates(grammars), rows)


def direct_test_rows(grammar: Grammar, pairs: Sequence[Pair]) -> Batch:
    """The one-pass model's rows for a task. It is to write the primitives, in order."""
    commands, spelled = iter([pair.command for pair in pairs]), _words_as_actions(grammar)
    targets = modifier_languages.labelled(spelled, commands.__next__, len(pairs))
    fitting = [pair for pair in targets if len(pair.actions) < ROW_LENGTHS[1]]
    return as_batch(_slots_with_templates([grammar]), first_fit(_anonymous(grammar, fitting)))


def count_right(checkpoint: checkpoints.Checkpoint, rows: Batch) -> int:
    """How many examples greedy decoding gets exactly right."""
    network = Transformer(checkpoint.config.model)
    return int(accuracy.score(network, checkpoint.params(), rows)[0].sum())
