"""The one form of a rule, which the searches edit. Grammars hold it checked, as a `Schema`.

A pattern is a tuple of items: words, class words and arguments. `$1 was $2@dative $3` is
`(ARGUMENT, "was", ClassWord("dative"), ARGUMENT)`. Its class words and arguments are its
*variables*, which templates and conditions count from 0. A primitive is a rule that has none.
"""

import functools
import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.words import escape


class ClassWord(NamedTuple):
    """An item that matches one word of a keyword class."""

    name: str

    def __str__(self) -> str:
        return f"@{self.name}"


ARGUMENT = None
Item = str | ClassWord | None
Pattern = tuple[Item, ...]
Phrase = tuple[str | ClassWord, ...]
"""A run of items without an argument."""

JOIN_PATTERN: Pattern = (ARGUMENT, ARGUMENT)
WHOLE_PATTERN: Pattern = (ARGUMENT,)
"""The pattern of the rule for the whole command. It takes no part in any step."""


WITHOUT_A_WORD = (
    "a schema without a word is the join, $1 $2, or the rule for the whole command, $1 alone"
)


class Condition(NamedTuple):
    """What a case asks of one variable: a class of its head word, or else a value.

    Attributes:
      variable: the argument or class word, counted from 0.
      word_class: the class that its head word must have, as in `$1@feminine`.
      value: the one action that it must have, as in `$1=T`.
      part: the slice of it that must have this value, as in `$1[-1]=T`. By default, all of it.
    """

    variable: int
    word_class: str = ""
    value: str = ""
    part: Slice | None = None

    def __str__(self) -> str:
        """What a pattern writes after the variable's number."""
        if self.word_class:
            return f"@{self.word_class}"
        return f"{self.part.brackets if self.part else ''}={self.value}"


class Rule(NamedTuple):
    """A pattern and what it gives. Rules with one pattern and other conditions are its *cases*.

    Attributes:
      pattern: the left side.
      template: the right side.
      priority: higher binds tighter. Only a pattern with an outer argument has a use for one.
      groups_right: whether ties group to the right.
      conditions: what must hold for this case to apply.
      head: the variable that gives the result its head word, unless that is `default_head`.
    """

    pattern: Pattern
    template: Template
    priority: float = 0
    groups_right: bool = False
    conditions: tuple[Condition, ...] = ()
    head: int | None = None

    @property
    def level(self) -> tuple[float, bool]:
        return self.priority, self.groups_right

    def on_level(self, priority: float, groups_right: bool) -> "Rule":
        return Rule(self.pattern, self.template, priority, groups_right, *self[4:])

    def __str__(self) -> str:
        """The rule as a grammar file writes it, without its priority."""
        head = "" if self.head is None else f" @head ${self.head + 1}"
        left = pattern_text(self.pattern, self.conditions)
        return f"{left} -> {self.template.text}".rstrip() + head


class Layout(NamedTuple):
    """A pattern's keywords, with one argument between each two, and its outer arguments.

    The join has one keyword without a word.
    """

    keywords: tuple[Phrase, ...]
    before: int
    after: int

    @property
    def pattern(self) -> Pattern:
        inside = [item for keyword in self.keywords for item in (ARGUMENT, *keyword)][1:]
        return (*[ARGUMENT] * self.before, *inside, *[ARGUMENT] * self.after)


def phrase_text(phrase: Iterable[Item]) -> str:
    return " ".join(map(str, phrase))


@functools.lru_cache(maxsize=2**16)
def layout(pattern: Pattern) -> Layout:
    """Takes a pattern apart. Raises `InputError` if the language has no such pattern.

    >>> layout(("pick", "up", ARGUMENT, "from", ARGUMENT))
    Layout(keywords=(('pick', 'up'), ('from',)), before=0, after=1)
    """
    keywords: list[Phrase] = []
    gaps = [0]  # The number of arguments before, between and after the keywords.
    for is_keyword, run in itertools.groupby(pattern, key=lambda item: item is not ARGUMENT):
        if is_keyword:
            keywords.append(tuple(filter(None, run)))
            gaps.append(0)
        else:
            gaps[-1] = len(list(run))
    if not keywords:
        if pattern != JOIN_PATTERN:
            raise InputError(WITHOUT_A_WORD)
        return Layout(((),), 1, 1)
    for (left, right), gap in zip(itertools.pairwise(keywords), gaps[1:], strict=False):
        if gap != 1:
            raise InputError(
                f"{gap} arguments stand between {phrase_text(left)!r} and {phrase_text(right)!r}, "
                "where exactly one may; put a keyword, such as a comma, between them"
            )
    if max(gaps) > limits.MAX_ARITY:
        raise LimitError(
            f"'{pattern_text(pattern):.80}' is over the limit of {limits.MAX_ARITY} arguments on "
            "a side; put a keyword, such as a comma, between them"
        )
    if len(keywords) > limits.MAX_KEYWORDS:
        raise LimitError(
            f"'{pattern_text(pattern):.80}' is over the limit of {limits.MAX_KEYWORDS} keywords "
            "in a pattern; split it into two schemas"
        )
    return Layout(tuple(keywords), gaps[0], gaps[-1])


def is_open(pattern: Pattern) -> bool:
    """Whether a pattern has an outer argument, and so needs a priority."""
    return pattern[0] is ARGUMENT or pattern[-1] is ARGUMENT


@functools.lru_cache(maxsize=2**16)
def variables(pattern: Pattern) -> Pattern:
    """The arguments and class words of a pattern, in order."""
    return tuple(item for item in pattern if not isinstance(item, str))


@functools.lru_cache(maxsize=2**16)
def default_head(pattern: Pattern) -> int:
    """The variable whose head word a result has: the first argument, or the last class word."""
    found = variables(pattern)
    return found.index(ARGUMENT) if ARGUMENT in found else len(found) - 1


def variable_texts(pattern: Pattern, conditions: Iterable[Condition] = ()) -> list[str]:
    """Each variable as a pattern writes it, such as `$2@verb@unaccusative`."""
    texts = [f"${i}{item or ''}" for i, item in enumerate(variables(pattern), 1)]
    for condition in conditions:
        texts[condition.variable] += str(condition)
    return texts


def pattern_text(pattern: Pattern, conditions: Iterable[Condition] = ()) -> str:
    """A pattern as a grammar file writes it."""
    texts = iter(variable_texts(pattern, conditions))
    return " ".join(escape(item) if isinstance(item, str) else next(texts) for item in pattern)


Case = TypeVar("Case")


def applicable(
    cases: Iterable[Case], conditions: Callable[[Case], tuple[Condition, ...]], holds: Callable
) -> Case | None:
    """The case with the most conditions that all hold, and among equals the first."""
    best, most = None, -1
    for case in cases:
        if len(own := conditions(case)) > most and all(map(holds, own)):
            best, most = case, len(own)
    return best
