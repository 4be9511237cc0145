"""Token assignments, the kinds of patch, the inner sites and the pure function."""

import itertools

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from tests.probing.test_inside import close

pytestmark = pytest.mark.usefixtures("exact_products")

INNER = ("queries", "keys", "values", "neurons")
GRAMMAR = mirage.parse_grammar("""
    a -> A
    ( $1 ) -> $1
    @3 - $1 -> $1 N
    @2 $1 * $2 -> $1 $2 M
    @2 $1 / $2 -> $1 $2 D
    @1 $1 + $2 -> $1 $2 P
    @1 $1 - $2 -> $1 $2 S
""")
SMALL = mirage.parse_grammar("a -> A \n @2 $1 * $2 -> $1 $2 M \n @1 $1 + $2 -> $1 $2 P")


def start(*commands, grammar=GRAMMAR):
    return [mirage.State.start(grammar, command) for command in commands]


STATES = start("a + a * a", "a * a + a", "( a ) / a", "a + a * a") + start("a + a", grammar=SMALL)


def logits(model, states):
    return model.probe_many(states, "logits", part="output")["logits"]


def slot_tokens(model, assigned):
    """The name, the modifier and the priority in each slot, as the network gets them."""
    [slots] = mirage.encode(model.config, assigned).grammar
    words = [[model.config.vocabulary[token] for token in slot] for slot in slots if slot.any()]
    return [[x for x in slot if x[-1].isdigit() and "ARG" not in x] for slot in words]


def test_tokens_that_are_set_reach_the_network_and_the_labels_follow_them(model):
    [state] = start("a + a * a", grammar=SMALL)
    chosen = {"slots": {"+": 9, "*": 4}, "names": {"+": 7}, "priorities": {"*": 3}}
    assigned = mirage.assign_tokens(state, **chosen)
    expected = [["SC_0", "MOD_4", "PRIORITY_3"], ["SC_7", "MOD_9", "PRIORITY_0"]]
    assert slot_tokens(model, assigned) == expected
    probe = model.probe(*assigned)
    assert " ".join(probe.labels) == "[*] [+] a + a * a EOS a + a [*] a EOS"


def test_random_tokens_keep_the_right_step_and_hide_the_ranks(model):
    states = start(*(f"a {x} a {y} a" for x, y in itertools.permutations("+*/", 2))) * 40
    usual, drawn = (model.probe_many(x) for x in (states, mirage.assign_tokens(states, seed=0)))
    assert np.array_equal(drawn.settled, usual.settled)
    assert drawn.correct.mean() > 0.95
    assert np.array_equal(
        *(np.take_along_axis(x.labels, x.slots[:, [1, 3]], 1) for x in (usual, drawn))
    )
    unequal = (usual.labels[:, usual.input] == "+").any(axis=1)

    def told_by_the_tokens(probes):
        lower_first = probes.inputs[:, 1] < probes.inputs[:, 3]
        return abs(2 * (lower_first == probes.settled[:, 1])[unequal].mean() - 1)

    assert told_by_the_tokens(usual) == 1 and told_by_the_tokens(drawn) < 0.25


def test_a_seed_draws_alike_for_each_place_and_keeps_what_is_set(model):
    first, second = (
        mirage.encode(model.config, mirage.assign_tokens(start(x) * 9, 5, slots={"+": 15}))
        for x in ("a + a", "a * a")
    )
    assert np.array_equal(first.grammar, second.grammar)
    assert len(np.unique(first.grammar, axis=0)) == 9
    assert {model.config.vocabulary[token] for token in first.inputs.tokens[:, 1]} == {"MOD_15"}


def test_states_with_a_grammar_each_get_what_each_gets_alone(network):
    assigned = mirage.assign_tokens([STATES[0], STATES[-1]] * 5, seed=1)
    together = network.probe_many(assigned, "attention", "residual")
    for i in (0, 9):
        alone, present = network.probe(assigned[i]), together.labels[i] != ""
        assert tuple(together.labels[i, present]) == alone.labels
        close(together["attention"][i][..., present][..., present, :], alone.attention)
        close(together["residual"][i][1:, present], alone.hidden)


