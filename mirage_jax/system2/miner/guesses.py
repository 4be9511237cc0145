"""Guesses the values of words from the actions that come with them.

Where no primitive stands alone, these guesses are the first spans that the search can run. A wrong
one does little harm, since it gives way to any rule for its word.
"""

import collections
import itertools
import statistics
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.miner.clues import Clues, spread
from mirage_jax.system2.tuning import ASSUMPTIONS

_PER_WORD = 60
_OTHERS = 300
_LONGEST = 16
_SHORTEST = 8
_DEPTH_CHANGE = {"Ps": 1, "Pe": -1}  # Unicode's classes of opening and closing brackets.


class _Link(NamedTuple):
    """An action, and how much more often it comes with a word than without it."""

    score: float
    action: str


def _sample(uses: Sequence[Example]) -> Sequence[Example]:
    return [*uses[:_SHORTEST], *spread(uses[_SHORTEST:], _PER_WORD)]


def _best_link(word: str, uses: Sequence[Example], others: Sequence[Example], own: str) -> _Link:
    """The action that best goes with a word. The word itself wins if it is often copied."""

    def link(action: str) -> _Link:
        elsewhere = [e for e in others if action in e.target and word not in e.command]
        base_rate = len(elsewhere) / max(1, without)
        return _Link(counts[action] / len(uses) - base_rate, action)

    counts = collections.Counter(action for e in uses for action in dict.fromkeys(e.target))
    without = sum(word not in e.command for e in others)
    if counts[own] and (copied := link(own)).score >= ASSUMPTIONS.copied:
        return copied._replace(score=1.0)
    if len(uses) < ASSUMPTIONS.fewest_uses or without < ASSUMPTIONS.rare * len(others):
        return _Link(0.0, "")
    common = (x for x, count in counts.items() if count >= ASSUMPTIONS.least_score * len(uses))
    return max(map(link, common), default=_Link(0.0, ""))


def _extended(action: str, uses: Sequence[Example], share: float, alphabet: Alphabet) -> str:
    """The longest run of actions around one that goes with it, short of any unpaired bracket."""
    targets = [example.target for example in uses if action in example.target]
    if len(targets) < ASSUMPTIONS.fewest_to_extend:
        return action
    run, at = action, 0
    for leftward in (False, True):
        while len(run) < _LONGEST:
            options = {x + run if leftward else run + x for x in set(targets[0] + targets[-1])}
            hits, longer = max((sum(x in t for t in targets), x) for x in options)
            among_short = statistics.fmean(longer in t for t in targets[:_SHORTEST])
            needed = share / 2 if len(set(longer)) == 1 and share < 1 else share
            if among_short < share or hits < needed * len(targets):
                break
            run, at = longer, at + leftward
    return _balanced(run, at, alphabet)


def _balanced(run: str, at: int, alphabet: Alphabet) -> str:
    """The longest part around a place whose brackets pair up, and do not enclose the whole."""
    changes = [
        _DEPTH_CHANGE.get(unicodedata.category(action), 0) if len(action) == 1 else 0
        for action in alphabet.decode(run)
    ]
    best = run[at]
    for start in (i for i in range(at + 1) if not changes[i]):
        depth = 0
        for stop in range(start, len(run)):
            if (depth := depth + changes[stop]) < 0:
                break
            if not depth and stop >= at:
                best = max(best, run[start : stop + 1], key=len)
    return best


def _neighbours(word: str, example: Example) -> list[tuple[str | None, str | None]]:
    """The words before and after each use of a word."""
    padded = (None, *example.command, None)
    return [(padded[i], padded[i + 2]) for i, x in enumerate(example.command) if x == word]


def _free_uses(samples: dict[str, Sequence[Example]]) -> dict[str, Sequence[Example]]:
    """Leaves out the uses in which a word only serves a neighbour that never occurs without it."""
    served = collections.defaultdict(set)
    for word, uses in samples.items():
        if len(uses) >= ASSUMPTIONS.fewest_to_extend:
            around = [sides for example in uses for sides in _neighbours(word, example)]
            for side, seen in enumerate(map(set, zip(*around, strict=True))):
                if len(seen) == 1:
                    served[seen.pop()].add((1 - side, word))

    def is_free(word: str, example: Example) -> bool:
        return all(served[word].isdisjoint(enumerate(x)) for x in _neighbours(word, example))

    free = {w: [e for e in x if is_free(w, e)] if w in served else x for w, x in samples.items()}
    return {word: uses for word, uses in free.items() if uses}


