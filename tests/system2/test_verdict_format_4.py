"""The verdict on grammars that have glue or a rule for the whole command."""

import mirage_jax as mirage
from mirage_jax.system2.verdict import judge
from mirage_jax.system2.verdict.memorized import without_memorized
from tests.system2.learned import answered

RULES = """
    a -> A
    b -> B
    c -> C @question
    @2 $1 twice -> $1$1
    @1 $1 and $2 -> both($1, $2)
"""
APART = [*(f"{x} twice" for x in "abc"), "a and b", "b and c", "c and a"]


def verdict(whole, commands):
    grammar = mirage.parse_grammar(RULES + whole)
    return judge(grammar, answered(grammar, commands))


def test_a_rival_answers_with_glue_and_the_whole_rule():
    found = verdict("$1 -> say($1)", APART)
    assert found.doubts("b and a") == []
    [doubt] = found.doubts("a and b twice")
    assert doubt.endswith("could also be 'say(both(A, B)both(A, B))'.")
    assert {"and", "twice"} in [{x.left, x.right} for x in found.open_priorities]
    pool = ["b and a", "a and b twice"]
    assert mirage.suggest(found.pairs, 2, pool, grammar=found.grammar) == pool[1:]
    assert mirage.suggest(found.pairs, 1, grammar=found.grammar)


def test_what_the_whole_rule_drops_decides_no_priority():
    commands = [*APART, "a and b twice", "c and b", "c and c"]
    assert "goes first" not in str(verdict("$1 -> $1", commands).doubts("c and a twice"))
    dropping = verdict("$1@question -> $1\n$1 -> NO", commands)
    assert "goes first" in dropping.doubts("c and a twice")[0]


def test_the_whole_rule_does_not_hide_parts_that_stand_side_by_side():
    [doubt] = verdict("$1 -> say($1)", APART).doubts("a b")
    assert "no training pair with parts that stand side by side" in doubt


def test_a_case_of_the_whole_rule_needs_pairs_and_asks_about_the_first_head_word():
    found = verdict("$1@question -> $1?\n$1 -> $1.", ["a b", "a c", "a a", "a", "c"])
    assert "Only 1 training pair shows the case '$1@question -> $1?'." in found.doubts("c a")
    assert found.doubts("b a") == [
        "No training pair decides whether 'b' is of the class @question; the answer could also be "
        "'B A?'."
    ]


def test_a_word_that_one_pair_teaches_is_not_memorized_for_being_glued():
    grammar = mirage.parse_grammar(
        "a -> A\nb -> B\nc -> C\n@1 of $1 -> f($1)\n@1 all of the $1 -> g($1)\n$1 -> <$1>"
    )
    pairs = answered(grammar, ["of a", "of of a", "of b", "of of b", "of c", "all of the a"])
    kept = without_memorized(grammar, pairs).grammar
    assert "c" in kept.primitives
    assert [x.template.text for x in kept.schemas] == ["f($1)", "<$1>"]


def test_a_list_of_words_is_not_learned_for_having_a_whole_rule():
    grammar = mirage.parse_grammar(
        "\n".join([*(f"w{i} -> V{i}" for i in range(20)), "$1 -> [ $1 ]"])
    )
    assert without_memorized(grammar, answered(grammar, grammar.primitives)).fit.explained == 0


def test_the_page_counts_the_pairs_of_the_whole_rule(run, tmp_path):
    found = verdict("$1 -> say($1)", APART)
    mirage.write_grammar(found.grammar, tmp_path / "g")
    rows = (" ".join(command) + "\t" + " ".join(actions) for command, actions in found.pairs)
    (tmp_path / "t.tsv").write_text("\n".join(rows))
    assert found.support.behind(found.grammar.schemas[-1]) == (6, found.pairs[0])
    files = f"--start_from={tmp_path / 'g'}", f"--train={tmp_path / 't.tsv'}"
    out, _ = run("induce", *files, f"--html={tmp_path / 'page.html'}")
    assert mirage.parse_grammar(out) == found.grammar
    assert "say($1)</td><td>6<" in (tmp_path / "page.html").read_text().replace("</code>", "")
