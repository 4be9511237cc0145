import copy
import dataclasses
import gc
import itertools
import operator
import pickle
import random
import tracemalloc

import numpy as np
import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.data.commands import random_shape
from mirage_jax.grammar import stepper
from mirage_jax.grammar.tokens import shape_of
from mirage_jax.grammar.tree import expand
from mirage_jax.inference import anonymize, decisions
from mirage_jax.languages import class_languages, pattern_languages, value_languages
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.decoder import Decoded
from tests.networks import array_labels

SUMS = mirage.parse_grammar("""
    @split punctuation
    @unknown copy
    ( $1 ) -> $1
    [ $1 ] -> $1
    @3 $1 ~ $2 -> $1 $2
    @2 $1 * $2 -> $1 $2 *
    @1 $1 + $2 -> $1 $2 +
""")


def name_all(grammar_ST, tokens):
    return np.ones(len(tokens), bool)


def name_at(*positions):
    return lambda grammar_ST, tokens: np.isin(np.arange(len(tokens)), positions)


def test_the_array_labels_are_the_steppers_on_pattern_grammars(stand_in):
    """Half of the commands are broken, so that keywords also meet where they never should."""
    rng, model, labels, stuck = random.Random(0), stand_in(), 0, 0
    for _ in range(150):
        grammar = pattern_languages.random_grammar(rng)
        shapes = []
        for broken in (0, 0.2):
            shape = random_shape(rng, grammar, rng.randint(1, 60))
            others = [None, rng.choice(grammar.lexicon.keywords)]
            parse = stepper.parse(
                grammar.syntax,
                shape_of(rng.choice(others) if rng.random() < broken else x for x in shape),
            )
            shapes += parse.shapes
            stuck += bool(parse.error)
        slots = anonymize.assign_slots(grammar.lexicon.keywords)
        namings = decisions.Network(model.decoder, model.config).name([(slots, x) for x in shapes])
        assert [naming.positions for naming in namings] == list(map(stepper.settled, shapes))
        labels += len(shapes)
    assert labels > 1000
    assert stuck > 50


def test_the_hosts_order_does_not_parse_scan(stand_in, scan_grammar):
    score = mirage.evaluate(stand_in(name_all), scan_grammar, scan.all_pairs()[::7])
    assert not any(prediction.error for prediction in score.predictions)
    assert score.accuracy <= 0.2


def test_one_named_schema_may_take_the_result_of_another(stand_in):
    [solution] = stand_in(name_all).solve(SUMS, "(a * b + c) ~ d")
    [step] = solution.trace
    assert [atom.phrase for atom in step.bindings] == ["a * b", "#1 + c", "( #2 )", "#3 ~ d"]
    assert solution.output == ("a", "b", "*", "c", "+", "d")


def test_names_on_only_some_keywords_do_nothing(stand_in):
    model = stand_in(name_at(0, 2))
    assert str(model.step(model.start(SUMS, "(a + b)")).after) == "( #1 )"
    with pytest.raises(mirage.StepError, match="stuck"):
        model.step(model.start(SUMS, "((a))"))


@pytest.mark.parametrize(
    ("command", "named"), [("+ a", [0]), ("a + (b)", [1]), ("(a + b) * c * d", [0, 4, 7])]
)
def test_a_fully_named_schema_that_cannot_be_applied_is_an_error(stand_in, command, named):
    [solution] = stand_in(name_at(*named)).solve(SUMS, command, check=False)
    assert solution.error.startswith("malformed network output: it fires")
    assert not solution.trace


def test_an_output_that_is_no_copy_is_refused_and_not_repaired():
    a, b, x, end = vocab.PRIM, vocab.PRIM + 1, vocab.MOD, vocab.EOS
    name, other = vocab.SC, vocab.SC + 1
    inputs = [a, x, a, x, a, end]
    outputs = {
        "PRIM_1 for PRIM_0 at token 1": [b, name, b, x, a, end],
        "SC_1 for MOD_0 at token 2": [a, other, a, x, a, end],
        "PRIM_0 for EOS at token 6": [a, name, a, x, a, a],
        None: [a, x, a, name, a, end],
    }
    decoded = Decoded(np.concatenate(list(outputs.values())), np.zeros(24))
    *faulty, good = decisions.read_names(np.tile(inputs, 4), np.full(4, 6), decoded)
    assert (good.positions, good.confidence, good.fault) == ([3], 1, None)
    for naming, fault in zip(faulty, filter(None, outputs), strict=True):
        with pytest.raises(mirage.StepError, match=f"malformed network output: {fault}"):
            decisions.decide(SUMS, (), naming)


