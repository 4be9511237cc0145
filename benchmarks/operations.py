"""Counts the operations of a compiled program, from the text of its optimized HLO."""

import re
from collections.abc import Iterator

_COMPUTATION = re.compile(r"^(ENTRY )?%([\w.\-]+) [^\n]*\{\n(.*?)^\}", re.S | re.M)
_INSTRUCTION = re.compile(r"^\s*(?:ROOT )?%[\w.\-]+ = .*? ([a-z\-]+)\((.*)$", re.M)

# These only name or regroup arrays, and launch nothing.
_FREE = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast"}


def _loops(computation: str) -> Iterator[tuple[str, int]]:
    """The name of each loop's body, and how often it runs."""
    for operation, details in _INSTRUCTION.findall(computation):
        if operation == "while":
            [body] = re.findall(r"body=%([\w.\-]+)", details)
            [trips] = re.findall(r'"known_trip_count":\{"n":"(\d+)"', details)
            yield body, int(trips)


def run(text: str) -> int:
    """The operations that one call of a program runs, with each repetition of its loops."""
    found = _COMPUTATION.findall(text)
    computations = {name: lines for _, name, lines in found}

    def count(name: str) -> int:
        lines = computations[name]
        own = sum(operation not in _FREE for operation, _ in _INSTRUCTION.findall(lines))
        return own + sum(trips * count(body) for body, trips in _loops(lines))

    [entry] = (name for is_entry, name, _ in found if is_entry)
    return count(entry)
