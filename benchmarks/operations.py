"""Counts the operations of a compiled train step, from the text of its optimized HLO."""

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


def per_step(text: str) -> dict[str, int]:
    """The operations in the loop over steps: as they are written, and with inner loops run."""
    found = _COMPUTATION.findall(text)
    computations = {name: lines for _, name, lines in found}

    def count(name: str, repeated: bool) -> int:
        lines = computations[name]
        own = sum(operation not in _FREE for operation, _ in _INSTRUCTION.findall(lines))
        loops = ((trips if repeated else 1) * count(x, repeated) for x, trips in _loops(lines))
        return own + sum(loops)

    [(step, _)] = (loop for entry, _, lines in found if entry for loop in _loops(lines))
    return {"operations_written": count(step, False), "operations_run": count(step, True)}
