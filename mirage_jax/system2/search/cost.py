"""The one cost of every search: the bits that describe a grammar, and the outputs given it.

Rules that differ only in their words and actions have one *form*, which is paid for once. So words
that behave alike get like rules: beside `tilt $1 -> TILT ( $1 )`, `pan $1 -> PAN ( $1 )` costs
little more than its word and its action.
"""

import collections
import functools
import math
from collections.abc import Hashable, Sequence

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import Rule
from mirage_jax.grammar.templates import Part, Slice
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import LONGEST, Cases, Hypothesis


@functools.lru_cache(maxsize=2**11)
def _positions(target: str) -> dict[str, int]:
    masks: dict[str, int] = collections.defaultdict(int)
    for i, action in enumerate(target):
        masks[action] |= 1 << i
    return masks


@functools.lru_cache(maxsize=2**14)
def distance(output: str, target: str) -> float:
    """The share of two strings that lies outside their longest common subsequence.

    A row of the usual table is the bits of one integer.
    """
    masks = _positions(target)
    row = everything = (1 << len(target)) - 1
    for action in output:
        matches = row & masks[action]
        row = (row + matches) | (row - matches)
    common = len(target) - (row & everything).bit_count()
    return 1 - 2 * common / (len(output) + len(target)) if output or target else 0.0


def part_bits(part: Part) -> float:
    """The bits of one part of a template, apart from naming its action."""
    if isinstance(part, int | str):
        return tuning.PART
    return tuning.ODDITY + tuning.PART * (1 if isinstance(part, Slice) else len(str(part).split()))


@functools.lru_cache(maxsize=2**14)
def _taken_apart(rule: Rule) -> tuple[Hashable, float, tuple[object, ...], tuple[str, ...]]:
    """A rule's form, the bits of that form, and the words and the actions that fill it."""
    pattern, template, conditions = rule.pattern, rule.template, rule.conditions
    words = (*filter(None, pattern), *(x.word_class for x in conditions if x.word_class))
    actions = (*template.literals, *(x.value for x in conditions if x.value))
    form = (
        tuple(item and type(item) for item in pattern),
        tuple("" if isinstance(part, str) else part for part in template),
        tuple((x.variable, not x.value, x.part) for x in conditions),
    )
    arity, sides = len(rules.variables(pattern)), rules.layout(pattern)
    used = {*template.arguments, *(x.variable for x in conditions if x.value)}
    oddities = arity - len(used) + len(conditions) + (not template)
    oddities += (template == (0,) and rules.is_open(pattern)) + (max(sides[1:]) > 1) / 2
    bits = sum(map(part_bits, template)) + tuning.PART * arity + tuning.ODDITY * oddities
    return form, bits, words, actions


class Prices:
    """What it costs to name a word and an action of some examples."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.word = math.log2(2 + len({word for x in examples for word in x.command}))
        self.action = math.log2(2 + len({action for x in examples for action in x.target}))
        self.rule_bits = functools.lru_cache(maxsize=2**8)(self._rule_bits)
        self._lexicon: tuple[object, float] = (None, 0.0)

    def miss(self, example: Example) -> float:
        """The bits of an output about which the grammar says nothing."""
        return tuning.MISS + self.action * len(example.target)

    def output_bits(self, hypothesis: Hypothesis, example: Example) -> float:
        """The bits that turn what a hypothesis gives into the target."""
        target = example.target
        if not (values := hypothesis.run(example.command, LONGEST + len(target))):
            return self.miss(example)
        if (output := "".join(values)) == target:
            return min(tuning.LOOSE_END * (len(values) - 1), tuning.MISS / 2)
        return tuning.MISS + self.action * len(target) * distance(output, target)

    def _rule_bits(self, cases: tuple[Cases, ...]) -> float:
        forms = collections.defaultdict(list)
        for rule in (rule for own in cases for rule in own.rules):
            form, bits, words, actions = _taken_apart(rule)
            forms[form, bits, len(words)].append(words + actions)
        total = 0.0
        for (_, bits, count), rows in forms.items():
            total += bits + tuning.RULE * len(rows)
            for i, column in enumerate(zip(*rows, strict=True)):
                names = 1 if len(set(column)) == 1 else len(rows)
                total += names * (self.word if i < count else self.action)
        return total + tuning.PART * sum(x.rules[0].head is not None for x in cases)

    def _word_bits(self, hypothesis: Hypothesis, word: str) -> float:
        if (value := hypothesis.words[word]) == hypothesis.alphabet.get(word):
            return 0  # `@unknown` copies all such words at once.
        return self.word + (self.action * len(value) or 2 * tuning.ODDITY)

    def lexicon_bits(self, hypothesis: Hypothesis) -> float:
        price = functools.partial(self._word_bits, hypothesis)
        if self._lexicon[0] is not hypothesis.words:
            self._lexicon = hypothesis.words, sum(map(price, hypothesis.words))
        return self._lexicon[1] - sum(map(price, hypothesis.hidden))


def grammar_bits(hypothesis: Hypothesis, prices: Prices) -> float:
    """The description length of a hypothesis."""
    levels = sum(tuning.LEVEL + groups_right for _, groups_right in set(hypothesis.levels.values()))
    classes = sum(tuning.CLASS + len(words) for words in hypothesis.classes.values())
    rule_bits = prices.rule_bits(tuple(hypothesis.cases.values()))
    return rule_bits + prices.lexicon_bits(hypothesis) + levels + classes
