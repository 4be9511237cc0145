"""The moves that change a word's value or its classes."""

import collections
import itertools
from collections.abc import Iterator

from mirage_jax.grammar.rules import ClassWord, Condition, Rule, variables
from mirage_jax.system2.search import spans, tuning
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import HOLE_VALUE, Hypothesis
from mirage_jax.system2.search.state import State


def _suspects(state: State) -> dict[str, Example]:
    """The words that mostly fail, each with a failing example in which no other word is worse."""
    misses = collections.Counter(word for x in state.wrong for word in set(x.command))
    shares = {word: count / len(state.uses[word]) for word, count in misses.items()}
    shares |= dict.fromkeys(state.trusted, 0)
    found: dict[str, Example] = {}
    counts = state.problem.counts
    for example in state.wrong:
        suspects = [word for word in example.command if shares[word] >= tuning.CLOSE]
        if suspects and sum(shares[word] == 1 for word in set(suspects)) < 3:
            found.setdefault(min(suspects, key=lambda x: (-shares[x], counts[x])), example)
    return found


def _in_each_class(old: Hypothesis, word: str) -> Iterator[Hypothesis]:
    """A word as it is, as a primitive, and in each keyword class or each part with a case."""
    yield old
    if own := old.keyword_class(word):
        yield old.with_class(own, old.classes[own] - {word}, True)
    for name in old.keywords:
        if name != own and old.language and ClassWord(name) in old.language.items:
            yield (new := old.with_class(name, old.classes[name] | {word}, True))
            for other, words in old.classes.items():
                if other not in old.keywords and words & old.classes[name]:
                    yield new.with_class(other, words | {word}, False)


def enrol(state: State) -> bool:
    """Moves one word into another class or out of one, and reads its value off an example.

    If only `emma sneezed` fails, `sneezed` joins `@verb`, with the action that is missing there.
    """
    before = state.hypothesis
    for word, example in _suspects(state).items() if before.keywords else ():
        old = state.hypothesis
        if state.losses[example] < tuning.MISS or word not in old.words or word in old.hidden:
            continue
        state.effort.count(20 * len(old.keywords))
        for new in _in_each_class(old, word):
            values = new.with_words({word: HOLE_VALUE}).run(example.command)
            value = spans.share(values, example.target)
            # A value that mends only a few of the word's examples is a patch on some other fault.
            failing = sum(
                state.losses[x] for x in state.uses[word] if all(map(old.knows, x.command))
            )
            least = 0 if value == old.words[word] else failing * tuning.CLOSE / 2
            if value and state.offer(new.with_words({word: value}), -least):
                break
    tried = set()
    for example in state.wrong if before.has_class_cases else ():
        for word, name in itertools.product(example.command, before.classes):
            old = state.hypothesis
            if name in old.classes and name not in old.keywords and (word, name) not in tried:
                new = old.with_class(name, old.classes[name] ^ {word}, False)
                if state.losses[example] >= tuning.MISS > state.loss(new, example):
                    tried.add((word, name))
                    state.offer(new)
    return state.hypothesis is not before


def _merged(old: Hypothesis, kept: str, other: str | None) -> Hypothesis:
    """The words of a keyword class join another, or become primitives if that is None."""
    gone = [pattern for pattern in old.cases if ClassWord(kept) in pattern]
    new: dict[object, Rule] = {}
    is_tested = False
    for rule in (rule for pattern in gone if other for rule in old.cases[pattern].rules):
        pattern = tuple(ClassWord(str(other)) if x == ClassWord(kept) else x for x in rule.pattern)
        rivals = old.cases[pattern].rules if pattern in old.cases else ()
        new |= {(pattern, x.conditions): x for x in rivals}
        conditions = rule.conditions
        if any(x.conditions == conditions and x.template != rule.template for x in rivals):
            at = variables(rule.pattern).index(ClassWord(kept))
            conditions, is_tested = (*conditions, Condition(at, kept)), True
        level = old.levels.get(rule.pattern, rule.level)
        new[pattern, conditions] = Rule(pattern, rule.template, *level, conditions, rule.head)
    words = old.classes[kept]
    edited = old.with_class(kept, words if is_tested else (), False)
    if other:
        edited = edited.with_class(other, old.classes[other] | words, True)
    return edited.with_rules(new.values(), gone)


def _share_a_rule(old: Hypothesis, *names: str) -> bool:
    def own(item: ClassWord) -> set[object]:
        having = (rule for rule in old.rules if item in rule.pattern)
        return {(*(x == item or x for x in rule.pattern), rule.template) for rule in having}

    return bool(set.intersection(*(own(ClassWord(name)) for name in names)))


def merge(state: State, even_untried: bool = False, even_used: bool = False) -> bool:
    """Makes one keyword class of two, or makes a class's words primitives.

    `$1 $2@ate $3` and `$1 $2@saw $3` become one rule. Where their templates differ, the smaller
    class stays, to select a case. Two classes stay apart until one of them has a rule.
    """
    before = state.hypothesis
    for name in sorted(before.keywords, key=lambda x: len(before.classes[x])):
        old = state.hypothesis
        size, items = len(old.classes.get(name, ())), old.language.items if old.language else ()
        failing = sum(state.losses[x] for x in state.using((ClassWord(name),), old))
        others = [x for x in old.keywords if x != name and ClassWord(x) in items]
        is_used = ClassWord(name) in items
        if is_used:
            others = [x for x in others if even_used and _share_a_rule(old, name, x)]
        is_rare = sum(state.problem.counts[x] for x in old.classes.get(name, ())) < tuning.USES
        if name in old.keywords and (even_untried or (failing and is_rare and not is_used)):
            edits = (_merged(old, name, x) for x in [None, *others])
            least = 0 if even_untried else tuning.CLASS + size + tuning.CLOSE * failing
            if trials := [trial for new in edits if (trial := state.trial(new, -least))]:
                state.take(max(trials, key=lambda trial: trial.gain))
    return state.hypothesis is not before


def forget(state: State) -> bool:
    """Drops the guessed value of each word that rules have as a keyword, if it is not needed.

    `turn -> LEFT` goes once there are `turn left -> LEFT` and `turn right -> RIGHT`.
    """
    before = state.hypothesis
    items = before.language.items if before.language else ()
    for word in [word for word in before.words if word in items]:
        state.offer(state.hypothesis.with_words({word: None}))
    return state.hypothesis is not before
