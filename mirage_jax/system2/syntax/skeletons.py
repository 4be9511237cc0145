"""Guesses the patterns of a grammar, and their priorities, before any template is known."""

import collections
import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mirage_jax.grammar.rules import ARGUMENT, JOIN_PATTERN, ClassWord, Pattern, Phrase
from mirage_jax.grammar.words import Words
from mirage_jax.system2.syntax.brackets import Bracket
from mirage_jax.system2.syntax.roles import EDGE, Fines, Role, find_roles

_FINES = Fines(join=1, gap=30, atom=2), Fines(join=3, gap=1, atom=2)
"""One choice for languages in which arguments stand side by side, and one for those without."""

_MOST_UNDECIDED = 5  # Of so many classes, every subset is tried as the atoms.
_SMALLEST_CLASS = 3  # Fewer keywords are better off with a rule each.
_LARGEST_SPELLED_OUT = 12  # More keywords never have a rule each.


class Skeleton(NamedTuple):
    """A grammar without its templates.

    Attributes:
      atoms: the words that take no argument.
      classes: the keyword classes.
      priorities: a guess for each pattern, the commonest pattern first.
    """

    atoms: list[str]
    classes: dict[str, list[str]]
    priorities: dict[Pattern, int]


class _Keyword(NamedTuple):
    phrase: Phrase
    before: bool
    after: bool


def _priority(pattern: Pattern, most: int, is_outermost: bool) -> int:
    """A prefix or a postfix binds tightly, unless it only ever stands at an end of the command.

    An infix binds the more tightly, the more often one command has it.
    """
    if pattern == JOIN_PATTERN:
        return 5
    if pattern[0] is pattern[-1]:
        return min(most, 3)
    return 0 if is_outermost else 4


