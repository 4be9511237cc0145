"""The formats with one example a line: `IN: ... OUT: ...`, parallel files, and episodes."""

import itertools
import re
from collections.abc import Iterator

from mirage_jax import files
from mirage_jax.data.source import SECTION_NAMES, Cells, Source

_IN = re.compile(r"\s*IN\s*:", re.IGNORECASE)
# Capitals are tried first, since a command may have a word such as `out:`.
_IN_OUT = (
    re.compile(r"\s*IN:(.*?)\sOUT:(.*)", re.DOTALL),
    re.compile(r"\s*IN\s*:(.*?)\sOUT\s*:(.*)", re.DOTALL | re.IGNORECASE),
)
_HEADING = re.compile(r"^[^\S\n]*\*([A-Za-z][A-Za-z _]*)\*[^\S\n]*$", re.MULTILINE)
_SEPARATOR = re.compile(r"[\t,;|]")
# In `in: walk out: run<TAB>W R`, the tab stands where SCAN's format has no use for one.
_STRAY_TAB = re.compile(r"[^:\s] *+\t\s*+(?!OUT\s*:)\S", re.IGNORECASE)
_SAMPLED_LINES = 200


def _is_table_row(line: str) -> bool:
    separator = _STRAY_TAB if _IN.match(line) else _SEPARATOR
    return bool(separator.search(line)) and not _IN_OUT[0].match(line)


def is_in_out(text: str) -> bool:
    """Whether more of the first lines start with `IN:` than look like the rows of a table."""
    lines = (line for _, line in files.numbered_lines(text) if not line.startswith("#"))
    sample = itertools.islice(lines, _SAMPLED_LINES)
    return sum(-1 if _is_table_row(line) else bool(_IN.match(line)) for line in sample) > 0


def in_out_rows(text: str, source: Source) -> Iterator[Cells]:
    """The examples of SCAN's format."""
    started = False
    for number, line in files.numbered_lines(text):
        if match := _IN_OUT[0].match(line) or _IN_OUT[1].match(line):
            if " IN: " in match[2] and " OUT:" in match[2]:
                raise source.error(number, "two examples stand on one line")
            started = True
            yield number, match.groups()
        elif line.lstrip().startswith("#") or not (started or _IN.match(line) or "OUT:" in line):
            source.skip(number, "a comment" if started else "a title", line)
        else:
            raise source.error(number, "expected 'IN: command OUT: actions'")


def parallel_rows(text: str, targets: str, name: str, source: Source) -> Iterator[Cells]:
    """Pairs each line of `text` with the same line of `targets`, the text of the file `name`."""
    lines = itertools.zip_longest(files.lines(text), files.lines(targets))
    for number, (command, actions) in enumerate(lines, 1):
        has_actions = actions and not actions.isspace()
        if not command or command.isspace():
            if has_actions:
                raise source.error(number, f"no command stands here, but {name} has an output")
            continue
        if actions is None:
            raise source.error(number, f"this line has no partner, since {name} ends before it")
        if not has_actions:  # It may also mean that the files are out of step.
            source.note(number, f"read with no actions, since the line is blank in {name}", command)
        yield number, (command, actions)


def chosen_section(text: str, source: Source) -> str:
    """Cuts an episode down to `*SUPPORT*` or `*QUERY*`, on the same lines. Other text is kept."""
    known = {*itertools.chain(*SECTION_NAMES.values()), source.section.casefold()}
    headings = list(_HEADING.finditer(text)) if "*" in text else []
    if not any(heading[1].casefold() in known for heading in headings):
        return text
    spans: dict[str, tuple[int, int]] = {}
    above = text[: headings[0].start()]
    named = any(heading[1].casefold() in SECTION_NAMES["train"] for heading in headings)
    if above.strip() and not named:
        spans["SUPPORT"], above = (0, len(above)), ""
    for number, line in files.numbered_lines(above):
        source.skip(number, "a title", line)
    ends = [heading.start() for heading in headings[1:]] + [len(text)]
    for heading, end in zip(headings, ends, strict=True):
        if (name := heading[1].upper()) in spans:
            line_number = text.count("\n", 0, heading.start()) + 1
            raise source.error(
                line_number, f"a second *{name}* starts here; keep one episode a file"
            )
        spans[name] = heading.end(), end
    filled = [name for name, (start, end) in spans.items() if text[start:end].strip()]
    if not filled:
        return ""
    start, end = spans[source.choose_section(filled, spans)]
    return "\n" * text.count("\n", 0, start) + text[start:end]
