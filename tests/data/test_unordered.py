import pytest

import mirage_jax as mirage
from mirage_jax.data.unordered import Matcher


@pytest.mark.parametrize(
    ("marks", "output", "expected", "is_right"),
    [
        (None, "A ; B", "B ; A", False),
        (";", "A B ; C", "C ; A B", True),
        (";", "A B ; C", "C ; B A", False),
        (";", "A ; A ; B", "A ; B ; B", False),
        (";", "A ; A", "A", False),
        (";", "A;B", "B;A", True),
        (",", "f ( a , b ) , c", "c , f ( b , a )", True),
        (",", "f ( a , b ) , g ( c , d )", "f ( a , d ) , g ( c , b )", False),
        ("AND", "SAND AND X", "X AND SAND", True),
        ("AND", "SANDY", "YANDS", False),
        ("; AND", "A ; B AND C", "C ; A AND B", True),
        (";", "A ) ; B (", "B ( ; A )", False),
        ("|", "A | B", "B | A", True),
    ],
)
def test_only_the_order_of_the_parts_is_free(marks, output, expected, is_right):
    assert Matcher(marks)(tuple(output.split()), tuple(expected.split())) == is_right


def test_evaluate_takes_the_marks(model, run, tmp_path):
    (grammar := tmp_path / "grammar").write_text("hot -> HOT\nwet -> WET\n@1 $1 and $2 -> $1 ; $2")
    (test := tmp_path / "test.tsv").write_text(
        "hot and wet\tHOT ; WET\nwet and hot\tHOT ; WET\nwet and wet\tHOT ; WET\n"
    )
    given = model, mirage.read_grammar(grammar), mirage.read_pairs(test)
    assert mirage.evaluate(*given).correct == 1
    score = mirage.evaluate(*given, unordered=";")
    assert [x.fault for x in score.predictions] == [None, None, "grammar"]
    assert score.predictions[1].output == ("WET", ";", "HOT")
    flags = f"--grammar={grammar}", f"--test={test}", "--format=jsonl"
    assert '"correct": 2' in run("evaluate", *flags, "--unordered=;")[0]
