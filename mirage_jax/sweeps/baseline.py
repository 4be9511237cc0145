"""The Transformer baseline, which learns to write a task's outputs directly.

It is System 1's architecture with full causal attention, trained by System 1's trainer. Commands
and outputs share one vocabulary of whole words.
"""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import jax
import numpy as np

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import LimitError
from mirage_jax.grammar.words import Words
from mirage_jax.sweeps import rows
from mirage_jax.sweeps.cells import Cell, Record, digest
from mirage_jax.system1 import backend
from mirage_jax.system1.config import ModelConfig, TrainConfig
from mirage_jax.system1.data import vocab
from mirage_jax.system1.data.sequences import Batch, Packed
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import Params
from mirage_jax.system1.presets import SHORT_RUN
from mirage_jax.system1.training import checkpoints, devices, loop

CONFIG = SHORT_RUN.replace(
    layers=3, window=0, causal_input=True, input_loss=False, vocab_size=vocab.CORE_SIZE + 40,
    batch_size=12, microbatch=0, muon_rate=6e-3, adam_rate=4e-3, log_every=500, steps=3_000,
)  # fmt: skip

MOST_WORDS = 1000
"""Of a command and of an output. A test pair with more counts as wrong."""

_FEWEST_STEPS, _MOST_EPOCHS = 300, 300  # A few pairs are known by heart long before the last step.
_TOKENS_AT_ONCE = 2048
_NO_PROMPT = np.full((1, 1, 1), vocab.SC_SEP, np.int32)


@functools.cache
def _likeliest(config: ModelConfig) -> Callable[[Params, Batch], jax.Array]:
    """The program that gives each output position's likeliest token, after the given ones."""
    network = Transformer(config)
    return jax.jit(lambda params, batch: network.bind({"params": params})(batch)[1].argmax(-1))


def _row_lengths(pairs: Sequence[Pair]) -> list[int]:
    """The lengths of a row's inputs and outputs that leave room for each of some pairs."""
    command = max((len(pair.command) for pair in pairs), default=0)
    actions = max((len(pair.actions) for pair in pairs), default=0)
    return list(map(max, (command + 1, actions + 1), rows.ROW_LENGTHS))


class Learner:
    """Trains and runs baselines. Of some pairs it takes only the words, to give each an id."""

    def __init__(self, pairs: Iterable[Pair], config: TrainConfig) -> None:
        self._config = config
        self._words = sorted({word for pair in pairs for side in pair for word in side})
        self._ids = {word: i for i, word in enumerate(self._words, vocab.CORE_SIZE)}

    def _encoded(self, pairs: Iterable[Pair]) -> list[rows.Tokens]:
        return [([self._ids[w] for w in x], [self._ids[w] for w in y]) for x, y in pairs]

    def train(
        self,
        folder: Path,
        sets: Mapping[int, Sequence[Pair]],
        steps: int | None = None,
        init_from: Path | None = None,
    ) -> dict[int, Path]:
        """Trains each seed on its own pairs, all in one program, and returns where each run is."""
        lengths = _row_lengths([*itertools.chain(*sets.values())])
        if max(lengths) > MOST_WORDS + 1:
            raise LimitError(
                f"a training pair is over the baseline's limit of {MOST_WORDS:,} words"
            )
        packed = [rows.first_fit(self._encoded(pairs), lengths) for pairs in sets.values()]
        spans = itertools.pairwise(itertools.accumulate(map(len, packed), initial=0))
        batch = rows.as_batch(_NO_PROMPT, list(itertools.chain(*packed)), lengths)
        task = rows.DatasetTask("pairs", batch, dict(zip(sets, spans, strict=True)))
        usual = self._config
        enough = max(_FEWEST_STEPS, _MOST_EPOCHS * max(map(len, packed)) // usual.batch_size)
        config = usual.replace(
            **devices.hardware_settings(usual),
            vocab_size=vocab.CORE_SIZE + len(self._words),
            steps=steps or min(usual.steps, enough),
        )
        folder /= digest([task.name, list(sets), config.settings(), str(init_from)])
        runs = loop.seed_folders(folder, sets)
        plan = {path: config.replace(seed=seed) for seed, path in runs.items()}
        loop.train_together(plan, task, str(init_from) if init_from else None, progress=False)
        return runs

    @backend.with_default_settings
    def answers(self, run: Path, test: Sequence[Pair], in_full: bool = False) -> list[Words | None]:
        """The greedy output for each pair, where that may be right, and otherwise any wrong one.

        Greedy decoding gives the expected output just if each of its tokens is the likeliest after
        those before it, which one pass shows. `in_full` is for outputs that may be right in another
        order: the pass is then repeated on its own result, whose one fixed point is greedy.
        """
        checkpoint = checkpoints.load(run)
        likeliest = functools.partial(_likeliest(checkpoint.config.model), checkpoint.params())
        fitting = [x for x in dict.fromkeys(test) if max(map(len, x)) <= MOST_WORDS]
        examples, lengths = self._encoded(fitting), _row_lengths(fitting)
        pair_of = {id(example): pair for example, pair in zip(examples, fitting, strict=True)}
        packed, found = rows.first_fit(examples, lengths), dict[Pair, Words | None]()
        at_once = max(1, _TOKENS_AT_ONCE // sum(lengths))
        for some in (packed[i : i + at_once] for i in range(0, len(packed), at_once)):
            batch = rows.as_batch(_NO_PROMPT, some + [[]] * (at_once - len(some)), lengths)
            for _ in range(lengths[1] if in_full else 1):
                given_GN, example_GN = batch.targets
                tokens_GN = np.where(example_GN >= 0, np.asarray(likeliest(batch)), vocab.PAD)
                if (tokens_GN == given_GN).all():
                    break
                batch = batch._replace(targets=Packed._make((tokens_GN, example_GN)))
            for row, tokens in zip(some, tokens_GN.tolist(), strict=False):
                outputs = self._decoded(iter(tokens), [len(x[1]) for x in row])
                found.update(zip((pair_of[id(x)] for x in row), outputs, strict=True))
        return [found.get(pair) for pair in test]

    def _decoded(self, tokens: Iterator[int], sizes: Iterable[int]) -> Iterator[Words | None]:
        """The outputs in a row. One that has not just the expected size is None."""
        for size in sizes:
            *own, last = itertools.islice(tokens, size + 1)
            is_whole = last == vocab.EOS and all(x >= vocab.CORE_SIZE for x in own)
            yield tuple(self._words[x - vocab.CORE_SIZE] for x in own) if is_whole else None


@dataclasses.dataclass(frozen=True, eq=False)
class Baseline:
    """The baseline as a system of a sweep. Its runs are kept in `folder`, and resume from there."""

    name: str
    folder: Path
    steps: int | None = None

    def identity(self, cell: Cell) -> object:
        return [CONFIG.settings(), self.steps]

    def run(self, cell: Cell) -> Record:
        return self.run_together([cell])[0]

    def run_together(self, cells: Sequence[Cell]) -> list[Record]:
        """Runs the seeds of one task and size in one compiled program."""
        task = cells[0].task
        learner, sets = Learner([*task.train, *task.test], CONFIG), {x.seed: x.train for x in cells}
        runs = learner.train(self.folder, sets, self.steps)
        answers = (learner.answers(x, task.test, bool(task.matcher.marks)) for x in runs.values())
        steps = checkpoints.read_config(checkpoints.locate(runs[cells[0].seed])).steps
        return [task.scored(outputs) | {"steps": steps} for outputs in answers]
