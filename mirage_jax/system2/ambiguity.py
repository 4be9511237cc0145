"""What the examples leave open, and which commands would settle it.

Both answers come from *rivals*: other grammars that explain the same pairs. They are found by a
bounded search, so what is reported as open is open, but there may be more.
"""

import collections
import dataclasses
import heapq
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mirage_jax.data import languages
from mirage_jax.data.pairs import Pair, as_pairs
from mirage_jax.grammar.types import JOIN, Grammar, Words, split_words
from mirage_jax.system2 import induction, priorities
from mirage_jax.system2.hypothesis import Alphabet, Example, Hypothesis, prepare
from mirage_jax.system2.miner.clues import Clues
from mirage_jax.system2.miner.proposals import Mutations

_MOST_RIVALS = 40
_MOST_STARTS = 10
_RIVAL_SLACK = 7  # How much longer than the grammar a rival may be, in template slots.
_MOST_TRIALS = 3000
_MOST_RUNS = 150_000
_FEW_PAIRS = 300
_CANDIDATES = 1500
_LONGEST_ANSWER = 2000


@dataclasses.dataclass(frozen=True)
class OpenPriority:
    """Two modifiers whose order no pair decides, and a command whose answer depends on it."""

    left: str
    right: str
    command: str

    def __str__(self) -> str:
        left, right = (repr(word) if word else "the join" for word in (self.left, self.right))
        question = (
            f"how {left} groups" if left == right else f"whether {left} or {right} goes first"
        )
        return f"{question}, as in '{self.command}'"


def _priority_rivals(
    hypothesis: Hypothesis, examples: Sequence[Example], most: int
) -> list[Hypothesis]:
    """Breadth first over moves of priorities that keep every explained example explained."""
    # Commands that differ only in their primitives parse alike. The most varied tell the most.
    by_skeleton = collections.defaultdict(list)
    for example in filter(hypothesis.explains, examples):
        skeleton = tuple(w if hypothesis.rules[w].arity else None for w in example.command)
        by_skeleton[skeleton].append(example)
    checks = [
        example
        for group in by_skeleton.values()
        for example in heapq.nlargest(3, group, key=lambda e: len(set(e.target)))
    ]
    rivals, seen, runs = [hypothesis], {priorities.left_wins(hypothesis)}, 0
    trials = (rival.edited(edit) for rival in rivals for edit in priorities.moves(rival))
    for trial in itertools.islice(trials, _MOST_TRIALS):
        if len(rivals) >= most or runs > _MOST_RUNS:
            break
        if (wins := priorities.left_wins(trial)) in seen:
            continue
        seen.add(wins)
        failure = next((i for i, e in enumerate(checks) if not trial.explains(e)), len(checks))
        runs += failure
        if failure == len(checks):
            rivals.append(trial)
        else:
            checks.insert(0, checks.pop(failure))  # It is likely to refute the next one too.
    return rivals


def _rule_rivals(
    hypothesis: Hypothesis,
    examples: Sequence[Example],
    probes: Sequence[Example],
    rng: random.Random,
) -> list[Hypothesis]:
    """Walks by the miner's edits while the same examples stay explained.

    Returns the hypothesis and the simplest grammars met that answer the probes differently.
    """
    checks = list(filter(hypothesis.explains, examples))
    if not checks or len(checks) > _FEW_PAIRS:
        return [hypothesis]
    propose = Mutations(Clues(checks, hypothesis.alphabet))
    longest = hypothesis.description_length() + _RIVAL_SLACK
    current = hypothesis
    found: dict[object, tuple[float, Hypothesis]] = {}
    for _ in range(_MOST_TRIALS):
        for edit in propose(current, rng.choice(checks), rng):
            trial = current.edited(edit)
            size = trial.description_length()
            if size <= longest and trial.is_grammar() and all(map(trial.explains, checks)):
                rules = frozenset((word, rule[:3]) for word, rule in trial.rules.items())
                current, found[rules] = trial, found.get(rules, (size, trial))
    by_behaviour: dict[object, Hypothesis] = {}
    for trial in [hypothesis, *(x for _, x in sorted(found.values(), key=lambda x: x[0]))]:
        by_behaviour.setdefault(tuple(trial.run(e, _LONGEST_ANSWER) for e in probes), trial)
        if len(by_behaviour) == _MOST_STARTS:
            break
    return list(by_behaviour.values())


def _contests(grammar: Grammar, left: str, right: str) -> Iterator[Words]:
    """The shortest command in which two modifiers claim the same atom, alone and inside an infix.

    Schemas that commute give the same answer in either order until a third stands between them.
    """
    by_actions = {actions: word for word, actions in grammar.primitives.items() if actions}
    atoms = itertools.cycle(by_actions.values() or grammar.primitives)
    a, b = grammar.by_modifier[left], grammar.by_modifier[right]
    first, middle, last, other = (
        list(itertools.islice(atoms, n)) for n in (a.before, a.after + b.before - 1, b.after, 1)
    )
    core = (*first, left, *middle, right, *last)
    infixes = [s.modifier for s in grammar.schemas if (s.before, s.after) == (1, 1)]
    wrapped = (x for word in infixes for x in ((*other, word, *core), (*core, word, *other)))
    return (tuple(word for word in command if word != JOIN) for command in (core, *wrapped))


