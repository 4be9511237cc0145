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
from mirage_jax.system2.search.hypothesis import LONGEST, Node
from mirage_jax.system2.verdict.evidence import Evidence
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
    firsts = (cases[0] for cases in grammar.lexicon.cases.values())
    return {keyed(grammar.settings, schema.pattern): grammar.name_of(schema) for schema in firsts}


def _parts(tree: Node) -> dict[int, list[Words]]:
    """For each node of a tree, by its `id`, the words that stand for each item of its pattern."""
    parts: dict[int, list[Words]] = {}
    for node in reversed(list(tree.walk())):
        children = (sum(parts[id(child)], ()) for child in node.children)
        items = node.rule.pattern if node.rule else node.head.split()
        parts[id(node)] = [(x,) if isinstance(x, str) else next(children) for x in items]
    return parts


class _Splicer:
    """Puts commands together from parts of the explained ones.

    Two places are of one *kind* if the same word or pattern was seen in both.
    """

    def __init__(self, evidence: Evidence, priorities: Priorities) -> None:
        self._evidence, self._kinds = evidence, dict[object, object]()
        self._instances: dict[Pattern, dict[Words, list[Words]]] = collections.defaultdict(dict)
        self._around: dict[object, tuple[int, Words, Words]] = {}  # A place's shortest context.
        shortest = (
            x[:_INSTANCES] for use, x in evidence.support.items() if use in priorities.leader
        )
        varied = spread(priorities.parses, _MOST_PARSES)
        for example in itertools.chain(*shortest, *varied):
            for tree in evidence.hypothesis.trees(example.command, LONGEST + len(example.target)):
                if tree.children:  # A word that stands alone is a definition.
                    self._add(tree)

    def _add(self, tree: Node) -> None:
        parts_of = _parts(tree)
        pending: list[tuple[object, Node, Words, Words]] = [("command", tree, (), ())]
        while pending:
            place, node, before, after = pending.pop()
            self._seen_in(place, node)
            around = len(before + after), before, after
            self._around[place] = min(around, self._around.get(place, around))
            if node.rule:
                pattern, parts = node.rule.pattern, parts_of[id(node)]
                self._instances[pattern][sum(parts, ())] = parts
                slots = (i for i, item in enumerate(pattern) if not isinstance(item, str))
                for at, (i, child) in enumerate(zip(slots, node.children, strict=True)):
                    sides = sum(parts[:i], before), sum(parts[i + 1 :], ()) + after
                    pending.append(((pattern, at), child, *sides))

    def _kind(self, item: object) -> object:
        while item in self._kinds:
            item = self._kinds[item]
        return item

    def _seen_in(self, place: object, node: Node) -> None:
        filler = self._kind(node.rule.pattern if node.rule else (node.head,))
        if filler != (kind := self._kind(place)):
            self._kinds[filler] = kind

    def _is_well_known(self, *patterns: Pattern) -> bool:
        return all(len(self._evidence.support.get(x, ())) >= _WELL_KNOWN for x in patterns)

    def _fits(self, inner: Pattern, outer: Pattern, at: int) -> bool:
        """Whether `inner` may give the argument of `outer` that is numbered `at`."""
        if not self._is_well_known(inner, outer):
            return True
        return self._kind(inner) == self._kind((outer, at % len(rules.variables(outer))))

    def _outermost(self, left: Pattern, right: Pattern) -> Pattern | None:
        """Which of two patterns can hold the other, or None if they cannot share an argument."""
        last, first = (left, len(rules.variables(left)) - 1), (right, 0)
        if self._is_well_known(left, right) and self._kind(last) != self._kind(first):
            return None
        return (
            right if self._fits(left, right, 0) else left if self._fits(right, left, -1) else None
        )

    def _completed(self, words: Words, outermost: Pattern) -> Words:
        """Adds what a whole command needs around a part of this kind, such as a final mark."""
        kind = self._kind(outermost)
        if kind == self._kind("command") or not self._is_well_known(outermost):
            return words
        _, before, after = min(x for place, x in self._around.items() if self._kind(place) == kind)
        return (*before, *words, *after)

    def _shortest(self, pattern: Pattern) -> list[tuple[Words, list[Words]]]:
        found = self._instances[pattern].items()
        return sorted(found, key=lambda x: (len(x[0]), -len(set(x[0])), x[0]))[:_INSTANCES]

    def commands(self, contest: Contest) -> Iterator[Words]:
        """An instance of the left pattern, whose last argument is the first one of the right.

        Schemas that commute give the same answer in either order until a third stands between
        them, so these commands then come again inside each infix.
        """
        hypothesis, cores = self._evidence.hypothesis, list[tuple[Words, Pattern]]()
        for left, right in itertools.product(*map(hypothesis.ties, contest)):
            if left[-1] is right[0] is ARGUMENT and (outer := self._outermost(left, right)):
                instances = itertools.product(self._shortest(left), self._shortest(right))
                cores += ((a + b[len(parts[0]) :], outer) for (a, _), (b, parts) in instances)
        cores.sort(key=lambda core: (len(core[0]), -len(set(core[0]))))
        yield from itertools.starmap(self._completed, spread(cores, _INSTANCES))
        for infix in (x for x in hypothesis.levels if x[0] is x[-1] is ARGUMENT):
            for (core, inner), (words, parts) in zip(
                cores[:1], self._shortest(infix), strict=False
            ):
                first, last = len(parts[0]), len(parts[-1])
                if self._fits(inner, infix, -1):
                    yield self._completed(words[:-last] + core, infix)
                if self._fits(inner, infix, 0):
                    yield self._completed(core + words[first:], infix)


def find(evidence: Evidence, priorities: Priorities) -> list[OpenPriority]:
    """One question for each two modifiers, or sets of tied ones, whose order matters."""
    splicer, name = _Splicer(evidence, priorities), names(evidence.grammar)
    found: dict[frozenset[Pattern], OpenPriority] = {}
    for contest in priorities.contests(evidence.support)[:_MOST_CONTESTS]:
        commands = splicer.commands(contest)
        if frozenset(contest) in found or not (first := next(commands, None)):
            continue
        for command in itertools.chain([first], commands) if priorities.rival(contest) else ():
            if priorities.dissent(contest, command, evidence.derive.answer(command)):
                left, right = (name[pattern] for pattern in contest)
                found[frozenset(contest)] = OpenPriority(left, right, evidence.written(command))
                break
    return sorted(found.values(), key=lambda question: question.command)


@arguments.checked
def open_priorities(grammar: Grammar, pairs: Iterable[Any]) -> list[OpenPriority]:
    """The orders of two modifiers that the grammar had to guess, where the guess matters."""
    evidence = Evidence(grammar, as_pairs(pairs))
    return find(evidence, Priorities(evidence))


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
        *listed, last = ("itself" if x == name else _quoted(x) for x in others)
        command = min((q.command for q in own), key=len)
        yield (
            f"whether {_quoted(name)} goes before or after {', '.join(listed)} and {last}, "
            f"as in '{command}'"
        )
