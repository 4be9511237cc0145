"""The grammar: a frozen value that is valid by construction."""

import collections
import dataclasses
import functools
import types
from collections.abc import Iterable, Mapping
from typing import Any

from mirage_jax import arguments, limits
from mirage_jax.errors import InputError
from mirage_jax.grammar import printing
from mirage_jax.grammar.evidence import CarriedEvidence
from mirage_jax.grammar.lexicon import Lexicon, Primitive, keyed
from mirage_jax.grammar.rules import Rule, pattern_text, phrase_text, variables
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.syntax import Syntax
from mirage_jax.grammar.words import (
    Settings,
    Words,
    as_class_name,
    as_phrase,
    rule_words,
    split_words,
)

_FORMAT_1_PRIORITIES = 10**18


@arguments.checked
@dataclasses.dataclass(frozen=True)
class Grammar:
    """Primitives, which map a word or a phrase to its actions, schemas, settings and classes.

    `str(grammar)` is its rules in the text format. Closed schemas are kept first, and the others by
    falling priority and then by pattern, with the rule for the whole command last. So grammars with
    the same rules are equal. The cases of a pattern keep their order. `classes` maps the name of
    each class to its words, which are kept sorted.

    A learned grammar also carries `evidence`, which `write_grammar` saves with it. That plays no
    part in comparisons, and a grammar that is made by editing another has none.
    """

    primitives: Mapping[str, Words]
    schemas: tuple[Schema, ...] = ()
    settings: Settings = dataclasses.field(default_factory=Settings)
    classes: Mapping[str, Words] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        classes = _as_classes(self.classes)
        primitives = _as_primitives(self.primitives, classes)
        schemas = _in_order(self.schemas, self.settings)
        vars(self).update(
            primitives=types.MappingProxyType({x.phrase: x.actions for x in primitives}),
            schemas=schemas,
            classes=types.MappingProxyType(classes),
            _lexicon=Lexicon(self.settings, primitives, schemas),
        )

    @staticmethod
    def of(
        rules: Iterable[Rule],
        *,
        classes: Mapping[str, Words] | None = None,
        settings: Settings | None = None,
    ) -> "Grammar":
        """The grammar that has these `rules`."""
        primitives: dict[str, Words] = {}
        schemas = []
        for rule in rules:
            if variables(rule.pattern) or len(rule.template.literals) < len(rule.template):
                schemas.append(Schema.of(rule))
            elif (phrase := phrase_text(rule.pattern)) in primitives:
                raise InputError(f"{phrase!r} is defined twice")
            else:
                primitives[phrase] = rule.template.literals
        return Grammar(primitives, tuple(schemas), settings or Settings(), classes or {})

    @property
    def lexicon(self) -> Lexicon:
        return vars(self)["_lexicon"]

    @property
    def evidence(self) -> CarriedEvidence | None:
        """What the probabilities and the doubts of its answers rest on, if it was learned."""
        return vars(self).get("_evidence")

    def carrying(self, evidence: CarriedEvidence | None) -> "Grammar":
        """The same rules with other evidence, or with none."""
        new = object.__new__(Grammar)
        vars(new).update(vars(self), _evidence=evidence)
        return new

    @property
    def syntax(self) -> Syntax:
        return self.lexicon.syntax

    @functools.cached_property
    def by_modifier(self) -> Mapping[str, Schema]:
        """Finds a schema by its pattern, such as `- $1`, or by a keyword that no other has.

        A keyword, or a pattern without its conditions, finds the first of several cases.
        """
        firsts = [cases[0] for cases in self.lexicon.cases.values()]
        uses = collections.Counter(phrase for schema in firsts for phrase in set(schema.phrases))
        found = {phrase: x for x in firsts for phrase in x.phrases if uses[phrase] == 1}
        found |= {pattern_text(schema.pattern): schema for schema in firsts}
        return types.MappingProxyType(found | {x.left_side.text: x for x in self.schemas})

    def name_of(self, schema: Schema) -> str:
        """The shortest key of `by_modifier` for a pattern: its first keyword, or else all of it."""
        is_alone = self.by_modifier.get(schema.modifier) is schema and not schema.conditions
        return schema.modifier if is_alone else pattern_text(schema.pattern)

    @functools.cached_property
    def format_version(self) -> int:
        """The oldest format that can hold this grammar."""
        if self.lexicon.whole or any(schema.template.has_glue for schema in self.schemas):
            return 4
        if (
            self.classes
            or self.settings.unknown == "numbers"
            or self.syntax.needs_format_3
            or any(s.conditions or s.computes or s.head is not None for s in self.schemas)
        ):
            return 3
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
        """The schemas that must have this one's priority: its cases, and what keywords link."""
        for pattern, cases in self.lexicon.cases.items():
            if schema in cases:
                tied = self.syntax.ties.get(pattern, (pattern,))
                return [case for other in tied for case in self.lexicon.cases[other]]
        return [schema]

    @arguments.checked
    def with_priority(
        self, modifier: str, priority: float, groups_right: bool | None = None
    ) -> "Grammar":
        """Returns a copy with one schema moved. By default it groups as its new level does.

        `modifier` is a key of `by_modifier`. The schemas that are `tied_to` it move with it.
        """
        name = self.lexicon.spelling(" ".join(split_words(modifier)))
        if not (schema := self.by_modifier.get(name)):
            if patterns := [f"'{x.left_side.text}'" for x in self.schemas if name in x.phrases]:
                raise InputError(
                    f"{modifier!r} is in several schemas; give the pattern, as in "
                    + " or ".join(patterns[:4])
                )
            raise InputError(f"{modifier!r} is not a modifier of this grammar")
        if schema.closed:
            raise InputError(f"{schema.label} is closed on both sides, so it has no priority")
        tied = dict.fromkeys(self.tied_to(schema))
        others = [other for other in self.schemas if other not in tied]
        if groups_right is None:
            level = (other for other in others if other.priority == priority and not other.closed)
            groups_right = next(level, schema).groups_right
        moved = (s._replace(priority=priority, groups_right=groups_right) for s in tied)
        return dataclasses.replace(self, schemas=(*others, *moved))

    def with_schemas(self, *schemas: Schema) -> "Grammar":
        """Returns a copy with these schemas, in place of any rules that have the same keywords."""
        for schema in schemas:
            arguments.check(Schema, schema=schema)
        replaced = {() if schema.is_whole else schema.phrases for schema in schemas}
        kept = (x for x in self.schemas if (() if x.is_whole else x.phrases) not in replaced)
        words = {x: actions for x, actions in self.primitives.items() if (x,) not in replaced}
        classes = {name: (*(words.keys() & own),) for name, own in self.classes.items()}
        return Grammar(words, (*kept, *schemas), self.settings, classes)

    def __hash__(self) -> int:
        return hash((frozenset(self.primitives.items()), self.schemas, self.settings))

    def __reduce__(self) -> tuple[Any, ...]:
        fields = dict(self.primitives), self.schemas, self.settings, dict(self.classes)
        return Grammar, fields, {"_evidence": self.evidence}

    def __str__(self) -> str:
        header = [f"# mirage grammar {self.format_version}", *self.settings.lines()]
        primitives = printing.primitive_lines(self.primitives, self.classes, self.settings)
        schemas = printing.schema_lines(self.schemas, glues=self.format_version >= 4)
        body = [*schemas, *primitives] if self.format_version > 2 else [*primitives, *schemas]
        return "".join(line.rstrip() + "\n" for line in header + body)

    def _repr_html_(self) -> str:
        """A notebook shows the rules as a table."""
        from mirage_jax.views import html

        return html.grammar_html(self)


