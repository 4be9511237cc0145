"""Decides which columns, or keys, hold the commands and the actions."""

import re
from collections.abc import Collection, Sequence

from mirage_jax.data.source import Source, listing
from mirage_jax.errors import InputError

# The second group counts only where the first does not name both sides.
_USUAL_NAMES = (
    ({"command", "input", "source", "in", "src"}, {"action", "output", "target", "out", "tgt"}),
    ({"question", "prompt", "instruction"}, {"answer", "completion", "response"}),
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


def _find_columns(
    names: Sequence[object], source: Source, ignored: Collection[int], group: Sequence[int] = ()
) -> tuple[list[int], bool]:
    """The columns of a record, and whether a position decided without a name or against one."""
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
    (first, *further), (second,) = (found or [rest.pop(0)] for found in sides)
    return [first, second, *further, *group], [] in sides or first in usual[1] or second in usual[0]


def _group_column(names: Sequence[object], source: Source) -> list[int]:
    choices = [] if source.group_column is None else [str(source.group_column)]
    return _chosen_columns(names, choices, _OPTIONS[2])


def find_columns(
    names: Sequence[object],
    source: Source,
    number: int | None = None,
    ignored: Collection[int] = (),
    quiet: bool = False,
) -> list[int]:
    """Finds a `Record`'s columns by name, or by position where just two columns count.

    Args:
      names: the names of the columns.
      source: the options, and where errors and notes go.
      number: the line of the names.
      ignored: the columns that do not count, such as row numbers.
      quiet: whether to choose by position without a note, because the columns have no names.
    """
    try:
        found, by_position = _find_columns(names, source, ignored, _group_column(names, source))
    except InputError as error:
        raise source.error(number, error) from None
    if by_position and not quiet:
        source.note(
            number,
            f"read {names[found[0]]!r:.40} as the commands and {names[found[1]]!r:.40} as the "
            "actions; `input_column` and `output_column` choose otherwise",
        )
    source.columns = found
    return found


def sides_are_swapped(source: Source) -> bool:
    """Applies the chosen columns to a format with two fixed sides, such as `IN: ... OUT: ...`.

    One command reads its training and test files with the same options, which may be meant for the
    other file. So options that do not fit get a note, and no error.
    """
    if source.group_column is not None:
        cause = "`group_column`: these examples have no column besides the commands and the actions"
        raise source.error(None, NoGroupColumn(cause))
    if not any(source.chosen):
        return False
    try:
        source.columns, _ = _find_columns(("IN", "OUT"), source, ())
    except InputError:
        source.note(None, "only columns 1 and 2 exist, so the chosen columns do not apply here")
        return False
    if source.columns[0]:
        source.note(None, "read the second side as the commands and the first as the actions")
    return bool(source.columns[0])
