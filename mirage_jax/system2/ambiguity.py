"""What the examples leave open.

The answer comes from a bounded search for rivals, so what is reported as open is open, but there
may be more.
"""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar import tokens
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.system2 import priorities, rivals
from mirage_jax.system2.rules import Pattern

_MOST_QUESTIONS = 1000  # Moving one schema of a large grammar can flip thousands of contests.


@dataclasses.dataclass(frozen=True)
class OpenPriority:
    """Two modifiers whose order no pair decides, and a command whose answer depends on it."""

    left: str
    right: str
    command: str

    def __str__(self) -> str:
        left, right = (repr(word) if word else "the join" for word in (self.left, self.right))
        question = (
            f"how {left} groups" if left == right else f"whether {left} or {right} goes first"
        )
        return f"{question}, as in '{self.command}'"


def _written(schema: Schema, arguments: Sequence[str]) -> str:
    return " ".join(schema.pattern.evaluate(arguments, str))


def _contests(grammar: Grammar, left: Schema, right: Schema) -> Iterator[Words]:
    """The shortest command in which two schemas claim the same atom, alone and inside an infix.

    Schemas that commute give the same answer in either order until a third stands between them.
    """
    by_actions = {actions: word for word, actions in grammar.primitives.items() if actions}
    atoms = itertools.cycle(by_actions.values() or grammar.primitives)
    first = _written(left, list(itertools.islice(atoms, left.arity)))
    core = _written(right, [first, *itertools.islice(atoms, right.arity - 1)])
    yield split_words(core)
    other = next(atoms)
    for infix in grammar.schemas:
        if (infix.before, infix.after, infix.arity) == (1, 1, 2):
            yield split_words(_written(infix, [other, core]))
            yield split_words(_written(infix, [core, other]))


def open_priorities(grammar: Grammar, pairs: Iterable[Any]) -> list[OpenPriority]:
    """The orders of two modifiers that the grammar had to guess, where the guess matters."""
    pairs = as_pairs(pairs)
    chosen, examples = rivals.prepared(grammar, pairs)
    grammar = rivals.with_copied_words(grammar, pairs)
    if not grammar.primitives:
        return []
    wins = priorities.left_wins(chosen)
    names = dict(zip(grammar.schemas, grammar.by_modifier, strict=True))
    schemas = {
        Pattern(tuple(x.modifier for x in keywords), schema.before, schema.after): schema
        for keywords, schema in grammar.lexicon.schemas.items()
    }
    found: dict[frozenset[Schema], OpenPriority] = {}
    for rival in rivals.by_priorities(chosen, examples, rivals.MOST_RIVALS):
        flipped = sorted(wins ^ priorities.left_wins(rival))
        for contest in flipped[: max(0, _MOST_QUESTIONS - len(found))]:
            left, right = (schemas[chosen.pattern(name)] for name in contest)
            # A longer command could owe its difference to another of the flipped contests.
            commands = itertools.islice(_contests(grammar, left, right), 1 if flipped[1:] else None)
            for command in commands:
                probe = rivals.as_example(grammar, command)
                if len({x.run(probe, rivals.LONGEST_ANSWER) for x in (chosen, rival)}) > 1:
                    question = OpenPriority(names[left], names[right], " ".join(command))
                    # Schemas that must move together raise one question.
                    key = frozenset(grammar.tied_to(left) + grammar.tied_to(right))
                    found.setdefault(key, question)
                    break
    return sorted(found.values(), key=lambda question: question.command)


def thin_evidence(grammar: Grammar, pairs: Sequence[Pair]) -> list[str]:
    """The words and phrases that never stand alone and whose rule rests on a single pair."""
    commands = {tokens.phrases(grammar, pair.command) for pair in pairs}
    uses = collections.Counter(phrase for command in commands for phrase in set(command))
    known = (x for x in grammar.lexicon.readings if isinstance(x, str))
    return [x for x in known if uses[x] == 1 and (x,) not in commands]
