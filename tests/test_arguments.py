import numpy as np
import pytest

import mirage_jax as mirage

GRAMMAR = mirage.parse_grammar("a -> A\n@1 $1 x -> $1 $1")
WRONG_CALLS = {
    "path is None": lambda _: mirage.read_pairs(None),
    "path is 3": lambda _: mirage.read_commands(3),
    "header is 'no'": lambda _: mirage.read_pairs(b"a,A", header="no"),
    "section is None": lambda _: mirage.read_pairs(b"a,A", section=None),
    "encoding is 8": lambda _: mirage.read_pairs(b"a,A", encoding=8),
    "input_column is -1": lambda _: mirage.as_pairs([("a", "A")], -1),
    "the output must be text": lambda _: mirage.Pair("a", None),
    "name is None": lambda _: mirage.load_split(None),
    "count is 2.5": lambda _: mirage.sample_pairs(GRAMMAR, 2.5),
    "seed is -1": lambda _: mirage.sample_pairs(GRAMMAR, seed=-1),
    "path is 1": lambda _: mirage.load(1),
    "grammar is 'g.txt'; it must be a Grammar": lambda model: model.solve("g.txt", ["a"]),
    "commands is None": lambda model: model.solve_lazily(GRAMMAR, None),
    "max_steps is -1": lambda model: model.solve_lazily(GRAMMAR, ["a"], max_steps=-1),
    "atom_seed is -1": lambda model: model.solve(GRAMMAR, ["a"], atom_seed=-1),
    "command is None": lambda model: model.start(GRAMMAR, None),
    "state is 'a x'": lambda model: model.step("a x"),
    "None is no State": lambda model: model.probe_many(None),
    "model is None": lambda _: mirage.evaluate(None, GRAMMAR, [("a", "A")]),
    "probe is None": lambda _: mirage.plot_attention(None),
    "metrics is 5": lambda _: mirage.plot_training(5),
    "path is 2": lambda _: mirage.draw_schemas(GRAMMAR, 2),
    "keywords is None": lambda _: mirage.Settings(keywords=None),
    "solution is 'a'": lambda _: mirage.draw_derivation("a"),
    "transitions is None": lambda _: mirage.draw_transitions(None),
}


@pytest.mark.parametrize("cause", WRONG_CALLS)
def test_a_wrong_argument_is_named_at_once(model, cause):
    with pytest.raises(mirage.InputError, match=cause):
        WRONG_CALLS[cause](model)


def test_the_numbers_of_numpy_are_numbers():
    pairs = mirage.sample_pairs(GRAMMAR, np.int64(2), seed=np.int32(1), distinct=np.True_)
    assert list(pairs) == list(mirage.sample_pairs(GRAMMAR, 2, seed=1))


@pytest.mark.parametrize("method", ["solve", "solve_lazily"])
def test_a_command_that_is_no_text_fails_alone(model, method):
    commands = [None, "a x", float("nan"), ["a", None], 7, b"a", ["a"]]
    solutions = list(getattr(model, method)(GRAMMAR, commands))
    assert [x.output for x in solutions] == [None, ("A", "A"), None, None, None, None, ("A",)]
    assert solutions[2].command == "nan"
    assert solutions[2].error == "the command must be text or a list of words, not nan"
