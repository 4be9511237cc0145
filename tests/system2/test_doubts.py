"""The grammars here are written, so that no test depends on what a search finds."""

import dataclasses

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.languages import class_languages, value_languages
from mirage_jax.system2.verdict import judge
from mirage_jax.system2.weights.weighing import weigh
from tests.system2.learned import WORDS, filled


def verdict_on(text, commands, wrong=()):
    """Labels the commands with the grammar, and gives those of `wrong` another output."""
    grammar = mirage.parse_grammar(text)
    pairs = [(x, mirage.interpret(grammar, x)) for x in commands]
    return judge(grammar, mirage.as_pairs([*pairs, *((x, "OTHER") for x in wrong)]))


@pytest.mark.parametrize("name", ["simple", "addprim_jump", "template_around_right"])
def test_the_training_pairs_of_scan_decide_its_tests(scan_grammar, name):
    split = mirage.load_split(name)
    verdict = judge(scan_grammar, split.train)
    assert not any(verdict.doubts(pair.command) for pair in split.test[::10])


def test_the_order_that_scans_length_split_leaves_open_is_an_alternative_but_no_doubt(scan_grammar):
    """`walk around left thrice` is too long to train on, and with `turn` both orders agree.

    But `twice` is known to go after `around`, and it stands where `thrice` does.
    """
    split, priorities = mirage.load_split("length"), {"opposite": 5, "": 5, "thrice": 4}
    schemas = [
        x._replace(priority=priorities.get(x.modifier, x.priority)) for x in scan_grammar.schemas
    ]
    rival = dataclasses.replace(scan_grammar, schemas=schemas)
    assert mirage.check(rival, split.train).share == 1
    verdict, test = judge(scan_grammar, split.train), split.test[::5]
    for command, actions in test:
        found, other = weigh(verdict.grammar, command), mirage.interpret(rival, command)
        assert found.output == actions and not found.doubts
        assert found.probability_of(other) > 0
    assert mirage.check(rival, test).unexplained


def test_an_order_that_no_pair_shows_is_in_doubt_only_where_it_matters(scan_grammar):
    apart = [x for x in scan.all_pairs()[::7] if not {"and", "twice"} <= set(x.command)]
    verdict = judge(scan_grammar, apart)
    assert verdict.doubts("walk and run twice") == [
        "No training pair decides whether 'and' or 'twice' goes first; the answer could also be "
        "'I_WALK I_RUN I_WALK I_RUN'."
    ]
    assert verdict.doubts("walk twice and run") == verdict.doubts("walk and run thrice") == []


def test_an_open_grouping_is_in_doubt():
    text, commands = WORDS + "@1 $1 y $2 -> $1 $2 $1", filled("{} y {}", "abcd", "abcd")
    doubt = verdict_on(text, commands).doubts("a y b y c")[0]
    assert doubt.endswith("how 'y' groups; the answer could also be 'A B C B A'.")
    assert verdict_on(text, [*commands, "b y c y d"]).doubts("a y b y c") == []


def test_a_copied_word_is_in_doubt_unless_the_pairs_copy_new_words_of_its_form():
    commands = filled("show {0} {1}", ["age", "name"], range(5))
    verdict = verdict_on("@unknown copy\n@1 show $1 $2 -> SELECT $1 $2", commands)
    assert verdict.doubts("show name 731") == []
    [doubt] = verdict.doubts("show delete 4")
    assert doubt.startswith("'delete' has no rule and is copied")


def test_a_rule_needs_three_pairs_and_a_word_one():
    text = WORDS + "@1 $1 x -> $1 $1"
    verdict = verdict_on(text, ["a x", "b x", "c"])
    assert verdict.doubts("c x") == ["Only 2 training pairs show the rule '$1 x -> $1 $1'."]
    verdict = verdict_on(text, ["a x", "b x", "a x x", "c"])
    assert verdict.doubts("c x") == []
    assert verdict.doubts("d x") == ["The grammar explains no training pair with 'd'."]


def test_a_rule_that_was_only_seen_inside_another_is_in_doubt_by_itself():
    """All commands are doubled, and the grammar credits that to a word which they all have."""
    text = WORDS + "@2 $1 $2 -> $1 $2\n@1 $1 e $2 -> $1 E $2 $1 E $2"
    verdict = verdict_on(text, filled("{} {} e {}", "abcd", "abcd", "abcd"))
    assert verdict.doubts("d c e a") == []
    assert verdict.doubts("d c") == ["No training pair has the rule '$1 $2 -> $1 $2' outermost."]


