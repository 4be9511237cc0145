"""Guesses the rule for the whole command from the outputs, and takes it off them."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.rules import WHOLE_PATTERN, Rule
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.system2.outputs.pieces import SPACE, Pieces, glued
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.search.lexicon import depth_change

_REVERSED = Slice(0, step=-1)
_MARK = "\0"  # Stands for the argument. No grammar can hold it.
_FEWEST_OUTPUTS = 5  # Fewer may well begin or end alike by luck.
_FEW_PIECES = 9  # Counting spaces. A separator has fewer, and so has what arguments share.


def _applied(template: Template, argument: Words) -> Words:
    return tuple(itertools.chain(*template.evaluate([argument], lambda action: (action,))))


def undone(template: Template, actions: Words) -> Words | None:
    """The argument for which a template gives these actions, if there is one that can be told.

    It cannot be told if the template computes, or if it slices other than by reversing.

    >>> undone(glued(["[", 0, SPACE, _REVERSED, "]"]), ("[a", "b", "b", "a]"))
    ('a', 'b')
    """
    if any(template.formulas) or set(template.slices) - {_REVERSED} or not template.arguments:
        return None
    text, constants = " ".join(actions), " ".join(_applied(template, (_MARK,))).split(_MARK)
    length = max(0, len(text) - sum(map(len, constants))) // (len(constants) - 1)
    first = split_words(text[len(constants[0]) :][:length])
    try:
        return next((x for x in (first, first[::-1]) if _applied(template, x) == actions), None)
    except InputError:  # Glue has a limit on its length.
        return None


def without(cases: Sequence[Schema], pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs as they are before the rule for the whole command. Any it does not fit are gone."""
    templates = sorted((case.template for case in cases), key=lambda x: -len(x.text))
    inner = {}
    for pair in dict.fromkeys(pairs):
        found = (undone(template, pair.actions) for template in templates)
        if (actions := next((x for x in found if x is not None), None)) is not None:
            inner[pair] = Pair(pair.command, actions)
    return [inner[pair] for pair in pairs if pair in inner]


def _shared_start(outputs: Sequence[Pieces]) -> Pieces:
    """The longest run with which nearly all outputs begin."""
    shared: Pieces = ()
    for length in range(1, 2 * tuning.LONGEST_TEMPLATE):
        starts = collections.Counter(x[:length] for x in outputs if x[length:])
        shared = next(
            (x for x, n in starts.items() if n >= tuning.NEARLY_ALL * len(outputs)), shared
        )
        if len(shared) < length:
            break
    return shared


def _repetitions(pieces: Pieces) -> Iterator[list[Part]]:
    """The ways in which some pieces are one run several times, or a run and its mirror image."""
    for copies, gap in itertools.product(range(tuning.REPEATS, 1, -1), range(_FEW_PIECES)):
        if (length := (len(pieces) - gap * (copies - 1)) // copies) > 0:
            run, separator = pieces[:length], pieces[length : length + gap]
            if pieces == run + (separator + run) * (copies - 1):
                again: list[Part] = [*separator, 0]
                yield [0, *again * (copies - 1)]
            text, end = "".join(run), "".join(pieces[length + gap :])
            if copies == 2 and end.split(SPACE) == text.split(SPACE)[::-1]:
                yield [0, *separator, _REVERSED]


def _templates(outputs: Sequence[Pieces]) -> Iterator[Template]:
    """Rules that might have made the outputs: those that repeat, and then those that only wrap."""
    start, end = _shared_start(outputs), _shared_start([x[::-1] for x in outputs])[::-1]
    # Arguments too may all begin or end alike, most often with brackets.
    starts = dict.fromkeys([*(start[: max(0, len(start) - i)] for i in range(_FEW_PIECES)), ()])
    ends = dict.fromkeys([*(end[i:] for i in range(_FEW_PIECES)), ()])
    wrappers = sorted(itertools.product(starts, ends), key=lambda sides: -sum(map(len, sides)))
    repeating = (
        glued([*before, *body, *after])
        for (before, after), output in itertools.product(wrappers, spread(outputs, _FEWEST_OUTPUTS))
        for body in _repetitions(output[len(before) : len(output) - len(after)])
    )
    yield from itertools.islice(repeating, tuning.WORKING_SET)
    yield from (glued([*before, 0, *after]) for before, after in wrappers[:-1])


def _is_balanced(actions: Sequence[str]) -> bool:
    depths = list(itertools.accumulate(map(depth_change, "".join(actions)), initial=0))
    return min(depths) == depths[-1] == 0


def guess(cut: Iterable[Pieces]) -> Schema | None:
    """A rule that repeats the whole output or puts constants around it, if nearly all fit one.

    What it leaves of an output must have its brackets in pairs, if the output has.
    """
    outputs = list(dict.fromkeys(cut))
    if len(outputs) < _FEWEST_OUTPUTS:
        return None
    most_misses = int((1 - tuning.NEARLY_ALL) * len(outputs))

    def is_missed(template: Template, pieces: Pieces) -> bool:
        inner = undone(template, split_words("".join(pieces)))
        return not inner or (not _is_balanced(inner) and _is_balanced(pieces))

    for template in _templates(outputs):
        misses = (pieces for pieces in outputs if is_missed(template, pieces))
        if next(itertools.islice(misses, most_misses, None), None) is None:
            return Schema.of(Rule(WHOLE_PATTERN, template))
    return None


def is_evident(rule: Schema, pairs: Sequence[Pair]) -> bool:
    """Whether it is clear that the rule belongs to the whole command, and not to a keyword.

    A repetition does, unless all commands begin or end with one word. Constants do if they often
    go missing where one command is a part of another: `x -> [ X ]`, but `x and y -> [ X Y ]`.
    """
    if len(rule.template.arguments) > 1:
        return all(len({pair.command[end] for pair in pairs}) > 1 for end in (0, -1))
    outputs, is_lost = {pair.command: pair.actions for pair in pairs}, []
    for command, actions in spread(pairs, tuning.WORKING_SET):
        spans = itertools.combinations(range(min(len(command), tuning.LONGEST_SOURCE) + 1), 2)
        for part in outputs.keys() & {command[i:j] for i, j in spans} - {command}:
            inner = undone(rule.template, outputs[part])
            if inner and " ".join(inner) in (text := " ".join(actions)):
                is_lost.append(" ".join(outputs[part]) not in text)
    return sum(is_lost) >= max(_FEWEST_OUTPUTS, tuning.CLOSE / 2 * len(is_lost))
