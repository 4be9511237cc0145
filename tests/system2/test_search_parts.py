"""The cost and the first guesses of the searches."""

import pytest

import mirage_jax as mirage
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import cost
from mirage_jax.system2.search.examples import Alphabet, prepare
from mirage_jax.system2.search.hypothesis import Hypothesis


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
        prices.grammar_bits(Hypothesis.of(mirage.parse_grammar(f"a -> A\n{x}"), alphabet))
        for x in (cheaper, dearer)
    )
    assert first < second


def test_work_that_is_granted_raises_every_limit():
    effort = Effort()
    with effort.limited(10), effort.limited(5):
        effort.grant(10)
        for _ in range(100):
            effort.count(1)
    assert effort.done == 16
