"""Release 0.1.0 wrote the files in `release_0_1_0/`. What they record must keep working."""

import dataclasses
import functools
import importlib
import inspect
import json
import re
from pathlib import Path

import pytest

import mirage_jax as mirage

RELEASE = Path(__file__).parent / "release_0_1_0"
INTERFACE, ANSWERS = (
    json.loads((RELEASE / f"{name}.json").read_text("utf-8")) for name in ("interface", "answers")
)


def find(name):
    """The object at `module:attribute.attribute`. A dataclass's field need not be an attribute."""
    module, _, path = name.partition(":")
    *owners, last = path.split(".")
    owner = functools.reduce(getattr, owners, importlib.import_module(module))
    if dataclasses.is_dataclass(owner) and last in owner.__dataclass_fields__:
        return owner.__dataclass_fields__[last]
    return getattr(owner, last)


def test_every_public_name_takes_its_old_arguments():
    """A parameter is recorded with `*` if it is keyword-only, and with `=` if it has a default."""
    for name, recorded in INTERFACE["names"].items():
        found = find(name)
        if recorded is None or name.endswith("_repr_html_"):
            continue
        signature, old = inspect.signature(found), recorded.split()
        positional = [word.strip("=") for word in old if word[0] != "*"]
        assert list(signature.parameters)[: len(positional)] == positional, name
        signature.bind(*positional, **{word.strip("*="): 0 for word in old if word[0] == "*"})
        signature.bind(**{word.strip("*"): 0 for word in old if word[-1] != "="})


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_help_lists_every_old_flag(run, command):
    listed = re.findall(r"^  --(?:\[no\])?(\w+):", run(command, "--help")[0], re.MULTILINE)
    assert set(INTERFACE["flags"][command].split()) <= set(listed)


def test_schemas_and_states_keep_their_old_values():
    schema = mirage.Schema("x", 1, 1, (1, "L", 0), 2, True)
    assert dataclasses.astuple(schema)[:6] == ("x", 1, 1, (1, "L", 0), 2, True)
    assert dataclasses.replace(schema, template=(0,)).template == (0,)
    grammar = mirage.Grammar({"a": "A B"}, [schema])
    assert (grammar.by_modifier, grammar.schema_index) == ({"x": schema}, {"x": 0})
    atom, modifier, _ = mirage.State.start(grammar, "a x a").items
    assert (atom.name, atom.parts, atom.schema, modifier) == ("a", ("A", "B"), None, schema)


@pytest.mark.parametrize("name", ANSWERS)
def test_old_grammar_files_open_and_answer_as_before(model, name):
    grammar, answers = mirage.read_grammar(RELEASE / name), ANSWERS[name]
    assert str(grammar).splitlines()[0] == "# mirage grammar 1"
    assert [" ".join(mirage.interpret(grammar, c)) for c in answers] == list(answers.values())
    assert [" ".join(s.output) for s in model.solve(grammar, answers)] == list(answers.values())
