"""Guesses the rules of words that mark a phrase: a final stop, and the determiners of nouns.

No pair shows such a rule alone, since every command has these words.
"""

import collections
import itertools
from collections.abc import Container, Iterator, Sequence

from mirage_jax.grammar.rules import ARGUMENT, ClassWord, Condition, Rule
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.hypothesis import LOOSEST, Hypothesis
from mirage_jax.system2.search.problem import Problem


def _final_marks(problem: Problem, values: Container[str]) -> Iterator[Rule]:
    """Guesses a rule for each word that only ever ends a command, such as `$1 . -> $1`.

    The word must end nearly all commands, or else have no value. If one action begins or ends all
    outputs of those commands, and occurs nowhere else in them, the rule adds it.
    """
    for word, uses in problem.uses.items():
        is_common = uses[2:] and problem.counts[word] * tuning.OPEN_VOCABULARY > len(
            problem.examples
        )
        if is_common and all(0 < x.command.index(word) == len(x.command) - 1 for x in uses):
            ends = []
            for end in (0, -1):
                action = uses[0].target[end:][:1]
                own = [x for x in uses if x.target[end:][:1] == action]
                hits = sum(x.target.count(action) == 1 for x in own)
                is_own = action and hits >= tuning.NEARLY_ALL * len(uses)
                ends.append(problem.alphabet.decode(action if is_own else ""))
            is_silent = not any(ends) and word not in values
            if is_silent or problem.counts[word] >= tuning.NEARLY_ALL * len(problem.examples):
                parts: list[Part] = [*ends[0], 0, *ends[1]] if ends[0] != ends[1] else [0]
                yield Rule((ARGUMENT, word), Template(parts), priority=LOOSEST)


def marks(problem: Problem, values: Container[str]) -> Iterator[Rule]:
    """Guesses the rules of final marks, and of a phrase that begins every command."""
    if problem.allows("marks"):
        yield from _final_marks(problem, values)
        firsts = {x.command[0] for x in problem.examples}
        if len(firsts) == 1 and " " in (prompt := firsts.pop()):
            yield Rule((prompt, ARGUMENT), Template([0]), priority=LOOSEST)


def _readings(
    word: str, step: int, start: Hypothesis, problem: Problem, nouns: set[str]
) -> Iterator[tuple[str, Template]]:
    """For each noun beside a determiner, the template that the determiner seems to give it.

    If `*` only occurs with `the`, then `the cat ran -> RUN * CAT` gives `cat` and `* $1`.
    """
    own = [x for x in problem.checked if word in x.command]
    counts, here = problem.action_counts, collections.Counter(a for x in own for a in set(x.target))
    brought = {a for a in here if here[a] >= tuning.NEARLY_ALL * counts[a] and here[a] > 2}
    brought.update(problem.lexicon.sure_values.get(word, ""))  # Another word may bring it too.
    for example in own:
        words = example.command[::step]
        noun = words[words.index(word) - 1]
        if noun in nouns and (value := start.words.get(noun)) and example.target.count(value) == 1:
            before, after = example.target.split(value)
            left, right = (
                "".join(itertools.takewhile(brought.__contains__, x)) for x in (before[::-1], after)
            )
            place = int(step < 0 and bool(start.keyword_class(word)))
            sides: list[Sequence[Part]] = [start.alphabet.decode(x) for x in (left[::-1], right)]
            if start.keyword_class(word):
                sides = [[1 - place] * bool(x) for x in sides]
            yield noun, Template([*sides[0], place, *sides[1]])


def with_determiners(start: Hypothesis, problem: Problem) -> Hypothesis:
    """Adds a rule for each determiner, with a case for each class of nouns that it tells apart."""
    found, nouns = problem.clusters, set(problem.clusters.nouns) & start.words.keys()
    level = start.places()[-2]
    for word in found.determiners if problem.allows("determiners") else ():
        name = start.keyword_class(word)
        pattern = (ARGUMENT, ClassWord(name) if name else word)[:: found.side]
        if pattern in start.cases or problem.given.knows(word):
            continue
        votes = collections.Counter(_readings(word, found.side, start, problem, nouns))
        chosen = dict(sorted(votes, key=votes.__getitem__))
        groups = [
            frozenset(x for x in chosen if chosen[x] == y) for y in dict.fromkeys(chosen.values())
        ]
        new = start if name else start.with_words({word: None})
        rules: list[Rule] = []
        for members in sorted(groups, key=len, reverse=True):
            rule = Rule(pattern, chosen[min(members)], *level)
            if rules and members.isdisjoint(
                itertools.chain(*(start.classes[x] for x in start.keywords))
            ):
                like = (
                    x for x, own in new.classes.items() if 2 * len(own & members) > len(members)
                )
                own = next(like, new.new_class_name())
                new = new.with_class(own, members | new.classes.get(own, members), False)
                rule = rule._replace(
                    conditions=(Condition(int(found.side < 0 and bool(name)), own),)
                )
            rules.append(rule)
        if rules and (new := new.with_rules(rules)).language:
            start = new
    return start
