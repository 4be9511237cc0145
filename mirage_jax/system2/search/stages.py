"""The stages of a search. Each adds results to a `Run`, and may declare the best one final."""

import collections
import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from mirage_jax.system2.search import cost, from_syntax, priorities, starts, tuning
from mirage_jax.system2.search.descent import Climber, Result
from mirage_jax.system2.search.examples import Example, spread
from mirage_jax.system2.search.hypothesis import Hypothesis, Proposer
from mirage_jax.system2.search.moves import mutation, outliers, restarts, rules, words
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.state import TOLERANCE, State
from mirage_jax.system2.syntax.phrases import find_phrases


def _looks_patched(hypothesis: Hypothesis) -> bool:
    """Whether a grammar may fit the pairs only by making up for a wrong parse.

    The signs are a `flawed` keyword, and slices in a grammar that also has word classes.
    """
    has_slices = any(rule.template.has_slices for rule in hypothesis.rules)
    return bool(restarts.flawed(hypothesis) or (has_slices and hypothesis.classes))


class Run(Climber):
    """What the stages hand on to each other.

    Attributes:
      problem: the pairs under the present reading.
      guesses: the guessed starts that have not had a turn yet.
      skeletons: the same for the starts that the syntax gives.
      waiting: the states that have had some work, and may get more.
      is_final: whether the search can stop.
    """

    problem: Problem
    proposer: Proposer | None = None
    is_final = False

    def turn_to(self, problem: Problem) -> None:
        self.problem, self.is_final = problem, False
        self.guesses: Iterator[State] = self._guesses()
        self.skeletons = from_syntax.states(problem)
        self.waiting: list[State] = []
        self._ends: list[Result] = []

    def _guesses(self) -> Iterator[State]:
        examples = self.problem.working_set()
        for start in starts.starts(self.problem):
            yield State(self.problem, start, examples)

    @property
    def has_enough_readings(self) -> bool:
        is_close = bool(self.results) and self.best.explained > tuning.CLOSE
        return bool(self.proposer or (is_close and self.best.hypothesis.cases))

    def end(self, state: State) -> None:
        """Improves a state whose descent is over, and decides whether the search can stop.

        It can if the best result has no miss and does not look patched, or if two starts end on
        the same misses among many pairs. Those misses are then taken for wrong labels.
        """
        self._ends.append(result := self.improve(state))
        best = self.best
        alike = sum(_targets(x.wrong) == _targets(best.wrong) for x in self._ends)
        is_repeated = alike > 1 and result.explained > tuning.CLOSE and not state.effort.is_spent
        is_flawless = not best.wrong and not _looks_patched(best.hypothesis)
        is_flawless |= best.problem.is_rich(best.hypothesis) and best.explained > tuning.NEARLY_ALL
        self.is_final = not self.problem.has_few and (is_repeated or is_flawless)
        state.effort.count(0)

    def give_work(self, states: Iterable[State], work: float) -> None:
        """Gives each state some work. One that is not done by then waits for more."""
        for state in states:
            most_bits = tuning.SLACK * self.least_cost
            has_ended = self.pursue(state, work, most_bits)
            if has_ended or work >= tuning.START or state.effort.is_spent:
                self.end(state)
            elif state.size <= most_bits:
                self.waiting.append(state)
            if self.is_final:
                return


def _targets(examples: Iterable[Example]) -> list[str]:
    """What tells examples apart whichever phrases are one word in them."""
    return [example.target for example in examples]


Stage = Callable[[Run], None]


def long_phrases(run: Run) -> None:
    """Makes one word of each long phrase, such as an instruction that begins every command."""
    commands = [x.command for x in spread(run.problem.examples, tuning.WORKING_SET)]
    phrases = [x for x in find_phrases(commands) if len(x.split()) >= tuning.LONG_PHRASE]
    run.turn_to(run.problem.with_phrases(phrases))


def _is_plain(hypothesis: Hypothesis, problem: Problem) -> bool:
    """Whether a grammar has no sign that another parse would give a better one.

    The signs are an odd rule, a slice that cuts an argument, a prefix and a postfix that both do
    nothing, which may be brackets, and patterns that overlap. Those of keyword classes often do, so
    there it counts only if the pairs are too few to bear out so many rules.
    """
    own = hypothesis.rules
    cuts = (x for rule in own for x in rule.template.slices if not x.start is None is x.stop)
    idle = {x.pattern[0] is None for x in own if x.template == (0,) and len(x.pattern) == 2}
    if any(map(cost.is_odd, own)) or any(cuts) or len(idle) > 1:
        return False
    if hypothesis.keywords and len(problem.examples) > tuning.USES * len(own):
        return True
    uses = collections.Counter(x for y in hypothesis.cases for x in set(y) if isinstance(x, str))
    return not cost.count_nested(hypothesis.cases) and max(uses.values(), default=0) < tuning.ALIKE


