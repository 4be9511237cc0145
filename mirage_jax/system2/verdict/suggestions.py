"""Chooses the commands whose answers would teach the most."""

import itertools
import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar import rules, tokens
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.system2 import induction
from mirage_jax.system2.verdict.splicing import Splicer
from mirage_jax.system2.weights.survey import with_evidence
from mirage_jax.system2.weights.weighing import Weigher, weigher_of

_CANDIDATES = 1500


def _with_new_words(unknown: dict[Words, set[str]], count: int) -> list[Words]:
    """Short commands that each bring as few of their `unknown` words as possible, but some."""
    chosen: list[Words] = []
    while len(chosen) < count and (unknown := {c: words for c, words in unknown.items() if words}):
        chosen.append(min(unknown, key=lambda c: (len(unknown[c]), len(c), -len(set(c)))))
        unknown = {command: words - unknown[chosen[-1]] for command, words in unknown.items()}
    return chosen


def _least_certain(weigher: Weigher, commands: Sequence[Words], count: int) -> list[Words]:
    """Picks, one by one, the command whose new doubts are worth most for its length."""
    doubts: dict[Words, dict[object, float]] = {}
    for command in commands:
        if len(doubts) < _CANDIDATES and (weighed := weigher.weigh(command)) and weighed.doubts:
            doubts[command] = {doubt.subject: doubt.worth for doubt in weighed.doubts}

    def promise(command: Words) -> tuple[float, int]:
        # A long command is harder to label, but its answer also tests what no doubt names.
        return math.fsum(doubts[command].values()) / len(command) ** 0.5, len(set(command))

    chosen: list[Words] = []
    while len(chosen) < count and doubts:
        chosen.append(max(doubts, key=promise))
        raised = doubts[chosen[-1]]
        left = ({x: own[x] for x in own.keys() - raised} for own in doubts.values())
        doubts = {command: own for command, own in zip(doubts, left, strict=True) if own}
    return chosen


def _made_up(weigher: Weigher, pairs: Sequence[Pair], rng: random.Random) -> list[str]:
    """Known commands in which one part is replaced by another of its kind."""
    splicer = Splicer(weigher.quick, pairs)
    options = list(itertools.product(splicer.patterns, splicer.slots))
    rng.shuffle(options)
    options.sort(key=lambda x: splicer.is_well_known(x[0]) and not rules.variables(x[0]))
    fitting = itertools.islice((x for x in options if splicer.fits(*x)), _CANDIDATES)
    found = (splicer.spliced(splicer.instances(inner), slot) for inner, slot in fitting)
    return [weigher.quick.written(x, pairs[0]) for x in itertools.chain(*found)]


@arguments.checked
def suggest(
    pairs: Iterable[Any],
    count: arguments.Count,
    pool: Iterable[str | Sequence[str]] | None = None,
    *,
    grammar: Grammar | None = None,
    seed: int = 0,
) -> list[str]:
    """Up to `count` commands worth labelling next; fewer if fewer would settle anything.

    First come commands with words that have no rule yet, and then those whose answers are least
    certain. No two are chosen for the same doubt.

    Args:
      pairs: the examples so far.
      count: the most commands to return.
      pool: the commands to choose from; a lone string is one command. Without a pool, commands are
        spliced from those of the pairs.
      grammar: the grammar induced from the pairs, if there is one already.
      seed: the seed of the search, and of the commands that are made up.
    """
    known = as_pairs(pairs)
    grammar = grammar or induction.induce(known, seed=seed, min_fit=0)
    return for_grammar(with_evidence(grammar, known), known, count, pool, seed)


def for_grammar(
    grammar: Grammar,
    pairs: Sequence[Pair],
    count: int,
    pool: Iterable[str | Sequence[str]] | None,
    seed: int,
) -> list[str]:
    """`suggest`, under the evidence that a grammar carries already."""
    weigher, rng = weigher_of(grammar), random.Random(int(seed))
    assert weigher, "the grammar carries evidence"
    pool = _made_up(weigher, pairs, rng) if pool is None else pool
    texts = [pool] if isinstance(pool, str) else pool
    offered = {split_words(arguments.as_text(text, "command")) for text in texts}
    commands = sorted(offered - {(), *(pair.command for pair in pairs)})
    copies = grammar.settings.copies
    unknown = {c: {x for x in tokens.unknown_words(grammar, c) if not copies(x)} for c in commands}
    chosen = _with_new_words(unknown, count)
    rng.shuffle(commands)
    chosen += _least_certain(weigher, [c for c in commands if not unknown[c]], count - len(chosen))
    return [" ".join(command) for command in chosen]
