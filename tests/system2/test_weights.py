"""The probabilities of answers, the doubts about templates, and the likelihood of given outputs."""

import gc
import math
import random
import re
import string
import tracemalloc

import pytest

import mirage_jax as mirage
from mirage_jax.system2.search import parser
from mirage_jax.system2.weights import likelihood, weighing
from tests.system2.learned import WORDS, answered, chances, doubts, filled, learned

SWAPPING = WORDS + "@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1"
SWAPS = [*filled("{} y {}", "abcd", "abcd"), *filled("{} x", "abcd")]
NOUNS = "hat -> HAT\ncup -> CUP\nbig -> BIG\nold -> OLD\nsix -> SIX\nten -> TEN\n"
PHRASES = filled("{} {}", ["big", "old", "six", "ten"], ["hat", "cup"])


@pytest.fixture(scope="module")
def phrases():
    """Each pair has one modifier, which follows the noun in the output."""
    return learned(NOUNS + "@1:right $1 $2 -> $2 $1", PHRASES)


def test_a_division_without_remainders_does_not_say_how_to_round():
    text = "@unknown numbers\n@1 $1 per $2 -> $($1 // $2)"
    grammar = learned(text, [f"{a * b} per {b}" for a in range(1, 6) for b in range(2, 6)])
    assert doubts(grammar, "60 per 4") == []
    assert doubts(grammar, "9 per 4")[-1].endswith("with a remainder.")
    assert [*chances(grammar, "9 per 4")] == ["2", "3"]


def test_pairs_of_two_words_do_not_say_whether_a_rule_drops_one_or_keeps_the_last():
    text = WORDS + "@2 $1 $2 -> $1 $2\n@1 end $1 -> $1[1:]"
    grammar = learned(text, filled("{}{} {}", ["", "end "], "abcd", "abcd"))
    assert doubts(grammar, "end d a") == []
    assert "whether 'end $1' gives '$1[1:]' or '$1[-1]'" in doubts(grammar, "end a b c")[0]
    assert chances(grammar, "end a b c")["C"] > 0.2


def test_a_slice_may_only_make_up_for_a_wrong_priority():
    text = WORDS + "@1 $1 $2 -> $1 $2\n@2 end $1 -> $1[1:]"
    grammar = learned(text, filled("{}{} {}", ["", "end "], "abcd", "abcd"))
    assert "'$1[-1]' at another priority" in doubts(grammar, "end a b c")[0]


def test_a_rule_that_never_had_different_actions_may_reorder_them():
    text = WORDS + "@1 $1 y $2 -> $1 $2\n[ $1 ] -> $1\n@2 $1 flip -> $1"
    commands = [*filled("[ {} y {} ]", "abcd", "abcd"), *(f"[ {x} y {x} ] flip" for x in "abcd")]
    grammar = learned(text, [*commands, "a flip"])
    assert doubts(grammar, "b flip") == []
    assert chances(grammar, "[ a y b ] flip")["B A"] > 0.1
    assert doubts(grammar, "[ a y b ] flip")[-1].endswith(
        "flip -> $1' with different actions in $1."
    )


def test_a_command_whose_own_pair_is_missed_is_in_doubt():
    text, commands = (
        "@unknown numbers\n@1 $1 y $2 -> $2 $1",
        filled("{} y {}", range(12), range(12)),
    )
    grammar = learned(text, commands[1:], [("0 y 0", "NONE")])
    assert doubts(grammar, "0 y 1") == []
    assert doubts(grammar, "0 y 0") == [
        "A training pair gives this very command another output; the answer could also be 'NONE'."
    ]
    assert chances(grammar, "0 y 0") == {"0 0": 0.5, "NONE": 0.5}


def test_a_copied_word_that_is_nearly_a_keyword_may_be_a_typo():
    names = ["maple", "birch", "cedar", "willow"]
    grammar = learned(
        "@unknown copy\n@1 double $1 -> $1 $1\n@2 $1 $2 -> $1 $2",
        [*(f"double {x} oak" for x in names), "oak elm"],
    )
    assert doubts(grammar, "spruce oak") == []
    assert doubts(grammar, "duoble oak") == [
        "'duoble' has no rule and is copied, but it may be a typo for 'double'."
    ]


def test_both_orders_of_two_modifiers_get_real_probability(phrases):
    found = chances(phrases, "six big hat")
    assert min(found["HAT BIG SIX"], found["HAT SIX BIG"]) > 0.05
    assert sum(found.values()) == pytest.approx(1)
    assert sorted(found.values(), reverse=True) == [*found.values()]
    assert doubts(phrases, "six big hat")
    assert repr(chances(phrases, "six hat")) == "{'HAT SIX': 1.0}"