def first_guesses(run: Run) -> None:
    """Descends from the likeliest starts, as long as that is quick. It is enough for many tasks.

    Only a plain grammar can end the search here. Any other waits until skeletons have had a turn.
    """
    effort, put_off = run.problem.effort, []
    limit = effort.done + tuning.SLICE
    for state in run.guesses:
        run.pursue(state, tuning.SLICE, tuning.SLACK * run.least_cost)
        is_close = state.explained > tuning.NEARLY_ALL
        if is_close and _is_plain(state.hypothesis, run.problem):
            run.end(state)
        elif is_close or effort.is_spent:
            put_off.append(run.widened(run.judged(state)).state())
            break
        else:
            put_off.append(state)
        if run.is_final or effort.done > limit:
            break
    run.guesses = itertools.chain(put_off, run.guesses)


def _fit_some(run: Run, states: Iterator[State], work: float) -> None:
    """Fits skeletons until the work is done or two have no miss, and descends from the cheapest."""
    results, effort = list[Result](), run.problem.effort
    limit = effort.done + work
    for count, state in enumerate(states, 1):
        results += filter(None, [from_syntax.fitted(run, state)])
        votes = sum(1 + _is_plain(x.hypothesis, x.problem) for x in results if not x.wrong)
        if votes > 1 or (count > 1 and effort.done > limit):
            break
    best = min(results, key=lambda result: result.cost, default=None)
    may_be_split = best and best.wrong and best.hypothesis.has_class_cases
    if best and (best.explained < tuning.NEARLY_ALL or may_be_split):
        run.guesses = itertools.chain(run.guesses, [best.state()])
    elif best and best.cost < tuning.SLACK * run.least_cost:
        is_cheapest = best is run.best
        run.give_work([best.state()], tuning.SLICE)
        run.is_final = (run.is_final or votes > 1) and (is_cheapest or not run.best.wrong)


def skeletons(run: Run) -> None:
    """Reads the syntax off the commands, and fits the likeliest skeletons.

    Against a grammar that has no miss, they get no more work than it took to find that one.
    """
    effort, is_solved = run.problem.effort, run.results and not run.best.wrong
    is_plain = is_solved and _is_plain(run.best.hypothesis, run.problem)
    if run.problem.has_few or (is_plain and not _looks_patched(run.best.hypothesis)):
        return
    with effort.limited(max(tuning.SLICE, effort.done) if is_solved else math.inf):
        _fit_some(run, run.skeletons, 2 * tuning.SLICE)
        for _ in range(tuning.PATIENCE):  # A class that chance has split is whole in other pairs.
            if run.results and run.best.wrong and run.best.hypothesis.has_class_cases:
                _fit_some(run, itertools.islice(from_syntax.states(run.problem), 1), tuning.SLICE)


