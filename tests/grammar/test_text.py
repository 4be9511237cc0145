import random

import pytest

import mirage_jax as mirage
from mirage_jax.languages import pattern_languages

AWKWARD = ["$1", "->", "#", "@3", "\\", "\\$1", "#x", "a#b", "$", "@", "<b>", '"', "é", "跳", "{0}"]
AWKWARD += ["\ufeffx", "f($1)", "$1[0]", "@split", "0", "[1]", "$(", "a\\d", "a\\$1"]


def test_any_word_survives_a_round_trip(tmp_path):
    rng = random.Random(0)
    for _ in range(100):
        a, b, c, d = rng.sample(AWKWARD, 4)
        schemas = (
            mirage.Schema(c, 1, rng.randint(0, 1), (0, a, 0), -3, groups_right=True),
            mirage.Schema(d, 0, 1, (), 7),
            mirage.Schema(mirage.JOIN, 1, 1, (1, 0), 7),
        )
        glued = mirage.Schema(mirage.JOIN, 1, 0, (b, mirage.Glue(c, 0, d, mirage.Slice(0, 1), a)))
        grammar = mirage.Grammar({a: (b, c), b: ()}, [*schemas, *[glued] * rng.randint(0, 1)])
        mirage.write_grammar(grammar, tmp_path / "g")
        assert mirage.read_grammar(tmp_path / "g") == grammar


def test_any_pattern_grammar_survives_a_round_trip():
    rng = random.Random(0)
    for _ in range(100):
        plain = pattern_languages.random_grammar(rng)
        settings = mirage.Settings(case=rng.choice(("keep", "ignore")))
        grammar = mirage.Grammar({" ".join(rng.sample(AWKWARD, 2)): ()}, plain.schemas, settings)
        assert mirage.parse_grammar(str(grammar)) == grammar


@pytest.mark.parametrize(
    ("primitives", "schemas", "version"),
    [
        ({"a": "A"}, [mirage.Schema("x", 1, 0, (0,), 2.0)], 1),
        ({"a": "A"}, [mirage.Schema(f"m{i}", 1, 0, (0,)) for i in range(16)], 1),
        ({"a": "A"}, [mirage.Schema(f"m{i}", 1, 0, (0,)) for i in range(17)], 2),
        *(({"a": "A"}, [mirage.Schema("x", 1, 0, (0,), p)], 2) for p in (-0.5, 1e-9, 1 / 3, 1e30)),
        ({"a": "A"}, [mirage.Schema("x", 1, 0, (mirage.Slice(0, -1, 0), mirage.Slice(0)))], 2),
        ({"a": "A"}, [mirage.Schema("a", 1, 0, (0,))], 2),
        ({"a b": "A"}, [], 2),
        ({}, [mirage.Schema("x", 1, 0, (0,))], 2),
        ({}, [], 2),
        ({"a": "A"}, [mirage.Schema("x", 1, 0, ("f($1)",))], 1),
        ({"a": "A"}, [mirage.Schema("x", 1, 0, (mirage.Glue("f(", 0, ")"),))], 4),
        ({"a": "A"}, [mirage.Schema(mirage.JOIN, 1, 0, (0, 0))], 4),
    ],
)
def test_a_grammar_is_written_in_the_oldest_format_that_holds_it(primitives, schemas, version):
    grammar = mirage.Grammar(primitives, schemas)
    assert str(grammar).startswith(f"# mirage grammar {version}\n")
    assert mirage.parse_grammar(str(grammar)) == grammar


