"""What each phrase of a grammar means. Adding rules to a lexicon is what validates a grammar."""

import functools
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar.hints import Hints
from mirage_jax.grammar.schemas import INNER, JOIN, Keyword, Schema
from mirage_jax.grammar.words import Settings, Words, split_words


class Primitive(NamedTuple):
    """A word or a phrase, and its actions."""

    phrase: str
    actions: Words


class Lexicon:
    """The rules of a grammar, indexed for reading commands.

    A rule may be added with an `origin` such as "line 3", by which a later conflict names it.

    Attributes:
      spellings: each phrase in its first spelling, by its words with the settings applied.
      lengths: for a first word, the lengths of the phrases that start with it, longest first.
      readings: the meanings of each phrase, by whether they take something before it.
      schemas: each schema, by its keywords.
      join: the keyword of the join, if there is one.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.spellings: dict[Words, str] = {}
        self.lengths: dict[str, list[int]] = {}
        self.readings: dict[str, dict[bool, Primitive | Keyword]] = {}
        self.schemas: dict[tuple[Keyword, ...], Schema] = {}
        self.join: Keyword | None = None
        self._levels: dict[float, Schema] = {}
        self._wide: Schema | None = None
        self._origins: dict[object, str] = {}

    def key(self, phrase: str) -> Words:
        """A phrase's words with the settings applied."""
        return self.settings.comparable(self.settings.part(split_words(phrase)))

    def spelling(self, phrase: str) -> str:
        """The one spelling under which a phrase is listed."""
        return self.spellings.get(self.key(phrase), phrase)

    @functools.cached_property
    def longest(self) -> int:
        """The most words in a phrase."""
        return max(map(len, self.spellings), default=1)

    @functools.cached_property
    def keywords(self) -> tuple[Keyword, ...]:
        return tuple(dict.fromkeys(keyword for keywords in self.schemas for keyword in keywords))

    @functools.cached_property
    def with_hash_sign(self) -> list[str]:
        """The phrases with a `#`, which placeholders must not be mistaken for."""
        return [phrase for phrase in self.readings if "#" in phrase]

    @functools.cached_property
    def hints(self) -> Hints:
        return Hints(self.spellings)

    def add_primitive(self, primitive: Primitive, origin: str = "") -> None:
        readings = self._readings_of(primitive.phrase)
        if other := readings.get(False):
            raise InputError(f"{primitive.phrase!r} is defined twice; see {self._origins[other]}")
        readings[False] = primitive
        self._origins[primitive] = origin or f"the primitive {primitive.phrase!r}"

    def add_schema(self, schema: Schema, origin: str = "") -> None:
        origin = origin or f"'{schema}'"
        keywords = tuple(self._add_keyword(keyword, origin) for keyword in schema.keywords)
        if other := self.schemas.get(keywords):
            raise InputError(f"{schema.label} has two schemas; see {self._origins[other]}")
        self.schemas[keywords], self._origins[schema] = schema, origin
        if not schema.closed:
            self._check_grouping(schema)
        if max(schema.before, schema.after) > 1:
            self._wide = self._wide or schema
        if self.join and self._wide:
            other = self._wide if schema.modifier == JOIN else self.schemas[self.join,]
            raise InputError(
                f"the join cannot be combined with {self._wide.label}, which takes two arguments "
                f"on one side; put a keyword between the two; see {self._origins[other]}"
            )

    def _readings_of(self, phrase: str) -> dict[bool, Primitive | Keyword]:
        key = self.key(phrase)
        self.lengths[key[0]] = sorted({len(key), *self.lengths.get(key[0], ())}, reverse=True)
        return self.readings.setdefault(self.spellings.setdefault(key, phrase), {})

    def _add_keyword(self, keyword: Keyword, origin: str) -> Keyword:
        """Returns the keyword, or the same one of an earlier schema."""
        self._origins.setdefault(keyword, origin)
        if keyword.modifier == JOIN:
            self.join = self.join or keyword
            return self.join
        first = self._readings_of(keyword.modifier).setdefault(bool(keyword.before), keyword)
        where = self._origins[first]
        if isinstance(first, Primitive):
            raise InputError(
                f"{keyword.label} is already a primitive, so as a keyword it must take something "
                f"before it; see {where}"
            )
        if (first.before, first.after) != (keyword.before, keyword.after):
            raise InputError(
                f"{keyword.label} takes {_sides(keyword)} here, but {_sides(first)} in {where}; "
                "two uses of a phrase must have the same sides, unless only one of them takes "
                "something before it"
            )
        if first.kind != keyword.kind and INNER in (keyword.before, keyword.after):
            raise InputError(
                f"{keyword.label} has another priority or grouping in {where}; schemas that share "
                "a keyword with an outer argument must have the same"
            )
        return first

    def _check_grouping(self, schema: Schema) -> None:
        other = self._levels.setdefault(schema.priority, schema)
        if other.groups_right != schema.groups_right:
            raise InputError(
                f"{schema.label} and {other.label} share priority {schema.priority}, but one "
                "groups to the left and the other to the right; give both the same grouping, or "
                f"one another priority; see {self._origins[other]}"
            )


def _sides(keyword: Keyword) -> str:
    names = {0: "nothing", 1: "one argument", 2: "two arguments", INNER: "an inner argument"}
    return f"{names[keyword.before]} before it and {names[keyword.after]} after it"
