"""The search's fast path, `check` and the doubts all agree with the stepper, also at its limits."""

import random
import tracemalloc

import pytest

import mirage_jax as mirage
from mirage_jax import limits
from mirage_jax.data.commands import random_command
from mirage_jax.languages import class_languages, pattern_languages, value_languages
from mirage_jax.system2.search.examples import Alphabet
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.verdict import judge
from mirage_jax.system2.weights.weighing import weigh
from tests.system2.random_tasks import (
    answer,
    grammar_with_optional_parts,
    with_glue_and_a_whole_rule,
)


def generated(family):
    return lambda rng: mirage.parse_grammar(family.task(rng.randrange(1000), 0, 0).text)


def in_format_4(make):
    return lambda rng: with_glue_and_a_whole_rule(make(rng), rng)


FAMILIES = {
    "optional parts": (grammar_with_optional_parts, 150),
    "patterns": (pattern_languages.random_grammar, 60),
    "classes": (generated(class_languages), 15),
    "values": (generated(value_languages), 15),
    "glued patterns": (in_format_4(pattern_languages.random_grammar), 40),
    "glued classes": (in_format_4(generated(class_languages)), 10),
    "glued values": (in_format_4(generated(value_languages)), 10),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_whole_and_broken_commands_get_the_steppers_answer(family):
    (make, count), rng, answered = FAMILIES[family], random.Random(0), []
    for grammar in (make(rng) for _ in range(count)):
        right, wrong, hypothesis = [], [], Hypothesis.of(grammar, alphabet := Alphabet())
        for _ in range(10):
            words = list(random_command(rng, grammar, rng.randint(1, 3)))
            if rng.random() < 0.3:
                words.insert(rng.randrange(len(words)), rng.choice(words))
            expected = answer(grammar, words)
            answered.append(expected is not None)
            right += [mirage.Pair(words, expected)] if answered[-1] else []
            wrong.append(mirage.Pair(words, (*expected[1:], "OTHER") if answered[-1] else ""))
            copies = {x: alphabet[x] for x in words if grammar.settings.copies(x)}
            values = hypothesis.with_words(copies | hypothesis.words).run(tuple(words), 10**6)
            assert (alphabet.decode("".join(values)) if values else None) == expected, words
        assert list(mirage.check(grammar, right + wrong).unexplained) == wrong
        verdict = judge(grammar, right + wrong)
        assert list(verdict.fit.unexplained) == wrong
        assert all(weigh(verdict.grammar, x.command).output == x.actions for x in right)
    assert 0.1 < sum(answered) / len(answered) < 0.95


def test_two_optional_parts_that_share_a_keyword_are_taken_in_the_steppers_order():
    grammar = mirage.parse_grammar("""
        a -> A
        @0:right $1 q $2 r -> Q $1 $2
        @0:right $1 r $2 p $3 -> R $1 $2 $3
        @0:right $1 r $2 q $3 p $4 -> S $1 $2 $3 $4
    """)
    command, hypothesis = tuple("araqarpa"), Hypothesis.of(grammar, Alphabet())
    assert hypothesis.run(command) == [hypothesis.alphabet.encode("RAQAAA")]
    assert mirage.check(grammar, [(command, "R A Q A A A")]).explained == 1


REPEATING = mirage.parse_grammar("""
    @unknown numbers
    a -> A
    b -> B
    @3 $1 square $2 -> $(repeat(repeat($1, $2), $2))
    @2 $1 times $2 -> $(repeat($1, $2))
    @1 $1 then $2 -> $1 $2
    @0 count $1 -> $(len($1))
""")


@pytest.fixture(scope="module")
def repeating():
    given = ["a times 2", "b times 3", "a times 4", "a then b", "b then a", "b then b", "count a"]
    return judge(REPEATING, mirage.as_pairs((x, answer(REPEATING, x)) for x in given))


@pytest.mark.parametrize("count", [2, 5000, limits.MAX_OUTPUT_ACTIONS // 2])
def test_a_long_answer_has_the_doubt_of_a_short_one(repeating, count):
    order, template = repeating.doubts(f"a then b times {count}")
    assert "whether 'then' or 'times' goes first; the answer could also be 'A B A B" in order
    assert "whether '$1 then $2' gives" in template


@pytest.mark.parametrize(
    "command",
    [
        "a square 300000",
        "a times 999999 times 999999",
        "a times 600000 then b times 600000",
        f"count a times {limits.MAX_FORMULA_ACTIONS + 1}",
    ],
    ids=["repeat", "repeat again", "actions", "formula"],
)
def test_past_a_limit_there_is_no_answer_no_doubt_and_little_memory(repeating, command):
    with pytest.raises(mirage.InputError, match="limit"):
        mirage.interpret(REPEATING, command)
    pair = mirage.Pair(command, str(limits.MAX_FORMULA_ACTIONS + 1))
    tracemalloc.start()
    try:
        assert repeating.doubts(command) == []
        assert mirage.check(REPEATING, [pair]).explained == 0
        assert mirage.Miner(start_from=REPEATING, without=["anneal"])([pair])
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


def test_a_long_answer_gets_no_further_doubt_where_priorities_are_tied():
    grammar = REPEATING.with_priority("times", 1)
    given = ["a times 2", "b times 3", "a times 4", "a then b", "b then a", "b then b"]
    verdict = judge(grammar, mirage.as_pairs((x, answer(grammar, x)) for x in given))
    short, long = (
        [doubt.split(";")[0] for doubt in verdict.doubts(f"a then b times {count}")]
        for count in (2, 5000)
    )
    assert short == long
    assert "whether 'then' or 'times' goes first" in short[0]


def test_a_command_with_too_many_tokens_has_no_doubt(repeating):
    assert repeating.doubts("a then " * 400 + "b times 2")
    assert not repeating.doubts("a then " * limits.MAX_COMMAND_TOKENS + "b times 2")


def test_a_deeply_nested_pair_has_a_verdict():
    grammar = mirage.parse_grammar("a -> A\n@1 $1 x -> $1 X\n@2 y $1 -> $1 Y")
    pairs = mirage.as_pairs([("a" + " x" * 600, "A" + " X" * 600), ("y a", "A Y")])
    assert "as in 'y a x'" in str(judge(grammar, pairs))
