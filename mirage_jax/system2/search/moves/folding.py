"""The move that turns a rule for two links of a chain into one for any number of them."""

import itertools
from collections.abc import Iterator

from mirage_jax.grammar.rules import ARGUMENT, Rule, variables
from mirage_jax.system2.search import templates, tuning
from mirage_jax.system2.search.hypothesis import Hypothesis, function
from mirage_jax.system2.search.moves.abstraction import placed, present_uses
from mirage_jax.system2.search.state import State


def _folded(state: State, long: Rule, short: Rule) -> Iterator[Hypothesis]:
    """The grammar in which a long rule takes a short one's result, where it begins or ends so."""
    old, size, count = state.hypothesis, len(short.pattern), len(variables(short.pattern))
    gives = function(short.template, old.alphabet)
    for step in (1, -1):
        if long.pattern[::step][:size] != short.pattern[::step]:
            continue
        seen = []
        for use in present_uses(state, long.pattern):
            own = use.arguments[::step]
            inner = gives(*own[:count][::step])
            seen.append(use._replace(arguments=(inner, *own[count:])[::step]))
        pattern = (ARGUMENT, *long.pattern[::step][size:])[::step]
        if seen and (found := templates.cheapest(seen, old.alphabet, state.effort)):
            new = old.with_rules([Rule(pattern, found[1])], [long.pattern])
            priority = old.levels[short.pattern][0]
            above = min(x for x, _ in old.places() if x > priority)
            for level in (priority, above):  # The short rule must go first, from its end.
                yield new.with_levels(dict.fromkeys((short.pattern, pattern), (level, step < 0)))
            yield placed(state, new, pattern, [x.source for x in seen])


def fold(state: State) -> bool:
    """Lets a rule that spells out another one take that one's result, and slice it.

    Beside `$1 the $2 -> $1 $2`, the rule `$1 the $2 and $3 -> $1 $2 $1 $3` serves two objects. It
    becomes `$1 and $2 -> $1 $1[0] $2`, which serves any number.
    """
    before = state.hypothesis
    plain = [x for x in before.rules if not (x.conditions or any(x.template.formulas))]
    is_worth_it = state.problem.allows("slices") and state.explained > tuning.NEARLY_ALL
    for long, short in itertools.permutations(plain if is_worth_it else (), 2):
        is_link = short.pattern[0] is short.pattern[-1] is ARGUMENT and any(short.pattern)
        is_present = {long.pattern, short.pattern} <= state.hypothesis.cases.keys()
        if is_link and is_present and long.pattern[len(short.pattern) :]:
            any(map(state.offer, _folded(state, long, short)))
    return state.hypothesis is not before
