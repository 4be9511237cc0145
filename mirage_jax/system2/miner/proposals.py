"""The edits that the annealed search tries."""

import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Protocol

from mirage_jax.grammar.types import JOIN, Template
from mirage_jax.system2 import reading
from mirage_jax.system2.hypothesis import Edit, Example, Hypothesis, Rule
from mirage_jax.system2.miner.clues import Clues


class Proposer(Protocol):
    """Suggests edits to a hypothesis, given an example that it usually gets wrong."""

    def __call__(
        self, hypothesis: Hypothesis, example: Example, rng: random.Random
    ) -> Iterable[Edit]: ...


def random_priority(hypothesis: Hypothesis, rule: Rule, rng: random.Random) -> Rule:
    """Puts a rule on one of the levels, or on a new one."""
    place = rng.randrange(-1, 2 * hypothesis.levels) / 2
    return rule._replace(priority=place, groups_right=rng.random() < 0.4)


def reorder(hypothesis: Hypothesis, word: str, rng: random.Random) -> Edit:
    """Moves a modifier, moves its whole level, or turns its level's grouping round."""
    rules, roll = hypothesis.rules, rng.random()
    moved = random_priority(hypothesis, rules[word], rng)
    if roll < 0.65:
        return {word: moved}
    if roll < 0.8:
        moved = rules[word]._replace(groups_right=not rules[word].groups_right)
    level = [
        other for other in hypothesis.modifiers if rules[other].priority == rules[word].priority
    ]
    if roll > 0.93:
        level = [other for other in level if other == word or rng.random() < 0.5]
    return {other: Rule(*rules[other][:3], *moved[3:]) for other in level}


def recastings(
    hypothesis: Hypothesis, word: str, room: tuple[int, int], example: Example, rng: random.Random
) -> Iterator[Edit]:
    """A word as a schema of each shape that it has room for, on each level."""
    sides = (range(1 + (min(side, 1) if JOIN in hypothesis.rules else side)) for side in room)
    for before, after, level in itertools.product(*sides, range(hypothesis.levels)):
        if before + after:
            rule = Rule(tuple(range(before + after)), before, after, level)
            if template := _read(hypothesis.edited({word: rule}), example, word, rng):
                yield {word: rule._replace(template=template)}


class Mutations:
    """The default proposer: one random change to one word of the example."""

    def __init__(self, clues: Clues) -> None:
        self._clues = clues

    def __call__(
        self, hypothesis: Hypothesis, example: Example, rng: random.Random
    ) -> Iterator[Edit]:
        word = self._choose_word(hypothesis, example, rng)
        rule, roll = hypothesis.rules.get(word), rng.random()
        edit: dict[str, Rule | None] = {}
        if rule is None or roll < 0.2:
            edit = self._reshape(hypothesis, word, rng)
            # A word's new role often takes over, or hands over, part of a neighbour's work.
            if rng.random() < 0.25:
                other = self._choose_word(hypothesis, example, rng)
                edit = {**self._reshape(hypothesis, other, rng), **edit}
        elif rule.arity and roll < 0.55:
            edit = dict(reorder(hypothesis, word, rng))
            if rng.random() < 0.6:
                yield edit
                return
            if rng.random() < 0.5:
                word = self._choose_word(hypothesis, example, rng)
        elif roll < 0.7:
            yield {word: rule._replace(template=_mutate(rule, hypothesis, example, rng))}
            return
        changed = hypothesis.edited(edit) if edit else hypothesis
        if (rule := changed.rules.get(word)) and not (edit and rng.random() < 0.2):
            template = _read(changed, example, word, rng)
            if template is not None:
                edit[word] = (edit.get(word) or hypothesis.rules[word])._replace(template=template)
        yield edit

    def _choose_word(self, hypothesis: Hypothesis, example: Example, rng: random.Random) -> str:
        if rng.random() < (0.15 if JOIN in hypothesis.rules else 0.05):
            return JOIN
        word = rng.choice(example.command)
        return word if hypothesis.rules[word].arity else rng.choice(example.command)

    def _reshape(
        self, hypothesis: Hypothesis, word: str, rng: random.Random
    ) -> dict[str, Rule | None]:
        """Gives a word other arities, or adds or removes the join."""
        old = hypothesis.rules.get(word)
        if word == JOIN:
            template = rng.choice(((0, 1), (1, 0)))
            return {JOIN: None if old else random_priority(hypothesis, Rule(template, 1, 1), rng)}
        widest = 1 if rng.random() < (0.9 if JOIN in hypothesis.rules else 0.4) else 2
        before, after = (
            min(side, widest) if rng.random() < 0.4 else rng.randint(0, min(side, widest))
            for side in self._clues.room[word]
        )
        if not before + after:
            actions = self._clues.guess(word)[0] if rng.random() < 0.7 else ""
            return {word: Rule(hypothesis.alphabet.decode(actions))}
        rule = Rule(tuple(rng.sample(range(before + after), before + after)), before, after)
        if old and old.arity and rng.random() < 0.5:
            rule = Rule(*rule[:3], *old[3:])
        else:
            rule = random_priority(hypothesis, rule, rng)
        drops_join = max(before, after) > 1 and JOIN in hypothesis.rules
        return {word: rule, JOIN: None} if drops_join else {word: rule}


def _read(
    hypothesis: Hypothesis, example: Example, word: str, rng: random.Random
) -> Template | None:
    """Reads a template off the target: exactly if the lengths work out, else from a likely spot."""
    found = reading.frame(hypothesis, example, word, rng)
    if found is None:
        return None
    (framed, arguments), target = found, example.target
    text = reading.filling(framed, target)
    if text is not None and rng.random() < 0.7:
        return reading.segment(text, arguments, hypothesis.alphabet, rng)
    start = framed.index(reading.HOLE) if rng.random() < 0.4 else rng.randrange(len(target) + 1)
    if not arguments:
        return hypothesis.alphabet.decode(target[start : start + rng.choice((0, 1, 1, 1, 2, 3))])
    start = max(0, target.find(rng.choice(arguments), start))
    template = reading.follow(target, start, arguments, rng)
    if len(template) > 2 and rng.random() < 0.5:
        template = template[: rng.randint(2, len(template))]
    return template or None


def _mutate(rule: Rule, hypothesis: Hypothesis, example: Example, rng: random.Random) -> Template:
    """Deletes, inserts, replaces, reorders or repeats parts of a template."""
    parts = list(rule.template)
    new: int | str
    if example.target and (not rule.arity or rng.random() < 0.1):
        new = hypothesis.alphabet.actions[rng.choice(example.target)]
    elif rule.arity:
        new = rng.randrange(rule.arity)
    else:
        return ()
    at, kind = rng.randrange(len(parts) + 1), rng.randrange(8)
    if kind < 2:
        del parts[at - 1 : at or None]
    elif kind < 4:
        parts.insert(at, new)
    elif kind < 6:
        parts[at - 1 : at or None] = [new]
    elif kind == 6:
        parts = parts[at:] + parts[:at] if rng.random() < 0.5 else parts[::-1]
    else:
        parts += parts[-at:]
    return tuple(parts[: reading.MAX_TEMPLATE])
