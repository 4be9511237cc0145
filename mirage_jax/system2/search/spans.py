"""Reads patterns off the examples that a hypothesis fails on.

A hole takes the place of a span, and the known rules around it show which share of the output is
the span's. Inside the span, arguments take the place of what the hypothesis already runs, and the
other words are the keywords. That gives the paper's three edits: with no argument a rule replaces
a span, with one it wraps a span, and with more it splices spans.
"""

import collections
import functools
from collections.abc import Container, Iterable, Iterator

from mirage_jax import limits
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, JOIN_PATTERN, ClassWord, Pattern
from mirage_jax.grammar.words import Words
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import HOLE, HOLE_VALUE, Hypothesis, Node
from mirage_jax.system2.search.templates import Observation

_Part = tuple[int, int, Pattern, tuple[Node, ...]]
"""The end of a pattern: its numbers of words and of keywords, its items and its variables."""


def filling(output: str, target: str) -> str | None:
    """The part of a target that lies where an output has its first hole, if the lengths work out.

    >>> filling(f"a{HOLE_VALUE}{HOLE_VALUE}", "abcde")
    'bc'
    """
    if not (holes := output.count(HOLE_VALUE)):
        return None
    size, remainder = divmod(len(target) - len(output.replace(HOLE_VALUE, "")), holes)
    start = output.index(HOLE_VALUE)
    return None if size < 0 or remainder else target[start : start + size]


def share(values: Iterable[str], target: str) -> str | None:
    """The text that turns some values into the target when it is put in all their holes, if any."""
    text = filling(output := "".join(values), target)
    return text if text is not None and output.replace(HOLE_VALUE, text) == target else None


def _with_hole_in_classes(old: Hypothesis) -> Iterator[Hypothesis]:
    """The hole's head word is unknown, so it is tried in each class that a case asks about."""
    tests = ((pattern, x) for pattern, cases in old.cases.items() for x in cases.tests)
    names = (
        x.word_class for pattern, x in tests if rules.variables(pattern)[x.variable] is ARGUMENT
    )
    return (
        old.with_class(x, {HOLE, *old.classes.get(x, ())}, False) for x in dict.fromkeys(names) if x
    )


class _Source:
    """One example, and what a hypothesis makes of its spans."""

    def __init__(
        self, hypothesis: Hypothesis, example: Example, effort: Effort, nouns: Container[str]
    ) -> None:
        self.hypothesis, self.effort, self.nouns = hypothesis, effort, nouns
        self.words, self.target = example.command, example.target
        self.unknown = [i for i, word in enumerate(self.words) if not hypothesis.knows(word)]
        self.with_holes = [hypothesis, *_with_hole_in_classes(hypothesis)]
        self.tree = functools.cache(self._tree)
        self.rest = functools.cache(self._rest)

    def _trees(self, words: Words) -> list[Node]:
        self.effort.count(4 + len(words))
        return self.hypothesis.trees(words)

    def _tree(self, start: int, stop: int) -> Node | None:
        """The parse of a span, if it runs as one value."""
        if any(start <= i < stop for i in self.unknown):
            return None
        trees = self._trees(self.words[start:stop])
        return trees[0] if len(trees) == 1 else None

    def shares(self) -> Iterator[tuple[int, int, str]]:
        """Each span around which the known rules give the rest of the target, with its share."""
        words = self.words
        for start in range(min(self.unknown, default=len(words) - 1) + 1):
            for stop in range(max(self.unknown, default=start) + 1, len(words) + 1):
                for hypothesis in self.with_holes:
                    self.effort.count(5 + start + len(words) - stop)
                    values = hypothesis.run((*words[:start], HOLE, *words[stop:]))
                    if len(values) == 1 and (text := share(values, self.target)) is not None:
                        yield start, stop, text
                    elif values:
                        continue
                    break

    def _arguments(self, start: int, stop: int, most: int) -> Iterator[tuple[Node, ...]]:
        """The ways to read a span as up to `most` arguments, which is one or two."""
        if start == stop:
            yield ()
        elif tree := self.tree(start, stop):
            yield (tree,)
        elif most > 1 and JOIN_PATTERN not in self.hypothesis.cases:
            yield from self._halves(start, stop)

    def _halves(self, start: int, stop: int) -> Iterator[tuple[Node, Node]]:
        for middle in range(start + 1, stop):
            if (first := self.tree(start, middle)) and (second := self.tree(middle, stop)):
                yield first, second

    def _from_keyword(self, start: int, stop: int, is_first: bool) -> list[_Part]:
        """The readings of a span that have a keyword, those with the fewest words first."""
        found: list[_Part] = []
        for at in range(start, min([stop - 1, *(i for i in self.unknown if i >= start)]) + 1):
            word = self.words[at]
            name = self.hypothesis.keyword_class(word)
            if word in self.nouns:
                continue
            item = ClassWord(name) if name else word
            own = (Node(self.hypothesis.words.get(word, ""), word),) if name else ()
            for before in self._arguments(start, at, 1 + is_first):
                items, is_new = (*[ARGUMENT] * len(before), item), is_first or bool(before)
                found += [
                    (words + 1, keywords + is_new, items + later, before + own + variables)
                    for words, keywords, later, variables in self.rest(at + 1, stop)
                    if keywords + is_new <= limits.MAX_KEYWORDS
                ]
        self.effort.count(len(found) / 4)
        return sorted(found, key=lambda part: part[:2])[: tuning.READINGS]

    def _rest(self, start: int, stop: int) -> list[_Part]:
        """The readings of what follows a word of a keyword."""
        ends = [(0, 0, (ARGUMENT,) * len(x), x) for x in self._arguments(start, stop, 2)]
        return [*ends, *self._from_keyword(start, stop, is_first=False)]

    def readings(self, start: int, stop: int) -> Iterator[tuple[Pattern, tuple[Node, ...]]]:
        """The ways to read a span as a pattern, with the parses of its variables."""
        yield from (part[2:] for part in self._from_keyword(start, stop, is_first=True))
        yield from ((JOIN_PATTERN, halves) for halves in self._halves(start, stop))


def observe(
    hypothesis: Hypothesis, examples: Iterable[Example], effort: Effort, nouns: Container[str] = ()
) -> dict[Pattern, list[Observation]]:
    """Each pattern that could repair some of the examples, with what it would have to give."""
    found = collections.defaultdict(list)
    for example in (x for x in examples if len(x.command) <= tuning.LONGEST_SOURCE):
        source = _Source(hypothesis, example, effort, nouns)
        for start, stop, text in source.shares():
            for pattern, trees in source.readings(start, stop):
                values, heads = tuple(x.value for x in trees), tuple(x.head for x in trees)
                found[pattern].append(Observation(values, text, example, heads))
    return found