def test_format_1_opens_whole():
    text = "# mirage grammar 1\n\\#a -> A B  # note\nb ->\n@2:right $1 $2 m $3 -> $3 \\$1 $1\n"
    schema = mirage.Schema("m", 2, 1, (2, "$1", 0), 2, groups_right=True)
    assert mirage.parse_grammar(text) == mirage.Grammar({"#a": ("A", "B"), "b": ()}, (schema,))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# mirage grammar 5", "format 5"),
        ("b B", "one arrow"),
        ("a -> B", "defined twice"),
        ("$1 x -> $1", "starts with a priority"),
        ("@high $1 x -> $1", "not a priority"),
        ("@1 $1 x -> $2", r"uses \$2"),
        ("@1 $1 x -> $0", r"uses \$0"),
        ("@1 $2 x $1 -> $1", "left to right"),
        ("@1 x -> A", "at least one argument"),
        ("@1 $1 -> $1", "has no priority"),
        ("@1 $1 $2 $3 -> $1", "join"),
        ("@1 $1 $2 $3 x -> $1", "limit of 2"),
        ("b -> $1", "as a word"),
        ("@1 f $1 $2 g -> $1", "2 arguments stand between 'f' and 'g'"),
        ("p $1 q $2 r $3 s $4 t -> $1", "limit of 4 keywords"),
        ("($1) -> $1", r"as in '\( \$1 \)'"),
        ("@1 $1, $2 -> $1", r"as in '\$1 ,'"),
        ("@1 $x y -> A", r"written \$1, \$2"),
        ("@1 $1[0] x -> $1", "slice belongs after the arrow"),
        ("@1 $1 x -> $1[::0]", "cannot be zero"),
        ("@1 $1 x -> $1[n]", "not one index or slice"),
        ("@1 $1 x -> $1[1:][0]", "not one index or slice"),
        ("@1 $1 x -> $1[1: 2]", "a slice has no spaces"),
        ("@0.10000000000000000001 $1 x -> $1", "too many digits"),
        ("@split words", "one of spaces, punctuation, characters"),
        ("@ignore case", "not a setting"),
        ("b -> A\bB", "control character"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(text, cause):
    with pytest.raises(mirage.InputError, match=f"^my.txt:2: .*{cause}"):
        mirage.parse_grammar("a -> A\n" + text, "my.txt")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("b -> B\nb -> C", "defined twice"),
        ("b -> B\nB -> C\n@case ignore", "defined twice"),
        ("@1 $1 x -> $1\n@2 $1 x -> $1 $1", "has two schemas"),
        ("@1 f $1 , $2 -> $1\n@2 g $1 , $2 -> $1", "another priority or grouping"),
        ("@1 $1 x -> $1\n@1:right $1 y -> $1", "share priority 1"),
        ("@1 $1 $2 -> $1\n@2 $1 $2 y -> $1", "cannot be combined"),
        ("@case ignore\n@case keep", "set twice"),
    ],
)
def test_a_conflict_names_both_lines(text, cause):
    with pytest.raises(mirage.InputError, match=f"^my.txt:3: .*{cause}") as error:
        mirage.parse_grammar("a -> A\n" + text, "my.txt")
    assert "line 2" in str(error.value)


@pytest.mark.parametrize(
    ("line", "output", "note"),
    [
        ("@1 $1 x -> capital($1)", ("capital($1)",), "as in 'capital ( $1 )'"),
        ("@1 $1 x -> N$($1+1)", ("N$($1+1)",), "a formula needs spaces around it"),
        ("@1 $1 x -> $1 #FF0000", ("A",), "starts a comment; as a word it is written \\#FF0000"),
    ],
)
def test_a_likely_slip_in_format_3_is_read_as_it_stands_and_gets_a_note(line, output, note, caplog):
    grammar = mirage.parse_grammar("# mirage grammar 3\na -> A  # no note\n" + line, "my.txt")
    assert mirage.interpret(grammar, "a x") == output
    assert mirage.parse_grammar(str(grammar)) == grammar
    [message] = caplog.messages
    assert message.startswith("my.txt:3: note: ")
    assert note in message


def test_a_text_without_primitives_needs_a_header():
    for text in ("", "@1 $1 x -> $1"):
        with pytest.raises(mirage.InputError, match="no primitives"):
            mirage.parse_grammar(text)
