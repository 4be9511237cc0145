"""Glue and the rule for the whole command, in the stepper, the loop, traces and samples."""

import json
import random

import pytest

import mirage_jax as mirage
from mirage_jax.views import html, nodes

WORDS = "@unknown copy\nny -> new york\nnothing ->\n( $1 ) -> $1\n"


@pytest.fixture
def answer(stand_in):
    """The stepper's answer, once the loop and its trace have given the same."""

    def answer(rules, command):
        grammar = mirage.parse_grammar(WORDS + rules)
        assert mirage.parse_grammar(str(grammar)) == grammar
        [solution] = stand_in().solve(grammar, command)
        [traced] = stand_in().solve(grammar, mirage.State.start(grammar, command))
        assert solution.output == traced.output == mirage.interpret(grammar, command)
        return solution.output

    return answer


@pytest.mark.parametrize(
    ("template", "command", "output"),
    [
        ("+$1", "20", ["+20"]),
        ("capital($1)", "ny", ["capital(new", "york)"]),
        ("capital($1)", "nothing", ["capital()"]),
        ("$1$1", "ny", ["new", "yorknew", "york"]),
        ("$1$1", "nothing", []),
        ("$1[-1]ish $1[:1],", "ny", ["yorkish", "new,"]),
        ("$($1 * (1 + 1))px;$($1 + 1) end", "4", ["8px;5", "end"]),
        (r"$1\0 \$$1 \#$1 \@$1 $1\[0] $1\\", "4", ["40", "$4", "#4", "@4", "4[0]", "4\\"]),
        (r"f(\$1) a\d \$1 US$ $1$", "4", ["f($1)", r"a\d", "$1", "US$", "4$"]),
        ("$1\u0301", "e", ["é"]),
    ],
)
def test_text_joins_the_nearest_action(answer, template, command, output):
    assert answer(f"@1 $1 x -> {template}", f"{command} x") == tuple(output)


def test_glue_is_the_same_as_joining_strings(answer):
    rng, spelled = random.Random(0), {"a": "a", "ny": "new york", "nothing": ""}
    for _ in range(50):
        template = "".join(rng.choices(["$1", "$2", "$1", " ", "-", "x", "(", "<"], k=6))
        first, second = rng.choices(list(spelled), k=2)
        joined = template.replace("$1", spelled[first]).replace("$2", spelled[second])
        assert answer(f"@1 $1 and $2 -> {template}", f"{first} and {second}") == (*joined.split(),)


def test_a_glued_action_is_one_action_afterwards(answer):
    rules = """
        @3 $1 tens -> $1\\0
        @2 $1 plus $2 -> $($1 + $2)
        @1 $1=42 checked -> YES
        @1 $1 checked -> $1[::-1]
    """
    assert answer(rules, "4 tens plus 2 checked") == ("YES",)
    assert answer(rules, "ny tens checked") == ("york0", "new")


def test_older_formats_and_primitives_have_no_glue():
    rules = "price -> US$5\n@1 of $1 -> f($1)"
    for header, output in (("# mirage grammar 3\n", "f($1)"), ("", "f(US$5)")):
        grammar = mirage.parse_grammar(header + rules)
        assert mirage.interpret(grammar, "of price") == (output,)
        assert mirage.parse_grammar(str(grammar)) == grammar


def test_an_action_that_keeps_doubling_meets_a_limit(stand_in):
    grammar = mirage.parse_grammar("a -> A\n@1 $1 x -> $1$1")
    over, within = stand_in().solve(grammar, ["a" + " x" * 60, "a x x"])
    assert over.error == "$1$1 fails: it is over the limit of 100,000 characters"
    assert within.output == ("AAAA",)


def test_the_rule_for_the_whole_command_applies_once_and_last(answer):
    rules = "$1 -> $1 / $1\n@1 $1 x -> X $1"
    assert answer(rules, "a") == ("a", "/", "a")
    assert answer(rules, "( a x ) x") == ("X", "X", "a", "/", "X", "X", "a")
    assert answer(rules, "a b x") == ("a", "X", "b", "/", "a", "X", "b")


def test_the_rule_for_the_whole_command_has_cases(answer, stand_in):
    rules = "who -> WHO @question\n$1@question -> $1 ?\n$1=stop -> !"
    assert answer(rules, "who a") == ("WHO", "a", "?")
    assert answer(rules, "stop") == ("!",)
    [failed] = stand_in().solve(mirage.parse_grammar(WORDS + rules), "a who")
    assert failed.error.endswith("$1 is 'a WHO' and $1 has the head word 'a' (no class)")


def test_a_trace_ends_with_the_rule_for_the_whole_command(stand_in, run, tmp_path):
    grammar = mirage.parse_grammar(WORDS + "$1 -> say($1)\n@1 $1 x -> $1 $1")
    one, two = stand_in().solve(grammar, ["a x", "a b"])
    assert len(one.trace) == 1
    assert str(one).splitlines()[-2] == "  whole command: #1   by $1 -> say($1)   gives say(a a)"
    assert one.fold(str, lambda schema, value: (schema.modifier, value)) == ("", ("x", "a"))
    assert "$1 -&gt; say($1)" in html.section(one)
    assert [child.label for child in nodes.roots(two)[0].children()] == ["a", "b"]

    mirage.write_grammar(grammar, tmp_path / "g")
    line = run("solve", f"--grammar={tmp_path / 'g'}", "--trace", "--format=jsonl", "a x")[0]
    assert json.loads(line)["whole_command"] == {"schema": "$1 -> say($1)", "gives": "say(a a)"}


def test_samples_have_the_rule_for_the_whole_command_on_top_of_their_depth():
    grammar = mirage.parse_grammar("a -> A\n@1 $1 x -> $1s\n$1 -> [$1]")
    pairs = mirage.sample_pairs(grammar, 2, min_depth=1, depth=2)
    assert sorted(map(str, pairs)) == ["a x -> [As]", "a x x -> [Ass]"]
