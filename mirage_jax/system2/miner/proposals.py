"""The edits that the annealed search tries."""

import itertools
import random
from collections.abc import Iterable, Iterator
from typing import Protocol

from mirage_jax.grammar.schemas import JOIN
from mirage_jax.system2 import template_search
from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.rules import Edit, Parts, Rule
from mirage_jax.system2.tuning import ODDS

_MOST_REPEATS = 4


class Proposer(Protocol):
    """Suggests edits to a hypothesis, given an example that it usually gets wrong."""

    def __call__(
        self, hypothesis: Hypothesis, example: Example, rng: random.Random
    ) -> Iterable[Edit]: ...


def random_priority(hypothesis: Hypothesis, rule: Rule, rng: random.Random) -> Rule:
    """Puts a rule on one of the levels, or on a new one."""
    place = rng.randrange(-1, 2 * hypothesis.levels) / 2
    return rule.on_level(place, rng.random() < ODDS.groups_right)


def reorder(hypothesis: Hypothesis, word: str, rng: random.Random) -> Edit:
    """Moves a modifier, moves its whole level, or turns its level's grouping round."""
    rules, roll = hypothesis.rules, rng.random()
    moved = random_priority(hypothesis, rules[word], rng)
    if roll < ODDS.move_word_below:
        return {word: moved}
    if roll < ODDS.turn_level_below:
        moved = rules[word]._replace(groups_right=not rules[word].groups_right)
    level = [
        other for other in hypothesis.modifiers if rules[other].priority == rules[word].priority
    ]
    if roll > ODDS.move_level_below:
        level = [other for other in level if other == word or rng.random() < 1 / 2]
    return {other: rules[other].on_level(moved.priority, moved.groups_right) for other in level}


def recastings(
    hypothesis: Hypothesis, word: str, widest: tuple[int, int], example: Example, rng: random.Random
) -> Iterator[Edit]:
    """A word as a schema with each pair of sides up to `widest`, on each level."""
    sides = (range(1 + (min(side, 1) if JOIN in hypothesis.rules else side)) for side in widest)
    for before, after, level in itertools.product(*sides, range(hypothesis.levels)):
        if before + after:
            rule = Rule(tuple(range(before + after)), before, after, level)
            if template := _read(hypothesis.edited({word: rule}), example, word, rng):
                yield {word: rule._replace(template=template)}