@pytest.mark.parametrize("part", ["input", "grammar"])
def test_a_list_patches_each_state_from_its_own_source(model, part):
    flipped = GRAMMAR.with_priority("+", 5)
    sources = start("a * a + a", "a + a * a") + start("a", "a / a + a", "a * a", grammar=flipped)
    paired = logits(model.patch("L0.residual_in", "L1.H0", source=sources, part=part), STATES)
    for state, source, found in zip(STATES, sources, paired, strict=True):
        [alone] = logits(model.patch("L0.residual_in", "L1.H0", source=source, part=part), [state])
        close(found[: len(alone)], alone)
    assert not np.allclose(paired[0], paired[3], atol=0.01)


@pytest.mark.parametrize("shape", [(), (64,), (2, 64), (5, 1, 64), (5, 2, 64)])
def test_an_array_takes_the_place_of_the_activation(model, shape):
    values = np.random.default_rng(0).normal(size=shape)
    patched = model.patch("L1.mlp", source=values, part="input", positions=[3, 1])
    found, intact = (x.probe_many(STATES, "mlp", part="input")["mlp"] for x in (patched, model))
    close(found[:, 1, [3, 1]], np.broadcast_to(values, (5, 2, 64)))
    close(found[:, 1, [0, 2]], intact[:, 1, [0, 2]])


def test_a_function_equals_the_array_that_it_computes_and_works_in_the_loop(model):
    direction = np.random.default_rng(0).normal(size=64)
    values = model.probe_many(STATES, "residual", part="input")["residual"][:, 2] + direction
    steered, given = (
        model.patch("L2.residual_in", source=source, part="input")
        for source in (lambda x: x + direction, values)
    )
    close(logits(steered, STATES), logits(given, STATES))
    assert not np.allclose(logits(steered, STATES), logits(model, STATES), atol=0.01)
    for hook, solved in ((lambda x: x, True), (lambda x: x.fill(0), False)):
        [solution] = model.patch("L0.attention", source=hook).solve(GRAMMAR, "a + a * a")
        assert (solution.error is None) == solved


def test_a_function_sees_the_changes_before_it_and_only_a_states_own_positions(model):
    seen = []
    watched = model.patch("L2.H1", source=lambda x: seen.append(x.copy()), part="input")
    watched = watched.ablate("L0.mlp").patch("L2.H1", source=lambda x: 2 * x, part="input")
    doubled = watched.probe_many(STATES[-1:], "mixed", part="input")["mixed"]
    ablated = model.ablate("L0.mlp").probe_many(STATES[-1:], "mixed", part="input")["mixed"]
    close(seen, ablated[:, 2, :, 16:32])
    close(doubled[:, 2, :, 16:32], 2 * ablated[:, 2, :, 16:32])


@pytest.mark.parametrize(
    ("site", "matrix", "columns"),
    [
        ("L1.H2.queries", "qkv", slice(32, 48)),
        ("L1.H1.keys", "qkv", slice(80, 96)),
        ("L1.values", "qkv", slice(128, 192)),
        ("L1.neurons", "up", slice(None)),
    ],
)
def test_ablating_an_inner_site_equals_zeroing_its_weights(shallow, site, matrix, columns):
    params = jax.tree.map(np.array, shallow.params)
    params["blocks_1"][matrix]["kernel"][:, columns] = 0
    models = shallow.ablate(site), mirage.Model(shallow.config, params), shallow
    found, expected, intact = (x.probe_many(STATES, *INNER, "residual") for x in models)
    for kind in (*INNER, "residual"):
        close(found[kind], expected[kind])
    assert not np.allclose(found["residual"], intact["residual"], atol=0.01)


def test_one_neuron_can_be_set(shallow):
    probes = shallow.patch("L1.N17", source=-1).probe_many(STATES[:1], "neurons")
    assert np.array_equal(np.argwhere((probes["neurons"][0] < 0).all(axis=1)), [[1, 17]])


def test_the_pure_function_gives_what_a_probe_records(shallow):
    probes, batch = shallow.probe_many(STATES, "logits", "residual", *INNER), encoded(shallow)
    assert np.array_equal(batch.targets.tokens, probes.targets)
    # A probe's output positions read what the network wrote, and this network errs.
    batch = batch._replace(targets=batch.targets._replace(tokens=probes.outputs))
    found, activations = mirage.forward(shallow.config, shallow.params, batch)
    real = batch.inputs.example == 0
    close(found[real], probes["logits"][:, probes.output][real])
    for part, kind in itertools.product(("input", "output"), ("residual", *INNER)):
        recorded = probes[kind][:, :, getattr(probes, part)]
        close(activations[part, kind].swapaxes(1, 2)[real], recorded.swapaxes(1, 2)[real])


