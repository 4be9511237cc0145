"""Finds the examples in Python objects: lists of records, dicts and data frames.

JSON and Parquet files are parsed into such objects, so they follow the same rules.
"""

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from mirage_jax.data import columns
from mirage_jax.data.source import SECTION_NAMES, Record, Source, listing

_DEEPEST_KEY = 4
_LONGEST_RECORD = 1_000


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
        else:
            flat[key] = value
    return flat


class _RecordReader:
    """Takes the command and the actions out of one mapping or sequence after another."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._keys: list[Any] = []

    def __call__(self, number: int, record: Any) -> Record:
        if hasattr(record, "_fields") and columns.names_both(record._fields, self._source):
            record = record._asdict()  # A named tuple is read by its names, where they are known.
        if isinstance(record, Mapping):
            return self._from_mapping(number, record)
        items = tuple(itertools.islice(record, _LONGEST_RECORD)) if is_list(record) else ()
        if len(items) == 2:
            return number, items[self._swapped], items[not self._swapped]
        if len(items) > 2 and (any(self._source.chosen) or self._source.group_column):
            return self._from_mapping(number, dict(enumerate(items, 1)))
        raise self._source.error(number, f"expected a command and its actions, not {record!r:.60}")

    @functools.cached_property
    def _swapped(self) -> bool:
        return columns.sides_are_swapped(self._source)

    def _has_keys(self, record: Mapping[Any, Any]) -> bool:
        return bool(self._keys) and all(map(record.__contains__, self._keys))

    def _from_mapping(self, number: int, record: Mapping[Any, Any]) -> Record:
        # The keys are found once, since a later record may list them in another order.
        if not (self._has_keys(record) or self._has_keys(record := _flatten(record))):
            names = list(record)
            if self._keys and not any(columns.usual_columns(names)):
                raise self._source.error(number, f"expected the keys {listing(self._keys)}")
            self._keys = [names[i] for i in columns.find_columns(names, self._source, number)]
        return number, *map(record.__getitem__, self._keys)


def _column_records(names: Sequence[Any], table: Any, source: Source) -> Iterator[Record]:
    """Reads `table[name]` as a column: a list, or a mapping from row labels as pandas writes."""
    commands, *others = (table[names[i]] for i in columns.find_columns(names, source))
    for place, other in enumerate(others):
        if len(other) != len(commands):
            held = f"{len(other):,} {'further cells' if place else 'outputs'}"
            raise source.error(None, f"the columns hold {len(commands):,} commands but {held}")
    if all(isinstance(column, Mapping) for column in (commands, *others)):
        commands, others = commands.values(), [map(other.get, commands) for other in others]
    return zip(itertools.count(1), commands, *others, strict=False)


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


def listed(numbered: Iterator[tuple[int, Any]], source: Source) -> Iterable[Record]:
    """The examples among numbered records or, if each record is a task, those of the chosen one."""
    head = list(itertools.islice(numbered, 1))
    everything = itertools.chain(head, numbered)
    if not (head and _is_episode(head[0][1], source)):
        return itertools.starmap(_RecordReader(source), everything)
    count = 0
    for count, (_, episode) in enumerate(everything, 1):
        if count == source.episode:
            source.has_lines, source.episode = False, None
            return records(episode, source)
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
    names = list(_flatten(mapping) if any(source.chosen) else mapping)
    return columns.names_both(names, source) and not _has_named_columns(mapping, source)


def _mapping_records(mapping: Mapping[Any, Any], source: Source) -> Iterable[Record]:
    """Reads a mapping as columns, as a wrapper of examples, or as commands with their actions."""
    lists = _lists_in(mapping)
    only_named = len(mapping) == 2 and columns.names_both(list(lists), source)
    if only_named or _has_named_columns(mapping, source):
        found = _column_records(list(lists), lists, source)
        if not _holds_phrases(lists.values()):
            source.note(None, "read the lists as columns; if they are one pair, put it in a list")
        return found
    of_tasks = len(mapping) > 1 and all(_is_episode(value, source) for value in mapping.values())
    if of_tasks and not source.sections_meant(list(map(str, mapping))):
        return listed(enumerate(mapping.values(), 1), source)
    if (wrapped := _unwrap(mapping, source)) is not None:
        return records(wrapped, source)
    lengths = set(map(len, lists.values()))
    like_columns = len(lists) == len(mapping) and len(lengths) == 1 and lengths != {1}
    if like_columns and _holds_phrases(lists.values()):
        return _column_records(list(lists), lists, source)
    # With two keys, a file may also be one line of JSON Lines.
    if len(mapping) == 2 and (like_columns or source.name):
        source.note(
            None,
            f"read the keys {listing(mapping)} as commands; if they are the names of columns, "
            "give them as `input_column` and `output_column`",
        )
    return records(mapping.items(), source)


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


def records(examples: Any, source: Source) -> Iterable[Record]:
    """The examples of a data frame, a mapping or an iterable of records, numbered from 1."""
    if hasattr(examples, "to_pydict"):  # Arrow's own values are no Python strings.
        return _column_records(examples.column_names, examples.to_pydict(), source)
    if is_frame(examples):
        names = list(examples.columns)
        if len(set(names)) < len(names):
            raise source.error(None, f"the columns {listing(names)} need distinct names")
        return _column_records(names, examples, source)
    if isinstance(examples, Mapping):
        return _mapping_records(examples, source)
    try:
        numbered = enumerate(examples, 1)
    except TypeError:
        raise source.error(None, f"expected pairs, not {examples!r:.60}") from None
    return listed(numbered, source)
