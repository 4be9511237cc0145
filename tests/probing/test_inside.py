"""Probes and interventions. Nearly all states fit the shortest row, which is compiled once."""

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.probing import recording

pytestmark = pytest.mark.usefixtures("exact_products")

KINDS = ("attention", "residual", "heads", "mixed", "mlp", "logits")
OTHER_GRAMMAR = mirage.parse_grammar("a -> A \n @2 $1 * $2 -> $1 $2 M \n @1 $1 + $2 -> $1 $2 P")


def close(actual, desired):
    np.testing.assert_allclose(actual, desired, rtol=1e-3, atol=2e-3)


@pytest.fixture(scope="module")
def states(scan_grammar):
    """Two grammars and several lengths. The first and the last look alike to the network."""
    commands = ("jump twice", "walk left twice and run", "a + a * a", "walk", "run twice")
    return [mirage.State.start(OTHER_GRAMMAR if "+" in x else scan_grammar, x) for x in commands]


def test_a_probe_labels_attention_and_hidden_states(model, scan_grammar):
    probe = model.probe(model.start(scan_grammar, "jump twice"))
    assert probe.labels[7:] == ("jump", "twice", "EOS", "jump", "[twice]", "EOS")
    assert (probe.attention.shape, probe.hidden.shape) == ((4, 4, 13, 13), (4, 13, 64))
    np.testing.assert_allclose(probe.attention.sum(-1), 1, rtol=1e-4)
    assert not probe.attention[:, :, :10, 10:].any()


def test_a_probe_is_one_state_of_many_without_the_first_axis(model, states):
    one, many = model.probe(states[1]), model.probe_many(states[1:2], "attention", "residual")
    assert isinstance(one, mirage.Probe) and isinstance(many, mirage.Probes)
    for name in ("labels", "attention", "hidden", "outputs", "margins", "settled", "correct"):
        assert np.array_equal(getattr(one, name), getattr(many, name)[0])
    assert one.parts == many.parts == ("grammar",) * 7 + ("input",) * 7 + ("output",) * 7


def test_a_probe_labels_keywords_and_the_slots_that_they_share(model):
    postfixes = "".join(f"@1 $1 m{i} -> $1\n" for i in range(20))
    grammar = mirage.parse_grammar(f"a -> A\n( $1 ) -> $1\n{postfixes}")
    labels = model.probe(model.start(grammar, "( a ) m3")).labels
    assert labels[:3] == ("[(]", "[)]", "[m0/m1/m10/...]")
    assert labels[3:] == ("(", "a", ")", "m3", "EOS", "[(]", "a", "[)]", "m3", "EOS")


def test_states_probed_together_get_what_each_gets_alone(network, states):
    together = network.probe_many(states, *KINDS)
    for i, state in enumerate(states):
        alone, present = network.probe_many([state], *KINDS), together.labels[i] != ""
        assert together.labels[i, present].tolist() == alone.labels[0].tolist()
        for kind in KINDS:
            found = together[kind][i]
            assert not found[..., ~present, :].any()
            found = found[..., present] if kind == "attention" else found
            close(found[..., present, :], alone[kind][0])


def test_rows_of_two_lengths_fill_one_array(noisy, states, scan_grammar):
    long = noisy.start(scan_grammar, " and ".join(["walk twice"] * 6))
    probes = noisy.probe_many([states[0], long, states[1]], "attention")
    present = probes.labels != ""
    assert present[:2, probes.input].sum(axis=1).tolist() == [3, 18]
    close(probes["attention"].sum(-1).mean(axis=(1, 2)), present)
    close(
        probes["attention"][0][..., present[0], :][..., present[0]],
        noisy.probe(states[0]).attention,
    )


def test_short_rows_fill_up_the_calls_of_longer_ones():
    sizes = np.array([3] * 5 + [17])
    calls = list(recording._calls(np.arange(6), sizes))
    assert [(length, len(rows)) for length, rows in calls] == [(32, 2), (16, 4)]
    assert sorted(np.concatenate([rows for _, rows in calls])) == [*range(6)]


def test_heads_and_mlps_add_up_to_the_residual_stream(network, states):
    probes = network.probe_many(states, *KINDS)
    close(probes["heads"].sum(axis=2) + probes["mlp"], np.diff(probes["residual"], axis=1))
    assert np.array_equal(probes["logits"][:, probes.output].argmax(-1), probes.outputs)


def test_a_part_keeps_only_its_positions(model, states):
    whole, part = (model.probe_many(states, *KINDS, part=x) for x in (None, "output"))
    for kind in KINDS:
        assert np.array_equal(part[kind], whole[kind][..., whole.output, :])


def test_the_labels_are_the_steppers_whatever_the_network_writes(model, noisy, states):
    for network, right in ((model, True), (noisy, False)):
        probes = network.probe_many(states)
        assert probes.correct.tolist() == [right] * len(states)
        words = probes.labels[:, probes.input]
        assert words[probes.settled].tolist() == ["twice", "(join)", "*", "twice"]
        rows, positions = np.nonzero(probes.slots >= 0)
        slots = probes.labels[rows, probes.slots[rows, positions]]
        assert [x.strip("[()]") for x in slots] == [
            "twice",
            "join",
            "twice",
            "and",
            "+",
            "*",
            "twice",
        ]
    probes = model.probe_many(states)
    assert np.array_equal(probes.margins > 0, probes.settled)


