"""The network's steps in one call of the loop, as a graph of shapes.

Commands that reach the same shape go on from there together, so the network is asked about each
shape once. Nothing is kept from one call to the next.
"""

import collections
import dataclasses
import functools
import itertools
from typing import NamedTuple

from mirage_jax.errors import InputError, StepError
from mirage_jax.grammar import stepper
from mirage_jax.grammar.matches import Match, Shape
from mirage_jax.grammar.types import Grammar
from mirage_jax.inference import anonymize, decisions
from mirage_jax.inference.trace import History, State, Step


class Rewrite:
    """What the host makes of some names on a shape. Raises `StepError` if they are no step.

    Attributes:
      matches: the matches to apply, in order.
      after: the shape that they leave.
    """

    __slots__ = ("_before", "_follows_rule", "_named", "after", "matches")

    def __init__(
        self, grammar: Grammar, before: Shape, named: tuple[int, ...], fault: str | None
    ) -> None:
        self._before, self._named = before, named
        self._follows_rule: bool | None = None
        self.matches, self.after = decisions.named_matches(grammar, before, named, fault)

    @property
    def follows_rule(self) -> bool:
        """Whether the stepper would name the same keywords. Only the answer check asks."""
        if self._follows_rule is None:
            self._follows_rule = self._named == tuple(stepper.settled(self._before))
        return self._follows_rule


@dataclasses.dataclass(eq=False, slots=True)
class Node:
    """A shape and, once the network was asked about it, the step or the error that came of it.

    Attributes:
      confidence: the probability that the network gave to the step.
      target: the node that the step leads to.
    """

    slots: anonymize.Slots
    shape: Shape
    rewrite: Rewrite | None = None
    confidence: float = 0.0
    target: "Node | None" = None
    error: str | None = None


class Path(NamedTuple):
    """The steps of one command, and the node at which they end."""

    grammar: Grammar
    rewrites: tuple[Rewrite, ...]
    confidences: tuple[float, ...]
    end: Node

    @property
    def matches(self) -> list[Match]:
        return [match for rewrite in self.rewrites for match in rewrite.matches]

    def carry_out(self, command: str | State) -> tuple[History, str | None]:
        """Takes the steps on a command of their shape, until a case or a formula fails, if any."""
        state = command if isinstance(command, State) else State.start(self.grammar, command)
        trace: list[Step] = []
        try:
            for rewrite, confidence in zip(self.rewrites, self.confidences, strict=True):
                trace.append(Step(state, state := state.apply(rewrite.matches), confidence))
        except InputError as failure:
            return History(tuple(trace), state), str(failure)
        return History(tuple(trace), state), None

    def replay(self, command: str) -> History:
        return self.carry_out(command)[0]


class ShapeGraph:
    """Takes the shapes of the commands, and then lets the network take them apart."""

    def __init__(self, network: decisions.Network, grammar: Grammar, max_steps: int | None) -> None:
        self._network, self._grammar, self._max_steps = network, grammar, max_steps
        self._slots = functools.cache(anonymize.Anonymizer(grammar, network.config).slots)
        rewrite = functools.partial(Rewrite, grammar)
        self._rewrite = rewrite if network.merge else functools.cache(rewrite)
        self._nodes: dict[int, dict[Shape, Node]] = collections.defaultdict(dict)
        self._waiting: list[Node] = []

    def add(self, shape: Shape) -> Node:
        """The node at which a command starts. Raises `LimitError` if the network cannot read it."""
        return self._node(self._slots(shape), shape)

    def grow(self) -> None:
        """Asks about all new shapes at once, until none is left or `max_steps` is reached."""
        for _ in itertools.islice(itertools.count(), self._max_steps):
            asked, self._waiting = self._waiting, []
            if not asked:
                break
            namings = self._network.name([(node.slots, node.shape) for node in asked])
            for node, (named, confidence, fault) in zip(asked, namings, strict=True):
                node.confidence = confidence
                try:
                    node.rewrite = self._rewrite(node.shape, tuple(named), fault)
                    node.target = self._node(node.slots, node.rewrite.after)
                except StepError as error:
                    node.error = str(error)

    def path(self, node: Node) -> Path:
        """The steps from a node on, up to `max_steps`, even if another command went further."""
        rewrites: list[Rewrite] = []
        confidences = []
        while node.rewrite and node.target and len(rewrites) != self._max_steps:
            rewrites.append(node.rewrite)
            confidences.append(node.confidence)
            node = node.target
        return Path(self._grammar, tuple(rewrites), tuple(confidences), node)

    def _node(self, slots: anonymize.Slots, shape: Shape) -> Node:
        """Without merging, every command has nodes of its own, and the network decodes them all."""
        new = Node(slots, shape)
        node = self._nodes[id(slots)].setdefault(shape, new) if self._network.merge else new
        if node is new and any(shape):
            self._waiting.append(node)
        return node
