"""Reads words into phrases, and phrases into roles, with no stack and no priorities."""

import functools
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mirage_jax.grammar.rules import ClassWord, Phrase, phrase_text
from mirage_jax.grammar.syntax import Role, Syntax
from mirage_jax.grammar.words import Words

JOIN = ""
"""The modifier of the join, the infix schema that has no word."""

Members = Mapping[str, Sequence[tuple[Words, ClassWord, str]]]
"""The words and phrases of the keyword classes, by their first word: key, class and spelling."""


class Spoken(NamedTuple):
    """A phrase that has class words, and the words that stand for them in a command."""

    phrase: Phrase
    words: Words

    def __str__(self) -> str:
        words = iter(self.words)
        return " ".join([item if isinstance(item, str) else next(words) for item in self.phrase])


class _Choice(NamedTuple):
    """The roles that agree on what stands before them. None stands for an atom."""

    alone: Role | None
    before_argument: Role | None


def members_of(spellings: Iterable[tuple[Words, ClassWord, str]]) -> Members:
    members: dict[str, list[tuple[Words, ClassWord, str]]] = {}
    for member in spellings:
        members.setdefault(member[0][0], []).append(member)
    return members


class Reader:
    """Reads commands under a syntax. A word that no pattern has is read as an atom.

    Args:
      syntax: the patterns.
      members: the words of the keyword classes.
      spellings: how a phrase is named, if not by its words with spaces between them.
    """

    def __init__(
        self, syntax: Syntax, members: Members, spellings: Mapping[Phrase, str] | None = None
    ) -> None:
        self._join, self._members = syntax.join, members
        self._tree: dict[Any, Any] = {}  # A path of items leads to a phrase, under the key None.
        self._choices: dict[object, tuple[_Choice, _Choice]] = {}
        self._cannot_begin: set[object] = set()
        self._takes_after: set[object] = set()
        self._has_phrases = bool(members)
        for phrase, readings in syntax.readings.items():
            name: str | Phrase = phrase
            if not members or all(isinstance(item, str) for item in phrase):
                name = spellings[phrase] if spellings else phrase_text(phrase)
            node = self._tree
            for item in phrase:
                node = node.setdefault(item, {})
            node[None] = name
            self._has_phrases |= (name,) != phrase
            self._add_choices(name, readings)
        # Most words cannot begin a phrase of several, and are looked up without a search.
        self._alone = {key: node[None] for key, node in self._tree.items() if None in node}
        self._may_go_on = {key for key, node in self._tree.items() if node.keys() != {None}}
        self._may_go_on.update(members)
        # A search needs only the words that could be in its phrase, and so can be remembered.
        spelled = [key for own in members.values() for key, _, _ in own]
        self._later_words = set(itertools.chain(*spelled, *(x[1:] for x in syntax.readings)))
        longest = (max(map(len, phrases), default=1) for phrases in (spelled, syntax.readings))
        self._most_words = math.prod(longest)
        self._search_once = functools.lru_cache(2**13)(self._search)

    def _add_choices(self, name: object, readings: Mapping[tuple[bool, bool], Any]) -> None:
        roles: tuple[list[Role | None], ...] = ([], [])
        for (before, after), role in sorted(readings.items()):
            roles[before].append(role if before or after else None)
            if after:
                self._takes_after.add(name)
        if not roles[False]:
            self._cannot_begin.add(name)
        first, later = roles[False] or roles[True], roles[True] or roles[False]
        self._choices[name] = _Choice(first[0], first[-1]), _Choice(later[0], later[-1])

    def phrases(self, keys: Words, written: Words | None = None) -> tuple[str | Spoken, ...]:
        """The longest phrase at each place. A word that is in none comes back as it is `written`.

        `keys` are the words with the settings applied.
        """
        if not (self._has_phrases or written):
            return keys
        written, found, at = written or keys, [], 0
        while at < len(keys):
            if keys[at] not in self._may_go_on:
                found.append(self._alone.get(keys[at]) or written[at])
                at += 1
                continue
            phrase, stop = self._longest(keys, at)
            if self._members and isinstance(phrase, Spoken):
                phrase, stop = self._giving_way(keys, at, phrase, stop)
            found.append(phrase or written[at])
            at = stop
        return tuple(found)

    def _longest(self, keys: Words, at: int) -> tuple[str | Spoken | None, int]:
        """The longest phrase that starts at a place, if any, and its end."""
        stop, farthest = at + 1, min(len(keys), at + self._most_words)
        while stop < farthest and keys[stop] in self._later_words:
            stop += 1
        phrase, size = self._search_once(keys[at:stop])
        return phrase, at + size

    def _search(self, keys: Words) -> tuple[str | Spoken | None, int]:
        best: tuple[str | Spoken | None, int] = None, 1
        # A word of a keyword class is never an atom, even where no pattern takes it.
        for key, word_class, spelling in self._members.get(keys[0], ()):
            if keys[: len(key)] == key and len(key) >= best[1]:
                best = Spoken((word_class,), (spelling,)), len(key)
        return max([*self._found(keys, 0), best], key=lambda x: x[1])

    def _found(self, keys: Words, at: int) -> list[tuple[str | Spoken, int]]:
        """Each phrase that starts at a place, with its end. Literal words come first."""
        found: list[tuple[str | Spoken, int]] = []
        paths: list[tuple[int, dict[Any, Any], Words]] = [(at, self._tree, ())]
        while paths:
            at, node, words = paths.pop()
            if None in node:
                found.append((Spoken(node[None], words) if words else node[None], at))
            if at < len(keys):
                for key, word_class, spelling in reversed(self._members.get(keys[at], ())):
                    if word_class in node and keys[at : at + len(key)] == key:
                        paths.append((at + len(key), node[word_class], (*words, spelling)))
                if keys[at] in node:
                    paths.append((at + 1, node[keys[at]], words))
        return found

    def _giving_way(
        self, keys: Words, at: int, longest: Spoken, stop: int
    ) -> tuple[str | Spoken, int]:
        """A phrase that takes nothing after it gives way if it would cut an argument in two."""
        if longest.phrase in self._takes_after or stop == len(keys) or stop == at + 1:
            return longest, stop
        for shorter, end in sorted(self._found(keys, at), key=lambda x: -x[1]):
            if end < stop and _name(shorter) in self._takes_after:
                inside, inside_end = self._longest(keys, end)
                goes_on = inside_end > stop or self._begins(self._longest(keys, stop)[0])
                if goes_on and self._begins(inside):
                    return shorter, end
        return longest, stop

    def _begins(self, phrase: object) -> bool:
        """Whether a phrase can begin an argument."""
        if isinstance(phrase, Spoken) and phrase.phrase not in self._choices:
            return False
        return _name(phrase) not in self._cannot_begin

    def stand_in(self, phrase: str | Spoken) -> str | Spoken | None:
        """What `roles` needs to know of a phrase: no class words, and nothing of a plain atom."""
        if isinstance(phrase, Spoken):
            return Spoken(phrase.phrase, ())
        return phrase if any(itertools.chain(*self._choices.get(phrase, ()))) else None

    def is_always_keyword(self, phrase: str | Spoken) -> bool:
        """Whether a phrase takes something before it or after it, wherever it stands."""
        choices = self._choices.get(_name(phrase))
        return choices is not None and all(itertools.chain(*choices))

    def roles(self, phrases: Sequence[Any]) -> list[tuple[Role | None, Any]]:
        """Each phrase with its role, or with None if it is an atom, and the joins between them."""
        tokens: list[tuple[Role | None, Any]] = []
        choices, join, closed = self._choices, self._join, False
        for at, phrase in enumerate(phrases, 1):
            role = None
            if choice := choices.get(phrase.phrase if type(phrase) is Spoken else phrase):
                role, other = choice[closed]
                if other is not role and at < len(phrases) and self._begins(phrases[at]):
                    role = other
            if join and closed and not (role and role.before):
                tokens.append((join, JOIN))
            tokens.append((role, phrase))
            closed = not (role and role.after)
        return tokens


def _name(phrase: object) -> object:
    return phrase.phrase if isinstance(phrase, Spoken) else phrase
