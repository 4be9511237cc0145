"""The moves that keep a grammar's parses in view, and fit one keyword at a time to its own uses."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern, Rule
from mirage_jax.system2.search import parser, tuning
from mirage_jax.system2.search.covers import Cover, covers
from mirage_jax.system2.search.demands import Demand, demands, pattern_of
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import LOOSEST, Hypothesis
from mirage_jax.system2.search.state import TOLERANCE, State, Trial

_Edit = Mapping[Pattern, Cover | str | None]
"""The new rules of some patterns, and the new values of some words. None removes a pattern."""

_DEEPEST = 2  # How many arguments of one pattern may be opened at once.


def _edited(old: Hypothesis, edit: _Edit) -> Hypothesis:
    """Applies an edit. A new pattern gets the level of the first, which it was made from."""
    new, added, level = old, list[Rule](), old.levels.get(next(iter(edit)), old.places()[-2])
    for pattern, change in edit.items():
        if isinstance(change, str):
            new = new.with_words({str(pattern[0]): change})
        elif change:
            new, own = change.with_classes(new)
            head = old.cases[pattern].rules[0].head if pattern in old.cases else None
            added += (rule._replace(head=head).on_level(*level) for rule in own)
    return new.with_rules(added, [x for x, change in edit.items() if change is None])


def _worth(state: State, trial: Trial) -> float:
    """What a trial gains, for each bit that it adds to the grammar."""
    return trial.gain / (tuning.MISS + max(0, trial.size - state.size))


def _take_best(state: State, edits: Iterable[_Edit]) -> bool:
    """Takes the edit that gains most for its size, and then those that keep most of their gain."""

    def edited(edit: _Edit) -> Hypothesis:
        return _edited(state.hypothesis, edit).without_idle_classes(state.problem.given.classes)

    tried = [
        (_worth(state, trial), trial.gain, x) for x in edits if (trial := state.trial(edited(x)))
    ]
    tried.sort(key=lambda x: -x[0])
    taken: set[Pattern] = set()
    for value, gain, edit in tried:
        is_worth_it = value > tried[0][0] / 4 and taken.isdisjoint(edit)
        if is_worth_it and state.offer(edited(edit), -gain / 2):
            taken.update(edit)
    return bool(taken)


def _is_unmet(own: Iterable[Demand]) -> bool:
    return any(x.text != x.node.value for x in own)


def _covers(
    state: State, pattern: Pattern, own: Sequence[Demand], slices: bool = True
) -> list[Cover]:
    cases = state.hypothesis.cases.get(pattern)
    known = (
        (x.template for x in cases.rules if not any(y.value for y in x.conditions)) if cases else ()
    )
    return covers(pattern, own, state.problem, known, slices)


def _refits(state: State, least_share: float, slices: bool) -> Iterator[_Edit]:
    for pattern, own in demands(state.hypothesis, state.examples, state.problem).items():
        if not _is_unmet(own):
            continue
        if pattern in state.hypothesis.cases:
            found = [x for x in _covers(state, pattern, own, slices) if x.share >= least_share]
            yield from (
                {pattern: x} for x in found[:2] if not x.rules[1:] or x.share >= tuning.CLOSE
            )
            continue
        votes: dict[str, float] = collections.defaultdict(float)
        for demand in own:
            votes[demand.text] += demand.weight
        text = max(votes, key=votes.__getitem__)
        if text != own[0].node.value and votes[text] >= least_share * sum(votes.values()):
            yield {pattern: text}


def refit(state: State) -> bool:
    """Gives each keyword and word the rules that meet most of the demands on it.

    Rules that meet less than half of them are likely a coincidence, and are left out.
    """
    return _take_best(state, _refits(state, tuning.CLOSE, slices=False))


def refit_with_slices(state: State) -> bool:
    """Refits with slices too. They come later, since they can patch any wrong rule below them."""
    return not state.problem.few_outputs and _take_best(state, _refits(state, tuning.CLOSE, True))


def venture(state: State) -> bool:
    """Refits even with a template that meets few demands, for when nearly all rules are wrong."""
    return _take_best(state, _refits(state, 0, slices=False))


def _composed(pattern: Pattern, variable: int, inner: Pattern) -> Pattern:
    """Puts a pattern in a variable's place: `pass $1` and `$1 saw $2` give `pass $1 saw $2`."""
    at = [i for i, item in enumerate(pattern) if not isinstance(item, str)][variable]
    return (*pattern[:at], *inner, *pattern[at + 1 :])


