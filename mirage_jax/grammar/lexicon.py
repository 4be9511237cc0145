"""A grammar's rules, indexed for reading commands. Building a lexicon validates the grammar."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.hints import Hints, nearest
from mirage_jax.grammar.keywords import Keyword
from mirage_jax.grammar.reader import Reader, members_of
from mirage_jax.grammar.rules import ClassWord, Pattern, Phrase
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.syntax import ConflictError, Role, Syntax
from mirage_jax.grammar.words import Settings, Words, split_words


class Primitive(NamedTuple):
    """A word or a phrase, its actions, and its classes."""

    phrase: str
    actions: Words
    classes: frozenset[str] = frozenset()

    def __str__(self) -> str:
        return f"the primitive {self.phrase!r}"


def keyed(settings: Settings, pattern: Pattern) -> Pattern:
    """A pattern with the settings applied to its words."""
    if (settings.split, settings.case) == ("spaces", "keep"):
        return pattern
    runs = (
        settings.comparable(settings.part((item,))) if isinstance(item, str) else (item,)
        for item in pattern
    )
    return tuple(item for run in runs for item in run)


def _places(pattern: Pattern, roles: Sequence[Role]) -> Iterator[tuple[int, int | None]]:
    phrases, tokens = filter(None, rules.layout(pattern).keywords), itertools.count()
    for number, role in enumerate(roles):
        for _ in range(1 if number else role.before):
            yield next(tokens), None
        token, words = next(tokens), rules.variables(next(phrases)) if role.modifier else ()
        yield from ((token, word) for word in range(len(words)))
    for _ in range(roles[-1].after):
        yield next(tokens), None


class Lexicon:
    """Raises `ConflictError`, with the primitives or schemas at fault, if they are no grammar.

    A phrase's *name* is its first spelling or, if it has class words, the phrase itself.

    Attributes:
      syntax: the roles of the phrases.
      reader: what reads commands under that syntax.
      primitives: each primitive that can be an argument, by its name.
      class_words: each word of a keyword class, by its spelling.
      cases: the schemas of each pattern, in order, by the first spelling of the pattern.
      whole: the cases of the rule for the whole command, which are not among those.
      readings: the roles of each phrase, by its name.
      keyword_of: each role with its priority.
      join: the keyword of the join, if there is one.
    """

    def __init__(
        self, settings: Settings, primitives: Sequence[Primitive], schemas: Sequence[Schema]
    ) -> None:
        self.settings = settings
        self._spellings: dict[Pattern, str] = {}
        self.primitives: dict[str, Primitive] = {}
        self.class_words: dict[str, Primitive] = {}
        self.cases: dict[Pattern, list[Schema]] = {}
        self._add_primitives(primitives)
        self._add_schemas(schemas)
        self.whole = self.cases.pop(rules.WHOLE_PATTERN, [])
        self._check_classes(primitives, schemas)
        self.syntax = self._syntax()
        self.keyword_of = self._keywords()
        self.join = self.keyword_of[self.syntax.join] if self.syntax.join else None
        self.readings = {self._spellings.get(x, x): y for x, y in self.syntax.readings.items()}

    def key(self, phrase: str) -> Words:
        """A phrase's words with the settings applied."""
        return self.settings.comparable(self.settings.part(split_words(phrase)))

    def spelling(self, phrase: str) -> str:
        """The one spelling under which a phrase is listed."""
        return self._spellings.get(self.key(phrase), phrase)

    @functools.cached_property
    def places(self) -> dict[Pattern, list[tuple[int, int | None]]]:
        """Where each variable of each pattern stands among the tokens that the pattern matches.

        An argument is a token. A class word is the first, second or later class word of a token.
        """
        return {pattern: list(_places(pattern, x)) for pattern, x in self.syntax.roles.items()}

    @functools.cached_property
    def reader(self) -> Reader:
        members = (
            (self.key(word), ClassWord(name), word)
            for word, primitive in self.class_words.items()
            for name in primitive.classes.intersection(self.settings.keywords)
        )
        return Reader(self.syntax, members_of(members), self._spellings)  # type: ignore[arg-type]

    @functools.cached_property
    def keywords(self) -> tuple[Keyword, ...]:
        return tuple(self.keyword_of.values())

    @functools.cached_property
    def schemas(self) -> dict[tuple[Keyword, ...], Schema]:
        """The first case of each pattern that has an argument, by its keywords."""
        return {
            tuple(map(self.keyword_of.__getitem__, roles)): self.cases[pattern][0]
            for pattern, roles in self.syntax.roles.items()
        }

    @functools.cached_property
    def with_hash_sign(self) -> list[str]:
        """The phrases with a `#`, which placeholders must not be mistaken for."""
        phrases = (x if isinstance(x, str) else rules.phrase_text(x) for x in self.readings)
        return [phrase for phrase in (*phrases, *self.class_words) if "#" in phrase]

    @functools.cached_property
    def hints(self) -> Hints:
        spellings = {phrase: rules.phrase_text(phrase) for phrase in self.syntax.readings}
        every = (spellings | self._spellings).items()
        return Hints({tuple(x for x in key if isinstance(x, str)): text for key, text in every})

    def _keyed(self, phrase: Pattern) -> Phrase:
        return keyed(self.settings, phrase)  # type: ignore[return-value]

    def _add_primitives(self, primitives: Iterable[Primitive]) -> None:
        seen: dict[Words, Primitive] = {}
        for primitive in primitives:
            phrase, key = primitive.phrase, self.key(primitive.phrase)
            if (other := seen.setdefault(key, primitive)) is not primitive:
                raise ConflictError(f"{phrase!r} is defined twice", primitive, other)
            own = sorted(primitive.classes.intersection(self.settings.keywords))
            if len(own) > 1:
                raise ConflictError(
                    f"{phrase!r} has the keyword classes {own[0]} and {own[1]}, but a word may "
                    "have only one; take the other out of @keywords, and test it in a case, as in "
                    f"$1@{own[0]}@{own[1]}",
                    primitive,
                )
            self._spellings[key] = phrase
            (self.class_words if own else self.primitives)[phrase] = primitive

    def _add_schemas(self, schemas: Iterable[Schema]) -> None:
        first_spelling: dict[Pattern, Pattern] = {}
        seen: dict[object, Schema] = {}
        for schema in schemas:
            pattern = schema.pattern
            pattern = first_spelling.setdefault(self._keyed(pattern), pattern)
            if other := seen.get((pattern, schema.conditions)):
                raise ConflictError(
                    f"{schema.label} has two schemas for {schema.left_side.text!r}; keep one, or "
                    "tell them apart by a condition, such as $1@class or $1=VALUE",
                    schema,
                    other,
                )
            seen[pattern, schema.conditions] = schema
            cases = self.cases.setdefault(pattern, [])
            if cases and cases[0].level != schema.level:
                raise ConflictError(
                    f"the cases of {schema.label} differ in priority or grouping; give all the "
                    "same, since a condition never changes how a command is taken apart",
                    *(schema, cases[0]),
                )
            cases.append(schema)
            for phrase in () if schema.is_whole else filter(None, rules.layout(pattern).keywords):
                if all(isinstance(item, str) for item in phrase):
                    self._spellings.setdefault(self._keyed(phrase), rules.phrase_text(phrase))

    def _check_classes(self, primitives: Iterable[Primitive], schemas: Iterable[Schema]) -> None:
        known = set().union(*(primitive.classes for primitive in primitives))
        keywords = self.settings.keywords

        def check_known(name: str, culprit: object) -> None:
            if name not in known:
                advice = f"a word's classes follow its actions, as in 'word -> ACTION @{name}'"
                if near := nearest(name, sorted(known)):
                    advice = f"the nearest class is {near!r}"
                raise ConflictError(f"no word has the class {name!r}; {advice}", culprit)

        for name in keywords:
            check_known(name, self.settings)
        for schema in schemas:
            tested = [x.word_class for x in schema.conditions if x.word_class]
            for name in (*schema.classes, *tested):
                check_known(name, schema)
            for name in set(schema.classes).difference(keywords):
                raise ConflictError(f"the class {name!r} must be listed in @keywords", schema)
            for name in set(tested).intersection(keywords):
                raise ConflictError(
                    f"{name!r} is a keyword class, which no case can test; give its words a "
                    "second class, and test that",
                    schema,
                )
            for word in {f"@{name}" for name in keywords}.intersection(schema.pattern):
                raise ConflictError(
                    f"the word {word!r} could be taken for the keyword class; rename the class",
                    schema,
                )

    def _syntax(self) -> Syntax:
        patterns = [tuple(phrase.split()) for phrase in self.primitives]
        try:
            return Syntax([*patterns, *self.cases], self._keyed)
        except ConflictError as error:
            culprits = (self.cases[x][0] for x in (error.culprit, error.other) if x)
            raise ConflictError(error.cause, *culprits) from None

    def _keywords(self) -> dict[Role, Keyword]:
        """Gives each role with an outer side the level of the open patterns that have it."""
        by_priority: dict[float, Schema] = {}
        by_role: dict[Role, Schema] = {}
        for pattern in filter(rules.is_open, self.syntax.roles):
            schema = self.cases[pattern][0]
            for role in (x for x in self.syntax.roles[pattern] if max(x[1:]) > 0):
                if (other := by_role.setdefault(role, schema)).level != schema.level:
                    raise ConflictError(
                        f"{Keyword(*role).label} has another priority or grouping in another "
                        "schema; schemas that share a keyword with an outer argument must have "
                        "the same",
                        *(schema, other),
                    )
            other = by_priority.setdefault(schema.priority, schema)
            if other.groups_right != schema.groups_right:
                raise ConflictError(
                    f"{schema.label} and {other.label} share priority {schema.priority}, but one "
                    "groups to the left and the other to the right; give both the same grouping, "
                    "or one another priority",
                    *(schema, other),
                )
        return {
            role: Keyword(*role, *by_role[role].level) if role in by_role else Keyword(*role)
            for roles in self.syntax.roles.values()
            for role in roles
        }
