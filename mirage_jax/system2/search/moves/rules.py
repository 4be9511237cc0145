"""The moves that remove and reorder rules."""

import collections
from collections.abc import Iterable

from mirage_jax.grammar.rules import ClassWord
from mirage_jax.grammar.templates import Slice, Template
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import Example, spread
from mirage_jax.system2.search.hypothesis import LOOSEST, Hypothesis
from mirage_jax.system2.search.moves.abstraction import placed
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.state import State


def remove(state: State, even_untried: bool = False) -> bool:
    """Removes the rules and cases that cost more than they explain.

    `walk twice -> W W` goes once there is `$1 twice -> $1 $1`. A rule stays while all examples with
    its words fail, since another rule may be all that they lack. A keyword class goes with its
    rules if its words can stand alone, as primitives do.
    """
    before, given = state.hypothesis, state.problem.given.classes
    trusted = () if even_untried else state.trusted
    for pattern in sorted(before.cases, key=len, reverse=True):
        using = state.using(pattern, state.hypothesis)
        is_tried = even_untried or any(state.losses[x] < tuning.MISS for x in using)
        if not is_tried or any(x in trusted for x in pattern):
            continue
        if state.offer(state.hypothesis.with_rules((), [pattern]).without_idle_classes(given)):
            continue
        for rule in before.cases[pattern].rules:
            others = [x for x in state.hypothesis.cases[pattern].rules if x != rule]
            if others and any(x.word_class for x in rule.conditions):
                state.offer(state.hypothesis.with_rules(others).without_idle_classes(given))
    for name in (x for x in before.keywords if (ClassWord(x),) in state.hypothesis.cases):
        old = state.hypothesis
        new = old.with_rules((), [x for x in old.cases if ClassWord(name) in x])
        state.offer(new.with_class(name, old.classes[name], False).without_idle_classes(given))
    return state.hypothesis is not before


def without_stored(old: Hypothesis, examples: Iterable[Example], problem: Problem) -> Hypothesis:
    """Drops each long phrase that is the whole command of one of these examples and in no other."""
    phrases = {x.command for x in examples if len(x.command) > tuning.SHORT_PHRASE}
    if not (phrases := (phrases & old.cases.keys()) - problem.given.cases.keys()):
        return old
    uses = collections.Counter(x for e in problem.examples for x in old.program(e.command) or ())
    return old.with_rules((), [phrase for phrase in phrases if uses[phrase] == 1])


def reorder(state: State) -> bool:
    """Moves a pattern to another priority, turns a level's grouping round, or changes a head.

    If `a and b twice` comes out as `A B A B` and should be `A B B`, `twice` moves above `and`.
    A slice may only make up for a wrong priority, so each rule is also tried without its slices.
    """
    before = state.hypothesis
    known = [x for x in state.wrong if all(map(before.knows, x.command))]
    for pattern in {
        before.ties(x)[0]: None for x, level in before.levels.items() if level[0] != LOOSEST
    }:
        old, using = state.hypothesis, state.using(pattern, state.hypothesis)
        for tied in old.ties(pattern):
            using |= state.using(tied, old)
        sources = spread([x for x in known if x in using][: tuning.SOURCES], 3)
        priority, groups_right = level = old.levels[pattern]
        turned = {x: (priority, not groups_right) for x, y in old.levels.items() if y == level}
        moves = (
            [turned, *({pattern: x} for x in old.places()[::-1] if x != level)] if sources else []
        )
        rivals = [old.with_levels(move) for move in moves]
        rivals += [x for rival in rivals for x in rival.with_other_heads(pattern)]
        rivals = [x for x in rivals if any(state.loss(x, y) < tuning.MISS for y in sources)]
        if rivals:
            state.offer(state.likeliest(rivals, sources))
    for rule in (x for x in before.rules if x.template.has_slices and not x.conditions):
        whole = Template(x.argument if isinstance(x, Slice) else x for x in rule.template)
        using = state.using(rule.pattern, before)
        sources = spread([x for x in state.examples if x in using][::-1], tuning.CANDIDATES)
        new = state.hypothesis.with_rules([rule._replace(template=whole)])
        state.offer(placed(state, new, rule.pattern, sources))
    for pattern in before.cases if known else ():
        any(map(state.offer, state.hypothesis.with_other_heads(pattern)))
    return state.hypothesis is not before
