"""Finds rules that compute: formulas and tables.

A computed value cannot be read off an output as a substring can. So these try each formula of a
short list, or give each combination of the arguments the value that most observations have.
"""

import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence

from mirage_jax.grammar.formulas import AGGREGATES, Formula
from mirage_jax.grammar.rules import Condition
from mirage_jax.grammar.templates import Slice, Template
from mirage_jax.system2.search import templates
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.templates import Observation

_FIRST = 4  # A formula must fit half of the shortest observations before the others are tried.

Cell = tuple[tuple[Condition, ...], Template]


@functools.lru_cache(maxsize=2**12)
def _template(formula: str) -> Template:
    return Template([Formula(formula)])


def _expressions(numbers: Sequence[int], result: int, modulus: int) -> Iterator[str]:
    """Arithmetic on one or two integers, with the constants that would give a result."""
    if len(numbers) == 1:
        (x,) = numbers
        yield from (f"$1 + {result - x}", f"$1 + {(result - x) % modulus}", f"{result + x} - $1")
        yield from ("$1 * $1", f"$1 * {result // (x or 1)}", f"$1 // {x // (result or 1)}")
        factors = (c for c in range(2, min(modulus, 100)) if x * c % modulus == result)
        yield from (f"$1 * {factor}" for factor in itertools.islice(factors, 2))
    if len(numbers) == 2:
        yield from ("$1 + $2", "$1 * $2")
        for (x, a), (y, b) in itertools.permutations(zip(numbers, ("$1", "$2"), strict=True)):
            yield from (f"{a} - {b}", f"{a} // {b}", f"{a} % {b}")
            yield f"{a} * {(result - y) // (x or 1)} + {b}"


def formulas(
    seen: Sequence[Observation], problem: Problem
) -> Iterator[tuple[Template, list[Observation]]]:
    """The formulas that fit several observations. Each is also tried with the likely moduli."""
    alphabet, numerals = problem.alphabet, problem.numerals

    def is_numeric(x: Observation) -> bool:
        return x.text in numerals and all(map(str.isdecimal, alphabet.decode("".join(x.arguments))))

    seen = sorted(filter(is_numeric, seen), key=lambda x: len(x.source.command))
    if len(seen) < 2 or not seen[0].arguments:
        return
    variables = ", ".join(f"${i + 1}" for i in range(len(seen[0].arguments)))
    texts: list[str] = []
    for x in seen[:_FIRST]:
        if set(map(len, x.arguments)) == {1}:
            numbers = [int(alphabet.actions[value][:19]) for value in x.arguments]
            for modulus in problem.moduli:
                texts += _expressions(numbers, numerals[x.text], modulus)
    texts += (f"{name}({variables})" for name in AGGREGATES)
    for text in dict.fromkeys(texts):
        for template in map(_template, (text, *(f"({text}) % {x}" for x in problem.moduli))):
            problem.effort.count(2 * _FIRST)
            if len(list(templates.fitted(template, seen[:_FIRST], alphabet))) >= _FIRST / 2:
                yield template, list(templates.fitted(template, seen, alphabet))


def tables(
    seen: Sequence[Observation], problem: Problem
) -> Iterator[dict[Cell, list[Observation]]]:
    """Tables on the values of all arguments, and on an end of the only one.

    A cell gives one action. In the second kind, it may also give the argument beside it.
    """
    actions, arity = problem.alphabet.actions, len(seen[0].arguments)

    def whole(x: Observation) -> Cell | None:
        if {len(x.text), *map(len, x.arguments)} != {1}:
            return None
        conditions = (Condition(i, value=actions[value]) for i, value in enumerate(x.arguments))
        return tuple(conditions), Template([actions[x.text]])

    def at_end(x: Observation, end: int) -> Cell | None:
        (value,) = x.arguments
        if (
            not value
            or len(x.text) != len(value) + 1
            or value != (x.text[:-1] if end else x.text[1:])
        ):
            return None
        template = Template([0, actions[x.text[-1]]] if end else [actions[x.text[0]], 0])
        return (Condition(0, "", actions[value[end]], Slice.index(0, end)),), template

    ends = [functools.partial(at_end, end=end) for end in (-1, 0)] if arity == 1 else []
    kinds: list[Callable[[Observation], Cell | None]] = [whole, *ends]
    for cell_of in kinds if arity else ():
        cells = collections.defaultdict(list)
        for observation in seen:
            if cell := cell_of(observation):
                cells[cell].append(observation)

        def votes(cell: Cell, cells: dict[Cell, list[Observation]] = cells) -> float:
            return sum(x.source.weight / len(x.source.command) ** 2 for x in cells[cell])

        if chosen := {cell[0]: cell for cell in sorted(cells, key=votes)}:
            yield {cell: cells[cell] for cell in chosen.values()}
