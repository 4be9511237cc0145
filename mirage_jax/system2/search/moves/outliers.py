"""The move that keeps a single pair from bending a rule.

A miss costs more bits than a small rule, so that one pair can teach a new word. By itself, that
would also let one wrong label pay for a slice, a modulus or an exception. So once the search is
over, a grammar is compared with simpler ones without the one pair that speaks against each of them,
provided that the other pairs have settled every rule which that pair would then use.
"""

import collections
import itertools
from collections.abc import Iterator

from mirage_jax.grammar.rules import Pattern, Rule
from mirage_jax.grammar.templates import Template, arguments_of
from mirage_jax.system2.search import tuning, values
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.moves.abstraction import present_uses
from mirage_jax.system2.search.state import TOLERANCE, State


def _plainer_templates(state: State, rule: Rule) -> Iterator[Template]:
    """The template without one slice or formula, or with an argument or a formula in its place."""
    template = rule.template
    for at, part in enumerate(template):
        if not isinstance(part, int | str):
            options = [(), *zip(arguments_of(part))]
            yield from (Template([*template[:at], *x, *template[at + 1 :]]) for x in options)
    if any(template.formulas) and (seen := list(present_uses(state, rule.pattern))):
        yield from (formula for formula, _ in values.formulas(seen, state.problem))


def _simpler(state: State, pattern: Pattern) -> Iterator[Hypothesis]:
    """The grammar without a pattern, without one of its cases, or with a plainer template."""
    old, given = state.hypothesis, state.problem.given.classes
    own = old.cases[pattern].rules
    yield old.with_rules((), [pattern]).without_idle_classes(given)
    for rule in own:
        if any(len(other.conditions) < len(rule.conditions) for other in own):
            yield old.with_rules(x for x in own if x != rule).without_idle_classes(given)
        for template in _plainer_templates(state, rule):
            yield old.with_rules(x._replace(template=template) if x == rule else x for x in own)


def _uses(hypothesis: Hypothesis, example: Example) -> set[Rule | str]:
    trees = hypothesis.trees(example.command)
    return {node.rule or node.head for tree in trees for node in tree.walk()}


def _is_settled(state: State, new: Hypothesis, example: Example) -> bool:
    """Whether an example's command gets an answer from rules and words that others bear out."""
    if len(new.run(example.command)) != 1:
        return False
    support = collections.Counter(
        use for other in filter(new.explains, state.examples) for use in _uses(new, other)
    )
    return all(
        support[use] >= tuning.SETTLED
        if isinstance(use, Rule)
        else support[use] or new.words[use] == new.alphabet.get(use)
        for use in _uses(new, example)
    )


def _take_despite_one_pair(state: State, new: Hypothesis) -> bool:
    """Takes a grammar that is smaller, if it loses at most one pair that the others outvote."""
    trial = state.trial(new, allowance=tuning.MISS + tuning.LONG_MISS)
    if not trial or trial.size > state.size - TOLERANCE:
        return False
    old = state.hypothesis
    everything = dict.fromkeys([*trial.losses, *state.problem.examples])
    losing = (x for x in everything if not new.explains(x) and old.explains(x))
    lost = list(itertools.islice(losing, 2))
    if sum(x.count for x in lost) >= 2 or not all(_is_settled(state, new, x) for x in lost):
        return False
    state.take(trial)
    return True


def straighten(state: State) -> bool:
    """Drops each detail of the grammar that only one pair asks for, against many others.

    Beside 99 right sums, `9 plus 9 -> 0` is explained by `$(($1 + $2) % 18)`. This goes back to
    `$($1 + $2)`, and leaves that pair as a miss.
    """
    before = state.hypothesis
    for pattern in before.cases:
        while pattern in state.hypothesis.cases:
            if not any(_take_despite_one_pair(state, new) for new in _simpler(state, pattern)):
                break
    return state.hypothesis is not before
