"""Tasks in the style of two public ones, in which a long expression gives one short answer."""

import random
import statistics
from collections.abc import Callable

from mirage_jax.languages.generated import Phrase, Task, draw_pairs, grammar_text

_OPERATIONS: dict[str, tuple[str, Callable[[list[int]], int]]] = {
    "[MAX": ("max($1)", max),
    "[MIN": ("min($1)", min),
    "[MED": ("median($1)", lambda items: int(statistics.median(items))),
    "[SM": ("sum($1) % 10", lambda items: sum(items) % 10),
}

_BOOLEAN_RULES = [
    *("True -> True", "False -> False", "( $1 ) -> $1", "@1 $1 is -> $1"),
    *("@2 $1 or $2 -> $1", "@2 $1=False or $2 -> $2", "@3 $1 and $2 -> $1"),
    *("@3 $1=True and $2 -> $2", "@4 not $1=True -> False", "@4 not $1=False -> True"),
]


def list_operations(seed: int, study: int = 1000, queries: int = 200) -> Task:
    """Nested lists of up to ten digits or lists, after ListOps (Nangia and Bowman, 2018).

    `[MAX 2 [MIN 4 7 ] 0 ]` gives `4`. A study command has 30 to 100 words, so none shows an
    operator alone.
    """
    rng = random.Random(seed)

    def item(depth: int) -> Phrase:
        if depth and rng.random() < 0.25:
            return expression(depth - 1)
        return Phrase(digit := (str(rng.randrange(10)),), digit)

    def expression(depth: int) -> Phrase:
        opener = rng.choice(list(_OPERATIONS))
        items = [item(depth) for _ in range(rng.randint(2, 10))]
        result = _OPERATIONS[opener][1]([int(x.actions[0]) for x in items])
        return Phrase((opener, *(word for x in items for word in x.words), "]"), (str(result),))

    def draw(as_query: bool) -> Phrase:
        while len((phrase := expression(6 if as_query else 4)).words) < 30:
            pass
        return phrase

    lines = ["@unknown numbers", "@1 $1 $2 -> $1 $2"]
    lines += (f"{opener} $1 ] -> $({formula})" for opener, (formula, _) in _OPERATIONS.items())
    return Task("list operations", (), grammar_text(lines), *draw_pairs(draw, 100, study, queries))


def boolean_expressions(seed: int, study: int = 200, queries: int = 200) -> Task:
    """Expressions such as `not ( True ) and ( True ) is`, after the task in BIG-Bench.

    Each study command has eight words before `is`, and the answer is `True` or `False`.
    """
    rng = random.Random(seed)

    def expression(size: int, loosest: int) -> tuple[list[str], bool]:
        """One of `size` words. It has no bare `or` if `loosest` is 1, nor a bare `and` if 2."""
        if size == 1:
            return [str(value := rng.random() < 0.5)], value
        form = rng.choice(["not", "(", "and", "or"][: 4 - loosest if size > 2 else 1])
        if form == "not":
            words, value = expression(size - 1, 2)
            return ["not", *words], not value
        if form == "(":
            words, value = expression(size - 2, 0)
            return ["(", *words, ")"], value
        level, first = int(form == "and"), rng.randint(1, size - 2)
        (left, a), (right, b) = expression(first, level), expression(size - 1 - first, level + 1)
        return [*left, form, *right], (a and b) if level else (a or b)

    def draw(as_query: bool) -> Phrase:
        words, value = expression(rng.randint(9, 20) if as_query else 8, 0)
        return Phrase((*words, "is"), (str(value),))

    pairs = draw_pairs(draw, 9, study, queries)
    return Task("boolean expressions", (), grammar_text(_BOOLEAN_RULES), *pairs)
