"""What every reader is given: where the examples come from, and the options for reading them.

Messages name an option in backticks, as in `header=True`. The command line shows its flag instead.
"""

import collections
import dataclasses
import logging
from collections.abc import Collection

from mirage_jax.errors import InputError

Record = tuple[int, object, object]
"""An example's number, command and actions, not yet checked."""

SECTION_NAMES = {"train": ("train", "support"), "test": ("test", "query")}

_MOST_NOTES_OF_A_KIND = 10
_log = logging.getLogger(__name__)


def listing(names: Collection[object]) -> str:
    """The first few names, quoted, for a message."""
    return ", ".join(f"{name!r:.40}" for name in list(names)[:12])


@dataclasses.dataclass
class Source:
    """One reading of a file or, if `name` is empty, of Python objects.

    The options are those of `read_pairs`. `has_lines` says whether an example's number is its line,
    or else its place in a list.
    """

    name: str = ""
    input_column: str | None = None
    output_column: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    section: str = "train"
    has_lines: bool = True
    _notes: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)

    @property
    def chosen(self) -> list[str | None]:
        """The columns that the caller chose for the commands and for the actions."""
        return [None if x is None else str(x) for x in (self.input_column, self.output_column)]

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
        self._notes[message] += 1
        if self._notes[message] <= _MOST_NOTES_OF_A_KIND:
            shown = f"{message}: {text.strip():.80}" if text else message
            _log.warning("%s", self._locate(number, shown))
        elif self._notes[message] == _MOST_NOTES_OF_A_KIND + 1:
            _log.warning("%s", self._locate(number, f"{message}; further ones are not listed"))

    def skip(self, number: int | None, role: str, text: str) -> None:
        """Reports a row that is left out. No row that holds anything goes without a word."""
        self.note(number, f"read as {role}, not as a pair", text)

    def choose_section(self, names: Collection[str]) -> str:
        """Picks the section that was asked for, or else the only one that holds pairs."""
        wanted = SECTION_NAMES.get(self.section, (self.section.casefold(),))
        found = [name for name in names if name.strip().casefold() in wanted] or list(names)
        if len(found) > 1:
            raise self.error(
                None, f"{listing(found)} could each hold the pairs; choose one with `section`"
            )
        if len(names) > 1 or found[0].casefold() not in wanted:
            self.note(None, f"read only the section {found[0]!r}")
        return found[0]
