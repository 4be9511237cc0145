"""The hypotheses from which the repair search starts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import guesses
from mirage_jax.system2.miner.problem import Problem
from mirage_jax.system2.rules import Rule
from mirage_jax.system2.tuning import ASSUMPTIONS


class Start(NamedTuple):
    """A hypothesis to grow, the words that no new rule may have, and the widest side."""

    hypothesis: Hypothesis
    barred: frozenset[str] = frozenset()
    widest: int = limits.MAX_ARITY


def _start(
    problem: Problem, guessed: dict[str, str], marks: Sequence[str], joined: bool
) -> Hypothesis:
    """The given rules, with guessed words, with final marks that do nothing, and perhaps a join."""
    start = problem.given.assuming(problem.given.assumed | guessed)
    unknown = (mark for mark in marks if mark not in start.values)
    start = start.edited(dict.fromkeys(unknown, Rule((0,), before=1, priority=-1)))
    with_join = start.edited({JOIN: Rule((0, 1), before=1, after=1, priority=start.levels)})
    return with_join if joined and JOIN not in start.rules and with_join.is_grammar() else start


def starts(problem: Problem) -> Iterator[Start]:
    """Ever other starts, the likeliest first."""
    guessed, marks = problem.guessed, guesses.final_marks(problem.clues)
    joined = guesses.concatenates(problem.examples, guessed)
    yield Start(_start(problem, guessed, marks, joined))
    cautious = guesses.free_standing(guessed, problem.clues)
    yield Start(_start(problem, cautious, marks, joined=False))
    yield Start(_start(problem, cautious, marks, joined=False), barred=frozenset({JOIN}))
    bold = guesses.guess_values(problem.examples, problem.clues, ASSUMPTIONS.often)
    yield Start(_start(problem, guesses.free_standing(bold, problem.clues), (), joined=False))
    yield Start(_start(problem, bold, (), not joined))