def test_a_rule_that_misses_pairs_lowers_the_probability():
    grammar = learned(SWAPPING, SWAPS, [(f"{x} x x", "OTHER") for x in "ab"])
    assert chances(grammar, "c x") == {"C C": (4 + 1) / (6 + 2)}


def test_an_output_that_is_not_the_grammars_is_in_doubt(phrases):
    found = weighing.weigh_output(phrases, ("six", "hat"), ("SIX",))
    assert (found.probability, found.alternatives) == (0, ((("HAT", "SIX"), 1),))
    assert found.doubts[0].sentence == "The network's answer is not the grammar's."


def test_the_log_likelihood_sums_over_the_outputs_and_allows_for_lapses(phrases):
    found = chances(phrases, "six big hat")
    given = [("six big hat", "HAT BIG SIX")] * 3 + [("six big hat", "HAT SIX BIG")]
    exact = 3 * math.log(found["HAT BIG SIX"]) + math.log(found["HAT SIX BIG"])
    assert mirage.log_likelihood(phrases, given, lapse=0) == pytest.approx(exact)
    assert mirage.log_likelihood(phrases, [("hat", "CUP")], lapse=0) == -math.inf
    # A lapse draws one of six actions, and then the end.
    assert mirage.log_likelihood(phrases, [("hat", "CUP")]) == pytest.approx(math.log(0.01 / 7**2))
    assert mirage.log_likelihood(phrases, [("new", "CUP")]) == pytest.approx(math.log(1 / 7**2))
    with pytest.raises(mirage.InputError, match="share from 0 to 1"):
        mirage.log_likelihood(phrases, given, lapse=2)
    with pytest.raises(mirage.InputError, match="written grammar has no probabilities"):
        mirage.log_likelihood(mirage.parse_grammar(str(phrases)), given)


def test_the_shares_of_several_outputs_stand_beside_their_probabilities(phrases):
    given = [("six big hat", "HAT SIX BIG")] * 3 + [("six big hat", "HAT"), ("cup", "CUP")]
    found = chances(phrases, "six big hat")
    assert [x[1:] for x in likelihood.shares(phrases, mirage.as_pairs(given))] == [
        (("HAT", "SIX", "BIG"), 3, 0.75, found["HAT SIX BIG"]),
        (("HAT",), 1, 0.25, 0),
        (("HAT", "BIG", "SIX"), 0, 0, found["HAT BIG SIX"]),
    ]


def test_the_memory_does_not_grow_with_the_commands(monkeypatch):
    """Each command brings a new word. The limits are lowered, so that a few commands reach them."""
    monkeypatch.setattr(weighing, "_MOST_ACTIONS", 49)
    monkeypatch.setattr(parser, "_MOST_REMEMBERED", 49)
    grammar, sizes = learned("@unknown copy\n" + SWAPPING, SWAPS), []
    tracemalloc.start()
    try:
        for start in (0, 150):
            assert all(doubts(grammar, f"a y {'w' * 200}{i} x") for i in range(start, start + 150))
            gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[1] < 1.3 * sizes[0]


def test_made_up_suggestions_are_sentences_of_the_language():
    """To the grammar, `by` may follow any noun. In the pairs it always needs `was`."""
    grammar = mirage.parse_grammar("""
        @unknown copy
        @4 the $1 -> * $1
        @3 $1 by $2 -> $1 , $2
        @2 $1 sent $2 -> send ( $1 , $2 )
        @2 $1 was given $2 -> give ( $1 , $2 )
        @1 $1 and $2 -> $1 ; $2
        @0 $1 . -> $1
    """)
    rng, nouns = random.Random(0), [f"{x}o" for x in string.ascii_lowercase]
    forms = ["the {} sent {} .", "{} sent the {} .", "{} was given {} by {} ."]
    commands = [form.format(*rng.sample(nouns, 3)) for form in forms * 60]
    pairs = answered(grammar, [*commands, "ao sent bo and co sent do ."])
    made_up = mirage.suggest(pairs, 10, grammar=grammar)
    made_up += [question.command for question in mirage.open_priorities(grammar, pairs)]
    noun = "(the )?[a-z]o"
    clause = f"{noun} (sent {noun}|was given {noun}( by {noun})*)"
    assert len(made_up) > 2
    assert [x for x in made_up if not re.fullmatch(rf"{clause}( and {clause})* \.", x)] == []


def test_a_word_that_is_only_defined_is_suggested_where_words_stand():
    grammar = mirage.parse_grammar(SWAPPING + "\ne -> E\nf -> F\n@0 $1 . -> $1 END")
    pairs = [*answered(grammar, filled("{} y {} .", "abcd", "abcd")), ("e", "E"), ("f", "ODD")]
    made_up = mirage.suggest([*pairs, ("f", "ODD")], 5, grammar=grammar)
    assert made_up
    assert all(re.fullmatch(r"[a-e]( y [a-e])+ \.", command) for command in made_up)
