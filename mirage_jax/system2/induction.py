"""Runs an extractor, and puts its grammar through the checks that every grammar gets."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.errors import InductionError, InputError
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import effort, extractors
from mirage_jax.system2.extractors import DEFAULT_MIN_FIT, Extractor
from mirage_jax.system2.miner import Miner
from mirage_jax.system2.search import revising
from mirage_jax.system2.verdict import Verdict, held_out
from mirage_jax.system2.verdict.held_out import Constant
from mirage_jax.system2.verdict.memorized import without_memorized
from mirage_jax.system2.verdict.support import Support

_PROMISING = 0.5  # Below this share of explained pairs, a few more words will not mend a grammar.

_log = logging.getLogger(__name__)


def _second_search(
    extractor: Any, estimate: held_out.Estimate, seen: Sequence[Pair], first: Support
) -> Extractor | None:
    """The search to run on all pairs, if the held-out misses look like a gap in the grammar.

    Where new words are all that it lacks, the default miner keeps the grammar and adds to it.
    """
    are_new = held_out.misses_with_new_words(estimate, seen, first.grammar.settings)
    lacks_words = any(are_new) and first.fit.share >= _PROMISING
    if lacks_words and all(are_new) and isinstance(extractor, Miner) and extractor.is_default:
        return dataclasses.replace(extractor, start_from=first.grammar)
    is_worth_it = lacks_words or held_out.is_missed_more_often(estimate, seen, first.fit)
    return extractor if is_worth_it else None


def _search_with_estimate(extractor: Any, pairs: Sequence[Pair]) -> Verdict:
    """Runs a built-in extractor without some of the pairs, and again if those might teach it."""
    start_from = getattr(extractor, "start_from", None)
    parts = held_out.hold_out(pairs, extractor.seed)
    constant = Constant.of(parts.seen)
    with effort.shared_deadline() as deadline:
        best = without_memorized(extractor(parts.seen), pairs, start_from)
        estimate = held_out.estimate(parts, best.fit, constant) if parts.drawn else None
        again = estimate and _second_search(extractor, estimate, parts.seen, best)
        if estimate and again and not deadline.reached:
            second = without_memorized(again(pairs), pairs, start_from)
            if second.fit.explained > best.fit.explained:
                best, estimate = second, dataclasses.replace(estimate, of_final_grammar=False)
    return Verdict.of(best, constant, estimate, deadline.seconds if deadline.reached else None)


def _revision(miner: Extractor, old: Grammar, pairs: Sequence[Pair]) -> Verdict:
    """Revises a grammar. No pair is held out, since each may be the only one of its kind."""
    arguments.check(Grammar, revise=old)
    if not (isinstance(miner, Miner) and miner.is_default):
        raise InputError("only the default miner can `revise` a grammar")
    if miner.start_from or miner.split or miner.case:
        raise InputError("`revise` goes without `start_from`, `split` and `case`")
    with (
        effort.shared_deadline() as deadline,
        effort.Effort(miner.time_budget, miner.progress) as work,
    ):
        new = revising.revised(old, pairs, work, miner.seed)
    ran_out_at = deadline.seconds if deadline.reached else None
    return Verdict.of(without_memorized(new, pairs, old), Constant.of(pairs), None, ran_out_at, old)


def induce_with_verdict(
    pairs: Iterable[Any],
    extractor: str | Extractor = "miner",
    *,
    seed: int = 0,
    time_budget: float | None = None,
    progress: bool = True,
    start_from: Grammar | None = None,
    split: str | None = None,
    case: str | None = None,
    revise: Grammar | None = None,
) -> Verdict:
    """Like `induce`, but refuses no grammar, and returns it with all that is known about it.

    Where there are enough commands, a built-in extractor searches without a few of them, which
    gives the estimate. An extractor of your own is called once, on all pairs, and gets none.
    """
    examples = as_pairs(pairs)
    if not examples:
        raise InputError("there are no pairs to induce a grammar from")
    search = extractors.make_extractor(extractor, seed, time_budget, progress)
    search = extractors.with_guidance(search, start_from, split, case)
    if revise is not None:
        return _revision(search, revise, examples)
    if extractors.is_built_in(search):
        return _search_with_estimate(search, examples)
    given = getattr(search, "start_from", None)  # A subclass of `Miner` has one.
    if not isinstance(grammar := search(examples), Grammar):
        raise InputError(f"the extractor returned {grammar!r:.60}; it must return a Grammar")
    return Verdict.of(without_memorized(grammar, examples, given), Constant.of(examples))


@arguments.checked
def induce(
    pairs: Iterable[Any],
    extractor: str | Extractor = "miner",
    *,
    seed: int = 0,
    min_fit: float = DEFAULT_MIN_FIT,
    time_budget: float | None = None,
    progress: bool = True,
    start_from: Grammar | None = None,
    split: str | None = None,
    case: str | None = None,
    revise: Grammar | None = None,
) -> Grammar:
    """Induces a grammar from examples, and logs a warning if it should not be relied on.

    The grammar carries the evidence of the pairs, so its answers have probabilities and doubts.

    Args:
      pairs: pairs, (command, actions) sequences or mappings, as `as_pairs` takes them.
      extractor: "miner", "greedy" (the paper's repair test), "cscg", or an `Extractor`.
      seed: the seed of a built-in extractor.
      min_fit: below this share of explained pairs, raises `InductionError`. So it does for a
        grammar that is no better than a constant answer, unless this is 0.
      time_budget: the seconds that all searches of a built-in extractor may take together. By
        default only the amount of work bounds them, so the result does not depend on the machine.
      progress: whether a built-in extractor shows a progress bar, on a terminal or in a notebook.
      start_from: a grammar whose rules the miner keeps, while it learns the rest.
      split: the setting `@split`. By default the miner chooses.
      case: the setting `@case`, which says whether capitals matter. By default the miner chooses.
      revise: a grammar to go on from, without the pairs that it was learned from. It changes only
        as far as these pairs need, and the changes are logged.

    >>> print(induce([("dax", "RED"), ("lug", "BLUE"), ("dax fep", "RED RED RED")]), end="")
    # mirage grammar 1
    dax -> RED
    lug -> BLUE
    @1  $1 fep -> $1 $1 $1
    """
    verdict = induce_with_verdict(
        pairs, extractor, seed=seed, time_budget=time_budget, progress=progress,
        start_from=start_from, split=split, case=case, revise=revise,
    )  # fmt: skip
    if refusal := verdict.refusal(min_fit):
        raise InductionError(refusal)
    for change in verdict.changes or ():
        _log.info(change)
    for warning in verdict.warnings:
        _log.warning(warning)
    return verdict.grammar
