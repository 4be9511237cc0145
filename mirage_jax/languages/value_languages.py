"""Made-up tasks that compute: arithmetic, tables, lookups, lists, counts and numerals."""

import dataclasses
import itertools
import math
import random
import statistics
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.languages.generated import Phrase, Task, draw_pairs, grammar_text, made_up_words


class _Language(NamedTuple):
    """A grammar's lines, its features, and the `draw` and `longest` that `draw_pairs` takes."""

    lines: list[str]
    features: list[str]
    draw: Callable[[bool], Phrase]
    longest: int


def _phrase(parts: Sequence[Phrase | str], actions: Sequence[object], *facts: Hashable) -> Phrase:
    """Strings phrases and single words together. Each single word counts as a fact."""
    phrases = [Phrase((p,), (), frozenset([p])) if isinstance(p, str) else p for p in parts]
    words = tuple(word for phrase in phrases for word in phrase.words)
    known = frozenset(facts).union(*(phrase.facts for phrase in phrases))
    return Phrase(words, tuple(map(str, actions)), known)


def _numeral(number: int) -> Phrase:
    """A numeral is copied, so it need not have been seen."""
    return Phrase((str(number),), (str(number),))


def _values(fresh: Iterator[str], count: int) -> tuple[list[Phrase], list[str]]:
    """Words of one action each, and their lines in a grammar."""
    values = [_phrase([next(fresh)], [next(fresh).upper()]) for _ in range(count)]
    return values, [f"{value.words[0]} -> {value.actions[0]}" for value in values]


@dataclasses.dataclass(frozen=True)
class _Operator:
    """A prefix, a postfix or an infix, with its result for each tuple of its arguments' values."""

    word: str
    before: int
    after: int
    priority: int
    groups_right: bool
    table: dict[tuple[str, ...], str]
    by_formula: bool = False

    def line(self, template: str, values: Sequence[str] = ()) -> str:
        """The schema with this template, or its case for these values."""
        arguments = [f"${i + 1}" for i in range(self.before + self.after)]
        items = [f"{a}={v}" for a, v in zip(arguments, values, strict=False)] or arguments
        items.insert(self.before, self.word)
        return f"@{self.priority}{':right' * self.groups_right} {' '.join(items)} -> {template}"


def _expressions(
    rng: random.Random,
    fresh: Iterator[str],
    leaves: list[Phrase],
    operators: list[_Operator],
    lines: list[str],
) -> _Language:
    """Expressions with the brackets that the priorities call for, and now and then a spare pair."""
    opening, closing = rng.choice([("(", ")"), (next(fresh), next(fresh))])

    def expression(size: int, loosest: float) -> Phrase:
        """One with `size` operators, in brackets if the outermost is looser than `loosest`."""
        if size == 0:
            return rng.choice(leaves)
        operator = rng.choice(operators)
        if operator.before and operator.after:
            left, right = rng.randrange(size), operator.groups_right
            arguments = [
                expression(left, operator.priority + right),
                expression(size - 1 - left, operator.priority + (not right)),
            ]
        else:
            arguments = [expression(size - 1, operator.priority)]
        values = tuple(argument.actions[0] for argument in arguments)
        parts: list[Phrase | str] = list(arguments)
        parts.insert(operator.before, operator.word)
        if operator.priority < loosest or rng.random() < 0.05:
            parts = [opening, *parts, closing]
        cell = (operator.word, () if operator.by_formula else values)
        return _phrase(parts, [operator.table[values]], cell)

    def draw(as_query: bool) -> Phrase:
        return expression(rng.randint(5, 9) if as_query else rng.randint(0, 4), 0)

    features = ["unary operators"] * any(o.before != o.after for o in operators)
    features += ["right grouping"] * any(o.groups_right for o in operators)
    return _Language([*lines, f"{opening} $1 {closing} -> $1"], features, draw, 11)


def _arithmetic(rng: random.Random, fresh: Iterator[str]) -> _Language:
    """Sums, differences and products modulo a number."""
    modulus = rng.choice([5, 7, 10, 11, 13])
    operations: dict[str, Callable[..., int]] = {
        "$1 + $2": lambda a, b: a + b,
        "$1 - $2": lambda a, b: a - b,
        "$1 * $2": lambda a, b: a * b,
    }
    chosen = rng.sample(list(operations), rng.randint(2, 3))
    groups_right = {priority: rng.random() < 0.25 for priority in (1, 2)}
    operators, lines = [], ["@unknown numbers"]

    def add(formula: str, compute: Callable[..., int], before: int, after: int, level: int) -> None:
        cells = itertools.product(range(modulus), repeat=before + after)
        table = {tuple(map(str, cell)): str(compute(*cell) % modulus) for cell in cells}
        right = groups_right.get(level, False)
        operators.append(_Operator(next(fresh), before, after, level, right, table, True))
        lines.append(operators[-1].line(f"$(({formula}) % {modulus})"))

    for formula, level in zip(chosen, [1, 2, rng.randint(1, 2)], strict=False):
        add(formula, operations[formula], 1, 1, level)
    if rng.random() < 0.5:
        before, step = rng.randint(0, 1), rng.randint(1, 3)
        add(f"$1 + {step}", lambda a: a + step, before, 1 - before, 3)
    return _expressions(rng, fresh, [_numeral(n) for n in range(modulus)], operators, lines)


