"""Finds the rules of one pattern that meet most of the demands on it."""

import collections
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.grammar.rules import Condition, Pattern, Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.search import templates, tuning, values
from mirage_jax.system2.search.demands import Demand
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.templates import Observation


class Cover(NamedTuple):
    """The rules of a pattern, and how well they meet its demands.

    Attributes:
      rules: the cases. If there are `heads`, they still lack their conditions.
      share: the share of the demands that they meet, by weight.
      bits: an estimate of what the rules and the other demands cost.
      variable: the variable whose head word chooses among the rules.
      heads: for each rule, the head words that ask for it.
    """

    rules: Sequence[Rule]
    share: float
    bits: float
    variable: int = 0
    heads: Sequence[frozenset[str]] = ()

    def with_classes(self, old: Hypothesis) -> tuple[Hypothesis, Sequence[Rule]]:
        """A hypothesis with the classes that the rules test, and the rules with their conditions.

        Head words join a class that has some of them and none of the others. One rule gets no
        condition, and that is one whose words fit no class, if there is such a rule.
        """
        if not self.heads:
            return old, self.rules
        classes = {x: own for x, own in old.classes.items() if x not in old.keywords}
        everyone = frozenset[str]().union(*self.heads)
        names = [
            next((x for x, own in classes.items() if own & heads and own & everyone <= heads), "")
            for heads in self.heads
        ]
        default = max(range(len(names)), key=lambda i: (not names[i], len(self.heads[i])))
        rules = [self.rules[default]]
        for i in (i for i in range(len(names)) if i != default):
            name = names[i] or old.new_class_name()
            old = old.with_class(name, self.heads[i].union(classes.get(name, ())), False)
            rules.append(self.rules[i]._replace(conditions=(Condition(self.variable, name),)))
        return old, rules


