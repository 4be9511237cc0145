"""Finds every order of firing that takes a command to its observed output, without priorities."""

import contextlib
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.rules import ARGUMENT, Rule, layout
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.effort import Effort, SpentError
from mirage_jax.system2.search.examples import Alphabet

LITERAL_COST = 3  # In a template, against 1 for an argument.

_MOST_PER_SPAN = 200
_LONGEST_TEMPLATE = 32


class Unknowns(NamedTuple):
    """The rules that a derivation may make up. By default there are none.

    Attributes:
      modifiers: the words or phrases that may get a rule, if they have none.
      most: how many of them may get one.
      widest: the most arguments on a side of such a rule.
    """

    modifiers: Collection[str] = ()
    most: int = 0
    widest: int = 1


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


def _segmented(text: str, arguments: Sequence[str], alphabet: Alphabet) -> Template:
    """The cheapest template that gives `text`."""
    best: list[tuple[int, tuple[Part, ...]]] = [(0, ())] * (len(text) + 1)
    for at in reversed(range(len(text))):
        cost, rest = best[at + 1]
        best[at] = cost + LITERAL_COST, (alphabet.actions[text[at]], *rest)
        for i, argument in enumerate(arguments):
            if argument and text.startswith(argument, at):
                cost, rest = best[at + len(argument)]
                best[at] = min(best[at], (cost + 1, (i, *rest)), key=lambda option: option[0])
    return Template(best[0][1])


def derivations(
    words: Sequence[str],
    target: str,
    primitives: Mapping[str, str],
    rules: Mapping[str, Rule],
    alphabet: Alphabet,
    unknowns: Unknowns,
    effort: Effort,
) -> list[Derivation]:
    """A chart parse in which every part's output must occur in the target.

    `primitives` gives the outputs of words, in `alphabet`. Making up rules is how a composition is
    factored: each factor's output is a piece of the target. With no effort left, none is found.
    """

    def shapes(word: str) -> list[tuple[int, int]]:
        if word in rules:
            return [layout(rules[word].pattern)[1:]]
        sides = range(unknowns.widest + 1 if word in unknowns.modifiers else 0)
        # A grammar tells a modifier from a primitive of the same word by what stands before it.
        return [(a, b) for a in sides for b in sides if a or (b and word not in primitives)]

    def arguments(start: int, stop: int, count: int) -> Iterator[tuple[Derivation, ...]]:
        if count == 0 and start == stop:
            yield ()
        for cut in range(start + 1, stop + 1) if count > 1 else [stop] * (count * (start < stop)):
            for rest in arguments(cut, stop, count - 1):
                yield from ((first, *rest) for first in span(start, cut))

    def results(
        word: str, shape: tuple[int, int], parts: Sequence[Derivation]
    ) -> Iterator[Derivation]:
        effort.count(2)
        values = [part.value for part in parts]
        firings = sum((part.firings for part in parts), ())
        firings += ((1 + max((step for step, _ in firings), default=0), word),)
        proposed = {entry for part in parts for entry in part.invented}
        invented = dict(sorted(proposed, key=lambda entry: entry[0]))
        if len(invented) < len(proposed) or len(invented) > unknowns.most:
            return
        if rule := rules.get(word) or invented.get(word):
            if layout(rule.pattern)[1:] != shape:
                return
            value = "".join(rule.template.evaluate(values, alphabet.__getitem__))
            if value in target:
                yield Derivation(value, firings, tuple(invented.items()))
        elif len(invented) < unknowns.most:
            pattern = (*[ARGUMENT] * shape[0], *word.split(), *[ARGUMENT] * shape[1])
            for piece in pieces:
                effort.count(2 + len(piece) / 2)
                template = _segmented(piece, values, alphabet)
                if len(template) <= _LONGEST_TEMPLATE and len({*template.arguments}) == len(parts):
                    new = word, Rule(pattern, template)
                    yield Derivation(piece, firings, (*invented.items(), new))

    def options(start: int, stop: int) -> Iterator[Derivation]:
        for at in range(start, stop):
            for shape in shapes(words[at]):
                sides = arguments(start, at, shape[0]), arguments(at + 1, stop, shape[1])
                for before, after in itertools.product(*sides):
                    yield from results(words[at], shape, before + after)
            if at > start and (JOIN in rules or JOIN in unknowns.modifiers):
                for parts in itertools.product(span(start, at), span(at, stop)):
                    yield from results(JOIN, (1, 1), parts)

    @functools.cache
    def span(start: int, stop: int) -> list[Derivation]:
        if stop - start == 1:
            return [Derivation(primitives[words[start]])] if words[start] in primitives else []
        effort.count(stop - start)
        found = options(start, stop)
        if stop - start == len(words):
            found = (derivation for derivation in found if derivation.value == target)
        return list(itertools.islice(found, _MOST_PER_SPAN))

    cuts = itertools.combinations(range(len(target) + 1), 2) if unknowns.most else ()
    pieces = sorted({target[i:j] for i, j in cuts}, key=lambda piece: (len(piece), piece))
    with contextlib.suppress(SpentError):
        return [derivation for derivation in span(0, len(words)) if derivation.value == target]
    return []
