"""The move that adds rules."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, ClassWord, Pattern, Rule
from mirage_jax.grammar.templates import Template, arguments_of
from mirage_jax.system2.search import cases, spans, templates, tuning, values
from mirage_jax.system2.search.examples import Example, spread
from mirage_jax.system2.search.hypothesis import LOOSEST, Hypothesis
from mirage_jax.system2.search.state import State, Trial
from mirage_jax.system2.search.templates import Observation


def _yields(old: Pattern, new: Pattern) -> bool:
    """Whether an old pattern is dropped to make room for a new one that conflicts with it.

    `if $1` gives way to `if $1 then $2`, and `$1 $2 mix` gives way to the join.
    """
    if new == rules.JOIN_PATTERN:
        return max(rules.layout(old)[1:]) > 1
    return {*old} <= {*new} and old[0] == new[0] and any(old)


class Candidate(NamedTuple):
    """The rules of a pattern, still without a priority, and the observations that they fit."""

    rules: Sequence[Rule]
    seen: Sequence[Observation]
    members: cases.Members | None = None

    @property
    def sources(self) -> list[Example]:
        return list(dict.fromkeys(x.source for x in self.seen))

    def added_to(self, hypothesis: Hypothesis) -> Hypothesis:
        if self.members:
            name, words = self.members
            hypothesis = hypothesis.with_class(
                name, words | hypothesis.classes.get(name, words), False
            )
        pattern, template = self.rules[0][:2]
        keywords = hypothesis.language.keywords if hypothesis.language else ()
        if len(pattern) == 1 and isinstance(word := pattern[0], str) and word not in keywords:
            return hypothesis.with_words({word: hypothesis.alphabet.encode(template.literals)})
        new = hypothesis.with_rules(self.rules)
        if new.language or hypothesis.keywords:
            return new
        return hypothesis.with_rules(
            self.rules, [x for x in hypothesis.cases if _yields(x, pattern)]
        )


def placed(
    state: State, new: Hypothesis, pattern: Pattern, sources: Sequence[Example]
) -> Hypothesis:
    """A hypothesis with one pattern on the level where it does best."""
    if not new.language or pattern not in new.levels:
        return new
    is_tied = any(x in state.hypothesis.levels for x in new.ties(pattern))
    # A level of its own comes first, so that a later rule can still go between any two.
    taken = set(state.hypothesis.levels.values())
    words = state.problem.clusters.determiners
    items = {*words, *(ClassWord(x) for x in map(new.keyword_class, words) if x)}
    # Little binds more tightly than a determiner.
    top = min(
        (x[0] for own, x in new.levels.items() if items & {*own} and own != pattern),
        default=math.inf,
    )
    places = sorted(state.hypothesis.places(), key=lambda x: (x in taken, x[0] > top, x[1], -x[0]))
    is_infix = any(x[0] is x[-1] for x in new.ties(pattern))
    rivals = [new.with_levels({pattern: x}) for x in places if is_infix or x in taken or not x[1]]
    rivals = [new] * is_tied + rivals
    rivals += [x for rival in rivals for x in rival.with_other_heads(pattern)]
    return state.likeliest(rivals, sources[: tuning.CANDIDATES // 4])


def present_uses(state: State, pattern: Pattern) -> Iterator[Observation]:
    """What a pattern gives in some examples that are explained, which a new rule should keep."""
    using = state.using(pattern, state.hypothesis)
    right = [x for x in state.examples if x in using and state.losses[x] < tuning.MISS]
    for example in spread(right[: tuning.WORKING_SET // 2], tuning.SOURCES):
        state.effort.count(4 + len(example.command))
        for node in (x for tree in state.hypothesis.trees(example.command) for x in tree.walk()):
            if node.rule and node.rule.pattern == pattern:
                yield Observation(tuple(x.value for x in node.children), node.value, example)


def _once(rule: Rule) -> Rule:
    """What looks like `$1 / $2 / $3` is a rule `$1 / $2` that was used twice."""
    word = next(filter(None, rule.pattern), None)
    if not isinstance(word, str) or rule.pattern != (ARGUMENT, word, ARGUMENT, word, ARGUMENT):
        return rule
    parts = (
        part for part, _ in itertools.groupby(x for x in rule.template if 1 not in arguments_of(x))
    )
    return Rule(rule.pattern[:3], Template(parts).renumbered({2: 1}))


def _candidates(state: State, pattern: Pattern, seen: Sequence[Observation]) -> Iterator[Candidate]:
    hypothesis, problem = state.hypothesis, state.problem
    own = hypothesis.cases[pattern].rules if pattern in hypothesis.cases else ()
    is_table = any(x.value for rule in own for x in rule.conditions)
    # Beside word classes, a slice is nearly always a patch on a wrong parse.
    slices = hypothesis.keywords == problem.given.keywords and problem.allows("slices")
    seen = [*seen, *present_uses(state, pattern)] if own else seen
    fits = templates.fitting(seen, hypothesis.alphabet, state.effort, slices)
    for template, fitted in fits.items():
        if not (fitted := [x for x in fitted if state.losses[x.source] >= tuning.MISS]):
            continue
        best = Candidate([_once(Rule(pattern, template))], fitted)
        for found in () if own else cases.by_analogy(hypothesis, Rule(pattern, template), fitted):
            fitting = (templates.fitted(x.template, seen, hypothesis.alphabet) for x in found)
            if len(alike := [*itertools.chain(*fitting)]) >= len(best.seen):
                best = Candidate(found, alike)
        yield best
        if own and not is_table and all(template != rule.template for rule in own):
            for found, members in cases.further(hypothesis, own, template, fitted):
                yield Candidate(found, fitted, members)
    for template, fitted in values.formulas(seen, problem):
        yield Candidate([Rule(pattern, template)], fitted)
    for table in values.tables(seen, problem):
        old = {rule.conditions: rule for rule in own if is_table}
        cells = {test: Rule(pattern, x, conditions=test) for test, x in table}
        fitted = [x for (test, _), own in table.items() if test not in old for x in own]
        if fitted and (old or len({x.template for x in cells.values()}) > 1):
            yield Candidate([*(cells | old).values()], fitted)
        for (test, template), fitted in table.items():
            if test in old and template != old[test].template:
                yield Candidate([*(old | {test: cells[test]}).values()], fitted)


def _promising(state: State, sources: Iterable[Example]) -> list[Candidate]:
    """The candidates that some failing examples suggest, by what they would gain on those."""
    hypothesis, prices = state.hypothesis, state.problem.prices
    marks = {str(x[-1]) for x, level in hypothesis.levels.items() if level[0] == LOOSEST}
    determiners = state.problem.clusters.determiners
    settled = {x for x in state.trusted if x in determiners or not hypothesis.keyword_class(x)}
    observed = spans.observe(hypothesis, sources, state.effort, settled | marks)

    def rarity(pattern: Pattern) -> tuple[int, int]:
        return -len({x.source for x in observed[pattern]}), len(pattern)

    def loss(candidate: Candidate) -> float:
        old = hypothesis.cases.get(candidate.rules[0].pattern)
        bits = prices.of_rules(candidate.rules) - prices.of_rules(old.rules if old else ())
        return max(bits, 0) - state.bits_of(candidate.sources)

    patterns = sorted(observed, key=rarity)[: tuning.PATTERNS]
    found = (x for pattern in patterns for x in _candidates(state, pattern, observed[pattern]))
    return sorted((x for x in found if not state.bars(x.rules)), key=loss)


def _trial(state: State, candidate: Candidate, least_gain: float) -> Trial | None:
    new = candidate.added_to(state.hypothesis)
    return state.trial(
        placed(state, new, candidate.rules[0].pattern, candidate.sources), -least_gain
    )


def _take_best(state: State, candidates: Sequence[Candidate]) -> bool:
    """Takes the candidate that gains most, and then the runners-up that still gain as much."""
    gains: list[tuple[Trial, Candidate]] = []
    least = 0.0
    valid = (x for x in candidates if x.added_to(state.hypothesis).language)
    for tried, candidate in enumerate(itertools.islice(valid, 3 * tuning.CANDIDATES)):
        if gains and tried >= tuning.CANDIDATES:
            break
        if trial := _trial(state, candidate, least):
            gains.append((trial, candidate))
            least = max(least, trial.gain / 3)
    gains.sort(key=lambda x: -x[0].gain / (tuning.MISS + max(0, x[0].size - state.size)))
    taken: set[rules.Item] = set()
    for trial, candidate in gains:
        items = {*candidate.rules[0].pattern} - {ARGUMENT} or {ARGUMENT}
        if trial.gain < least:
            continue
        if not taken:
            state.take(trial)
        elif (taken.isdisjoint(items) or ClassWord in map(type, items)) and (
            again := _trial(state, candidate, tuning.NEARLY_ALL * trial.gain)
        ):
            state.take(again)
        taken |= items
    return bool(gains)


def _refit(state: State) -> bool:
    """Reads each template that has actions again, off the examples that now use it."""
    before = state.hypothesis
    for rule in (x for x in before.rules if x.template.literals and x.template.arguments):
        is_alone = len(before.cases[rule.pattern].rules) == 1 and not rule.conditions
        if is_alone and (seen := list(present_uses(state, rule.pattern))):
            found = templates.cheapest(seen, before.alphabet, state.effort, slices=False)
            if found and len(found[1].literals) < len(rule.template.literals):
                state.offer(state.hypothesis.with_rules([rule._replace(template=found[1])]))
    return state.hypothesis is not before


def abstract(state: State) -> bool:
    """Reads rules off the easiest examples that fail, and takes those that gain most.

    With `walk -> W`, the pair `walk twice -> W W` suggests `$1 twice -> $1 $1`, and also
    `walk twice -> W W`, which gains less. A rule may be a template, a formula, a table, or a
    further case of a pattern that the grammar has. Once nothing fails, an action that is always an
    argument's value gives way to that argument.
    """
    if not state.wrong:
        return _refit(state)
    hypothesis, rng = state.hypothesis, state.problem.rng

    def difficulty(example: Example) -> float:
        unknown = sum(not hypothesis.knows(word) for word in example.command)
        return (len(example.command) + unknown) * (1 + rng.random() / 2)

    wrong = sorted(state.wrong, key=difficulty)
    batches = (wrong[i * tuning.SOURCES :][: tuning.SOURCES] for i in range(tuning.BATCHES))
    return any(_take_best(state, _promising(state, batch)) for batch in batches if batch)
