"""Cuts actions into the pieces that glue may have joined.

An action is cut at punctuation and after a number, as in `size|=|44|M`. A run of letters is cut
where a word of the command stands in it, or a word's value: an ending, say, that comes with that
word and seldom without it. A needless cut does little harm, since the pieces are glued together
again. What matters is that a piece is cut in the same way wherever it stands.
"""

import collections
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar.glue import Glue
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings, Words
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.verdict.held_out import chance_of_at_least

SPACE = " "
Pieces = tuple[str, ...]
"""An output, with `SPACE` between its actions: `f(a, b)` is `f`, `(`, `a`, `,`, ` `, `b`, `)`."""

Item = TypeVar("Item")

_PUNCTUATION = Settings(split="punctuation")
_USUAL = 0.75  # A word's value is in this share of its outputs, which allows for wrong labels.
_BY_LUCK = 1e-3  # It is small because each word has many beginnings and endings to try.
_AFFIX_LENGTHS = range(2, 25)  # A single letter is too often there by luck.


@functools.lru_cache(maxsize=2**12)
def at_marks(action: str) -> Words:
    """Cuts an action at punctuation and after a number. Before one, it may be a name, as `A1` is.

    >>> at_marks("A1+44M")
    ('A1', '+', '44', 'M')
    """
    return tuple(x for run in _PUNCTUATION.part((action,)) for x in re.findall(r"\D*\d+|\D+", run))


def spaced(groups: Iterable[Iterable[Item]]) -> list[Item | str]:
    """The items of all groups, with `SPACE` between two groups."""
    items: list[Item | str] = []
    for group in groups:
        items.append(SPACE)
        items += group
    return items[1:]


def glued(items: Iterable[Part]) -> Template:
    """The template in which the items are glued together, except where `SPACE` parts them.

    >>> glued(["f", "(", 0, ",", SPACE, 1, ")"]).text
    'f($1, $2)'
    """
    parts: list[Part] = []
    for is_space, group in itertools.groupby(items, key=lambda item: item == SPACE):
        own = [] if is_space else list(group)
        if own[1:]:
            texts = Template(own).literals
            own = ["".join(texts) if len(texts) == len(own) else Glue(*own)]  # type: ignore[arg-type]
        parts += own
    return Template(parts)


def of_template(template: Iterable[Part], kept: Iterable[str] = ()) -> Template:
    """A template over pieces, without its glue. A literal action that is `kept` is not cut."""
    items = (x for part in template for x in (part.pieces if isinstance(part, Glue) else [part]))
    return Template(
        piece for x in items for piece in (at_marks(x) if type(x) is str and x not in kept else [x])
    )


class _Letters(str):
    """A run of letters that may still hold several pieces."""

    __slots__ = ()


class _Output:
    """The pieces of one pair's output, while they are being cut.

    A *value* is text to be cut out. A space before or after it ties it to that end of a run, so
    `"ler "` is an ending.

    Attributes:
      words: the words of the command.
      pieces: the pieces so far.
      runs: the distinct runs of letters that may be cut further, with a space on either side.
    """

    def __init__(self, pair: Pair, keeps_words: bool) -> None:
        self.words = {*_PUNCTUATION.part(pair.command)}
        self.words.update(pair.command if keeps_words else ())
        mixed = sorted((x for x in map(at_marks, self.words) if x[1:]), key=len, reverse=True)
        self._set(spaced(self._cut(action, mixed) for action in pair.actions))

    def _set(self, pieces: Iterable[str]) -> None:
        self.pieces = list(pieces)
        self.runs = f" {' '.join(sorted({x for x in self.pieces if type(x) is _Letters}))} "

    def _cut(self, action: str, mixed: Sequence[Words]) -> Iterator[str]:
        """The first cuts. They spare the command's `mixed` words, such as `3rd` and `/var/log`."""
        parts, at = at_marks(action), 0
        while at < len(parts):
            own = next((x for x in mixed if parts[at : at + len(x)] == x), parts[at : at + 1])
            piece, at = "".join(own), at + len(own)
            is_open = piece[1:] and not piece.isdecimal() and piece not in self.words
            yield _Letters(piece) if is_open else piece

    def take(self, value: str) -> bool:
        """Cuts a value out of the runs, and says whether it was there."""

        def cut(piece: str) -> Iterator[str]:
            if not isinstance(piece, _Letters):
                yield piece
                return
            for at, rest in enumerate(f" {piece} ".split(value)):
                yield from filter(None, [value.strip() * bool(at), _Letters(rest.strip())])

        if is_there := value in self.runs:
            self._set(x for piece in self.pieces for x in cut(piece))
        return is_there

    def replace(self, cuts: Mapping[str, Sequence[str]]) -> None:
        """Cuts pieces as a table says, unless they are words of the command."""
        own = ([x] if x in self.words else cuts.get(x, [x]) for x in self.pieces)
        self._set(itertools.chain.from_iterable(own))

    @property
    def actions(self) -> list[Words]:
        """The pieces of each action."""
        groups = itertools.groupby(map(str, self.pieces), key=SPACE.__eq__)
        return [tuple(own) for is_space, own in groups if not is_space]

    @property
    def inside_runs(self) -> set[str]:
        """The pieces that were cut out of a longer run, apart from words of the command."""
        neighbours = (x for x in itertools.pairwise(self.pieces) if not at_marks("".join(x))[1:])
        return {x for two in neighbours if SPACE not in two for x in two} - self.words