def test_brackets_that_look_alike_to_the_network_are_told_apart(stand_in):
    many = [mirage.Schema(f"m{i}", 1, 0, (0,), 9) for i in range(20)]
    grammar, model = mirage.Grammar({}, (*SUMS.schemas, *many), SUMS.settings), stand_in()
    good, bad = model.solve(grammar, ["(a)", "(a]"])
    assert (good.output, model.decoded) == (("a",), 1)
    assert bad.error == "no schema has the keywords '(' and then ']'"


def test_a_wrong_answer_becomes_an_error_that_names_the_step(stand_in):
    model, command = stand_in(name_all), "a + b * c"
    [raw] = model.solve(SUMS, command, check=False)
    assert raw.output == ("a", "b", "+", "c", "*")
    start = model.start(SUMS, command)
    for checked in (
        *model.solve(SUMS, command),
        *model.solve_lazily(SUMS, command),
        model.finish(start),
    ):
        assert checked.output is None
        assert checked.error.startswith("wrong step 1: the network applied 'a + b'")
        assert len(checked.trace) == 1
    assert model.finish(start, check=False).output == model.step(start).after.atoms[0].actions
    assert mirage.evaluate(model, SUMS, [(command, raw.output)]).accuracy == 1


def test_another_tree_with_the_same_answer_is_no_error(stand_in):
    grammar = mirage.parse_grammar("a -> A\ne ->\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $1 $2")
    same, other = stand_in(name_all).solve(grammar, ["e y a x", "a y a x"])
    assert (same.output, other.output) == (("A", "A"), None)


def test_the_check_blames_the_network_only_where_the_grammar_disagrees(stand_in):
    idle = stand_in(name_at())
    assert "the grammar can run this command" in idle.solve(SUMS, "a + b")[0].error
    assert idle.solve(SUMS, "a +")[0].error.startswith("stuck")
    grammar = mirage.parse_grammar("a -> A\n@2 $1 $2 w -> $1\n@1 $1 y $2 -> $1")
    assert "the command has no answer" in stand_in(name_all).solve(grammar, "a a y a w")[0].error


def thousand_schemas(levels):
    schemas = (
        mirage.Schema(f"m{i}", 1, i % 2, (*[1] * (i % 2), f"M{i}", 0), i % levels)
        for i in range(1000)
    )
    return mirage.Grammar({"a": "A"}, tuple(schemas))


def chain(numbers):
    return "a " + " ".join(f"m{i}" + " a" * (i % 2) for i in numbers)


@pytest.mark.parametrize(("levels", "length"), [(7, 20), (1000, 16)])
def test_a_thousand_schemas_work(model, levels, length):
    grammar, rng = mirage.parse_grammar(str(thousand_schemas(levels))), random.Random(0)
    commands = [chain(rng.sample(range(1000), length)) for _ in range(3)]
    outputs = [solution.output for solution in model.solve(grammar, commands, check=False)]
    assert outputs == [mirage.interpret(grammar, command) for command in commands]


def test_a_command_with_too_many_kinds_of_keyword_fails_alone(stand_in):
    over, within = stand_in().solve(thousand_schemas(1000), [chain(range(17)), chain(range(16))])
    assert "17 kinds of keyword, over the network's limit of 16" in over.error
    assert within.error is None


def test_a_network_refuses_the_patterns_that_it_was_not_trained_on(stand_in):
    refused, plain = stand_in(reads_patterns=False).solve(SUMS, ["(a)", "a + b"])
    assert "'( $1 )' has several keywords" in refused.error
    assert plain.output == ("a", "b", "+")


def test_a_derivation_folds_with_ones_own_functions(stand_in):
    operations = {"(": lambda x: x, "+": operator.add, "*": operator.mul}
    product, deep, two = stand_in().solve(SUMS, ["2 * (3 + 4)", "+".join("1" * 500), "1 2"])

    def apply(schema, *values):
        return operations[schema.modifier](*values)

    assert (product.fold(int, apply), deep.fold(int, apply)) == (14, 500)
    with pytest.raises(mirage.InputError, match="ends as 2 atoms"):
        two.fold(int, apply)


