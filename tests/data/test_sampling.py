import itertools
import random
import subprocess
import sys
from pathlib import Path

import pytest

import mirage_jax as mirage
from mirage_jax.grammar import stepper
from mirage_jax.languages import pattern_languages

WRITTEN = sorted((Path(__file__).parents[1] / "grammars").glob("*.grammar"))
TWICE = mirage.parse_grammar("a -> A\n@1 $1 twice -> $1 $1")


def depth(atom):
    return max((1 + depth(argument) for argument in atom.arguments), default=0)


def schemas(atom):
    return {atom.schema}.union(*map(schemas, atom.arguments))


def derivations(grammar, pairs):
    assert len({pair.command for pair in pairs}) == len(pairs)
    assert all(mirage.interpret(grammar, command) == actions for command, actions in pairs)
    return [atom for pair in pairs for atom in stepper.final_atoms(grammar, pair.command)]


@pytest.mark.parametrize("path", WRITTEN, ids=lambda path: path.stem)
def test_pairs_are_new_and_right_and_show_every_schema_and_depth(path):
    grammar = mirage.read_grammar(path)
    trees = derivations(grammar, list(mirage.sample_pairs(grammar, 150, depth=4, min_depth=1)))
    assert len(trees) == 150
    assert set(map(depth, trees)) == {1, 2, 3, 4}
    assert set().union(*map(schemas, trees)) == {None, *grammar.schemas}


def test_any_grammar_gives_commands_of_the_wanted_depth():
    rng = random.Random(0)
    for _ in range(40):
        grammar = pattern_languages.random_grammar(rng)
        pairs = list(mirage.sample_pairs(grammar, 4, depth=5, min_depth=5))
        assert list(map(depth, derivations(grammar, pairs))) == [5] * 4


def test_copied_words_have_no_rule_of_their_own():
    grammar = mirage.parse_grammar("@split characters\n@unknown copy\n@1 $1 a $2 -> $2 $1")
    for (left, _, right), actions in mirage.sample_pairs(grammar, 50, depth=1, min_depth=1):
        assert actions == (right, left)


def test_a_seed_gives_one_endless_stream(scan_grammar):
    first = list(itertools.islice(mirage.sample_pairs(scan_grammar, seed=1), 20))
    assert first == list(mirage.sample_pairs(scan_grammar, 20, seed=1))
    assert first != list(mirage.sample_pairs(scan_grammar, 20, seed=2))


def test_a_small_language_ends_with_a_warning_unless_it_may_repeat(caplog):
    assert sorted(len(p.actions) for p in mirage.sample_pairs(TWICE, max_actions=4)) == [1, 2, 4]
    assert "After 3 pairs" in caplog.text
    assert len(list(mirage.sample_pairs(TWICE, 10, distinct=False))) == 10


@pytest.mark.parametrize(
    ("grammar", "bounds", "cause"),
    [
        (TWICE, {"depth": 1, "min_depth": 2}, "the depths are 2 to 1"),
        (TWICE, {"count": -1}, "count is -1"),
        (TWICE, {"count": 5}, "at most 4 up to depth 3"),
        (mirage.Grammar({}, TWICE.schemas), {}, "no primitive"),
    ],
)
def test_what_cannot_be_sampled_is_refused_at_once(grammar, bounds, cause):
    with pytest.raises(mirage.InputError, match=cause):
        mirage.sample_pairs(grammar, **bounds)


@pytest.mark.parametrize("depth", [0, 1, 2])
def test_a_whole_language_can_be_asked_for_but_no_more(depth):
    """Priorities regroup `a and a twice`, so there are fewer commands than trees."""
    grammar = mirage.parse_grammar("a -> A\nb -> B\n@2 $1 twice -> $1 $1\n@1 $1 and $2 -> $1 $2")
    size = {0: 2, 1: 8, 2: 38}[depth]
    assert len(list(mirage.sample_pairs(grammar, size, depth))) == size
    with pytest.raises(mirage.InputError, match=f"at most {size} up to depth {depth}"):
        mirage.sample_pairs(grammar, size + 1, depth)


def test_the_command_writes_what_the_reader_reads_back(run, tmp_path):
    grammar = mirage.Grammar({"#": "# x", '"a"': '"A"', "b,": ""}, TWICE.schemas)
    mirage.write_grammar(grammar, tmp_path / "g")
    bounds = ("--count=6", "--depth=1", "--max_actions=2")
    out, err = run("sample", f"--grammar={tmp_path / 'g'}", *bounds, status=1)
    assert "After 5 pairs" in err
    expected = mirage.sample_pairs(grammar, 5, depth=1, max_actions=2)
    assert mirage.read_pairs(out.encode()) == list(expected)


def test_the_command_streams_without_jax_until_its_reader_leaves(cli):
    argv = [sys.executable, "-Ximporttime", "-m", "launch.sample", f"--grammar={WRITTEN[0]}"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(argv, env=cli.env, text=True, **pipes) as process:
        assert "\t" in process.stdout.readline()
        process.stdout.close()
        imports = process.stderr.read().splitlines()
    assert all(line.startswith("import time") for line in imports)
    assert not {line.split()[-1] for line in imports} & {"jax", "numpy", "mirage_jax.system2"}
