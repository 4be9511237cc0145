"""Each release wrote the files in its folder `release_*/`. What they record must keep working."""

import dataclasses
import functools
import importlib
import inspect
import json
import re
from pathlib import Path

import pytest

import mirage_jax as mirage

RELEASES = sorted(Path(__file__).parent.glob("release_*"))


def recorded(kind):
    """What each release wrote into its file of this kind, by the release's folder."""
    paths = (release / f"{kind}.json" for release in RELEASES)
    return {path.parent: json.loads(path.read_text("utf-8")) for path in paths if path.exists()}


INTERFACES, ANSWERS, TRACES = map(recorded, ("interface", "answers", "traces"))
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


@pytest.fixture(scope="module")
def results(model):
    """A type without a public name is recorded by a way to reach it, since its module may move."""
    pairs = [(f"a{i}" + " x" * n, " ".join([f"A{i}"] * 2**n)) for i in range(60) for n in range(3)]
    grammar = mirage.parse_grammar("a0 -> A0\n@1 $1 x -> $1 $1")
    return {
        "verdict": mirage.induce_with_verdict([*pairs, ("a0 x x x", "A1")]),
        "solution": model.solve(grammar, "a0 x")[0],
        "score": mirage.evaluate(model, grammar, mirage.as_pairs(pairs[:1])),
        "config": mirage.preset("base"),
    }


def find(name, results):
    """The object at `module:attribute.attribute`, or at `type(result).attribute`."""
    start, path = re.fullmatch(r"(type\(.*\)|[^:]*)[:.]?(.*)", name).groups()
    root = importlib.import_module(start) if ":" in name else eval(start, results)
    if not path:
        return root
    *owners, last = path.split(".")
    owner = functools.reduce(getattr, owners, root)
    # A dataclass's field need not be an attribute.
    if dataclasses.is_dataclass(owner) and last in owner.__dataclass_fields__:
        return owner.__dataclass_fields__[last]
    return getattr(owner, last)


@every_release
def test_every_public_name_takes_its_old_arguments(release, results):
    """A parameter is recorded with `*` if it is keyword-only, and with `=` if it has a default."""
    for name, parameters in INTERFACES[release]["names"].items():
        found = find(name, results)
        if parameters is None or name.endswith("_repr_html_"):
            continue
        signature, old = inspect.signature(found), parameters.split()
        positional = [word.strip("=") for word in old if word[0] != "*"]
        assert list(signature.parameters)[: len(positional)] == positional, name
        signature.bind(*positional, **{word.strip("*="): 0 for word in old if word[0] == "*"})
        signature.bind(**{word.strip("*"): 0 for word in old if word[-1] != "="})


def test_types_that_are_only_returned_keep_their_attributes(results):
    for interface in INTERFACES.values():
        for expression, attributes in interface.get("returned", {}).items():
            value = eval(expression, results)
            assert [x for x in attributes.split() if not hasattr(value, x)] == [], expression


@every_release
def test_help_lists_every_old_flag(run, release):
    for command, flags in INTERFACES[release]["flags"].items():
        listed = re.findall(r"^  --(?:\[no\])?(\w+):", run(command, "--help")[0], re.MULTILINE)
        assert set(flags.split()) <= set(listed), command


def test_schemas_and_states_keep_their_old_values():
    schema = mirage.Schema("x", 1, 1, (1, "L", 0), 2, True)
    assert dataclasses.astuple(schema)[:6] == ("x", 1, 1, (1, "L", 0), 2, True)
    assert dataclasses.replace(schema, template=(0,)).template == (0,)
    grammar = mirage.Grammar({"a": "A B"}, [schema])
    assert (grammar.by_modifier, grammar.schema_index) == ({"x": schema}, {"x": 0})
    atom, modifier, _ = mirage.State.start(grammar, "a x a").items
    assert (atom.name, atom.parts, atom.schema, modifier) == ("a", ("A", "B"), None, schema)


@every_release
def test_old_grammar_files_open_and_answer_as_before(model, release):
    for name, answers in ANSWERS[release].items():
        grammar = mirage.read_grammar(release / name)
        version_line = (release / name).read_text("utf-8").splitlines()[0]
        assert str(grammar).splitlines()[0] == version_line
        assert {c: " ".join(mirage.interpret(grammar, c)) for c in answers} == answers
        assert [" ".join(s.output) for s in model.solve(grammar, answers)] == [*answers.values()]


@pytest.mark.parametrize("release", TRACES, ids=lambda path: path.name)
def test_old_grammar_files_give_the_same_traces(model, release):
    for name, traces in TRACES[release].items():
        solutions = model.solve(mirage.read_grammar(release / name), traces)
        assert [[str(step.after) for step in s.trace] for s in solutions] == [*traces.values()]
