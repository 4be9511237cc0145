"""Rivals that give one rule another template, and the kinds of use that would tell them apart."""

import re
from collections.abc import Callable, Iterator, Sequence

from mirage_jax.grammar import rules
from mirage_jax.grammar.formulas import AGGREGATES, Formula
from mirage_jax.grammar.rules import ARGUMENT, Rule
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.search.examples import Alphabet
from mirage_jax.system2.search.hypothesis import function
from mirage_jax.system2.search.templates import SLICES

# The bits that a rival pays for each edit. A search charges more for a slice, so as not to patch
# its faults with them. Here the question is only how often people do mean one.
_SAME, _OTHER, _REORDERED, _CUT = 0, 1, 3, 6

_SIZES = ("one action", "two actions", "three actions", "over three actions")
_DIVISION = re.compile(r"(?:^|(?<=\())(\$?\d+) // (\$?\d+)")
_OPERATORS = (" + ", " * ", " - ", " // "), tuple(f"{x}(" for x in AGGREGATES)

Edit = tuple[int, Template]
Test = Callable[[Sequence[str], str], bool]
"""Says from the values of a rule's variables, and from its result, whether a use is of a kind."""


def _with_argument_cut(template: Template, argument: int) -> Iterator[Edit]:
    """Edits that change nothing for as long as an argument has just one action."""
    first, last = Slice.index(argument, 0), Slice.index(argument, -1)
    later, earlier = Slice(argument, 1), Slice(argument, None, -1)
    options: dict[tuple[Part, ...], int] = {(first,): _CUT, (last,): _CUT}
    options |= dict.fromkeys(
        [(Slice(argument, step=-1),), (later, first), (last, earlier)], _REORDERED
    )
    for parts, bits in options.items():
        yield bits, Template(y for x in template for y in (parts if x == argument else [x]))
    if template.count(argument) == 1:  # Its neighbour may also go inside it.
        at = template.index(argument)
        before, after = template[:at], template[at + 1 :]
        if after and isinstance(after[0], int):
            yield _REORDERED, Template([*before, first, after[0], later, *after[1:]])
        if before and isinstance(before[-1], int):
            yield _REORDERED, Template([*before[:-1], earlier, before[-1], last, *after])


def _other_formulas(text: str) -> Iterator[str]:
    """A formula without its modulus, rounded up, or with one other operator."""
    yield re.sub(r" % \d+$", "", text)
    yield _DIVISION.sub(r"(\1 + \2 - 1) // \2", text)
    for own in _OPERATORS:
        yield from (text.replace(x, y, 1) for x in own for y in own)


def _other_parts(part: Part, arity: int) -> Iterator[tuple[int, Part]]:
    if isinstance(part, int | str):
        yield from ((_OTHER, x) for x in range(arity))
    elif isinstance(part, Slice):
        yield _SAME, part.argument
        yield from ((_REORDERED if x[2] else _SAME, Slice(part.argument, *x)) for x in SLICES)
    elif isinstance(part, Formula) and len(part.text) < 100:  # An edit must not pass the limit.
        yield from ((_OTHER, Formula(text)) for text in _other_formulas(part.text))


def edits(rule: Rule) -> dict[Template, int]:
    """The templates that are one small edit away from a rule's, each with its bits."""
    old, variables, found = rule.template, rules.variables(rule.pattern), list[Edit]()
    for at, part in enumerate(old if variables else ()):
        others = _other_parts(part, len(variables))
        found += ((bits, Template([*old[:at], x, *old[at + 1 :]])) for bits, x in others)
        found.append((_OTHER, Template([*old[:at], *old[at : at + 2][::-1], *old[at + 2 :]])))
    for argument, item in enumerate(variables):
        found += _with_argument_cut(old, argument) if item is ARGUMENT and argument in old else ()
    ranked = sorted(found, key=lambda edit: -edit[0])  # The cheapest way to a template counts.
    return {template: bits for bits, template in ranked if template != old}


def _is_varied(variable: int) -> Test:
    return lambda values, _: len(set(values[variable])) > 1


def _has_size(variable: int, size: int) -> Test:
    return lambda values, _: min(len(values[variable]), len(_SIZES)) == size


def _has_remainder(dividend: str, divisor: str, alphabet: Alphabet) -> Test:
    remainder = function(Template([Formula(f"{dividend} % {divisor}")]), alphabet)
    return lambda values, _: remainder(*values) != alphabet["0"]


def kinds(rule: Rule, alphabet: Alphabet) -> dict[str, Test]:
    """The kinds of use in which a rule could go wrong, though it is right in all others.

    Each is named so as to follow "No training pair has this rule with". Saved grammars hold these
    names, so none may change.
    """
    found: dict[str, Test] = {}
    variables, template = rules.variables(rule.pattern), rule.template
    for i in (i for i, item in enumerate(variables) if item is ARGUMENT and i in template):
        found[f"different actions in ${i + 1}"] = _is_varied(i)
    for i in {part.argument for part in template.slices if part != Slice(part.argument, step=-1)}:
        for size, words in enumerate(_SIZES, 1):
            found[f"{words} in ${i + 1}"] = _has_size(i, size)
    for formula in template.formulas:
        if division := _DIVISION.search(formula.text):
            found["a remainder"] = _has_remainder(division[1], division[2], alphabet)
        if " - " in formula.text:
            found["a negative result"] = lambda _, x: any(y[0] == "-" for y in alphabet.decode(x))
    return found
