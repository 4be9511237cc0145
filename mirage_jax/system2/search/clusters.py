"""Guesses word classes: two words are in one if either can stand for the other in some pair."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from mirage_jax.grammar.words import Words
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import Example

_Frame = tuple[Words, str]
"""A command with each word replaced by its cluster's name, and its output in terms of places."""


def _linked(example: Example, values: Mapping[str, str]) -> str:
    """An example's output, written so that it stays the same if a word is replaced by a like one.

    Each word's value becomes that word's position in the command, and any other action becomes
    the command's length: `cat ran -> RUN ( CAT )` gives the characters 1, 2, 0, 2. The result is
    empty if two of the words have one value.
    """
    own = [(values[word], i) for i, word in enumerate(example.command) if values.get(word)]
    output = example.target
    for value, i in sorted(own, key=lambda x: -len(x[0])):
        output = output.replace(value, chr(i))
    places = "".join(min(x, chr(len(example.command))) for x in output)
    return places if len(dict(own)) == len(own) else ""


def _merged(frames: set[_Frame], values: Mapping[str, str]) -> dict[str, str]:
    """Renames clusters so that two get one name if either fills the same gap of some frame."""
    names: dict[str, str] = {}

    def name(word: str) -> str:
        while word in names:
            word = names[word]
        return word

    seen: dict[object, str] = {}
    for words, output in frames:
        for i, word in enumerate(words):
            if word in values and chr(i) in output:
                other = seen.setdefault((words[:i], words[i + 1 :], output), word)
                if len(pair := sorted({name(word), name(other)})) == 2:
                    names[pair[1]] = pair[0]
    return {word: name(word) for word in names}


def _replaced(frames: Sequence[Words], word: str, span: Words) -> Iterator[Words]:
    for frame in frames:
        at = frame.index(word)
        yield (*frame[:at], *span, *frame[at + 1 :])


def _is_name(word: str, noun: str, phrases: Sequence[Words], frames: Sequence[Words]) -> bool:
    """Whether a word is used as `Emma` is: where a noun phrase is, and not always beside a noun."""
    own = [frame for frame in frames if word in frame][: tuning.SOURCES]
    for step in (-1, 1):
        neighbours = [(*frame, "")[frame.index(word) + step] for frame in own]
        if sum(x in (word, noun) for x in neighbours) >= tuning.NEARLY_ALL * len(own):
            return False
    return any(_stands_for(word, phrase, frames) for phrase in phrases)


def _stands_for(word: str, span: Words, frames: Sequence[Words]) -> bool:
    """Whether most of a word's shortest frames are also seen with a span in its place."""
    shortest = [frame for frame in frames if word in frame][: tuning.CANDIDATES // 2]
    hits = len(set(frames).intersection(_replaced(shortest, word, span)))
    return hits > tuning.CLOSE * len(shortest)


def _determiners(noun: str, side: int, frames: Sequence[Words]) -> list[str]:
    """The clusters of which one is always on this side of a noun, if each stands for another.

    A word that may be left out, as an adjective may, is passed over.
    """
    is_optional = functools.cache(lambda word: _stands_for(word, (), frames))
    found = collections.Counter[str]()
    for row in ((*frame[::side], "") for frame in frames[: tuning.WORKING_SET]):
        for at in (at for at, word in enumerate(row[:-1]) if word == noun):
            found[next(x for x in row[at + 1 :] if not (x and is_optional(x)))] += 1
    words = [x for x, _ in found.most_common()]
    is_alike = {"", noun}.isdisjoint(found) and all(
        any(_stands_for(x, (other,), frames) for other in words if other != x) for x in words[1:]
    )
    return words * is_alike


class Clusters(NamedTuple):
    """What `clusters` finds.

    Attributes:
      nouns: the words that are arguments: the cluster with the most words, and the names.
      others: the other clusters of words with values.
      determiners: the words of which one stands beside every noun.
      side: 1 if they follow their noun, and -1 if they come before it.
    """

    nouns: list[str]
    others: list[list[str]]
    determiners: list[str]
    side: int


def clusters(examples: Sequence[Example], values: Mapping[str, str]) -> Clusters:
    """Groups the words that have `values`, and finds the nouns and determiners among them."""
    short = (x for x in examples if 1 < len(x.command) <= tuning.LONGEST_SOURCE)
    frames = {(x.command, _linked(x, values)) for x in short}
    members = {word: [word] for word in values}
    while names := _merged(frames, values):
        for old, new in names.items():
            members[new] += members.pop(old)
        frames = {(tuple([names.get(x, x) for x in words]), output) for words, output in frames}
    commands = sorted({words for words, _ in frames}, key=lambda words: (len(words), words))
    noun = max(members, key=lambda name: len(members[name]), default="")
    counts = collections.Counter(word for words in commands for word in words)
    found = [name for name in members if counts[name] and members[name][1:]]
    beside = {side: _determiners(noun, side, commands) for side in (-1, 1)}
    phrases = [(noun,), *((noun, x)[::side] for side in beside for x in beside[side])]
    nominal = [name for name in found if name == noun or _is_name(name, noun, phrases, commands)]
    arguments = [word for name in nominal for word in sorted(members[name])]
    others = [sorted(members[name]) for name in found if name not in nominal]
    for side, own in beside.items():
        marks = [x for name in own for x in members.get(name, [name])]
        if marks[1:] and len(members[noun]) >= tuning.CANDIDATES // 2:
            return Clusters(arguments, others, marks, side)
    return Clusters(arguments, others, [], 1)
