"""Each config that is refused has two examples that no weights can tell apart."""

import dataclasses

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.experiments import ladder
from mirage_jax.system1.data import sequences, vocab
from mirage_jax.system1.data.step_rule import ATOM, OUTSIDE, GrammarArrays
from mirage_jax.system1.learnability import check_learnable
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.network.weights import param_shapes
from mirage_jax.system1.presets import PRESETS

PREFIX, INFIX, WEAK_POSTFIX, STRONG_POSTFIX = range(4)
GRAMMAR = GrammarArrays(
    count=np.int32(4),
    name_S=np.arange(vocab.SLOTS),
    modifier_S=np.arange(vocab.SLOTS),
    before_S=np.resize([0, 1, 2, 2], vocab.SLOTS),
    after_S=np.resize([2, 1, 0, 0], vocab.SLOTS),
    priority_S=np.resize([2, 3, 1, 4], vocab.SLOTS),
    groups_right_S=np.zeros(vocab.SLOTS, bool),
)
TIE = [ATOM, INFIX, ATOM, INFIX, ATOM]
OTHER_GROUPING = (GRAMMAR, TIE), (GRAMMAR._replace(groups_right_S=~GRAMMAR.groups_right_S), TIE)
OTHER_NAMES = (GRAMMAR, TIE), (GRAMMAR._replace(name_S=GRAMMAR.name_S ^ 1), TIE)
OTHER_RIVAL = [(GRAMMAR, [PREFIX, ATOM, ATOM, ATOM, x]) for x in (WEAK_POSTFIX, STRONG_POSTFIX)]

# A preset, its settings, two examples, what the message names, and the fix that it advises.
FAULTS = [
    ("paper", {"two_deep": False}, OTHER_GROUPING, "paper_layout off", {"paper_layout": False}),
    ("paper", {"layers": 1}, OTHER_NAMES, "layers to 2", {"layers": 2}),
    ("base", {"flat_grammar": True}, OTHER_NAMES, "offset_reach to 1", {"offset_reach": 1}),
    ("base", {"window": 1}, OTHER_RIVAL, "only 2. Set window to 4", {"window": 4}),
    ("base", {"window": 3, "causal_input": True}, OTHER_RIVAL, "only 3", {"window": 4}),
]


def is_told_apart(model, examples):
    """Whether noisy weights give other logits at the first token whose targets differ."""
    rng = np.random.default_rng(0)
    params = jax.tree.map(lambda x: rng.normal(0, 0.3, x.shape).astype("f"), param_shapes(model))

    @jax.jit
    @jax.vmap
    def run(grammar, schema_L):
        row = sequences.make_row(jax.random.key(0), grammar, schema_L[None], 8, model)
        batch = jax.tree.map(lambda x: x[None], row)
        return row.targets.tokens, Transformer(model).apply({"params": params}, batch)[1][0]

    rows = [(grammar, np.array([*schemas, OUTSIDE])) for grammar, schemas in examples]
    targets, logits = jax.device_get(run(*jax.tree.map(lambda *xs: np.stack(xs), *rows)))
    at = np.flatnonzero(targets[0] != targets[1])[0]
    return not np.allclose(*logits[:, at], rtol=0, atol=1e-5)


@pytest.mark.parametrize(("name", "settings", "examples", "advice", "fix"), FAULTS)
def test_a_network_that_cannot_see_what_decides_is_refused(name, settings, examples, advice, fix):
    config = mirage.preset(name, width=8, heads=2, layers=2).replace(**settings)
    assert not is_told_apart(config.model, examples)
    with pytest.raises(mirage.InputError, match=advice):
        check_learnable(config)
    check_learnable(config.replace(**fix))
    assert is_told_apart(dataclasses.replace(config.model, **fix), examples)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("paper", {"broken_share": 0.1}, "right_share to 0"),
        ("paper_deep", {"right_share": 0.5}, "right_share to 0"),
        ("base", {"paper_layout": True}, "right_share to 0"),
        ("base", {"window": 1, "layers": 1, "wide_weight": 0}, "window to 2"),
        ("base", {"modifier_weight": 0}, "ignores every keyword"),
        ("base", {"max_length": 1}, "No input has room"),
        ("base", {"row_length": 16}, "No input has room"),
    ],
)
def test_the_cause_is_named(name, settings, cause):
    with pytest.raises(mirage.InputError, match=cause):
        check_learnable(mirage.preset(name, **settings))


def test_what_can_be_learned_and_the_ablations_pass():
    for config in (
        *PRESETS.values(),
        *(rung.config for rung in ladder.rungs(steps=8, seed=0)),
        mirage.preset("paper", blank_priorities=True),
        mirage.preset("paper", offset_reach=0, layers=1),
        mirage.preset("paper", two_deep=False, infix_weight=0),
        mirage.preset("paper_deep", right_share=1),
        mirage.preset("base", window=1),
        mirage.preset("base", causal_input=True),
        mirage.preset("tiny", layers=1),
    ):
        check_learnable(config)
