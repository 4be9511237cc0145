"""The edits that put a rule into a hypothesis, or move one, and leave it a grammar."""

import functools
from collections.abc import Iterable, Iterator

from mirage_jax.grammar.schemas import JOIN, Keyword, followers, make_keywords
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import SECOND_ROLE, Edit, Pattern


@functools.lru_cache(maxsize=2**14)
def _keywords(pattern: Pattern) -> dict[tuple[str, bool], Keyword]:
    """A pattern's keywords, by their phrase and by whether they take something before them."""
    return {(x.modifier, x.before != 0): x for x in make_keywords(*pattern)}


def displaced(hypothesis: Hypothesis, pattern: Pattern) -> list[str]:
    """The rules that cannot stay beside a new one for this pattern."""
    own, words = _keywords(pattern), set(pattern.name.split())

    def clashes(other: Pattern) -> bool:
        return other == pattern or any(own.get(key, x) != x for key, x in _keywords(other).items())

    names = [x for x in hypothesis.rules if not words.isdisjoint(x.split()) or x == pattern.name]
    found = [name for name in names if clashes(hypothesis.pattern(name))]
    is_wide = max(pattern.before, pattern.after) > 1
    return found + [JOIN] * (is_wide and JOIN in hypothesis.rules)


def with_ties(hypothesis: Hypothesis, edit: Edit) -> Edit:
    """Adds the schemas that must move too, since they share a keyword with an outer argument."""
    moved = {name: rule for name, rule in edit.items() if rule}

    def keywords(name: str) -> Iterable[Keyword]:
        return _keywords(Pattern.of(name, moved.get(name) or hypothesis.rules[name])).values()

    others = (name for name in hypothesis.modifiers if name not in edit)
    tied = dict(edit)
    for name, leader in followers(moved, others, keywords).items():
        rule = moved[leader]
        tied[name] = hypothesis.rules[name].on_level(rule.priority, rule.groups_right)
    return tied


def adding(hypothesis: Hypothesis, pattern: Pattern) -> tuple[str, Edit]:
    """A free name for a pattern's rule, and the edit that makes room for it."""
    room = dict.fromkeys(displaced(hypothesis, pattern))
    taken = pattern.name in hypothesis.rules and pattern.name not in room
    return pattern.name + SECOND_ROLE * taken, room


def on_every_level(hypothesis: Hypothesis, edit: Edit) -> Iterator[Edit]:
    """An edit with its schemas on each level, tightest first, and then on each new level."""
    open_rules = {name: rule for name, rule in edit.items() if rule and rule.arity}
    if not open_rules:
        yield edit
        return
    rules = map(hypothesis.rules.__getitem__, hypothesis.modifiers)
    places = sorted({(rule.priority, rule.groups_right) for rule in rules}, reverse=True)
    gaps = [level - 1 / 2 for level in range(len(places), -1, -1)]
    places += [(gap, False) for gap in gaps]
    if any(rule.before and rule.after for rule in open_rules.values()):
        places += [(gap, True) for gap in gaps]
    for place in places:
        moved = {name: rule.on_level(*place) for name, rule in open_rules.items()}
        yield with_ties(hypothesis, {**edit, **moved})
