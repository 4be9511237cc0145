"""A grammar in the form in which a search can change and test it in microseconds.

Each action is one character, so that an output is a string and a template a format string. A
command's parse depends only on its words' shapes, so the stepper runs once per pattern of shapes.
"""

import functools
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mirage_jax import limits
from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import stepper
from mirage_jax.grammar.tokens import insert_joins
from mirage_jax.grammar.types import JOIN, Grammar, Schema, Template, Words

_NOTHING = " "  # Not a word, so it can stand for an empty value.
_SIDE = limits.MAX_ARITY + 1


class Rule(NamedTuple):
    """What a word means: a schema, or a primitive if it takes no arguments.

    A priority may be a fraction, to place a rule between two levels.
    """

    template: Template
    before: int = 0
    after: int = 0
    priority: float = 0
    groups_right: bool = False

    @property
    def arity(self) -> int:
        return self.before + self.after


Edit = Mapping[str, Rule | None]
"""New rules by word. None removes a rule. The join's word is `JOIN`."""


class Alphabet(dict[str, str]):
    """Gives each action a character, past those that a format string treats as special."""

    def __init__(self) -> None:
        self.actions: dict[str, str] = {}

    def __missing__(self, action: str) -> str:
        self[action] = character = chr(128 + len(self))
        self.actions[character] = action
        return character

    def encode(self, actions: Iterable[str]) -> str:
        return "".join(map(self.__getitem__, actions))

    def decode(self, text: str) -> Words:
        return tuple(map(self.actions.__getitem__, text))


class Example:
    """A pair, prepared for testing. `target` is its actions in an `Alphabet`."""

    __slots__ = ("command", "lookup", "target")

    def __init__(self, command: Words, target: str = "") -> None:
        self.command, self.target = command, target
        self.lookup = operator.itemgetter(*command, JOIN, _NOTHING)


def prepare(pairs: Iterable[Pair], alphabet: Alphabet) -> list[Example]:
    """The distinct pairs, shortest first, in an order that does not depend on the given one."""
    distinct = sorted({(len(pair.command), pair.command, pair.actions) for pair in pairs})
    return [Example(command, alphabet.encode(actions)) for _, command, actions in distinct]


class Program(NamedTuple):
    """How to compute an output from a list that starts as `Example.lookup` of the values.

    Each operation appends the template at one index, applied to the arguments at others.
    """

    operations: tuple[tuple[int, Callable[[Any], Any]], ...]
    roots: Callable[[Any], Any]
    stuck: bool


def _shape(rule: Rule) -> int:
    if not rule.arity:
        return 0
    return ((int(rule.priority) * 2 + rule.groups_right) * _SIDE + rule.before) * _SIDE + rule.after


