"""What can be read off the commands, before any output is looked at."""

import pytest

from mirage_jax.grammar.rules import pattern_text
from mirage_jax.system2.syntax.brackets import find_brackets
from mirage_jax.system2.syntax.classes import find_classes
from mirage_jax.system2.syntax.phrases import Fuser, find_phrases
from mirage_jax.system2.syntax.skeletons import Commands
from tests.system2.states import commands


def split(*frames, words="abcde"):
    return [tuple(command.split()) for command in commands(*frames, words=words)]


def test_words_that_never_part_are_a_phrase():
    assert find_phrases(split("{} followed by {}", "{} twice")) == ["followed by"]


def test_a_prompt_is_one_phrase_though_it_has_words_of_the_language():
    given = split(
        "do this and then stop : {} and {} now : go", "do this and then stop : {} now : go"
    )
    assert find_phrases(given) == ["do this and then stop :", "now : go"]


def test_only_loose_phrases_share_a_word_and_none_takes_in_a_value():
    given = split("starts with {} {}", "ends with {} {}", "{} {} around left", "{} left")
    assert find_phrases(given, {"left"}) == []
    assert find_phrases(given, {"left"}, is_loose=True) == ["ends with", "starts with"]


def test_the_longest_phrase_is_fused():
    assert Fuser(["a b", "a b c"])(tuple("abcabx")) == ("a b c", "a b", "x")


def test_verbs_and_prepositions_part_though_both_stand_between_nouns():
    frames = [f"{{}} {verb} {{}}" for verb in ("saw", "met")]
    frames += [f"{x} {word} {{}}" for x in frames for word in ("on", "by")]
    frames += [f"{frames[2]} {word} a" for word in ("on", "by")]
    frames += [f"{frames[5]} {word} b" for word in ("on", "by")]
    found = {frozenset(words) for words in find_classes(split(*frames))}
    assert {frozenset(["saw", "met"]), frozenset(["on", "by"])} <= found


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        (["( {} ) and {}", "( ( {} ) )", "{} and {}"], {("(", ")")}),
        (["max {} ]", "min {} max {} ] ]", "{}"], {("max", "]"), ("min", "]")}),
        (["[ {} max", "[ {} [ {} max min", "{}"], {("[", "max"), ("[", "min")}),
        (["if {} then {} else {}", "{}"], {("if", "then"), ("then", "else")}),
    ],
)
def test_brackets_are_the_words_whose_counts_balance(frames, expected):
    assert find_brackets(split(*frames)) == expected


def test_the_first_skeleton_has_the_roles_of_a_plain_language():
    given = split(
        "{}", "not {}", "{} twice", "not {} twice and {}", "{} and ( {} and not a ) twice"
    )
    values = {word: word for word in "abcde"}
    first = next(Commands(given, values, find_classes(given), find_brackets(given)).skeletons())
    assert sorted(first.atoms) == list("abcde")
    assert set(map(pattern_text, first.priorities)) == {"not $1", "$1 twice", "$1 and $2", "( $1 )"}
