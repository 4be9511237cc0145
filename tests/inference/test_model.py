import pickle
import subprocess
import sys

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.experiments.random_grammars import sampled_episode
from mirage_jax.grammar import stepper
from mirage_jax.languages import modifier_languages


def test_importing_the_package_does_not_start_jax(root):
    script = "import sys, mirage_jax as m; m.induce([('a', 'A')]); assert 'jax' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=root)
    assert all(getattr(mirage, name) is not None for name in mirage.__all__)


def test_the_network_solves_all_of_scan_without_the_stepper(model, scan_grammar, monkeypatch):
    monkeypatch.delattr(stepper, "parse")
    monkeypatch.delattr(stepper, "settled")
    solutions = model.solve(scan_grammar, [pair.command for pair in scan.all_pairs()], check=False)
    assert [s.output for s in solutions] == [pair.actions for pair in scan.all_pairs()]


@pytest.mark.parametrize("options", [{"merge": False}, {"atom_seed": 0}])
def test_answers_depend_on_neither_merging_nor_atom_numbers(model, scan_grammar, options):
    pairs = scan.all_pairs()[::20]
    solutions = model.solve(scan_grammar, [pair.command for pair in pairs], **options)
    assert [s.output for s in solutions] == [pair.actions for pair in pairs]


@pytest.mark.parametrize("disguise", [modifier_languages.renamed, modifier_languages.mirrored])
def test_scan_in_disguise_is_solved(model, disguise):
    split = scan.load_split("around_right")
    grammar = mirage.induce(disguise(split.train))
    assert mirage.evaluate(model, grammar, disguise(split.test)).accuracy == 1


def test_scan_ext_is_solved_with_the_grammar_of_ordinary_scan(model, public_data):
    test = mirage.read_pairs(public_data / "scan_ext/tasks_test_extend.txt.gz")
    grammar = mirage.induce(scan.load_split("simple").train)
    assert mirage.evaluate(model, grammar, test[::4]).accuracy >= 0.99


def test_deep_commands_of_random_grammars_are_solved(model):
    episodes = [sampled_episode(seed, study=1, queries=50) for seed in range(10)]
    assert np.mean([mirage.evaluate(model, e.grammar, e.queries).accuracy for e in episodes]) > 0.99


def test_any_number_of_primitives_fits(model):
    primitives = {f"w{i}": (f"A{i}",) for i in range(40)}
    grammar = mirage.Grammar(primitives, (mirage.Schema(mirage.JOIN, 1, 1, (1, 0)),))
    [solution] = model.solve(grammar, [list(primitives)])
    assert solution.output == tuple(f"A{i}" for i in reversed(range(40)))


def test_a_bad_command_fails_alone(model, scan_grammar):
    errors = {
        "wlak": "'wlak' at position 1; the nearest known word is 'walk'",
        "run Twice": "differs from 'twice' only in letter case",
        "": "empty",
        "walk and": "stuck: the network fires none of 'and'",
        "walk" + " twice" * 40: "limit of 1,000,000 actions",
        "walk " * 501: "1,001 tokens, over the limit of 1,000",
    }
    *failed, good = model.solve(scan_grammar, [*errors, "walk twice"])
    for solution, cause in zip(failed, errors.values(), strict=True):
        assert solution.output is None
        assert cause in solution.error
    assert (good.output, good.error) == (("I_WALK", "I_WALK"), None)


def test_a_trace_can_be_edited_and_continued(model, scan_grammar):
    step = model.step(model.start(scan_grammar, "jump left and walk twice"))
    assert str(step.after) == "#1 and #2"
    assert [atom.schema.modifier for atom in step.bindings] == [mirage.JOIN, "twice"]
    assert 0.9 < step.confidence <= 1
    assert model.finish(step.after.edit("#2 after run")).output == ("I_RUN", "I_WALK", "I_WALK")
    state = step.after.edit("run and walk twice", grammar=scan_grammar.with_priority("and", 9))
    assert model.finish(state).output == ("I_RUN", "I_WALK") * 2


def test_assigned_weights_take_effect(model, scan_grammar):
    other = mirage.Model(model.config, model.params)
    other.params = jax.tree.map(np.zeros_like, model.params)
    assert other.solve(scan_grammar, "walk twice")[0].output is None
    assert not other.probe(other.start(scan_grammar, "walk twice")).hidden.any()


def test_a_pickled_model_keeps_its_weights_and_interventions(model, scan_grammar):
    intact, ablated = pickle.loads(pickle.dumps([model, model.ablate("L0.attention")]))
    assert intact.solve(scan_grammar, "walk twice")[0].output == ("I_WALK", "I_WALK")
    assert ablated.solve(scan_grammar, "walk twice")[0].output is None
