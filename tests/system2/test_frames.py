"""Languages of the kind of COGS and SLOG, in which a verb's frame says who does what."""

import random

import pytest

import mirage_jax as mirage
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.readings import readings

NOUNS = [f"noun{i}" for i in range(24)]
VERBS = [f"verb{i}" for i in range(22)]
TRUTH = mirage.parse_grammar(
    "\n".join(
        [
            "@keywords verb",
            *(f"{word} -> {word.upper()}" for word in NOUNS),
            *(f"{word} -> {word.upper()} @verb" for word in VERBS),
            "@3 a $1 -> $1",
            "@3 the $1 -> * $1",
            "@2:right $1 $2@verb -> $2 ( $1 )",
            "@2:right $1 which $2 $3@verb -> $1 [ $3 ( $2 , $1 ) ]",
            "@1 $1 $2@verb $3 -> $2 ( $1 , $3 )",
            "@0 $1 . -> $1",
        ]
    )
)


def sentences(count, depths):
    rng = random.Random(0)

    def phrase(depth):
        clause = f" which {phrase(depth - 1)} {rng.choice(VERBS)}" if depth else ""
        return f"{rng.choice(['a', 'the'])} {rng.choice(NOUNS)}{clause}"

    for _ in range(count):
        rest = phrase(rng.choice(depths)) * (rng.random() < 0.7)
        command = f"{phrase(0)} {rng.choice(VERBS)} {rest} ."
        yield command, mirage.interpret(TRUTH, command)


@pytest.fixture(scope="module")
def pairs():
    entries = [(word, word.upper()) for word in (*NOUNS, *VERBS)]
    return mirage.as_pairs([*sentences(3000, (0, 0, 0, 0, 1, 1, 2)), *entries])


def test_nouns_and_verbs_that_stand_alone_stay_apart_and_a_first_word_may_have_its_own_form(pairs):
    empty, first = mirage.Grammar({}), {"a": "one", "the": "this"}
    pairs = mirage.as_pairs(((first.get(x[0], x[0]), *x[1:]), actions) for x, actions in pairs)
    problem = Problem(pairs, readings(pairs, empty, None, None)[0], empty, Effort(), seed=0)
    nouns, others, determiners, _ = problem.clusters
    assert (set(nouns), set(determiners)) == (set(NOUNS), {"a", "one", "the", "this"})
    assert sorted(VERBS) in others


def test_relative_clauses_are_learned_to_any_depth(mine, pairs):
    assert mirage.check(mine(pairs), sentences(50, (3, 6))).share == 1
