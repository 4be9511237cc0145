"""Networks that write the actions in one pass: the paper's baselines and its one-pass ablation.

They are System 1's Transformer and trainer on another `Task`. None of them is System 1.
"""

import dataclasses
import hashlib
import random
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mirage_jax.data.commands import random_command
from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.tokens import read_command
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize
from mirage_jax.languages import modifier_languages
from mirage_jax.system1.data import sequences, vocab
from mirage_jax.system1.data.sampler import TEMPLATE_LENGTH
from mirage_jax.system1.data.sequences import Batch, Packed
from mirage_jax.system1.network import accuracy
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.presets import SHORT_RUN
from mirage_jax.system1.training import checkpoints

Tokens = tuple[list[int], list[int]]

ROW_LENGTHS = (36, 64)
CONFIG = SHORT_RUN.replace(
    layers=3, window=0, causal_input=True, input_loss=False, vocab_size=vocab.CORE_SIZE + 40,
    batch_size=12, microbatch=0, muon_rate=6e-3, adam_rate=4e-3, log_every=500,
)  # fmt: skip

_OPEN_ROWS = 8
_HELD_OUT_ROWS = 64


def _first_fit(examples: Iterable[Tokens]) -> list[list[Tokens]]:
    rows: list[list[Tokens]] = []
    room: list[tuple[int, ...]] = []
    for example in examples:
        need = len(example[0]) + 1, len(example[1]) + 1
        recent = range(max(0, len(rows) - _OPEN_ROWS), len(rows))
        at = next((i for i in recent if room[i][0] >= need[0] and room[i][1] >= need[1]), len(rows))
        if at == len(rows):
            rows.append([])
            room.append(ROW_LENGTHS)
        rows[at].append(example)
        room[at] = room[at][0] - need[0], room[at][1] - need[1]
    return rows


def _batch(grammar_GST: np.ndarray, rows: Sequence[Sequence[Tokens]]) -> Batch:
    sides = []
    for side, length in enumerate(ROW_LENGTHS):
        tokens_GN = np.full((len(rows), length), vocab.PAD, np.int32)
        example_GN = np.full_like(tokens_GN, -1)
        for i, row in enumerate(rows):
            tokens = [token for example in row for token in (*example[side], vocab.EOS)]
            tokens_GN[i, : len(tokens)] = tokens
            example_GN[i, : len(tokens)] = [k for k, x in enumerate(row) for _ in (*x[side], 0)]
        sides.append(Packed._make((tokens_GN, example_GN)))
    return Batch._make((grammar_GST, *sides))


def _take(batch: Batch, row_G: Any) -> Batch:
    return jax.tree.map(lambda x: x if len(x) == 1 else jnp.asarray(x)[row_G], batch)


@dataclasses.dataclass(frozen=True, eq=False)
class DatasetTask:
    """Draws from fixed rows. It keeps the first few apart, to report its progress on."""

    title: str
    rows: Batch

    @property
    def name(self) -> str:
        digest = hashlib.sha256(b"".join(x.tobytes() for x in jax.tree.leaves(self.rows)))
        return f"{self.title} {digest.hexdigest()[:12]}"

    @property
    def _kept_apart(self) -> int:
        return min(_HELD_OUT_ROWS, len(self.rows.inputs.tokens) // 4)

    def init(self) -> tuple[()]:
        return ()

    def batch(
        self, state: tuple[()], key: jax.Array, step: jax.Array, row_G: jax.Array
    ) -> tuple[tuple[()], Batch]:
        def choose(row: jax.Array) -> jax.Array:
            count = len(self.rows.inputs.tokens)
            return jax.random.randint(jax.random.fold_in(key, row), (), self._kept_apart, count)

        return state, _take(self.rows, jax.vmap(choose)(row_G))

    def weights(self, batch: Batch) -> jax.Array:
        return (batch.targets.example >= 0).astype(jnp.float32)

    def held_out(self) -> Batch:
        return _take(self.rows, np.arange(self._kept_apart))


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
    return _batch(prompt_GST, _first_fit(sides[0])), _batch(prompt_GST, _first_fit(sides[1]))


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
        rows.append(_first_fit(_anonymous(grammar, pairs))[0])
    return _batch(_slots_with_templates(grammars), rows)


def direct_test_rows(grammar: Grammar, pairs: Sequence[Pair]) -> Batch:
    """The one-pass model's rows for a task. It is to write the primitives, in order."""
    commands, spelled = iter([pair.command for pair in pairs]), _words_as_actions(grammar)
    targets = modifier_languages.labelled(spelled, commands.__next__, len(pairs))
    fitting = [pair for pair in targets if len(pair.actions) < ROW_LENGTHS[1]]
    return _batch(_slots_with_templates([grammar]), _first_fit(_anonymous(grammar, fitting)))


def count_right(checkpoint: checkpoints.Checkpoint, rows: Batch) -> int:
    """How many examples greedy decoding gets exactly right."""
    network = Transformer(checkpoint.config.model)
    return int(accuracy.score(network, checkpoint.params(), rows)[0].sum())
