"""The peer's data: random trees under random grammars, drawn by a prefetching thread."""

import queue
import random
import threading
from collections.abc import Iterator

import numpy as np

from mirage_jax.grammar import stepper
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.system1.config import SamplerConfig
from mirage_jax.system1.data import inputs, sampler, vocab

Example = tuple[list[int], list[int]]
"""The prompt `grammar input EOS SEP`, and the target."""

IGNORED = -100

_CONFIG = SamplerConfig()


def _grammar(rng: random.Random) -> tuple[list[Keyword], list[int], list[int]]:
    count, span = rng.randint(1, _CONFIG.max_schemas), int(rng.choice(sampler.SPANS))
    lowest = rng.randint(0, vocab.NUM_PRIORITIES - span)
    shapes = rng.choices(
        sampler.SHAPES.tolist(), rng.choice(sampler.SHAPE_WEIGHTS.tolist()), k=count
    )
    right = [rng.random() < 0.5 for _ in range(vocab.NUM_PRIORITIES)]
    levels = [lowest + rng.randrange(span) for _ in shapes]
    schemas = [
        Keyword(str(i), before, after, level, right[level])
        for i, ((before, after), level) in enumerate(zip(shapes, levels, strict=True))
    ]
    return schemas, rng.sample(range(16), count), rng.sample(range(16), count)


def _input(rng: random.Random, schemas: list[Keyword], limit: int) -> list[Keyword | None]:
    items: list[Keyword | None] = [None]
    for chance in inputs.GROWTH:
        grown: list[Keyword | None] = []
        length = len(items)
        for item in items:
            schema = rng.choice(schemas) if item is None and rng.random() < chance else None
            length += schema.before + schema.after if schema else 0
            if schema and length <= limit:
                grown += [None] * schema.before + [schema] + [None] * schema.after
            else:
                grown.append(item)
        items = grown
    if rng.random() < _CONFIG.broken_share:
        others = [*schemas, *[None] * len(schemas)]
        items = [rng.choice(others) if rng.random() < inputs.BROKEN_TOKENS else x for x in items]
    return items


def examples(seed: int) -> Iterator[Example]:
    """Examples without end. A grammar is written without padding, to spare the peer work."""
    rng = random.Random(seed)
    while True:
        schemas, names, modifiers = _grammar(rng)
        prefix = []
        for s, name, modifier in zip(schemas, names, modifiers, strict=True):
            prefix += [
                vocab.SC + name,
                vocab.SC_DEF,
                *range(vocab.ARG + 2 - s.before, vocab.ARG + 2),
            ]
            prefix += [vocab.MOD + modifier, *range(vocab.ARG + 2, vocab.ARG + 2 + s.after)]
            prefix += [vocab.GROUP_LEFT + s.groups_right, vocab.PRIORITY + s.priority, vocab.SC_SEP]
        spare = _CONFIG.row_length - 2 * _CONFIG.inputs_per_grammar
        cuts = sorted(rng.randint(0, spare) for _ in range(_CONFIG.inputs_per_grammar - 1))
        for gap in np.diff([0, *cuts, spare]):
            items = _input(rng, schemas, min(1 + gap, _CONFIG.max_length))
            inputs = [
                vocab.MOD + modifiers[int(x.modifier)] if x else vocab.PRIM + rng.randrange(16)
                for x in items
            ]
            target = list(inputs)
            for i in stepper.settled(items):
                target[i] = vocab.SC + names[modifiers.index(inputs[i] - vocab.MOD)]
            yield [*prefix, *inputs, vocab.EOS, vocab.SEP], [*target, vocab.EOS]


def collate(batch: list[Example], length: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Tokens and next-token labels, padded on the right, where a causal mask hides the padding."""
    length = length or max(len(prompt) + len(target) - 1 for prompt, target in batch)
    tokens = np.full((len(batch), length), vocab.PAD)
    labels = np.full_like(tokens, IGNORED)
    for i, (prompt, target) in enumerate(batch):
        end = len(prompt) + len(target) - 1
        tokens[i, :end], labels[i, len(prompt) - 1 : end] = prompt + target[:-1], target
    return tokens, labels


def prefetched(batch_size: int, groups: int) -> Iterator[list[tuple[np.ndarray, np.ndarray]]]:
    """Batches in groups of similar length, so that little is padded."""
    ready: queue.Queue = queue.Queue(maxsize=2)

    def fill() -> None:
        stream, size = examples(0), batch_size // groups
        while True:
            pool = sorted(
                (next(stream) for _ in range(batch_size)), key=lambda e: len(e[0]) + len(e[1])
            )
            ready.put([collate(pool[i : i + size]) for i in range(0, batch_size, size)])

    threading.Thread(target=fill, daemon=True).start()
    while True:
        yield ready.get()