@functools.cache
def _schema(shape: int) -> Schema | None:
    level, sides = divmod(shape, _SIDE**2)
    return Schema("m", *divmod(sides, _SIDE), (), level // 2, level % 2 == 1) if shape else None


@functools.lru_cache(maxsize=2**16)
def _compile(shapes: tuple[int, ...]) -> Program:
    join, nothing = len(shapes) - 2, len(shapes) - 1
    schemas = list(map(_schema, shapes))
    places = list(range(join))
    if schemas[join]:
        places = insert_joins(places, schemas.__getitem__, join)
    state = [schemas[place] for place in places]
    operations = []
    while positions := stepper.fired(state):
        for i in reversed(positions):
            schema = state[i]
            assert schema is not None
            start, stop = i - schema.before, i + schema.after + 1
            arguments = operator.itemgetter(*(places[start:i] + places[i + 1 : stop]), nothing)
            operations.append((places[i], arguments))
            places[start:stop], state[start:stop] = [nothing + len(operations)], [None]
    roots = [place for place, schema in zip(places, state, strict=True) if schema is None]
    return Program(tuple(operations), operator.itemgetter(*roots, nothing, nothing), any(state))


class Hypothesis:
    """Rules by word. It is never changed in place: `edited` gives a new one."""

    __slots__ = ("alphabet", "modifiers", "rules", "shapes", "values")

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.rules: dict[str, Rule] = {}
        self.modifiers: tuple[str, ...] = ()
        self.values = {JOIN: "", _NOTHING: ""}
        self.shapes = {JOIN: 0, _NOTHING: 0}

    @staticmethod
    def of(grammar: Grammar, alphabet: Alphabet) -> "Hypothesis":
        rules = {word: Rule(actions) for word, actions in grammar.primitives.items()}
        for s in grammar.schemas:
            rules[s.modifier] = Rule(s.template, s.before, s.after, s.priority, s.groups_right)
        return Hypothesis(alphabet).edited(rules)

    def grammar(self) -> Grammar:
        primitives, schemas = {}, []
        for word, (template, before, after, priority, right) in sorted(self.rules.items()):
            if before or after:
                schemas.append(Schema(word, before, after, template, int(priority) + 1, right))
            else:
                primitives[word] = tuple(map(str, template))
        return Grammar(primitives, tuple(schemas))

    def edited(self, edit: Edit) -> "Hypothesis":
        """Applies an edit, and numbers the levels from 0. A newcomer groups as its level does."""
        new = Hypothesis.__new__(Hypothesis)
        new.alphabet, new.modifiers, new.shapes = self.alphabet, self.modifiers, self.shapes
        new.rules, new.values = self.rules.copy(), self.values.copy()
        reshaped = False
        for word, rule in edit.items():
            old = new.rules.get(word)
            reshaped = reshaped or rule is None or old is None or old[1:] != rule[1:]
            if rule is not None:
                new.rules[word] = rule
                new.values[word] = "".join(
                    [f"{{{x}}}" if isinstance(x, int) else self.alphabet[x] for x in rule.template]
                )
            elif old is not None:
                del new.rules[word], new.values[word]
        if reshaped:
            new._reshape(edit)
        return new

    def _reshape(self, edit: Edit) -> None:
        rules, self.shapes = self.rules, self.shapes.copy()
        for word in edit:
            if word in rules or word == JOIN:
                self.shapes[word] = 0
                self.values.setdefault(word, "")
            else:
                self.shapes.pop(word, None)
        words = [*(word for word in self.modifiers if word not in edit), *edit]
        self.modifiers = tuple(word for word in words if word in rules and rules[word].arity)
        grouping = {rules[w].priority: rules[w].groups_right for w in reversed(self.modifiers)}
        ranks = {priority: rank for rank, priority in enumerate(sorted(grouping))}
        for word in self.modifiers:
            template, before, after, priority, _ = rules[word]
            rules[word] = Rule(template, before, after, ranks[priority], grouping[priority])
            self.shapes[word] = _shape(rules[word])

    def is_grammar(self) -> bool:
        """Whether the rules keep to the limits of a `Grammar`."""
        rules = [self.rules[word] for word in self.modifiers]
        wide = JOIN in self.rules and any(rule.before > 1 or rule.after > 1 for rule in rules)
        return len(rules) <= limits.MAX_SCHEMAS and not wide

    @property
    def levels(self) -> int:
        return len({self.rules[word].priority for word in self.modifiers})

    def program(self, example: Example) -> Program:
        """The parse of an example. Raises `KeyError` if a word has no rule."""
        return _compile(example.lookup(self.shapes))

    def run(self, example: Example, longest: int) -> tuple[str, bool]:
        """An example's output, and whether it is complete.

        It is not if a word has no rule, a modifier is stuck, or a part is longer than `longest`.
        """
        try:
            operations, roots, stuck = _compile(example.lookup(self.shapes))
        except KeyError:
            return "", False
        values = list(example.lookup(self.values))
        for template, arguments in operations:
            value = values[template].format(*arguments(values))
            if len(value) > longest:
                return "", False
            values.append(value)
        return "".join(roots(values)), not stuck

    def explains(self, example: Example) -> bool:
        return self.run(example, 4 * len(example.target) + 256) == (example.target, True)

    def unexplained(self, examples: Sequence[Example]) -> list[Example]:
        return [example for example in examples if not self.explains(example)]

    def description_length(self) -> float:
        """The size of the grammar, in units of about one template slot."""
        lexicon = self.values.copy()
        size = 1.5 * self.levels
        for word in self.modifiers:
            del lexicon[word]
            size += _schema_size(self.rules[word])
        # With the join, an empty word or a prefix can pass for an infix. Both cost extra.
        empty = operator.countOf(lexicon.values(), "") - 1 - (JOIN in lexicon)
        size += 4.2 * empty + 2 * (JOIN in self.rules)
        actions = "".join(lexicon.values())
        # An action that two primitives share is more often the work of a schema that copies.
        return size + len(actions) + 4 * (len(actions) - len(set(actions)))


@functools.lru_cache(maxsize=2**14)
def _schema_size(rule: Rule) -> float:
    arguments = [part for part in rule.template if isinstance(part, int)]
    literals = len(rule.template) - len(arguments)
    size = 0.5 + len(arguments) + 2.5 * literals + 0.2 * rule.groups_right
    size += 1.5 * (rule.before > 1) + 1.5 * (rule.after > 1)
    # People read these grammars: a word that does nothing, or drops an argument, misleads them.
    return size + 3 * (rule.arity - len(set(arguments))) + 3 * (rule.template == (0,))
