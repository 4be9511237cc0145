"""The example pair, and how Python objects become pairs."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from mirage_jax.errors import InputError
from mirage_jax.grammar.tokens import check_length
from mirage_jax.grammar.types import Words, split_words

INPUT_NAMES = ("command", "input", "source", "in", "src")
OUTPUT_NAMES = ("action", "output", "target", "out", "tgt")


@dataclasses.dataclass(frozen=True, slots=True)
class Pair:
    """A command and its actions. It unpacks as `command, actions = pair`.

    `line` is where it stood in its file, or its place in a list, from 1. Equality ignores it.
    """

    command: Words
    actions: Words
    line: int = dataclasses.field(default=0, compare=False)

    def __post_init__(self) -> None:
        for name in ("command", "actions"):
            if not isinstance(value := getattr(self, name), tuple):
                object.__setattr__(self, name, split_words(value))

    def __iter__(self) -> Iterator[Words]:
        return iter((self.command, self.actions))

    def __str__(self) -> str:
        return f"{' '.join(self.command)} -> {' '.join(self.actions)}"


def _words(value: object, what: str, seen: dict[str, str]) -> Words:
    if not isinstance(value, str):
        is_list = isinstance(value, Iterable) and not isinstance(value, Mapping | bytes)
        parts = list(value) if is_list else [value]  # type: ignore[call-overload]
        if not all(isinstance(part, str) or type(part) is int for part in parts):
            raise InputError(f"the {what} must be text or a list of words, not {value!r:.60}")
        value = " ".join(map(str, parts))
    words = split_words(value)
    return tuple(map(seen.setdefault, words, words))


def make_pair(command: object, actions: object, line: int, seen: dict[str, str]) -> Pair:
    """Checks one example. Through `seen`, equal words share memory."""
    words = _words(command, "command", seen)
    if not words:
        raise InputError("the command is empty")
    check_length(len(words))
    return Pair(words, _words(actions, "output", seen), line)


def _plain(name: object) -> str:
    return " ".join(split_words(str(name))).casefold()


def usual_columns(names: Sequence[object], usual: Sequence[str]) -> list[int]:
    """The columns that bear one of the usual names, singular or plural, in any letter case."""
    return [i for i, name in enumerate(names) if _plain(name).removesuffix("s") in usual]


def _find_column(
    names: Sequence[object], chosen: str | None, usual: Sequence[str], flag: str
) -> int | None:
    if chosen is None:
        found = usual_columns(names, usual)
    else:
        found = [i for i, name in enumerate(names) if name == chosen]
        found = found or [i for i, name in enumerate(names) if _plain(name) == _plain(chosen)]
        if not found and chosen.isdecimal() and 1 <= int(chosen) <= len(names):
            found = [int(chosen) - 1]
        if not found:
            raise InputError(f"{flag}: there is no column {chosen!r} among {_listing(names)}")
    if len(found) > 1:
        raise InputError(
            f"the columns {_listing([names[i] for i in found])} could each be meant; "
            f"choose one with {flag}=NAME or {flag}=NUMBER"
        )
    return found[0] if found else None


def _listing(names: Sequence[object]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:12])


def find_columns(
    names: Sequence[object],
    input_column: str | None,
    output_column: str | None,
    ignored: Iterable[int] = (),
) -> tuple[int, int]:
    """Finds the commands and the actions by name, or by position where just two columns count."""
    first = _find_column(names, input_column, INPUT_NAMES, "--input_column")
    second = _find_column(names, output_column, OUTPUT_NAMES, "--output_column")
    rest = [i for i in range(len(names)) if i not in {first, second, *ignored}]
    if len(rest) == (first is None) + (second is None):
        first = rest.pop(0) if first is None else first
        second = rest.pop(0) if second is None else second
    if first is None or second is None or first == second:
        raise InputError(
            f"cannot tell which of the columns {_listing(names)} hold the commands and the "
            "actions; name or number them with --input_column and --output_column"
        )
    return first, second


class RecordReader:
    """Takes the command and the actions out of mappings and two-item sequences."""

    def __init__(self, input_column: str | None, output_column: str | None) -> None:
        self._chosen = input_column, output_column
        self._keys: tuple[Any, ...] = ()

    def __call__(self, record: object) -> tuple[Any, ...]:
        if isinstance(record, Mapping):
            # Positions are read once: a later record may list the same keys in another order.
            if not self._keys or any(key not in record for key in self._keys):
                names = list(record)
                if self._keys and not usual_columns(names, INPUT_NAMES + OUTPUT_NAMES):
                    raise InputError(f"expected the keys {_listing(self._keys)}")
                self._keys = tuple(names[i] for i in find_columns(names, *self._chosen))
            return tuple(record[key] for key in self._keys)
        is_row = isinstance(record, Iterable) and not isinstance(record, str | bytes)
        items = tuple(itertools.islice(record, 3)) if is_row else ()  # type: ignore[call-overload]
        if len(items) != 2:
            raise InputError(f"expected a command and its actions, not {record!r:.60}")
        return items


def as_pairs(
    examples: Iterable[Any], input_column: str | None = None, output_column: str | None = None
) -> list[Pair]:
    """Turns pairs, two-item sequences or mappings into pairs. A dict maps commands to actions.

    >>> as_pairs([{"Commands": "jump twice", "Actions": ["J", "J"]}, ("walk", "W")])
    [Pair(command=('jump', 'twice'), actions=('J', 'J'), line=1), \
Pair(command=('walk',), actions=('W',), line=2)]
    """
    if isinstance(examples, str | os.PathLike):
        raise InputError(f"expected pairs, not the path {examples!r}; read it with read_pairs")
    read, pairs = RecordReader(input_column, output_column), []
    seen: dict[str, str] = {}
    for number, item in enumerate(examples.items() if isinstance(examples, dict) else examples, 1):
        if isinstance(item, Pair) and item.line:
            pairs.append(item)
            continue
        try:
            command, actions = read(item)
            pairs.append(make_pair(command, actions, number, seen))
        except InputError as error:
            raise type(error)(f"example {number}: {error}") from None
    return pairs
