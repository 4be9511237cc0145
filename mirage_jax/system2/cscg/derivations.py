"""Finds every order of firing that takes a command to its observed output, without priorities."""

import functools
import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Template
from mirage_jax.system2 import template_search
from mirage_jax.system2.examples import Alphabet
from mirage_jax.system2.rules import Rule

_MOST_PER_SPAN = 200


class Leaf(NamedTuple):
    """An atom of a command: its output, in an `Alphabet`."""

    value: str


class Derivation(NamedTuple):
    """A way to reduce a span to one atom.

    Attributes:
      value: the output.
      firings: (step, modifier) of each schema, where a schema fires as soon as its arguments exist.
      invented: the rules that had to be made up for it.
    """

    value: str
    firings: tuple[tuple[int, str], ...] = ()
    invented: tuple[tuple[str, Rule], ...] = ()


def derivations(
    items: Sequence[Leaf | str],
    target: str,
    rules: Mapping[str, Rule],
    alphabet: Alphabet,
    inventions: int = 0,
    widest: int = 1,
) -> list[Derivation]:
    """A chart parse in which every part's output must occur in the target.

    Up to `inventions` modifiers without a rule may get one, with up to `widest` arguments on a
    side. That is how a composition is factored: each factor's output is a piece of the target.
    """
    rng = random.Random(0)
    shapes = [(a, b) for a in range(widest + 1) for b in range(widest + 1) if a + b]

    def arguments(start: int, stop: int, count: int) -> Iterator[tuple[Derivation, ...]]:
        if count == 0 and start == stop:
            yield ()
        for cut in range(start + 1, stop + 1) if count > 1 else [stop] * (count * (start < stop)):
            for rest in arguments(cut, stop, count - 1):
                yield from ((first, *rest) for first in span(start, cut))

    def results(
        word: str, shape: tuple[int, int], parts: Sequence[Derivation]
    ) -> Iterator[Derivation]:
        values = [part.value for part in parts]
        firings = sum((part.firings for part in parts), ())
        firings += ((1 + max((step for step, _ in firings), default=0), word),)
        proposed = {entry for part in parts for entry in part.invented}
        invented = dict(sorted(proposed, key=lambda entry: entry[0]))
        if len(invented) < len(proposed) or len(invented) > inventions:
            return
        if rule := rules.get(word) or invented.get(word):
            if (rule.before, rule.after) != shape:
                return
            value = "".join(Template(rule.template).evaluate(values, alphabet.__getitem__))
            if value in target:
                yield Derivation(value, firings, tuple(invented.items()))
        elif len(invented) < inventions:
            for piece in pieces:
                template = template_search.segment(piece, values, alphabet, rng)
                if template and set(template) >= set(range(len(parts))):
                    yield Derivation(
                        piece, firings, (*invented.items(), (word, Rule(template, *shape)))
                    )

    def options(start: int, stop: int) -> Iterator[Derivation]:
        for at in range(start, stop):
            if isinstance(word := items[at], str):
                for shape in [(rules[word].before, rules[word].after)] if word in rules else shapes:
                    sides = arguments(start, at, shape[0]), arguments(at + 1, stop, shape[1])
                    for before, after in itertools.product(*sides):
                        yield from results(word, shape, before + after)
            if at > start and (JOIN in rules or widest == 1):
                for parts in itertools.product(span(start, at), span(at, stop)):
                    yield from results(JOIN, (1, 1), parts)

    @functools.cache
    def span(start: int, stop: int) -> list[Derivation]:
        if stop - start == 1:
            return [Derivation(leaf.value)] if isinstance(leaf := items[start], Leaf) else []
        found = options(start, stop)
        if stop - start == len(items):
            found = (derivation for derivation in found if derivation.value == target)
        return list(itertools.islice(found, _MOST_PER_SPAN))

    cuts = itertools.combinations(range(len(target) + 1), 2) if inventions else ()
    pieces = sorted({target[i:j] for i, j in cuts}, key=lambda piece: (len(piece), piece))
    return [derivation for derivation in span(0, len(items)) if derivation.value == target]