def test_a_rule_that_was_only_seen_inside_one_other_is_in_doubt_inside_a_third():
    text = WORDS + "@3 $1 x -> X $1\n@2 $1 y $2 -> $1 ( $2 )\nz $1 w -> Z $1"
    commands = filled("z {} y {} x w", "abcd", "abcd") + filled("z {} y {} y c w", "abcd", "abcd")
    [doubt] = verdict_on(text, [*commands, *filled("z {} w", "abcd")]).doubts("z a x w")
    assert "'$1 x -> X $1' directly inside the rule 'z $1 w -> Z $1'" in doubt


@pytest.mark.parametrize(("misses", "is_in_doubt"), [(1, False), (2, True)])
def test_every_answer_is_in_doubt_where_many_of_few_pairs_get_no_answer(misses, is_in_doubt):
    commands, wrong = filled("{} y {}", "abc", "abc"), ["new y a", "b y novel"][:misses]
    verdict = verdict_on(WORDS + "@1 $1 y $2 -> $2 $1", commands, wrong)
    expected = ["The grammar misses 2 of only 11 training pairs."] * is_in_doubt
    assert verdict.doubts("a y b") == expected


@pytest.mark.parametrize(("words", "is_in_doubt"), [("ab", True), ("abcd", False)])
def test_rules_with_few_pairs_are_in_doubt_where_they_first_meet(words, is_in_doubt):
    commands = filled("{} y {}", words, words) + filled("{} z {} w", words, words)
    commands += ["a y b y b"]  # This shows what `y` does with several actions.
    verdict = verdict_on(WORDS + "@1 $1 y $2 -> $2 $1\n@2 $1 z $2 w -> $1 $2 $2", commands)
    expected = (
        "No training pair has the rule '$1 z $2 w -> $1 $2 $2' directly inside the rule "
        "'$1 y $2 -> $2 $1'."
    )
    assert verdict.doubts("a z b w y a") == [expected] * is_in_doubt


def test_a_word_that_is_always_missed_takes_the_blame_from_its_rule():
    text, right = WORDS + "@1 $1 y $2 -> $2 $1", filled("{} y {}", "abc", "abc")
    verdict = verdict_on(text, right, wrong=["a y d", "b y d"])
    assert verdict.doubts("a y b") == []
    assert verdict.doubts("d y c") == ["Of the 2 training pairs with 'd', 2 are missed."]
    verdict = verdict_on(text, [*right, "d y d"], wrong=["a y d", "b y d"])
    assert verdict.doubts("a y b") == [
        "Of the 12 training pairs with the rule '$1 y $2 -> $2 $1', 2 are missed."
    ]


def test_a_class_that_no_pair_tests_is_in_doubt():
    text = """
        house -> casa @feminine
        door -> puerta @feminine
        bed -> cama @feminine
        table -> mesa
        book -> libro
        dog -> perro
        cat -> gato
        @1 old $1@feminine -> $1 vieja
        @1 old $1 -> $1 viejo
    """
    commands = filled("old {}", ["house", "door", "bed", "book", "dog", "cat"])
    verdict = verdict_on(text, [*commands, "table"])
    assert verdict.doubts("old house") == verdict.doubts("table") == []
    assert verdict.doubts("old table") == [
        "No training pair decides whether 'table' is of the class @feminine; the answer could "
        "also be 'mesa vieja'."
    ]


def test_a_cell_of_a_table_needs_pairs_of_its_own():
    text = "t -> T\nf -> F\n@1 not $1=T -> F\n@1 not $1=F -> T\nyes -> T\ntrue -> T"
    verdict = verdict_on(text, ["not t", "not yes", "not true", "f"])
    assert verdict.doubts("not t") == []
    assert verdict.doubts("not f")[-1] == (
        "The grammar explains no training pair with the case 'not $1=F -> T'."
    )


def test_a_command_without_an_answer_has_no_doubt():
    verdict = verdict_on(WORDS + "@1 $1 x -> $1 $1", ["a x"])
    assert verdict.doubts("x") == verdict.doubts("unknown x") == verdict.doubts("") == []


@pytest.mark.parametrize("kind", ["classes", *value_languages.KINDS])
def test_the_true_grammar_of_a_generated_task_is_seldom_in_doubt(kind):
    task = class_languages.task(0) if kind == "classes" else value_languages.task(0, kind=kind)
    verdict = judge(mirage.parse_grammar(task.text), task.study)
    assert mirage.check(verdict.grammar, task.queries).share == 1
    assert sum(bool(verdict.doubts(x.command)) for x in task.queries) <= 0.05 * len(task.queries)
