"""The priorities next to a given assignment, and what an assignment decides."""

import itertools
from collections.abc import Iterator

from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import Edit

Contests = frozenset[tuple[str, str]]


def moves(hypothesis: Hypothesis) -> Iterator[Edit]:
    """Every move of one modifier, or of one whole level, to another place or grouping."""
    rules = hypothesis.rules
    levels = [
        [word for word in hypothesis.modifiers if rules[word].priority == level]
        for level in range(hypothesis.levels)
    ]
    groups = [[word] for word in hypothesis.modifiers] + [x for x in levels if len(x) > 1]
    for group, place in itertools.product(groups, range(-1, 2 * len(levels))):
        for right in (False, True) if place % 2 else (False,):
            yield {word: rules[word].on_level(place / 2, right) for word in group}


def left_wins(hypothesis: Hypothesis) -> Contests:
    """The pairs (left, right) of modifiers in which the left one gets an atom that both claim.

    Two assignments of priorities parse alike if they agree on this.
    """
    rules = [(word, hypothesis.rules[word]) for word in hypothesis.modifiers]
    return frozenset(
        (left, right)
        for (left, a), (right, b) in itertools.product(rules, rules)
        if a.after and b.before
        if (a.priority, not a.groups_right) > (b.priority, False)
    )
