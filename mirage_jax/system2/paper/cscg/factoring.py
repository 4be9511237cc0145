"""The second half of algorithm 2: keep the alignments that others do not compose to, as schemas."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence

from mirage_jax import limits
from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.rules import Rule
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper.cscg.alignment import Alignment, Parts
from mirage_jax.system2.paper.cscg.derivations import (
    LITERAL_COST,
    Derivation,
    Unknowns,
    derivations,
)
from mirage_jax.system2.paper.cscg.primitives import Primitives
from mirage_jax.system2.search.examples import Alphabet

_MOST_FACTORS = 2
_MOST_WORDS, _MOST_ACTIONS = 7, 40  # Of an alignment that is factored.
_MOST_CANDIDATES = 30
_VARIABLE = "\n"  # Starts the name of a variable, since no word or action has one.


def _phrases(command: Parts) -> dict[tuple[int, int], str]:
    """Each run of several words in a command, by its start and its stop."""
    spans = itertools.combinations(range(len(command) + 1), 2)
    runs = {(i, j): Template(command[i:j]) for i, j in spans if j - i > 1}
    return {span: " ".join(run.literals) for span, run in runs.items() if not run.arguments}


def _name(part: Part) -> str:
    return f"{_VARIABLE}{part}" if isinstance(part, int) else str(part)


def _size(derivation: Derivation) -> tuple[int, int, int]:
    """The further words in its phrases, its firings, and the cost of its new templates."""
    parts = Template(part for _, rule in derivation.invented for part in rule.template)
    cost = len(parts.arguments) + LITERAL_COST * len(parts.literals)
    return sum(name.count(" ") for name, _ in derivation.invented), len(derivation.firings), cost


class _Problem:
    """An alignment as a command and a target, in which each variable is an action of its own."""

    def __init__(
        self, alignment: Alignment, weight: int, primitives: Primitives, effort: Effort
    ) -> None:
        self.weight, self._effort = weight, effort
        self.is_short = len(alignment.command) <= _MOST_WORDS
        self.is_short &= len(alignment.output) <= _MOST_ACTIONS
        self.words = list(map(_name, alignment.command))
        self.phrases = _phrases(alignment.command)
        self.modifiers = set(filter(primitives.can_modify, Template(alignment.command).literals))
        self._alphabet = Alphabet()
        self._target = self._alphabet.encode(map(_name, alignment.output))
        actions = {w: primitives.actions[w] for w in self.words if w in primitives.actions}
        actions |= {name: (name,) for name in map(_name, range(alignment.variables))}
        self._values = {word: self._alphabet.encode(x) for word, x in actions.items()}

    def _read(self, known: Collection[str]) -> Iterator[str]:
        """Takes the longest known phrase at each place, as a grammar does."""
        stops = {start: stop for (start, stop), phrase in self.phrases.items() if phrase in known}
        start = 0
        while start < len(self.words):
            stop = stops.get(start, start + 1)
            yield " ".join(self.words[start:stop])
            start = stop

    def derive(self, rules: Mapping[str, Rule], unknowns: Unknowns) -> list[Derivation]:
        words = list(self._read({*rules, *unknowns.modifiers}))
        found = derivations(
            words, self._target, self._values, rules, self._alphabet, unknowns, self._effort
        )
        return list(filter(_has_no_stray_variable, found))


def _has_no_stray_variable(derivation: Derivation) -> bool:
    """A new rule may use a variable through its arguments, but not as a literal action."""
    literals = (x for _, rule in derivation.invented for x in rule.template.literals)
    return not any(literal.startswith(_VARIABLE) for literal in literals)


def _factorings(
    problems: Sequence[_Problem], rules: Mapping[str, Rule], widest: int
) -> Iterator[list[Derivation]]:
    """The ways to solve each problem: by one new rule, then by two, and last by a special case."""
    room = limits.MAX_SCHEMAS - len(rules)
    join = {JOIN} if widest == 1 else set()  # A grammar cannot have it beside wider schemas.
    for factors, problem in itertools.product(range(1, min(_MOST_FACTORS, room) + 1), problems):
        yield problem.derive(rules, Unknowns(problem.modifiers | join, factors, widest))
    for problem in problems if room else ():
        phrases = (Unknowns({x}, 1, widest) for x in problem.phrases.values() if x not in rules)
        yield [found for phrase in phrases for found in problem.derive(rules, phrase)]


def schemas(
    weights: Mapping[Alignment, int],
    primitives: Primitives,
    known: Mapping[str, Rule],
    widest: int,
    effort: Effort,
) -> dict[str, Rule]:
    """Goes through the alignments, shortest first, and adds to `known` the rules that one needs.

    Among the ways to factor an alignment, the one that composes to the most evidence wins. Where
    rules for single words cannot give it, a phrase gets a rule, as `turn around $1` does.
    """
    order = sorted(weights, key=lambda x: (len(x.command), -weights[x], len(x.output)))
    problems = (_Problem(alignment, weights[alignment], primitives, effort) for alignment in order)
    rules = dict(known)
    pending = [problem for problem in problems if not problem.derive(rules, Unknowns())]
    while True:
        found = _factorings([problem for problem in pending if problem.is_short], rules, widest)
        first = next(filter(None, itertools.takewhile(lambda _: not effort.is_spent, found)), None)
        effort.report()
        if first is None:
            return rules
        inventions = dict.fromkeys(x.invented for x in sorted(first, key=_size)[:_MOST_CANDIDATES])
        trials = [rules | dict(invented) for invented in inventions]
        left = [[x for x in pending if not x.derive(trial, Unknowns())] for trial in trials]
        best = min(range(len(trials)), key=lambda i: sum(problem.weight for problem in left[i]))
        if len(left[best]) == len(pending):  # A parse gives up after many results or much work.
            return rules
        rules, pending = trials[best], left[best]
