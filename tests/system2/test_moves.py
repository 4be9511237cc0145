"""Each move of the miner on its own, from a grammar that lacks just what that move brings."""

import pytest

import mirage_jax as mirage
from mirage_jax.grammar.rules import ARGUMENT, Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.search import priorities, starts
from mirage_jax.system2.search.descent import MOVES
from mirage_jax.system2.search.loop import SWITCHES, Search
from mirage_jax.system2.search.moves import cutting, mutation, restarts, words
from tests.system2.states import commands, rules, state_of

WORDS = "a -> A\nb -> B\nc -> C\n"
NOUNS = "ann -> ANN\nbob -> BOB\ncats -> CAT @many\ndogs -> DOG @many\n"


def after(move, start, truth, given):
    """The grammar after one use of a move, which must lower the cost and leave no miss."""
    state = state_of(start, truth, given)
    cost = state.cost
    assert MOVES[move](state)
    assert state.cost < cost
    assert not state.wrong
    return state.hypothesis.grammar()


@pytest.mark.parametrize(
    ("rule", "frame"),
    [
        ("$1 twice -> $1 $1", "{} twice"),
        ("$1 after $2 -> $2 $1", "{} after {}"),
        ("say it $1 -> SAY $1", "say it {}"),
    ],
)
def test_abstract_reads_a_rule_off_the_pairs(rule, frame):
    assert rules(after("abstract", WORDS, f"{WORDS}@1 {rule}", commands(frame))) == {rule}


def test_abstract_finds_a_formula():
    digits = "".join(f"{i} -> {i}\n" for i in range(7))
    truth = digits + "@1 $1 plus $2 -> $(($1 + $2) % 7)"
    grammar = after("abstract", digits, truth, commands("{} plus {}", words="0123456"))
    assert [bool(any(x.template.formulas)) for x in grammar.schemas] == [True]


def test_abstract_finds_a_table():
    truth = WORDS + "@1 $1=A next -> B\n@1 $1=B next -> C\n@1 $1=C next -> A"
    grammar = after("abstract", WORDS, truth, commands("{} next", "{} next next"))
    assert rules(grammar) == rules(mirage.parse_grammar(truth))


def test_abstract_gives_a_new_frame_the_cases_of_a_like_one():
    start = NOUNS + "@1 $1 runs -> $1 RUN SG\n@1 $1@many runs -> $1 RUN PL\n"
    truth = start + "@1 $1 sees $2 -> $1 SEE SG $2\n@1 $1@many sees $2 -> $1 SEE PL $2"
    given = commands("{} runs", "{} sees {}", words=["ann", "bob", "cats", "dogs"])
    assert rules(after("abstract", start, truth, given)) == rules(mirage.parse_grammar(truth))


def test_remove_drops_a_rule_that_a_general_one_covers():
    truth = WORDS + "@1 $1 twice -> $1 $1\n"
    grammar = after("remove", truth + "a twice -> A A", truth, commands("{} twice"))
    assert set(grammar.primitives) == set("abc")


def test_remove_dissolves_a_keyword_class_whose_words_stand_alone():
    truth = WORDS + "@1 $1 twice -> $1 $1\n"
    start = "@keywords odd\n$1@odd -> $1\n" + truth.replace("A\n", "A @odd\n")
    assert after("remove", start, truth, commands("{} twice")) == mirage.parse_grammar(truth)


def test_reorder_mends_a_priority():
    text = WORDS + "@{} $1 twice -> $1 $1\n@2 $1 and $2 -> $1 $2"
    grammar = after("reorder", text.format(1), text.format(3), commands("{} and {} twice"))
    assert grammar.by_modifier["twice"].priority > grammar.by_modifier["and"].priority


def test_reorder_drops_a_slice_that_makes_up_for_a_priority():
    truth = WORDS + "@3 $1 twice -> $1 $1\n@2 $1 and $2 -> $1 $2"
    start = WORDS + "@1 $1 twice -> $1 $1[-1]\n@2 $1 and $2 -> $1 $2"
    grammar = after("reorder", start, truth, commands("{} and {} twice"))
    assert rules(grammar) == rules(mirage.parse_grammar(truth))


def test_cut_gives_a_piece_of_several_rules_its_own():
    frames = "@1 $1 ran -> RUN $1\n@1 $1 sat -> SIT $1 DOWN\n"
    start = WORDS + frames + "the $1 ran -> RUN * $1\nthe $1 sat -> SIT * $1 DOWN"
    truth = WORDS + frames + "@2 the $1 -> * $1"
    given = commands("{} ran", "{} sat", "the {} ran", "the {} sat")
    assert rules(after("cut", start, truth, given)) == rules(mirage.parse_grammar(truth))


@pytest.mark.parametrize(
    ("move", "spelled_out"),
    [("cut", "$1 round c -> C $1 C $1"), ("abstract", "$1 round $2 -> $2 $1 C $1")],
)
def test_an_argument_takes_the_place_of_a_value_that_is_spelled_out(move, spelled_out):
    rule = "$1 round $2 -> $2 $1 $2 $1"
    start, truth = (f"{WORDS}@1 {x}" for x in (spelled_out, rule))
    assert rules(after(move, start, truth, ["c", "a round c", "b round c"])) == {rule}


def test_enrol_puts_a_word_in_the_class_whose_rule_it_needs():
    verbs = "".join(f"v{i} -> V{i} @verb\n" for i in range(5))
    start = f"@keywords verb\n{WORDS}{verbs}@1 $1 $2@verb -> $2 $1\nsat -> SIT"
    given = ["a sat", *commands(*(f"{{}} v{i}" for i in range(5)))]
    assert "sat" in after("enrol", start, start + " @verb", given).classes["verb"]


