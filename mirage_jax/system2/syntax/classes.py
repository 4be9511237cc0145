"""Groups the words that have like neighbours, by the exchange algorithm for class bigrams.

Shapes: W counts the words and C the classes. In both, number 0 is the edge of a command.
"""

import collections
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from mirage_jax.grammar.words import Words

_MOST_CLASSES = 48
_ROUNDS = 3
_BITS_PER_CELL = 4  # What it takes to state how often two classes meet.
_BITS_PER_USE = 0.1  # Words may differ by this much, since nobody draws them quite evenly.
_SURPRISING = 20  # Words that never meet, where chance would bring them together this often.


def _x_log_x(counts: np.ndarray) -> np.ndarray:
    return counts * np.log2(np.maximum(counts, 1))


def _exchanged(bigrams_WW: np.ndarray, class_W: np.ndarray) -> np.ndarray:
    """Moves each word to the class under which its neighbours are likeliest."""
    member_WC = np.eye(class_W.max() + 1)[class_W]
    after_WC, before_WC = bigrams_WW @ member_WC, bigrams_WW.T @ member_WC
    table_CC = member_WC.T @ after_WC + 0.01
    score_WC = after_WC @ np.log(table_CC / table_CC.sum(1, keepdims=True)).T
    score_WC += before_WC @ np.log(table_CC / table_CC.sum(0)) + np.log(member_WC.sum(0))
    return np.unique([0, *(1 + score_WC[1:, 1:].argmax(1))], return_inverse=True)[1]


def _merge_losses(table_CC: np.ndarray) -> np.ndarray:
    """For each two classes, the bits that are lost if their rows of a table become one."""

    def bits(rows: np.ndarray) -> np.ndarray:
        return _x_log_x(rows.sum(-1)) - _x_log_x(rows).sum(-1)

    own_C = bits(table_CC)
    return bits(table_CC[:, None] + table_CC) - own_C[:, None] - own_C


def _merged(bigrams_WW: np.ndarray, class_W: np.ndarray) -> np.ndarray:
    """Merges the two most alike classes, for as long as that saves more bits than it loses."""
    member_WC = np.eye(class_W.max() + 1)[class_W]
    table_CC = member_WC.T @ bigrams_WW @ member_WC
    while len(table_CC) > 2:
        cells_C = (table_CC > 0).sum(0) + (table_CC > 0).sum(1)
        saved_C = _BITS_PER_CELL * cells_C + _BITS_PER_USE * table_CC.sum(1)
        lost_CC = _merge_losses(table_CC) + _merge_losses(table_CC.T)
        ratio_CC = lost_CC / np.minimum.outer(saved_C, saved_C)
        ratio_CC[0] = ratio_CC[np.tril_indices(len(table_CC))] = np.inf
        if ratio_CC.min() > 1:
            break
        kept, gone = divmod(int(ratio_CC.argmin()), len(table_CC))
        new_C = np.arange(len(table_CC)) - (np.arange(len(table_CC)) > gone)
        new_C[gone] = kept
        member_CC = np.eye(len(table_CC) - 1)[new_C]
        class_W, table_CC = new_C[class_W], member_CC.T @ table_CC @ member_CC
    return class_W


def _split(words: list[str], having: Mapping[str, set[int]], total: int) -> list[list[str]]:
    """Sets apart the words of which a command has only one, while it may have several others.

    A verb and a preposition both stand between two nouns, but a sentence has one verb.
    """

    def group(first: str) -> tuple[float, list[str]]:
        """Words that never meet, and how often they would by chance."""
        chosen, commands = [], set[int]()
        for word in dict.fromkeys([first, *unrepeated]):
            if commands.isdisjoint(having[word]):
                chosen.append(word)
                commands |= having[word]
        return (len(commands) ** 2 - sum(len(having[x]) ** 2 for x in chosen)) / (2 * total), chosen

    unrepeated = [word for word in words if word in having]
    expected, single = max(map(group, unrepeated[:_MOST_CLASSES]), default=(0, []))
    others = [word for word in words if word not in single]
    return [single, others] if others and expected >= _SURPRISING else [words]


def find_classes(commands: Sequence[Words], most_words: int = 2000) -> list[list[str]]:
    """The classes of the commonest words, each with its commonest word first.

    >>> frames = ["{} twice", "{} thrice", "{} and walk", "look and {}"]
    >>> find_classes([x.format(y).split() for x in frames for y in ("walk", "look")] * 5)
    [['look', 'walk'], ['and'], ['thrice', 'twice']]
    """
    counts = collections.Counter(itertools.chain(*commands))
    words = sorted(counts, key=lambda word: (-counts[word], word))
    numbers = {word: min(i, most_words) for i, word in enumerate(words, 1)}  # The rest share one.
    text = np.array([0, *(n for x in commands for n in (*map(numbers.__getitem__, x), 0))])
    bigrams_WW = np.zeros((text.max() + 1,) * 2)
    np.add.at(bigrams_WW, (text[:-1], text[1:]), 1)
    class_W = np.minimum(np.arange(len(bigrams_WW)), _MOST_CLASSES)
    for _ in range(_ROUNDS):
        class_W = _merged(bigrams_WW, _exchanged(bigrams_WW, _exchanged(bigrams_WW, class_W)))
    members = collections.defaultdict(list)
    for word in words:
        members[class_W[numbers[word]]].append(word)
    having = collections.defaultdict(set)
    for i, command in enumerate(commands):
        for word in command:
            having[word].add(i)
    unrepeated = {word: own for word, own in having.items() if len(own) == counts[word]}
    return [x for own in members.values() for x in _split(own, unrepeated, len(commands))]
