"""The priorities that the pairs leave open, each with a command that is spliced from theirs."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import as_pairs
from mirage_jax.grammar import rules
from mirage_jax.grammar.lexicon import keyed
from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.search.hypothesis import Node
from mirage_jax.system2.verdict.evidence import Evidence, words_of
from mirage_jax.system2.verdict.rivals import Contest, Priorities

_MOST_CONTESTS = 1000  # A large grammar has many thousands.
_MOST_PARSES = 500  # Of the pairs from which the kinds of argument are learned.
_INSTANCES = 8  # Of a pattern, from which commands are spliced.
_WELL_KNOWN = 30  # With this many pairs, a pattern has shown what kinds of argument it takes.


def _quoted(name: str) -> str:
    return repr(name) if name else "the join"


@dataclasses.dataclass(frozen=True)
class OpenPriority:
    """Two modifiers whose order no pair decides, and a command whose answer depends on it."""

    left: str
    right: str
    command: str

    def __str__(self) -> str:
        return f"{question(self.left, self.right)}, as in '{self.command}'"


def question(one: str, other: str) -> str:
    one, other = _quoted(one), _quoted(other)
    return f"how {one} groups" if one == other else f"whether {one} or {other} goes first"


def names(grammar: Grammar) -> dict[Pattern, str]:
    """For each pattern of the grammar's hypothesis, a key of `Grammar.by_modifier`."""
    found = {}
    for name, schema in grammar.by_modifier.items():
        plain = name if name == schema.modifier else rules.pattern_text(schema.rule.pattern)
        found[keyed(grammar.settings, schema.rule.pattern)] = plain
    return found


class _Splicer:
    """Puts commands together from parts of the explained ones.

    Two places are of one *kind* if the same word or pattern was seen in both.
    """

    def __init__(self, evidence: Evidence, priorities: Priorities) -> None:
        self._evidence, self._kinds = evidence, dict[object, object]()
        self._instances: dict[Pattern, dict[Words, Node]] = collections.defaultdict(dict)
        shortest = (
            x[:_INSTANCES] for use, x in evidence.support.items() if use in priorities.leader
        )
        varied = spread([*priorities.parses.values()], _MOST_PARSES)
        for example in itertools.chain(*shortest, *varied):
            for tree in evidence.hypothesis.trees(example.command):
                self._seen_in("command", tree)
                for node in tree.walk():
                    if node.rule:
                        self._add(node.rule.pattern, node)

    def _add(self, pattern: Pattern, node: Node) -> None:
        self._instances[pattern][words_of(node)] = node
        for at, child in enumerate(node.children):
            self._seen_in((pattern, at - len(node.children)), child)

    def _kind(self, item: object) -> object:
        while item in self._kinds:
            item = self._kinds[item]
        return item

    def _seen_in(self, place: object, node: Node) -> None:
        filler = self._kind(node.rule.pattern if node.rule else (node.head,))
        if filler != (kind := self._kind(place)):
            self._kinds[filler] = kind

    def _is_well_formed(self, left: Pattern, right: Pattern) -> bool:
        """Whether both take one kind of argument, and one of them gives that kind too."""
        if min(len(self._evidence.support.get(x, ())) for x in (left, right)) < _WELL_KNOWN:
            return True
        last, first = self._kind((left, -1)), self._kind((right, -len(rules.variables(right))))
        return last == first and last in (self._kind(left), self._kind(right))

    def _shortest(self, pattern: Pattern) -> list[tuple[Words, Node]]:
        found = self._instances[pattern].items()
        return sorted(found, key=lambda x: (len(x[0]), -len(set(x[0])), x[0]))[:_INSTANCES]

    def commands(self, contest: Contest) -> Iterator[Words]:
        """An instance of the left pattern, whose last argument is the first one of the right.

        Schemas that commute give the same answer in either order until a third stands between
        them, so these commands then come again inside each infix.
        """
        hypothesis, cores = self._evidence.hypothesis, list[Words]()
        for left, right in itertools.product(*map(hypothesis.ties, contest)):
            if left[-1] is right[0] is ARGUMENT and self._is_well_formed(left, right):
                instances = itertools.product(self._shortest(left), self._shortest(right))
                cores += (
                    a + b[len(words_of(node.children[0])) :] for (a, _), (b, node) in instances
                )
        cores.sort(key=lambda words: (len(words), -len(set(words))))
        yield from spread(cores, _INSTANCES)
        for infix in (x for x in hypothesis.levels if x[0] is x[-1] is ARGUMENT):
            for core, (words, node) in zip(cores[:1], self._shortest(infix), strict=False):
                yield words[: -len(words_of(node.children[-1]))] + core
                yield core + words[len(words_of(node.children[0])) :]


def find(evidence: Evidence, priorities: Priorities) -> list[OpenPriority]:
    """One question for each two modifiers, or sets of tied ones, whose order matters."""
    splicer, name = _Splicer(evidence, priorities), names(evidence.grammar)
    found: dict[frozenset[Pattern], OpenPriority] = {}
    for contest in priorities.contests(evidence.support)[:_MOST_CONTESTS]:
        commands = splicer.commands(contest)
        if frozenset(contest) in found or not (first := next(commands, None)):
            continue
        if rival := priorities.rival(contest):
            for command in itertools.chain([first], commands):
                answers = [x.run(command) for x in (evidence.hypothesis, rival)]
                if any(answers) and len({"".join(x) for x in answers}) > 1:
                    left, right = (name[pattern] for pattern in contest)
                    found[frozenset(contest)] = OpenPriority(left, right, evidence.written(command))
                    break
    return sorted(found.values(), key=lambda question: question.command)


def open_priorities(grammar: Grammar, pairs: Iterable[Any]) -> list[OpenPriority]:
    """The orders of two modifiers that the grammar had to guess, where the guess matters."""
    arguments.check(Grammar, grammar=grammar)
    evidence = Evidence(grammar, as_pairs(pairs))
    return find(evidence, Priorities(evidence))


def grouped(questions: Sequence[OpenPriority]) -> Iterator[str]:
    """One sentence for all the questions on a modifier, beginning with the one that has most."""
    while questions:
        counts = collections.Counter(x for q in questions for x in dict.fromkeys((q.left, q.right)))
        [(name, count)] = counts.most_common(1)
        own = [q for q in questions if name in (q.left, q.right)]
        questions = [q for q in questions if q not in own]
        if count == 1:
            yield str(own[0])
            continue
        others = (q.right if q.left == name else q.left for q in own)
        *listed, last = ("itself" if x == name else _quoted(x) for x in others)
        command = min((q.command for q in own), key=len)
        yield (
            f"whether {_quoted(name)} goes before or after {', '.join(listed)} and {last}, "
            f"as in '{command}'"
        )
