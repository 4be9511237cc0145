"""Finds the tables in Python objects: lists of records, dicts and data frames.

JSON and Parquet files are parsed into such objects, so they follow the same rules.
"""

import itertools
import operator
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from mirage_jax.data import chats, columns
from mirage_jax.data.source import SECTION_NAMES, Cells, Source, Table, listing

_DEEPEST_KEY = 4
_LONGEST_RECORD = 1_000
_MOST_FURTHER_COLUMNS = 20  # A data frame may have hundreds of features, which are slow to read.


def is_list(value: object) -> bool:
    """Whether a value is a series of items, and neither text nor a mapping."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def is_frame(value: object) -> bool:
    """Whether a value is a data frame, such as those of pandas, Polars and Arrow."""
    return hasattr(value, "columns")


def with_names(names: Sequence[object], row: object) -> dict[str, object]:
    """Puts names to a list of values. A row that does not fit gets none, and so is refused."""
    if isinstance(row, list) and len(row) == len(names):
        return dict(zip(map(str, names), row, strict=True))
    return {}


def _flatten(record: Mapping[Any, Any], depth: int = _DEEPEST_KEY) -> dict[Any, Any]:
    """Gives nested values dotted keys: `{"a": {"b": 1}}` becomes `{"a.b": 1}`."""
    flat = {}
    for key, value in record.items():
        if depth and isinstance(value, dict) and value:
            flat.update({f"{key}.{k}": v for k, v in _flatten(value, depth - 1).items()})
        elif key == "messages" and (turns := chats.by_role(value)):
            flat.update({f"{key}.{role}": text for role, text in turns.items()})
        else:
            flat[key] = value
    return flat


def _named_row(number: int, record: Any, source: Source) -> tuple[Sequence[object] | None, Cells]:
    """A record's names, which a sequence of two items lacks, and its row."""
    if hasattr(record, "_fields") and columns.names_both(record._fields, source):
        record = record._asdict()  # A named tuple is read by its names, where they are known.
    if isinstance(record, dict | Mapping):
        flat = _flatten(record)
        return tuple(flat), (number, tuple(flat.values()))
    items = tuple(itertools.islice(record, _LONGEST_RECORD)) if is_list(record) else ()
    if len(items) == 2:
        return None, (number, items)
    if len(items) > 2 and (any(source.chosen) or source.group_column):
        return range(1, len(items) + 1), (number, items)
    raise source.error(number, f"expected a command and its actions, not {record!r:.60}")


def _of_records(numbered: Iterable[tuple[int, Any]], source: Source) -> Iterator[Table]:
    """A table for each run of records that have the same names."""
    named = (_named_row(number, record, source) for number, record in numbered)
    for names, run in itertools.groupby(named, operator.itemgetter(0)):
        first = next(rows := map(operator.itemgetter(1), run))
        yield Table(itertools.chain([first], rows), names, line=first[0])


def _of_columns(named: Mapping[Any, Any], source: Source) -> Iterator[Table]:
    """A table of whole columns. Each is a list, or a mapping from row labels as pandas writes."""
    names, cells = list(named), list(named.values())
    found = columns.find(Table((), names), source)
    commands, *others = (cells[i] for i in found)
    for place, other in enumerate(others):
        if len(other) != len(commands):
            held = f"{len(other):,} {'further cells' if place else 'outputs'}"
            raise source.error(None, f"the columns hold {len(commands):,} commands but {held}")
    cells = [x if i in found or i < _MOST_FURTHER_COLUMNS else () for i, x in enumerate(cells)]
    if all(isinstance(column, Mapping) for column in (commands, *others)):
        cells = [list(map(x.get, commands)) if isinstance(x, Mapping) else x for x in cells]
    rows = itertools.islice(itertools.zip_longest(*cells), len(commands))
    yield Table(enumerate(rows, 1), names)


def _holds_records(value: object) -> bool:
    first = next(iter(value), None) if isinstance(value, list | tuple) else None
    return isinstance(first, Mapping) or is_list(first)


def _is_episode(record: object, source: Source) -> bool:
    """Whether a record is a whole task: it has a training and a test set, or a list of examples."""
    if not isinstance(record, Mapping) or columns.names_both(list(record), source):
        return False
    keys = {str(key).casefold() for key in _lists_in(record)}
    firsts = (value[0] for value in record.values() if _holds_records(value))
    return all(map(keys.intersection, SECTION_NAMES.values())) or any(
        isinstance(first, Mapping) and columns.names_both(list(first), source) for first in firsts
    )


