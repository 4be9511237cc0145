import random

import pytest

import mirage_jax as mirage
from mirage_jax.data import languages, scan
from mirage_jax.grammar import stepper
from mirage_jax.grammar.tokens import tokenize


def pratt(grammar, words):
    """Operator precedence by the textbook, which shares nothing with the stepper."""
    words = list(words)

    def apply(schema, arguments):
        return [action for slot in schema.template for action in arguments[slot]]

    def expression(power):
        word = words.pop(0)
        if prefix := grammar.by_modifier.get(word):
            left = apply(prefix, [expression(2 * prefix.priority - prefix.groups_right)])
        else:
            left = list(grammar.primitives[word])
        while words and 2 * (schema := grammar.by_modifier[words[0]]).priority > power:
            words.pop(0)
            right = [expression(2 * schema.priority - schema.groups_right)] if schema.after else []
            left = apply(schema, [left, *right])
        return left

    return tuple(expression(-99))


def test_the_stepper_agrees_with_a_pratt_parser():
    rng = random.Random(0)
    for _ in range(500):
        grammar = languages.random_grammar(rng, rng.randint(1, 8), slots=2)
        for _ in range(10):
            command = languages.random_command(rng, grammar, rng.randint(1, 4))
            assert mirage.interpret(grammar, command) == pratt(grammar, command)


def test_scans_grammar_gives_scan_in_at_most_three_steps(scan_grammar):
    for command, actions in scan.all_pairs()[::7]:
        assert mirage.interpret(scan_grammar, command) == actions
        assert len(stepper.derive(scan_grammar, command)) <= 4


def test_a_modifier_yields_to_a_stronger_one_that_is_not_ready():
    plus, times = mirage.Schema("+", 1, 1, (0, 1), 1), mirage.Schema("*", 1, 1, (0, 1), 2)
    minus = mirage.Schema("-", 0, 1, (0,), 3)
    assert stepper.fired(["a", plus, "b", times, minus, "c"]) == [4]


def test_wide_schemas_compete_only_for_shared_atoms():
    pair, weak = mirage.Schema("p", 0, 2, (0, 1), 2), mirage.Schema("w", 2, 0, (0, 1), 1)
    assert stepper.fired([pair, "a", "b", "c", weak]) == [0]
    assert stepper.fired([pair, "a", "b", "c", "d", weak]) == [0, 5]


def test_joins_go_between_closed_tokens(scan_grammar):
    assert tokenize(scan_grammar, "walk twice run and jump left") == (
        *("walk", "twice", mirage.JOIN, "run", "and", "jump", mirage.JOIN, "left"),
    )


def test_a_missing_argument_names_the_modifier(scan_grammar):
    with pytest.raises(mirage.InputError, match="stuck: 'and'"):
        mirage.interpret(scan_grammar, "walk and")


def test_copies_of_an_empty_or_dropped_argument_cost_nothing(scan_grammar):
    assert mirage.interpret(scan_grammar, "turn" + " thrice" * 900) == ()
    grammar = mirage.parse_grammar("a -> A\n@2 $1 x -> $1 $1\n@1 $1 drop $2 -> $2")
    assert mirage.interpret(grammar, "a" + " x" * 900 + " drop a") == ("A",)
