"""Settles the priorities that the pairs leave open, as the paper does: by a topological sort."""

import collections
import functools
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.grammar.rules import ARGUMENT, Item, Pattern, Rule
from mirage_jax.grammar.templates import Slice, Template
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search import templates, tuning
from mirage_jax.system2.search.hypothesis import LOOSEST, Hypothesis
from mirage_jax.system2.search.parser import Level
from mirage_jax.system2.search.state import State
from mirage_jax.system2.syntax.classes import find_classes


def _around(state: State) -> dict[Pattern, set[Pattern]]:
    """For each open pattern, those that some parse has around it, however far out, and itself."""
    hypothesis = state.hypothesis
    around = {pattern: set(hypothesis.ties(pattern)) for pattern in hypothesis.levels}
    wrong = set(state.wrong)
    trees = (x for e in state.examples if e not in wrong for x in hypothesis.trees(e.command))
    for node in (node for tree in trees for node in tree.walk()):
        if node.rule and (outer := node.rule.pattern) in around:
            for end in (end for end in (0, -1) if outer[end] is ARGUMENT):
                if (inner := node.children[end].rule) and inner.pattern in around:
                    around[inner.pattern].add(outer)
    for middle, further in around.items():
        for own in around.values():
            own |= further if middle in own else set()
    return around


def _by_nesting(state: State) -> Iterator[Hypothesis]:
    """Each pattern as loose as its nesting allows: first with few levels, and then with more."""
    old, around = state.hypothesis, _around(state)

    @functools.cache
    def depth(pattern: Pattern) -> int:
        outside = [x for x in around[pattern] if pattern not in around[x]]
        return 1 + max(map(depth, outside), default=0)

    def rank(pattern: Pattern) -> int:
        peers = {old.levels[x] for x in around[pattern] if pattern in around[x]}
        return sorted(peers).index(old.levels[pattern])

    for finer in (rank, old.levels.__getitem__):
        levels = collections.defaultdict(list)
        for pattern in around:
            levels[depth(pattern), finer(pattern)].append(pattern)
        new: dict[Pattern, Level] = {}
        for priority, (_, own) in enumerate(sorted(levels.items())):
            new |= dict.fromkeys(own, (priority, any(old.levels[x][1] for x in own)))
        yield old.with_levels(new)


def _with_level_merged(old: Hypothesis, tighter: Level) -> Iterator[Hypothesis]:
    """A level joins a looser one that has a rule with the same template, or else the next one.

    On the way to a like rule, it may take along one of the patterns that it passes.
    """
    levels = [(old.levels[x.pattern], x.template) for x in old.rules if x.pattern in old.levels]
    templates = {template for level, template in levels if level == tighter}
    alike = [level for level, x in levels if x in templates and LOOSEST < level[0] < tighter[0]]
    for looser in dict.fromkeys([*alike, max(level for level, _ in levels if level < tighter)]):
        own = [pattern for pattern, level in old.levels.items() if level in (looser, tighter)]
        for groups_right in sorted({False, looser[1], tighter[1]}):
            yield old.with_levels(dict.fromkeys(own, (looser[0], groups_right)))
        for passed in (x for x, level in old.levels.items() if looser < level < tighter):
            yield old.with_levels(dict.fromkeys([*own, passed], looser))


def like_patterns(hypothesis: Hypothesis, commands: Sequence[Words]) -> list[list[Pattern]]:
    """The groups of patterns that differ only by words with like neighbours in some commands.

    A few commands do not show which words are alike.
    """
    classes = find_classes(commands) if len(commands) >= tuning.FEW_PAIRS else ()
    names: dict[Item, str] = {word: words[0] for words in classes for word in words}
    alike = collections.defaultdict(list)
    for pattern in (x for x, level in hypothesis.levels.items() if level[0] != LOOSEST):
        alike[tuple(map(names.get, pattern, pattern))].append(pattern)
    return [own for own in alike.values() if own[1:]]


def _with_like_keywords(state: State) -> Iterator[dict[Pattern, Level]]:
    """Moves that give like patterns one level.

    If no pair shows where `thrice` belongs, it goes where `twice` is.
    """
    old = state.hypothesis
    for own in like_patterns(old, [x.command for x in state.problem.checked]):
        for level in sorted({old.levels[x] for x in own}):
            if len({state.hypothesis.levels[x] for x in own}) > 1:
                yield dict.fromkeys(own, level)


def _groups_right(hypothesis: Hypothesis, patterns: Iterable[Pattern]) -> bool:
    """Whether some infixes repeat a part of their right argument, and none of their left.

    Such a rule hands that part on, so in a chain it must get the result of its right neighbour.
    """
    own = (x for p in patterns if p[0] is p[-1] for x in hypothesis.cases[p].rules)
    cut = {
        x.argument > 0 for rule in own for x in rule.template.slices if x.argument in rule.template
    }
    return cut == {True}


def _from_the_near_end(rule: Rule) -> Iterator[Template]:
    """The template with one slice counted from the side on which its whole argument stands."""
    parts = rule.template
    for at, part in enumerate(parts):
        if isinstance(part, Slice) and part.argument in parts and not part.step:
            is_after = parts.index(part.argument) < at
            for start, stop, step in templates.SLICES:
                is_near = (start or 0) < 0 if is_after else (stop or 0) > 0 <= (start or 0)
                if is_near and not step:
                    yield Template(
                        [*parts[:at], Slice(part.argument, start, stop), *parts[at + 1 :]]
                    )


def nearest(state: State) -> bool:
    """Lets a rule that repeats a part of an argument take the nearest part, if the pairs allow it.

    With one clause before it, `it` may repeat the second action or the last but one. Only the
    latter is right after two clauses.
    """
    before = state.hypothesis
    for rule in (x for x in before.rules if not before.cases[x.pattern].tests):
        for template in _from_the_near_end(rule):
            new = state.hypothesis.with_rules([rule._replace(template=template)])
            if template == rule.template or state.offer(new, allowance=1):
                break
    return state.hypothesis is not before


def settle(state: State) -> bool:
    """Chooses among the orders of priorities that explain the pairs equally well.

    A pattern that is seen inside another, and never around it, binds tighter. Ties group left.
    With `on` and `ate` tied, `emma ate cake on plate` may fit, yet `emma on chair ate` would fail.
    """

    def offer(new: Hypothesis) -> bool:
        trial = state.trial(new, allowance=state.size)
        if trial and sum((x - state.losses[e]) * e.weight for e, x in trial.losses.items()) <= 0:
            state.take(trial)
            return True
        return False

    before = state.hypothesis
    for rule in before.rules:  # A rule that does nothing says nothing about what is inside it.
        if rule.template == (0,) and before.levels.get(rule.pattern, (LOOSEST,))[0] != LOOSEST:
            offer(state.hypothesis.with_levels({rule.pattern: state.hypothesis.places()[-2]}))
    for levels in _with_like_keywords(state):
        offer(state.hypothesis.with_levels(levels))
    for tighter in sorted({x for x in state.hypothesis.levels.values() if x[0] != LOOSEST})[1:]:
        old = state.hypothesis
        any(map(offer, _with_level_merged(old, tighter)))
    any(map(offer, _by_nesting(state)))
    for level in sorted(set(state.hypothesis.levels.values())):
        own = [pattern for pattern, x in state.hypothesis.levels.items() if x == level]
        if (groups_right := _groups_right(state.hypothesis, own)) != level[1]:
            offer(state.hypothesis.with_levels(dict.fromkeys(own, (level[0], groups_right))))
    return state.hypothesis is not before
