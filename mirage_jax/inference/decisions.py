"""Reads the network's output and carries it out. A faulty output is refused, never repaired."""

from collections.abc import Sequence
from typing import NamedTuple

from mirage_jax.errors import StepError
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar, Schema
from mirage_jax.inference.trace import State
from mirage_jax.system1.data import vocab


class Decision(NamedTuple):
    """The schemas to apply, or else what is wrong with the network's output.

    `positions` is in order of application, and each counts in the state that the others left.
    """

    positions: tuple[int, ...]
    confidence: float
    fault: str | None = None


def _is_atom(token: int) -> bool:
    return vocab.PRIM <= token < vocab.MOD


def _is_modifier(token: int) -> bool:
    return vocab.MOD <= token < vocab.SC


def _malformed(fault: str, confidence: float) -> Decision:
    return Decision((), confidence, f"malformed network output: {fault}")


def read(
    grammar: Grammar, inputs: Sequence[int], outputs: Sequence[int], confidence: float
) -> Decision:
    """Accepts a copy of the input in which some modifiers are replaced by their schemas' names.

    As in algorithm 1, the leftmost named schema whose arguments are atoms is applied, again and
    again, so one named schema may take the result of another. No priority is consulted.
    """
    named = {}
    for i, (given, written) in enumerate(zip(inputs, outputs, strict=True)):
        if written == given:
            continue
        if not _is_modifier(given) or written - vocab.SC != given - vocab.MOD:
            fault = f"{vocab.NAMES[written]} for {vocab.NAMES[given]} at token {i + 1}"
            return _malformed(fault, confidence)
        named[i] = grammar.schemas[written - vocab.SC]
    if not named:
        waiting = (grammar.schemas[t - vocab.MOD].label for t in inputs if _is_modifier(t))
        fault = f"stuck: the network fires none of {', '.join(dict.fromkeys(waiting))}"
        return Decision((), confidence, f"{fault}; is an argument missing?")
    positions: list[int] = []
    left: list[int | None] = [-1]  # The tokens so far: None for an atom, or else its position.
    for i, given in enumerate(inputs):
        left.append(None if _is_atom(given) else i)
        while True:
            at = next(k for k in reversed(range(len(left))) if left[k] is not None)
            schema = named.get(left[at] or 0) if left[at] != -1 else None
            if not schema or len(left) - 1 - at < schema.after:
                break
            first = at - schema.before
            if first < 1 or any(x is not None for x in left[first:at]):
                break
            del named[left[at] or 0]
            positions.append(at - 1)
            left[first : at + schema.after + 1] = [None]
    for position, schema in named.items():
        fault = (
            f"it fires {schema.label} at token {position + 1}, whose arguments are not free atoms"
        )
        return _malformed(fault, confidence)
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
    items, memory = list(state.items), list(state.memory)
    for i in decision.positions:
        schema = items[i]
        assert isinstance(schema, Schema)
        span = slice(i - schema.before, i + schema.after + 1)
        arguments = [item for item in items[span] if isinstance(item, Atom)]
        memory.append(Atom.apply(schema, arguments, _placeholder(state.grammar, len(memory) + 1)))
        items[span] = memory[-1:]
    return State(state.grammar, tuple(items), tuple(memory))
