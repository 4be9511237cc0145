"""Helpers that set up a search in the middle of its work."""

import itertools

import mirage_jax as mirage
from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.readings import readings
from mirage_jax.system2.search.state import State


def commands(*frames, words="abc"):
    return [
        frame.format(*chosen)
        for frame in frames
        for chosen in itertools.product(words, repeat=frame.count("{}"))
    ]


def state_of(start, truth, given):
    truth, empty = mirage.parse_grammar(truth), mirage.Grammar({})
    pairs = mirage.as_pairs((x, mirage.interpret(truth, x)) for x in given)
    [reading] = readings(pairs, empty, "spaces", "keep")
    problem = Problem(pairs, reading, empty, Effort(), seed=0)
    hypothesis = Hypothesis.of(mirage.parse_grammar(start), problem.alphabet)
    return State(problem, hypothesis, problem.examples)


def rules(grammar):
    return {f"{schema.left_side.text} -> {schema.template.text}" for schema in grammar.schemas}
