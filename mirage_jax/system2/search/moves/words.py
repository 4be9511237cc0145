"""The moves that change a word's value or its classes."""

import collections
import itertools
from collections.abc import Iterator

from mirage_jax.grammar.rules import ClassWord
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
            failing = state.bits_of(x for x in state.uses[word] if all(map(old.knows, x.command)))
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


def copy_instead(state: State) -> bool:
    """Where many words are copied, so is each whose guessed value no output bears out.

    If `x7` only occurs in `second x7 , b -> b`, the guess `x7 -> b` goes.
    """
    before, counts = state.hypothesis, state.problem.counts
    own = {word for word, x in before.words.items() if x == before.alphabet.get(word)}
    for word in state.uses if len(own) >= tuning.OPEN_VOCABULARY else ():
        is_guess = word in before.words and word not in own and word not in before.hidden
        if is_guess and len(state.uses[word]) == counts[word]:
            state.offer(state.hypothesis.with_words({word: before.alphabet[word]}))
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
