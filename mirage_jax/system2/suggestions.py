"""Chooses the commands whose answers would teach the most."""

import collections
import math
import random
from collections.abc import Iterable, Sequence
from typing import Any

from mirage_jax.data import languages
from mirage_jax.data.pairs import as_pairs
from mirage_jax.grammar import tokens
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words, split_words
from mirage_jax.system2 import induction, rivals
from mirage_jax.system2.examples import Example
from mirage_jax.system2.hypothesis import Hypothesis

_CANDIDATES = 1500


def _entropy(labels: Iterable[object]) -> float:
    counts = collections.Counter(labels).values()
    return round(math.log(sum(counts)) - sum(n * math.log(n) for n in counts) / sum(counts), 9)


def _most_telling(
    grammar: Grammar, contenders: Sequence[Hypothesis], commands: Iterable[Words], count: int
) -> list[Words]:
    """Picks, one by one, the command whose answer best splits the rivals not yet told apart."""
    splits: dict[tuple[int, ...], list[Words]] = collections.defaultdict(list)
    for command in sorted(commands, key=len):
        example = rivals.as_example(grammar, command)
        answers: dict[object, int] = {}
        runs = (rival.run(example, rivals.LONGEST_ANSWER) for rival in contenders)
        labels = tuple(answers.setdefault(run if run[1] else None, len(answers)) for run in runs)
        if len(answers) > 1:
            splits[labels].append(command)
    chosen: list[Words] = []
    asked: list[tuple[int, ...]] = []
    while splits and len(chosen) < count:
        asked.append(max(splits, key=lambda labels: _entropy(zip(labels, *asked, strict=True))))
        chosen.append(splits.pop(asked[-1])[0])
    return chosen


def _with_new_words(unknown: dict[Words, set[str]], count: int) -> list[Words]:
    """Short commands that each bring as few of their `unknown` words as possible, but some."""
    chosen: list[Words] = []
    while len(chosen) < count and (unknown := {c: words for c, words in unknown.items() if words}):
        chosen.append(min(unknown, key=lambda c: (len(unknown[c]), len(c), -len(set(c)))))
        unknown = {command: words - unknown[chosen[-1]] for command, words in unknown.items()}
    return chosen


def _falls_apart(hypothesis: Hypothesis, example: Example) -> bool:
    """Whether a command ends as several pieces, which no schema combines."""
    return hypothesis.run_phrases(hypothesis.read(example), rivals.LONGEST_ANSWER)[1] > 1


def _in_pieces(
    grammar: Grammar, hypothesis: Hypothesis, commands: Iterable[Words], count: int
) -> list[Words]:
    """The shortest commands that fall apart, no two of one form. They may reveal a schema."""
    by_form: dict[object, Words] = {}
    for command in sorted(commands, key=len):
        if len(by_form) == count:
            break
        if _falls_apart(hypothesis, example := rivals.as_example(grammar, command)):
            by_form.setdefault(hypothesis.skeleton(example), command)
    return list(by_form.values())


def suggest(
    pairs: Iterable[Any],
    count: int,
    pool: Iterable[str | Sequence[str]] | None = None,
    *,
    grammar: Grammar | None = None,
    seed: int = 0,
) -> list[str]:
    """Up to `count` commands worth labelling next; fewer if fewer would settle anything.

    First come commands with words that have no rule yet. Up to half of the rest are commands that
    the grammar leaves in several pieces, and the others are those on which rivals disagree most.

    Args:
      pairs: the examples so far.
      count: the most commands to return.
      pool: the commands to choose from; a lone string is one command. Without a pool, commands are
        made up from the grammar.
      grammar: the grammar induced from the pairs, if there is one already.
      seed: the seed of the searches for rivals.
    """
    pairs, rng = as_pairs(pairs), random.Random(seed)
    grammar = grammar or induction.induce(pairs, seed=seed, min_fit=0)
    if pool is None:
        source = rivals.with_copied_words(grammar, pairs)
        depths = rng.choices((1, 2, 2, 3), k=_CANDIDATES if source.primitives else 0)
        pool = [languages.random_command(rng, source, depth) for depth in depths]
    offered = set(map(split_words, [pool] if isinstance(pool, str) else pool))
    commands = sorted(offered - {(), *(pair.command for pair in pairs)})
    chosen: list[Words] = []
    if grammar.settings.unknown != "copy":
        unknown = {command: set(tokens.unknown_words(grammar, command)) for command in commands}
        chosen = _with_new_words(unknown, count)
        commands = [command for command in commands if not unknown[command]]
    rng.shuffle(commands)

    hypothesis, examples = rivals.prepared(grammar, pairs, commands)
    chosen += _in_pieces(grammar, hypothesis, commands, math.ceil((count - len(chosen)) / 2))
    commands = [command for command in commands if command not in chosen]
    starts = [hypothesis]
    if grammar.format_version == 1:
        probes = list(map(Example, commands[: rivals.FEW_PAIRS]))
        starts = rivals.by_rules(hypothesis, examples, probes, rng)
    most = 2 * rivals.MOST_RIVALS // len(starts)
    found = [rival for start in starts for rival in rivals.by_priorities(start, examples, most)]
    for first in range(0, len(commands), _CANDIDATES):
        if len(chosen) == count or len(found) == 1:
            break
        if telling := _most_telling(
            grammar, found, commands[first : first + _CANDIDATES], count - len(chosen)
        ):
            chosen += telling
            break
    return [" ".join(command) for command in chosen]
