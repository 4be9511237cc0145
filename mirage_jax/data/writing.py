"""Writes pairs as text that `read_pairs` reads back, with no option, as the same pairs."""

import itertools
import json
import logging
import re
from collections.abc import Container, Iterable, Iterator, Sequence

from mirage_jax.data import readers
from mirage_jax.data.pairs import Pair
from mirage_jax.data.source import HEAD_ROWS, Source
from mirage_jax.errors import InputError

_HEADERS = (("input", "output"), ("command", "actions"), ("source", "target"))
# Bare, such a cell would lose its quotes or its byte-order mark, or start a comment.
_NEEDS_QUOTES = re.compile('["#\ufeff]')
# Such a command would start a line of SCAN's format, or be a heading like *QUERY*.
_LIKE_A_MARKER = re.compile(r"IN ?:|\*[A-Z][A-Z _]*\*$", re.IGNORECASE)
_log = logging.getLogger(__name__)


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _tsv_line(pair: Pair) -> str:
    command, actions = map(" ".join, pair)
    if _NEEDS_QUOTES.match(command) or _LIKE_A_MARKER.match(command):
        command = _quoted(command)
    return f"{command}\t{_quoted(actions) if _NEEDS_QUOTES.match(actions) else actions}\n"


def _json_line(pair: Pair) -> str:
    return json.dumps({"input": pair.command, "output": pair.actions}) + "\n"


def _reads_back(text: str, pairs: Sequence[Pair]) -> bool:
    try:
        return readers.pairs_in(text.encode(), Source("<written>", quiet=True)) == pairs
    except InputError:
        return False


def lines(pairs: Iterable[Pair], words: Container[str]) -> Iterator[str]:
    """Yields each pair as a line of TSV, under a header only if the reader would need one.

    The reader judges a file by its first rows, so those are tried on it before any is written. If
    even a header would not do, as when the actions look like printed lists, the lines are JSON.

    Args:
      pairs: the pairs, of which there may be no end.
      words: the commands of one word that may occur. The header avoids them.
    """
    rest = iter(pairs)
    head = list(itertools.islice(rest, HEAD_ROWS))
    rows = "".join(map(_tsv_line, head))
    headers = [f"{first}\t{second}\n" for first, second in _HEADERS if first not in words]
    header = next((top for top in ["", *headers[:1]] if _reads_back(top + rows, head)), None)
    if header is None:
        _log.warning("These pairs would be misread as TSV, so they are written as JSON Lines.")
        return map(_json_line, itertools.chain(head, rest))
    written = map(_tsv_line, itertools.chain(head, rest))
    return itertools.chain([header + line for line in itertools.islice(written, 1)], written)
