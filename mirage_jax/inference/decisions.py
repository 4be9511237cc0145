"""Reads the network's output and carries it out. A faulty output is refused, never repaired."""

from collections.abc import Sequence
from typing import NamedTuple

from mirage_jax.errors import StepError
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar, Schema
from mirage_jax.inference.trace import State
from mirage_jax.system1.data import vocab


class Decision(NamedTuple):
    """Where the network wrote a schema's name, or else what is wrong with its output."""

    positions: tuple[int, ...]
    confidence: float
    fault: str | None = None


def _is_atom(token: int) -> bool:
    return vocab.PRIM <= token < vocab.MOD


def _is_modifier(token: int) -> bool:
    return vocab.MOD <= token < vocab.SC


def read(
    grammar: Grammar, inputs: Sequence[int], outputs: Sequence[int], confidence: float
) -> Decision:
    """Accepts a copy of the input in which some modifiers are replaced by their schemas' names."""
    positions: list[int] = []
    free = 0
    for i, (given, written) in enumerate(zip(inputs, outputs, strict=True)):
        if written == given:
            continue
        if not _is_modifier(given) or written - vocab.SC != given - vocab.MOD:
            fault = f"{vocab.NAMES[written]} for {vocab.NAMES[given]} at token {i + 1}"
            return Decision((), confidence, f"malformed network output: {fault}")
        schema = grammar.schemas[written - vocab.SC]
        first, end = i - schema.before, i + schema.after + 1
        if first < free or sum(map(_is_atom, inputs[first:end])) < schema.arity:
            fault = f"it fires {schema.label} at token {i + 1}, whose arguments are not free atoms"
            return Decision((), confidence, f"malformed network output: {fault}")
        positions.append(i)
        free = end
    if not positions:
        waiting = (grammar.schemas[t - vocab.MOD].label for t in inputs if _is_modifier(t))
        fault = f"stuck: the network fires none of {', '.join(dict.fromkeys(waiting))}"
        return Decision((), confidence, f"{fault}; is an argument missing?")
    return Decision(tuple(positions), confidence)


def _placeholder(grammar: Grammar, number: int) -> str:
    name = f"#{number}"
    while name in grammar.primitives or name in grammar.by_modifier:
        name = "#" + name
    return name


def apply(state: State, decision: Decision) -> State:
    """Stores each named schema's result in the episodic memory, and leaves a placeholder."""
    if decision.fault:
        raise StepError(decision.fault)
    items: list[Atom | Schema] = []
    memory, copied = list(state.memory), 0
    for i in decision.positions:
        schema = state.items[i]
        assert isinstance(schema, Schema)
        first, end = i - schema.before, i + schema.after + 1
        arguments = [item for item in state.items[first:end] if isinstance(item, Atom)]
        memory.append(Atom.apply(schema, arguments, _placeholder(state.grammar, len(memory) + 1)))
        items += (*state.items[copied:first], memory[-1])
        copied = end
    return State(state.grammar, (*items, *state.items[copied:]), tuple(memory))
