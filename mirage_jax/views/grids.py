"""Lays the cases that test values out as grids, which take far less room than a line for each."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

from mirage_jax.grammar import printing, rules
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar


class Grid(NamedTuple):
    """Some cases, as rows of text under a header."""

    header: list[str]
    rows: list[list[str]]
    cases: list[Schema]


def cells(cases: Sequence[Schema]) -> list[Schema]:
    """Those of a pattern's cases that form a table, such as `not $1=0` and `not $1=1`.

    They all test the values of the same one or two variables, and no class. No two of them
    can hold at once, so their order does not matter.
    """
    by_test = collections.defaultdict(list)
    for case in cases:
        if 1 <= len(case.conditions) <= 2 and all(x.value for x in case.conditions):
            by_test[tuple(x._replace(value="") for x in case.conditions)].append(case)
    most = max(by_test.values(), key=len, default=[])
    return most if len(most) > 1 and len(by_test) == 1 else []


def _test(case: Schema, number: int) -> str:
    condition = case.conditions[number]
    return f"${condition.variable + 1}{condition}"


def _name(case: Schema) -> str:
    return f"{case.priority_text} {rules.pattern_text(case.pattern)}".strip()


def _grid(cases: list[Schema]) -> Grid:
    """Arranges cases so that the columns are the values of the last variable that they test.

    Cases such as `$1=0 or $2=1` get a row for each value of `$1`. Cases that test one value, such
    as `not $1=0`, get a row for each pattern.
    """
    is_binary = len(cases[0].conditions) == 2
    columns = list(dict.fromkeys(_test(case, -1) for case in cases))
    rows: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for case in cases:
        row = _test(case, 0) if is_binary else _name(case)
        rows[row][_test(case, -1)] = printing.right_side(case) or "(no action)"
    body = [[name, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
    return Grid([_name(cases[0]) if is_binary else "Pattern", *columns], body, cases)


def grids(grammar: Grammar) -> list[Grid]:
    """The grids of a grammar's tables.

    A table that tests two variables has a grid to itself. Tables that test only one, and the same
    one, share a grid.
    """
    groups: dict[object, list[Schema]] = collections.defaultdict(list)
    for pattern, cases in grammar.lexicon.cases.items():
        if table := cells(cases):
            first, *others = table[0].conditions
            groups[(pattern,) if others else first._replace(value="")] += table
    return list(map(_grid, groups.values()))
