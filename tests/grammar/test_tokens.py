import difflib

import pytest

import mirage_jax as mirage


def run(text, command):
    return " ".join(mirage.interpret(mirage.parse_grammar(text), command))


def test_the_longest_phrase_wins():
    text = "turn -> T\nleft -> L\n@1 $1 around $2 -> $2 $1\n@1 turn around $1 -> $1 $1"
    assert run(text, "turn around left") == "L L"
    assert run(text, "left around turn") == "T L"


def test_a_phrase_takes_its_role_from_the_token_before_it():
    text = "a -> A\n@2 - $1 -> $1 NEG\n@1 $1 - $2 -> $1 $2 SUB\n| $1 | -> $1 ABS\n@2 $1 a -> $1 $1"
    assert run(text, "- a - - a") == "A NEG A NEG SUB"
    assert run(text, "| a - | a | | a") == "A A ABS SUB ABS A A ABS SUB ABS"


@pytest.mark.parametrize(
    ("settings", "command", "output"),
    [
        ("@split punctuation", "x_1<=b2", "b2 x_1 <="),
        ("@split punctuation", "हिन्दी < = é", "é हिन्दी <="),
        ("@split characters", "q̃<=跳", "跳 q̃ <="),
        ("@case ignore", "Straße <= Xy", "Xy Street <="),
    ],
)
def test_settings_apply_to_commands_and_left_sides_but_not_to_actions(settings, command, output):
    text = f"@unknown copy\nSTRASSE -> Street\n@1 $1 <= $2 -> $2 $1 <=\n{settings}"
    assert run(text, command) == output


@pytest.mark.parametrize(
    ("word", "hint"),
    [
        ("mvoe", "; the nearest known word is 'move'"),
        ("Move", "; it differs from 'move' only in letter case"),
        ("pick", "; it is known only as part of a phrase, such as 'pick up'"),
        ("five", ""),
    ],
)
@pytest.mark.parametrize("others", [0, 5000])
def test_an_unknown_word_gets_a_hint_only_if_something_is_near(word, hint, others, monkeypatch):
    compared, close_matches = [], difflib.get_close_matches

    def counting(word, known, *options):
        compared.extend(known)
        return close_matches(word, known, *options)

    monkeypatch.setattr(difflib, "get_close_matches", counting)
    words = ["move", "pick up", *(f"w{i}" for i in range(others))]
    with pytest.raises(mirage.InputError) as error:
        mirage.interpret(mirage.Grammar(dict.fromkeys(words, "A")), f"move {word}")
    assert str(error.value) == f"unknown word {word!r} at position 2{hint}"
    assert len(compared) <= 3
