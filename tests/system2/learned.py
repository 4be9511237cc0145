"""Written grammars that carry the evidence of some pairs, as if they had been learned."""

import itertools

import mirage_jax as mirage
from mirage_jax.system2.weights.survey import with_evidence
from mirage_jax.system2.weights.weighing import weigh

WORDS = "".join(f"{x} -> {x.upper()}\n" for x in "abcd")


def filled(form, *choices):
    return [form.format(*x) for x in itertools.product(*choices)]


def answered(grammar, commands):
    return mirage.as_pairs((x, mirage.interpret(grammar, x)) for x in commands)


def learned(text, commands, others=()):
    """The grammar labels the commands itself. `others` are further pairs, which it may miss."""
    grammar = mirage.parse_grammar(text)
    return with_evidence(grammar, mirage.as_pairs([*answered(grammar, commands), *others]))


def chances(grammar, command):
    """The probability of each answer to a command, with the grammar's own first."""
    found = weigh(grammar, tuple(command.split()))
    return {" ".join(x): probability for x, probability in [found[:2], *found.alternatives]}


def doubts(grammar, command):
    return [doubt.sentence for doubt in weigh(grammar, tuple(command.split())).doubts]
