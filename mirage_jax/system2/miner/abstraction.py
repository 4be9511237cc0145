"""Reads candidate rules off the examples that a hypothesis fails on.

A hole takes the place of a span, and the known rules around it show which share of the output is
the span's. Inside the span, variables take the place of what the hypothesis already runs, and the
other words are the keywords. That gives the paper's three edits: with no variable a rule replaces
a span, with one it wraps a span, and with more it splices spans.
"""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2 import template_search
from mirage_jax.system2.examples import HOLE, HOLE_VALUE, Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.miner.templates import Observation, fitting_templates
from mirage_jax.system2.rules import Parts, Pattern
from mirage_jax.system2.sizes import rule_size

_LONGEST_SOURCE = 24  # The most phrases in a command that rules are read off.
_KNOWN_IN_KEYWORDS = 3  # Phrases that already have a meaning, and are given another.
_MOST_PER_SPAN = 60
_LONGEST_JOIN = 4  # In phrases. A longer span has many ways to be misread as two.
_WORK_PER_READING = 15

_Reading = tuple[tuple[str | None, ...], tuple[str, ...]]
"""A span as a pattern's items, and the values of its arguments."""


class Candidate(NamedTuple):
    """A rule that still lacks its priority, and the examples that it was seen to fit."""

    pattern: Pattern
    template: Parts
    sources: tuple[Example, ...]

    @property
    def size(self) -> float:
        return rule_size(self.pattern.name, self.pattern.rule(self.template))


class _Source:
    """One example in phrases, and what a hypothesis makes of its spans."""

    def __init__(self, hypothesis: Hypothesis, example: Example, effort: Effort) -> None:
        self.hypothesis, self.example, self.effort = hypothesis, example, effort
        self.phrases = hypothesis.read(example).command
        self.unknown = [i for i, x in enumerate(self.phrases) if x not in hypothesis.values]
        self._values: dict[tuple[int, int], str | None] = {}

    def _run(self, phrases: tuple[str, ...]) -> str | None:
        probe = Example(phrases)
        self.effort.count_runs([probe] * 2)
        output, values = self.hypothesis.run_phrases(probe, self.example.longest_part)
        return output if values == 1 else None

    def value(self, start: int, stop: int) -> str | None:
        """The output of a span, if it runs as one value."""
        if (start, stop) not in self._values:
            self._values[start, stop] = self._run(self.phrases[start:stop])
        return self._values[start, stop]

    def shares(self) -> Iterator[tuple[int, int, str]]:
        """Each span around which the known rules give the rest of the target, with its share."""
        phrases, target = self.phrases, self.example.target
        for start in range(min(self.unknown, default=len(phrases) - 1) + 1):
            for stop in range(max(self.unknown, default=start) + 1, len(phrases) + 1):
                output = self._run((*phrases[:start], HOLE, *phrases[stop:])) or ""
                framed = output.replace(HOLE_VALUE, template_search.HOLE)
                if len(framed) < len(output):
                    text = template_search.filling(framed, target)
                    if text is not None and output.replace(HOLE_VALUE, text) == target:
                        yield start, stop, text

    def _arguments(self, start: int, stop: int, may_be_two: bool) -> Iterator[tuple[str, ...]]:
        """The ways to read a span as no argument, as one, or as two."""
        if start == stop:
            yield ()
        elif (value := self.value(start, stop)) is not None:
            yield (value,)
        elif may_be_two and JOIN not in self.hypothesis.rules:
            yield from self.halves(start, stop)

    def halves(self, start: int, stop: int) -> Iterator[tuple[str, str]]:
        """The ways to read a span as two arguments."""
        for middle in range(start + 1, stop):
            first = self.value(start, middle)
            if first is not None and (second := self.value(middle, stop)) is not None:
                yield first, second

    def readings(self, start: int, stop: int, known: int, keywords: int = 0) -> Iterator[_Reading]:
        """The ways to read a span as a pattern's items and arguments.

        `known` more phrases that have a meaning may be taken, and `keywords` are behind it.
        """
        unknown = next((i for i in self.unknown if start <= i < stop), None)
        if unknown is None:
            for arguments in self._arguments(start, stop, may_be_two=True):
                yield (None,) * len(arguments), arguments
        for at in reversed(range(start, stop if unknown is None else unknown + 1)):
            left, count = known - (at != unknown), keywords + (at > start or not keywords)
            if left < 0 or count > limits.MAX_KEYWORDS:
                continue
            for arguments in self._arguments(start, at, may_be_two=not keywords):
                for items, later in self.readings(at + 1, stop, left, count):
                    yield (*[None] * len(arguments), self.phrases[at], *items), arguments + later

    def short_readings(self, start: int, stop: int) -> list[_Reading]:
        """The readings of a span with as many known phrases as keeps them few, and as a join."""
        kept: list[_Reading] = []
        for known in range(_KNOWN_IN_KEYWORDS + 1):
            found = list(itertools.islice(self.readings(start, stop, known), _MOST_PER_SPAN + 1))
            self.effort.count(_WORK_PER_READING * len(found))
            if len(found) > _MOST_PER_SPAN:
                break
            kept = found
        if JOIN in self.hypothesis.rules and not self.unknown and stop - start <= _LONGEST_JOIN:
            kept += [((None, None), halves) for halves in self.halves(start, stop)]
        return kept


def _observe(
    hypothesis: Hypothesis, examples: Sequence[Example], effort: Effort, nested: bool
) -> dict[Pattern, list[Observation]]:
    found = collections.defaultdict(list)
    for example in examples:
        source = _Source(hypothesis, example, effort)
        if len(source.phrases) > _LONGEST_SOURCE or effort.spent():
            continue
        for start, stop, text in source.shares():
            if source.value(start, stop) == text and stop - start == 1:
                continue
            for items, arguments in source.short_readings(start, stop):
                may_wrap = nested or stop - start == len(source.phrases)
                if (may_wrap or not arguments) and (pattern := Pattern.from_items(items)):
                    found[pattern].append(Observation(arguments, text, example))
    return found


def candidates(
    hypothesis: Hypothesis,
    examples: Sequence[Example],
    effort: Effort,
    patterns: int,
    nested: bool = True,
) -> list[Candidate]:
    """Rules that could each repair some of the examples, for the most often seen `patterns`.

    Unless `nested`, a schema is read only off a whole command.
    """

    def promise(item: tuple[Pattern, list[Observation]]) -> tuple[int, int]:
        return -len({x.source for x in item[1]}), len(item[0].name.split())

    seen = sorted(_observe(hypothesis, examples, effort, nested).items(), key=promise)
    found = []
    for pattern, observations in seen[:patterns]:
        templates = fitting_templates(observations, hypothesis.alphabet, effort)
        found += [Candidate(pattern, *fit) for fit in templates.items()]
    return found