def encoded(model, states=STATES):
    return mirage.encode(model.config, states)


def test_the_pure_function_can_be_mapped_and_differentiated(noisy):
    batch = encoded(noisy, STATES[:2])

    def logit(params, added, row):
        return mirage.forward(noisy.config, params, row, {("input", "keys"): added})[0][3, 9]

    added = np.random.default_rng(0).normal(size=(2, 1, 6, 8)).astype("f")
    each = jax.jit(jax.vmap(jax.value_and_grad(logit, (0, 1)), (None, 0, 0)))
    values, (by_weight, by_key) = each(noisy.params, 0 * added, batch)
    close(values, mirage.forward(noisy.config, noisy.params, batch)[0][:, 3, 9])
    above, below = (each(noisy.params, step * added, batch)[0] for step in (0.05, -0.05))
    slope = (by_key * added).sum(axis=(1, 2, 3))
    np.testing.assert_allclose(slope, (above - below) / 0.1, rtol=0.02)
    assert slope.all() and by_weight["embedding"].any(axis=(1, 2)).all()


def test_a_position_that_only_the_first_steps_have_is_no_error(model):
    changed = model.patch("L0.mlp", source=lambda x: x, part="input", positions=[5])
    assert changed.solve(GRAMMAR, ["a + a", "a + a * a"])[1].output == (*"AAAMP",)


def far(model, part="input"):
    return model.ablate("L0.H0", part=part, positions=[40, 50])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: far(m).probe(STATES[0]), "L0.H0 at position 40 touches nothing.* at most 6"),
        (lambda m: far(m, "output").step(STATES[0]), "touches nothing: the output"),
        (lambda m: far(m, "grammar").solve(SMALL, "a + a"), "the grammar has at most 2"),
        (lambda m: mirage.evaluate(far(m), SMALL, [("a + a", "A A P")]), "touches nothing"),
        (lambda m: m.ablate(), "no site is named"),
        (lambda m: m.ablate("L0.H0", part="input", positions=[]), "positions is empty"),
        (lambda m: m.ablate("L0.N256"), "unknown site.*L0.N0 to L0.N255"),
        (lambda m: m.patch("L0.H0", source=STATES).probe(STATES[0]), "for 5 state.*there are 1"),
        (lambda m: m.patch("L0.H0", source=STATES).solve(SMALL, "a + a"), "only in probe"),
        (lambda m: m.patch("L0.H0", source=np.ones(64)), r"does not fit L0.H0, which takes \[16\]"),
        (lambda m: m.patch("L0.H0", source=np.ones((3, 16))), "name the part"),
        (lambda m: m.patch("L0.H0", source=[np.nan]), "not finite"),
        (lambda m: m.patch("L0.H0", source=None), "None is no State"),
        (lambda m: m.patch("L0.H0", source=np.transpose).probe(STATES[0]), "gives L0.H0 the shape"),
        (lambda m: mirage.assign_tokens(STATES, slots={"^": 1}), "'\\^' is no keyword"),
        (lambda m: mirage.assign_tokens(STATES, slots={"-": 1}), "several roles"),
        (lambda m: mirage.assign_tokens(STATES, names={"+": 16}), "from 0 to 15"),
        (lambda m: assigned(m, names={"+": 1, "*": 1}), "cannot have the same name"),
        (lambda m: assigned(m, priorities={"+": 5, "*": 4}), "must keep the order"),
        (lambda m: assigned(m, priorities={"*": 15}), "leave a token for each"),
        (lambda m: assigned(m, priorities={"*": 4, "/": 5}), "share a token"),
        (lambda m: assigned(m, priorities={"(": 4}), "no priority"),
        (lambda m: mirage.forward(m.config, m.params, STATES), "it must be a Batch"),
        (lambda m: mirage.forward(m.config, m.params, encoded(m), {"mlp": 0}), "a key is a part"),
        (
            lambda m: mirage.forward(m.config, m.params, encoded(m), {("input", "mlp"): 0}),
            r"is \(\), not \(5, 4, 6, 64\)",
        ),
    ],
)
def test_a_mistake_is_named(model, call, message):
    with pytest.raises(mirage.InputError, match=message):
        call(model)


def assigned(model, **chosen):
    return encoded(model, mirage.assign_tokens(STATES[0], **chosen))
