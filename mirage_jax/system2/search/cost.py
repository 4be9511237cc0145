"""The one cost of every search: the bits that describe a grammar, and the outputs given it.

Rules that differ only in their words and actions have one *form*, which is paid for once. So words
that behave alike get like rules: beside `tilt $1 -> TILT ( $1 )`, `pan $1 -> PAN ( $1 )` costs
little more than its word and its action.
"""

import collections
import functools
import itertools
import math
import re
from collections.abc import Collection, Iterable, Sequence

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import Pattern, Rule
from mirage_jax.grammar.templates import Part, Slice, Template
from mirage_jax.system2.search import lexicon, tuning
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


def is_lopsided(template: Template) -> bool:
    """Whether a template opens more brackets than it closes, or fewer."""
    return sum(map(lexicon.depth_change, template.literals)) != 0


def part_bits(part: Part) -> float:
    """The bits of one part of a template, apart from naming its action."""
    if isinstance(part, int | str):
        return tuning.PART
    terms = 1 if isinstance(part, Slice) else len(re.findall(r"[^\s(),$]+", str(part)))
    return tuning.ODDITY + tuning.PART * terms


def split_phrases(pattern: Pattern) -> Pattern:
    """A pattern in which each phrase that a search took for one word is several words again."""
    return tuple(x for item in pattern for x in (item.split() if isinstance(item, str) else [item]))


@functools.lru_cache(maxsize=2**14)
def _taken_apart(rule: Rule) -> tuple[object, float, tuple[object, ...], tuple[str, ...]]:
    """A rule's form, the bits of that form, and the words and the actions that fill it."""
    pattern, template, conditions = split_phrases(rule.pattern), rule.template, rule.conditions
    words = (*filter(None, pattern), *(x.word_class for x in conditions if x.word_class))
    actions = (*template.literals, *(x.value for x in conditions if x.value))
    form = (
        tuple(item and type(item) for item in pattern),
        tuple("" if isinstance(part, str) else part for part in template),
        tuple((x.variable, not x.value, x.part) for x in conditions),
    )
    arity, sides = (
        len(rules.variables(pattern)),
        rules.layout(pattern)[1:] if any(pattern) else (1,),
    )
    used = {*template.arguments, *(x.variable for x in conditions if x.value)}
    oddities: float = 2 * (arity - len(used)) + len(conditions) + (not template)
    oddities += is_lopsided(template) + (pattern == rules.JOIN_PATTERN and len(template) > 2)
    oddities += (max(sides) > 1) / 2 + 2 * carves(rule)
    bits = sum(map(part_bits, template)) + tuning.PART * arity + tuning.ODDITY * oddities
    return form, bits, words, actions


@functools.lru_cache(maxsize=2**12)
def _inner_patterns(pattern: Pattern) -> frozenset[Pattern]:
    """A pattern's runs with an argument and some of its keywords, as `if $1` in `if $1 then $2`."""
    cuts = (i for i in range(1, len(pattern)) if rules.ARGUMENT in pattern[i - 1 : i + 1])
    runs = (pattern[i:j] for i, j in itertools.combinations([0, *cuts, len(pattern)], 2))
    words = sum(map(bool, pattern))
    return frozenset(x for x in runs if rules.ARGUMENT in x and x[1:] and sum(map(bool, x)) < words)


def count_nested(patterns: Collection[Pattern]) -> int:
    """How many of some patterns spell out another of them."""
    return sum(not _inner_patterns(x).isdisjoint(patterns) for x in patterns)


def carves(rule: Rule) -> bool:
    """Whether a rule takes several slices of one argument, as `$1[2:] by $1[0]` does."""
    cut = [x.argument for x in rule.template.slices]
    return len(cut) > len(set(cut))


def is_odd(rule: Rule) -> bool:
    """Whether a rule drops an argument, has no argument or is a cell of a table."""
    arity = len(rules.variables(rule.pattern))
    return (
        is_lopsided(rule.template)
        or not 0 < arity == len({*rule.template.arguments})
        or any(x.value for x in rule.conditions)
    )


@functools.lru_cache(maxsize=2**12)
def meaning(value: str) -> str:
    """The shortest run of which a value is a repetition."""
    return value[: (2 * value).find(value, 1)] if value else value


