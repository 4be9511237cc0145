"""The miner learns all of format 2, and writes it as a person would."""

import random
import subprocess
import sys

import pytest

import mirage_jax as mirage
from mirage_jax.data import pattern_languages, pattern_tasks, scan
from mirage_jax.data.commands import command_of_length
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.examples import Alphabet, Example, prepare
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import inlining, portfolio
from mirage_jax.system2.miner.chain import Chain, exact_loss
from mirage_jax.system2.miner.effort import Effort
from mirage_jax.system2.rules import SECOND_ROLE, Rule


def rules(grammar):
    return {f"{schema.pattern.text} -> {schema.template.text}" for schema in grammar.schemas}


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
def test_a_setting_can_be_fixed(case, chosen):
    pairs = [("a", "A"), ("A", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B")]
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


def test_a_prefix_that_only_ever_follows_one_keyword_becomes_part_of_it():
    truth = "a -> A\nb -> B\nc -> C\n@2 $1 to $2 -> $2 $1\n@2 $1 to far $2 -> $2 $2 $1\n"
    truth += "@1 $1 and $2 -> $1 $2"
    trips = [f"{x} {way} {y}" for x in "abc" for way in ("to", "to far") for y in "abc"]
    parts = [*"abc", *trips]
    commands = [*parts, *(f"{x} and {y}" for x in parts for y in parts[::3])]
    assert rules(mirage.induce(labelled(truth, commands))) == rules(mirage.parse_grammar(truth))


def test_a_prefix_is_shorter_than_a_primitive_and_a_join_that_repeats_it():
    prefix, join = (
        Hypothesis.of(mirage.parse_grammar(f"a -> A\n{text}"), Alphabet()).description_length()
        for text in ("@1 ne $1 -> REST $1 REST", "ne -> REST\n@1 $1 $2 -> $1 $2 $1")
    )
    assert prefix < join


def test_a_slice_that_cuts_nothing_is_no_cheaper_than_doing_nothing():
    whole, sliced = (
        Hypothesis.of(mirage.parse_grammar(f"a -> A\n@1 $1 . -> {x}"), Alphabet())
        for x in ("$1", "$1[:2]")
    )
    assert whole.description_length() < sliced.description_length()


def test_inlining_reads_a_primitive_that_is_its_words_second_role():
    postfix, join = Rule((0, 0), before=1, priority=1), Rule((0, 1), before=1, after=1)
    start = Hypothesis(alphabet := Alphabet()).edited(
        {"a": Rule(("A",)), "x": postfix, "x" + SECOND_ROLE: Rule(("X",)), JOIN: join}
    )
    pairs = mirage.as_pairs([("x" + " a" * n, "X" + " A" * n) for n in range(1, 13)])
    examples = prepare(pairs, alphabet)
    chain = Chain(start, examples, Effort(Budget(60), 10**6), exact_loss)
    inlining.inline(chain)
    assert not chain.hypothesis.unexplained(examples)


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


def test_a_wrong_given_rule_is_not_replaced():
    pairs = [("a", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B")]
    start = mirage.parse_grammar("a -> A\n@1 $1 x -> $1 $1 $1")
    assert set(start.schemas) <= set(mirage.Miner(start_from=start)(mirage.as_pairs(pairs)).schemas)


@pytest.mark.parametrize("seed", [3, 20, 31, 56])
def test_random_pattern_languages_are_learned(seed):
    episode = pattern_tasks.task(seed, queries=50)
    assert mirage.check(mirage.induce(episode.study), episode.queries).share >= 0.96


def test_pcfg_set_is_learned_from_500_pairs(public_data, root):
    split = mirage.load_split("pcfgset", public_data / "pcfg_set")
    grammar = mirage.induce(random.Random(0).sample(split.train, 500))
    assert rules(grammar) == rules(mirage.read_grammar(root / "tests/grammars/pcfg_set.grammar"))
    assert mirage.check(grammar, split.test[:300]).share == 1


def test_scan_gets_an_infix_opposite_and_a_general_around():
    grammar = mirage.induce(scan.load_split("template_right").train[::10])
    assert {"$1 opposite $2 -> $2 $2 $1", "$1 $2 -> $2 $1"} <= rules(grammar)


def test_the_papers_miner_finds_the_papers_modifiers_in_firing_order():
    split = scan.load_split("length")
    grammar = mirage.induce(split.train, "greedy")
    assert "$1 opposite left -> I_TURN_LEFT I_TURN_LEFT $1" in rules(grammar)
    around, twice, after = (grammar.by_modifier[x] for x in ("around left", "twice", "after"))
    assert around.priority > twice.priority > after.priority
    assert len({schema.priority for schema in grammar.schemas}) == len(grammar.schemas)
    assert mirage.check(grammar, split.test).share == 1


def test_the_fast_evaluator_agrees_with_the_stepper_on_patterns_and_broken_commands():
    rng, failed = random.Random(0), 0
    for _ in range(80):
        grammar = pattern_languages.random_grammar(rng)
        hypothesis = Hypothesis.of(grammar, alphabet := Alphabet())
        for _ in range(10):
            words = list(command_of_length(rng, grammar, rng.randint(1, 15)))
            words.insert(rng.randrange(len(words)), rng.choice([rng.choice(words), ""]))
            command = tuple(filter(None, words))
            try:
                expected = alphabet.encode(mirage.interpret(grammar, command))
            except mirage.InputError:
                expected, failed = None, failed + 1
            output, complete = hypothesis.run(Example(command), 10**6)
            assert (output if complete else None) == expected, command
    assert failed > 50


def test_a_search_ends_when_its_work_is_done_whatever_the_clock_says(monkeypatch, caplog):
    search, efforts = portfolio.search, []

    def with_little_work(problems, seed, effort):
        efforts.append(effort.part(50_000))
        return search(problems, seed, efforts[-1])

    monkeypatch.setattr(portfolio, "search", with_little_work)
    mirage.Miner(time_budget=10**6)(pattern_tasks.task(15, queries=1).study)
    assert efforts[0].spent()
    assert "time budget" not in caplog.text


def test_a_seed_gives_the_same_grammar_in_every_process(cli):
    program = (
        "import mirage_jax as m; from mirage_jax.data import pattern_tasks as t\n"
        "print(m.induce(t.task(54, queries=1).study, min_fit=0, time_budget=600))"
    )
    environments = (cli.env | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env=env) for env in environments
    )
    assert first == second
    assert b"$1" in first
