"""Turns a command into a program: its words and patterns, each after its own arguments.

A search parses millions of commands under grammars that differ by one rule, so this parser takes
one pass where the stepper takes one for each step. A property test holds the two equal. The order
of the steps can matter where a keyword takes two arguments on a side, and where a command has two
keywords of optional parts. Those commands go to the stepper.
"""

import functools
from collections.abc import Mapping

from mirage_jax.errors import InputError
from mirage_jax.grammar import matches, stepper
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.reader import Reader, Spoken, members_of
from mirage_jax.grammar.rules import ClassWord, Pattern
from mirage_jax.grammar.syntax import HIDDEN, INNER, Role, Syntax
from mirage_jax.grammar.words import Words

Level = tuple[float, bool]
"""A priority, and whether its ties group to the right."""

Program = tuple[str | Pattern, ...]
"""A word pushes its value on a stack, and a pattern replaces its variables' values by its own."""

_Token = tuple[Role | None, Program]
_MOST_REMEMBERED = 2**11


class Language:
    """Some patterns and keyword classes, ready to read commands. Priorities play no part.

    Attributes:
      keywords: the words that are a whole phrase of some pattern.
      optional: the keywords with a hidden side, which belong to optional parts.
      items: the words, class words and arguments of all patterns.
      classes: the keyword class of each word that has one.
    """

    def __init__(
        self, patterns: tuple[Pattern, ...], classes: tuple[tuple[str, frozenset[str]], ...]
    ) -> None:
        self.syntax = Syntax(patterns)
        members = (  # A command may hold a phrase as several words, or as one.
            (key, ClassWord(name), word)
            for name, own in classes
            for word in own
            for key in {tuple(word.split()), (word,)}
        )
        self._reader = Reader(self.syntax, members_of(members))
        self._tokens: dict[Words, list[_Token] | None] = {}
        self._atoms: dict[str, Program] = {
            " ".join(map(str, phrase)): (phrase,)
            for phrase, roles in self.syntax.readings.items()
            if (False, False) in roles
        }
        self.keywords = [x[0] for x in self.syntax.readings if len(x) == 1]
        self.optional = {x for own in self.syntax.patterns for x in own if HIDDEN in x[1:]}
        self.items = {item for pattern in patterns for item in pattern}
        self.classes = {word: name for name, own in classes for word in own}

    def tokens(self, command: Words) -> list[_Token] | None:
        """Each phrase's role, or None for an atom, with the steps that it puts in a program."""
        if command not in self._tokens:
            if len(self._tokens) > _MOST_REMEMBERED:
                self._tokens.clear()
            self._tokens[command] = self._read(command)
        return self._tokens[command]

    def _read(self, command: Words) -> list[_Token] | None:
        tokens: list[_Token] = []
        for role, phrase in self._reader.roles(self._reader.phrases(command)):
            if type(phrase) is not Spoken:
                tokens.append((role, () if role else self._atoms.get(phrase) or (phrase,)))
            elif role or phrase.phrase in self.syntax.readings:
                tokens.append((role, phrase.words if role else (*phrase.words, phrase.phrase)))
            else:
                return None
        return tokens


@functools.lru_cache(maxsize=2**8)
def language(
    patterns: tuple[Pattern, ...], classes: tuple[tuple[str, frozenset[str]], ...]
) -> Language | None:
    """The language of some patterns, or None if they cannot be in one grammar."""
    try:
        return Language(patterns, classes)
    except InputError:
        return None


class Parser:
    """A language with a level for each open pattern."""

    def __init__(self, language: Language, levels: Mapping[Pattern, Level]) -> None:
        self._language, self._syntax = language, language.syntax
        self._levels = {role: x for p, x in levels.items() for role in self._syntax.roles[p]}
        self._programs: dict[Words, Program | None] = {}

    def program(self, command: Words) -> Program | None:
        """A command's program, or None if a keyword cannot fire."""
        if command not in self._programs:
            if len(self._programs) > _MOST_REMEMBERED:
                self._programs.clear()
            tokens = self._language.tokens(command) or []
            parse = self._in_steps if self._needs_steps(tokens) else self._in_one_pass
            self._programs[command] = parse(tokens) if tokens else None
        return self._programs[command]

    def _needs_steps(self, tokens: list[_Token]) -> bool:
        optional = self._language.optional
        is_contested = optional and sum([role in optional for role, _ in tokens]) > 1
        return self._syntax.is_wide or bool(is_contested)

    def _in_steps(self, tokens: list[_Token]) -> Program | None:
        shape = tuple([x and Keyword(*x, *self._levels.get(x, ())) for x, _ in tokens])
        _, fired, error = stepper.parse(self._syntax, shape)
        if error:
            return None
        parts = [steps for _, steps in tokens]
        return sum(matches.reduce(parts, fired, _applied, lambda steps: [steps]), ())

    def _in_one_pass(self, tokens: list[_Token]) -> Program | None:
        """Dijkstra's shunting yard. `pending` holds the keywords so far of unfinished patterns."""
        patterns, neighbours, levels = self._syntax.patterns, self._syntax.neighbours, self._levels
        program: list[str | Pattern] = []
        pending: list[tuple[Role, ...]] = []
        has_argument = False
        try:
            for role, steps in [*tokens, (None, ())]:
                before = role.before if role else 0
                if before and not has_argument:
                    return None
                while has_argument and pending and (last := pending[-1][-1]).after > 0:
                    if before > 0 and role:
                        (priority, groups_right), (other, _) = levels[last], levels[role]
                        if other > priority or (other == priority and groups_right):
                            break
                    elif before == HIDDEN and (*pending[-1], role) in neighbours:
                        break
                    program.append(patterns[pending.pop()])
                if has_argument and pending and not before:
                    return None
                program += steps
                if role is None:
                    has_argument = True
                    continue
                continues = neighbours and pending and (*pending[-1], role) in neighbours
                if before == INNER or (before and continues):
                    pending[-1] += (role,)
                else:
                    pending.append((role,))
                if has_argument := not role.after:
                    program.append(patterns[pending.pop()])
        except LookupError:  # Some keywords are no pattern's.
            return None
        return None if pending else tuple(program)


def _applied(pattern: Pattern, variables: list[Program]) -> Program:
    return (*sum(variables, ()), pattern)