class _Cutter:
    """Cuts the runs of letters in some outputs."""

    def __init__(self, outputs: Sequence[_Output]) -> None:
        self._outputs, self._sample = outputs, spread(outputs, 4 * tuning.USES)
        self._uses = collections.defaultdict(list)
        for output in outputs:
            for word in sorted(output.words):
                self._uses[word].append(output)
        self._is_copied = functools.cache(self._is_in_own_outputs)

    def _with_and_without(self, word: str) -> tuple[Sequence[_Output], Sequence[_Output]]:
        others = [output for output in self._sample if word not in output.words]
        return spread(self._uses[word], tuning.USES), spread(others, tuning.USES)

    def _is_in_own_outputs(self, word: str) -> bool:
        """Whether a word is far more often in an output if it is in the command."""
        own, others = (
            sum(word in "".join(x.pieces) for x in outputs) / len(outputs) if outputs else 1
            for outputs in self._with_and_without(word)
        )
        return own - others > tuning.CLOSE

    def take_words(self) -> None:
        """Cuts words of the command out of the runs that usually come with them.

        A common run stays whole if no other has any of its pieces, as `next_to` may.
        """
        having = collections.defaultdict(list)
        for output in self._outputs:
            for run in output.runs.split():
                having[run].append(output)
        cuts = {}
        for run, own in having.items():
            counts = collections.Counter(x for output in own for x in output.words if x in run)
            cut = _Output(Pair((), (run,)), keeps_words=False)
            for word in sorted(counts, key=lambda word: (-len(word), word)):
                if counts[word] > tuning.CLOSE * len(own) and self._is_copied(word):
                    cut.take(word)
            cuts[run] = cut.pieces
        shared = collections.Counter(itertools.chain(*map(set, cuts.values())))
        for run, parts in cuts.items():
            is_fixed = len(having[run]) >= tuning.SETTLED and all(shared[x] == 1 for x in parts)
            for output in having[run] if parts[1:] and not is_fixed else ():
                output.replace({run: parts})

    def _value(self, word: str) -> tuple[float, str] | None:
        """The beginning or ending that is most surely a word's, with the chance that it is luck."""
        own, others = self._with_and_without(word)
        counts = collections.Counter(itertools.chain(*(_affixes(output.runs) for output in own)))
        usual = [value for value, count in counts.items() if count >= _USUAL * len(own)]

        def luck(value: str) -> float:
            rate = (1 + sum(value in output.runs for output in others)) / (2 + len(others))
            return chance_of_at_least(counts[value], len(own), rate)

        best = min(((luck(x), -len(x), x) for x in usual if others), default=None)
        return (best[0], best[2]) if best and best[0] < _BY_LUCK else None

    def take_values(self) -> None:
        """Peels a value off the runs for each word that has one, the surest first."""
        left = {word for word, own in self._uses.items() if own[1:] and word not in own[0].pieces}
        while found := sorted((x, word) for word in left if (x := self._value(word))):
            for _, word in found:
                left.remove(word)
                if value := self._value(word):  # The values before it may have changed it.
                    for output in self._uses[word]:
                        output.take(value[1])

    def split_compounds(self) -> None:
        """Cuts a piece that is made of others, as `lerde` is beside `ler` and `de`.

        One of the two may be new, if it also stands beside another known piece.
        """
        while True:
            known = set().union(*(output.inside_runs for output in self._outputs))
            halves = [(x[:i], x[i:]) for x in known for i in range(1, min(len(x), tuning.USES))]
            halves = [two for two in halves if not known.isdisjoint(two)]
            counts = collections.Counter(itertools.chain(*halves))
            halves = [two for two in halves if all(x in known or counts[x] > 1 for x in two)]
            halves.sort(key=lambda two: (known.issuperset(two), min(map(len, two)), two))
            if not (cuts := {"".join(two): two for two in halves}):
                return
            for output in self._outputs:
                output.replace(cuts)


