"""Rivals: other grammars that explain the same pairs. A bounded search finds some of them."""

import collections
import dataclasses
import heapq
import itertools
import random
from collections.abc import Iterable, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import tokens
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2 import priorities
from mirage_jax.system2.examples import Alphabet, Example, prepare
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner import placement
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.miner.proposals import Mutations

MOST_RIVALS = 40
FEW_PAIRS = 300
LONGEST_ANSWER = 2000

_COPIED_WORDS = 8
_MOST_STARTS = 10
_RIVAL_SLACK = 7  # How much longer than the grammar a rival may be, in template slots.
_MOST_TRIALS = 3000
_MOST_RUNS = 150_000
_MOST_CONTESTS = 3_000_000  # A trial compares every modifier with every other.


def with_copied_words(grammar: Grammar, pairs: Sequence[Pair]) -> Grammar:
    """Adds a few words that the grammar copies as primitives, as atoms for made-up commands."""
    if grammar.settings.unknown != "copy":
        return grammar
    copied: dict[object, str] = {}
    unknown = (word for pair in pairs for word in tokens.unknown_words(grammar, pair.command))
    for word in itertools.takewhile(lambda _: len(copied) < _COPIED_WORDS, unknown):
        copied.setdefault(grammar.lexicon.key(word), word)
    added = {word: (word,) for word in copied.values()}
    return dataclasses.replace(grammar, primitives={**grammar.primitives, **added})


def as_example(grammar: Grammar, command: Words) -> Example:
    """A command as the hypothesis of a grammar runs it."""
    return Example(tuple(map(str, tokens.phrases(grammar, command))))


def prepared(
    grammar: Grammar, pairs: Sequence[Pair], further: Iterable[Words] = ()
) -> tuple[Hypothesis, list[Example]]:
    """A grammar and pairs, as a start for the search. `further` commands will be run too."""
    alphabet = Alphabet()
    examples = prepare((Pair(as_example(grammar, c).command, x) for c, x in pairs), alphabet)
    hypothesis = Hypothesis.of(grammar, alphabet, grammar.lexicon.spelling)
    if grammar.settings.unknown == "copy":
        every = [*examples, *(as_example(grammar, command) for command in further)]
        hypothesis = hypothesis.assuming({x: alphabet[x] for e in every for x in e.command})
    return hypothesis, examples


def by_priorities(
    hypothesis: Hypothesis, examples: Sequence[Example], most: int
) -> list[Hypothesis]:
    """Breadth first over moves of priorities that keep every explained example explained."""
    # Commands that differ only in their primitives parse alike. The most varied tell the most.
    by_skeleton = collections.defaultdict(list)
    for example in filter(hypothesis.explains, examples):
        by_skeleton[hypothesis.skeleton(example)].append(example)
    checks = [
        example
        for group in by_skeleton.values()
        for example in heapq.nlargest(3, group, key=lambda e: len(set(e.target)))
    ]
    rivals, seen, runs = [hypothesis], {priorities.left_wins(hypothesis)}, 0
    trials = (
        rival.edited(placement.with_ties(rival, edit))
        for rival in rivals
        for edit in priorities.moves(rival)
    )
    affordable = _MOST_CONTESTS // max(1, len(hypothesis.modifiers)) ** 2
    for trial in itertools.islice(trials, min(_MOST_TRIALS, affordable)):
        if len(rivals) >= most or runs > _MOST_RUNS:
            break
        if (wins := priorities.left_wins(trial)) in seen:
            continue
        seen.add(wins)
        failure = next((i for i, e in enumerate(checks) if not trial.explains(e)), len(checks))
        runs += failure
        if failure == len(checks):
            rivals.append(trial)
        else:
            checks.insert(0, checks.pop(failure))  # It is likely to refute the next one too.
    return rivals


def by_rules(
    hypothesis: Hypothesis,
    examples: Sequence[Example],
    probes: Sequence[Example],
    rng: random.Random,
) -> list[Hypothesis]:
    """Walks by the miner's edits while the same examples stay explained.

    Returns the hypothesis and the simplest grammars met that answer the probes differently.
    Those edits need a grammar that format 1 can hold.
    """
    checks = list(filter(hypothesis.explains, examples))
    if not 0 < len(checks) <= FEW_PAIRS:
        return [hypothesis]
    propose = Mutations(Clues(checks, hypothesis.alphabet))
    longest = hypothesis.description_length() + _RIVAL_SLACK
    current = hypothesis
    found: dict[object, tuple[float, Hypothesis]] = {}
    for _ in range(_MOST_TRIALS):
        for edit in propose(current, rng.choice(checks), rng):
            trial = current.edited(edit)
            size = trial.description_length()
            if size <= longest and trial.is_grammar() and all(map(trial.explains, checks)):
                rules = frozenset(
                    (word, rule.on_level(0, False)) for word, rule in trial.rules.items()
                )
                current, found[rules] = trial, found.get(rules, (size, trial))
    by_behaviour: dict[object, Hypothesis] = {}
    for trial in [hypothesis, *(x for _, x in sorted(found.values(), key=lambda x: x[0]))]:
        by_behaviour.setdefault(tuple(trial.run(e, LONGEST_ANSWER) for e in probes), trial)
        if len(by_behaviour) == _MOST_STARTS:
            break
    return list(by_behaviour.values())
