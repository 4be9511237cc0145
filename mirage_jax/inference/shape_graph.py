"""The network's steps in one call of the loop, as a graph of shapes.

Commands that reach the same shape go on from there together, so the network is asked about each
shape once. Nothing is kept from one call to the next.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

from mirage_jax.errors import StepError
from mirage_jax.grammar import stepper
from mirage_jax.grammar.matches import Shape
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize, decisions


class Rewrite:
    """What the host makes of some names on a shape. Raises `StepError` if they are no step.

    Attributes:
      matches: the matches to apply, in order.
      after: the shape that they leave.
    """

    def __init__(
        self, grammar: Grammar, before: Shape, named: tuple[int, ...], fault: str | None
    ) -> None:
        self._before, self._named = before, list(named)
        self.matches, self.after = decisions.named_matches(grammar, before, named, fault)

    @functools.cached_property
    def follows_rule(self) -> bool:
        """Whether the stepper would name the same keywords. Only the answer check asks."""
        return self._named == stepper.settled(self._before)


@dataclasses.dataclass(eq=False, slots=True)
class Node:
    """A shape and, once the network was asked about it, the step or the error that came of it."""

    slots: anonymize.Slots
    shape: Shape
    step: "Edge | None" = None
    error: str | None = None

    def path(self) -> Iterator["Edge"]:
        """The steps from here on."""
        step = self.step
        while step:
            yield step
            step = step.target.step


class Edge(NamedTuple):
    """A step, the probability that the network gave it, and where it leads."""

    rewrite: Rewrite
    confidence: float
    target: Node


class ShapeGraph:
    """Takes the shapes of the commands, and then lets the network take them apart."""

    def __init__(self, network: decisions.Network, grammar: Grammar) -> None:
        self._network = network
        self._slots = functools.cache(anonymize.Anonymizer(grammar, network.config).slots)
        self._rewrite = functools.cache(functools.partial(Rewrite, grammar))
        self._nodes: dict[tuple[int, Shape], Node] = {}
        self._waiting: list[Node] = []

    def add(self, shape: Shape) -> Node:
        """The node at which a command starts. Raises `LimitError` if the network cannot read it."""
        return self._node(self._slots(shape), shape)

    def grow(self, max_steps: int | None) -> None:
        """Asks about all new shapes at once, until none is left or `max_steps` is reached."""
        for _ in itertools.islice(itertools.count(), max_steps):
            asked, self._waiting = self._waiting, []
            if not asked:
                break
            namings = self._network.name([(node.slots, node.shape) for node in asked])
            for node, (named, confidence, fault) in zip(asked, namings, strict=True):
                try:
                    rewrite = self._rewrite(node.shape, tuple(named), fault)
                    node.step = Edge(rewrite, confidence, self._node(node.slots, rewrite.after))
                except StepError as error:
                    node.error = str(error)

    def _node(self, slots: anonymize.Slots, shape: Shape) -> Node:
        """Without merging, every command has nodes of its own, and the network decodes them all."""
        new = Node(slots, shape)
        node = self._nodes.setdefault((id(slots), shape), new) if self._network.merge else new
        if node is new and any(shape):
            self._waiting.append(node)
        return node