def _opened(demand: Demand, variable: int) -> Demand:
    old = demand.node.children
    children = (*old[:variable], *old[variable].children, *old[variable + 1 :])
    return demand._replace(node=demand.node._replace(children=children))


def _bits(edit: _Edit) -> float:
    return sum(x.bits for x in edit.values() if isinstance(x, Cover))


def _openings(state: State, pattern: Pattern, own: Sequence[Demand], depth: int) -> list[_Edit]:
    """The pattern with its own best rules, and then with each of its arguments opened."""
    if not (direct := _covers(state, pattern, own)):
        cases = state.hypothesis.cases.get(pattern)
        return [{pattern: Cover(cases.rules, 1, 0) if cases and own else None}]
    edits: list[_Edit] = [{pattern: direct[0]}]
    has_slices = any(rule.template.has_slices for rule in direct[0].rules)
    if not depth or (direct[0].share > 1 - TOLERANCE and not has_slices):
        return edits
    for variable, item in enumerate(rules.variables(pattern)):
        groups = collections.defaultdict(list)
        for demand in own:
            groups[pattern_of(demand.node.children[variable])].append(demand)
        edit: dict[Pattern, Cover | str | None] = {pattern: None}
        for inner in (
            _worth_opening(state, groups, has_slices) if item is ARGUMENT else _misfits(groups)
        ):
            if not parser.language((wider := _composed(pattern, variable, inner),), ()):
                continue
            opened = [_opened(x, variable) for x in groups[inner]]
            best = min(_openings(state, wider, opened, depth - 1), key=_bits)
            if all(x.share >= tuning.CLOSE for x in best.values() if isinstance(x, Cover)):
                edit |= best
                del groups[inner]
        if len(edit) > 1:
            rest = [*itertools.chain(*groups.values())]
            edits.append({**edit, **_openings(state, pattern, rest, 0)[0]})
    return edits


def _worth_opening(
    state: State, groups: Mapping[Pattern, Sequence[Demand]], has_slices: bool
) -> list[Pattern]:
    """The few patterns inside an argument with which most demands are unmet, or met by slices."""
    unmet = {
        inner: sum(x.weight > 0 and (has_slices or x.text != x.node.value) for x in own)
        for inner, own in groups.items()
        if inner[1:] or inner[0] not in state.problem.lexicon.sure
    }
    ranked = sorted(unmet, key=lambda inner: -unmet[inner])[: tuning.CANDIDATES]
    return [inner for inner in ranked if unmet[inner] > 2]


def _misfits(groups: Mapping[Pattern, Sequence[Demand]]) -> list[Pattern]:
    """The words of a keyword class that seldom meet a demand, while the class as a whole does."""

    def share(own: Iterable[Demand]) -> float:
        met = [x.text == x.node.value for x in own if x.weight]
        return sum(met) / len(met) if len(met) > 2 else 1

    usual = share(itertools.chain(*groups.values()))
    return [word for word, own in groups.items() if share(own) < usual * tuning.CLOSE]


def _with_inner_refitted(
    state: State, pattern: Pattern, edit: _Edit, found: Mapping[Pattern, Sequence[Demand]]
) -> _Edit:
    """Refits each pattern that an edit takes in, on the uses that it still has, or removes it."""
    taken = collections.defaultdict(set)
    for demand in found[pattern]:
        for variable, child in enumerate(demand.node.children):
            if child.rule and _composed(pattern, variable, child.rule.pattern) in edit:
                taken[child.rule.pattern].add(id(child))
    for inner in (x for x in taken if x not in edit):
        rest = [x for x in found[inner] if id(x.node) not in taken[inner]]
        if not rest or _is_unmet(rest):
            edit = {**edit, **_openings(state, inner, rest, 0)[0]}
    return edit


def open_argument(state: State) -> bool:
    """Where no template fits a keyword, matches the rule inside an argument and uses its arguments.

    `pass $1` cannot swap the two sides of `$1 saw $2`, but `pass $1 saw $2` can.
    """
    found, edits = demands(state.hypothesis, state.examples, state.problem), []
    for pattern, cases in state.hypothesis.cases.items():
        if _is_unmet(own := found.get(pattern, ())) or any(
            x.template.has_slices for x in cases.rules
        ):
            for edit in _openings(state, pattern, own, _DEEPEST)[1:]:
                edits.append(_with_inner_refitted(state, pattern, edit, found))
    return _take_best(state, edits)


