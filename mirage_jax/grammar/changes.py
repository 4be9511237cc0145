"""Says in words how one grammar differs from another."""

from collections.abc import Iterator

from mirage_jax.grammar import printing
from mirage_jax.grammar.types import Grammar


def _lines(grammar: Grammar) -> dict[object, str]:
    """The line of each setting and rule, by what it defines."""
    found: dict[object, str] = {(line.split()[0],): line for line in grammar.settings.lines()}
    for word, actions in grammar.primitives.items():
        classes = {name: (word,) for name, own in grammar.classes.items() if word in own}
        [line] = printing.primitive_lines({word: actions}, classes, grammar.settings)
        found[word] = line.rstrip()
    return found | {(x.pattern, x.conditions): str(x) for x in grammar.schemas}


def changes(old: Grammar, new: Grammar) -> Iterator[str]:
    """A line for each rule that was added, changed or removed.

    >>> print(*changes(Grammar({"a": ["A"]}), Grammar({"a": ["B"], "c": ["C"]})), sep="\\n")
    Changed: a -> B   (was: a -> A)
    Added: c -> C
    """
    before, after = _lines(old), _lines(new)
    for key, line in after.items():
        if key not in before:
            yield f"Added: {line}"
        elif line != before[key]:
            yield f"Changed: {line}   (was: {before[key]})"
    yield from (f"Removed: {line}" for key, line in before.items() if key not in after)
