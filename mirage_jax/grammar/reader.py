"""Reads words into phrases, and phrases into roles, with no stack and no priorities."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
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
            phrase, stop = self._longest(keys, at)
            if self._members and isinstance(phrase, Spoken):
                phrase, stop = self._giving_way(keys, at, phrase, stop)
            found.append(phrase or written[at])
            at = stop
        return tuple(found)

    def _longest(self, keys: Words, at: int) -> tuple[str | Spoken | None, int]:
        best: tuple[str | Spoken | None, int] = None, at + 1
        if not self._members:
            node = self._tree
            while at < len(keys) and (node := node.get(keys[at], {})):
                at += 1
                if None in node:
                    best = node[None], at
            return best
        # A word of a keyword class is never an atom, even where no pattern takes it.
        for key, word_class, spelling in self._members.get(keys[at], ()):
            if keys[at : at + len(key)] == key and at + len(key) >= best[1]:
                best = Spoken((word_class,), (spelling,)), at + len(key)
        return max([*self._found(keys, at, self._tree, ()), best], key=lambda x: x[1])

    def _found(
        self, keys: Words, at: int, node: dict[Any, Any], words: Words
    ) -> Iterator[tuple[str | Spoken, int]]:
        """Each phrase that goes on from a node, with its end. Literal words come first."""
        if None in node:
            yield (Spoken(node[None], words) if words else node[None]), at
        if at < len(keys):
            if keys[at] in node:
                yield from self._found(keys, at + 1, node[keys[at]], words)
            for key, word_class, spelling in self._members.get(keys[at], ()):
                if word_class in node and keys[at : at + len(key)] == key:
                    yield from self._found(
                        keys, at + len(key), node[word_class], (*words, spelling)
                    )

    def _giving_way(
        self, keys: Words, at: int, longest: Spoken, stop: int
    ) -> tuple[str | Spoken, int]:
        """A phrase that takes nothing after it gives way if it would cut an argument in two."""
        if longest.phrase in self._takes_after or stop == len(keys) or stop == at + 1:
            return longest, stop
        for shorter, end in sorted(self._found(keys, at, self._tree, ()), key=lambda x: -x[1]):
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
