"""The inputs of `make features`: seeded random languages, and their pairs in every format."""

import csv
import functools
import gzip
import json
import random
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import mirage_jax as mirage
from mirage_jax.languages import (
    class_languages,
    modifier_languages,
    pattern_languages,
    value_languages,
)

DEPTH = 4

Row = tuple[str, str]
"""A command and its actions, each as text."""


class Language(NamedTuple):
    """A grammar, and some distinct pairs of it in a random order."""

    grammar: mirage.Grammar
    rows: list[Row]


def as_rows(pairs: Iterable["mirage.Pair"]) -> list[Row]:
    return [(" ".join(pair.command), " ".join(pair.actions)) for pair in pairs]


def _shuffled(seed: int, grammar: mirage.Grammar, pairs: Iterable["mirage.Pair"]) -> Language:
    rows = [row for row in as_rows(pairs) if row[1]]
    return Language(grammar, random.Random(seed).sample(rows, len(rows)))


@functools.cache
def modifiers(seed: int, count: int) -> Language:
    """Prefixes, infixes and postfixes, as in SCAN, which is what the paper's extractors are for."""
    grammar = modifier_languages.deep_episode(seed, study=0, queries=0).grammar
    return _shuffled(seed, grammar, mirage.sample_pairs(grammar, count, DEPTH - 1, seed=seed))


@functools.cache
def patterns(seed: int, count: int) -> Language:
    """Brackets, phrases and slices, as in PCFG SET."""
    grammar = pattern_languages.random_grammar(random.Random(seed), keywords=10, wide=False)
    pairs = mirage.sample_pairs(grammar, count, DEPTH, seed=seed, max_actions=100)
    return _shuffled(seed, grammar, pairs)


@functools.cache
def classes(seed: int, count: int) -> Language:
    """Word classes and cases, as in COGS."""
    task = class_languages.task(seed, study=count, queries=0)
    return _shuffled(seed, mirage.parse_grammar(task.text), task.study)


@functools.cache
def values(seed: int, count: int) -> Language:
    """Formulas on numbers."""
    task = value_languages.task(seed, study=count, queries=0, kind="arithmetic")
    return _shuffled(seed, mirage.parse_grammar(task.text), task.study)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")


def write_tsv(path: Path, rows: Sequence[Row]) -> None:
    write_lines(path, map("\t".join, [("input", "output"), *rows]))


def _write_gzip(path: Path, rows: Sequence[Row]) -> None:
    write_tsv(path, rows)
    path.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))


def _write_csv(path: Path, rows: Sequence[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([("input", "output"), *rows])


def _write_scan(path: Path, rows: Sequence[Row]) -> None:
    write_lines(path, (f"IN: {command} OUT: {actions}" for command, actions in rows))


def _write_parallel(path: Path, rows: Sequence[Row]) -> None:
    write_lines(path, (command for command, _ in rows))
    write_lines(path.with_suffix(".tgt"), (actions for _, actions in rows))


def _records(rows: Sequence[Row]) -> list[dict[str, str]]:
    return [{"input": command, "output": actions} for command, actions in rows]


def _write_chats(path: Path, rows: Sequence[Row]) -> None:
    def chat(row: Row) -> str:
        turns = zip(("user", "assistant"), row, strict=True)
        return json.dumps({"messages": [{"role": role, "content": x} for role, x in turns]})

    write_lines(path, map(chat, rows))


def _write_parquet(path: Path, rows: Sequence[Row]) -> None:
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(_records(rows)), path)


def _write_workbook(path: Path, rows: Sequence[Row]) -> None:
    import openpyxl

    workbook = openpyxl.Workbook()
    for row in [("input", "output"), *rows]:
        workbook.active.append(row)
    workbook.save(path)


WRITERS: dict[str, Callable[[Path, Sequence[Row]], None]] = {
    "tsv": write_tsv,
    "gz": _write_gzip,
    "csv": _write_csv,
    "scan": _write_scan,
    "parallel": _write_parallel,
    "jsonl": lambda path, rows: write_lines(path, map(json.dumps, _records(rows))),
    "json": lambda path, rows: write_lines(path, [json.dumps(_records(rows), indent=1)]),
    "chat": _write_chats,
    "parquet": _write_parquet,
    "xlsx": _write_workbook,
}
"""For each format, a function that saves pairs in it."""