class Prices:
    """What it costs to name a word and an action of some examples."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.word = math.log2(2 + len({word for x in examples for word in x.command}))
        self.action = math.log2(2 + len({action for x in examples for action in x.target}))
        self.rule_bits = functools.lru_cache(maxsize=2**8)(self._rule_bits)
        self._lexicon: tuple[object, float, collections.Counter[str]] = (
            None,
            0.0,
            collections.Counter(),
        )

    def miss(self, example: Example) -> float:
        """The bits of an output about which the grammar says nothing."""
        return tuning.MISS + min(self.action * len(example.target), tuning.LONG_MISS)

    def output_bits(
        self, hypothesis: Hypothesis, example: Example, is_graded: bool = False
    ) -> float:
        """The bits of the target, given what a hypothesis gives.

        If `is_graded`, a wrong output is edited into the target, so a near miss costs less.
        """
        target = example.target
        if not (values := hypothesis.run(example.command, LONGEST + len(target))):
            return self.miss(example)
        if (output := "".join(values)) == target:
            return min(tuning.LOOSE_END * (len(values) - 1), tuning.MISS / 2)
        share = distance(output, target) if is_graded else 1
        return tuning.MISS + (self.miss(example) - tuning.MISS) * share

    def _rule_bits(self, cases: tuple[Cases, ...]) -> float:
        heads = sum(own.rules[0].head is not None for own in cases)
        nested = count_nested({own.rules[0].pattern for own in cases})
        bits = self.of_rules(rule for own in cases for rule in own.rules)
        return bits + tuning.PART * heads + tuning.NESTED * nested

    def of_rules(self, given: Iterable[Rule]) -> float:
        forms, total = collections.defaultdict(list), 0.0
        for rule in given:
            total += tuning.ODDITY * (rule.template == (0,) and rules.is_open(rule.pattern))
            form, bits, words, actions = _taken_apart(rule)
            forms[form, bits, len(words)].append(words + actions)
        for (_, bits, count), rows in forms.items():
            total += bits + tuning.RULE * len(rows)
            for i, column in enumerate(zip(*rows, strict=True)):
                names = 1 if len(set(column)) == 1 else len(rows)
                total += names * (self.word if i < count else self.action)
        return total

    def word_bits(self, hypothesis: Hypothesis, word: str) -> float:
        if (value := hypothesis.words[word]) == hypothesis.alphabet.get(word):
            return 0  # `@unknown` copies all such words at once.
        bits = self.word + (self.action * len(value) or 1.5 * tuning.ODDITY)
        if further := word.count(" "):  # A phrase costs what it would as a rule.
            bits += self.word * further + tuning.RULE + tuning.PART * len(value)
        return bits

    def lexicon_bits(self, hypothesis: Hypothesis) -> float:
        """The bits of the words that no keyword hides.

        A second word for one value or a repetition of it costs more, as `fep -> RED RED` does
        beside `dax -> RED`. So does an empty word with no join to take it.
        """
        words, price = hypothesis.words, functools.partial(self.word_bits, hypothesis)
        if self._lexicon[0] is not words:
            meanings = collections.Counter(map(meaning, words.values()))
            self._lexicon = words, sum(map(price, words)), meanings
        (_, bits, counts), hidden = self._lexicon, hypothesis.hidden
        gone = collections.Counter(meaning(words[word]) for word in hidden)
        values = len(counts) - sum(counts[value] == count for value, count in gone.items())
        synonyms = len(words) - len(hidden) - values
        unjoined = (counts[""] - gone[""]) * (rules.JOIN_PATTERN not in hypothesis.cases)
        return bits - sum(map(price, hidden)) + tuning.SYNONYM * (synonyms + unjoined)

    def grammar_bits(self, hypothesis: Hypothesis) -> float:
        """The description length of a hypothesis."""
        levels = sum(tuning.LEVEL + is_right for _, is_right in set(hypothesis.levels.values()))
        classes = sum(tuning.CLASS + len(words) for words in hypothesis.classes.values())
        rule_bits = self.rule_bits(tuple(hypothesis.cases.values()))
        return rule_bits + self.lexicon_bits(hypothesis) + levels + classes
