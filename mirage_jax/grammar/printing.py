"""Lays out the rules of a grammar as the lines of a file."""

import collections
from collections.abc import Mapping, Sequence

from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.words import Settings, Words, escape


def classes_by_word(classes: Mapping[str, Words], settings: Settings) -> dict[str, str]:
    """Each word's classes as a file writes them, with its keyword class first."""
    marks = collections.defaultdict(list)
    for name in sorted(classes, key=lambda name: name not in settings.keywords):
        for word in classes[name]:
            marks[word].append(f"@{name}")
    return {word: " ".join(own) for word, own in marks.items()}


def primitive_lines(
    primitives: Mapping[str, Words], classes: Mapping[str, Words], settings: Settings
) -> list[str]:
    """The words without a class come first, and the others are grouped by their classes."""
    marks = classes_by_word(classes, settings)
    return [
        f"{escape(word)} -> {escape(' '.join(primitives[word]))}".rstrip()
        + f" {marks.get(word, '')}"
        for word in sorted(primitives, key=lambda word: marks.get(word, ""))
    ]


def right_side(schema: Schema, glues: bool = True) -> str:
    """A schema's template, and its head if it names one."""
    head = "" if schema.head is None else f" @head ${schema.head + 1}"
    return (schema.template.written(glues) + head).lstrip()


def schema_lines(schemas: Sequence[Schema], glues: bool) -> list[str]:
    """The arrows are aligned. A table aligns its own, so that long patterns do not widen it."""
    tables = {s.pattern for s in schemas if any(x.value for x in s.conditions)}
    blocks = [s.pattern if s.pattern in tables else None for s in schemas]
    widths: dict[object, int] = collections.defaultdict(int)
    for schema, block in zip(schemas, blocks, strict=True):
        widths[block] = max(widths[block], len(schema.left_side.text))
    level = max((len(schema.priority_text) for schema in schemas), default=0)
    return [
        f"{s.priority_text:{level}}  {s.left_side.text:{widths[block]}} -> {right_side(s, glues)}"
        for s, block in zip(schemas, blocks, strict=True)
    ]
