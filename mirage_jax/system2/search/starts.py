"""The hypotheses from which the search starts."""

import itertools
from collections.abc import Iterator, Mapping

from mirage_jax.grammar.rules import JOIN_PATTERN, Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.system2.search import markers, tuning
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.problem import Problem

SWITCHES = ("frames", "sure_words", "nouns", "all_words", "uncut_values", "marks", "determiners")
"""The names of the starts, and of the two guessers whose rules they may have."""


def _start(problem: Problem, values: Mapping[str, str], has_join: bool) -> Hypothesis:
    """The given rules with guessed words, final marks, and perhaps a join."""
    start = problem.given
    if problem.settings.unknown != "refuse":
        copied = filter(problem.settings.copies, problem.uses)
        values = {**values, **{word: problem.alphabet[word] for word in copied}}
    marks = [
        x
        for x in markers.marks(problem, values)
        if not any(map(start.knows, map(str, filter(None, x.pattern))))
    ]
    start = start.with_words({x: y for x, y in values.items() if not problem.is_given(x)})
    join = [Rule(JOIN_PATTERN, Template([0, 1]))] * has_join
    for rule in marks + join:
        if rule.pattern not in start.cases and (new := start.with_rules([rule])).language:
            start = new
    return start


def _with_classes(problem: Problem, nouns: list[str], others: list[list[str]]) -> Hypothesis:
    """A start in which each cluster that is no noun is a keyword class, or joins a given one."""
    values, clustered = problem.lexicon.sure_values, {*nouns, *itertools.chain(*others)}
    # A common word that is like no other is a keyword, whatever action comes with it.
    kept = {x: y for x, y in values.items() if x in clustered or problem.counts[x] < tuning.USES}
    start = _start(problem, kept, has_join=False)
    for words in others:
        free = [word for word in words if not problem.is_given(word)]
        uses = sum(problem.counts[word] for word in free)
        is_common = uses >= min(tuning.USES, len(problem.examples) / tuning.OPEN_VOCABULARY)
        is_common &= uses >= 2 * len(free)  # Words that are seen once are names, and no keywords.
        if name := next(filter(None, map(problem.given.keyword_class, words)), None):
            start = start.with_class(name, start.classes[name].union(free), is_keyword=True)
        elif is_common and len({values[word] for word in free}) > 1:
            start = start.with_class(start.new_class_name(), free, is_keyword=True)
    return start


def _concatenates(problem: Problem) -> bool:
    """Whether many commands have two words side by side whose values are so in the output."""
    values, examples = problem.lexicon.wide, problem.checked[: tuning.WORKING_SET]
    hits = 0
    for example in examples:
        own = [values.get(word) for word in example.command]
        hits += any(a and b and a + b in example.target for a, b in itertools.pairwise(own))
    return hits >= tuning.CLOSE / 2 * len(examples)


def bare(problem: Problem) -> Hypothesis:
    """A start without any guessed word."""
    return _start(problem, {}, has_join=False)


def plain(problem: Problem) -> Hypothesis:
    """The start of a search with a user's proposer: the guessed words, and no join."""
    return _start(problem, problem.lexicon.narrow, has_join=False)


def _all_starts(problem: Problem) -> Iterator[tuple[str, Hypothesis]]:
    lexicon, has_join = problem.lexicon, _concatenates(problem)
    nouns, others = problem.clusters[:2]
    with_classes = markers.with_determiners(_with_classes(problem, nouns, others), problem)
    if problem.is_rich(with_classes):
        yield "frames", with_classes
    alone = {x: y for x, y in lexicon.wide.items() if len(problem.uses[x][0].command) == 1}
    yield "sure_words", _start(problem, {x: lexicon.wide[x] for x in lexicon.sure_values}, has_join)
    if nouns or alone:
        start = _start(problem, alone | {x: lexicon.wide[x] for x in nouns}, has_join=False)
        yield "nouns", markers.with_determiners(start, problem)
    yield "all_words", _start(problem, lexicon.wide, not has_join)
    if lexicon.uncut.items() - lexicon.wide.items():
        yield "uncut_values", _start(problem, lexicon.wide | lexicon.uncut, has_join)


def starts(problem: Problem) -> Iterator[Hypothesis]:
    """The distinct starts, the likeliest first."""
    seen = []
    for name, start in _all_starts(problem):
        key = start.words, start.cases.keys(), start.classes
        if problem.allows(name) and key not in seen:
            seen.append(key)
            yield start