def test_placeholders_are_found_before_the_settings_apply(stand_in):
    model = stand_in()
    state = model.step(model.start(SUMS, "(a * b + c)")).after
    assert str(state) == "( #1 + c )"
    assert [type(item).__name__ for item in state.items[:3]] == ["Keyword", "Atom", "Keyword"]
    assert model.finish(state.edit("[#1]+d")).output == ("a", "b", "*", "d", "+")
    with pytest.raises(mirage.InputError, match="no placeholder '#2'"):
        state.edit("#1+#2")


@pytest.mark.parametrize("rule", ["\\#1 -> \\#1\nb -> b", "@unknown copy"])
def test_placeholders_never_clash_with_words(stand_in, rule):
    grammar = mirage.parse_grammar(f"{rule}\n@2 $1 x -> $1 $1\n@1 $1 y $2 -> $1 $2")
    model = stand_in()
    state = model.step(model.start(grammar, "b x y #1")).after
    assert str(state) == "##1 y #1"
    assert model.finish(state.edit(str(state))).output == ("b", "b", "#1")
    with pytest.raises(mirage.InputError, match="no placeholder '#7'"):
        state.edit("#7")


def test_huge_answers_are_held_one_at_a_time(stand_in, scan_grammar):
    model, command, bytes_each = stand_in(), "walk" + " twice" * 17, 8 * 2**17
    endless = model.solve_lazily(scan_grammar, itertools.repeat(command))
    next(endless)
    tracemalloc.start()
    try:
        assert {len(solution.output) for solution in itertools.islice(endless, 30)} == {2**17}
        score = mirage.evaluate(model, scan_grammar, [(command, "I_WALK")] * 30)
        assert tracemalloc.get_traced_memory()[1] < 10 * bytes_each
    finally:
        tracemalloc.stop()
    assert score.misses[0].error == "got 131,072 actions, and not 1"


def test_an_answer_from_the_arrays_is_that_of_its_trace_and_of_the_stepper(stand_in):
    """The grammar has slices, literals, empty and long primitives, and a word in two roles."""
    grammar = mirage.parse_grammar(f"""
        @unknown copy
        a -> A B C
        e ->
        long -> {" ".join(f"L{i}" for i in range(40))}
        both -> D E
        @4 $1 both -> $1[::-2] M $1[1]
        @3 $1 $2 -> $2 $1
        @2 $1 x -> $1 $1 $1 $1 $1 $1[1:]
        @1 $1 y $2 -> $2[-1] N $1[2:]
    """)
    rng, operands = random.Random(0), ["a", "e", "long", "both", "p", "q"]
    tails = ["", "", " both", " x", " x x x"]
    commands = [
        " y ".join(
            " ".join(rng.choices(operands, k=rng.randint(1, 3))) + rng.choice(tails)
            for _ in range(rng.randint(1, 3))
        )
        for _ in range(300)
    ]
    for command, solution in zip(commands, stand_in().solve(grammar, commands), strict=True):
        assert solution.output == mirage.interpret(grammar, command)
        assert solution.output == solution.state.atoms[0].actions


def test_each_shape_is_decoded_once_in_every_call(stand_in):
    model, commands = stand_in(), ["a * b + c", "d * e + f", "a + b", "(a + b)"]
    model.solve(SUMS, commands)
    assert model.decoded == 4  # The first step on `a * b + c` leaves the shape of `a + b`.
    model.solve(SUMS, commands)
    assert model.decoded == 4 + 4
    model.solve(SUMS, commands, merge=False)
    assert model.decoded == 4 + 4 + 7


def test_max_steps_counts_for_each_command_alone(stand_in):
    cut, whole = stand_in().solve(SUMS, ["a * b + c", "a + b"], max_steps=1)
    assert (cut.error, str(cut.state)) == ("unfinished after 1 step(s), at max_steps", "#1 + c")
    assert whole.output == ("a", "b", "+")