class Mutations:
    """The default proposer: one random change to one word of the example.

    If it is `trusting`, it leaves the primitives alone of which the clues are sure.
    """

    def __init__(self, clues: Clues, trusting: bool = False) -> None:
        self._clues, self._sure = clues, clues.sure if trusting else {}

    def __call__(
        self, hypothesis: Hypothesis, example: Example, rng: random.Random
    ) -> Iterator[Edit]:
        word = self._choose_word(hypothesis, example, rng)
        if rng.random() < ODDS.repeat:
            yield self._repeat(hypothesis, example, word, rng)
            return
        rule, roll = hypothesis.rules.get(word), rng.random()
        edit: dict[str, Rule | None] = {}
        if rule is None or roll < ODDS.reshape_below:
            edit = self._reshape(hypothesis, word, rng)
            # A word's new role often takes over, or hands over, part of a neighbour's work.
            if rng.random() < ODDS.reshape_neighbour:
                other = self._choose_word(hypothesis, example, rng)
                edit = {**self._reshape(hypothesis, other, rng), **edit}
        elif rule.arity and roll < ODDS.reorder_below:
            edit = dict(reorder(hypothesis, word, rng))
            if rng.random() < ODDS.only_reorder:
                yield edit
                return
            if rng.random() < ODDS.reread_other:
                word = self._choose_word(hypothesis, example, rng)
        elif roll < ODDS.mutate_below:
            yield {word: rule._replace(template=_mutate(rule, hypothesis, example, rng))}
            return
        changed = hypothesis.edited(edit) if edit else hypothesis
        if (rule := changed.rules.get(word)) and not (edit and rng.random() < ODDS.keep_template):
            template = _read(changed, example, word, rng)
            if template is not None:
                edit[word] = (edit.get(word) or hypothesis.rules[word])._replace(template=template)
        yield edit

    def _choose_word(self, hypothesis: Hypothesis, example: Example, rng: random.Random) -> str:
        if rng.random() < (ODDS.pick_join if JOIN in hypothesis.rules else ODDS.pick_absent_join):
            return JOIN
        if doubtful := [x for x in example.command if hypothesis.values[x] != self._sure.get(x)]:
            word = rng.choice(doubtful)
            return word if self._sure or hypothesis.rules[word].arity else rng.choice(doubtful)
        return JOIN

    def _repeat(
        self, hypothesis: Hypothesis, example: Example, word: str, rng: random.Random
    ) -> Edit:
        """Makes a word repeat its arguments, which no target shows while other rules are wrong."""
        rule = hypothesis.rules.get(word)
        edit: dict[str, Rule | None]
        if rule and rule.arity and rng.random() < ODDS.repeat_in_place:
            edit = {word: rule._replace(template=tuple(rng.sample(range(rule.arity), rule.arity)))}
        else:
            edit = self._reshape(hypothesis, word, rng)
        if (rule := edit[word]) and rule.arity:
            edit[word] = rule._replace(template=rule.template * rng.randint(1, _MOST_REPEATS))
        if rng.random() < ODDS.relieve_neighbour:
            other = self._choose_word(hypothesis, example, rng)
            if (rule := hypothesis.rules.get(other)) and rule.arity:
                edit.setdefault(other, rule._replace(template=tuple(dict.fromkeys(rule.template))))
        return edit

    def _reshape(
        self, hypothesis: Hypothesis, word: str, rng: random.Random
    ) -> dict[str, Rule | None]:
        """Gives a word other arities, or adds or removes the join."""
        old = hypothesis.rules.get(word)
        if word == JOIN:
            template = rng.choice(((0, 1), (1, 0)))
            return {JOIN: None if old else random_priority(hypothesis, Rule(template, 1, 1), rng)}
        narrow = ODDS.narrow_with_join if JOIN in hypothesis.rules else ODDS.narrow_without_join
        widest = 1 if rng.random() < narrow else 2
        before, after = (
            min(side, widest)
            if rng.random() < ODDS.fill_side
            else rng.randint(0, min(side, widest))
            for side in self._clues.widest_sides[word]
        )
        if not before + after:
            actions = self._clues.guess(word)[0] if rng.random() < ODDS.guessed_actions else ""
            return {word: Rule(hypothesis.alphabet.decode(actions))}
        rule = Rule(tuple(rng.sample(range(before + after), before + after)), before, after)
        if old and old.arity and rng.random() < ODDS.keep_level:
            rule = rule.on_level(old.priority, old.groups_right)
        else:
            rule = random_priority(hypothesis, rule, rng)
        drops_join = max(before, after) > 1 and JOIN in hypothesis.rules
        return {word: rule, JOIN: None} if drops_join else {word: rule}


def _read(hypothesis: Hypothesis, example: Example, word: str, rng: random.Random) -> Parts | None:
    """Reads a template off the target: exactly if the lengths work out, else from a likely spot."""
    found = template_search.frame(hypothesis, example, word, rng)
    if found is None:
        return None
    (framed, arguments), target = found, example.target
    text = template_search.filling(framed, target)
    if text is not None and rng.random() < ODDS.read_exactly:
        return template_search.segment(text, arguments, hypothesis.alphabet, rng)
    in_place = rng.random() < ODDS.read_in_place
    start = framed.index(template_search.HOLE) if in_place else rng.randrange(len(target) + 1)
    if not arguments:
        return hypothesis.alphabet.decode(target[start : start + rng.choice((0, 1, 1, 1, 2, 3))])
    start = max(0, target.find(rng.choice(arguments), start))
    template = template_search.follow(target, start, arguments, rng)
    if len(template) > 2 and rng.random() < ODDS.shorten:
        template = template[: rng.randint(2, len(template))]
    return template or None


def _mutate(rule: Rule, hypothesis: Hypothesis, example: Example, rng: random.Random) -> Parts:
    """Deletes, inserts, replaces, reorders or repeats parts of a template."""
    parts = list(rule.template)
    new: int | str
    if example.target and (not rule.arity or rng.random() < ODDS.insert_literal):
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
        parts = parts[at:] + parts[:at] if rng.random() < ODDS.rotate else parts[::-1]
    else:
        parts += parts[-at:]
    return tuple(parts[: template_search.MAX_TEMPLATE])
