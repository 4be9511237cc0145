"""The miner learns all of format 2, and writes it as a person would."""

import random
import subprocess
import sys

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from tests.system2.states import rules


def labelled(text, commands):
    grammar = mirage.parse_grammar(text)
    return [(command, mirage.interpret(grammar, command)) for command in commands]


KITCHEN = """
    @split punctuation
    @case ignore
    egg -> EGG
    rice -> RICE
    tea -> TEA
    wait here -> WAIT
    @3 heat up the $1 -> HEAT $1
    @3 bring me $1 -> FETCH $1
    @2 $1 two times -> $1 $1
    @1 $1 , then $2 -> $1 $2
    @0 $1 . -> $1
"""


@pytest.fixture(scope="module")
def kitchen():
    rng = random.Random(0)
    jobs = [f"{verb} {x}" for verb in ("heat up the", "bring me") for x in ("egg", "rice", "tea")]
    steps = [job + more for job in (*jobs, "wait here") for more in ("", " two times")]
    orders = (", then ".join(rng.choices(steps, k=rng.randint(1, 3))) for _ in range(250))
    return labelled(KITCHEN, (f"{order.capitalize()}." for order in orders))


def test_sentences_give_phrases_and_settings_though_nothing_stands_alone(kitchen):
    grammar, truth = mirage.induce(kitchen), mirage.parse_grammar(KITCHEN)
    assert (rules(grammar), grammar.primitives) == (rules(truth), truth.primitives)
    assert grammar.settings == truth.settings


@pytest.mark.parametrize(("case", "chosen"), [(None, "ignore"), ("keep", "keep")])
def test_a_setting_can_be_fixed(case, chosen, short_searches):
    pairs = [("a", "C"), ("A", "C"), ("b", "B"), ("a x", "C C"), ("b x", "B B")]
    assert mirage.induce(pairs, case=case).settings.case == chosen


def test_brackets_two_roles_and_copied_words_are_learned_and_accept_no_more():
    truth = "@unknown copy\n[ $1 ] -> $1\n@3 ~ $1 -> $1 NOT\n@2 $1 ~ $2 -> $1 $2 XOR\n"
    truth += "@1 $1 & $2 -> $1 $2 AND"
    rng = random.Random(0)

    def formula(depth):
        form = rng.choice(["[ {} ]", "~ {}", "{} ~ {}", "{} & {}"])
        return form.format(formula(depth - 1), formula(0)) if depth else f"v{rng.randrange(20)}"

    grammar = mirage.induce(labelled(truth, [formula(rng.randint(0, 3)) for _ in range(300)]))
    assert rules(grammar) == rules(mirage.parse_grammar(truth))
    assert mirage.interpret(grammar, "[ new & ~ v1 ] ~ v2") == (
        "new",
        "v1",
        "NOT",
        "AND",
        "v2",
        "XOR",
    )
    with pytest.raises(mirage.InputError, match="stuck"):
        mirage.interpret(grammar, "v1 & & v2")


def test_a_phrase_is_not_fused_where_its_parts_explain_it():
    truth = "a -> A\nb -> B\nc -> C\n@2 $1 to $2 -> $2 $1\n@3 far $1 -> $1 $1\n"
    truth += "@1 $1 and $2 -> $1 $2"
    trips = [f"{x} {way} {y}" for x in "abc" for way in ("to", "to far") for y in "abc"]
    parts = [*"abc", *trips]
    commands = [*parts, *(f"{x} and {y}" for x in parts for y in parts[::3])]
    assert rules(mirage.induce(labelled(truth, commands))) == rules(mirage.parse_grammar(truth))


def test_commands_without_spaces_are_cut_into_characters():
    commands = [a + x + b for a in "甲乙丙" for x in ("和", "倍和") for b in ("甲", "乙倍", "丙")]
    truth = "@split characters\n甲 -> A\n乙 -> B\n丙 -> C\n@2 $1 倍 -> $1 $1\n@1 $1 和 $2 -> $2 $1"
    grammar = mirage.induce(labelled(truth, [*"甲乙丙", "甲倍", *commands]))
    assert mirage.interpret(grammar, "丙倍和甲倍") == ("A", "A", "C", "C")


def test_given_rules_are_kept_as_written_and_the_rest_is_learned(kitchen):
    start = mirage.parse_grammar(
        "Salt -> SALT\n@50 Bring me $1 -> FETCH $1\n@7 $1 two times -> $1 $1"
    )
    grammar = mirage.induce(kitchen, start_from=start)
    assert set(start.schemas) < set(grammar.schemas)
    assert grammar.primitives["Salt"] == ("SALT",)
    assert mirage.check(grammar, kitchen).share == 1


def test_a_given_keyword_that_a_setting_cuts_up_stays_one_rule(short_searches):
    start = mirage.parse_grammar("a -> A\n@1 $1 x! -> $1 $1")
    grammar = mirage.induce([("b", "B"), ("b x!", "B B")], start_from=start, split="punctuation")
    assert (grammar.schemas, grammar.primitives["b"]) == (start.schemas, ("B",))


def test_a_wrong_given_rule_is_not_replaced(short_searches):
    pairs = [("a", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B")]
    start = mirage.parse_grammar("a -> A\n@1 $1 x -> $1 $1 $1")
    assert set(start.schemas) <= set(mirage.Miner(start_from=start)(mirage.as_pairs(pairs)).schemas)


def test_pcfg_set_is_learned_from_500_pairs(public_data, root, mine):
    split = mirage.load_split("pcfgset", public_data / "pcfg_set")
    grammar = mine(random.Random(0).sample(split.train, 500))
    assert rules(grammar) == rules(mirage.read_grammar(root / "tests/grammars/pcfg_set.grammar"))
    assert mirage.check(grammar, split.test[:300]).share == 1


def test_scan_gets_an_opposite_and_an_around_for_any_direction():
    grammar = mirage.induce(scan.load_split("template_right").train[::10])
    assert not any("left" in rule.lower() for rule in rules(grammar))
    right = mirage.interpret(grammar, "run opposite right")
    assert right == ("I_TURN_RIGHT", "I_TURN_RIGHT", "I_RUN")


def test_the_papers_miner_finds_the_papers_modifiers_in_firing_order():
    split = scan.load_split("length")
    grammar = mirage.induce(split.train, "greedy")
    assert "$1 opposite left -> I_TURN_LEFT I_TURN_LEFT $1" in rules(grammar)
    assert {word for word in grammar.primitives if "turn" in word} == {"turn"}
    around, twice, after = (grammar.by_modifier[x] for x in ("around left", "twice", "after"))
    assert around.priority > twice.priority > after.priority
    assert len({schema.priority for schema in grammar.schemas}) == len(grammar.schemas)
    assert mirage.check(grammar, split.test[::5]).share == 1


def test_a_seed_gives_the_same_grammar_in_every_process(cli):
    program = (
        "import mirage_jax as m; from mirage_jax.languages import pattern_tasks as t\n"
        "print(m.induce(t.task(34, 60, queries=1).study, min_fit=0))"
    )
    environments = (cli.env | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env=env) for env in environments
    )
    assert first == second
    assert b"$1" in first


def test_a_name_that_no_output_shows_is_copied_in_its_own_spelling():
    names = [f"N{i}" for i in range(40)]
    pairs = [(f"{verb} {x}", f"{x} {x}") for x in names for verb in ("Echo", "echo")]
    pairs += [(f"{x} not {y}", x) for x, y in zip(names, [*names[1:], "Rare"], strict=True)]
    assert mirage.interpret(mirage.induce(pairs), "Echo Rare") == ("Rare", "Rare")