def guess_values(examples: Sequence[Example], clues: Clues, share: float) -> dict[str, str]:
    """A value for each word that seems to be a primitive.

    A value has several actions if `share` of the word's examples with one of them have them all.
    For a repeated action, half as many of the long examples will do, since slices cut values there.
    """
    alphabet, others = clues.alphabet, spread(examples, _OTHERS)
    samples = _free_uses({word: _sample(uses) for word, uses in clues.uses.items()})
    links = {
        word: _best_link(word, uses, others, alphabet.get(word, ""))
        for word, uses in samples.items()
    }
    best: dict[str, float] = collections.defaultdict(float)
    for score, action in links.values():
        best[action] = max(best[action], score)
    # Words that only occur together are more likely the keywords of one pattern.
    companions = collections.Counter((links[w].action, *uses) for w, uses in samples.items())

    scale = min(1, max(best.values(), default=0) / ASSUMPTIONS.faint)
    least, margin = scale * ASSUMPTIONS.least_score, scale * ASSUMPTIONS.rival_margin

    values = {}
    for word, (score, action) in links.items():
        uses = samples[word]
        alone = uses[0].target if len(uses[0].command) == 1 else None
        likely = score > 0 and score >= max(least, best[action] - margin)
        if alone is not None and (action in alone or not likely):
            values[word] = alone
        elif likely and companions[action, *uses] == 1:
            # Among names, or among many words, some would reach a lower share by chance.
            is_strict = action == alphabet.get(word) or len(samples) > ASSUMPTIONS.many_words
            values[word] = _extended(action, uses, 1 if is_strict else share, alphabet)
    own = {word: action for word, (_, action) in links.items() if action == alphabet.get(word)}
    copied = copied_words(values, alphabet)
    if len(copied) >= ASSUMPTIONS.open_vocabulary:
        if 2 * len(copied) > len(own):  # Then the few names with longer values have them by chance.
            values |= {x: own[x] for x in own if x in values and len(samples[x][0].command) > 1}
        # A name may be dropped from every output that it could have been in. It is no keyword,
        # since it is as rare as the other names.
        usual = statistics.median(len(clues.uses[word]) for word in copied)
        most = min(2 * usual, ASSUMPTIONS.rare * len(examples))
        values |= {
            x: alphabet[x] for x in samples if len(clues.uses[x]) <= most and x not in values
        }
    return values


def plausible(examples: Sequence[Example], values: dict[str, str]) -> list[Example]:
    """The examples whose output has the guessed actions of their words, and of no other words."""
    guessed = set("".join(values.values()))

    def expected(example: Example) -> set[str]:
        return set("".join(values.get(word, "") for word in example.command))

    return [e for e in examples if guessed.intersection(e.target) == expected(e)]


def final_marks(clues: Clues) -> list[str]:
    """The common words that end a command wherever they occur, such as a full stop."""
    return [
        word
        for word, uses in clues.uses.items()
        if len(uses) >= ASSUMPTIONS.fewest_uses
        if all(0 < e.command.index(word) == len(e.command) - 1 for e in _sample(uses))
    ]


def free_standing(values: dict[str, str], clues: Clues) -> dict[str, str]:
    """The values of the words that start and end commands, as a keyword seldom does.

    If no word does both, it is enough to end one.
    """
    marks = final_marks(clues)

    def stands_at(word: str, end: int) -> bool:
        commands = ([x for x in e.command if x not in marks] for e in clues.uses[word])
        is_rare = len(clues.uses[word]) < ASSUMPTIONS.fewest_to_extend
        return is_rare or word in marks or any(command[end] == word for command in commands)

    last = {word: value for word, value in values.items() if stands_at(word, -1)}
    both = {word: value for word, value in last.items() if stands_at(word, 0)}
    return copied_words(values, clues.alphabet) | (both or last)


def concatenates(examples: Sequence[Example], values: dict[str, str]) -> bool:
    """Whether many commands have two words side by side whose values are so in the output."""

    def shows_it(example: Example) -> bool:
        neighbours = itertools.pairwise(map(values.get, example.command))
        return any(a and b and a + b in example.target for a, b in neighbours)

    return statistics.fmean(map(shows_it, spread(examples, _OTHERS))) >= ASSUMPTIONS.concatenating


def copied_words(values: dict[str, str], alphabet: Alphabet) -> dict[str, str]:
    """Those of some words' values that are the word itself."""
    return {word: value for word, value in values.items() if alphabet.get(word) == value}