def _needlessly_cut(outputs: Sequence[_Output], glued_texts: set[str]) -> set[Words]:
    """The actions that are better left whole, such as `-name` beside `-size` and `+20`.

    Actions with the same punctuation are treated alike. They are cut if at least half of them have
    a number, a word of the command, a word of another action, or text that a given rule glues.
    """
    actions, copied = set[Words](), set(glued_texts)
    for output in outputs:
        actions.update(output.actions)
        copied.update(filter(_is_wordlike, output.words.intersection(output.pieces)))
    counts = collections.Counter(x for action in actions for x in set(action) if _is_wordlike(x))
    alike = collections.defaultdict(list)
    for action in actions:
        alike[tuple(x.isdecimal() if _is_wordlike(x) else x for x in action)].append(action)

    def varies(action: Words) -> bool:
        return any(x in copied or x.isdecimal() or counts[x] > 1 for x in action)

    return {x for own in alike.values() if 2 * sum(map(varies, own)) < len(own) for x in own}


def _is_wordlike(piece: str) -> bool:
    return any(map(str.isalnum, piece))


@functools.lru_cache(maxsize=2**10)
def _affixes(runs: str) -> set[str]:
    """The beginnings and the endings of some runs, as values."""
    found = set()
    for run in runs.split():
        found.add(f" {run} ")
        for length in _AFFIX_LENGTHS[: len(run) - 1]:
            found.update((f" {run[:length]}", f"{run[-length:]} "))
    return found


def _given_values(start: Grammar) -> dict[str, set[str]]:
    """The pieces that a grammar's rules give for each of their words."""
    rules = [(tuple(phrase.split()), actions) for phrase, actions in start.primitives.items()]
    values: dict[str, set[str]] = collections.defaultdict(set)
    for pattern, template in [*rules, *((x.pattern, x.template) for x in start.schemas)]:
        for word in _PUNCTUATION.part(tuple(x for x in pattern if isinstance(x, str))):
            values[word.casefold()].update(of_template(template).literals)
    return values


def cut(pairs: Sequence[Pair], start: Grammar, keeps_words: bool) -> list[Pieces]:
    """The pieces of each pair's output.

    Args:
      pairs: distinct pairs.
      start: a grammar that is given. Its actions are known to be values of its words.
      keeps_words: whether a word of the command is one piece even if it has punctuation.

    >>> pairs = [Pair("cat PL", "cats"), Pair("dog PL", "dogs"), Pair("of dog", "f(dog)")]
    >>> cut(pairs, Grammar({}), keeps_words=True)
    [('cat', 's'), ('dog', 's'), ('f', '(', 'dog', ')')]
    """
    outputs, values = [_Output(pair, keeps_words) for pair in pairs], _given_values(start)
    given = [{x for word in y.words for x in values.get(word.casefold(), ())} for y in outputs]
    for output, own in zip(outputs, given, strict=True):
        for value in own.intersection(output.runs.split()):
            output.take(f" {value} ")
    cutter = _Cutter(outputs)
    cutter.take_words()
    for output, own in zip(outputs, given, strict=True):
        while taken := next((x for x in _longest_first(own) if _peeled(output, x)), None):
            own.remove(taken)
    cutter.take_values()
    if not values:  # The given rules would no longer match what is cut further.
        cutter.split_compounds()
    glues = (x for schema in start.schemas for x in schema.template if isinstance(x, Glue))
    whole = _needlessly_cut(outputs, set(of_template(glues).literals))
    return [tuple(spaced(["".join(x)] if x in whole else x for x in y.actions)) for y in outputs]


def _longest_first(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=lambda text: (-len(text), text))


def _peeled(output: _Output, value: str) -> bool:
    return output.take(f"{value} ") or output.take(f" {value}")
