import pickle
import random

import pytest

import mirage_jax as mirage

AWKWARD = ["$1", "->", "#", "@3", "\\", "\\$1", "#x", "a#b", "$", "@", "<b>", '"', "é", "跳", "{0}"]


def test_any_word_survives_a_round_trip(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        a, b, c, d = rng.sample(AWKWARD, 4)
        schemas = (
            mirage.Schema(c, 1, rng.randint(0, 1), (0, a, 0), -3, groups_right=True),
            mirage.Schema(d, 0, 1, (), 7),
            mirage.Schema(mirage.JOIN, 1, 1, (1, 0), 7),
        )
        grammar = mirage.Grammar({a: (b, c), b: ()}, schemas)
        mirage.write_grammar(grammar, tmp_path / "g")
        assert mirage.read_grammar(tmp_path / "g") == grammar


def test_format_1_opens_whole():
    text = "# mirage grammar 1\n\\#a -> A B  # note\nb ->\n@2:right $1 $2 m $3 -> $3 \\$1 $1\n"
    schema = mirage.Schema("m", 2, 1, (2, "$1", 0), 2, groups_right=True)
    assert mirage.parse_grammar(text) == mirage.Grammar({"#a": ("A", "B"), "b": ()}, (schema,))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# mirage grammar 2", "format 2"),
        ("b B", "one arrow"),
        ("a -> B", "defined twice"),
        ("$1 x -> $1", "starts with a priority"),
        ("@high $1 x -> $1", "not a priority"),
        ("@1 $1 x -> $2", r"uses \$2"),
        ("@1 $1 x -> $0", r"uses \$0"),
        ("@1 $2 x $1 -> $1", "left to right"),
        ("@1 $1 x y -> $1", "one modifier"),
        ("@1 x -> A", "at least one argument"),
        ("@1 $1 -> $1", "join"),
        ("@1 $1 $2 $3 x -> $1", "limit of 2"),
        ("@1 $1 a -> $1", "already a primitive"),
        ("b -> $1", "as a word"),
        ("@1 $1 x -> $1\n@1:right $1 y -> $1", "share priority 1"),
        ("@1 $1 $2 -> $1\n@2 $1 $2 y -> $1", "cannot be combined"),
        ("\n".join(f"@1 $1 m{i} -> $1" for i in range(17)), "limit of 16"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(text, cause):
    with pytest.raises(mirage.InputError, match=f"^my.txt:{2 + text.count(chr(10))}: .*{cause}"):
        mirage.parse_grammar("a -> A\n" + text, "my.txt")


def test_a_grammar_is_a_frozen_value(scan_grammar):
    assert {pickle.loads(pickle.dumps(scan_grammar))} == {scan_grammar}
    with pytest.raises(TypeError):
        scan_grammar.primitives["fly"] = ("I_FLY",)
    assert scan_grammar.with_priority("and", 9).schemas[0].modifier == "and"
    assert scan_grammar.by_modifier["and"].priority == 1
