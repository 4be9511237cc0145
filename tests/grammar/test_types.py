import pickle

import pytest

import mirage_jax as mirage

SHARED = mirage.parse_grammar("""
    @unknown copy
    ( $1 ) -> $1
    @4 - $1 -> $1 NEG
    @3 $1 - $2 -> $1 $2 SUB
    @2 append $1 , $2 -> $1 $2
    @2 prepend $1 , $2 -> $2 $1
""")


def test_a_grammar_is_a_frozen_value(scan_grammar):
    assert {pickle.loads(pickle.dumps(g)) for g in (scan_grammar, SHARED)} == {scan_grammar, SHARED}
    with pytest.raises(TypeError):
        scan_grammar.primitives["fly"] = ("I_FLY",)
    assert scan_grammar.with_priority("and", 9).schemas[0].modifier == "and"
    assert scan_grammar.by_modifier["and"].priority == 1
    assert mirage.Grammar({}, SHARED.schemas[::-1], SHARED.settings) == SHARED


def test_a_keyword_of_several_schemas_asks_for_the_pattern():
    assert list(map(SHARED.name_of, SHARED.schemas)) == [
        "(",
        "- $1",
        "$1 - $2",
        "append",
        "prepend",
    ]
    assert SHARED.by_modifier["append $1 , $2"] is SHARED.by_modifier["append"]
    assert SHARED.by_modifier.get("nothing") is None
    for keyword in ("-", ","):
        with pytest.raises(mirage.InputError, match=r"give the pattern, as in '.*\$1"):
            SHARED.with_priority(keyword, 9)
    assert mirage.interpret(SHARED.with_priority("- $1", 2.5), "- a - b")[-1] == "NEG"


def test_new_schemas_replace_the_rules_with_their_keywords(scan_grammar):
    new = mirage.Schema("twice", 0, 1, (0, 0), 2), mirage.Schema("jump", 1, 0, ("J", 0), 2)
    changed = scan_grammar.with_schemas(*new)
    assert (changed.by_modifier["twice"], changed.by_modifier["jump"]) == new
    assert scan_grammar.primitives.keys() - changed.primitives.keys() == {"jump"}
    assert len(changed.schemas) == len(scan_grammar.schemas) + 1


def test_schemas_that_share_an_outer_keyword_move_together():
    moved = SHARED.with_priority("append", 9)
    assert [s.priority for s in moved.schemas] == [0, 9, 9, 4, 3]
    assert moved.settings == SHARED.settings
    with pytest.raises(mirage.InputError, match="closed on both sides"):
        SHARED.with_priority("(", 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: mirage.Grammar({"a": "A\bB"}), "control character"),
        (lambda: mirage.Grammar({"a\ud800": "A"}), "control character"),
        (lambda: mirage.Grammar({"a b": "A", "a  b": "B"}), "defined twice"),
        (lambda: mirage.Schema("m", 1, 0, (0,), float("nan")), "finite number"),
        (lambda: mirage.Schema("m", 1, 0, ("A B",)), "single word"),
        (lambda: mirage.Schema("m", 1, 0, (mirage.Slice(1),)), r"uses \$2"),
        (lambda: mirage.Settings(split="commas"), "spaces, punctuation, characters"),
    ],
)
def test_what_a_file_could_not_hold_is_refused_at_once(make, cause):
    with pytest.raises(mirage.InputError, match=cause):
        make()
