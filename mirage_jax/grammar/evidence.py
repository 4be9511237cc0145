"""The evidence that a learned grammar carries, and its place in a grammar file.

To this package it is only lines of text, which `system2/weights/` writes and reads. In a file they
are comments after the rules, under a heading with a check sum of both.
"""

import functools
import hashlib
import logging
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

_HEADING = "# evidence 1 ({}): what the training pairs say about these rules, for the doubts"
_ANY_HEADING = re.compile(r"# evidence \d+ \([0-9a-f]{12}\)")
_MARK = "#:"

_log = logging.getLogger(__name__)


class CarriedEvidence:
    """Lines that are found only when they are first asked for, since that takes time.

    Attributes:
      weigher: what `system2/weights/` has made of the lines, once an answer has been weighed.
    """

    weigher: Any = None

    def __init__(self, find: Callable[[], Iterable[str]]) -> None:
        self._find = find

    @functools.cached_property
    def lines(self) -> tuple[str, ...]:
        lines = tuple(self._find())
        self._find = lines.__iter__  # The training pairs can now be forgotten.
        return lines

    def __reduce__(self) -> tuple[Any, ...]:
        return CarriedEvidence, (functools.partial(tuple, self.lines),)


def _heading(rules: str, lines: Sequence[str]) -> str:
    """The check sum is of the words alone, without the header, so spaces and line ends may vary."""
    words = " ".join([rules.partition("\n")[2], *lines]).split()
    return _HEADING.format(hashlib.sha256(" ".join(words).encode()).hexdigest()[:12])


def as_comments(rules: str, evidence: CarriedEvidence) -> str:
    """What a file has after the text of the `rules`."""
    lines = ["", _heading(rules, evidence.lines), *(f"{_MARK} {x}" for x in evidence.lines)]
    return "".join(f"{line}\n" for line in lines)


def from_comments(
    rules: object, numbered: Sequence[tuple[int, str]], source: str
) -> CarriedEvidence | None:
    """The evidence in the lines of a file, unless it is not for these rules. That gets a note."""
    for at, (number, heading) in enumerate(numbered):
        if found := _ANY_HEADING.match(heading.strip()):
            later = (line.strip() for _, line in numbered[at:])
            lines = [x.removeprefix(_MARK).strip() for x in later if x.startswith(_MARK)]
            if _heading(str(rules), lines).startswith(found[0]):
                return CarriedEvidence(lines.__iter__)
            _log.warning(
                "%s:%d: note: the grammar was edited, so its evidence is dropped. It is taken at "
                "its word, and its answers have no probabilities and no doubts.",
                *(source, number),
            )
    return None
