"""The unit that a search changes: one word's rule."""

from collections.abc import Mapping
from typing import NamedTuple

Parts = tuple[int | str, ...]
"""The templates that extractors learn: whole arguments and literal actions, with no slices."""


class Rule(NamedTuple):
    """What a word means: a schema, or a primitive if it takes no arguments.

    A priority may be a fraction, to place a rule between two levels.
    """

    template: Parts
    before: int = 0
    after: int = 0
    priority: float = 0
    groups_right: bool = False

    @property
    def arity(self) -> int:
        return self.before + self.after

    def on_level(self, priority: float, groups_right: bool) -> "Rule":
        """The same rule with another priority and grouping."""
        return Rule(self.template, self.before, self.after, priority, groups_right)


Edit = Mapping[str, Rule | None]
"""New rules by word. None removes a rule. The join's word is `JOIN`."""
