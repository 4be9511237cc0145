"""The second half of algorithm 2: keep the patterns that others do not compose to, as schemas."""

from collections.abc import Mapping

from mirage_jax import limits
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.budget import Budget
from mirage_jax.system2.cscg.alignment import Alignment
from mirage_jax.system2.cscg.derivations import Derivation, Leaf, derivations
from mirage_jax.system2.examples import Alphabet
from mirage_jax.system2.rules import Rule
from mirage_jax.system2.template_search import LITERAL_COST

_MOST_FACTORS = 2
_LONGEST_FACTORED = 7, 40  # Words and actions of a pattern.
_MOST_CANDIDATES = 30


def _derive(
    pattern: Alignment, rules: Mapping[str, Rule], inventions: int = 0, widest: int = 1
) -> list[Derivation]:
    alphabet = Alphabet()

    def code(part: int | str) -> str:
        return alphabet[f" {part}" if isinstance(part, int) else part]  # No action has a space.

    items = [Leaf(code(part)) if isinstance(part, int) else part for part in pattern.command]
    found = derivations(
        items, "".join(map(code, pattern.output)), rules, alphabet, inventions, widest
    )
    # A variable cannot be a literal of a rule.
    return [d for d in found if not any(" " in str(x) for _, r in d.invented for x in r.template)]


def _size(derivation: Derivation) -> tuple[int, int]:
    parts = Template(part for _, rule in derivation.invented for part in rule.template)
    return len(derivation.firings), len(parts.arguments) + LITERAL_COST * len(parts.literals)


def schemas(weights: Mapping[Alignment, float], widest: int, budget: Budget) -> dict[str, Rule]:
    """Goes through the patterns, shortest first, and adds the rules that a pattern still needs.

    Among the ways to factor a pattern, the one that composes to the most evidence wins.
    """
    rules: dict[str, Rule] = {}
    pending = sorted(weights, key=lambda p: (len(p.command), -weights[p], len(p.output)))
    factors = 1
    while pending and factors <= _MOST_FACTORS and not budget.spent():
        short = (
            p
            for p in pending
            if len(p.command) <= _LONGEST_FACTORED[0] and len(p.output) <= _LONGEST_FACTORED[1]
        )
        found = (_derive(p, rules, factors, widest) for p in short if not budget.spent())
        candidates = sorted(next(filter(None, found), []), key=_size)[:_MOST_CANDIDATES]
        if not candidates or len(rules) + factors > limits.MAX_SCHEMAS:
            factors += 1
            continue
        trials = [rules | dict(candidate.invented) for candidate in candidates]
        left = [[p for p in pending if not _derive(p, trial)] for trial in trials]
        best = min(range(len(trials)), key=lambda i: sum(weights[p] for p in left[i]))
        rules, pending, factors = trials[best], left[best], 1
    return rules