def other_guesses(run: Run) -> None:
    """Races the remaining starts: each gets a little work, and then the better half gets more."""
    run.give_work(run.guesses, work := tuning.SLICE)
    while run.waiting and not run.is_final:
        ranked = sorted(run.waiting, key=lambda state: state.cost)
        states, run.waiting, work = ranked[: (len(ranked) + 1) // 2], [], 3 * work
        if run.results and not run.best.wrong:
            states = [x for x in states if x.cost < tuning.SLACK * run.best.cost]
        run.give_work(states, work)


def restart(run: Run) -> None:
    """While pairs are missed, fits the other skeletons, and then all from random priorities."""
    problem = run.problem
    if problem.allows("skeletons") and not problem.has_few:
        again = (x for _ in range(tuning.BATCHES) for x in from_syntax.states(problem))
        states = itertools.chain(run.skeletons, map(from_syntax.shaken, again))
        for _ in range(tuning.BATCHES):
            if run.best.wrong and not run.is_final:
                _fit_some(run, states, 2 * tuning.SLICE)


def _may_anneal(result: Result) -> bool:
    """Whether annealing could improve a result.

    It cannot edit classes or tables. If those explain too few pairs to be believed, it is still
    worth starting again without them.
    """
    is_believed = result.explained > tuning.NEARLY_ALL
    return mutation.suits(result.hypothesis if is_believed else starts.plain(result.problem))


def anneal(run: Run) -> None:
    """Anneals, in turn from a random start and from the best result, until that stops helping.

    It is worth more rounds where the pairs are few, or where some are not explained.
    """
    proposer, stale = run.proposer, 0
    for turn in itertools.count() if proposer or _may_anneal(run.best) else ():
        best, problem = run.best, run.best.problem
        if stale >= tuning.PATIENCE * (problem.has_few + bool(best.wrong)):
            return
        mutations = mutation.Mutations(problem, trusts_guesses=turn % 3 != 1)
        is_fresh = not proposer and (stale % 2 or not mutation.suits(best.hypothesis))
        start = mutations.start() if is_fresh else best.hypothesis
        state = State(problem, start, examples := problem.few(best.wrong), is_graded=True)
        if mutation.anneal(state, proposer or mutations):
            state = State(problem, state.hypothesis, dict.fromkeys([*examples, *best.working_set]))
            if not proposer and state.explained > tuning.CLOSE / 2:
                run.descend(state, tuning.SLICE)
            if run.judged(state) is run.best and not proposer:
                run.widened(run.best)
        stale = 0 if run.best.cost < best.cost - TOLERANCE else stale + 1


def repeats(run: Run) -> None:
    """Goes on from the best result with each pair counted as often as it occurs.

    This waits until the end, and is needed only if a repeated pair is missed. An explained pair
    costs nothing however often it occurs, and in an early grammar, which misses most pairs, a
    common pair would pay for a rule that only stores it.
    """
    best, problem = run.best, run.best.problem
    repeated = [x for x in problem.examples if x.count > 1]
    best = best._replace(hypothesis=rules.without_stored(best.hypothesis, repeated, problem))
    missed = best.hypothesis.unexplained(repeated)
    if commonest := heapq.nlargest(tuning.COUNTEREXAMPLES, missed, key=lambda x: x.count):
        with problem.effort.limited(2 * tuning.START):
            problem.weigh(best.hypothesis)
            problem.checked = list(dict.fromkeys([*problem.checked, *commonest]))
            run.results = [run.judged(state := best.state(commonest))]  # Others have no weights.
            run.descend(state, tuning.START)
            run.improve(state)


def stragglers(run: Run) -> None:
    """Learns from the unchecked examples that the best result misses, if it is nearly right."""
    state = run.best.state()
    problem, checked = state.problem, set(state.problem.checked)
    others = (x for x in problem.examples if x not in checked)
    wrong = (x for x in others if state.loss(state.hypothesis, x) >= tuning.MISS)
    if run.best.explained > tuning.NEARLY_ALL and (
        more := [*itertools.islice(wrong, tuning.WORKING_SET)]
    ):
        problem.checked += more
        run.results = [run.judged(state)]  # The others were not judged on these.
        run.widened(run.best)


def tidy(run: Run) -> None:
    """Drops what only one pair asks for, and chooses where the pairs leave a choice."""
    best = run.best
    state = State(best.problem, best.hypothesis, best.problem.checked)
    run.moved("remove", words.copy_instead, state)
    if not run.proposer:
        run.moved("remove", outliers.straighten, state)
        run.moved("settle", priorities.nearest, state)
    run.moved("settle", priorities.settle, state)
    run.results = [best._replace(hypothesis=state.hypothesis)]


def guessed_words(run: Run) -> None:
    """The start of a search with a user's proposer."""
    run.judged(State(run.problem, starts.plain(run.problem), run.problem.working_set()))


class Plan(NamedTuple):
    """The stages of a search, by their names and in their order."""

    for_each_reading: Mapping[str, Stage]
    if_unsolved: Mapping[str, Stage]
    at_the_end: Mapping[str, Stage]


def _plan(*groups: Iterable[Stage]) -> Plan:
    return Plan(*({stage.__name__: stage for stage in group} for group in groups))


DEFAULT = _plan(
    [long_phrases, first_guesses, skeletons, other_guesses],
    [anneal, restart],
    [repeats, stragglers, tidy],
)
PROPOSED = _plan([guessed_words], [anneal], [tidy])
SWITCHES = tuple(itertools.chain(*DEFAULT))
