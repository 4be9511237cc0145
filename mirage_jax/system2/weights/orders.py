"""Rivals that apply the rules in another order.

Where two patterns claim one argument, their priorities decide that *contest*. The evidence lists
the contests whose outcome some pair needs. A rival reverses another contest, and keeps all those.
"""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from mirage_jax.errors import InputError
from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.parser import Level
from mirage_jax.system2.weights.outlines import Contest
from mirage_jax.system2.weights.quick import unlike_values

BITS = 1.5
"""What a rival pays for another order, and again for each group of like patterns that it parts."""

_BITS_TO_MOVE = 0.5  # For each further pattern that must move.

Levels = Mapping[Pattern, Level]


def leaders(hypothesis: Hypothesis) -> Levels:
    """The level of one pattern from each group that must share a priority."""
    return {x: level for x, level in hypothesis.levels.items() if hypothesis.ties(x)[0] == x}


def contests(hypothesis: Hypothesis) -> Iterator[Contest]:
    """Every contest that could arise."""
    lefts, rights = (
        [x for x in leaders(hypothesis) if any(y[end] is ARGUMENT for y in hypothesis.ties(x))]
        for end in (-1, 0)
    )
    return itertools.product(lefts, rights)


def left_wins(levels: Levels, contest: Contest) -> bool:
    (left, groups_right), (right, _) = levels[contest[0]], levels[contest[1]]
    return left > right or (left == right and not groups_right)


def reversed_by(old: Levels, new: Levels, some: Iterable[Contest]) -> list[Contest]:
    """Those of some contests that have another outcome under the new levels."""
    return [x for x in some if left_wins(old, x) != left_wins(new, x)]


def _moved_past(
    levels: Levels, contest: Contest, moving: set[Pattern], sign: int, is_tied: bool
) -> Levels:
    """Lifts some patterns just above a contest's winner, or with `sign` -1 lowers them.

    They keep their own order. With `is_tied`, the one that is in the contest only joins the other's
    level, which then groups in its favour.
    """
    left_won = left_wins(levels, contest)
    anchor, mover = contest[:: sign if left_won else -sign]
    priority = levels[anchor][0]
    room = min(
        (abs(x - priority) for x, _ in levels.values() if sign * (x - priority) > 0), default=1
    )
    order = sorted({levels[x][0] for x in moving}, reverse=sign < 0)
    places = {x: priority + sign * room * i / (len(order) + 1) for i, x in enumerate(order, 1)}
    new = {**levels, **{x: (places[levels[x][0]], levels[x][1]) for x in moving}}
    if is_tied or anchor == mover:
        shared = priority if is_tied else new[mover][0]
        level = (x for x in new if new[x][0] in (shared, new[mover][0]))
        new |= dict.fromkeys(level, (shared, left_won))
    return new


def reversals(
    levels: Levels,
    contest: Contest,
    decided: Collection[Contest] = (),
    alike: Sequence[Collection[Pattern]] = (),
) -> Iterator[Levels]:
    """Levels under which the loser of a contest wins it, and the decided ones end as before.

    The loser rises or the winner falls, alone or with the patterns that are like it. Whenever that
    upsets a decided contest, the other pattern of that one moves along.
    """
    for sign, is_tied, has_company in itertools.product((1, -1), (False, True), (True, False)):
        anchor, mover = contest[:: sign if left_wins(levels, contest) else -sign]
        like = {x for own in alike if mover in own for x in own if levels[x] == levels[mover]}
        if has_company and (not like or anchor in like):
            continue
        moving = like if has_company else {mover}
        while True:
            new = _moved_past(levels, contest, moving, sign, is_tied)
            if not (upset := reversed_by(levels, new, decided)):
                yield new
                break
            needed = {x[left_wins(levels, x) != (sign > 0)] for x in upset} - moving
            is_past = any(sign * (levels[x][0] - levels[anchor][0]) > 0 for x in needed)
            if not needed or anchor in needed or is_past:
                break
            moving = moving | needed


def likeliest_reversal(
    levels: Levels,
    contest: Contest,
    decided: Collection[Contest],
    alike: Sequence[Collection[Pattern]],
) -> tuple[float, Levels] | None:
    """The bits and the levels of the cheapest rival for a contest."""

    def bits(new: Levels) -> float:
        before, after = ([len({x[p] for p in own}) for own in alike] for x in (levels, new))
        parted = sum(x < y for x, y in zip(before, after, strict=True))
        moved = sum(new[x][0] != level[0] for x, level in levels.items())
        return BITS * (1 + parted) + _BITS_TO_MOVE * max(0, moved - 1)

    options = () if contest in decided else reversals(levels, contest, decided, alike)
    best = min(options, key=lambda x: (bits(x), len(x.items() - levels.items())), default=None)
    return (bits(best), best) if best else None


def with_sliced_rule_moved(
    chosen: Hypothesis, pattern: Pattern, contest: Contest, decided: Collection[Contest]
) -> Hypothesis | None:
    """The grammar in which a pattern has the other outcome of a contest, whatever else it upsets.

    That is no rival yet, but may be one with another template: `last $1` may drop the next word, or
    else bind loosely and keep the last.
    """
    others = [x for x in decided if chosen.ties(pattern)[0] not in x]
    levels = next(reversals(leaders(chosen), contest, others), None)
    return chosen.with_levels(levels) if levels else None


def commute(chosen: Hypothesis, contest: Contest) -> bool:
    """Whether two patterns give the same whichever goes first, as two concatenations do."""
    for left, right in itertools.product(*map(chosen.ties, contest)):
        if left[-1] is right[0] is ARGUMENT:
            first, second = chosen.cases[left], chosen.cases[right]
            values = unlike_values([3] * (first.arity + second.arity - 1))
            before, shared, after = (
                values[: first.arity - 1],
                values[first.arity - 1],
                values[first.arity :],
            )
            try:
                if any(
                    g(f(*before, shared), *after) != f(*before, g(shared, *after))
                    for f, g in itertools.product(first.functions, second.functions)
                ):
                    return False
            except (KeyError, InputError):  # A formula or glue needs real actions.
                return False
    return True
