import itertools
import random
import re

import pytest

import mirage_jax as mirage
from mirage_jax.data.commands import command_of_length
from mirage_jax.grammar.tokens import unknown_words
from mirage_jax.languages import pattern_languages

pytestmark = pytest.mark.usefixtures("short_searches")

PAIRS = [("a", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B"), ("a y b", "B A"), ("b y a", "A B")]


def test_an_undecided_priority_is_reported_until_a_pair_decides_it():
    [question] = mirage.open_priorities(mirage.induce(PAIRS), PAIRS)
    assert (question.left, question.right, question.command) == ("y", "x", "a y b x")
    more = [*PAIRS, ("a y b x", "B B A")]
    assert mirage.open_priorities(mirage.induce(more), more) == []
    assert mirage.suggest(more, 3, ["b y a x", "b y b"]) == []


def test_suggestions_are_unlabelled_commands_that_settle_something():
    assert mirage.suggest(PAIRS, 5, ["a x", "a x x", "b y a x", "a z"]) == ["a z", "b y a x"]
    [made_up] = mirage.suggest(PAIRS, 1)
    assert made_up.split()[1::2] == ["y", "x"]


def test_a_command_that_the_grammar_leaves_in_pieces_is_suggested():
    pairs = [("a", "A"), ("b", "B"), ("a x", "A A")]
    grammar = mirage.parse_grammar("a -> A\nb -> B\n@1 $1 x -> $1 $1")
    assert mirage.suggest(pairs, 1, ["b x", "a b"], grammar=grammar) == ["a b"]
    assert mirage.suggest(pairs, 1, ["b x", "a b x", "a b"], grammar=grammar) == ["a b x"]


def test_a_lone_string_is_a_pool_of_one_command():
    assert mirage.suggest(PAIRS, 3, "b y a x") == ["b y a x"]


LISTS = mirage.parse_grammar("""
    @split punctuation
    @unknown copy
    ( $1 ) -> $1
    @2 $1 turned round -> $1[::-1] T
    @1 append $1 , $2 -> $1 $2
    @1 prepend $1 , $2 -> $2 $1
""")


def labelled(grammar, *commands):
    return [(command, mirage.interpret(grammar, command)) for command in commands]


def test_priorities_between_patterns_are_open_until_a_pair_decides_them():
    pairs = labelled(LISTS, "prepend a, b", "(append a, b) turned round")
    [question] = mirage.open_priorities(LISTS, pairs)
    assert question.command == "append a , b turned round"
    assert (question.left, question.right) == ("append", "turned round")
    pool = ["(a)", "(a", "prepend a,b turned round"]
    assert mirage.suggest(pairs, 3, pool, grammar=LISTS) == [pool[2], pool[0]]
    pairs += labelled(LISTS, *mirage.suggest(pairs, 1, grammar=LISTS))
    assert mirage.open_priorities(LISTS, pairs) == []


def test_every_question_on_a_pattern_grammar_is_a_command_of_it():
    rng, asked = random.Random(0), 0
    for _ in range(8):
        grammar = pattern_languages.random_grammar(rng, keywords=6)
        pairs = labelled(grammar, command_of_length(rng, grammar, 6))
        for question in mirage.open_priorities(grammar, pairs):
            assert grammar.by_modifier[question.left].after
            assert grammar.by_modifier[question.right].before
            assert not unknown_words(grammar, tuple(question.command.split()))
            asked += 1
    assert asked > 10


def test_a_question_is_shown_with_a_whole_command_of_the_kind_that_the_pairs_have():
    grammar = mirage.parse_grammar("""
        @unknown copy
        @3 $1 on $2 -> $1 ( $2 )
        @2 $1 sees $2 -> see ( $1 , $2 )
        @1 $1 says $2 -> say ( $1 , $2 )
        @0 $1 . -> $1
    """)
    forms = ("{} sees {} .", "{} sees {} on {} .", "{} says {} sees {} .")
    nouns = itertools.permutations(("cat", "dog", "hen", "fox", "owl"), 3)
    pairs = labelled(grammar, "cat", *(form.format(*x) for x in nouns for form in forms))
    questions = mirage.open_priorities(grammar, pairs)
    assert {(x.left, x.right) for x in questions} == {
        ("on", "sees"),
        ("on", "on"),
        ("says", "says"),
    }
    phrase = r"\w+( on \w+)*"
    sentence = rf"({phrase} says )*{phrase} sees {phrase} \."
    assert all(re.fullmatch(sentence, question.command) for question in questions)
