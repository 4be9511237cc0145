"""The example pair, and how the examples that a reader finds become pairs."""

import dataclasses
import itertools
import math
import numbers
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mirage_jax import arguments, files, limits
from mirage_jax.data import columns, objects, printed_lists
from mirage_jax.data.source import Cells, Column, Source, Unreadable
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.tokens import check_length
from mirage_jax.grammar.words import Words, split_words

_MOST_REMEMBERED = 200_000
_LONGEST_REMEMBERED = 200
_BLOCK_OF_WORDS = re.compile(r".{1,100000}\S*", re.DOTALL)


@dataclasses.dataclass(frozen=True, slots=True)
class Pair:
    """A command and its actions. It unpacks as `command, actions = pair`.

    `line` is where it stood in its file, or its place in a list, from 1. `group` is its cell in
    the `group_column`, if one was read. Equality ignores both.
    """

    command: Words
    actions: Words
    line: int = dataclasses.field(default=0, compare=False)
    group: str | None = dataclasses.field(default=None, compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.command, tuple):
            object.__setattr__(
                self, "command", split_words(arguments.as_text(self.command, "command"))
            )
        if not isinstance(self.actions, tuple):
            object.__setattr__(
                self, "actions", split_words(arguments.as_text(self.actions, "output"))
            )

    def __iter__(self) -> Iterator[Words]:
        return iter((self.command, self.actions))

    def __str__(self) -> str:
        return f"{' '.join(self.command)} -> {' '.join(self.actions)}"


def _as_text(value: Any, side: str) -> str:
    """The text of a string, of UTF-8 bytes, of a whole number, or of a list of those."""
    if isinstance(value, Unreadable):
        raise InputError(value.cause)
    if isinstance(value, list | tuple) and set(map(type, value)) <= {str}:
        return " ".join(value)  # The usual case, without a test of each word.
    parts = []
    for part in value if objects.is_list(value) else [value]:
        if isinstance(part, bytes):
            try:
                part = part.decode()
            except UnicodeDecodeError:
                raise InputError(f"the {side} is not valid UTF-8: {part!r:.60}") from None
        elif isinstance(part, numbers.Integral) and not isinstance(part, bool):
            part = str(part)
        elif not isinstance(part, str):
            raise InputError(f"the {side} must be text or a list of words, not {value!r:.60}")
        parts.append(part)
    return " ".join(parts)


class _Splitter:
    """Splits texts into words, so that equal words and equal short texts share their memory."""

    def __init__(self, from_file: bool) -> None:
        self._from_file = from_file
        self._words: dict[str, str] = {}
        self._texts: dict[str, Words] = {}

    def __call__(self, value: object, side: str) -> Words:
        text = value if type(value) is str else _as_text(value, side)
        if (known := self._texts.get(text)) is not None:
            return known
        if self._from_file and not text.isprintable() and (escaped := files.NOT_TEXT.search(text)):
            raise InputError(
                f"the {side} holds {escaped[0]!r}, a control character or half of a character"
            )
        if len(self._texts) + len(self._words) > _MOST_REMEMBERED:
            self._texts, self._words = {}, {}
        if len(text) <= _LONGEST_REMEMBERED:
            return self._texts.setdefault(text, tuple(self._share(text)))
        # Splitting a huge text at once would hold a separate copy of each of its words.
        blocks = (self._share(block[0]) for block in _BLOCK_OF_WORDS.finditer(text))
        return tuple(itertools.chain.from_iterable(blocks))

    def _share(self, text: str) -> Iterator[str]:
        words = split_words(text)
        return map(self._words.setdefault, words, words)


def _group_name(cell: object) -> str:
    """Any value can name a group. A missing one, which is None or NaN, names the group ""."""
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    is_text = isinstance(cell, str) or objects.is_list(cell)
    words = split_words(_as_text(cell, "group") if is_text else str(cell))
    return sys.intern(" ".join(words))