def _as_classes(classes: Mapping[str, Iterable[str]]) -> dict[str, Words]:
    found = {}
    for name, words in classes.items():
        if isinstance(words, str) or not arguments.holds(Iterable, words):
            raise InputError(f"the class {name!r:.40} must be a list of words, not {words!r:.60}")
        found[as_class_name(name)] = tuple(sorted(set(map(as_phrase, words))))
    return {name: words for name, words in sorted(found.items()) if words}


def _as_primitives(actions: Mapping[str, Words], classes: Mapping[str, Words]) -> list[Primitive]:
    classes_of = collections.defaultdict(list)
    for name, words in classes.items():
        for word in words:
            classes_of[word].append(name)
    primitives = []
    for phrase, output in zip(map(as_phrase, actions), actions.values(), strict=True):
        words = rule_words(arguments.as_text(output, "actions"))
        primitives.append(Primitive(phrase, words, frozenset(classes_of.pop(phrase, ()))))
    for word, names in classes_of.items():
        raise InputError(f"{word!r} of the class {names[0]!r} is not among the primitives")
    return primitives


def _in_order(schemas: Iterable[Schema], settings: Settings) -> tuple[Schema, ...]:
    places: dict[object, tuple[Any, ...]] = {}  # Cases share a place, however they are spelled.

    def place(s: Schema) -> tuple[Any, ...]:
        arguments.check(Schema, schema=s)
        own = s.is_whole, not s.closed, -s.priority, s.modifier, s.followed_by, s.before, s.after
        return places.setdefault(keyed(settings, s.pattern), own)

    return tuple(sorted(schemas, key=place))
