import itertools

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.data import languages, scan
from mirage_jax.system2.cscg import direct, episodes, hmm
from mirage_jax.system2.cscg.derivations import Leaf, derivations
from mirage_jax.system2.hypothesis import Alphabet

EPISODES = ["abab", "aab", "bba"]


def dense_paths(model, episode):
    """The probability of every path of states, under the full transition matrix."""
    clones, symbols = model.block_KCC.shape[1], [hmm.BOUNDARY, "a", "b"]
    dense = np.zeros((3, clones, 3, clones))
    for (first, second), block in zip(model.bigrams, model.block_KCC, strict=True):
        dense[symbols.index(first), :, symbols.index(second)] = block
    np.testing.assert_allclose(dense.sum((2, 3))[1:], 1, rtol=1e-5)
    for path in itertools.product(range(clones), repeat=len(episode)):
        states = [(0, 0), *zip(map(symbols.index, episode), path, strict=True), (0, 0)]
        yield path, np.prod([dense[*a, *b] for a, b in itertools.pairwise(states)])


def test_the_sparse_passes_equal_a_dense_brute_force():
    model = hmm.train(EPISODES, clones=3, rounds=1, seed=0)
    counts, log_likelihood, best = np.zeros_like(model.block_KCC), 0, []
    for episode in EPISODES:
        paths = dict(dense_paths(model, episode))
        total = sum(paths.values())
        log_likelihood += np.log(total)
        best.append(max(paths, key=paths.get))
        for path, chance in paths.items():
            np.add.at(counts, (model.steps([episode]), (0, *path), (*path, 0)), chance / total)
    found_counts, found = hmm.expected_counts(model.block_KCC, model.steps(EPISODES))
    np.testing.assert_allclose(found_counts, counts, atol=1e-5)
    assert found == pytest.approx(log_likelihood, rel=1e-5)
    assert model.decode(EPISODES) == best


def test_the_likelihood_never_falls():
    streams = [episodes.symbols(pair) for pair in scan.all_pairs()[:100]]
    history = np.array(hmm.train(streams, clones=4, rounds=40, seed=0).log_likelihoods)
    assert np.diff(history).min() > -1e-2  # float32 rounding, on a sum of thousands.
    assert history[-1] > history[0] + 100


def test_a_cscg_alone_repeats_what_its_clones_can_hold():
    pairs = mirage.as_pairs([("a", "A A"), ("b", "B")])
    model = hmm.train([episodes.symbols(pair) for pair in pairs], clones=8, rounds=40, seed=0)
    for all_clones in (False, True):
        assert direct.predict(model, [("a",), ("b",)], all_clones) == [("A", "A"), ("B",)]


@pytest.mark.parametrize("name", [*scan.PAPER_SPLITS[1:], "mcd1", "miniscan"])
def test_the_extractor_learns_renamed_splits_without_the_miner(public_data, name, monkeypatch):
    monkeypatch.delattr(mirage.Miner, "__call__")
    if name == "miniscan":
        sides = [mirage.read_pairs(public_data / f"miniscan/{x}.tsv") for x in ("train", "test")]
    else:
        split = scan.load_split(name, public_data / "scan")
        sides = [split.train, split.test]
    train, test = map(languages.renamed, sides)
    assert mirage.check(mirage.induce(train, "cscg"), test).share == 1


def test_a_composition_is_factored_when_neither_part_is_seen_alone(scan_grammar):
    commands = [
        f"{v} {d} {n}"
        for v in ("walk", "run")
        for d in ("left", "right")
        for n in ("twice", "thrice")
    ]
    pairs = [(command, mirage.interpret(scan_grammar, command)) for command in commands]
    grammar = mirage.induce(pairs, "cscg")
    assert mirage.interpret(grammar, "run left") == ("I_TURN_LEFT", "I_RUN")
    assert mirage.interpret(grammar, "walk thrice") == ("I_WALK",) * 3


def test_an_invented_rule_keeps_one_shape():
    alphabet = Alphabet()
    a, b = alphabet["A"], alphabet["B"]
    assert derivations([Leaf(a), "m", Leaf(b)], a + b, {}, alphabet, inventions=1)
    assert not derivations([Leaf(a), "m", Leaf(b), "m"], a + b, {}, alphabet, inventions=1)
