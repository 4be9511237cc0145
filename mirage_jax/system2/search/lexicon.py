"""Guesses the values of words from the actions that come with them.

Where no primitive stands alone, these guesses are the first spans that a search can run. A wrong
one does little harm, since a keyword of the same spelling hides it.
"""

import collections
import itertools
import statistics
import sys
import unicodedata
from collections.abc import Mapping, Sequence

import numpy as np

from mirage_jax.system2.effort import Effort
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import Alphabet, Example

Uses = Mapping[str, Sequence[Example]]
"""A few examples of each word, shortest first."""

_ROUNDS = 20
_CHARACTERS = sys.maxunicode + 1
_DEPTH_CHANGE = {"Ps": 1, "Pe": -1}  # Unicode's classes of opening and closing brackets.


def links(
    examples: Sequence[Example], alphabet: Alphabet, effort: Effort
) -> dict[str, dict[str, float]]:
    """For each word, how often it is the cause of each action.

    This is the noisy-or model, fitted by expectation maximization: each word of a command may bring
    each action, and so may the command itself. Commands of one word and longer ones are two
    such causes.

    Shapes: E counts the actions of all examples, C the causes that each of them may have, and P the
    distinct pairs of a cause and an action.
    """
    causes = [[*dict.fromkeys(x.command), len(x.command) > 1] for x in examples]
    effects = [list(map(ord, dict.fromkeys(x.target))) for x in examples]
    effort.count(sum(len(x) * len(y.target) for x, y in zip(causes, examples, strict=True)) / 16)
    counts = collections.Counter(itertools.chain(*causes))
    numbers = {word: i for i, word in enumerate(counts)}
    tables = (
        np.add.outer(np.array(actions, int), [numbers[word] * _CHARACTERS for word in words])
        for words, actions in zip(causes, effects, strict=True)
    )
    keys_C = np.concatenate([np.zeros(0, int), *(table.ravel() for table in tables)])
    keys_P, pair_C, together_P = np.unique(keys_C, return_inverse=True, return_counts=True)
    sizes_E = np.repeat([*map(len, causes)], [*map(len, effects)]).astype(int)
    effect_C = np.repeat(np.arange(len(sizes_E)), sizes_E)
    words = list(counts)
    pairs = [(words[key // _CHARACTERS], chr(key % _CHARACTERS)) for key in keys_P.tolist()]
    uses_P = np.array([counts[word] for word, _ in pairs])
    is_copy_P = np.array([alphabet.actions[action] == word for word, action in pairs])
    caused_P = together_P * np.where(is_copy_P, 1, 0.1)
    for _ in range(_ROUNDS):
        # Half a use without the action keeps a rare word from claiming what others explain.
        chance_P = caused_P / (uses_P + 0.5) + 1e-9
        explained_E = -np.expm1(np.bincount(effect_C, np.log1p(-chance_P)[pair_C]))
        caused_P = chance_P * np.bincount(pair_C, np.repeat(1 / explained_E, sizes_E))
    found: dict[str, dict[str, float]] = collections.defaultdict(dict)
    for (word, action), share in zip(pairs, (caused_P / uses_P).tolist(), strict=True):
        if isinstance(word, str):
            found[word][action] = share
    return found


def depth_change(action: str) -> int:
    """1 for an opening bracket, -1 for a closing one, and 0 for any other action."""
    return _DEPTH_CHANGE.get(unicodedata.category(action), 0) if len(action) == 1 else 0


def _balanced(run: str, at: int, alphabet: Alphabet) -> str:
    """Trims a run of actions around the one `at` a position, until its brackets pair up."""
    changes = list(map(depth_change, alphabet.decode(run)))
    best = run[at]
    for start in (i for i in range(at + 1) if not changes[i]):
        depths = itertools.takewhile((0).__le__, itertools.accumulate(changes[start:]))
        stop = max(i for i, depth in enumerate(depths, start + 1) if not depth)
        best = max(best, run[start:stop] * (stop > at), key=len)
    return best


def _extended(
    action: str, targets: Sequence[str], allowed: set[str], alphabet: Alphabet, is_cut: bool = False
) -> str:
    """Grows one action into a word's whole value, as `LEFT` into `TURN LEFT`.

    It adds `allowed` actions at either end while the first target and nearly all others contain the
    result. With `is_cut`, which allows for slices, any half of the targets is enough.
    """
    run, at = action, 0
    for leftward in (False, True):
        while options := [x + run if leftward else run + x for x in sorted(allowed)]:
            hits, longer = max((sum(x in target for target in targets), x) for x in options)
            is_usual = hits >= (tuning.CLOSE if is_cut else tuning.NEARLY_ALL) * len(targets)
            if not is_usual or not (is_cut or longer in targets[0]):
                break
            run, at = longer, at + leftward
    return _balanced(run, at, alphabet)


def _has_twin(word: str, uses: Uses) -> bool:
    """Whether a word always comes with another, as `pick` with `up`, so that neither is a cause."""
    own = uses[word]
    return bool(own[2:]) and any(x != word and uses[x] == own for x in own[0].command)


class Lexicon:
    """The guesses for some examples.

    Attributes:
      narrow: each word's rarest action, with the neighbours that come with few other words.
      wide: the same with all the neighbours that always come with it.
      uncut: the same with the rare neighbours that often come with it, for values that slices cut.
      sure: the words that nearly always bring their action.
      citations: the words that have a dictionary entry, by the actions around them. An entry, as in
        `ball -> LAMBDA a . ball ( a )`, shows a word's class but not what it gives in a command.
    """

    def __init__(self, uses: Uses, alphabet: Alphabet, effort: Effort) -> None:
        examples = list(dict.fromkeys(itertools.chain(*uses.values())))
        linked = links(examples, alphabet, effort)
        counts = collections.Counter(action for x in examples for action in set(x.target))
        strongest = {word: max(linked[word].values(), default=0) for word in uses}
        top = max((x for word, x in strongest.items() if uses[word][2:]), default=1)
        top = max(top, tuning.CLOSE / 2)  # Wrong labels lower every share, but not without end.
        self.narrow: dict[str, str] = {}
        self.wide: dict[str, str] = {}
        self.uncut: dict[str, str] = {}
        self.sure = {word for word in uses if strongest[word] >= tuning.NEARLY_ALL * top}
        for word, own in linked.items():
            effort.count(len(uses[word]))
            least = tuning.LINKED * max(top / 2, strongest[word])
            owned = [action for action, share in own.items() if share >= least]
            is_copied = own.get(alphabet.get(word, ""), 0) >= least / 2
            if is_copied or (word.isdecimal() and not (word in self.sure and uses[word][2:])):
                core = alphabet[word]
            elif strongest[word] >= tuning.LINKED * top and owned and not _has_twin(word, uses):
                core = min(owned, key=counts.__getitem__)
            else:
                continue
            targets = [x.target for x in uses[word] if core in x.target]
            near = set(targets[0]) if targets[2:] else set(owned) if targets else set()
            rare = {x for x in near if counts[x] <= 2 * counts[core] and x in owned}
            self.narrow[word] = _extended(core, targets, rare - {core}, alphabet)
            self.wide[word] = _extended(core, targets, near, alphabet) if targets[2:] else core
            self.uncut[word] = _extended(core, targets, rare, alphabet, is_cut=True)
        self.citations = self._citations(uses)
        cited = set(itertools.chain(*self.citations.values()))
        for word, (first, *_) in uses.items():
            is_alone = len(first.command) == 1 and word not in cited
            if is_alone and (word not in self.sure or self.narrow.get(word, "") in first.target):
                self.narrow[word] = self.wide[word] = self.uncut[word] = first.target
                self.sure.add(word)
        self._copy_rare_words(uses, alphabet)
        self.plain = self.sure & self.narrow.keys()
        self.sure |= {word for word, value in self.narrow.items() if value == alphabet.get(word)}
        self.sure_values = {word: x for word, x in self.narrow.items() if word in self.sure}

    def _citations(self, uses: Uses) -> dict[tuple[str, ...], list[str]]:
        frames = collections.defaultdict(list)
        for word, (first, *_) in uses.items():
            if len(first.command) == 1 and self.narrow.get(word, first.target) != first.target:
                frames[(*first.target.split(self.narrow[word]),)].append(word)

        def is_citation(frame: tuple[str, ...], words: list[str]) -> bool:
            others = [uses[word][0].target in x.target for word in words for x in uses[word][1:]]
            return len(words) > 2 and len(frame) > 1 and bool(others) and not any(others)

        return {frame: words for frame, words in frames.items() if is_citation(frame, words)}

    def _copy_rare_words(self, uses: Uses, alphabet: Alphabet) -> None:
        """Where most words are copied, guesses the same for a rare word that no output shows."""
        copied = [word for word, x in self.narrow.items() if x == alphabet.get(word)]
        if len(copied) >= tuning.OPEN_VOCABULARY and 2 * len(copied) > len(uses):
            usual = statistics.median(len(uses[word]) for word in copied)
            for word in uses:
                if word not in self.narrow and len(uses[word]) < min(2 * usual, tuning.USES):
                    self.narrow[word] = alphabet[word]
                if self.narrow.get(word, "") == alphabet.get(word):
                    self.wide[word] = alphabet[word]
