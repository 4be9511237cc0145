import itertools
import random
from xml.etree import ElementTree

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.languages import modifier_languages
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.paper.cscg import alignment, copeland, direct, episodes, hmm, subsequences
from mirage_jax.system2.paper.cscg.derivations import Unknowns, derivations
from mirage_jax.system2.paper.cscg.primitives import Primitives
from mirage_jax.system2.search.examples import Alphabet
from tests.system2.states import rules

COLOURS = "dax -> RED\nlug -> BLUE\nwif -> GREEN\nzup -> PINK\n"
WORDS = ["dax", "lug", "wif", "zup"]
EPISODES = ["abab", "aab", "bba"]


def labelled(grammar, commands):
    return mirage.as_pairs((command, mirage.interpret(grammar, command)) for command in commands)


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
    train, test = sides
    grammar = mirage.CSCG()(modifier_languages.renamed(train))
    assert (
        mirage.check(grammar, modifier_languages.renamed(test[:: 1 + len(test) // 1000])).share == 1
    )
    phrases = [schema for schema in grammar.schemas if " " in schema.modifier]
    assert len(phrases) == (0 if name == "miniscan" else 2)


def test_a_composition_is_factored_when_neither_part_is_seen_alone(scan_grammar):
    commands = [
        f"{v} {d} {n}"
        for v in ("walk", "run")
        for d in ("left", "right")
        for n in ("twice", "thrice")
    ]
    grammar = mirage.induce(labelled(scan_grammar, commands), "cscg")
    assert mirage.interpret(grammar, "run left") == ("I_TURN_LEFT", "I_RUN")
    assert mirage.interpret(grammar, "walk thrice") == ("I_WALK",) * 3


def test_an_invented_rule_keeps_one_shape():
    alphabet = Alphabet()
    values = {"a": alphabet["A"], "b": alphabet["B"]}
    rest = (alphabet.encode("AB"), values, {}, alphabet, Unknowns({"m"}, most=1), Effort())
    assert derivations("amb", *rest)
    assert not derivations("ambm", *rest)


def test_no_common_subsequence_is_longer_than_the_one_found():
    def all_of(x):
        return {part for size in range(len(x) + 1) for part in itertools.combinations(x, size)}

    rng = random.Random(0)
    for _ in range(200):
        a, b = (tuple(rng.choices("xyz", k=rng.randrange(7))) for _ in range(2))
        common = subsequences.longest_common(a, b)
        assert all(a[i] == b[j] for i, j in common)
        assert all(i < k and j < m for (i, j), (k, m) in itertools.pairwise(common))
        assert len(common) == max(map(len, all_of(a) & all_of(b)))


def aligned(lines, support=2):
    pairs = mirage.as_pairs(line.split("->") for line in lines)
    decoded = [episodes.DecodedPair(pair, (0,) * len(episodes.symbols(pair))) for pair in pairs]
    primitives = Primitives({word: (word.upper(),) for word in "abc"})
    return alignment.validated(decoded, primitives, support, Effort())


def test_episodes_of_different_lengths_are_aligned():
    lines = ["a x -> A A", "a x y b -> B A A", "b y c -> C B"]
    assert aligned(lines) == {((0, "y", 1), (1, 0)): 2}
    assert not aligned(lines, support=3)


def test_what_two_episodes_share_stays_until_a_third_varies_it():
    lines = ["a y b -> B A", "a y c -> C A"]
    assert aligned(lines) == {(("a", "y", 0), (0, "A")): 2}
    assert aligned([*lines, "b y a -> A B"]) == {((0, "y", 1), (1, 0)): 3}


def test_two_variables_never_stand_for_the_same_difference():
    assert not aligned(["a y a -> A A", "b y b -> B B"])


def test_turn_gets_the_special_cases_of_figure_3(scan_grammar):
    grammar = mirage.induce([pair for pair in scan.all_pairs() if len(pair.command) < 4], "cscg")
    special = {"turn $1 -> $1", "turn opposite $1 -> $1 $1", "turn around $1 -> $1 $1 $1 $1"}
    assert rules(grammar) == rules(scan_grammar) | special
    assert "turn" not in grammar.primitives


@pytest.mark.parametrize(
    "extra",
    ["@1 zup kiki $1 -> $1 STOP $1", "nop ->"],
    ids=["an exception is a special case", "a word without actions in any place is a primitive"],
)
def test_what_departs_from_the_general_rules_is_found(extra):
    truth = mirage.parse_grammar(f"{COLOURS}@2 $1 fep -> $1 $1\n@1 $1 kiki $2 -> $2 $1\n{extra}")
    commands = [f"{a} kiki {b}" for a in truth.primitives for b in truth.primitives]
    commands += [f"{a} fep" for a in truth.primitives]
    grammar = mirage.CSCG(rounds=0)(labelled(truth, commands))
    assert (grammar.primitives, rules(grammar)) == (truth.primitives, rules(truth))


def test_only_clones_tell_the_two_roles_of_a_word_apart():
    truth = mirage.parse_grammar(f"{COLOURS}@2 $1 dax -> $1 $1\n@1 $1 kiki $2 -> $2 $1")
    doubled = [f"{word} dax" for word in WORDS]
    sides = [*itertools.product(WORDS, WORDS + doubled), *itertools.product(doubled, WORDS)]
    pairs = labelled(truth, doubled + [f"{a} kiki {b}" for a, b in sides])
    assert mirage.induce(pairs, mirage.CSCG()) == truth
    assert "dax" not in mirage.induce(pairs, mirage.CSCG(clones=1), min_fit=0).primitives


def test_copelands_scores_order_levels_that_single_moves_cannot_reach(monkeypatch):
    infixes, templates = "pqrstu", itertools.cycle(["$1 $2 $1", "$2 $1 $2"])
    lines = (f"@{i} $1 {word} $2 -> {next(templates)}\n" for i, word in enumerate(infixes, 1))
    truth, rng = mirage.parse_grammar(COLOURS + "".join(lines)), random.Random(0)

    def chain():
        return "".join(f"{rng.choice(WORDS)} {word} " for word in rng.sample(infixes, 6)) + "dax"

    alone = [f"{a} {word} {b}" for word in infixes for a, b in (WORDS[:2], WORDS[2:])]
    pairs = labelled(truth, [*WORDS, *alone, *(chain() for _ in range(12))])
    unseen = labelled(truth, [chain() for _ in range(50)])
    assert mirage.check(mirage.CSCG(rounds=0)(pairs), unseen).share == 1
    monkeypatch.setattr(copeland, "scores", lambda modifiers, _: dict.fromkeys(modifiers, 0))
    assert mirage.check(mirage.CSCG(rounds=0)(pairs), unseen).share < 0.5


def test_the_picture_of_the_transitions_says_what_it_leaves_out(tmp_path):
    transitions = {(f"$a$ {i}", f"SEP {j}"): 1 for i in range(100) for j in range(8)}
    transitions |= {("SEP 3", "<B> 7"): 150, ("<B> 7", "<B> 7"): 50}
    mirage.draw_transitions(transitions, tmp_path / "t.svg")
    texts = {node.text for node in ElementTree.parse(tmp_path / "t.svg").iter() if node.text}
    assert {"$a$ (100)", "SEP (8)", "<B> (1)", "SEP 3", "<B> 7", "and 50 back to itself"} <= texts
    assert any("700 most used of 802 transitions, which carry 90%" in text for text in texts)
