"""What the steps of reading share: the options, the messages, and the form of a table.

Messages name an option in backticks, as in `header=True`. The command line shows its flag instead.
"""

import collections
import dataclasses
import logging
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from mirage_jax import arguments
from mirage_jax.errors import InputError

Cells = tuple[int, Sequence[Any]]
"""A row's number, and its cells."""

Column = str | arguments.Count
"""A column's name, or its number from 1."""

HEAD_ROWS = 2_000
"""A file's layout is judged by this many rows. The others are never held at once."""

SECTION_NAMES = {"train": ("train", "support"), "test": ("test", "query")}

_MOST_NOTES_OF_A_KIND = 10
_log = logging.getLogger(__name__)


class Table(NamedTuple):
    """Rows that have the same columns. Every format is read as one table, or a series of them.

    Attributes:
      rows: the rows that hold examples.
      names: the names of the columns, or None for just two sides, as in `IN: ... OUT: ...`.
      line: where the names stand.
      ignored: the columns that are only read if they are asked for, such as row numbers.
      blank: the columns that must be blank, unless they are read.
    """

    rows: Iterable[Cells]
    names: Sequence[object] | None = None
    line: int | None = None
    ignored: Collection[int] = ()
    blank: Collection[int] = ()


class Unreadable(str):
    """A cell whose text is not known, with the `cause`. It is an error only in a column in use."""

    cause: str

    @classmethod
    def because(cls, cause: str, stand_in: str = "") -> "Unreadable":
        cell = cls(stand_in)
        cell.cause = cause
        return cell


def listing(names: Collection[object]) -> str:
    """The first few names, quoted, for a message."""
    return ", ".join(f"{name!r:.40}" for name in list(names)[:12])


@arguments.checked
@dataclasses.dataclass
class Source:
    """One reading of a file or, if `name` is empty, of Python objects.

    The options are those of `read_pairs`. `kind` is "table" for delimited text, and "workbook".
    `has_lines` says whether an example's number is its line, or else its place in a list. `columns`
    holds the places of the columns that are read. A `quiet` reading logs no notes.
    """

    name: str = ""
    input_column: Column | Sequence[Column] | None = None
    output_column: Column | None = None
    delimiter: str | None = None
    header: bool | None = None
    section: str = "train"
    group_column: Column | None = None
    episode: arguments.Count | None = None
    kind: str = ""
    has_lines: bool = True
    columns: Sequence[int] = (0, 1)
    quiet: bool = False
    _notes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    def __post_init__(self) -> None:
        first, second = self.input_column, self.output_column
        inputs = first if isinstance(first, list | tuple) else [] if first is None else [first]
        for column in inputs:
            arguments.check(Column, input_column=column)
        self.chosen = [list(map(str, inputs)), [] if second is None else [str(second)]]
        """The columns that the caller chose for the commands, and for the actions."""

    def _locate(self, number: int | None, message: object) -> str:
        if number and self.name and self.has_lines:
            return f"{self.name}:{number}: {message}"
        example = f"example {number}" if number else ""
        return ": ".join(filter(None, (self.name, example, str(message))))

    def error(self, number: int | None, cause: str | InputError) -> InputError:
        """An error that names the file and the example. A cause that is an error keeps its type."""
        kind = InputError if isinstance(cause, str) else type(cause)
        return kind(self._locate(number, cause))

    def note(self, number: int | None, message: str, text: str = "") -> None:
        """Tells the user how `text` was read. A long run of the same message is cut short."""
        if self.quiet:
            return
        self._notes[message] += 1
        if self._notes[message] <= _MOST_NOTES_OF_A_KIND:
            shown = f"{message}: {text.strip():.80}" if text else message
            _log.warning("%s", self._locate(number, shown))
        elif self._notes[message] == _MOST_NOTES_OF_A_KIND + 1:
            _log.warning("%s", self._locate(number, f"{message}; further ones are not listed"))

    def skip(self, number: int | None, role: str, text: str) -> None:
        """Reports a row that is left out. No row that holds anything goes without a word."""
        self.note(number, f"read as {role}, not as a pair", text)

    def sections_meant(self, names: Collection[str]) -> list[str]:
        """The sections with the name that was asked for, or else with its other name."""
        asked = self.section.casefold()
        synonyms = next((x for x in SECTION_NAMES.values() if asked in x), ())
        exact = [name for name in names if name.strip().casefold() == asked]
        return exact or [name for name in names if name.strip().casefold() in synonyms]

    def choose_section(self, filled: Collection[str], every: Collection[str]) -> str:
        """Picks the section that was asked for, or else the only one that holds pairs.

        Args:
          filled: the names of the sections that hold pairs, of which there is at least one.
          every: the names of all sections.
        """
        meant = self.sections_meant(filled)
        if not meant and (empty := self.sections_meant(every)):
            cause = f"the section {empty[0]!r} holds no pairs; `section` can name {listing(filled)}"
            raise self.error(None, cause)
        found, *others = options = meant or list(filled)
        if others:
            cause = f"{listing(options)} could each hold the pairs; choose one with `section`"
            raise self.error(None, cause)
        if not meant and is_for_testing(found) and not is_for_testing(self.section):
            cause = f"only the test section {found!r} holds pairs; name it with `section` to use it"
            raise self.error(None, cause)
        if len(filled) > 1 or not meant:
            self.note(None, f"read only the section {found!r}")
        return found


def is_for_testing(section: str) -> bool:
    return not set(re.findall("[a-z]+", section.casefold())).isdisjoint(SECTION_NAMES["test"])
