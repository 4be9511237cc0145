"""Decides which columns, or keys, hold the commands and the actions, and takes them out."""

import operator
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from mirage_jax.data.further_columns import FurtherColumns
from mirage_jax.data.source import Cells, Source, Table, listing
from mirage_jax.errors import InputError

# A group counts only where those above it do not name both sides.
_USUAL_NAMES = (
    ({"command", "input", "source", "in", "src"}, {"action", "output", "target", "out", "tgt"}),
    ({"question", "prompt", "instruction"}, {"answer", "completion", "response"}),
    ({"messages.user"}, {"messages.assistant"}),
)
_OPTIONS = ("`input_column`", "`output_column`", "`group_column`")
_NUMBERS = re.compile(r"[\d, ]*")


class NoGroupColumn(InputError):
    """The column that `group_column` names is missing, as it may be from a training file."""


def _plain(name: object) -> str:
    return " ".join(str(name)[:200].lstrip("#").split()).casefold()


def usual_columns(names: Sequence[object]) -> list[list[int]]:
    """The columns with a usual name for commands, and those with a usual name for actions.

    >>> usual_columns(["Answers", "source", "Questions"]), usual_columns(["a.out", "a.in"])
    ([[2], [0]], [[1], [0]])
    """
    whole = {i: _plain(name).removesuffix("s") for i, name in enumerate(names) if name != ""}
    innermost = {i: name.rpartition(".")[2] for i, name in whole.items()}
    attempts = [
        [[i for i, name in spelling.items() if name in side] for side in group]
        for spelling in (whole, innermost)
        for group in _USUAL_NAMES
    ]
    one_side = [first or second for first, second in zip(attempts[0], attempts[1], strict=True)]
    return next(filter(all, attempts), one_side)


def _columns_called(names: Sequence[object], choice: str) -> list[int]:
    exact = [i for i, name in enumerate(names) if str(name) == choice]
    return exact or [i for i, name in enumerate(names) if _plain(name) == _plain(choice)]


def _parted(names: Sequence[object], choices: Sequence[str]) -> list[str]:
    """Reads `1,3` or `a,b` as two choices, unless a column has that name."""
    parts = ([x] if _columns_called(names, x) else x.split(",") for x in choices)
    return [part for several in parts for part in several]


def are_names(choices: Sequence[str]) -> bool:
    """Whether some columns are chosen by name, and not all by number."""
    return not all(map(_NUMBERS.fullmatch, choices))


def names_both(names: Sequence[object], source: Source) -> bool:
    """Whether both columns are among the names, by the chosen names or else by usual ones."""
    return all(
        all(_columns_called(names, x) for x in _parted(names, choices) if are_names([x]))
        if are_names(choices)
        else usual
        for choices, usual in zip(source.chosen, usual_columns(names), strict=True)
    )


def _only(found: list[int], names: Sequence[object], option: str) -> list[int]:
    if len(found) > 1:
        raise InputError(
            f"the columns {listing([names[i] for i in found])} could each be meant; "
            f"give the name or the number of one as {option}"
        )
    return found


def _chosen_columns(names: Sequence[object], choices: Sequence[str], option: str) -> list[int]:
    found = []
    for choice in _parted(names, choices):
        if called := _columns_called(names, choice):
            found += _only(called, names, option)
        elif choice.strip().isdecimal() and 1 <= int(choice) <= len(names):
            found.append(int(choice) - 1)
        else:
            kind = NoGroupColumn if option == _OPTIONS[2] else InputError
            raise kind(f"{option}: there is no column {choice!r} among {listing(names)}")
    if len(found) > 1 and option != _OPTIONS[0]:
        raise InputError(f"{option} takes one column; only `input_column` can join several")
    return found


def _choose(names: Sequence[object], ignored: Collection[int], source: Source) -> list[int]:
    """Each side goes by the caller's choice, or else by a usual name, or else by what is left."""
    grouped = [] if source.group_column is None else [str(source.group_column)]
    group = _chosen_columns(names, grouped, _OPTIONS[2])
    usual = usual_columns(names)
    chosen = [_chosen_columns(names, *x) for x in zip(source.chosen, _OPTIONS, strict=False)]
    taken = {*chosen[0], *chosen[1]}
    sides = [
        chosen[side] or _only([i for i in usual[side] if i not in taken], names, _OPTIONS[side])
        for side in (0, 1)
    ]
    rest = sorted(set(range(len(names))).difference(*sides, ignored))
    if len(rest) > sides.count([]):  # Where only two columns count, the group may be one of them.
        rest = [i for i in rest if i not in group]
    if len(rest) != sides.count([]) > 0 or set(sides[0]) & set(sides[1]):
        raise InputError(
            f"cannot tell which of the columns {listing(names)} hold the commands and the "
            "actions; name or number them with `input_column` and `output_column`"
        )
    (first, *parts), (second,) = (found or [rest.pop(0)] for found in sides)
    return [first, second, *parts, *group]


def find(table: Table, source: Source) -> list[int]:
    """The places of the commands, the actions, the commands' other parts, and the group."""
    try:
        return _choose(("IN", "OUT") if table.names is None else table.names, table.ignored, source)
    except InputError as error:
        raise source.error(table.line, error) from None


def _of_two_sides(source: Source) -> list[int]:
    """The columns of a format with two fixed sides, such as `IN: ... OUT: ...`.

    One command reads its training and test files with the same options, which may be meant for the
    other file. So options that do not fit get a note, and no error.
    """
    if source.group_column is not None:
        cause = "`group_column`: these examples have no column besides the commands and the actions"
        raise source.error(None, NoGroupColumn(cause))
    try:
        found = find(Table(()), source)
    except InputError:
        source.note(None, "only columns 1 and 2 exist, so the chosen columns do not apply here")
        return [0, 1]
    if found[0]:
        source.note(None, "read the second side as the commands and the first as the actions")
    return found


def _by_names(names: Sequence[object], table: Table, source: Source) -> list[int]:
    """The columns to read, with a note where no name speaks for the choice."""
    first, second, *_ = found = find(table, source)
    commands, actions = usual_columns(names)
    by_name = (source.chosen[0] or first in commands) and (source.chosen[1] or second in actions)
    is_plain = list(names) == ["column 1", "column 2"]
    if not (by_name or is_plain) or first in actions or second in commands:
        source.note(
            table.line,
            f"read {names[first]!r:.40} as the commands and {names[second]!r:.40} as the "
            "actions; `input_column` and `output_column` choose otherwise",
        )
    return found


def select(tables: Iterable[Table], source: Source) -> Iterator[Cells]:
    """Cuts each row down to its command, its actions, the command's other parts, and its group."""
    keys: list[object] = []
    further = FurtherColumns(source)
    for table in tables:
        if (names := table.names) is None:
            found = _of_two_sides(source)
        elif keys and all(key in names for key in keys):  # A later record may have another order.
            found = list(map(names.index, keys))
        elif keys and not any(usual_columns(names)):
            raise source.error(table.line, f"expected the keys {listing(keys)}")
        else:
            found = _by_names(names, table, source)
            keys = [names[i] for i in found]
        source.columns, pick = found, operator.itemgetter(*found)
        blank = [i for i in table.blank if i not in found]
        for number, cells in further.watching(table, found):
            if blank and (filled := [i + 1 for i in blank if cells[i]]):
                raise source.error(number, f"expected nothing in column {filled[0]}")
            yield number, pick(cells)
    further.check()
