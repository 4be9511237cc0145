"""Each field of the distribution does what it says."""

import functools

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.system1.data import inputs, sampler, vocab
from mirage_jax.system1.data.step_rule import INNER, OUTSIDE, GrammarArrays

KEYS = jax.random.split(jax.random.key(0), 200)
ONES = np.ones(vocab.SLOTS, np.int32)
INFIXES = jax.device_put(GrammarArrays(4, ONES, ONES, ONES, ONES, ONES, ONES > 1))


def grammars(**settings):
    draw = functools.partial(sampler.sample_grammar, run=mirage.preset("base", **settings))
    return jax.device_get(jax.jit(jax.vmap(draw))(KEYS))


def infix_inputs(name, **settings):
    config = mirage.preset(name, max_length=16, broken_share=0, **settings)
    return np.asarray(
        jax.jit(jax.vmap(lambda k: inputs.sample_input(k, INFIXES, 16, config)))(KEYS)
    )


def sides(drawn):
    return set(zip(drawn.before_S.ravel().tolist(), drawn.after_S.ravel().tolist(), strict=True))


def test_grammars_can_be_narrow_and_all_tied():
    drawn = grammars(
        wide_weight=0, prefix_weight=0, inner_share=0, priority_levels=1, right_share=1,
        min_schemas=5, max_schemas=7, bare_share=0,
    )  # fmt: skip
    assert sides(drawn) == {(1, 1), (1, 0)}
    assert (drawn.priority_S == drawn.priority_S[:, :1]).all()
    assert drawn.groups_right_S.all()
    assert set(drawn.count.tolist()) == {5, 6, 7}


def test_grammars_can_be_wide_with_many_inner_sides():
    drawn = grammars(wide_weight=1e6, infix_weight=0, postfix_weight=0, inner_share=0.5)
    assert sides(drawn) == {(0, 0), (0, 1), (0, 2), (0, INNER)}
    assert np.mean(drawn.after_S == 0) == pytest.approx(0.02, abs=0.01)
    assert (drawn.after_S == 2).any(axis=1).all()
    inner, outer = (np.sum(drawn.after_S == side) for side in (INNER, 1))
    assert inner / (inner + outer) == pytest.approx(0.5, abs=0.07)


def test_trees_grow_as_often_and_as_long_as_they_are_told_to():
    lengths = np.sum(infix_inputs("tiny", growth=2, growth_rounds=2) != OUTSIDE, axis=1)
    assert set(lengths.tolist()) == {7}  # An infix whose two arguments are infixes.


def test_chains_can_be_all_contests():
    for schema_L in infix_inputs("base", contest_weight=1e6):
        assert set(np.diff(np.flatnonzero(schema_L >= 0)).tolist()) == {2}


@pytest.mark.parametrize(
    "settings", [{"min_schemas": 5}, {"prefix_weight": 0, "infix_weight": 0, "postfix_weight": 0}]
)
def test_an_empty_distribution_is_refused(settings):
    with pytest.raises(mirage.InputError, match=next(iter(settings))):
        mirage.preset("tiny", **settings)
