"""The work that a search may do. It is counted, so a result does not depend on the machine."""

from collections.abc import Iterable

from mirage_jax.system2.budget import Budget
from mirage_jax.system2.examples import Example

# A unit of work is one word of a command that is run.
_PER_RUN = 4
_PER_EDIT = 60


class Effort:
    """An allowance of work. The time budget caps it, and so does any effort that it is part of."""

    def __init__(self, budget: Budget, allowed: float, whole: "Effort | None" = None) -> None:
        self.left, self._budget, self._whole = allowed, budget, whole

    def part(self, allowed: float) -> "Effort":
        """A smaller allowance, whose work counts against this one too."""
        return Effort(self._budget, min(allowed, self.left), self)

    def aside(self, allowed: float) -> "Effort":
        """An allowance that is granted in full, and counts only against the outermost one."""
        return self._whole.aside(allowed) if self._whole else Effort(self._budget, allowed, self)

    def count(self, work: float) -> None:
        self.left -= work
        if self._whole:
            self._whole.count(work)

    def count_runs(self, examples: Iterable[Example]) -> None:
        self.count(sum([_PER_RUN + len(example.command) for example in examples]))

    def count_edit(self, rules: int) -> None:
        """An edit copies and measures all the rules."""
        self.count(max(_PER_EDIT, rules))

    def spent(self) -> bool:
        return self.left <= 0 or self._budget.spent()

    def report(self, share: float) -> None:
        self._budget.report(share)
