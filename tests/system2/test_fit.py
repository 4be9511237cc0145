import random

import pytest

import mirage_jax as mirage
from mirage_jax.system2.verdict.memorized import without_memorized

COMPOSING = "a -> A\nb -> B\n@2 $1 x -> $1 $1\n"
COMPOSED = [("a", "A"), ("b", "B"), ("a x", "A A"), ("b x", "B B")]


@pytest.mark.parametrize("name", ["arithmetic", "knitting", "music", "pcfg_set", "robot", "scan"])
def test_check_agrees_with_interpret_on_random_strings_of_a_grammars_words(root, name):
    grammar, rng = mirage.read_grammar(root / f"tests/grammars/{name}.grammar"), random.Random(0)
    atoms, keywords = [*grammar.primitives] or ["p", "q"], [*grammar.lexicon.readings, "new"]
    right, wrong = [], []
    for _ in range(500):
        command = " ".join(
            rng.choice(rng.choice([atoms, keywords])) for _ in range(rng.randint(1, 6))
        )
        try:
            right.append(mirage.Pair(command, mirage.interpret(grammar, command)))
            wrong.append(mirage.Pair(command, (*right[-1].actions[1:], "OTHER")))
        except mirage.InputError:
            wrong.append(mirage.Pair(command, ""))
    assert len(right) > 50
    assert list(mirage.check(grammar, right + wrong).unexplained) == wrong


def test_a_copied_word_keeps_its_letter_case_even_if_a_phrase_has_it():
    grammar = mirage.parse_grammar("@case ignore\n@unknown copy\n@1 Say it $1 -> $1 $1")
    fit = mirage.check(grammar, [("SAY IT Say", "Say Say"), ("say it Ann", "ann ann")])
    assert [pair.line for pair in fit.unexplained] == [2]


def test_check_agrees_with_interpret_when_a_large_argument_is_dropped():
    grammar = mirage.parse_grammar("a -> A\n@2 $1 x -> $1 $1\n@1 $1 drop $2 -> $2")
    command = "a" + " x" * 40 + " drop a"
    assert mirage.interpret(grammar, command) == ("A",)
    assert mirage.check(grammar, [(command, "A"), (command, "A A")]).explained == 1


def test_check_agrees_with_interpret_on_a_command_over_the_limit():
    grammar = mirage.parse_grammar("a -> A\n@1 $1 $2 -> $1 $2")
    fit = mirage.check(grammar, [("a " * n, "A " * n) for n in (500, 501)])
    assert [len(pair.command) for pair in fit.unexplained] == [501]


def test_an_extractor_may_return_patterns_and_loses_only_unused_rules():
    used = "@case ignore\n@split punctuation\nPick Up -> GRAB\n( $1 ) -> $1\n@1 $1 x -> $1 $1[0]"
    offered = mirage.parse_grammar(used + "\n[ $1 ) -> $1\nrest -> REST")
    pairs = [("pick up", "GRAB"), ("(pick up) x", "GRAB GRAB")]
    assert mirage.induce(pairs, lambda pairs: offered) == mirage.parse_grammar(used)


@pytest.mark.parametrize(
    ("rule", "pairs", "kept"),
    [
        ("pick up -> GRAB", [("pick up", "GRAB")], True),
        ("the cat sleeps -> Z", [("the cat sleeps", "Z")], False),
        ("the cat sleeps -> Z", [("the cat sleeps x", "Z Z")], False),
        ("the cat sleeps -> Z", [("the cat sleeps", "Z"), ("the cat sleeps x", "Z Z")], True),
        ("@1 if $1 then $2 else $3 -> $1 $2 $3 IF", [("if a then b else a", "A B A IF")], True),
        ("@1 who $1 is $2 -> P Q R $1 $2", [("who a is b", "P Q R A B")], False),
        ("@1 is it so that $1 -> Q $1", [("is it so that a x", "Q A A")], False),
        ("@1 say $1 three times -> $1 $1 $1", [("say a three times", "A A A")], True),
        ("@3 x $1 -> $1 NEG", [], False),
    ],
)
def test_a_rule_that_only_stores_one_pair_is_dropped_unless_it_was_given(rule, pairs, kept):
    offered, pairs = mirage.parse_grammar(COMPOSING + rule), mirage.as_pairs(COMPOSED + pairs)
    support = without_memorized(offered, pairs)
    grammar, fit = support.grammar, support.fit
    assert grammar == (offered if kept else mirage.parse_grammar(COMPOSING))
    assert fit == mirage.check(grammar, pairs)
    assert without_memorized(offered, pairs, start_from=offered).grammar == offered


def test_a_lone_word_stays_a_definition_when_commands_are_split_into_characters():
    offered = mirage.parse_grammar("@split characters\nwalk -> W\njump -> J\n@1 $1 ! -> $1 $1")
    pairs = mirage.as_pairs([("walk", "W"), ("walk!", "W W"), ("jump", "J")])
    assert without_memorized(offered, pairs).grammar == offered


def test_copied_words_store_nothing_and_stored_sentences_are_no_word_list():
    copying = mirage.parse_grammar("@unknown copy\n@1 $1 to $2 -> $2 $1")
    assert mirage.induce([("Ann to Bob", "Bob Ann")], lambda _: copying) == copying
    sentences = {"dogs bark": "chiens aboient", "good night": "bonne nuit"}
    with pytest.raises(mirage.InductionError, match="explains 0 of 2"):
        mirage.induce(sentences, lambda _: mirage.Grammar(sentences))


def table(cells):
    lines = (f"@1 $1={a} op $2={b} -> {value}" for (a, b), value in cells.items())
    return mirage.parse_grammar("\n".join(["@unknown numbers", *lines]))


def test_a_table_does_not_pass_for_having_learned_random_labels():
    rng = random.Random(0)
    cells = {(a, b): rng.randrange(9) for a in range(9) for b in range(9)}
    pairs = [(f"{a} op {b}", value) for (a, b), value in cells.items()]
    with pytest.raises(mirage.InductionError, match="explains 0 of 81"):
        mirage.induce(pairs, lambda _: table(cells))


def test_a_cell_that_one_pair_shows_stays_in_a_table_that_composes():
    grammar = table({(0, 0): 1, (1, 0): 0, (1, 1): 1, (5, 5): 0})
    commands = ["0 op 0 op 0", "1 op 0 op 0", "0 op 0 op 1", "1 op 1 op 0", "5 op 5"]
    pairs = [(command, mirage.interpret(grammar, command)) for command in commands]
    assert mirage.induce(pairs, lambda _: grammar) == grammar


def test_a_word_that_is_only_cited_stays_and_a_class_goes_with_its_last_word():
    kept = "@keywords verb\nAl -> al\nBo -> bo\nran -> run @verb\nsat -> sit @verb\n"
    kept += "@1 $1 $2@verb -> $2 $1\n"
    offered = mirage.parse_grammar(f"{kept}fell -> fall @verb @odd\n@1 $1 $2@verb@odd -> $1")
    pairs = [("Al ran", "run al"), ("Bo ran", "run bo"), ("sat", "LAMBDA a . sit a"), ("Al", "al")]
    assert mirage.induce(pairs, lambda _: offered, min_fit=0) == mirage.parse_grammar(kept)
