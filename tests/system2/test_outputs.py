"""The miner learns glue and the rule for the whole command, and tries neither without a reason."""

import itertools
import random

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.system2 import outputs
from mirage_jax.system2.outputs import pieces, spacing, whole

NO_RULES = mirage.Grammar({})
NAMES = ["".join(x) for x in itertools.product(["ba", "ki", "mo", "tu", "ne", "so"], repeat=3)]
MOVES = "walk -> W\njump -> J\nlook -> L\n@2 $1 twice -> $1 $1\n@1 $1 and $2 -> $1 $2\n"
QUERIES = """
    oslo -> Oslo
    lima -> Lima
    rio -> Rio Grande
    @1 mayor of $1 -> boss($1)
    @1 near $1 -> beside($1)
    @1 between $1 and $2 -> mid($1, $2)
"""


def sampled(rules, count=120, **depths):
    return list(mirage.sample_pairs(mirage.parse_grammar(rules), count, **depths))


def cut(pairs, start=NO_RULES):
    return ["|".join(x) for x in pieces.cut(mirage.as_pairs(pairs), start, keeps_words=True)]


def tried(pairs):
    return [x.names for x in outputs.readings(mirage.as_pairs(pairs), NO_RULES, "spaces")]


@pytest.mark.parametrize(
    "rules",
    [
        QUERIES,
        QUERIES + "$1 -> ask($1)",
        MOVES + "$1 -> GO $1 STOP",
        MOVES + "$1 -> $1; $1",
        MOVES + "$1 -> $1 $1[::-1]",
        "@unknown numbers\n@2 $1 inches -> $1in\n@2 $1 euros -> €$1\n@1 $1 by $2 -> $1 x $2",
    ],
    ids=["calls", "calls in a call", "constants", "repetition", "mirror", "units"],
)
def test_a_grammar_of_format_4_is_learned_from_its_pairs(rules):
    grammar = mirage.induce(sampled(rules, depth=3))
    assert grammar.format_version == 4
    assert not mirage.check(grammar, sampled(rules, 40, min_depth=4, depth=5)).unexplained


def test_prefixes_are_glued_to_new_words():
    rng, prefixes = random.Random(0), {"not": "un", "again": "re", "half": "semi"}
    chosen = ((name, rng.choices(list(prefixes), k=rng.randint(1, 3))) for name in NAMES[:80])
    pairs = [(" ".join([*own, x]), "".join(map(prefixes.get, own)) + x) for x, own in chosen]
    assert mirage.interpret(mirage.induce(pairs), "not half again do") == ("unsemiredo",)


def test_a_new_word_that_no_output_shows_is_an_argument():
    pairs = [(f"{name} likes {'xyz'[i % 3]}", "XYZ"[i % 3]) for i, name in enumerate(NAMES[:40])]
    assert mirage.interpret(mirage.induce(pairs), "ada likes y") == ("Y",)


def test_given_glue_and_a_given_whole_rule_are_kept_and_teach_new_words():
    start = mirage.parse_grammar(QUERIES + "@2 $1 PL -> $1s\n$1 -> ask($1)")
    pairs = [("near rome", "ask(beside(Roma))"), ("town PL", "ask(citys)"), ("oslo", "ask(Oslo)")]
    grammar = mirage.Miner(start_from=start)(mirage.as_pairs(pairs))
    assert grammar.schemas == start.schemas
    assert grammar.primitives == {**start.primitives, "rome": ("Roma",), "town": ("city",)}


@pytest.mark.parametrize(("name", "rules"), [("glue", QUERIES), ("whole", MOVES + "$1 -> $1 $1")])
def test_each_reading_has_a_switch_and_is_counted(name, rules, short_searches):
    pairs = sampled(rules, 60)
    assert mirage.Miner().with_counts(pairs)[1][name] == 1
    assert mirage.Miner(without=[name])(pairs).format_version < 4


def test_no_other_reading_is_tried_where_actions_are_whole():
    assert tried(scan.all_pairs()[::20]) == [[]]
    labels = [(f"{NAMES[i]} and {NAMES[i // 2]}", f"A{i} A{i // 2}") for i in range(60)]
    assert tried(labels) == [[]]
    assert tried([(f"{i} minus 9", str(i - 9)) for i in range(40)]) == [[]]


def test_constants_that_a_keyword_may_bring_are_left_to_it_at_first():
    pairs = sampled(MOVES + "$1 -> GO $1")
    assert tried(pairs) == [["whole"], []]
    assert tried([(("please", *command), actions) for command, actions in pairs]) == [[], ["whole"]]


def test_stems_and_endings_are_told_apart_by_the_words_that_bring_them():
    stems = {"house": "talo", "fish": "kala", "day": "paiva", "sea": "meri"}
    slots = [stems.items(), [("", ""), ("IN", "ssa"), ("FROM", "sta")], [("", ""), ("MY", "ni")]]
    rows = [tuple(zip(*row, strict=True)) for row in itertools.product(*slots)]
    pairs = [(" ".join(words), "".join(values)) for words, values in rows]
    assert cut(pairs) == ["|".join(filter(None, values)) for _, values in rows]


def test_constants_and_words_of_the_command_stay_whole():
    pairs = [(f"keep {n} of /a/b", f"cut -head +{n}k /a/b") for n in range(5)]
    pairs += [("drop /c", "cut -tail /c")]
    assert cut(pairs)[-2:] == ["cut| |-head| |+|4|k| |/a/b", "cut| |-tail| |/c"]


def test_a_primitive_that_is_always_glued_becomes_a_postfix():
    grammar = mirage.parse_grammar("dog -> pies\ncat -> kot\nPL -> y\nSG ->")
    given = {
        "cat PL dog SG": "kot|y| |pies",
        "dog SG PL cat": "pies|y| |kot",
        "dog cat PL": "pies| |kot|y",
    }
    rows = [(tuple(command.split()), tuple(own.split("|"))) for command, own in given.items()]
    glued = spacing.with_glue(grammar, rows, NO_RULES)
    assert mirage.interpret(glued, "dog PL cat SG PL dog") == ("piesy", "koty", "pies")


@pytest.mark.parametrize("template", ["$1", "f($1, $1)", "$1$1", "A $1[::-1] B $1", "<$1[::-1]>"])
def test_a_whole_rule_is_undone(template):
    grammar = mirage.parse_grammar(f"@unknown copy\n$1 -> {template}")
    [rule] = grammar.schemas
    assert whole.undone(rule.template, mirage.interpret(grammar, "ab c de")) == ("ab", "c", "de")
    assert template == "$1" or whole.undone(rule.template, ("ab", "c")) is None


def test_outputs_are_cut_first_even_if_most_words_are_rare():
    rows = zip("fgh" * 24, NAMES[:40] * 2, strict=False)
    assert tried([(f"{f} of {x}", f"{f}({x.upper()})") for f, x in rows])[0] == ["glue"]