def test_a_trace_is_built_only_when_it_is_read(stand_in, monkeypatch):
    model = stand_in()
    with monkeypatch.context() as patch:
        patch.delattr(mirage.State, "apply")
        [solution] = model.solve(SUMS, "a * b + c")
        assert repr(solution) == repr(mirage.Solution("a * b + c", tuple("ab*c+")))
    assert solution.state is solution.trace[-1].after
    assert [str(step.after) for step in solution.trace] == ["#1 + c", "#2"]
    assert model.decoded == 2


def test_a_solution_is_a_plain_dataclass_before_its_trace_is_read(stand_in):
    replaced, copied, pickled, frozen = stand_in().solve(SUMS, ["a * b + c"] * 4)
    assert {dataclasses.replace(replaced), copy.copy(copied)} == {replaced, copied}
    loaded = pickle.loads(pickle.dumps(pickled))
    assert (type(loaded), loaded.output, len(loaded.trace)) == (mirage.Solution, pickled.output, 2)
    assert not hasattr(frozen, "steps")
    with pytest.raises(dataclasses.FrozenInstanceError):
        frozen.trace = ()


def test_the_garbage_collector_runs_again_after_an_interruption(stand_in):
    def interrupt(grammar_ST, tokens):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stand_in(interrupt).solve(SUMS, "a + b")
    assert gc.isenabled()


def step_by_step(model, grammar, command):
    """The answer and the states that `Model.step` gives, which uses none of the loop's arrays."""
    states = [model.start(grammar, command)]
    try:
        while not states[-1].done:
            states.append(model.step(states[-1]).after)
    except mirage.StepError:
        return None, list(map(str, states))
    return expand(states[-1].answer), list(map(str, states))


def some_commands(seed):
    """A grammar of any kind and its commands. In a third of them, one word is replaced."""
    rng, tasks = random.Random(seed), (class_languages.task, value_languages.task)
    if seed % 3 == 2:
        grammar = pattern_languages.random_grammar(rng)
    else:
        grammar = mirage.parse_grammar(tasks[seed % 3](seed // 3, 0, 0).text)
    if seed % 4 == 0:
        glue = mirage.Glue("<", mirage.Slice(0, 1), ">")
        grammar = grammar.with_schemas(mirage.Schema(mirage.JOIN, 1, 0, (glue, 0)[seed % 8 // 4 :]))
    pairs = mirage.sample_pairs(grammar, 15, seed=seed, depth=3, distinct=False, max_actions=100)
    commands = [list(pair.command) for pair in pairs]
    for command in commands[::3]:
        command[rng.randrange(len(command))] = rng.choice(rng.choice(commands))
    return grammar, list(map(tuple, commands))


@pytest.mark.parametrize("slips", [0, 0.15, 1])
def test_all_commands_at_once_end_as_each_does_step_by_step(stand_in, slips):
    """With slips, the stand-in names keywords too early, in part, or where they cannot apply."""

    def rule(grammar_ST, tokens):
        states = np.split(tokens, np.flatnonzero(tokens == vocab.EOS)[:-1] + 1)
        draws = [np.random.default_rng(state).random(len(state)) for state in states]
        return array_labels(grammar_ST, tokens) | (np.concatenate(draws) < slips)

    model, answered, failed = stand_in(rule), 0, 0
    for grammar, commands in map(some_commands, range(24)):
        unchecked, checked = (model.solve(grammar, commands, check=x) for x in (False, True))
        for command, raw, solution in zip(commands, unchecked, checked, strict=True):
            if raw.state is None:
                continue
            states = [str(step.before) for step in raw.trace] + [str(raw.state)]
            assert (raw.output, states) == step_by_step(model, grammar, command)
            is_right = raw.output is not None and stepper.gives(grammar, command, raw.output)
            assert solution.output == (raw.output if is_right else None)
            answered, failed = answered + is_right, failed + (not is_right)
    assert min(answered, failed) > 30


def test_the_check_parses_only_the_commands_with_a_step_that_differs(stand_in, monkeypatch):
    parsed, parse = [], stepper.parse
    monkeypatch.setattr(stepper, "parse", lambda *x: parsed.append(x[1]) or parse(*x))
    model = stand_in(name_all)
    solutions = model.solve(SUMS, ["a + b", "(a)", "a * b + c", "d * e + f"])
    assert all(solution.output for solution in solutions)
    assert model.finish(model.start(SUMS, "a + b")).output == ("a", "b", "+")
    assert parsed == [model.start(SUMS, "a * b + c").shape]
