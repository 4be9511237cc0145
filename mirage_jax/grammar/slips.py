"""Finds the typing errors in a valid grammar that would silently select another case."""

import re
from collections.abc import Iterator

from mirage_jax.grammar import hints
from mirage_jax.grammar.formulas import INTEGER
from mirage_jax.grammar.rules import pattern_text
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar

_SPACED_VALUE = re.compile(r"(?<=\$[0-9]) = ?[^\s$=]\S*")


def unwritten_values(grammar: Grammar) -> Iterator[tuple[Schema, str]]:
    """The cases that test for an action which no argument can have, each with a note."""
    written = {action for actions in grammar.primitives.values() for action in actions}
    written.update(action for schema in grammar.schemas for action in schema.template.literals)
    computes = any(schema.computes for schema in grammar.schemas)
    if any(schema.template.has_glue for schema in grammar.schemas):
        return  # Glue can make almost any action.
    for schema in grammar.schemas:
        for value in (x.value for x in schema.conditions if x.value and x.value not in written):
            if grammar.settings.copies(value) or (computes and INTEGER.fullmatch(value)):
                continue
            note = (
                f"no rule writes the action {value!r:.40}, so this case never applies; "
                "a test has one = and one action, without quotes, as in $1=T"
            )
            yield schema, note


def spaced_values(grammar: Grammar) -> Iterator[tuple[Schema, str]]:
    """The schemas like `not $1 = T` beside `not $1`: a test was meant, and is read as words."""
    patterns = {pattern_text(schema.pattern) for schema in grammar.schemas}
    for schema in grammar.schemas:
        text = pattern_text(schema.pattern)
        if (bare := _SPACED_VALUE.sub("", text)) != text and bare in patterns:
            note = (
                f"the = in '{text:.60}' is read as a word of the command; "
                "a test of a value has no spaces, as in $1=T"
            )
            yield schema, note


def misspelled_classes(grammar: Grammar) -> Iterator[tuple[str, str]]:
    """The words with a class that has no effect but looks like one that has, each with a note."""
    used = {x.word_class for schema in grammar.schemas for x in schema.conditions if x.word_class}
    used.update(grammar.settings.keywords)
    unused = sorted(grammar.classes.keys() - used)
    with_commas = {name: x for name in unused for x in name.split(",") if x in used}
    slips = hints.Slips(used)
    mistyped = {name: meant for name in unused if (meant := slips.meant(name))}
    for name, meant in (mistyped | with_commas).items():
        note = f"no schema uses the class {name!r:.40}; was {meant!r:.40} meant?"
        yield grammar.classes[name][0], note