def check_count(examples: int, source: Source) -> None:
    """Raises if a file of this many examples is too large."""
    if examples > limits.MAX_FILE_PAIRS:
        cause = f"the file is over the limit of {limits.MAX_FILE_PAIRS:,} pairs"
        raise source.error(None, LimitError(cause))


def make_pairs(rows: Iterable[Cells], source: Source) -> list[Pair]:
    """Checks the cells that `columns.select` picked, and splits them into words."""
    split, pairs = _Splitter(from_file=bool(source.name)), []
    most = limits.MAX_FILE_PAIRS + 1 if source.name else None
    for number, (command, actions, *further) in itertools.islice(rows, most):
        try:
            group = None if source.group_column is None else _group_name(further.pop())
            if further:
                command = " ".join(_as_text(part, "command") for part in (command, *further))
            words, output = split(command, "command"), split(actions, "output")
            check_length(len(words))
            if words:
                pairs.append(Pair(words, output, number, group=group))
                # All but the first of some merged cells are empty too.
                if source.kind == "workbook" and actions == "":
                    source.note(number, "read with no actions, since the cell is empty", command)
            # Unlike an empty list or string, a blank cell may have been merged or forgotten.
            elif not source.name or (source.kind and command == "" and actions):
                raise InputError("the command is empty")
            else:
                source.note(number, "left out, since the command is empty", " ".join(output))
        except InputError as error:
            raise source.error(number, error) from None
    if source.name:
        check_count(len(pairs), source)
    return pairs


def as_pairs(
    examples: Iterable[Any],
    input_column: Column | Sequence[Column] | None = None,
    output_column: Column | None = None,
    *,
    group_column: Column | None = None,
    episode: int | None = None,
) -> list[Pair]:
    """Turns examples into pairs. Each side may be text, UTF-8 bytes or a list of words.

    Args:
      examples: an iterable of pairs, two-item sequences or mappings; a data frame; a dict of
        columns; or a dict from commands to their actions.
      input_column: the name, or the number from 1, of the commands' column or key. A list of
        several joins them.
      output_column: the same for the actions.
      group_column: the same for each pair's `group`.
      episode: the task to read, from 1, where each record is a task with pairs of its own.

    >>> as_pairs([{"Commands": "jump twice", "Actions": ["J", "J"]}, ("walk", "W")])
    [Pair(command=('jump', 'twice'), actions=('J', 'J'), line=1), \
Pair(command=('walk',), actions=('W',), line=2)]
    """
    if isinstance(examples, str | bytes | os.PathLike):
        raise InputError(f"expected pairs, not {examples!r:.60}; read a file with read_pairs")
    source = Source("", input_column, output_column, group_column=group_column, episode=episode)
    is_frame = objects.is_frame(examples)
    items = list(examples) if objects.is_list(examples) and not is_frame else []
    # Pairs that were read before are already checked, and keep their lines and their groups.
    was_read = items and all(isinstance(item, Pair) and item.line for item in items)
    if was_read and not any(source.chosen) and group_column is None:
        return items
    rows = columns.select(objects.read(items or examples, source), source)
    # A data frame often comes from a CSV file, and has the same lists.
    pairs = make_pairs(printed_lists.unpacked(rows, source) if is_frame else rows, source)
    if not any(isinstance(item, Pair) for item in items):
        return pairs
    return [
        dataclasses.replace(pair, line=item.line or pair.line, group=item.group)
        if isinstance(item, Pair)
        else pair
        for pair, item in zip(pairs, items, strict=True)
    ]


def look_swapped(pairs: Iterable[Pair]) -> bool:
    """Whether the commands and the actions seem to have changed places.

    A grammar gives each command one output. So the sides look swapped if many commands have several
    outputs, while nearly every output has only one command.

    >>> look_swapped([Pair("T", "not F"), Pair("T", "T or F"), Pair("F", "not T")])
    True
    """
    distinct = {(pair.command, pair.actions) for pair in pairs}
    commands = {command for command, _ in distinct}
    outputs = {actions for _, actions in distinct if actions}
    return len(commands) < 0.75 * len(distinct) and len(outputs) >= 0.9 * len(distinct)
