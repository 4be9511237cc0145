"""The priorities that the pairs leave open, each with a command that is spliced from theirs."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.verdict.splicing import Slot, Splicer
from mirage_jax.system2.weights import orders, survey
from mirage_jax.system2.weights.doubts import Order, quoted
from mirage_jax.system2.weights.outlines import Contest
from mirage_jax.system2.weights.quick import parse
from mirage_jax.system2.weights.weighing import weigher_of

_MOST_CONTESTS = 1000  # A large grammar has many thousands.


@dataclasses.dataclass(frozen=True)
class OpenPriority:
    """Two modifiers whose order no pair decides, and a command whose answer depends on it."""

    left: str
    right: str
    command: str

    def __str__(self) -> str:
        return f"{Order(self.left, self.right)}, as in '{self.command}'"


def _commands(splicer: Splicer, chosen: Hypothesis, contest: Contest) -> Iterator[Words]:
    """Commands in which the last argument of the left pattern is the first one of the right.

    Those whose parts are of the right kinds come first. Schemas that commute give the same answer
    in either order until a third stands between them, so the commands come again inside each infix.
    """
    nestings: list[tuple[Pattern, Slot]] = []
    for left, right in itertools.product(*map(chosen.ties, contest)):
        if left[-1] is right[0] is ARGUMENT:
            nestings += [(left, (right, 0)), (right, (left, len(rules.variables(left)) - 1))]
    unknown = [x for x in nestings if splicer.may_fit(*x)]
    cores: list[Words] = []
    for own in ([x for x in nestings if splicer.fits(*x)], unknown):
        found = (splicer.spliced(splicer.instances(inner), slot) for inner, slot in own)
        cores += sorted(itertools.chain(*found), key=lambda x: (len(x), -len(set(x))))
    yield from cores
    for slot in splicer.slots if cores else ():
        if slot[0][0] is slot[0][-1] is ARGUMENT:
            yield from splicer.spliced(cores[:1], slot)


def find(grammar: Grammar, pairs: Sequence[Pair]) -> list[OpenPriority]:
    """One question for each two modifiers, or sets of tied ones, whose order matters."""
    weigher = weigher_of(grammar)
    assert weigher, "the grammar carries the evidence of the pairs"
    quick, chosen = weigher.quick, weigher.quick.hypothesis
    splicer = Splicer(quick, pairs)
    found: dict[frozenset[Pattern], OpenPriority] = {}
    for contest in itertools.islice(orders.contests(chosen), _MOST_CONTESTS):
        if frozenset(contest) in found or not (rival := weigher.rivals.reversing(contest)):
            continue
        for command in _commands(splicer, chosen, contest):
            own, other = parse(chosen, command), parse(rival[0], command)
            if own and other and own.value != other.value:
                left, right = map(quick.modifier, contest)
                text = quick.written(command, pairs[0])
                found[frozenset(contest)] = OpenPriority(left, right, text)
                break
    return sorted(found.values(), key=lambda question: question.command)


@arguments.checked
def open_priorities(grammar: Grammar, pairs: Iterable[Any]) -> list[OpenPriority]:
    """The orders of two modifiers that the grammar had to guess, where the guess matters."""
    known = as_pairs(pairs)
    return find(survey.with_evidence(grammar, known), known)


def grouped(questions: Sequence[OpenPriority]) -> Iterator[str]:
    """One sentence for all the questions on a modifier, beginning with the one that has most."""
    while questions:
        counts = collections.Counter(x for q in questions for x in dict.fromkeys((q.left, q.right)))
        [(name, count)] = counts.most_common(1)
        own = [q for q in questions if name in (q.left, q.right)]
        questions = [q for q in questions if name not in (q.left, q.right)]
        if count == 1:
            yield str(own[0])
            continue
        others = (q.right if q.left == name else q.left for q in own)
        *listed, last = ("itself" if x == name else quoted(x) for x in others)
        command = min((q.command for q in own), key=len)
        yield (
            f"whether {quoted(name)} goes before or after {', '.join(listed)} and {last}, "
            f"as in '{command}'"
        )
