"""Written grammars, run on public data by the stepper and through the network."""

import functools
import gzip
from pathlib import Path

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.system1.network.initializers import init_params

GRAMMARS = Path(__file__).parents[1] / "grammars"
PCFG_SET = ("pcfgset", "systematicity", "productivity")
NAMES = (*PCFG_SET, "arithmetic", "knitting", "music", "robot", "queries", "scan")


@functools.cache
def load(public_data, name):
    """A grammar and its test pairs. Of PCFG SET's thousands, every 25th keeps the tests quick."""
    grammar = mirage.read_grammar(GRAMMARS / f"{'pcfg_set' if name in PCFG_SET else name}.grammar")
    if name == "scan":
        return grammar, scan.all_pairs()[::7]
    if name in PCFG_SET:
        paths = (public_data / f"pcfg_set/{name}/test.{side}.gz" for side in ("src", "tgt"))
        sides = (gzip.decompress(path.read_bytes()).decode().splitlines()[::25] for path in paths)
        return grammar, mirage.as_pairs(zip(*sides, strict=True))
    return grammar, mirage.read_pairs(public_data / f"tasks/{name}/test.tsv")


@pytest.mark.parametrize("name", NAMES)
def test_the_stepper_explains_every_pair(public_data, name):
    assert mirage.check(*load(public_data, name)).share == 1


@pytest.mark.parametrize("name", NAMES)
def test_the_loop_answers_with_the_array_labels(stand_in, public_data, name):
    grammar, pairs = load(public_data, name)
    assert mirage.evaluate(stand_in(), grammar, pairs[:100]).accuracy == 1


@pytest.mark.parametrize("name", NAMES)
def test_the_network_answers_every_pair(model, public_data, name):
    assert mirage.evaluate(model, *load(public_data, name)).accuracy == 1


@pytest.mark.parametrize("name", NAMES)
def test_untrained_weights_fail(public_data, name):
    config = mirage.preset("tiny", reads_patterns=True).model
    grammar, pairs = load(public_data, name)
    short = sorted((p for p in pairs if len(p.command) >= 3), key=lambda p: len(p.command))[:20]
    score = mirage.evaluate(mirage.Model(config, init_params(config, 0)), grammar, short)
    assert score.faults == {"grammar": 0, "network": 20}
