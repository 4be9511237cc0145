"""Starts from the syntax that the commands show, and fits one keyword at a time."""

import itertools
from collections.abc import Iterator

from mirage_jax.grammar.rules import JOIN_PATTERN, ClassWord, Item, Pattern, Rule
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.descent import Climber, Move, Result
from mirage_jax.system2.search.examples import Example, spread
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.moves import refitting
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.state import State
from mirage_jax.system2.syntax.brackets import find_brackets
from mirage_jax.system2.syntax.classes import find_classes
from mirage_jax.system2.syntax.phrases import find_phrases
from mirage_jax.system2.syntax.skeletons import Commands, Skeleton

MOVES: dict[str, Move] = {
    "refit": refitting.refit,
    "relevel": refitting.relevel,
    "slices": refitting.refit_with_slices,
    "shift": refitting.shift,
    "open": refitting.open_argument,
    "venture": refitting.venture,
}
"""The moves that fit a skeleton. Each is tried only if those before it find nothing."""

SWITCHES = ("phrases", "classes", "brackets", *MOVES)


def _values(problem: Problem) -> dict[str, str]:
    """The words that surely have a value, and the numerals, which stand for themselves."""
    return {
        x: problem.alphabet[x] for x in problem.uses if x.isdecimal()
    } | problem.lexicon.sure_values


def _skeletons(problem: Problem) -> Iterator[Skeleton]:
    commands = [x.command for x in problem.checked]
    problem.effort.count(2 * sum(map(len, commands)))
    classes = find_classes(commands) if problem.allows("classes") else None
    brackets = find_brackets(commands) if problem.allows("brackets") else ()
    alone = ([word] for word in dict.fromkeys(itertools.chain(*commands)))
    return Commands(commands, _values(problem), classes or alone, brackets).skeletons()


def _in_order(pattern: Pattern, problem: Problem) -> Template:
    """The template that gives a pattern's variables, and the values of its words, as they stand."""
    numbers, parts = itertools.count(), list[Part]()
    for item in pattern:
        if not isinstance(item, str):
            parts.append(next(numbers))
        elif item in problem.lexicon.sure_values and not problem.few_outputs:
            parts += problem.alphabet.decode(problem.lexicon.sure_values[item])
    return Template(parts)


def _start(problem: Problem, skeleton: Skeleton) -> Hypothesis:
    """The given rules, and those of a skeleton that they leave room for."""
    start, lexicon = problem.given, problem.lexicon
    words = [*skeleton.atoms, *itertools.chain(*skeleton.classes.values())]
    spare = itertools.cycle(problem.sample(problem.few_outputs, tuning.FEW_OUTPUTS) or [""])
    for word in (x for x in words if not problem.is_given(x)):
        own = problem.alphabet.get(word)
        value = own if own in problem.few_outputs else lexicon.narrow.get(word, own)
        if not value:
            is_copied = word.isdecimal() or problem.settings.copies(word)
            value = problem.alphabet[word] if is_copied else next(spare)
        start = start.with_words({word: value})
    renamed: dict[Item, Item] = {}
    for own, members in skeleton.classes.items():
        name = next(filter(None, map(start.keyword_class, members)), start.new_class_name())
        free = (word for word in members if not problem.is_given(word))
        start = start.with_class(name, [*start.classes.get(name, ()), *free], is_keyword=True)
        renamed[ClassWord(own)] = ClassWord(name)
    for items, priority in skeleton.priorities.items():
        pattern = tuple(renamed.get(item, item) for item in items)
        template = _in_order(pattern, problem)
        if problem.few_outputs and not problem.numerals and pattern != JOIN_PATTERN:
            template = Template(template[:1])
        if pattern not in start.cases:
            new = start.with_rules([Rule(pattern, template, priority)])
            start = new if new.language and problem.keeps_given(new) else start
    return start


def _working_set(problem: Problem) -> list[Example]:
    """The usual working set or, if its commands are long, the shorter part of it."""
    examples = sorted(problem.working_set(), key=lambda x: len(x.command))
    words = itertools.accumulate(len(x.command) for x in examples)
    count = sum(n <= tuning.WORKING_SET * tuning.LONGEST_SOURCE for n in words)
    return examples[: max(count, tuning.WORKING_SET // 2)]


def _states(problem: Problem) -> Iterator[State]:
    examples = _working_set(problem)
    for skeleton in _skeletons(problem):
        if problem.keeps_given(start := _start(problem, skeleton)):
            yield State(problem, start, examples, is_graded=True)


def states(problem: Problem) -> Iterator[State]:
    """A state for each likely skeleton, in turn with the sure phrases and with the loose ones."""
    commands = [x.command for x in spread(problem.checked, tuning.CHECKED)]
    meaningful = _values(problem)
    choices = (find_phrases(commands, meaningful, is_loose) for is_loose in (False, True))
    distinct = dict.fromkeys(map(tuple, choices)) if problem.allows("phrases") else [()]
    rounds = itertools.zip_longest(*(_states(problem.with_phrases(x)) for x in distinct))
    yield from itertools.islice(
        filter(None, itertools.chain.from_iterable(rounds)), tuning.SKELETONS
    )


def shaken(state: State) -> State:
    """A state with random priorities among the infixes, and some other patterns made loosest."""
    old, rng = state.hypothesis, state.problem.rng
    levels = {
        x: (
            rng.uniform(1, 3) if x[0] is x[-1] else rng.choice((0.5, level[0])),
            rng.random() < 1 / 3,
        )
        for x, level in old.levels.items()
    }
    state.force(old.with_levels(levels))
    return state


def fitted(climber: Climber, state: State) -> Result | None:
    """Fits a skeleton, and again with the pairs that it then misses. A poor fit gives None."""
    fit(climber, state)
    if state.explained < tuning.CLOSE / 2:
        return None
    result, problem = climber.judged(state), state.problem
    unseen = [x for x in result.wrong if x not in state.losses]
    if not unseen or result.explained < tuning.NEARLY_ALL:
        return result
    examples = [*state.examples, *problem.sample(unseen, tuning.COUNTEREXAMPLES)]
    fit(climber, state := State(problem, result.hypothesis, examples, is_graded=True))
    return min(result, climber.judged(state), key=lambda x: x.cost)


def fit(climber: Climber, state: State) -> None:
    """Applies the moves until none helps, or until much work has left about as many misses."""
    effort, misses = state.effort, len(state.wrong)
    patience = tuning.PASSES * sum(4 + len(x.command) for x in state.examples)
    deadline = effort.done + patience

    def moved(name: str) -> bool:
        return effort.done < deadline and climber.moved(name, MOVES[name], state)

    with effort.limited(3 * patience):
        while any(map(moved, MOVES)):
            effort.report(state.explained)
            is_close = state.explained > tuning.CLOSE
            if len(state.wrong) < (tuning.NEARLY_ALL if is_close else tuning.PROGRESS) * misses:
                deadline, misses = effort.done + patience, len(state.wrong)
