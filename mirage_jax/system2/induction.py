"""The protocol of extractors, and the checks that every extractor's grammar goes through."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.errors import InductionError, InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import fit
from mirage_jax.system2.budget import DEFAULT_SECONDS
from mirage_jax.system2.miner import Miner

EXTRACTORS = ("miner", "greedy", "cscg")


class Extractor(Protocol):
    """Anything that turns training pairs into a grammar. A plain function will do."""

    def __call__(self, pairs: Sequence[Pair], /) -> Grammar: ...


def make_extractor(
    extractor: str | Extractor,
    seed: int = 0,
    time_budget: float = DEFAULT_SECONDS,
    progress: bool = False,
) -> Extractor:
    """The built-in extractor of a name. Anything else is returned as it is."""
    if not isinstance(extractor, str):
        return extractor
    if extractor not in EXTRACTORS:
        raise InputError(f"unknown extractor {extractor!r}; choose {', '.join(EXTRACTORS)}")
    if extractor == "cscg":
        from mirage_jax.system2.cscg.extractor import CSCG  # It starts JAX.

        return CSCG(seed=seed, time_budget=time_budget, progress=progress)
    strategy = "greedy" if extractor == "greedy" else "anneal"
    return Miner(seed=seed, time_budget=time_budget, strategy=strategy, progress=progress)


def induce(
    pairs: Iterable[Any],
    extractor: str | Extractor = "miner",
    *,
    seed: int = 0,
    min_fit: float = 0.5,
    time_budget: float = DEFAULT_SECONDS,
    progress: bool = False,
) -> Grammar:
    """Induces a grammar from examples. `check` lists the pairs that it leaves unexplained.

    Args:
      pairs: pairs, (command, actions) sequences or mappings, as `as_pairs` takes them.
      extractor: "miner", "greedy" (the paper's repair test), "cscg", or an `Extractor`.
      seed: the seed of a built-in extractor.
      min_fit: below this share of explained pairs, raises `InductionError`.
      time_budget: the seconds that a built-in extractor may take.
      progress: whether a built-in extractor shows progress on standard error.

    >>> print(induce([("dax", "RED"), ("lug", "BLUE"), ("dax fep", "RED RED RED")]), end="")
    # mirage grammar 1
    dax -> RED
    lug -> BLUE
    @1  $1 fep -> $1 $1 $1
    """
    examples = as_pairs(pairs)
    if not examples:
        raise InputError("there are no pairs to induce a grammar from")
    found = make_extractor(extractor, seed, time_budget, progress)(examples)
    grammar = fit.without_memorized(found, examples)
    if min_fit > 0 and (result := fit.check(grammar, examples)).share < min_fit:
        raise InductionError(
            f"no grammar was found for this data: the best explains {result}, below min_fit "
            f"{min_fit:g}. Mirage learns languages in which each word is a fixed list of actions "
            "or rearranges its neighbours; a memorized pair does not count as explained"
        )
    return grammar
