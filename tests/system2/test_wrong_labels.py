"""A pair counts as often as it occurs, and a single one does not bend a settled rule."""

import itertools

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.system2.search.examples import Alphabet, prepare
from mirage_jax.system2.search.moves import outliers
from mirage_jax.system2.verdict import judge
from tests.system2.states import commands, rules, state_of

pytestmark = pytest.mark.usefixtures("short_searches")

WORDS = "".join(f"{x} -> {x.upper()}\n" for x in "abcd")
FROM_TWO = commands("{} y {}", words="abcd")
JOINED = WORDS + "@2 $1 $2 -> $1 $2\n"
SHAPES = "e -> E @odd\nf -> F @odd\n@1 $1@odd x -> $1 ODD\n@1 $1 x -> $1\n"

BENDS = {
    "modulus": (
        "@unknown numbers\n" + "".join(f"{i} -> {i}\n" for i in range(6)),
        ("$1 y $2 -> $($1 + $2)", "$1 y $2 -> $(($1 + $2) % 10)"),
        (commands("{} y {}", words="012345")[:-1], "5 y 5", "5 y 5 y 1"),
    ),
    "slice": (
        JOINED,
        ("$1 y $2 -> $2 $1", "$1 y $2 -> $2[::-1] $1"),
        ([*FROM_TWO, *commands("{} {}", words="abcd")], "a y b c", "b y c d"),
    ),
    "case": (
        WORDS + SHAPES,
        ("$1 y $2 -> $2 $1", "$1 y $2 -> $2 $1\n@1 $1@odd y $2 -> $1 $2"),
        ([*FROM_TWO, "a x", "e x", "f x", "a y e"], "e y a", "f y b"),
    ),
    "exception": (
        WORDS,
        ("$1 y $2 -> $2 $1", "$1 y $2 -> $2 $1\nd y d -> A"),
        (FROM_TWO[:-1], "d y d", "d y d y a"),
    ),
}


@pytest.mark.parametrize("kind", BENDS)
def test_a_detail_of_a_settled_rule_needs_two_pairs(kind):
    rest, versions, (settled, one, second) = BENDS[kind]
    straight, bent = (f"{rest}@1 {x}" for x in versions)
    state = state_of(bent, bent, [*settled, one])
    assert outliers.straighten(state)
    assert rules(state.hypothesis.grammar()) == rules(mirage.parse_grammar(straight))
    assert [" ".join(x.command) for x in state.wrong] == [one]
    for more in (second, one):
        assert not outliers.straighten(state_of(bent, bent, [*settled, one, more]))


def test_a_single_pair_still_shapes_a_rule_that_few_others_show():
    bent = JOINED + "@1 $1 y $2 -> $2[::-1] $1"
    given = [*FROM_TWO[:4], *commands("{} {}", words="abcd"), "a y b c"]
    assert not outliers.straighten(state_of(bent, bent, given))


def test_one_wrong_product_is_a_miss_and_one_pair_teaches_a_word():
    pairs = [(f"{a} by {b}", a * b) for a in range(1, 9) for b in range(1, 9)]
    pairs[-1] = ("8 by 8", 7)  # It is 64 modulo one more than the largest other product.
    verdict = mirage.induce_with_verdict([*pairs, ("dozen by 2", 24), ("dozen", 12)])
    assert mirage.interpret(verdict.grammar, "20 by dozen") == ("240",)
    assert [" ".join(x.command) for x in verdict.fit.unexplained] == ["8 by 8"]


def test_one_large_wrong_label_does_not_hide_a_modulus():
    pairs = [(f"{a} plus {b}", (a + b) % 7) for a in range(7) for b in range(7)]
    pairs[20] = (pairs[20][0], 40)
    assert rules(mirage.induce(pairs)) == {"$1 plus $2 -> $(($1 + $2) % 7)"}


def test_one_wrong_label_does_not_turn_a_settled_priority(mine):
    truth = mirage.parse_grammar(WORDS + "@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1")
    given = commands("{}", "{} x", "{} y {}", "{} y {} x", words="abcd")
    pairs = [(x, mirage.interpret(truth, x)) for x in given if x != "a y b x"]
    assert mine(mirage.as_pairs([*pairs, ("a y b x", "B A B A")])) == truth


def labelled(template, given):
    words = "".join(f"{x} -> {x.upper()}\n" for x in "abcdefgh")
    grammar = mirage.parse_grammar(f"{words}@1 $1 y $2 -> {template}")
    return mirage.as_pairs((x, mirage.interpret(grammar, x)) for x in given)


@pytest.mark.parametrize("common", ["$2 $1", "$1 $2 $1"])
@pytest.mark.parametrize("steps", [(1,), (2, 3)], ids=["the same commands", "more commands"])
def test_the_variant_with_the_most_pairs_wins(common, steps):
    def apart(step):
        return [f"{a} y {b}" for a, b in zip("abcdefgh", ("abcdefgh" * 2)[step:], strict=False)]

    rare = labelled("$1 $2", itertools.chain(*map(apart, steps)))
    usual = labelled(common, [*"abcdefgh", *apart(1)])
    verdict = mirage.induce_with_verdict([*usual * 9, *rare])
    assert f"$1 y $2 -> {common}" in rules(verdict.grammar)
    assert set() < set(verdict.fit.unexplained) <= set(rare)


def test_the_verdict_counts_a_pair_as_often_as_it_occurs():
    grammar = mirage.parse_grammar(WORDS + "@1 $1 y $2 -> $2 $1")
    pairs = labelled("$2 $1", FROM_TWO) * 2 + mirage.as_pairs([("a y b", "C")] * 8)
    verdict = judge(grammar, pairs)
    assert (str(verdict.fit), verdict.constant) == ("32 of 40 pairs (80.0%)", (("C",), 0.2))
    assert "Of the 40 training pairs with the rule '$1 y $2 -> $2 $1', 8 are missed." in (
        verdict.doubts("c y d")
    )


def test_neither_the_order_of_the_pairs_nor_writing_all_twice_changes_the_examples():
    def examples(pairs):
        return [(x.command, x.target, x.count) for x in prepare(pairs, Alphabet())]

    pairs = scan.all_pairs()[::500] + scan.all_pairs()[:1]
    assert examples(pairs) == examples(pairs[::-1] * 2)
    assert sorted({count for *_, count in examples(pairs)}) == [1, 2]
