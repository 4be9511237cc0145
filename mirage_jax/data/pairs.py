"""The example pair, and how the examples that a reader finds become pairs."""

import dataclasses
import itertools
import numbers
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mirage_jax import files, limits
from mirage_jax.data import objects
from mirage_jax.data.source import Record, Source
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.tokens import check_length
from mirage_jax.grammar.words import Words, split_words

_MOST_REMEMBERED = 200_000
_LONGEST_REMEMBERED = 200
_BLOCK_OF_WORDS = re.compile(r".{1,100000}\S*", re.DOTALL)


@dataclasses.dataclass(frozen=True, slots=True)
class Pair:
    """A command and its actions. It unpacks as `command, actions = pair`.

    `line` is where it stood in its file, or its place in a list, from 1. Equality ignores it.
    """

    command: Words
    actions: Words
    line: int = dataclasses.field(default=0, compare=False)

    def __post_init__(self) -> None:
        if not isinstance(self.command, tuple):
            object.__setattr__(self, "command", split_words(self.command))
        if not isinstance(self.actions, tuple):
            object.__setattr__(self, "actions", split_words(self.actions))

    def __iter__(self) -> Iterator[Words]:
        return iter((self.command, self.actions))

    def __str__(self) -> str:
        return f"{' '.join(self.command)} -> {' '.join(self.actions)}"


def _as_text(value: Any, side: str) -> str:
    """The text of a string, of UTF-8 bytes, of a whole number, or of a list of those."""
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
        text = value if isinstance(value, str) else _as_text(value, side)
        if (known := self._texts.get(text)) is not None:
            return known
        if self._from_file and (escaped := files.NOT_TEXT.search(text)):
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


def check_count(examples: int, source: Source) -> None:
    """Raises if a file of this many examples is too large."""
    if examples > limits.MAX_FILE_PAIRS:
        cause = f"the file is over the limit of {limits.MAX_FILE_PAIRS:,} pairs"
        raise source.error(None, LimitError(cause))


def make_pairs(records: Iterable[Record], source: Source) -> list[Pair]:
    """Checks the examples that a reader found, and splits them into words."""
    split, pairs = _Splitter(from_file=bool(source.name)), []
    most = limits.MAX_FILE_PAIRS + 1 if source.name else None
    for number, command, actions in itertools.islice(records, most):
        try:
            if not (words := split(command, "command")):
                raise InputError("the command is empty")
            check_length(len(words))
            pairs.append(Pair(words, split(actions, "output"), number))
        except InputError as error:
            raise source.error(number, error) from None
    if source.name:
        check_count(len(pairs), source)
    return pairs


def as_pairs(
    examples: Iterable[Any], input_column: str | None = None, output_column: str | None = None
) -> list[Pair]:
    """Turns examples into pairs. Each side may be text, UTF-8 bytes or a list of words.

    Args:
      examples: an iterable of pairs, two-item sequences or mappings; a data frame; a dict of
        columns; or a dict from commands to their actions.
      input_column: the name, or the number from 1, of the commands' column or key.
      output_column: the same for the actions.

    >>> as_pairs([{"Commands": "jump twice", "Actions": ["J", "J"]}, ("walk", "W")])
    [Pair(command=('jump', 'twice'), actions=('J', 'J'), line=1), \
Pair(command=('walk',), actions=('W',), line=2)]
    """
    if isinstance(examples, str | bytes | os.PathLike):
        raise InputError(f"expected pairs, not {examples!r:.60}; read a file with read_pairs")
    source = Source("", input_column, output_column)
    if not objects.is_list(examples) or objects.is_frame(examples):
        return make_pairs(objects.records(examples, source), source)
    items = list(examples)
    # Pairs that were read before are already checked, and keep their lines.
    lines = [item.line if isinstance(item, Pair) else 0 for item in items]
    if all(lines) and not any(source.chosen):
        return items
    pairs = make_pairs(objects.records(items, source), source)
    return [
        Pair(pair.command, pair.actions, line) if line else pair
        for pair, line in zip(pairs, lines, strict=True)
    ]
