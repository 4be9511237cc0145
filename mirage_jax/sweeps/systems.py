"""The systems of a sweep that are an extractor with a network, or a user's function."""

import dataclasses
import functools
import inspect
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.sweeps import searches
from mirage_jax.sweeps.cells import Cell, Record
from mirage_jax.sweeps.fingerprints import fingerprint
from mirage_jax.system2 import extractors
from mirage_jax.system2.extractors import DEFAULT_MIN_FIT, Extractor
from mirage_jax.system2.verdict import Verdict

if TYPE_CHECKING:
    from mirage_jax.model import Model


@dataclasses.dataclass(frozen=True, eq=False)
class Mirage:
    """An extractor, whose grammar a network solves the test with. A refusal scores nothing.

    Attributes:
      extractor: a built-in one gets each cell's seed.
      more: gives further entries of a record, from the verdict and the test pairs.
    """

    name: str
    extractor: Extractor
    model: "Model"
    min_fit: float = DEFAULT_MIN_FIT
    more: Callable[[Verdict, Sequence[Pair]], Record] | None = None

    @property
    def can_run_apart(self) -> bool:
        """Whether another process can run its searches, which it cannot with a user's code."""
        proposer = getattr(self.extractor, "proposer", None)
        return extractors.is_built_in(self.extractor) and not proposer

    @functools.cached_property
    def _identity(self) -> object:
        import jax

        weights = [float(abs(x).sum()) for x in jax.tree.leaves(self.model.params)]
        is_ours = extractors.is_built_in(self.extractor)
        fields = vars(self.extractor) if is_ours else {"": self.extractor}
        settings = {key: fingerprint(x) if callable(x) else str(x) for key, x in fields.items()}
        return [settings | {"progress": None}, weights, repr(self.model.config), self.min_fit]

    def identity(self, cell: Cell) -> object:
        return self._identity

    def seeded(self, cell: Cell) -> Extractor:
        own: Any = self.extractor
        is_ours = extractors.is_built_in(own)
        return dataclasses.replace(own, seed=cell.seed, progress=False) if is_ours else own

    def run(self, cell: Cell) -> Record:
        return self.scored(cell, *searches.here(cell.train, self.seeded(cell)))

    def scored(self, cell: Cell, verdict: Verdict, seconds: float) -> Record:
        test, refusal = cell.task.test, verdict.refusal(self.min_fit)
        solutions = self.model.solve_lazily(verdict.grammar, (x.command for x in test), check=False)
        record = cell.task.scored([None] * len(test) if refusal else (x.output for x in solutions))
        record |= {"status": "refused", "cause": refusal} if refusal else {}
        record |= {"seconds": round(seconds, 1), "warned": bool(verdict.warnings)}
        more = self.more(verdict, test) if self.more else {"grammar": str(verdict.grammar)}
        return record | more


def _as_output(value: Any) -> Words | None:
    return None if value is None else split_words(arguments.as_text(value, "output"))


@dataclasses.dataclass(frozen=True, eq=False)
class Function:
    """A user's `function(train, commands)`, which gives an output or None for each command.

    It also gets the cell's `seed` if it has a parameter of that name.
    """

    name: str
    function: Callable[..., Any]

    def identity(self, cell: Cell) -> object:
        return fingerprint(self.function)

    def run(self, cell: Cell) -> Record:
        commands, started = [pair.command for pair in cell.task.test], time.process_time()
        seed = {"seed": cell.seed} if "seed" in inspect.signature(self.function).parameters else {}
        outputs = list(self.function(cell.train, commands, **seed))
        if len(outputs) != len(commands):
            raise InputError(f"it gave {len(outputs):,} outputs for {len(commands):,} commands")
        seconds = round(time.process_time() - started, 1)
        return cell.task.scored(map(_as_output, outputs)) | {"seconds": seconds}


def takes_commands(function: Callable[..., Any]) -> bool:
    """Whether a user's function is a whole system. An extractor takes the pairs alone."""
    parameters = inspect.signature(function).parameters.values()
    return sum(x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD for x in parameters) > 1
