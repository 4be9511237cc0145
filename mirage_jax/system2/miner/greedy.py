"""The paper's strategy (appendix B.2): accept templates one at a time, by the repair test.

It stalls wherever no single rule explains one more pair, as on SCAN.
"""

import itertools
import random
from collections.abc import Iterator, Sequence

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2 import template_search
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner.proposals import Proposer
from mirage_jax.system2.rules import Edit, Rule

_EXAMPLES = 400
_PROPOSING_EXAMPLES = 40


def _unknown(hypothesis: Hypothesis, example: Example) -> set[str]:
    return set(example.command) - hypothesis.rules.keys()


def templates(hypothesis: Hypothesis, example: Example, rng: random.Random) -> Iterator[Edit]:
    """Every way in which one new rule, at any priority, repairs an example.

    A rule without arguments replaces a span, one with one argument wraps a span, and one with
    more splices or reorders spans: the paper's three edits.
    """
    unknown = _unknown(hypothesis, example)
    if len(unknown) > 1 or (not unknown and JOIN in hypothesis.rules):
        return
    word = unknown.pop() if unknown else JOIN
    sides = range(limits.MAX_ARITY + 1)
    for before, after in itertools.product(sides, sides) if word else [(1, 1)]:
        for place in range(-1, 2 * hypothesis.levels) if before + after else [0]:
            rule = Rule((), before, after, place / 2)
            trial = hypothesis.edited({word: rule})
            found = template_search.frame(trial, example, word, rng)
            text = found and template_search.filling(found[0], example.target)
            if found and text is not None:
                template = template_search.segment(text, found[1], hypothesis.alphabet, rng)
                if template is not None:
                    yield {word: rule._replace(template=template)}


def _repairs(old: Hypothesis, new: Hypothesis, edit: Edit, examples: Sequence[Example]) -> bool:
    """The repair test: the rule is right wherever it is used, and more examples are explained."""
    gained = False
    for example in examples:
        if _unknown(new, example):
            continue
        words = (*example.command, JOIN)
        program = new.program(example)
        used = {words[place] for place, _ in program.operations}.union(example.command)
        if new.explains(example):
            gained = gained or not old.explains(example)
        elif not used.isdisjoint(edit):
            return False
    return gained


def search(
    examples: Sequence[Example],
    alphabet: Alphabet,
    proposer: Proposer | None,
    seed: int,
    budget: Budget,
) -> Hypothesis:
    """Accepts the shortest template that passes, until the queue runs empty."""
    rng, hypothesis = random.Random(seed), Hypothesis(alphabet)
    alone = [example for example in examples if len(example.command) == 1]
    hypothesis = hypothesis.edited({e.command[0]: Rule(alphabet.decode(e.target)) for e in alone})
    examples = examples[: len(alone) + _EXAMPLES]
    while not budget.spent():
        wrong = hypothesis.unexplained(examples)
        budget.report(1 - len(wrong) / len(examples))
        near = [example for example in wrong if len(_unknown(hypothesis, example)) <= 1]
        edits = {
            tuple(edit.items()): hypothesis.edited(edit)
            for example in near[:_PROPOSING_EXAMPLES]
            if not budget.spent()
            for edit in (proposer or templates)(hypothesis, example, rng)
        }
        queue = sorted(edits.items(), key=lambda item: item[1].description_length())
        for edit, new in itertools.takewhile(lambda _: not budget.spent(), queue):
            if new.is_grammar() and _repairs(hypothesis, new, dict(edit), examples):
                hypothesis = new
                break
        else:
            break
    return hypothesis
