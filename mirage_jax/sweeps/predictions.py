"""A user's own model as a system of a sweep, by files of its outputs."""

import collections
import dataclasses
import itertools
import json
import re
from collections.abc import Iterator, Sequence

from mirage_jax import files
from mirage_jax.data import columns, printed_lists, readers
from mirage_jax.data.pairs import Pair, make_pairs
from mirage_jax.data.source import Source
from mirage_jax.errors import InputError
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.sweeps.cells import Cell, Record, digest

_TABLE_NAME = re.compile(r"\.(csv|tsv|jsonl?|parquet|xlsx)(\.gz)?$", re.IGNORECASE)
_PAIR_LINE = re.compile(r"^IN: |\S *\t\s*\S")
_PREDICTED = re.compile(r"\bpred(s?\b|ict|_)", re.IGNORECASE)


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """Files with a model's outputs. `{size}` and `{seed}` in `path` stand for a cell's."""

    name: str
    path: str

    def file(self, cell: Cell) -> str:
        return self.path.replace("{size}", str(cell.size)).replace("{seed}", str(cell.seed))

    def identity(self, cell: Cell) -> object:
        path = files.local_path(self.file(cell))
        return path.is_file() and digest(files.read_bytes(path).hex())

    def run(self, cell: Cell) -> Record:
        path, test = self.file(cell), cell.task.test
        lines = [] if _TABLE_NAME.search(path) else list(files.lines(files.read_text(path)))
        if _TABLE_NAME.search(path) or any(map(_PAIR_LINE.search, lines)):
            return cell.task.scored(_by_command(path, test))
        while lines[len(test) :] and lines[-1].isspace():
            lines.pop()
        if len(lines) != len(test):
            raise InputError(f"{path}: it has {len(lines):,} lines for {len(test):,} test pairs")
        return cell.task.scored(map(split_words, lines))


def _read(path: str) -> list[Pair]:
    """The commands with their predictions. A null, which stands for no answer, has no actions."""
    source = Source(path, section="test")
    tables = iter(readers.tables_in(files.read_bytes(path), source))
    first = list(itertools.islice(tables, 1))
    # Such a file often has the expected outputs too, which must not be taken for the predictions.
    named = [str(x) for table in first for x in table.names or () if _PREDICTED.search(str(x))]
    if named[1:]:
        raise InputError(f"{path}: both {named[0]!r:.40} and {named[1]!r:.40} may be the outputs")
    source = dataclasses.replace(source, output_column=named[0]) if named else source
    rows = printed_lists.unpacked(columns.select(itertools.chain(first, tables), source), source)
    return make_pairs(((i, (x, "" if y is None else y)) for i, (x, y) in rows), source)


def _by_command(path: str, test: Sequence[Pair]) -> Iterator[Words]:
    """The outputs in a table. Those of a command that occurs several times are taken in turn."""
    outputs = collections.defaultdict(list)
    for pair in reversed(_read(path)):
        outputs[pair.command].append(pair.actions)
    for pair in test:
        if not (own := outputs.get(pair.command)):
            raise InputError(f"{path}: it has no output for {' '.join(pair.command)!r:.100}")
        yield own.pop() if own[1:] else own[0]


def write_training_set(cell: Cell, folder: files.PathLike) -> None:
    """Saves a cell's pairs as JSON Lines, so that a model outside Mirage can train on them."""
    (path := files.local_path(folder)).mkdir(exist_ok=True)
    lines = (
        json.dumps({"input": " ".join(x), "output": " ".join(y)}, ensure_ascii=False)
        for x, y in cell.train
    )
    files.write_atomically(path / f"{cell.size}_{cell.seed}.jsonl", (f"{x}\n" for x in lines))