def listed(numbered: Iterator[tuple[int, Any]], source: Source) -> Iterable[Table]:
    """The examples among numbered records or, if each record is a task, those of the chosen one."""
    head = list(itertools.islice(numbered, 1))
    everything = itertools.chain(head, numbered)
    if not (head and _is_episode(head[0][1], source)):
        return _of_records(everything, source)
    count = 0
    for count, (_, episode) in enumerate(everything, 1):
        if count == source.episode:
            source.has_lines, source.episode = False, None
            return read(episode, source)
    raise source.error(
        None,
        f"each {'line' if source.name and source.has_lines else 'record'} is a task with pairs of "
        f"its own; pick one with `episode`, as a number from 1 to {count:,}",
    )


def _holds_phrases(lists: Iterable[Collection[Any]]) -> bool:
    """Whether some list has an item of several words, and so cannot itself be a list of words."""
    return any(
        isinstance(cells, Mapping)
        or any(is_list(cell) or " " in str(cell).strip() for cell in cells)
        for cells in lists
    )


def _lists_in(mapping: Mapping[Any, Any]) -> dict[Any, Collection[Any]]:
    return {
        key: value
        for key, value in mapping.items()
        if isinstance(value, Collection) and not isinstance(value, str | bytes)
    }


def _has_named_columns(mapping: Mapping[Any, Any], source: Source) -> bool:
    lists = _lists_in(mapping)
    return columns.names_both(list(lists), source) and (
        len(set(map(len, lists.values()))) == 1 or _holds_phrases(lists.values())
    )


def is_single_pair(mapping: Mapping[Any, Any], source: Source) -> bool:
    """Whether a mapping names a command and its actions, and not two columns of them."""
    names = list(_flatten(mapping) if any(source.chosen) or "messages" in mapping else mapping)
    return columns.names_both(names, source) and not _has_named_columns(mapping, source)


def _of_mapping(mapping: Mapping[Any, Any], source: Source) -> Iterable[Table]:
    """Reads a mapping as columns, as a wrapper of examples, or as commands with their actions."""
    lists = _lists_in(mapping)
    only_named = len(mapping) == 2 and columns.names_both(list(lists), source)
    if only_named or _has_named_columns(mapping, source):
        if not _holds_phrases(lists.values()):
            source.note(None, "read the lists as columns; if they are one pair, put it in a list")
        return _of_columns(lists, source)
    of_tasks = len(mapping) > 1 and all(_is_episode(value, source) for value in mapping.values())
    if of_tasks and not source.sections_meant(list(map(str, mapping))):
        return listed(enumerate(mapping.values(), 1), source)
    if (wrapped := _unwrap(mapping, source)) is not None:
        return read(wrapped, source)
    lengths = set(map(len, lists.values()))
    like_columns = len(lists) == len(mapping) and len(lengths) == 1 and lengths != {1}
    if like_columns and _holds_phrases(lists.values()):
        return _of_columns(lists, source)
    # With two keys, a file may also be one line of JSON Lines.
    if len(mapping) == 2 and (like_columns or source.name):
        source.note(
            None,
            f"read the keys {listing(mapping)} as commands; if they are the names of columns, "
            "give them as `input_column` and `output_column`",
        )
    return read(mapping.items(), source)


def _unwrap(mapping: Mapping[Any, Any], source: Source) -> object | None:
    """The examples that a mapping holds under one of its keys, or under a label each."""
    if is_list(mapping.get("columns")) and _holds_records(mapping.get("data")):  # From pandas.
        return (with_names(mapping["columns"], row) for row in mapping["data"])
    inner = {str(key): value for key, value in mapping.items() if isinstance(value, Mapping)}
    if inner and len(inner) == len(mapping):
        texts = next(iter(inner.values()))
        if columns.names_both(list(texts), source) and str in map(type, texts.values()):
            return mapping.values()
    sections = {str(key): value for key, value in mapping.items() if _holds_records(value)} or inner
    sections |= {name: inner[name] for name in source.sections_meant(inner)}
    return sections[source.choose_section(sections, list(map(str, mapping)))] if sections else None


def read(examples: Any, source: Source) -> Iterable[Table]:
    """The tables of a data frame, a mapping or an iterable of records. Rows count from 1."""
    if hasattr(examples, "to_pydict"):  # Arrow's own values are no Python strings.
        return _of_columns(examples.to_pydict(), source)
    if is_frame(examples):
        names = list(examples.columns)
        if len(set(names)) < len(names):
            raise source.error(None, f"the columns {listing(names)} need distinct names")
        return _of_columns({name: examples[name] for name in names}, source)
    if isinstance(examples, Mapping):
        return _of_mapping(examples, source)
    try:
        numbered = enumerate(examples, 1)
    except TypeError:
        raise source.error(None, f"expected pairs, not {examples!r:.60}") from None
    return listed(numbered, source)
