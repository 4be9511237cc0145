"""Decides which two columns, or keys, hold the commands and the actions."""

from collections.abc import Collection, Sequence

from mirage_jax.data.source import Source, listing
from mirage_jax.errors import InputError

# The second group counts only where the first does not name both sides.
_USUAL_NAMES = (
    ({"command", "input", "source", "in", "src"}, {"action", "output", "target", "out", "tgt"}),
    ({"question", "prompt", "instruction"}, {"answer", "completion", "response"}),
)
_OPTIONS = ("`input_column`", "`output_column`")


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


def names_both(names: Sequence[object], source: Source) -> bool:
    """Whether both columns are among the names, by the chosen names or else by usual ones."""
    return all(
        _columns_called(names, choice) if choice and not choice.isdecimal() else usual
        for choice, usual in zip(source.chosen, usual_columns(names), strict=True)
    )


def _chosen_columns(names: Sequence[object], choice: str | None, option: str) -> list[int]:
    if choice is None:
        return []
    if found := _columns_called(names, choice):
        return found
    if choice.isdecimal() and 1 <= int(choice) <= len(names):
        return [int(choice) - 1]
    raise InputError(f"{option}: there is no column {choice!r} among {listing(names)}")


def _find_columns(
    names: Sequence[object], source: Source, ignored: Collection[int]
) -> tuple[int, int, bool]:
    """The two columns, and whether a position decided without a name or against one."""
    usual = usual_columns(names)
    chosen = [_chosen_columns(names, *x) for x in zip(source.chosen, _OPTIONS, strict=True)]
    taken = {*chosen[0], *chosen[1]}
    sides = [chosen[side] or [i for i in usual[side] if i not in taken] for side in (0, 1)]
    for found, option in zip(sides, _OPTIONS, strict=True):
        if len(found) > 1:
            raise InputError(
                f"the columns {listing([names[i] for i in found])} could each be meant; "
                f"give the name or the number of one as {option}"
            )
    rest = sorted(set(range(len(names))).difference(*sides, ignored))
    if len(rest) != sides.count([]) > 0 or sides[0] == sides[1] != []:
        raise InputError(
            f"cannot tell which of the columns {listing(names)} hold the commands and the "
            "actions; name or number them with `input_column` and `output_column`"
        )
    first, second = ((found or [rest.pop(0)])[0] for found in sides)
    return first, second, [] in sides or first in usual[1] or second in usual[0]


def find_columns(
    names: Sequence[object],
    source: Source,
    number: int | None = None,
    ignored: Collection[int] = (),
    quiet: bool = False,
) -> tuple[int, int]:
    """Finds the commands and the actions by name, or by position where just two columns count.

    Args:
      names: the names of the columns.
      source: the options, and where errors and notes go.
      number: the line of the names.
      ignored: the columns that do not count, such as row numbers.
      quiet: whether to choose by position without a note, because the columns have no names.
    """
    try:
        first, second, by_position = _find_columns(names, source, ignored)
    except InputError as error:
        raise source.error(number, error) from None
    if by_position and not quiet:
        source.note(
            number,
            f"read {names[first]!r:.40} as the commands and {names[second]!r:.40} as the actions; "
            "`input_column` and `output_column` choose otherwise",
        )
    return first, second


def sides_are_swapped(source: Source) -> bool:
    """Applies the chosen columns to a format with two fixed sides, such as `IN: ... OUT: ...`.

    One command reads its training and test files with the same options, which may be meant for the
    other file. So options that do not fit get a note, and no error.
    """
    if source.chosen == [None, None]:
        return False
    try:
        first, _, _ = _find_columns(("IN", "OUT"), source, ())
    except InputError:
        source.note(None, "only columns 1 and 2 exist, so the chosen columns do not apply here")
        return False
    if first:
        source.note(None, "read the second side as the commands and the first as the actions")
    return bool(first)
