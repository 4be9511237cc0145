"""The unit that a search changes: one rule, under a name that spells out its keywords.

A rule of one keyword is named by that word or phrase, and the join by `JOIN`. The name of a rule
with several keywords has `GAP` between them. If a name is taken by the phrase's other role,
`SECOND_ROLE` follows it.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Part
from mirage_jax.grammar.words import Words

GAP = "\t"
SECOND_ROLE = "\n"

Parts = tuple[Part, ...]
"""A template: whole arguments, slices and literal actions."""


class Rule(NamedTuple):
    """What a pattern means: a schema, or a primitive if it takes no arguments.

    A priority may be a fraction, to place a rule between two levels.
    """

    template: Parts
    before: int = 0
    after: int = 0
    priority: float = 0
    groups_right: bool = False

    @property
    def arity(self) -> int:
        """The outer arguments. One more stands in each gap of the rule's name."""
        return self.before + self.after

    def on_level(self, priority: float, groups_right: bool) -> "Rule":
        """The same rule with another priority and grouping."""
        return Rule(self.template, self.before, self.after, priority, groups_right)


Edit = Mapping[str, Rule | None]
"""New rules by name. None removes a rule."""


@functools.lru_cache(maxsize=2**14)
def keywords_of(name: str) -> Words:
    """The phrases in a rule's name."""
    return tuple(name.removesuffix(SECOND_ROLE).split(GAP))


def words_of(name: str) -> list[str]:
    """The words in a rule's name. The join's is `JOIN`."""
    return name.split() or [JOIN]


def is_primitive(name: str, rule: Rule) -> bool:
    return not (rule.before or rule.after or GAP in name)


class Pattern(NamedTuple):
    """A left side: its keywords, and how many arguments stand before and after them."""

    keywords: Words
    before: int = 0
    after: int = 0

    @staticmethod
    def of(name: str, rule: Rule) -> "Pattern":
        return Pattern(keywords_of(name), rule.before, rule.after)

    @staticmethod
    def from_items(items: Sequence[str | None]) -> "Pattern | None":
        """The pattern of some phrases with None for each argument, if the language allows it.

        >>> Pattern.from_items(["pick", "up", None, "from", None])
        Pattern(keywords=('pick up', 'from'), before=0, after=1)
        """
        places = [i for i, item in enumerate(items) if item]
        if not places:
            return Pattern((JOIN,), 1, 1) if len(items) == 2 else None
        inside = " ".join(item or GAP for item in items[places[0] : places[-1] + 1])
        keywords = tuple(phrase.strip(" ") for phrase in inside.split(GAP))
        sides = places[0], len(items) - 1 - places[-1]
        allowed = len(keywords) <= limits.MAX_KEYWORDS and max(sides) <= limits.MAX_ARITY
        return Pattern(keywords, *sides) if allowed and all(keywords) else None

    @property
    def name(self) -> str:
        return GAP.join(self.keywords)

    @property
    def arity(self) -> int:
        return self.before + len(self.keywords) - 1 + self.after

    @property
    def items(self) -> list[str | None]:
        """The inverse of `from_items`."""
        inside = [item for phrase in self.keywords for item in (None, phrase) if item != JOIN]
        return [*[None] * self.before, *inside[1:], *[None] * self.after]

    def rule(self, template: Parts) -> Rule:
        return Rule(template, self.before, self.after)