def _tables(rng: random.Random, fresh: Iterator[str]) -> _Language:
    """Unary and binary operators that random tables define, over two to four values."""
    leaves, lines = _values(fresh, rng.randint(2, 4))
    values = [leaf.actions[0] for leaf in leaves]
    before = rng.randint(0, 1)
    kinds = [(1, 1, level, rng.random() < 0.25) for level in range(1, rng.randint(2, 3) + 1)]
    kinds += [(before, 1 - before, 4, False)] * rng.randint(0, 2)
    operators = []
    for kind in kinds:
        cells = list(itertools.product(values, repeat=kind[0] + kind[1]))
        # Every value is some cell's result, so that no table is constant.
        results = values + rng.choices(values, k=len(cells) - len(values))
        table = dict(zip(cells, rng.sample(results, len(results)), strict=True))
        operators.append(_Operator(next(fresh), *kind, table))
        lines += (operators[-1].line(result, cell) for cell, result in table.items())
    return _expressions(rng, fresh, leaves, operators, lines)


def _lookups(rng: random.Random, fresh: Iterator[str]) -> _Language:
    """Permutations that are applied one after another. The output may list every value passed."""
    leaves, lines = _values(fresh, rng.randint(5, 8))
    values = [leaf.actions[0] for leaf in leaves]
    tables = {
        next(fresh): dict(zip(values, rng.sample(values, len(values)), strict=True))
        for _ in range(rng.randint(5, 8))
    }
    prefix, traced = rng.random() < 0.5, rng.random() < 0.5
    for word, table in tables.items():
        for value, result in table.items():
            argument = f"$1{'[-1]' * traced}={value}"
            pattern = f"{word} {argument}" if prefix else f"{argument} {word}"
            lines.append(f"@1 {pattern} -> {'$1 ' * traced}{result}")

    def draw(as_query: bool) -> Phrase:
        phrase = rng.choice(leaves)
        for word in rng.choices(list(tables), k=rng.randint(*(4, 8) if as_query else (1, 3))):
            value = phrase.actions[-1]
            actions = [*phrase.actions * traced, tables[word][value]]
            phrase = _phrase([word, phrase] if prefix else [phrase, word], actions, (word, value))
        return phrase

    return _Language(lines, ["prefixes"] * prefix + ["every value"] * traced, draw, 4)


_LIST_OPERATIONS: dict[str, Callable[[list[int]], int]] = {
    "$(sum($1) % 10)": lambda items: sum(items) % 10,
    "$(product($1) % 10)": lambda items: math.prod(items) % 10,
    "$(max($1))": max,
    "$(min($1))": min,
    "$(median($1))": lambda items: math.floor(statistics.median(items)),
    "$(len($1))": len,
    "$1[0]": lambda items: items[0],
    "$1[-1]": lambda items: items[-1],
}


def _lists(rng: random.Random, fresh: Iterator[str]) -> _Language:
    """Operators on lists of digits and of other lists. One bracket names the operator."""
    templates = {next(fresh): t for t in rng.sample(list(_LIST_OPERATIONS), rng.randint(3, 5))}
    bracket, named_last = next(fresh), rng.random() < 0.3
    separator = [next(fresh)] * (rng.random() < 0.4)

    def brackets(word: str) -> tuple[str, str]:
        return (bracket, word) if named_last else (word, bracket)

    lines = ["@unknown numbers", " ".join(["@1 $1", *separator, "$2 -> $1 $2"])]
    lines += (f"{' $1 '.join(brackets(word))} -> {t}" for word, t in templates.items())

    def expression(depth: int) -> Phrase:
        word = rng.choice(list(templates))
        items = [
            expression(depth - 1) if depth and rng.random() < 0.35 else _numeral(rng.randrange(10))
            for _ in range(rng.randint(2, 3 if separator else 5))
        ]
        result = _LIST_OPERATIONS[templates[word]]([int(item.actions[0]) for item in items])
        inside: list[Phrase | str] = [items[0]]
        for item in items[1:]:
            inside += [*separator, item]
        opening, closing = brackets(word)
        return _phrase([opening, *inside, closing], [result])

    features = ["separator"] * len(separator) + ["operator last"] * named_last
    return _Language(lines, features, lambda as_query: expression(4 if as_query else 1), 15)


