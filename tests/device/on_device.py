"""`make test-device`: the few tests that run on JAX's real devices, with nothing turned off.

The file's name keeps it out of `make test`, which runs on the CPU.
"""

from pathlib import Path

import jax
import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.system1.network.transformer import Transformer
from mirage_jax.system1.training import devices, workdir


@pytest.mark.parametrize(
    ("name", "full_decoding"), [("base", False), ("base", True), ("paper", True)]
)
def test_the_shipped_networks_solve_scan(name, full_decoding):
    grammar = mirage.read_grammar(Path(__file__).parents[1] / "grammars/scan.grammar")
    model = mirage.load(name, full_decoding=full_decoding)
    assert mirage.evaluate(model, grammar, scan.all_pairs()).accuracy > 0.998


@pytest.mark.parametrize("name", ["base", "paper"])
def test_the_devices_form_of_the_network_has_the_plain_ones_gradients(name, tmp_path):
    config = mirage.configure(tmp_path, name, layers=2, initial_weights="random")
    batch = next(mirage.sample_batches(config))
    network = devices.with_cudnn(devices.training_network(config), config, lambda: batch)
    assert devices.gradients_agree(Transformer(config.model), network, batch)


def test_a_run_learns_and_resumes_and_its_seed_does_the_same_among_others(tmp_path):
    config = mirage.configure(tmp_path, "tiny", steps=100, log_every=25, decay_share=0.0)
    mirage.train(tmp_path / "alone", config.replace(steps=50, curriculum=0.0), progress=False)
    config = config.replace(curriculum=0.0)
    alone = mirage.train(tmp_path / "alone", config, progress=False)
    mirage.train(tmp_path, config, seeds=range(jax.device_count() + 1), progress=False)
    together = workdir.read_metrics(tmp_path / "seed_0")
    assert alone[-1]["loss"] < 0.5 * alone[0]["loss"]
    np.testing.assert_allclose(*([x["loss"] for x in xs] for xs in (together, alone)), rtol=0.1)
