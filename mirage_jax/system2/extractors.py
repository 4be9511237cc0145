"""The protocol of extractors, and the built-in ones by name. Importing this loads none of them."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings

EXTRACTORS = ("miner", "greedy", "cscg")
DEFAULT_MIN_FIT = 0.5


@runtime_checkable
class Extractor(Protocol):
    """Anything that turns training pairs into a grammar. A plain function will do."""

    def __call__(self, pairs: Sequence[Pair], /) -> Grammar: ...


@arguments.checked
def make_extractor(
    extractor: str | Extractor,
    seed: int = 0,
    time_budget: float | None = None,
    progress: bool = True,
) -> Extractor:
    """The built-in extractor of a name. Anything else is returned as it is."""
    if callable(extractor):
        return extractor
    if extractor not in EXTRACTORS:
        raise InputError(f"unknown extractor {extractor!r:.60}; choose {', '.join(EXTRACTORS)}")
    if extractor == "cscg":
        from mirage_jax.system2.paper.cscg.extractor import CSCG  # It starts JAX.

        return CSCG(seed=seed, time_budget=time_budget, progress=progress)
    from mirage_jax.system2.miner import Miner

    strategy = "greedy" if extractor == "greedy" else "anneal"
    return Miner(seed=seed, time_budget=time_budget, strategy=strategy, progress=progress)


def is_built_in(extractor: Extractor) -> bool:
    """Whether it is a `Miner` or a `CSCG`, and not a function or a class of the user's."""
    return type(extractor).__module__.startswith("mirage_jax.system2.")


def with_guidance(
    extractor: Extractor, start_from: Grammar | None, split: str | None, case: str | None
) -> Extractor:
    """Tells a miner what is known of the grammar already. Other extractors cannot be told."""
    from mirage_jax.system2.miner import Miner

    offered: dict[str, Any] = {"start_from": start_from, "split": split, "case": case}
    if not (given := {name: value for name, value in offered.items() if value is not None}):
        return extractor
    if not isinstance(extractor, Miner):
        other = "cscg" if is_built_in(extractor) else "an extractor of your own"
        raise InputError(f"`{next(iter(given))}` goes with the miner, and not with {other}")
    Settings(**{name: given[name] for name in given.keys() - {"start_from"}})  # Checks the values.
    return dataclasses.replace(extractor, **given)
