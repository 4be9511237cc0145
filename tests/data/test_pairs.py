import collections

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import mirage_jax as mirage
from mirage_jax.data.pairs import look_swapped

PAIRS = [mirage.Pair("hop", "H"), mirage.Pair("hop é", "H H"), mirage.Pair("rest", "")]
COLUMNS = {"id": [5, 6, 7], "Actions": ["H", "H H", ""], "Commands": ["hop", "hop é", "rest"]}
Row = collections.namedtuple("Row", "output input")


class Indexed:
    """Like a map-style data set of PyTorch, it has no `__iter__`."""

    def __getitem__(self, index):
        return tuple(PAIRS[index])


FORMS = {
    "indexed": Indexed,
    "tuples": lambda: map(tuple, PAIRS),
    "named tuples": lambda: [Row(actions, command) for command, actions in PAIRS],
    "mappings": lambda: pd.DataFrame(COLUMNS).to_dict("records"),
    "columns": lambda: COLUMNS,
    "arrays": lambda: {name: np.array(cells) for name, cells in COLUMNS.items()},
    "other names": lambda: {"x": COLUMNS["Commands"], "y": COLUMNS["Actions"]},
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[9, 3, 4]),
    "pandas without names": lambda: pd.DataFrame(map(tuple, PAIRS)),
    "arrow": lambda: pa.table(COLUMNS),
    "bytes": lambda: [(" ".join(c).encode(), [x.encode() for x in a]) for c, a in PAIRS],
    "commands as keys": lambda: {" ".join(command): actions for command, actions in PAIRS},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_pairs(form):
    assert mirage.as_pairs(FORMS[form]()) == PAIRS


@pytest.mark.parametrize("orient", ["columns", "records", "index", "split", "table"])
def test_every_json_of_pandas_gives_the_same_pairs(orient):
    assert mirage.read_pairs(pd.DataFrame(COLUMNS).to_json(orient=orient).encode()) == PAIRS


def test_commands_may_be_called_as_columns_are():
    for actions in (["I", "O", "U"], [["I"], ["O", "O"], ["U"]]):
        assert len(mirage.as_pairs(dict(zip(["in", "out", "up"], actions, strict=True)))) == 3


def test_pairs_that_were_read_keep_their_lines():
    pairs = mirage.as_pairs([("a", "A"), mirage.Pair("b", "B", line=7), ("c", np.array([1, 2]))])
    assert [pair.line for pair in pairs] == [1, 7, 3]
    assert pairs[2].actions == ("1", "2")


@pytest.mark.parametrize(
    ("examples", "cause"),
    [
        ([("a", "A"), "ab"], "example 2: expected a command and its actions"),
        ([{"x": "a", "y": "A", "z": "1"}], "example 1: .* `input_column` and `output_column`"),
        ({"input": ["a", "b"], "output": ["A"]}, "2 commands but 1 outputs"),
        (pd.DataFrame({"in": ["a", "b"], "out": ["A", None]}), "example 2: the output must be"),
        (pd.DataFrame([["a", "b", "A"]], columns=["in", "in", "out"]), "distinct names"),
        ([(b"\xff", "A")], "example 1: the command is not valid UTF-8"),
        ("pairs.tsv", "read_pairs"),
        (None, "expected pairs"),
    ],
)
def test_bad_examples_are_named(examples, cause):
    with pytest.raises(mirage.InputError, match=cause):
        mirage.as_pairs(examples)


def test_a_data_frame_has_the_lists_and_the_groups_of_its_file():
    frame = pd.DataFrame({"in": ["a", "a a"], "out": ["['A']", "['A', 'A']"], "x": ["one", None]})
    pairs = mirage.as_pairs(frame, group_column="x")
    assert [(str(x), x.group) for x in pairs] == [("a -> A", "one"), ("a a -> A A", "")]
    assert [x.group for x in mirage.as_pairs([pairs[0], ("b", "B")])] == ["one", None]


def test_a_group_changes_nothing_else_about_a_pair():
    plain, grouped = mirage.Pair("a", "A"), mirage.Pair("a", "A", group="x")
    for view in (hash, repr, tuple, lambda pair: pair):
        assert view(plain) == view(grouped)


def test_sides_look_swapped_only_if_the_other_way_round_is_a_function():
    sums = [mirage.Pair(f"{a} + {b}", str(a + b)) for a in range(4) for b in range(4)]
    assert look_swapped(mirage.Pair(actions, command) for command, actions in sums)
    assert not look_swapped(sums)
    assert not look_swapped(mirage.Pair(a, b) for a in "abcd" for b in "ABCD")