class Commands:
    """Some commands, with what is known of their words.

    Args:
      commands: the commands, in which each phrase is one word.
      values: a guess at the output of each word that seems to have one.
      classes: the words, grouped by their neighbours.
      brackets: the openers with their closers.
    """

    def __init__(
        self,
        commands: Sequence[Words],
        values: Mapping[str, str],
        classes: Iterable[Sequence[str]],
        brackets: Collection[Bracket],
    ) -> None:
        self._commands, self._values, self._brackets = commands, values, brackets
        self._openers, self._closers = ({x[side] for x in brackets} for side in (0, 1))
        groups = collections.defaultdict(list)
        for number, words in enumerate(classes):
            for word in words:
                groups[number, word in self._openers, word in self._closers].append(word)
        self._members = {words[0]: words for words in groups.values()}
        names = {word: name for name, words in self._members.items() for word in words}
        shapes = {(EDGE, *map(names.__getitem__, x), EDGE) for x in commands}
        self._bigrams = collections.Counter(x for y in shapes for x in itertools.pairwise(y))
        self._firsts, self._lasts = ({x[end] for x in commands} for end in (0, -1))

    def _mostly(self, words: Collection[str]) -> list[str]:
        """The classes of which most words are among these, the largest first."""
        found = [
            x for x, own in self._members.items() if 2 * sum(y in words for y in own) > len(own)
        ]
        return sorted(found, key=lambda name: -len(self._members[name]))

    def _all_roles(self) -> Iterator[dict[str, Role]]:
        """The roles of the classes, for each choice of atoms among the classes that have values."""
        openers, closers = self._mostly(self._openers), self._mostly(self._closers)
        # A word that begins every command takes what follows, as an opener does.
        openers += self._mostly(self._firsts) if len(self._firsts) == 1 else []
        closers += self._mostly(self._lasts) if len(self._lasts) == 1 else []
        alone = {x[0] for x in self._commands if len(x) == 1}
        alone.update(filter(str.isdecimal, self._values))
        sure = [x for x in self._mostly(alone) if x not in openers + closers]
        undecided = [x for x in self._mostly(self._values) if x not in sure + openers + closers]
        for size in range(_MOST_UNDECIDED + 1):
            for chosen in itertools.combinations(undecided[:_MOST_UNDECIDED], size):
                for fines in _FINES:
                    yield find_roles(self._bigrams, [*sure, *chosen], fines, openers, closers)

    def _oddness(self, roles: Mapping[str, Role]) -> float:
        """How far some roles are from a plain language, in which just the atoms have values."""
        sides = {EDGE: Role(True, True), **roles}
        seams = collections.Counter[int]()
        for (first, second), count in self._bigrams.items():
            seams[sides[first].after + sides[second].before] += count
        joins, gaps = seams[0] / seams.total(), seams[2] / seams.total()
        valued = self._mostly(self._values)
        misfits = (own for x, own in self._members.items() if any(roles[x]) == (x in valued))
        surprise = sum(math.log2(1 + len(own)) for own in misfits) / 2
        surprise += 10 * all(map(any, roles.values()))  # No word is an atom.
        return 3 * bool(joins) + 3 * bool(gaps) + 5 * joins + 30 * gaps + surprise

    def _keywords(self, shape: Phrase, roles: Mapping[object, Role]) -> list[_Keyword]:
        """The atoms, keywords and joins of a command.

        Where an argument is missing between two keywords, one of them does without it, if it also
        does at an end of some command. Otherwise the two are one keyword.
        """
        found: list[_Keyword] = []
        for item in shape:
            keyword = _Keyword((item,), *roles[item])
            if found and not found[-1].after and not keyword.before:
                found.append(_Keyword((), True, True))
            elif keyword.before and (not found or found[-1].after):
                if not found or item in self._firsts:
                    keyword = keyword._replace(before=False)
                elif found[-1].phrase[-1] in self._lasts:
                    found[-1] = found[-1]._replace(after=False)
                else:
                    last = found.pop()
                    keyword = _Keyword((*last.phrase, item), last.before, keyword.after)
            found.append(keyword)
        return [*found[:-1], found[-1]._replace(after=False)]

    def _patterns(self, keywords: Sequence[_Keyword]) -> Iterator[tuple[Pattern, bool]]:
        """The patterns of a command, each with whether it is a leading or a trailing one."""
        leading = len([*itertools.takewhile(lambda x: x.after and not x.before, keywords)])
        trailing = len([*itertools.takewhile(lambda x: x.before and not x.after, keywords[::-1])])
        opened: list[tuple[Pattern, bool]] = []
        for at, (phrase, before, after) in enumerate(keywords):
            start: Pattern = (ARGUMENT,) * before
            is_outermost = not leading <= at < len(keywords) - trailing
            if before and opened and phrase and (opened[-1][0][-2], phrase[0]) in self._brackets:
                start, is_outermost = opened.pop()
            pattern = (*start, *phrase, *[ARGUMENT] * after)
            if after and phrase and phrase[-1] in self._openers:
                opened.append((pattern, is_outermost))
            else:
                yield pattern, is_outermost

    def _skeleton(self, roles: Mapping[str, Role], shared: Sequence[str]) -> Skeleton:
        """The skeleton in which the words of each `shared` class have one rule."""
        classes = {f"class{i}": self._members[name] for i, name in enumerate(shared)}
        by_item: dict = {x: roles[name] for name, own in self._members.items() for x in own}
        atoms = [word for word, role in by_item.items() if not any(role)]
        items: dict[str, str | ClassWord] = dict.fromkeys(atoms, atoms[0]) if atoms else {}
        for name, words in classes.items():
            items |= dict.fromkeys(words, ClassWord(name))
            by_item[ClassWord(name)] = by_item[words[0]]
        uses, most = collections.Counter[Pattern](), collections.Counter[Pattern]()
        inner: set[Pattern] = set()
        for shape in dict.fromkeys(tuple(map(items.get, x, x)) for x in self._commands):
            found = list(self._patterns(self._keywords(shape, by_item)))
            uses.update(own := collections.Counter(pattern for pattern, _ in found))
            most |= own
            inner.update(pattern for pattern, is_outermost in found if not is_outermost)
        patterns = (x for x, _ in uses.most_common() if x != tuple(atoms[:1]))
        return Skeleton(
            atoms, classes, {x: _priority(x, most[x], x not in inner) for x in patterns}
        )

    def skeletons(self) -> Iterator[Skeleton]:
        """The skeletons that the commands allow, the plainest first.

        Keywords of one class that differ in their values share a rule. If they are few, the next
        skeleton gives each its own.
        """
        distinct = {tuple(roles.values()): roles for roles in self._all_roles()}
        paired = self._openers | self._closers
        for roles in sorted(distinct.values(), key=self._oddness):
            shared = [
                name
                for name in self._mostly(self._values.keys() - paired)
                if any(roles[name])
                and len({*map(self._values.get, self._members[name])} - {None}) >= _SMALLEST_CLASS
            ]
            yield self._skeleton(roles, shared)
            if (large := [x for x in shared if self._members[x][_LARGEST_SPELLED_OUT:]]) != shared:
                yield self._skeleton(roles, large)
