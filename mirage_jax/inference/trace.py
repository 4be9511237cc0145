"""What the loop leaves behind: states, steps and solutions."""

import dataclasses
from collections.abc import Iterable

from mirage_jax.grammar import stepper
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar, Schema, Words, split_words


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class State:
    """A command on its way to an answer.

    Attributes:
      grammar: the grammar in force.
      items: the current sequence of atoms and of schemas that have yet to fire.
      memory: the episodic memory: every result so far, in order, each under its placeholder.
    """

    grammar: Grammar = dataclasses.field(repr=False)
    items: stepper.State
    memory: tuple[Atom, ...] = ()

    @staticmethod
    def start(grammar: Grammar, command: str | Iterable[str]) -> "State":
        return State(grammar, stepper.start(grammar, command))

    @property
    def done(self) -> bool:
        """Whether only atoms are left."""
        return Schema not in map(type, self.items)

    def edit(self, text: str | None = None, *, grammar: Grammar | None = None) -> "State":
        """Returns a state with another sequence, another grammar, or both.

        `text` is written as `str(state)` is, and may use any placeholder in the memory.
        """
        grammar = grammar or self.grammar
        remembered = {atom.name: atom for atom in self.memory}
        wider = Grammar({**grammar.primitives, **dict.fromkeys(remembered, ())}, grammar.schemas)
        items = stepper.start(wider, str(self) if text is None else split_words(text))
        items = tuple(remembered.get(x.name, x) if isinstance(x, Atom) else x for x in items)
        return State(grammar, items, self.memory)

    def __str__(self) -> str:
        words = (item.name if isinstance(item, Atom) else item.modifier for item in self.items)
        return " ".join(filter(None, words))


@dataclasses.dataclass(frozen=True, slots=True)
class Step:
    """One pass of the network.

    Attributes:
      before: the state that it read.
      after: the state with the schemas that it named applied.
      confidence: the probability that it gave to its whole output.
    """

    before: State
    after: State
    confidence: float

    @property
    def bindings(self) -> tuple[Atom, ...]:
        """The results that the step added to the memory, each with its schema and arguments."""
        return self.after.memory[len(self.before.memory) :]


@dataclasses.dataclass(frozen=True, slots=True)
class Solution:
    """The answer to a command. Exactly one of `output` and `error` is None.

    Attributes:
      command: the command as text.
      output: the actions.
      trace: the steps that were taken, also when a later one failed.
      error: why there is no output.
      state: the last state, or None if the command could not be read.
    """

    command: str
    output: Words | None
    trace: tuple[Step, ...] = dataclasses.field(default=(), repr=False)
    error: str | None = None
    state: State | None = dataclasses.field(default=None, repr=False)

    def __str__(self) -> str:
        from mirage_jax.views.text import solution_text

        return solution_text(self)

    def _repr_html_(self) -> str:
        from mirage_jax.views.html import solution_html

        return solution_html(self)