def test_the_loop_takes_the_same_steps_under_an_intervention_that_changes_nothing(
    model, scan_grammar
):
    unchanged = model.ablate("L3.mlp", part="grammar")  # Nothing reads the grammar's last layer.
    commands = [pair.command for pair in scan.all_pairs()[::200]]
    ours, usual = (x.solve(scan_grammar, commands) for x in (unchanged, model))
    assert [x.output for x in ours] == [x.output for x in usual]
    close(*([step.confidence for x in found for step in x.trace] for found in (ours, usual)))


def test_an_ablation_equals_zeroing_the_weights(model, states):
    params = jax.tree.map(np.array, model.params)
    params["blocks_1"]["out"]["kernel"][32:48] = 0
    params["blocks_2"]["down"]["kernel"][:] = 0
    ablated, zeroed = model.ablate("L1.H2").ablate("L2.mlp"), mirage.Model(model.config, params)
    found, expected, intact = (x.probe_many(states, *KINDS) for x in (ablated, zeroed, model))
    for kind in ("attention", "residual", "heads", "mlp", "logits"):
        close(found[kind], expected[kind])
        assert not np.allclose(found[kind], intact[kind], atol=0.01)


@pytest.mark.parametrize("part", ["grammar", "input", "output"])
def test_an_ablation_keeps_to_its_part_and_positions(network, states, part):
    ablated = network.ablate("L0.residual_out", part=part, positions=[1, 4, 500])
    probes = ablated.probe_many(states[1:2], "residual")
    start = getattr(probes, part).start
    zeros = np.argwhere(~probes["residual"][0, :2].any(-1))
    assert zeros.tolist() == [[1, start + 1], [1, start + 4]]


def test_a_mean_is_taken_over_a_part_or_for_each_position(model, states):
    probes = model.probe_many(states, "mlp", part="input")
    values, present = probes["mlp"][:, 0], probes.labels[:, probes.input] != ""
    for positions, taken in ((None, values[present]), ([3], values[present[:, 3], 3])):
        ablated = model.ablate("L0.mlp", mean_over=states, part="input", positions=positions)
        close(ablated.probe_many(states, "mlp", part="input")["mlp"][1, 0, 3], taken.mean(axis=0))


def test_patching_the_embedding_gives_the_sources_logits(network):
    source, state = (
        network.start(OTHER_GRAMMAR, "a * a + a"),
        network.start(OTHER_GRAMMAR, "a + a * a"),
    )
    patched = network.patch("L0.residual_in", source=source, part="input")
    found, expected, intact = (
        x.probe_many([y], "logits")["logits"]
        for x, y in ((patched, state), (network, source), (network, state))
    )
    close(found, expected)
    assert not np.allclose(found, intact, atol=0.01)


def test_a_patched_grammar_decides_every_step_of_the_loop(model):
    """The slots of these two grammars hold the same keywords, but group them otherwise."""
    left = mirage.parse_grammar("a -> A \n @1 $1 - $2 -> $1 $2 S")
    right = left.with_priority("-", 1, groups_right=True)
    patched = model.patch("L0.residual_in", source=model.start(right, "a"), part="grammar")
    [solution] = patched.solve(left, "a - a - a - a", check=False)
    assert solution.output == mirage.interpret(right, "a - a - a - a") == (*"AAAASSS",)


def test_scan_can_be_scored_without_a_layers_heads(model, scan_grammar):
    pairs = scan.all_pairs()[::200]
    assert mirage.evaluate(model.ablate("L0.attention"), scan_grammar, pairs).accuracy < 0.1
    assert mirage.evaluate(model, scan_grammar, pairs).accuracy == 1


def test_other_questions_and_interventions_compile_nothing(model, states):
    model.probe(states[0])
    compiled = recording._compiled_pass().__wrapped__._cache_size()
    model.ablate("L2.H3").patch("L1.mlp", source=states[1]).probe_many(states * 2, "heads")
    assert recording._compiled_pass().__wrapped__._cache_size() == compiled


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m, s: m.ablate("L4.H0"), "unknown site 'L4.H0'; the layers are L0 to L3.*L0.mlp"),
        (lambda m, s: m.ablate(["L0.H0"]), "unknown site"),
        (lambda m, s: m.ablate("L0.H0", part="inputs"), "unknown part 'inputs'"),
        (lambda m, s: m.ablate("L0.H0", positions=[1]), "name the part"),
        (lambda m, s: m.ablate("L0.H0", part="input", positions=[-1]), "-1 is no position"),
        (lambda m, s: m.patch("L0.H0", source=s, part="input", positions=[3]), "position 3"),
        (lambda m, s: m.patch("L0.H0", source="walk"), "'walk' is no State"),
        (lambda m, s: m.probe_many([]), "no states"),
        (lambda m, s: m.probe_many([s], "hidden"), "unknown activation 'hidden'; choose attention"),
        (lambda m, s: m.probe_many([s])["logits"], "'logits' was not recorded"),
    ],
)
def test_a_mistake_is_named(model, states, call, message):
    with pytest.raises(mirage.InputError, match=message):
        call(model, states[0])
