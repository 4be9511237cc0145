"""The paper's three ablations, as changes to a grammar, the loop or what the network reads."""

import dataclasses
import random
from collections.abc import Container
from typing import TYPE_CHECKING

from mirage_jax.errors import InputError
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar

if TYPE_CHECKING:
    from mirage_jax.model import Model

ABLATIONS = ("none", "no_priorities", "one_step", "corrupt_schemas", "blank_priorities")


def with_priorities(grammar: Grammar, priorities: list[int]) -> Grammar:
    """Gives the schemas these priorities, all grouping to the left."""
    schemas = (
        schema._replace(priority=priority, groups_right=False)
        for schema, priority in zip(grammar.schemas, priorities, strict=True)
    )
    return dataclasses.replace(grammar, schemas=tuple(schemas))


def random_priorities(grammar: Grammar, seed: int) -> Grammar:
    """Puts the schemas in a random strict order."""
    count = len(grammar.schemas)
    return with_priorities(grammar, random.Random(seed).sample(range(count), count))


def _corrupted(schema: Schema) -> Schema:
    if schema.arity == 1:
        return schema._replace(template=Template((*schema.template, 0)))
    return schema._replace(template=schema.template.renumbered({0: 1, 1: 0}))


def corrupt(grammar: Grammar, only: Container[str] | None = None) -> Grammar:
    """Swaps the first two arguments of each schema, or adds a copy of a lone one."""
    schemas = (_corrupted(s) if only is None or s.modifier in only else s for s in grammar.schemas)
    return dataclasses.replace(grammar, schemas=tuple(schemas))


def ablate(name: str, grammar: Grammar) -> tuple[Grammar, int | None]:
    """The grammar and the `max_steps` with which to evaluate under an ablation."""
    match name:
        case "none" | "blank_priorities":
            return grammar, None
        case "no_priorities":
            return with_priorities(grammar, [1] * len(grammar.schemas)), None
        case "one_step":
            return grammar, 1
        case "corrupt_schemas":
            return corrupt(grammar), None
    raise InputError(f"unknown ablation {name!r}; choose {', '.join(ABLATIONS)}")


def ablate_model(name: str, model: "Model") -> "Model":
    """The model with which to evaluate. Under `blank_priorities`, it is shown no priority."""
    if name != "blank_priorities":
        return model
    return type(model)(dataclasses.replace(model.config, blank_priorities=True), model.params)
