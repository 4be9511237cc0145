"""The parser, the cost and the first guesses of the searches."""

import random

import pytest

import mirage_jax as mirage
from mirage_jax.data.commands import command_of_length
from mirage_jax.experiments.random_grammars import sampled_episode
from mirage_jax.languages import (
    class_languages,
    modifier_languages,
    pattern_languages,
    value_languages,
)
from mirage_jax.system2.search import cost, lexicon
from mirage_jax.system2.search.examples import Alphabet, prepare
from mirage_jax.system2.search.hypothesis import Hypothesis


@pytest.mark.parametrize("seed", range(8))
def test_the_fast_parser_agrees_with_the_stepper(seed):
    episodes = (
        sampled_episode(seed, 30, 5),
        modifier_languages.few_shot_episode(seed),
        class_languages.task(seed, 20, 20),
        value_languages.task(seed, 20, 20, kind="tables"),
    )
    for episode in episodes:
        text = getattr(episode, "text", None) or str(episode.grammar)
        hypothesis = Hypothesis.of(mirage.parse_grammar(text), Alphabet())
        for command, actions in (*episode.study, *episode.queries):
            assert hypothesis.alphabet.decode("".join(hypothesis.run(command, 10**6))) == actions


def test_the_fast_parser_agrees_with_the_stepper_on_patterns_and_broken_commands():
    rng, failed = random.Random(0), 0
    for _ in range(80):
        grammar = pattern_languages.random_grammar(rng)
        hypothesis = Hypothesis.of(grammar, Alphabet())
        for _ in range(10):
            words = list(command_of_length(rng, grammar, rng.randint(1, 15)))
            words.insert(rng.randrange(len(words)), rng.choice([rng.choice(words), ""]))
            command = tuple(filter(None, words))
            try:
                expected = hypothesis.alphabet.encode(mirage.interpret(grammar, command))
            except mirage.InputError:
                expected, failed = None, failed + 1
            values = hypothesis.run(command, 10**6)
            assert ("".join(values) if values else None) == expected, command
    assert failed > 50


def test_distance_is_one_less_the_common_share():
    assert cost.distance("abcbdab", "bdcaba") == pytest.approx(1 - 2 * 4 / 13)
    assert [cost.distance(*x) for x in (("", "a"), ("ab", "ab"), ("", ""))] == [1, 0, 0]


@pytest.mark.parametrize(
    ("cheaper", "dearer"),
    [
        ("@1 ne $1 -> REST $1 REST", "ne -> REST\n@1 $1 $2 -> $1 $2 $1"),
        ("@1 $1 . -> $1 $1", "@1 $1 . -> $1 $1[:2]"),
        ("@1 $1 $2 -> $2 $1\n@1 x $1 -> $1 $1", "@1 $1 $2 -> $2 $1\nx -> A"),
        ("@1 p $1 -> P $1\n@1 q $1 -> Q $1", "@1 p $1 -> P $1\n@1 q $1 -> $1 Q"),
        ("@1 $1 p $2 -> $1 $2\n@1 $1 q -> Q $1", "@1 $1 p $2 -> $1 $2\n@2 $1 q -> Q $1"),
    ],
    ids=["no join", "no slice", "no synonym", "like rules", "one level"],
)
def test_the_cost_prefers_what_a_person_would_write(cheaper, dearer):
    alphabet = Alphabet()
    prices = cost.Prices(prepare(mirage.as_pairs([("a b c", "A B C")]), alphabet))
    first, second = (
        cost.grammar_bits(Hypothesis.of(mirage.parse_grammar(f"a -> A\n{x}"), alphabet), prices)
        for x in (cheaper, dearer)
    )
    assert first < second


def test_a_word_has_the_value_of_the_commands_that_it_can_stand_for():
    words, alphabet = "abc", Alphabet()
    pairs = [
        (word + " next" * count, words[(i + count) % 3].upper())
        for i, word in enumerate(words)
        for count in range(1, 5)
    ]
    values = lexicon.by_substitution(prepare(mirage.as_pairs(pairs), alphabet))
    assert values == {word: alphabet[word.upper()] for word in words}