def _counts(rng: random.Random, fresh: Iterator[str]) -> _Language:
    """Commands such as `jump 7 times and walk twice`. The queries have new and larger counts."""
    verbs = [
        _phrase([next(fresh)], [next(fresh).upper() for _ in range(rng.choice([1, 1, 2]))])
        for _ in range(rng.randint(4, 8))
    ]
    times, twice, both, after = itertools.islice(fresh, 4)
    form = rng.choice(["verb count times", "verb times count", "count times verb"]).split()
    slots = {name: f"${i}" for i, name in enumerate((n for n in form if n != "times"), 1)}
    pattern = " ".join(slots.get(name, times) for name in form)
    lines = [
        *(f"{verb.words[0]} -> {' '.join(verb.actions)}" for verb in verbs),
        "@unknown numbers",
        f"@3 {pattern} -> $(repeat({slots['verb']}, {slots['count']}))",
        f"@3 $1 {twice} -> $1 $1",
        f"@2 $1 {both} $2 -> $1 $2",
        f"@1 $1 {after} $2 -> $2 $1",
    ]
    shown = rng.sample(range(2, 10), 5)

    def draw(as_query: bool) -> Phrase:
        def step() -> Phrase:
            verb, chance = rng.choice(verbs), rng.random()
            if chance < 0.25:
                return verb
            if chance < 0.4:
                return _phrase([verb, twice], verb.actions * 2)
            count = rng.randint(2, 15) if as_query else rng.choice(shown)
            parts: dict[str, Phrase | str] = {"verb": verb, "count": _numeral(count)}
            return _phrase([parts.get(name, times) for name in form], verb.actions * count)

        phrase, finished = step(), []
        for _ in range(rng.randint(3, 5) if as_query else rng.randint(0, 2)):
            following = step()
            if rng.random() < 0.6:
                phrase = _phrase([phrase, both, following], phrase.actions + following.actions)
            else:
                finished.append(phrase)
                phrase = following
        for earlier in reversed(finished):
            phrase = _phrase([earlier, after, phrase], phrase.actions + earlier.actions)
        return phrase

    return _Language(lines, [" ".join(form)], draw, 11)


def _numerals(rng: random.Random, fresh: Iterator[str]) -> _Language:
    """Number words with multipliers, as in `two hundred five thousand six`, in a random base."""
    base = rng.choice([5, 6, 8, 10, 10, 12])
    own_tens, smallest_first = rng.random() < 0.4, rng.random() < 0.3
    tens = range(base, base**2, base) if own_tens else ()
    names = {number: next(fresh) for number in [*range(1, base), *tens]}
    multipliers = {base**power: next(fresh) for power in (3, 2, 1)[: 3 - own_tens]}
    lines = [f"{word} -> {number}" for number, word in names.items()]
    for priority, (size, word) in enumerate(multipliers.items(), 1):
        many, rest, alone = ("$2", "$1", f"{word} $1") if smallest_first else ("$1", "$2", "")
        lines.append(f"@{priority} $1 {word} $2 -> $({many} * {size} + {rest})")
        lines.append(f"@{priority} {alone or f'$1 {word}'} -> $($1 * {size})")
    lines += ["@3 $1 $2 -> $($1 + $2)"] * own_tens

    def spell(number: int) -> Phrase:
        if number in names:
            return _phrase([names[number]], [number])
        size = next((size for size in multipliers if size <= number), base)
        many, rest = divmod(number, size)
        parts: list[Phrase | str] = (
            [spell(many), multipliers[size]] if size in multipliers else [spell(many * size)]
        )
        parts += [spell(rest)] if rest else []
        return _phrase(parts[::-1] if smallest_first else parts, [number], (size, rest > 0))

    def draw(as_query: bool) -> Phrase:
        places = rng.sample(range(6), rng.randint(4, 6) if as_query else rng.randint(1, 4))
        return spell(sum(rng.randrange(1, base) * base**place for place in places))

    features = [f"base {base}"] + ["words for tens"] * own_tens
    return _Language(lines, features + ["smallest first"] * smallest_first, draw, 6)


_KINDS = {
    "arithmetic": _arithmetic,
    "tables": _tables,
    "lookups": _lookups,
    "lists": _lists,
    "counts": _counts,
    "numerals": _numerals,
}
KINDS = tuple(_KINDS)


def task(seed: int, study: int = 1000, queries: int = 200, kind: str | None = None) -> Task:
    """A random task of one of the `KINDS`, which consecutive seeds take in turn.

    The queries are longer than every study command. They use only words, rules and cells of tables
    that the study pairs show, but may have new numerals. A small language has fewer study pairs.
    """
    kind = kind or KINDS[seed % len(KINDS)]
    if kind not in _KINDS:
        raise InputError(f"there is no kind of task {kind!r}; choose from {', '.join(KINDS)}")
    rng = random.Random(seed)
    lines, features, draw, longest = _KINDS[kind](rng, made_up_words(rng))
    pairs = draw_pairs(draw, longest, study, queries)
    return Task(kind, tuple(features), grammar_text(lines), *pairs)
