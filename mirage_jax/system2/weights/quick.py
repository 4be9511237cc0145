"""A finished grammar in the search's quick form, in which rivals are cheap to make and to run."""

import collections
import functools
import itertools
import sys
from collections.abc import Iterable, Mapping

from mirage_jax import limits
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar import rules, tokens
from mirage_jax.grammar.lexicon import keyed
from mirage_jax.grammar.rules import WHOLE_PATTERN, Pattern, Rule
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings, Words
from mirage_jax.system2.search.examples import Alphabet
from mirage_jax.system2.search.hypothesis import HOLE, Hypothesis, Node

MOST_REMEMBERED = 2**12
"""The size of each cache that commands fill."""

SIDE_BY_SIDE = Rule((), Template())
"""Stands for the rule of a command that ends as several atoms, whose actions follow one another."""


class _Values(dict[str, str]):
    """The values of the words, which has those that `@unknown` copies without storing them."""

    def __init__(self, words: Mapping[str, str], settings: Settings, alphabet: Alphabet) -> None:
        super().__init__(words)
        del self[HOLE]  # Only a search needs it.
        self._copies, self._alphabet = settings.copies, alphabet

    def __missing__(self, word: str) -> str:
        if not self._copies(word):
            raise KeyError(word)
        return self._alphabet[word]


def name(rule: Rule | str) -> str:
    """How the evidence names a word or a rule: by its left side, as a grammar file has it."""
    if isinstance(rule, str):
        return rules.pattern_text(tuple(rule.split()))
    return rules.pattern_text(rule.pattern, rule.conditions)


def parse(hypothesis: Hypothesis, command: Words) -> Node | None:
    """The one tree of a command that has been `read`, or None if the command has no answer."""
    if not (trees := hypothesis.trees(command, limits.MAX_OUTPUT_ACTIONS)):
        return None
    root = trees[0]
    if trees[1:]:
        root = Node("".join([x.value for x in trees]), root.head, SIDE_BY_SIDE, tuple(trees))
    if whole := hypothesis.cases.get(WHOLE_PATTERN):
        try:
            root = whole.apply([root], hypothesis.classes)
        except (KeyError, InputError):
            return None
    return root if len(root.value) <= limits.MAX_OUTPUT_ACTIONS else None


def unlike_values(sizes: Iterable[int]) -> list[str]:
    """Values of some sizes in which no action recurs. No alphabet has their characters."""
    characters = map(chr, itertools.count(sys.maxunicode, -1))
    return ["".join(itertools.islice(characters, size)) for size in sizes]


def with_template(hypothesis: Hypothesis, rule: Rule, template: Template) -> Hypothesis:
    """A hypothesis in which one of its rules has another template."""
    cases = hypothesis.cases[rule.pattern].rules
    return hypothesis.with_rules(x._replace(template=template) if x is rule else x for x in cases)


class QuickGrammar:
    """A grammar as a hypothesis, with the way from its commands to those of the hypothesis.

    Attributes:
      rules: the hypothesis's rules by their names.
      names: those names, by the `id` of the rule.
      leaders: for the name of each open pattern, the pattern that stands for it and its ties.
      known_words: the words that some rule has.
    """

    def __init__(self, grammar: Grammar) -> None:
        self.grammar, self.alphabet = grammar, Alphabet()
        self.hypothesis = own = Hypothesis.of(grammar, self.alphabet, self.key)
        own.words = _Values(own.words, grammar.settings, self.alphabet)
        self.rules = {name(rule): rule for rule in (*own.rules, SIDE_BY_SIDE)}
        self.names = {id(rule): name(rule) for rule in (*own.rules, SIDE_BY_SIDE)}
        self.leaders = {rules.pattern_text(x): own.ties(x)[0] for x in own.levels}
        phrases = (x.split() for x in own.words)
        in_rules = (item for rule in own.rules for item in rule.pattern if isinstance(item, str))
        self._whole_words = {x for x in own.words if " " not in x}
        self.known_words = self._whole_words.union(in_rules, *phrases)

    def key(self, phrase: str) -> str:
        """A phrase of the grammar, as the hypothesis spells it."""
        return " ".join(self.grammar.lexicon.key(phrase))

    def read(self, command: Words) -> Words:
        """A command with the settings applied, or no words if it is over the limit on tokens.

        A word that is copied keeps its capitals.
        """
        settings, lexicon = self.grammar.settings, self.grammar.lexicon
        keys = settings.comparable(parts := settings.part(command))
        if 2 * len(parts) > limits.MAX_COMMAND_TOKENS:  # A join is a token too.
            try:
                tokens.read_command(self.grammar, command)
            except InputError:
                return ()
        if keys == parts or settings.unknown != "copy":
            return keys
        changed = {key for key, part in zip(keys, parts, strict=True) if key != part}
        if (changed & self.known_words) <= self._whole_words:
            both = zip(keys, parts, strict=True)
            return tuple([key if key in self.known_words else part for key, part in both])
        words: list[str] = []  # Only the reader can tell whether a word is in its phrase here.
        for phrase in tokens.phrases(self.grammar, command):
            is_copied = isinstance(phrase, str) and phrase not in lexicon.readings
            words += [str(phrase)] if is_copied else lexicon.key(str(phrase))
        return tuple(words)

    def written(self, command: Words, like: Pair | None = None) -> str:
        """The inverse of `read`. Characters get no spaces if they have none in a given pair."""
        is_unspaced = like and self.grammar.settings.split == "characters" and not like.command[1:]
        return ("" if is_unspaced else " ").join(map(str, tokens.phrases(self.grammar, command)))

    def is_copied(self, word: str) -> bool:
        return word not in self.hypothesis.words

    @staticmethod
    def is_word(own: str) -> bool:
        """Whether a name is that of a word or a phrase, and so has no variable."""
        return bool(own) and not any(word.startswith("$") for word in own.split())

    def by_pattern(self, counts: Mapping[str, int]) -> dict[str, int]:
        """Adds up some counts of rules, by the names of their patterns."""
        sums = collections.Counter[str]()
        for own, rule in self.rules.items():
            if own in counts:
                sums[rules.pattern_text(rule.pattern)] += counts[own]
        return dict(sums)

    def modifier(self, pattern: Pattern) -> str:
        """The key of `Grammar.by_modifier` for a pattern."""
        return self.grammar.name_of(self._first_cases[pattern])

    @functools.cached_property
    def _first_cases(self) -> dict[Pattern, Schema]:
        firsts = (cases[0] for cases in self.grammar.lexicon.cases.values())
        return {keyed(self.grammar.settings, schema.pattern): schema for schema in firsts}

    def label(self, own: str) -> str:
        """How a sentence speaks of the word, the rule or the pattern that has a name."""
        rule = self.rules.get(own)
        if rule is SIDE_BY_SIDE:
            return "parts that stand side by side, with no rule to join them"
        if self.is_word(own):
            words = tuple(word.removeprefix("\\") for word in own.split())
            return f"{self.written(words)!r:.100}"
        is_case = rule and self.hypothesis.cases[rule.pattern].tests
        return f"the {'case' if is_case else 'rule'} '{rule or own!s:.100}'"
