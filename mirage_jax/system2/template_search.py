"""Reads a word's rule off a target: cut out the word's share, and write it in its arguments."""

import random
from collections.abc import Sequence

from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import Parts

HOLE = "?"
MAX_TEMPLATE = 32
LITERAL_COST = 3  # In a template, against 1 for an argument.

_TIE_BREAK = 0.01


def frame(
    hypothesis: Hypothesis, example: Example, word: str, rng: random.Random
) -> tuple[str, Sequence[str]] | None:
    """An example's output with `HOLE` for a word's share, and the word's arguments there.

    A modifier that is used several times leaves a hole for one use. Returns None if the word
    contributes nothing.
    """
    operations, roots, _ = hypothesis.program(example)
    words = example.phrases
    values = list(example.lookup(hypothesis.values))
    chosen, found = -1, ()
    if arity := hypothesis.rules[word].arity:
        uses = [i for i, (_, keywords, _) in enumerate(operations) if keywords(words) == word]
        if not uses:
            return None
        chosen = rng.choice(uses)
    else:
        values[: len(words)] = [
            HOLE if w == word else v for w, v in zip(words, values, strict=False)
        ]
    for i, (_, keywords, arguments) in enumerate(operations):
        if i == chosen:
            found = arguments(values)[:arity]
        values.append(
            HOLE if i == chosen else hypothesis.functions[keywords(words)](*arguments(values))
        )
        if len(values[-1]) > example.longest_part:
            return None
    output = "".join(roots(values))
    return (output, found) if HOLE in output else None


def filling(framed: str, target: str) -> str | None:
    """The part of the target that the holes must hold, if the rest has the right length."""
    holes, start = framed.count(HOLE), framed.index(HOLE)
    size, remainder = divmod(len(target) - len(framed) + holes, holes)
    return None if size < 0 or remainder else target[start : start + size]


def segment(
    text: str, arguments: Sequence[str], alphabet: Alphabet, rng: random.Random
) -> Parts | None:
    """The cheapest template that gives `text`. Chance decides between equal arguments."""
    if len(text) > MAX_TEMPLATE * max(map(len, arguments), default=1) + MAX_TEMPLATE:
        return None
    best: list[tuple[float, Parts]] = [(0, ())] * (len(text) + 1)
    for start in reversed(range(len(text))):
        cost, rest = best[start + 1]
        options: list[tuple[float, int | str, Parts]]
        options = [(cost + LITERAL_COST, alphabet.actions[text[start]], rest)]
        for i, argument in enumerate(arguments):
            if argument and text.startswith(argument, start):
                cost, rest = best[start + len(argument)]
                options.append((cost + 1 + _TIE_BREAK * rng.random(), i, rest))
        cost, part, rest = min(options, key=lambda option: option[0])
        best[start] = cost, (part, *rest[:MAX_TEMPLATE])
    return best[0][1] if len(best[0][1]) <= MAX_TEMPLATE else None


def follow(target: str, start: int, arguments: Sequence[str], rng: random.Random) -> Parts:
    """The arguments that follow one another in a target from `start`, for as long as they do."""
    template: list[int] = []
    while len(template) < MAX_TEMPLATE:
        matches = [i for i, x in enumerate(arguments) if x and target.startswith(x, start)]
        if not matches:
            break
        template.append(rng.choice(matches))
        start += len(arguments[template[-1]])
    return tuple(template)