def _movable(state: State) -> Iterator[tuple[Pattern, list[Example]]]:
    """One pattern of each group that moves together, with its shortest examples that fail."""
    before = state.hypothesis
    free = (x for x, level in before.levels.items() if level[0] != LOOSEST)
    for pattern in dict.fromkeys(before.ties(x)[0] for x in free):
        using = set().union(*(state.using(x, before) for x in before.ties(pattern)))
        if wrong := [x for x in state.wrong if x in using][: tuning.SOURCES]:
            yield pattern, wrong


def _other_parses(state: State, pattern: Pattern, some: Sequence[Example]) -> Iterator[Hypothesis]:
    """The grammar with a pattern on other levels, once for each new way to parse some examples."""
    old = state.hypothesis
    priority, groups_right = level = old.levels[pattern]
    taken, is_infix = set(old.levels.values()), pattern[0] is pattern[-1]
    places = sorted(old.places(), key=lambda x: (x in taken, x[1], abs(x[0] - priority)))
    moves = [{pattern: x} for x in places if is_infix or x in taken or not x[1]]
    moves.append({x: (priority, not groups_right) for x, y in old.levels.items() if y == level})
    seen: set[object] = set()
    for new in [old, *map(old.with_levels, moves)]:
        state.effort.count(sum(len(x.command) for x in some) / 2)
        if (parses := tuple([new.program(x.command) for x in some])) not in seen and seen:
            yield new
        seen.add(parses)


def relevel(state: State) -> bool:
    """Moves each pattern to the priority at which its outputs come closest to their targets.

    Unlike `reorder`, it does not wait for a priority that makes some pair wholly right.
    """
    before = state.hypothesis
    for pattern, wrong in _movable(state):
        some = state.problem.sample(wrong, tuning.ALIKE)
        rivals = _other_parses(state, pattern, some)
        gains = {new: sum(state.losses[x] - state.loss(new, x) for x in some) for new in rivals}
        ranked = sorted((x for x in gains if gains[x] > TOLERANCE), key=lambda x: -gains[x])
        trials = (state.trial(x, -tuning.MISS) for x in ranked[: tuning.BATCHES])
        if best := max(filter(None, trials), key=lambda trial: trial.gain, default=None):
            state.take(best)
    return state.hypothesis is not before


def _alike(state: State, pattern: Pattern) -> tuple[Pattern, ...]:
    """A pattern, and those that differ from it only in their words and fail about as often."""
    old, shape = state.hypothesis, [*map(type, pattern)]
    using = {x: state.using(x, old) for x in old.levels if [*map(type, x)] == shape}
    bits = {x: state.bits_of(own) / max(1, len(own)) for x, own in using.items()}
    return tuple(x for x in bits if bits[x] >= tuning.CLOSE * bits[pattern])


def shift(state: State) -> bool:
    """Moves a pattern to another priority and refits it there, where neither would help alone.

    `$1 it` can only repeat an earlier noun once it binds loosely enough to have that noun. Failing
    keywords of the same shape may follow it, since one command often needs several of them.
    """
    problem, trials = state.problem, []
    for pattern, wrong in _movable(state) if not problem.few_outputs else ():
        some, using = wrong[: tuning.CANDIDATES], state.using(pattern, state.hypothesis)
        right = [x for x in state.examples if x in using and state.losses[x] < tuning.MISS]
        right = problem.sample(right, tuning.CANDIDATES)
        for new in _other_parses(state, pattern, some):
            own = demands(new, [*some, *right], problem).get(pattern, ())
            found = covers(pattern, own, problem, (), slices=True)
            if found and found[0].share >= tuning.CLOSE and len(found[0].rules) == 1:
                rule = found[0].rules[0].on_level(*new.levels[pattern])
                for moved in dict.fromkeys([(pattern,), _alike(state, pattern)]):
                    edited = new.with_rules(rule._replace(pattern=x) for x in moved)
                    edited = edited.with_levels(dict.fromkeys(moved, rule.level))
                    trials.append(state.trial(edited, -tuning.MISS))
    if best := max(filter(None, trials), key=lambda trial: _worth(state, trial), default=None):
        state.take(best)
    return best is not None
