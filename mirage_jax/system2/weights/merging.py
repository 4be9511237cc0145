"""The evidence of a revised grammar: that of the old one, and what the new pairs add to it."""

import collections
import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import rules
from mirage_jax.grammar.evidence import CarriedEvidence
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.weights import facts
from mirage_jax.system2.weights.facts import Fact
from mirage_jax.system2.weights.quick import QuickGrammar, name
from mirage_jax.system2.weights.survey import survey


def _contents(quick: QuickGrammar) -> dict[str, object]:
    """What each rule and word gives, and each word's classes, by their names."""
    own = quick.hypothesis
    words = {
        name(word): (quick.alphabet.decode(x), {c for c, y in own.classes.items() if word in y})
        for word, x in own.words.items()
        if not word.isspace()
    }
    return words | {key: rule.template for key, rule in quick.rules.items()}


def _taken_at_its_word(quick: QuickGrammar) -> Iterator[Fact]:
    """The facts by which a written grammar leaves no order and no class open."""
    own = quick.hypothesis
    patterns = tuple(map(rules.pattern_text, own.levels))
    yield from (facts.Decided(left, patterns) for left in patterns)
    words = tuple(sorted(word for word in own.words if not word.isspace()))
    yield from (facts.Tested(word_class, words) for word_class in own.classes)


def _both(before: Sequence[Any], now: Sequence[Any]) -> Iterator[Fact]:
    """What two sets of pairs together say about a rule that has not changed."""
    match before[:1] or now[:1]:
        case [facts.Shown(rule, _)] if before and now:
            yield facts.Shown(rule, before[0].pairs + now[0].pairs)
        case [facts.Never(rule, had)] if before and now:
            yield facts.Never(rule, tuple(x for x in had if x in now[0].had))
        case [facts.Rival()] if before:
            still = {text for fact in now for text in fact.templates}
            own = (
                x._replace(templates=tuple(y for y in x.templates if y in still)) for x in before
            )
            yield from (fact for fact in own if fact.templates)
        case [facts.Inside(pattern, _, _)]:
            is_outermost = not (before and now) or before[0].outermost or now[0].outermost
            around = {x for fact in (*before, *now) for x in fact.patterns}
            yield facts.Inside(pattern, is_outermost, tuple(sorted(around)))
        case [facts.Blamed() as fact]:
            yield fact
        case [facts.Moved()]:
            yield from before


def _merged(old: Grammar, new: Grammar, pairs: Sequence[Pair]) -> Iterator[Fact]:
    earlier, later = QuickGrammar(old), QuickGrammar(new)
    was, contents = _contents(earlier), _contents(later)
    patterns = set(map(rules.pattern_text, later.hypothesis.cases))
    kept = {key for key, own in contents.items() if was.get(key) == own}
    kept |= (patterns - contents.keys()) & set(map(rules.pattern_text, earlier.hypothesis.cases))
    lines = old.evidence.lines if old.evidence else ()
    before = list(map(facts.from_line, lines) if old.evidence else _taken_at_its_word(earlier))
    changed = {word for key in was.keys() - kept for word in key.split() if word[0] != "$"}
    about: dict[object, tuple[list[Fact], list[Fact]]] = collections.defaultdict(lambda: ([], []))
    for is_new, fact in itertools.chain(
        ((False, x) for x in before), ((True, x) for x in survey(new, pairs))
    ):
        if isinstance(fact, facts.AboutOneRule):
            if (
                isinstance(fact, facts.Moved)
                and not is_new
                and not {fact.left, fact.right} <= patterns
            ):
                continue
            if fact[0] in kept:
                about[type(fact), fact[0]][is_new].append(fact)
            elif is_new:
                yield fact
        elif is_new:
            yield from [fact] * bool(old.evidence or not isinstance(fact, facts.Copied))
        else:
            yield from _still_true(fact, patterns, changed)
    for own in about.values():
        yield from _both(*own)


def _still_true(fact: Fact, patterns: Collection[str], changed: set[str]) -> Iterator[Fact]:
    """An old fact, as far as it is about the patterns that are left and not about changed words."""
    match fact:
        case facts.Decided(left, right):
            own = tuple(x for x in right if x in patterns)
            yield from [facts.Decided(left, own)] * (left in patterns)
        case facts.Alike(alike):
            yield facts.Alike(tuple(x for x in alike if x in patterns))
        case facts.Unexplained(command):
            yield from [fact] * changed.isdisjoint(command.split())
        case _:
            yield fact


def with_merged_evidence(old: Grammar, new: Grammar, pairs: Sequence[Pair]) -> Grammar:
    """A revision of `old`, with its evidence, which is gathered when it is first needed."""

    def lines() -> Iterator[str]:
        yield from dict.fromkeys(map(facts.as_line, _merged(old, new, pairs)))

    return new.carrying(CarriedEvidence(lines))
