"""Notices a column that is left out although the outputs depend on it.

Such a column shows in commands that have several outputs, as `go` has here:

    verb  tense  form
    go    past   went
    go    now    goes
"""

import collections
import re
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.data.source import Cells, Source, Table, listing

_MOST_COMMANDS = 1_000
_MOST_ROWS = 20_000
_FEWEST_MISSES = 0.05  # A smaller share of the rows may well be wrong labels.
_MOST_MISSES_LEFT = 0.1


def _misses(commands: Iterable[object], outputs: Iterable[str]) -> int:
    """How many outputs are not the commonest one for their command."""
    counts = collections.Counter(zip(commands, outputs, strict=True))
    commonest = {command: count for (command, _), count in reversed(counts.most_common())}
    return counts.total() - sum(commonest.values())


def _option(names: Sequence[object], columns: Iterable[int]) -> str:
    """The option that joins some columns. A name that is no plain word becomes a number."""
    words = (names[i] if re.fullmatch(r"\w[\w.-]*", str(names[i])) else i + 1 for i in columns)
    return f"`input_column={','.join(map(str, words))!r}`"


class FurtherColumns:
    """Keeps the rows of the first commands, wherever they stand, to judge the columns left out."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._commands: set[str] = set()
        self._rows: list[tuple[str, str, dict[object, object]]] = []
        self._left_out: dict[object, tuple[Sequence[object], list[int]]] = {}

    def watching(self, table: Table, found: Sequence[int]) -> Iterable[Cells]:
        """The table's rows, of which the columns `found` are read."""
        names = table.names or ()
        parts = [found[0], *found[2 : len(found) - (self._source.group_column is not None)]]
        left_out = [i for i in range(len(names)) if i not in found and i not in table.ignored]
        self._left_out.update({names[i]: (names, [*parts, i]) for i in left_out})

        def rows() -> Iterator[Cells]:
            for number, cells in table.rows:
                if len(self._rows) < _MOST_ROWS:
                    command = str(cells[found[0]] if len(parts) == 1 else [cells[i] for i in parts])
                    if len(self._commands) < _MOST_COMMANDS or command in self._commands:
                        self._commands.add(command)
                        further = {names[i]: cells[i] for i in left_out}
                        self._rows.append((command, str(cells[found[1]]), further))
                yield number, cells

        return rows() if left_out else table.rows

    def check(self) -> None:
        """Raises if a column decides the output, unless the caller chose the commands' columns."""
        if not self._rows:
            return
        source, (commands, outputs, further) = self._source, zip(*self._rows, strict=True)
        misses = _misses(commands, outputs)
        for name in self._left_out if misses >= _FEWEST_MISSES * len(outputs) else ():
            cells = [str(row.get(name, "")) for row in further]
            left = _misses(zip(commands, cells, strict=True), outputs)
            # A column that numbers the rows tells all outputs apart, and decides none.
            if left <= _MOST_MISSES_LEFT * misses and 2 * len(set(cells)) <= len(cells):
                names, joined = self._left_out[name]
                cause = (
                    f"some commands have several outputs, and the column {name!r:.40} decides "
                    f"which; join it to the command with {_option(names, joined)}"
                )
                if not source.chosen[0]:
                    cause += f", or leave it out with {_option(names, joined[:-1])}"
                    raise source.error(None, cause)
                source.note(None, cause)
        if not source.chosen[0]:
            advice = "`input_column` can join several columns into the command"
            source.note(None, f"left out {listing(self._left_out)}; {advice}")
