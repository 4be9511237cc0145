"""Ways out of a grammar that no single move improves."""

import collections
import copy
import itertools
from collections.abc import Iterator

from mirage_jax.grammar.rules import ARGUMENT, ClassWord, Item, Pattern, Rule, layout, variables
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.search import cost, tuning
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.moves import cutting
from mirage_jax.system2.search.state import State


def with_guesses(state: State) -> Hypothesis:
    """The hypothesis with the guessed value of each word that it does not know."""
    old, guessed = state.hypothesis, state.problem.lexicon.narrow
    return old.with_words({word: x for word, x in guessed.items() if not old.knows(word)})


def _idle_rules(state: State, word: str) -> Iterator[Rule]:
    """Rules that pass their arguments through, as `( $1 ) -> $1`, that suit where a word stands."""
    commands = [example.command for example in state.problem.uses[word]]
    for other in dict.fromkeys(commands[0]):
        steps = ([(x == word) - (x == other) for x in command] for command in commands)
        depths = [list(itertools.accumulate(own)) for own in steps]
        is_nested = any(max(x) > 1 for x in depths)
        if is_nested and all(min(x) == 0 == x[-1] for x in depths):
            yield Rule((word, ARGUMENT, other), Template([0]))
    is_first, is_last = (any(x[end] == word for x in commands) for end in (0, -1))
    if not (is_first or is_last):
        yield Rule((ARGUMENT, word, ARGUMENT), Template([0, 1]), priority=1000)
    elif not (is_first and is_last):
        yield Rule((word, ARGUMENT) if is_first else (ARGUMENT, word), Template([0]), priority=1000)


def _words(pattern: Pattern) -> Pattern:
    """The words and class words of a pattern. The join has none, so `ARGUMENT` stands for it."""
    return tuple(dict.fromkeys(filter(None, pattern))) or (ARGUMENT,)


def flawed(old: Hypothesis) -> set[Item]:
    """The keywords that several patterns share, or whose rule people would seldom write."""
    counts = collections.Counter(
        item for pattern in old.cases for item in set(pattern) if isinstance(item, str)
    )
    values = {old.words[word] for word in old.words.keys() - old.hidden}

    def spells_out_a_word(rule: Rule) -> bool:
        return any(old.alphabet[action] in values for action in rule.template.literals)

    odd = (x.pattern for x in old.rules if cost.is_odd(x) or spells_out_a_word(x))
    shared = [x for x in counts if counts[x] > 1 or (x in old.words and x not in old.hidden)]
    shared = [] if old.keywords else shared  # Frames share their function words.
    return {*shared, *itertools.chain(*map(_words, odd))}


def _pieces(old: Hypothesis) -> list[Pattern]:
    """In a grammar with keyword classes, the patterns that have no class word.

    One such as `$1 by $2` may stand in for a longer pattern that is still missing, such as
    `$1 was @verb by $2`.
    """
    return [x for x in old.cases if old.keywords and ClassWord not in map(type, x)]


def _tears(state: State) -> Iterator[tuple[list[Pattern], Rule | None]]:
    """The patterns to tear out, the most suspect first, each time with any rule to assume."""
    old = state.hypothesis
    phrases = [x for x in old.cases if len(x) > 1 and not variables(x)]
    if len(phrases := phrases + [x for x in old.cases if max(layout(x)[1:]) > 1]) > 1:
        yield phrases, None  # Together they may stand in for a join, which they rule out.
    for root in cutting.roots([x for x in old.rules if not x.conditions]):
        yield [x for x in old.cases if {*x} & {*root.pattern} - {ARGUMENT}], root
    blame = collections.Counter[Item]()
    for pattern, cases in old.cases.items():
        for item in _words(pattern):
            blame[item] += state.problem.prices.of_rules(cases.rules)  # type: ignore[assignment]
    misses = collections.Counter(word for x in state.wrong for word in dict.fromkeys(x.command))
    usual = len(state.wrong) / len(state.examples)
    excess: dict[Item, float] = {x: n - usual * len(state.uses[x]) for x, n in misses.items()}
    blame.update({word: int(tuning.MISS * max(0, x)) for word, x in excess.items()})
    is_close = state.explained > tuning.NEARLY_ALL
    suspects = flawed(old) if is_close and not state.problem.has_few else blame.keys()
    items = [x for x in blame.most_common() if x[0] in suspects or excess.get(x[0], 0) > 1]
    pieces = {x for pattern in _pieces(old) for x in pattern if excess.get(x, 0) > 1}
    for item, bits in sorted(items, key=lambda x: x[0] not in pieces):
        own = [x for x in old.cases if item in _words(x)]
        may_be_idle = bits and not (old.keywords and old.knows(str(item)))
        is_shown = isinstance(item, str) and item in state.problem.uses  # A given word may not be.
        for rule in _idle_rules(state, str(item)) if is_shown and may_be_idle else ():
            yield [x for x in old.cases if {*x} & {*rule.pattern} - {ARGUMENT}], rule
        if own:
            yield own, None


def _with_shared_ends_taken(state: State) -> Iterator[Hypothesis]:
    """Takes an action from the words that begin or end with it, and the rules that only they use.

    `ball -> GRAB BALL` and `key -> GRAB KEY` leave nothing for `grab the $1` to give.
    """
    old = state.hypothesis
    long = {x: y for x, y in old.words.items() if y[1:] and x in state.uses and x not in old.hidden}
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        for action, count in collections.Counter(x[end] for x in long.values()).items():
            words = {word: x[rest] for word, x in long.items() if x[end] == action}
            using = set().union(*(state.uses[word] for word in words))
            gone = [x for x in old.cases if state.using(x, old) <= using]
            if count > 1 and gone:
                yield old.with_rules((), gone).with_words(words)


def _without_lone_cases(state: State) -> Iterator[Hypothesis]:
    """Drops the case of a class that no other pattern tests. It may ask about the wrong word."""
    old = state.hypothesis
    for name in sorted(old.classes.keys() - {*old.keywords}) if state.wrong else ():
        tests = [x for x in old.rules if name in (test.word_class for test in x.conditions)]
        if len(tests) == 1:
            others = [x for x in old.cases[tests[0].pattern].rules if x not in tests]
            yield old.with_rules(others).without_idle_classes(state.problem.given.classes)


def torn(state: State, tried: set[object]) -> State | None:
    """A copy without the rules of one keyword, and perhaps with an idle rule in their place.

    Brackets are never outermost, so no example suggests `( $1 ) -> $1`. It has to be assumed.
    """
    old = state.hypothesis
    for new in (_without_lone_cases if old.keywords else _with_shared_ends_taken)(state):
        if (
            change := frozenset(
                {*old.words.items(), *old.classes} - {*new.words.items(), *new.classes}
            )
        ) not in tried:
            tried.add(change)
            if (other := copy.copy(state)).force(new):
                return other
    for gone, idle in _tears(state):
        if (key := (idle, *gone)) in tried or (idle and gone == [idle.pattern]):
            continue
        tried.add(key)
        other = copy.copy(state)
        if other.force(
            old.with_rules([idle] if idle else (), gone).without_idle_classes(
                state.problem.given.classes
            )
        ):
            other.force(with_guesses(other))
            doubtful = [x for x in gone if not gone[1:] or x in _pieces(old)]
            barred = (rule for pattern in doubtful for rule in old.cases[pattern].rules)
            other.barred = frozenset(rule[:2] for rule in barred)
            return other
    return None
