"""Keywords: what a step needs to know of a schema."""

from typing import NamedTuple

from mirage_jax.grammar.syntax import HIDDEN


class Keyword(NamedTuple):
    """A run of words in a pattern, with all that a step needs to know of it.

    Attributes:
      modifier: its words, with `@name` for a class word.
      before: its left side: 0, 1 or 2 outer arguments, `INNER` or `HIDDEN`.
      after: its right side, likewise.
      priority: its schema's, or 0 if it has no outer argument.
      groups_right: its schema's, or False if it has no outer argument.
    """

    modifier: str
    before: int
    after: int
    priority: float = 0
    groups_right: bool = False

    @property
    def competes(self) -> bool:
        """Whether it has an outer argument, which a neighbour could claim too."""
        return self.before > 0 or self.after > 0

    @property
    def kind(self) -> "Keyword":
        """The keyword without its words. Keywords of one kind are alike to a step."""
        before, after = (0 if side == HIDDEN else side for side in (self.before, self.after))
        return Keyword("", before, after, self.priority, self.groups_right)

    @property
    def label(self) -> str:
        """How messages name this keyword."""
        return repr(self.modifier) if self.modifier else "the join"
