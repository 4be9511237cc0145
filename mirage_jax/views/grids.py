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
    """The cases of a pattern that form a table: they test the same one or two values, and no class.

    No two of them can hold at once, so their order does not matter.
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
    return f"{case.priority_text} {rules.pattern_text(case.rule.pattern)}".strip()


def _grid(cases: list[Schema]) -> Grid:
    """With one tested value, a row is a pattern. With two, it is a value of the first."""
    is_binary = len(cases[0].conditions) == 2
    columns = list(dict.fromkeys(_test(case, -1) for case in cases))
    rows: dict[str, dict[str, str]] = collections.defaultdict(dict)
    for case in cases:
        row = _test(case, 0) if is_binary else _name(case)
        rows[row][_test(case, -1)] = printing.right_side(case) or "(no action)"
    body = [[name, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
    return Grid([_name(cases[0]) if is_binary else "Pattern", *columns], body, cases)


def grids(grammar: Grammar) -> list[Grid]:
    """A grid for each table of two values, and one for all the tables that test the same one."""
    groups: dict[object, list[Schema]] = collections.defaultdict(list)
    for pattern, cases in grammar.lexicon.cases.items():
        if table := cells(cases):
            first, *others = table[0].conditions
            groups[(pattern,) if others else first._replace(value="")] += table
    return list(map(_grid, groups.values()))