def open_priorities(grammar: Grammar, pairs: Iterable[Any]) -> list[OpenPriority]:
    """The orders of two modifiers that the grammar had to guess, where the guess matters."""
    alphabet = Alphabet()
    chosen = Hypothesis.of(grammar, alphabet)
    wins = priorities.left_wins(chosen)
    found: dict[frozenset[str], OpenPriority] = {}
    for rival in _priority_rivals(chosen, prepare(as_pairs(pairs), alphabet), _MOST_RIVALS):
        flipped = sorted(wins ^ priorities.left_wins(rival))
        for left, right in flipped:
            # A longer command could owe its difference to another of the flipped contests.
            probes = itertools.islice(_contests(grammar, left, right), 1 if flipped[1:] else None)
            for probe in map(Example, probes):
                if chosen.run(probe, _LONGEST_ANSWER) != rival.run(probe, _LONGEST_ANSWER):
                    question = OpenPriority(left, right, " ".join(probe.command))
                    found.setdefault(frozenset((left, right)), question)
    return sorted(found.values(), key=lambda question: question.command)


def thin_evidence(grammar: Grammar, pairs: Sequence[Pair]) -> list[str]:
    """The words that never stand alone and whose rule rests on a single pair."""
    commands = {pair.command for pair in pairs}
    uses = collections.Counter(word for command in commands for word in set(command))
    words = (*grammar.primitives, *grammar.by_modifier)
    return [word for word in words if uses[word] == 1 and (word,) not in commands]


def _entropy(labels: Iterable[object]) -> float:
    counts = collections.Counter(labels).values()
    return round(math.log(sum(counts)) - sum(n * math.log(n) for n in counts) / sum(counts), 9)


def _most_telling(
    rivals: Sequence[Hypothesis], commands: Iterable[Words], count: int
) -> list[Words]:
    """Picks, one by one, the command whose answer best splits the rivals not yet told apart."""
    splits: dict[tuple[int, ...], list[Words]] = collections.defaultdict(list)
    for command in sorted(commands, key=len):
        example = Example(command)
        answers: dict[object, int] = {}
        runs = (rival.run(example, _LONGEST_ANSWER) for rival in rivals)
        labels = tuple(answers.setdefault(run if run[1] else None, len(answers)) for run in runs)
        if len(answers) > 1:
            splits[labels].append(command)
    chosen: list[Words] = []
    asked: list[tuple[int, ...]] = []
    while splits and len(chosen) < count:
        asked.append(max(splits, key=lambda labels: _entropy(zip(labels, *asked, strict=True))))
        chosen.append(splits.pop(asked[-1])[0])
    return chosen


def _with_new_words(known: set[str], commands: Iterable[Words], count: int) -> list[Words]:
    """Short commands that each bring as few unknown words as possible, and at least one."""
    chosen: list[Words] = []
    while len(chosen) < count and (commands := [c for c in commands if not known.issuperset(c)]):
        chosen.append(min(commands, key=lambda c: (len(set(c) - known), len(c), -len(set(c)))))
        known = known.union(chosen[-1])
    return chosen


def suggest(
    pairs: Iterable[Any],
    count: int,
    pool: Iterable[str | Sequence[str]] | None = None,
    *,
    grammar: Grammar | None = None,
    seed: int = 0,
) -> list[str]:
    """Up to `count` commands worth labelling next; fewer if fewer would settle anything.

    First come commands with words that have no rule yet, then those on which rivals disagree most.

    Args:
      pairs: the examples so far.
      count: the most commands to return.
      pool: the commands to choose from. Without it, commands are made up from the grammar.
      grammar: the grammar induced from the pairs, if there is one already.
      seed: the seed of the searches for rivals.
    """
    pairs, rng, alphabet = as_pairs(pairs), random.Random(seed), Alphabet()
    examples = prepare(pairs, alphabet)
    grammar = grammar or induction.induce(pairs, seed=seed, min_fit=0)
    if pool is None:
        depths = rng.choices((1, 2, 2, 3), k=_CANDIDATES if grammar.primitives else 0)
        pool = [languages.random_command(rng, grammar, depth) for depth in depths]
    commands = sorted(set(map(split_words, pool)) - {(), *(pair.command for pair in pairs)})
    known = {*grammar.primitives, *grammar.by_modifier}
    chosen = _with_new_words(known, commands, count)
    commands = [command for command in commands if known.issuperset(command)]
    rng.shuffle(commands)

    probes = list(map(Example, commands[:_FEW_PAIRS]))
    starts = _rule_rivals(Hypothesis.of(grammar, alphabet), examples, probes, rng)
    most = 2 * _MOST_RIVALS // len(starts)
    rivals = [rival for start in starts for rival in _priority_rivals(start, examples, most)]
    for first in range(0, len(commands), _CANDIDATES):
        if len(chosen) == count or len(rivals) == 1:
            break
        if telling := _most_telling(
            rivals, commands[first : first + _CANDIDATES], count - len(chosen)
        ):
            chosen += telling
            break
    return [" ".join(command) for command in chosen]
