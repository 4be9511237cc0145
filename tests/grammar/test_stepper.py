import random

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.data.commands import command_of_length, random_command
from mirage_jax.grammar import stepper
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.syntax import INNER
from mirage_jax.grammar.tokens import read_command
from mirage_jax.languages import modifier_languages, pattern_languages


class Pratt:
    """Operator precedence by the textbook, on plain lists. It shares no code with the stepper."""

    def __init__(self, grammar, command):
        self.grammar, self.words = grammar, list(command)
        self.join = next((s for s in grammar.schemas if not s.modifier), None)
        keywords = (k for s in grammar.schemas for k in (s.modifier, *s.followed_by) if k)
        self.known = sorted((x.split() for x in {*grammar.primitives, *keywords}), key=len)[::-1]

    def peek(self):
        ahead = (
            [w.lower() for w in self.words]
            if self.grammar.settings.case == "ignore"
            else self.words
        )
        return " ".join(next((x for x in self.known if ahead[: len(x)] == x), self.words[:1]))

    def take(self):
        phrase = self.peek()
        del self.words[: len(phrase.split())]
        return phrase

    def schemas(self, phrase, before):
        return [s for s in self.grammar.schemas if (s.modifier, s.before) == (phrase, before)]

    def rest_of(self, schemas, arguments):
        """Parses what follows a first keyword. Later keywords choose among those that share it."""
        seen = ()
        while not (found := [s for s in schemas if s.followed_by == seen]):
            arguments.append(self.expression(-99))
            seen += (self.take(),)
        [schema] = found
        if schema.after:
            arguments.append(self.expression(2 * schema.priority - schema.groups_right))
        output = []
        for part in schema.template:
            if isinstance(part, mirage.Slice):
                output += arguments[part.argument][part.start : part.stop : part.step]
            else:
                output += [part] if isinstance(part, str) else arguments[part]
        return output

    def expression(self, power):
        phrase = self.take()
        if prefixes := self.schemas(phrase, 0):
            left = self.rest_of(prefixes, [])
        else:
            left = list(self.grammar.primitives.get(phrase, [phrase]))
        while self.words and not any(self.peek() in s.followed_by for s in self.grammar.schemas):
            infixes = self.schemas(self.peek(), 1) or [self.join]
            if 2 * infixes[0].priority <= power:
                break
            if infixes[0].modifier:
                self.take()
            left = self.rest_of(infixes, [left])
        return left


def pratt(grammar, command):
    parser = Pratt(grammar, command)
    output = parser.expression(-99)
    assert not parser.words
    return tuple(output)


def test_the_stepper_agrees_with_a_pratt_parser_on_one_word_schemas():
    rng = random.Random(0)
    for _ in range(200):
        grammar = modifier_languages.random_grammar(rng, rng.randint(1, 8), slots=2)
        for _ in range(5):
            command = random_command(rng, grammar, rng.randint(1, 4))
            assert mirage.interpret(grammar, command) == pratt(grammar, command)


def test_the_stepper_agrees_with_a_pratt_parser_on_patterns_and_settings():
    rng = random.Random(0)
    for _ in range(300):
        grammar = plain = pattern_languages.random_grammar(rng, wide=False)
        if loose := rng.random() < 0.3:
            settings = mirage.Settings("punctuation", "ignore", "copy")
            grammar = mirage.Grammar({}, plain.schemas, settings)
            plain = mirage.Grammar({"Xy": (), "%": (), "z_1": ()}, plain.schemas)
        for _ in range(5):
            words = command_of_length(rng, plain, rng.randint(1, 40))
            if loose:
                words = [rng.choice((word, word.upper())) for word in words]
            text = " ".join(words).replace(" %", "%")
            assert mirage.interpret(grammar, text) == pratt(grammar, words)


def test_scans_grammar_gives_scan_in_at_most_three_steps(scan_grammar):
    for command, actions in scan.all_pairs()[::7]:
        assert mirage.interpret(scan_grammar, command) == actions
        assert len(stepper.derive(scan_grammar, command)) <= 4


def test_a_modifier_yields_to_a_stronger_one_that_is_not_ready():
    plus, times, minus = Keyword("+", 1, 1, 1), Keyword("*", 1, 1, 2), Keyword("-", 0, 1, 3)
    assert stepper.settled([None, plus, None, times, minus, None]) == [4]


def test_wide_schemas_compete_only_for_shared_atoms():
    pair, weak = Keyword("p", 0, 2, 2), Keyword("w", 2, 0, 1)
    assert stepper.settled([pair, None, None, None, weak]) == [0]
    assert stepper.settled([pair, None, None, None, None, weak]) == [0, 5]


def test_an_inner_side_wins_no_atom_and_settles_on_exactly_one():
    opening, closing, weak = Keyword("(", 0, INNER), Keyword(")", INNER, 0), Keyword("w", 1, 0, -5)
    assert stepper.settled([opening, None, weak, closing]) == [2]
    assert stepper.settled([opening, None, closing, weak]) == [0, 2]
    assert stepper.settled([opening, None, None, closing]) == []


def test_joins_go_between_closed_tokens(scan_grammar):
    tokens = read_command(scan_grammar, "walk twice run and jump left")
    modifiers = [getattr(token, "modifier", None) for token in tokens]
    assert modifiers == [None, "twice", mirage.JOIN, None, "and", None, mirage.JOIN, None]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("a +", r"stuck: '\+'"),
        ("( a", r"stuck: '\('"),
        ("( a a )", "stuck"),
        ("( a ]", r"no schema has the keywords '\(' and then '\]'"),
    ],
)
def test_a_malformed_command_names_its_keywords(command, cause):
    grammar = mirage.parse_grammar("a -> A\n( $1 ) -> $1\n[ $1 ] -> $1\n@1 $1 + $2 -> $1 $2")
    with pytest.raises(mirage.InputError, match=cause):
        mirage.interpret(grammar, command)


def test_random_commands_have_the_wanted_length_and_finish():
    rng, lengths = random.Random(1), []
    for _ in range(40):
        grammar = pattern_languages.random_grammar(rng, keywords=16)
        assert len(grammar.lexicon.keywords) == 16
        shapes = stepper.derive(grammar, command_of_length(rng, grammar, 128))
        assert shapes[-1] == (None,)
        lengths.append(len(shapes[0]))
    assert sorted(lengths)[4] >= 120
    assert max(lengths) == 128
