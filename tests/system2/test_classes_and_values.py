"""The miner learns word classes and computed values, with no flag."""

import itertools
import random

import pytest

import mirage_jax as mirage

NOUNS = ["cat", "dog", "fox", "owl", "hen", "pig", "ram", "yak", "elk", "ant"]
SENTENCES = "\n".join(
    [
        "@keywords intransitive transitive",
        *(f"{word} -> {word.upper()}" for word in NOUNS),
        *(f"{word} -> {word.upper()} @intransitive" for word in ("ran", "sat", "slept")),
        *(f"{word} -> {word.upper()} @transitive" for word in ("saw", "fed", "met")),
        "@3 a $1 -> $1",
        "@3 the $1 -> * $1",
        "@2:right $1 near $2 -> $1 ( NEAR $2 )",
        "@1 $1 $2@intransitive -> $2 ( AGENT $1 )",
        "@1 $1 $2@transitive $3 -> $2 ( AGENT $1 , THEME $3 )",
    ]
)


def sentences(count, subject_depth, object_depth):
    rng, truth = random.Random(0), mirage.parse_grammar(SENTENCES)

    def phrase(depth):
        own = (f"{rng.choice(['a', 'the'])} {rng.choice(NOUNS)}" for _ in range(depth + 1))
        return " near ".join(own)

    for _ in range(count):
        verb = rng.choice(["ran", "sat", "slept", "saw", "fed", "met"])
        rest = phrase(rng.randint(0, object_depth)) * (verb in truth.classes["transitive"])
        command = f"{phrase(subject_depth)} {verb} {rest}"
        yield command, mirage.interpret(truth, command)


@pytest.fixture(scope="module")
def learned():
    return mirage.induce(sentences(500, 0, 2))


def test_a_phrase_seen_only_in_objects_works_in_subjects_and_at_any_depth(learned):
    assert mirage.check(learned, sentences(50, 2, 6)).share == 1
    assert len(learned.schemas) == 5


def test_a_class_is_named_after_one_of_its_words(learned):
    truth = mirage.parse_grammar(SENTENCES).classes
    assert sorted(map(sorted, learned.classes.values())) == sorted(map(sorted, truth.values()))
    assert all(name in words for name, words in learned.classes.items())


def test_a_users_class_is_kept_and_gains_the_words_that_are_like_its_own():
    start = mirage.parse_grammar("@keywords verb\nsaw -> SAW @verb\nfed -> FED @verb")
    grammar = mirage.induce(sentences(150, 0, 2), start_from=start)
    assert set(grammar.classes["verb"]) == {"saw", "fed", "met"}
    assert mirage.check(grammar, sentences(50, 0, 4)).share == 1


def test_cogs_is_learned(public_data, mine):
    split = mirage.load_split("cogs", public_data / "cogs")
    assert mirage.check(mine(split.train), split.test[::10]).share >= 0.995


COMPUTING = {
    "table": (
        "a -> A\nb -> B\nc -> C\n@1 $1=A up -> C\n@1 $1=B up -> A\n@1 $1=C up -> B",
        [word + " up" * count for word in "abc" for count in range(5)],
        "b" + " up" * 11,
    ),
    "list": (
        "@unknown numbers\n@1 $1 $2 -> $1 $2\n[top $1 ] -> $(max($1))",
        [f"[top {' '.join(x)} ]" for n in (2, 3) for x in itertools.permutations("12357", n)],
        "[top 3 [top 9 4 ] 8 6 ]",
    ),
}


@pytest.mark.parametrize("kind", COMPUTING)
def test_a_task_that_computes_is_learned(mine, kind):
    text, commands, deeper = COMPUTING[kind]
    truth = mirage.parse_grammar(text)
    grammar = mine(mirage.as_pairs((x, mirage.interpret(truth, x)) for x in commands))
    assert mirage.interpret(grammar, deeper) == mirage.interpret(truth, deeper)


def test_counts_are_copied_but_other_unknown_words_are_not(short_searches):
    pairs = [(f"{x} {n} times", [x.upper()] * n) for x in ("hop", "run") for n in range(2, 9)]
    grammar = mirage.induce([("hop", "HOP"), ("run", "RUN"), *pairs])
    assert mirage.interpret(grammar, "run 12 times") == ("RUN",) * 12
    assert grammar.settings.unknown == "numbers"


def test_a_table_does_not_pass_for_having_learned_random_labels(short_searches):
    rng = random.Random(0)
    commands = itertools.product("abc", "fg", "abc", "fg", "abc")
    with pytest.raises(mirage.InductionError):
        mirage.induce([(command, rng.choice("ABCDE")) for command in commands])


def test_a_word_that_only_a_held_out_pair_has_is_added_to_the_first_grammar(learned):
    pairs = mirage.as_pairs(sentences(500, 0, 2))
    rare = " near ".join(["a yak"] * 5), "YAK" + " ( NEAR YAK" * 4 + " )" * 4
    pairs += mirage.as_pairs([(f"a cat bit {rare[0]}", f"BITE ( AGENT CAT , THEME {rare[1]} )")])
    verdict = mirage.induce_with_verdict(pairs)
    assert not verdict.estimate.of_final_grammar
    assert len(verdict.grammar.schemas) == len(learned.schemas)
    assert (
        " ".join(mirage.interpret(verdict.grammar, "a dog bit the cat"))
        == "BITE ( AGENT DOG , THEME * CAT )"
    )


def test_an_operator_is_written_where_an_aggregate_would_fit_too(short_searches):
    pairs = [(f"{a} plus {b}", str(a + b)) for a in range(1, 7) for b in range(2, 9)]
    assert [x.template.text for x in mirage.induce(pairs).schemas] == ["$($1 + $2)"]
