"""Turns the best hypothesis into a grammar as a person would write it."""

import dataclasses

from mirage_jax.grammar.rules import ClassWord
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import CLASS_NAME, Settings
from mirage_jax.system2.search import given_rules, tuning
from mirage_jax.system2.search.hypothesis import HOLE, Hypothesis
from mirage_jax.system2.search.problem import Problem

_NUMBERS = Settings(unknown="numbers")


def _with_cited_words(hypothesis: Hypothesis, problem: Problem) -> Hypothesis:
    """Adds the words that occur only in a dictionary entry, like `ball -> LAMBDA a . ball ( a )`.

    Such a word joins the classes of the words whose entries look the same. If those are mostly
    nouns, `ball` becomes a noun.
    """
    for words in problem.lexicon.citations.values():
        new = {word for word in words if problem.counts[word] == 1}
        hypothesis = hypothesis.with_words({word: problem.lexicon.narrow[word] for word in new})
        for name, members in hypothesis.classes.items():
            if len(members.intersection(words)) > tuning.CLOSE * (len(words) - len(new)):
                hypothesis = hypothesis.with_class(name, members | new, name in hypothesis.keywords)
    return hypothesis


def _with_named_classes(old: Hypothesis, problem: Problem) -> Hypothesis:
    """Names each class that the search made after its commonest word whose name is still free."""
    names = {name: name for name in problem.given.classes}
    for name in sorted(old.classes.keys() - names, key=lambda x: (x not in old.keywords, x)):
        words = sorted(old.classes[name], key=lambda word: (-problem.counts[word], word))
        free = (x for x in words if CLASS_NAME.fullmatch(x) and x not in names.values())
        names[name] = next((x for x in free if x != "head"), name)
    new = Hypothesis(old.alphabet).with_words(old.words)
    for name, members in old.classes.items():
        new = new.with_class(names[name], members, name in old.keywords)
    return new.with_rules(
        rule._replace(
            pattern=tuple(
                ClassWord(names[x.name]) if isinstance(x, ClassWord) else x for x in rule.pattern
            ),
            conditions=tuple(
                x._replace(word_class=names.get(x.word_class, "")) for x in rule.conditions
            ),
        ).on_level(*old.levels.get(rule.pattern, rule.level))
        for rule in old.rules
    )


def _unknown(copied: list[str], problem: Problem) -> str:
    """Chooses `@unknown`: "copy" if many words are copied, "numbers" if only numerals are."""
    if problem.settings.unknown != "refuse":
        return problem.settings.unknown
    numerals = sum(map(_NUMBERS.copies, copied))
    if len(copied) - numerals >= tuning.OPEN_VOCABULARY:
        return "copy"
    return "numbers" if numerals > 2 else "refuse"


def grammar(hypothesis: Hypothesis, problem: Problem, start: Grammar) -> Grammar:
    """The grammar, without the words that `@unknown` copies or that only keywords have."""
    new = _with_named_classes(_with_cited_words(hypothesis, problem), problem)
    listed = set(problem.given.words).union(*new.classes.values())
    words = new.words.keys() - new.hidden - problem.respelled - {HOLE}
    copied = [word for word in words if new.words[word] == new.alphabet.get(word)]
    settings = dataclasses.replace(problem.settings, unknown=_unknown(copied, problem))
    covered = (word for word in copied if settings.copies(word) and word not in listed)
    found = new.with_words(dict.fromkeys(covered)).grammar(settings)
    return given_rules.restored(found, start) if start.primitives or start.schemas else found