class _Fitter:
    """The demands on one pattern, and the templates that meet some of them."""

    def __init__(self, pattern: Pattern, demands: Sequence[Demand], problem: Problem) -> None:
        self.pattern, self.problem = pattern, problem
        self.unasked = [x.observation for x in demands if not x.weight and problem.few_outputs]
        self.weights = collections.Counter[Observation]()
        for demand in sorted((x for x in demands if x.weight), key=lambda x: -x.weight):
            self.weights[demand.observation] += demand.weight  # type: ignore[assignment]
        self.seen, self.total = list(self.weights), self.weights.total()
        self.fits: dict[Template, set[Observation]] = {}

    def _cover(self, rules: Sequence[Rule], met: Iterable[Observation], extra: float = 0) -> Cover:
        share = sum(self.weights[x] for x in sorted(met, key=self.weights.__getitem__)) / self.total
        misses = tuning.MISS * len(self.seen) * (1 - share)
        return Cover(rules, share, self.problem.prices.of_rules(rules) + extra + misses)

    def add(self, found: Iterable[Template]) -> None:
        for template in (x for x in found if x not in self.fits):
            self.problem.effort.count(len(self.seen) / 2)
            self.fits[template] = set(templates.fitted(template, self.seen, self.problem.alphabet))

    def propose(self, slices: bool) -> None:
        """Reads templates off the most trusted demands that no template meets so far."""
        problem = self.problem
        first = self.seen[: tuning.SOURCES]
        self.add(templates.fitting(first, problem.alphabet, problem.effort, slices))
        met = set().union(*(own for x, own in self.fits.items() if not x.has_slices))
        if left := [x for x in self.seen if x not in met][: tuning.SOURCES]:
            self.add(templates.fitting(left, problem.alphabet, problem.effort, slices=False))
        for some in (self.seen[i :: tuning.BATCHES] for i in range(tuning.BATCHES)):
            self.add(x for x, _ in values.formulas(some[: tuning.ALIKE], problem))

    def single(self) -> list[Cover]:
        covers = (self._cover([Rule(self.pattern, x)], own) for x, own in self.fits.items())
        return sorted(covers, key=lambda cover: cover.bits)

    def tables(self) -> Iterator[Cover]:
        """A cell costs as much as a miss, so that no table is built on a wrong parse."""
        unasked = next(values.tables(self.unasked, self.problem), {}) if self.unasked else {}
        for table in values.tables(self.seen, self.problem):
            cells = dict(unasked.keys()) | dict(table.keys())
            rules = [Rule(self.pattern, x, conditions=test) for test, x in cells.items()]
            met = [x for own in table.values() for x in own[: len(own) * (len(own) > 1)]]
            # A table that adds an action must be able to go on from it. Else it is cases on heads.
            tested = {x.value for test in cells for x in test}
            goes_on = all(len(x) == 1 or tested.issuperset(x.literals) for x in cells.values())
            if goes_on and len(set(cells.values())) > 1:
                yield self._cover(rules, met, tuning.MISS * len(cells) / 2)

    def by_head(self, variable: int, ranked: Sequence[Template]) -> Cover | None:
        """Adds templates one by one, each for the head words that the others hardly serve."""
        counts = {x: collections.Counter(y.heads[variable] for y in self.fits[x]) for x in ranked}
        chosen = dict.fromkeys((x.heads[variable] for x in self.seen), ranked[0])

        def gains(template: Template) -> dict[str, int]:
            """If many head words ask both for it and for their old one, they decide nothing."""
            new, old = counts[template], {x: counts[own][x] for x, own in chosen.items()}
            unmet = (
                x for x in self.fits[template] if x not in self.fits[chosen[x.heads[variable]]]
            )
            asking = {x.heads[variable] for x in unmet}
            clear = [x for x in chosen if old[x] < (1 - tuning.NEARLY_ALL) * new[x]]
            is_decided = len(clear) > (1 - tuning.CLOSE / 2) * len(asking)
            return {x: new[x] - old[x] for x in clear if is_decided and new[x] > 1}

        while sum(gains(best := max(ranked, key=lambda x: sum(gains(x).values()))).values()) > 2:
            chosen |= dict.fromkeys(gains(best), best)
        used = list(dict.fromkeys(chosen.values()))
        heads = [
            frozenset(
                x for x in chosen if all(counts[own][x] > counts[y][x] for y in used if y != own)
            )
            for own in used
        ]
        if any(map(str.isdecimal, chosen)):  # No class could list all numerals.
            return None
        # A template for each head word would only store the pairs.
        if len(used) < 2 or not all(heads) or sum(map(len, heads)) < 2 * len(used):
            return None
        met = (x for x in self.seen if x in self.fits[chosen[x.heads[variable]]])
        extra = tuning.CLASS * (len(used) - 1) / 2  # Other patterns may share the classes.
        cover = self._cover([Rule(self.pattern, x) for x in used], met, extra)
        return cover._replace(variable=variable, heads=heads)


def covers(
    pattern: Pattern,
    demands: Sequence[Demand],
    problem: Problem,
    known: Iterable[Template],
    slices: bool,
) -> list[Cover]:
    """The best single template, table and set of cases on a head word, the cheapest first.

    `known` are templates to try beside those that the demands suggest, which may have `slices`.
    """
    fitter = _Fitter(pattern, demands, problem)
    if not fitter.seen:
        return []
    fitter.add(known)
    fitter.propose(slices and problem.allows("slices"))
    found = fitter.single()
    # Beside a class, a slice is nearly always a patch on an argument that should be opened.
    ranked = [x.rules[0].template for x in found if not x.rules[0].template.has_slices]
    if found := found[:1]:
        arity = len(fitter.seen[0].heads) * bool(ranked and found[0].share < 1)
        found += filter(None, (fitter.by_head(i, ranked) for i in range(arity)))
    return sorted([*found, *fitter.tables()], key=lambda cover: cover.bits)
