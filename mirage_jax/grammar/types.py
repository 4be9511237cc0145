"""The grammar: a frozen value that is valid by construction."""

import collections
import dataclasses
import functools
import types
from collections.abc import Iterator, Mapping
from typing import Any

from mirage_jax import limits
from mirage_jax.errors import InputError
from mirage_jax.grammar.lexicon import Lexicon, Primitive
from mirage_jax.grammar.schemas import Schema, followers
from mirage_jax.grammar.words import Settings, Words, as_phrase, escape, rule_words, split_words

_FORMAT_1_PRIORITIES = 10**18


@dataclasses.dataclass(frozen=True)
class Grammar:
    """Primitives, which map a word or a phrase to its actions, schemas, and settings.

    `str(grammar)` is the text format. Closed schemas are kept first, and the others by falling
    priority and then by pattern, so grammars with the same rules are equal.
    """

    primitives: Mapping[str, Words]
    schemas: tuple[Schema, ...] = ()
    settings: Settings = dataclasses.field(default_factory=Settings)

    def __post_init__(self) -> None:
        primitives = [Primitive(as_phrase(w), rule_words(a)) for w, a in self.primitives.items()]
        schemas = sorted(
            self.schemas,
            key=lambda s: (not s.closed, -s.priority, s.modifier, s.followed_by, s.before),
        )
        lexicon = Lexicon(self.settings)
        for primitive in primitives:
            lexicon.add_primitive(primitive)
        for schema in schemas:
            lexicon.add_schema(schema)
        frozen = types.MappingProxyType(dict(primitives))
        vars(self).update(primitives=frozen, schemas=tuple(schemas), _lexicon=lexicon)

    @property
    def lexicon(self) -> Lexicon:
        return vars(self)["_lexicon"]

    @functools.cached_property
    def by_modifier(self) -> Mapping[str, Schema]:
        """Finds a schema by its pattern, such as `- $1`, or by a keyword that no other has."""
        return _SchemasByName(self.lexicon)

    @functools.cached_property
    def schema_index(self) -> Mapping[str, int]:
        return {name: i for i, name in enumerate(self.by_modifier)}

    @functools.cached_property
    def format_version(self) -> int:
        """The oldest format that can hold this grammar."""
        words = [*self.primitives, *(schema.modifier for schema in self.schemas)]
        plain_words = len(set(words)) == len(words) and not any(" " in word for word in words)
        plain_schemas = len(self.schemas) <= limits.MAX_SCHEMAS and all(
            not (schema.followed_by or schema.template.has_slices)
            and isinstance(schema.priority, int)
            and abs(schema.priority) < _FORMAT_1_PRIORITIES
            for schema in self.schemas
        )
        plain = self.primitives and plain_words and plain_schemas and self.settings == Settings()
        return 1 if plain else 2

    def tied_to(self, schema: Schema) -> list[Schema]:
        """The schemas that must have this one's priority, since outer keywords link them."""
        if schema.closed or not schema.followed_by:
            return [schema]
        keywords = {other: spelled for spelled, other in self.lexicon.schemas.items()}
        return list(followers([schema], keywords, keywords.__getitem__)) or [schema]

    def with_priority(
        self, modifier: str, priority: float, groups_right: bool | None = None
    ) -> "Grammar":
        """Returns a copy with one schema moved. By default it groups as its new level does.

        `modifier` is a key of `by_modifier`. The schemas that are `tied_to` it move with it.
        """
        if modifier not in self.by_modifier:
            raise InputError(f"{modifier!r} is not a modifier of this grammar")
        schema = self.by_modifier[modifier]
        if schema.closed:
            raise InputError(f"{schema.label} is closed on both sides, so it has no priority")
        tied = set(self.tied_to(schema))
        others = [other for other in self.schemas if other not in tied]
        if groups_right is None:
            level = (other for other in others if other.priority == priority and not other.closed)
            groups_right = next(level, schema).groups_right
        moved = (dataclasses.replace(s, priority=priority, groups_right=groups_right) for s in tied)
        return dataclasses.replace(self, schemas=(*others, *moved))

    def __hash__(self) -> int:
        return hash((frozenset(self.primitives.items()), self.schemas, self.settings))

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, (dict(self.primitives), self.schemas, self.settings)

    def __str__(self) -> str:
        lines = [f"# mirage grammar {self.format_version}", *self.settings.lines()]
        lines += [f"{escape(w)} -> {escape(' '.join(a))}" for w, a in self.primitives.items()]
        rows = [(s.priority_text, s.pattern.text, s.template.text) for s in self.schemas]
        widths = [max((len(row[i]) for row in rows), default=0) for i in range(2)]
        lines += [
            f"{level:{widths[0]}}  {left:{widths[1]}} -> {right}" for level, left, right in rows
        ]
        return "".join(line.rstrip() + "\n" for line in lines)


class _SchemasByName(Mapping[str, Schema]):
    """Lists each schema once: under its first keyword, or its pattern if others have that too."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._key = lexicon.key
        self._by_pattern = {schema.pattern.text: schema for schema in lexicon.schemas.values()}
        self._by_keyword: dict[Words, list[Schema]] = collections.defaultdict(list)
        for schema in lexicon.schemas.values():
            for key in {self._key(keyword.modifier) for keyword in schema.keywords}:
                self._by_keyword[key].append(schema)

    def _find(self, name: object) -> list[Schema]:
        if not isinstance(name, str):
            return []
        written = self._by_pattern.get(" ".join(split_words(name)))
        return self._by_keyword.get(self._key(name)) or ([written] if written else [])

    def __getitem__(self, name: str) -> Schema:
        if not (found := self._find(name)):
            raise KeyError(name)
        if len(found) > 1:
            patterns = " or ".join(f"'{schema.pattern.text}'" for schema in found[:4])
            raise InputError(f"{name!r} is in several schemas; give the pattern, as in {patterns}")
        return found[0]

    def __contains__(self, name: object) -> bool:
        return bool(self._find(name))

    def __iter__(self) -> Iterator[str]:
        for pattern, schema in self._by_pattern.items():
            yield schema.modifier if len(self._find(schema.modifier)) == 1 else pattern

    def __len__(self) -> int:
        return len(self._by_pattern)

    def __repr__(self) -> str:
        return repr(dict(self))
