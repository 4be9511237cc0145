"""Chooses the commands whose answers would teach the most."""

import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax import arguments
from mirage_jax.data.commands import Grower
from mirage_jax.data.pairs import as_pairs
from mirage_jax.errors import InputError
from mirage_jax.grammar import tokens
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.system2 import induction
from mirage_jax.system2.verdict import Verdict, judge
from mirage_jax.system2.verdict.doubts import Order
from mirage_jax.system2.verdict.evidence import SIDE_BY_SIDE

_CANDIDATES = 1500
_MERELY_THIN = 1 / 3  # What a further pair for a rule is worth, against one that shows structure.


def _with_new_words(unknown: dict[Words, set[str]], count: int) -> list[Words]:
    """Short commands that each bring as few of their `unknown` words as possible, but some."""
    chosen: list[Words] = []
    while len(chosen) < count and (unknown := {c: words for c, words in unknown.items() if words}):
        chosen.append(min(unknown, key=lambda c: (len(unknown[c]), len(c), -len(set(c)))))
        unknown = {command: words - unknown[chosen[-1]] for command, words in unknown.items()}
    return chosen


def _worth(subject: object) -> float:
    return 1 if isinstance(subject, Order) or subject == SIDE_BY_SIDE else _MERELY_THIN


def _most_in_doubt(verdict: Verdict, commands: Sequence[Words], count: int) -> list[Words]:
    """Picks, one by one, the command that raises the most new doubts for its length."""
    doubts: dict[Words, set[object]] = {}
    for command in commands:
        if len(doubts) < _CANDIDATES and (found := verdict.doubter.of(command)):
            doubts[command] = {doubt.subject for doubt in found}

    def promise(command: Words) -> tuple[float, int]:
        return math.fsum(map(_worth, doubts[command])) / len(command), len(set(command))

    chosen: list[Words] = []
    while len(chosen) < count and doubts:
        chosen.append(max(doubts, key=promise))
        raised = doubts[chosen[-1]]
        doubts = {command: own - raised for command, own in doubts.items() if own - raised}
    return chosen


def _made_up(verdict: Verdict, rng: random.Random) -> list[str]:
    """The commands of the open priorities, and random ones."""
    try:
        grower = Grower(rng, verdict.grammar)
    except InputError:  # The grammar has no command.
        return []
    shapes = map(grower.grow, rng.choices((1, 2, 2, 3), k=_CANDIDATES))
    return [
        *(x.command for x in verdict.open_priorities),
        *map(" ".join, map(grower.words, shapes)),
    ]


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

    First come commands with words that have no rule yet, and then those whose answers are most in
    doubt. No two are chosen for the same doubt.

    Args:
      pairs: the examples so far.
      count: the most commands to return.
      pool: the commands to choose from; a lone string is one command. Without a pool, commands are
        made up from the grammar.
      grammar: the grammar induced from the pairs, if there is one already.
      seed: the seed of the search, and of the commands that are made up.
    """
    pairs, rng = as_pairs(pairs), random.Random(int(seed))
    grammar = grammar or induction.induce(pairs, seed=seed, min_fit=0)
    verdict = judge(grammar, pairs)
    texts = _made_up(verdict, rng) if pool is None else [pool] if isinstance(pool, str) else pool
    offered = {split_words(arguments.as_text(text, "command")) for text in texts}
    commands = sorted(offered - {(), *(pair.command for pair in pairs)})
    copies = grammar.settings.copies
    unknown = {c: {x for x in tokens.unknown_words(grammar, c) if not copies(x)} for c in commands}
    chosen = _with_new_words(unknown, count)
    rng.shuffle(commands)
    chosen += _most_in_doubt(verdict, [c for c in commands if not unknown[c]], count - len(chosen))
    return [" ".join(command) for command in chosen]