def test_rebuilding_takes_a_shared_action_from_the_words_that_have_it():
    truth = "ball -> BALL\nkey -> KEY\n@1 grab $1 -> GRAB $1"
    start = "ball -> GRAB BALL\nkey -> GRAB KEY\n@1 grab $1 -> $1"
    state = restarts.torn(state_of(start, truth, ["grab ball", "grab key"]), set())
    assert MOVES["abstract"](state)
    assert state.hypothesis.grammar() == mirage.parse_grammar(truth)


def test_rebuilding_assumes_the_piece_that_a_rule_repeats():
    start, root = WORDS + "@1 say say $1 -> ( ( $1 ) )", "say $1 -> ( $1 )"
    state = restarts.torn(state_of(start, f"{WORDS}@1 {root}", commands("say say {}")), set())
    assert rules(state.hypothesis.grammar()) == {root}


def test_a_rule_that_gives_nothing_is_no_piece_of_another():
    given = [Rule(("mute", ARGUMENT), Template([])), Rule(("mute", ARGUMENT, "not"), Template([0]))]
    assert not list(cutting.roots(given))


def test_one_start_has_the_whole_of_values_that_slices_cut():
    truth = "a -> A A\nb -> B B\nc -> C C\n@1 $1 cut $2 -> $1 $2[1:]"
    problem = state_of(truth, truth, commands("{} cut {}")).problem
    wanted = mirage.parse_grammar(truth).primitives.items()
    found = [wanted <= x.grammar().primitives.items() for x in starts.starts(problem)]
    assert any(found) and not found[0]


def test_annealing_takes_what_is_cheaper():
    text = WORDS + "@1 $1 x $2 -> {}"
    state = state_of(text.format("$1 $2"), text.format("$2 $1"), commands("{}", "{} x {}"))
    assert mutation.anneal(state, mutation.Mutations(state.problem, trusts_guesses=True))
    assert not state.wrong


def test_settle_puts_like_rules_on_one_level_though_a_third_must_move_along():
    rules = "a -> 1\nb -> 2\nc -> 3\n@2 $1 ten -> $($1 * 10)\n@1 $1 and $2 -> $($1 + $2)\n"
    rules += "@{} $1 plus $2 -> $($1 + $2)\n@{} $1 dozen -> $($1 * 12)"
    given = commands("{} plus {} dozen and a plus b", "{} ten and {}", "{} and {} ten")
    state = state_of(rules.format(3, 2), rules.format(3, 2), given)
    priorities.settle(state)
    assert mirage.interpret(state.hypothesis.grammar(), "a and b dozen") == ("36",)


def test_settle_binds_more_tightly_what_is_only_seen_inside():
    tied = WORDS + "@1 $1 on $2 -> $1 ON $2\n@1 $1 ate $2 -> EAT $1 $2"
    state = state_of(tied, tied, commands("{} on {} ate {}"))
    assert priorities.settle(state)
    actions = mirage.interpret(state.hypothesis.grammar(), "a ate b on c")
    assert actions == ("EAT", "A", "B", "ON", "C")
    levels = state.hypothesis.grammar().by_modifier
    assert levels["on"].priority > levels["ate"].priority


def test_a_move_has_a_counter_and_a_switch():
    pairs = mirage.as_pairs([("a", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B")])
    grammar, counts = mirage.Miner().with_counts(pairs)
    assert (rules(grammar), counts["abstract"] > 0) == ({"$1 x -> $1 $1"}, True)
    grammar, counts = mirage.Miner(without=SWITCHES).with_counts(pairs)
    assert (rules(grammar), sum(counts.values())) == (set(), 0)
    with pytest.raises(mirage.InputError, match="list some of remove"):
        mirage.Miner(without=["nothing"])


def test_a_search_ends_when_its_work_is_done_whatever_the_clock_says():
    state = state_of(WORDS, WORDS + "@1 $1 x $2 -> $2 $1", commands("{} x {} x {} x {}"))
    with state.effort.limited(100):
        Search(state.effort).run([state.problem])
        assert state.effort.is_spent
    assert not state.effort.is_spent


def test_respell_makes_an_empty_word_of_an_idle_rule_beside_the_join():
    rest = WORDS + "@1 $1 $2 -> $2 $1\n"
    given = commands("{} {}", "turn {}")
    grammar = after("respell", rest + "@2 turn $1 -> $1", rest + "turn ->", given)
    assert grammar.primitives["turn"] == ()


def test_respell_makes_a_keyword_of_an_empty_word_that_stands_where_no_primitive_does():
    rest = WORDS + "@2 $1 $2 -> $1 $2\n@1 flip $1 -> $1[::-1]\n"
    given = commands("{} {}", "copy {} {} {}", "copy flip {} {} {}")
    state = state_of(rest + "copy ->", rest + "@1 copy $1 -> $1", given)
    assert MOVES["respell"](state)
    assert not MOVES["remove"](state)
    assert "copy $1 -> $1" in rules(state.hypothesis.grammar())


def test_a_guess_that_no_output_bears_out_gives_way_to_a_copy():
    rest = "".join(f"x{i} -> x{i}\n" for i in range(1, 30)) + "@1 second $1 , $2 -> $2\n"
    given = [f"second x{i} , x{i + 1}" for i in range(29)]
    state = state_of(rest + "x0 -> x1", rest + "x0 -> x0", given)
    assert words.copy_instead(state)
    assert state.hypothesis.grammar().primitives["x0"] == ("x0",)
