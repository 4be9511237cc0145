"""The edits that put a rule into a hypothesis, or move one, and leave it a grammar."""

from collections.abc import Iterator

from mirage_jax.grammar.schemas import INNER, JOIN
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import SECOND_ROLE, Edit, Pattern, Rule


def _sides(pattern: Pattern) -> dict[tuple[str, bool], tuple[int, int]]:
    """The sides of each keyword, by its phrase and by whether it takes something before it."""
    inner = [INNER] * (len(pattern.keywords) - 1)
    sides = zip([pattern.before, *inner], [*inner, pattern.after], strict=True)
    return {(x, side[0] != 0): side for x, side in zip(pattern.keywords, sides, strict=True)}


def displaced(hypothesis: Hypothesis, pattern: Pattern) -> list[str]:
    """The rules that cannot stay beside a new one for this pattern."""
    own, words = _sides(pattern), set(pattern.name.split())

    def clashes(other: Pattern) -> bool:
        sides = _sides(other).items()
        return other == pattern or any(own.get(key, side) != side for key, side in sides)

    names = [x for x in hypothesis.rules if not words.isdisjoint(x.split()) or x == pattern.name]
    found = [name for name in names if clashes(hypothesis.pattern(name))]
    is_wide = max(pattern.before, pattern.after) > 1
    return found + [JOIN] * (is_wide and JOIN in hypothesis.rules)


def with_ties(hypothesis: Hypothesis, edit: Edit) -> Edit:
    """Adds the schemas that must move too, since they share a keyword with an outer argument."""

    def shared(name: str, rule: Rule) -> set[tuple[str, bool]]:
        sides = _sides(Pattern.of(name, rule)).items()
        return {key for key, side in sides if min(side) == INNER and max(side) > 0}

    moved = [(name, rule) for name, rule in edit.items() if rule and shared(name, rule)]
    tied = dict(edit)
    for name, rule in moved:
        for other in hypothesis.modifiers:
            old = hypothesis.rules[other]
            if other not in tied and shared(name, rule) & shared(other, old):
                tied[other] = new = old.on_level(rule.priority, rule.groups_right)
                moved.append((other, new))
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
