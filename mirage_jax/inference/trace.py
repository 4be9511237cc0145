"""What the loop leaves behind: states, steps and solutions."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from mirage_jax import arguments
from mirage_jax.errors import InputError
from mirage_jax.grammar.cases import apply_cases, finished
from mirage_jax.grammar.matches import Match, Shape, reduce
from mirage_jax.grammar.rules import Pattern
from mirage_jax.grammar.tokens import Token, class_words, read_command, shape_of
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.inference import placeholders

if TYPE_CHECKING:
    from mirage_jax.system2.weights.weighing import Alternative, Weighed

Value = TypeVar("Value")


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class State:
    """A command on its way to an answer.

    Attributes:
      grammar: the grammar in force.
      items: the current sequence of atoms and of modifiers that have yet to fire. A modifier is
        a `Keyword`, or a `ClassKeyword` if it has class words. Each has its words as `modifier`.
      memory: the episodic memory: every result so far, in order, each under its placeholder.
    """

    grammar: Grammar = dataclasses.field(repr=False)
    items: tuple[Token, ...]
    memory: tuple[Atom, ...] = ()

    @staticmethod
    @arguments.checked
    def start(grammar: Grammar, command: str | Iterable[str]) -> "State":
        return State(grammar, tuple(read_command(grammar, arguments.as_text(command, "command"))))

    @property
    def shape(self) -> Shape:
        """The sequence of keywords, with None for each atom."""
        return shape_of(self.items)

    @property
    def atoms(self) -> list[Atom]:
        """The atoms among the items."""
        return [item for item in self.items if isinstance(item, Atom)]

    @property
    def done(self) -> bool:
        """Whether only atoms are left."""
        return len(self.atoms) == len(self.items)

    @property
    def answer(self) -> list[Atom]:
        """The atoms of a state that is done, after any rule for the whole command.

        Raises `InputError` if that rule fails.
        """
        return finished(self.grammar.lexicon.whole, self.atoms)

    def apply(self, matches: Iterable[Match]) -> "State":
        """Stores each match's result in the episodic memory, and leaves a placeholder.

        Raises `InputError` if no case holds or a formula fails.
        """
        memory, taken = list(self.memory), self._lookalikes(self.grammar)

        def remember(pattern: Pattern, variables: list[Atom]) -> Token:
            name = placeholders.name(len(memory) + 1, taken)
            memory.append(apply_cases(self.grammar.lexicon.cases[pattern], variables, name))
            return memory[-1]

        words = class_words if self.grammar.settings.keywords else None
        items = reduce(self.items, matches, remember, words)
        return State(self.grammar, tuple(items), tuple(memory))

    @arguments.checked
    def edit(self, text: str | None = None, *, grammar: Grammar | None = None) -> "State":
        """Returns a state with another sequence, another grammar, or both.

        `text` is written as `str(state)` is, and may use any placeholder in the memory.
        """
        grammar = grammar or self.grammar
        memory = {atom.name: atom for atom in self.memory}
        text = str(self) if text is None else text
        tokens = placeholders.read(grammar, text, memory, self._lookalikes(grammar))
        return State(grammar, tuple(tokens), self.memory)

    def _lookalikes(self, grammar: Grammar) -> set[str]:
        if grammar.settings.unknown != "copy":  # Then the command has only the grammar's words.
            return placeholders.lookalikes(grammar, ())
        used = [argument for atom in self.memory for argument in atom.arguments]
        return placeholders.lookalikes(grammar, self.atoms + used)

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


class History(NamedTuple):
    """The fields of a solution that can wait until they are read."""

    trace: tuple[Step, ...]
    state: State


class _Replayable:
    """Fills in a `History` on first use. Python calls `__getattr__` only for an empty slot."""

    __slots__ = ("_grammar", "_replay")

    if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute.

        def __getattr__(self, name: str) -> object:
            if name in History._fields:
                for field, value in self._replay(self.command)._asdict().items():
                    object.__setattr__(self, field, value)
            return object.__getattribute__(self, name)


@dataclasses.dataclass(frozen=True, slots=True)
class Solution(_Replayable):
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

    @arguments.checked
    def fold(self, primitive: Callable[[str], Value], schema: Callable[..., Value]) -> Value:
        """Evaluates the derivation with your own functions, in place of the templates.

        Args:
          primitive: gives the value of a primitive, from its word or phrase.
          schema: gives the value of an application, as `schema(the_schema, *argument_values)`.
        """
        if self.error or not self.state:
            raise InputError(f"'{self.command:.80}' has no derivation: {self.error}")
        if len(atoms := self.state.atoms) > 1:
            raise InputError(
                f"'{self.command:.80}' ends as {len(atoms)} atoms; give the grammar a join, or "
                "fold each of solution.state.atoms"
            )
        return self.state.answer[0].fold(primitive, schema)

    @property
    def whole(self) -> Atom | None:
        """What the rule for the whole command made of the last state, if the grammar has one."""
        if self.error or not (self.state and self.state.grammar.lexicon.whole):
            return None
        return self.state.answer[0]

    def _weighed(self) -> "Weighed | None":
        """What the grammar's evidence says of the answer. It is looked up only when it is read."""
        grammar = getattr(self, "_grammar", None)
        if grammar is None and self.state:
            start = self.trace[0].before if self.trace else self.state
            grammar = None if start.memory else start.grammar  # Else it began with placeholders.
        if self.output is None or grammar is None or not grammar.evidence:
            return None
        from mirage_jax.system2.weights.weighing import weigh_output

        return weigh_output(grammar, tuple(self.command.split()), self.output)

    @property
    def probability(self) -> float | None:
        """How likely the output is, given the training pairs. A written grammar gives None."""
        return weighed.probability if (weighed := self._weighed()) else None

    @property
    def alternatives(self) -> list["Alternative"]:
        """The other outputs that the training pairs allow, each with its `probability`."""
        return list(weighed.alternatives) if (weighed := self._weighed()) else []

    @property
    def doubts(self) -> list[str]:
        """Why the training pairs do not decide the output. It is empty if they do."""
        return [x.sentence for x in weighed.doubts] if (weighed := self._weighed()) else []

    def __str__(self) -> str:
        """The trace, step by step."""
        from mirage_jax.views import text

        return text.solution_text(self)

    def _repr_html_(self) -> str:
        """A notebook shows the derivation as a tree."""
        from mirage_jax.views import html

        return html.solution_html(self)


def untraced_solution(
    grammar: Grammar, command: str, output: Words, replay: Callable[[str], History]
) -> Solution:
    """A solution that gets its trace and its state from `replay(command)`, once one is read."""
    solution, fill = object.__new__(Solution), object.__setattr__
    fill(solution, "command", command)
    fill(solution, "output", output)
    fill(solution, "error", None)
    fill(solution, "_grammar", grammar)
    fill(solution, "_replay", replay)
    return solution
