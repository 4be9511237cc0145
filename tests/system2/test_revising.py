"""A grammar learns from new pairs alone, and keeps what they do not touch."""

import pytest

import mirage_jax as mirage
from mirage_jax.grammar.changes import changes
from mirage_jax.grammar.text import file_text
from mirage_jax.system2.weights import facts
from mirage_jax.system2.weights.merging import with_merged_evidence
from tests.system2.learned import WORDS, answered, chances, doubts, filled, learned

pytestmark = pytest.mark.usefixtures("short_searches")

RULES = WORDS + "@2 $1 x -> $1 $1\n@1 $1 y $2 -> $2 $1\n"
COMMANDS = filled("{}{} y {}", "abcd", ["", " x"], "abcd") + filled("{} x", "abcd")
NOUNS = """
    moon -> luna @feminine
    door -> puerta @feminine
    sun -> sol
    @2 the $1@feminine -> la $1
    @2 the $1 -> el $1
    @1 $1 shut -> $1 cerrad
"""


@pytest.fixture(scope="module")
def old():
    return learned(RULES, COMMANDS)


def revised(grammar, *pairs):
    """The new grammar as it is read from its file, and the list of changes."""
    grammar = mirage.parse_grammar(grammar) if isinstance(grammar, str) else grammar
    verdict = mirage.induce_with_verdict([x.split(" -> ") for x in pairs], revise=grammar)
    return mirage.parse_grammar(file_text(verdict.grammar)), list(verdict.changes)


def answer(grammar, command):
    return " ".join(mirage.interpret(grammar, command))


def test_one_pair_teaches_a_word(old):
    new, listed = revised(old, "dax x -> Z Z")
    assert listed == ["Added: dax -> Z"]
    assert (chances(new, "a y dax"), doubts(new, "a y dax")) == ({"Z A": 1}, [])


def test_two_pairs_teach_a_modifier_which_binds_like_its_like(old):
    new, listed = revised(old, "a fep -> A A A", "b fep -> B B B")
    assert listed == ["Added: @2 $1 fep -> $1 $1 $1"]
    assert answer(new, "c y d fep") == "D D D C"
    assert "Only 2 training pairs show the rule '$1 fep -> $1 $1 $1'." in doubts(new, "c fep")


def test_three_pairs_overturn_a_word_and_leave_the_other_answers(old):
    new, listed = revised(old, "a -> HOP", "a x -> HOP HOP", "b y a -> HOP B")
    assert listed == ["Changed: a -> HOP   (was: a -> A)"]
    for command in (x for x in [*COMMANDS, "b y c x", "b y c y d"] if "a" not in x):
        assert chances(new, command) == chances(old, command)
        assert doubts(new, command) == doubts(old, command)


def test_pairs_overturn_a_rule(old):
    _, listed = revised(old, "a x -> A A A", "b x -> B B B", "c x -> C C C")
    assert listed == ["Changed: @2 $1 x -> $1 $1 $1   (was: @2 $1 x -> $1 $1)"]


def test_pairs_that_the_grammar_explains_change_nothing(old):
    verdict = mirage.induce_with_verdict([("a y b", "B A")], revise=old)
    assert verdict.grammar == old
    assert verdict.summary()[0] == "No rule was changed."


def test_a_noun_joins_its_class_from_one_sentence():
    new, listed = revised(NOUNS, "the window shut -> la ventana cerrad")
    assert listed == ["Added: window -> ventana @feminine"]
    assert (answer(new, "the window"), doubts(new, "the window")) == ("la ventana", [])


def test_a_word_that_becomes_a_keyword_is_removed():
    pairs = "a d -> A A", "b d -> B B", "c d -> C C", "a b -> A B", "b c -> B C"
    _, (added, removed) = revised(WORDS + "@1 $1 $2 -> $1 $2", *pairs)
    assert added.startswith("Added: ") and added.endswith(" $1 d -> $1 $1")
    assert removed == "Removed: d -> D"


