"""Puts the rules that a user started from back into a learned grammar, as they were written."""

from collections.abc import Iterable

from mirage_jax.grammar.lexicon import keyed
from mirage_jax.grammar.rules import Pattern
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar


def _priorities(levels: list[float], given: dict[float, float]) -> dict[float, float]:
    """A priority for each level. The given ones keep theirs, and the others go between them."""
    anchors = [(i, given[level]) for i, level in enumerate(levels) if level in given]
    priorities = {}
    for i, level in enumerate(levels):
        below = max((x for x in anchors if x[0] <= i), default=None)
        above = min((x for x in anchors if x[0] > i), default=None)
        if below and above:
            share = (i - below[0]) / (above[0] - below[0])
            between = below[1] + share * (above[1] - below[1])
            short = round(between, 2) if above[1] - below[1] >= 1 else between
            priorities[level] = given.get(level, short)
        else:
            at, priority = below or above or (i, level)
            priorities[level] = priority + i - at
    return priorities


def restored(learned: Grammar, start: Grammar, changed: Iterable[Pattern] = ()) -> Grammar:
    """`learned`, with the spellings and priorities that its rules have in `start`.

    It holds all of those, apart from the patterns and the phrases that have `changed`.
    """
    key, gone = learned.lexicon.key, {keyed(learned.settings, pattern) for pattern in changed}

    def pattern(schema: Schema) -> Pattern:
        return keyed(learned.settings, schema.pattern)

    old_schemas = [schema for schema in start.schemas if pattern(schema) not in gone]
    old_primitives = {x: actions for x, actions in start.primitives.items() if key(x) not in gone}
    given = {pattern(schema): schema for schema in old_schemas}
    ranked = [schema for schema in learned.schemas if not schema.closed]
    kept = {s.priority: given[pattern(s)].priority for s in ranked if pattern(s) in given}
    priorities = _priorities(sorted({schema.priority for schema in ranked}), kept)
    schemas = [
        schema._replace(priority=priorities.get(schema.priority, 0))
        for schema in learned.schemas
        if pattern(schema) not in given
    ]
    defined = set(map(key, old_primitives))
    primitives = {x: actions for x, actions in learned.primitives.items() if key(x) not in defined}
    primitives = {**old_primitives, **primitives}
    spelled = {key(word): word for word in primitives}
    classes = {name: (*(spelled[key(x)] for x in own),) for name, own in learned.classes.items()}
    return Grammar(primitives, (*old_schemas, *schemas), learned.settings, classes)
