"""The move that chooses how to write a word that does nothing."""

import itertools

from mirage_jax.grammar.rules import ARGUMENT, JOIN_PATTERN, Item, Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.moves.abstraction import placed
from mirage_jax.system2.search.state import State


def _is_like_a_primitive(state: State, word: str, step: int) -> bool:
    """Whether every word that follows this one also follows a primitive.

    With a `step` of -1, it looks at the words that come before.
    """
    old = state.hypothesis
    pairs = {pair for x in state.examples for pair in itertools.pairwise(x.command[::step])}
    usual = {other for one, other in pairs if old.words.get(one) and one not in old.hidden}
    return all(other in usual for one, other in pairs if one == word)


def _are_paired(state: State, opener: Item, closer: Item) -> bool:
    """Whether each command has two words equally often."""
    return all(x.command.count(opener) == x.command.count(closer) for x in state.examples)


def respell(state: State) -> bool:
    """Writes a word that does nothing as an empty primitive or as a keyword, by where it stands.

    Beside the join, both explain the same pairs. `turn left` is like `walk left`, which gives
    `turn ->`. No primitive stands before `reverse`, so `copy reverse a` gives `copy $1 -> $1`.
    A prefix and a postfix that do nothing become a pair of brackets, if that fits as well.
    """
    before = state.hypothesis
    unary = [x.pattern for x in before.rules if x.template == (0,) and len(x.pattern) == 2]
    for opener, closer in itertools.permutations(unary, 2):
        if opener[1] is ARGUMENT is closer[0] and _are_paired(state, opener[0], closer[1]):
            brackets = Rule((*opener, closer[1]), Template([0]))
            state.offer(state.hypothesis.with_rules([brackets], [opener, closer]))
    words = state.uses if JOIN_PATTERN in before.cases else ()
    for word, step in itertools.product(words, (1, -1)):
        old, idle = state.hypothesis, Rule((word, ARGUMENT)[::step], Template([0]))
        own = old.cases[idle.pattern].rules if idle.pattern in old.cases else ()
        is_keyword = [rule.template for rule in own] == [idle.template]
        is_empty = old.words.get(word) == "" and word not in old.hidden
        if is_keyword and _is_like_a_primitive(state, word, step):
            state.offer(old.with_rules((), [idle.pattern]).with_words({word: ""}))
        elif is_empty and not state.problem.has_few and not _is_like_a_primitive(state, word, step):
            using = [x for x in state.examples if x in state.uses[word]]
            new = old.with_words({word: None}).with_rules([idle])
            state.offer(placed(state, new, idle.pattern, using[::-1]), allowance=tuning.ODDITY)
    return state.hypothesis is not before