@pytest.mark.parametrize(
    ("rules", "pair", "added"),
    [
        (WORDS + "@1 $1 x -> f($1)", "dax x -> f(dax)", "dax -> dax"),
        (WORDS + "@1 $1 x -> f($1)", "dax x -> f(ZED)", "dax -> ZED"),
        (RULES + "$1 -> say $1 .", "dax x -> say Z Z .", "dax -> Z"),
        ("@case ignore\nAnn -> ANN\n" + RULES, "ANN Y Dax -> Z ANN", "dax -> Z"),
    ],
    ids=["glue around a copy", "glue", "whole command", "case"],
)
def test_a_word_is_learned_through_the_old_rules(rules, pair, added):
    assert revised(rules, pair)[1] == [f"Added: {added}"]


def test_a_revision_can_be_revised(old):
    first, _ = revised(old, "a fep -> A A A", "b fep -> B B B")
    second, listed = revised(first, "dax fep -> Z Z Z")
    assert listed == ["Added: dax -> Z"]
    assert doubts(first, "c fep") and not doubts(second, "c fep")


def test_any_number_of_revisions_can_follow_one_another():
    grammar, pairs = learned("a -> A", ["a"]), mirage.as_pairs([("a", "A")])
    for _ in range(300):
        grammar = with_merged_evidence(grammar, grammar, pairs)
    assert doubts(grammar, "a") == []


def merged(grammar, commands, others=()):
    pairs = mirage.as_pairs([*answered(grammar, commands), *others])
    return with_merged_evidence(grammar, grammar, pairs)


def test_new_pairs_settle_an_order_and_a_template_and_reopen_nothing(old):
    assert "whether 'x' or 'y' goes first" in doubts(old, "a y b x")[0]
    assert "goes first" not in str(doubts(merged(old, ["c y d x"]), "a y b x"))
    assert len(chances(old, "a y b y c")) > len(chances(merged(old, ["b y c y d"]), "a y b y c"))
    assert doubts(merged(old, ["a"]), "b x y c") == []


def test_new_pairs_refute_a_rival_of_another_priority():
    text = WORDS + "@1 $1 $2 -> $1 $2\n@2 end $1 -> $1[1:]"
    grammar = learned(text, filled("{}{} {}", ["", "end "], "abcd", "abcd"))
    assert "C" in chances(merged(grammar, ["end a a"]), "end a b c")
    assert "C" not in chances(merged(grammar, ["end b c d"]), "end a b c")


def test_a_new_miss_is_set_against_the_old_pairs_too():
    text, missed = "@unknown numbers\n@1 $1 y $2 -> $2 $1", [("0 y 0", "ODD")]
    many, few = (learned(text, filled("{} y {}", range(n), range(n))) for n in (11, 3))
    assert doubts(merged(many, [], missed), "1 y 2") == []
    assert doubts(merged(few, [], missed), "1 y 2") == [
        "Of the 10 training pairs with the rule '$1 y $2 -> $2 $1', 1 is missed."
    ]


def test_an_old_miss_that_is_now_explained_leaves_the_evidence():
    grammar = learned("@unknown copy\n" + RULES, COMMANDS, [("dax", "Z")])
    new, _ = revised(grammar, "dax x -> Z Z", "a y dax -> Z A")
    assert chances(new, "dax") == {"Z": 1}
    assert not facts.Facts(map(facts.from_line, new.evidence.lines))[facts.Unexplained]


def test_the_old_rules_of_a_written_grammar_are_taken_at_their_word():
    new, _ = revised(RULES, "dax x -> Z Z")
    assert (chances(new, "a y b y c x"), doubts(new, "a y b y c x")) == ({"C C B A": 1}, [])


def test_each_kind_of_change_is_listed():
    before, after = map(mirage.parse_grammar, (RULES, "@case ignore\na -> A\n@3 $1 x -> $1 $1"))
    assert [*changes(before, after)][:3] == [
        "Added: @case ignore",
        "Changed: @3 $1 x -> $1 $1   (was: @2 $1 x -> $1 $1)",
        "Removed: b -> B",
    ]


@pytest.mark.parametrize("other", [{"extractor": "greedy"}, {"case": "ignore"}])
def test_only_the_plain_miner_revises(old, other):
    with pytest.raises(mirage.InputError, match="`revise`"):
        mirage.induce([("a", "A")], revise=old, **other)
