"""A grammar in the form in which a search can change and test it in microseconds.

Each action is one character, so that an output is a string. Commands come with their settings
already applied. A test holds this evaluator equal to the stepper.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from mirage_jax.grammar.schemas import JOIN, Schema
from mirage_jax.grammar.templates import Slice
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings
from mirage_jax.system2 import programs, sizes
from mirage_jax.system2.examples import HOLE, HOLE_VALUE, NOTHING, Alphabet, Example, in_phrases
from mirage_jax.system2.programs import ATOM, READINGS, Program, compile_roles
from mirage_jax.system2.rules import (
    GAP,
    SECOND_ROLE,
    Edit,
    Parts,
    Pattern,
    Rule,
    is_primitive,
    keywords_of,
)

_ALWAYS_KNOWN = {JOIN: "", NOTHING: "", HOLE: HOLE_VALUE}


class Node(NamedTuple):
    """One use of a rule in a parse, with the uses that make its arguments."""

    name: str
    arguments: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += node.arguments


class Hypothesis:
    """Rules by name. It is never changed in place: `edited` gives a new one.

    Attributes:
      rules: the rules. `mirage_jax.system2.rules` says how they are named.
      modifiers: the names of the schemas that have a priority, which are all but the closed ones.
      fixed: the names of the rules that a search must leave as they are.
      assumed: the values of words that have no rule, at no cost. A keyword hides its word's value.
      second_roles: how many phrases have two readings.
      values: the value of each phrase that can be read, which is empty for a keyword.
    """

    def __init__(self, alphabet: Alphabet, assumed: Mapping[str, str] | None = None) -> None:
        self.alphabet, self.assumed = alphabet, {**(assumed or {}), **_ALWAYS_KNOWN}
        self.rules: dict[str, Rule] = {}
        self.modifiers: tuple[str, ...] = ()
        self.fixed: frozenset[str] = frozenset()
        self.values = dict(self.assumed)
        self.functions: dict[str, Callable[..., str]] = {}
        self.names: tuple[dict[object, str], ...] = ({}, {})
        self._roles = dict.fromkeys(self.assumed, ATOM)
        self._long_phrases: frozenset[str] = frozenset()
        self._clashes = False
        self.second_roles = 0

    @staticmethod
    def of(grammar: Grammar, alphabet: Alphabet, spell: Callable[[str], str] = str) -> "Hypothesis":
        """The hypothesis of a grammar's rules. `spell` applies the settings to a phrase."""
        rules = {spell(word): Rule(actions) for word, actions in grammar.primitives.items()}
        for s in grammar.schemas:
            name = GAP.join(spell(keyword.modifier) for keyword in s.keywords)
            name += SECOND_ROLE * (name in rules)
            rules[name] = Rule(s.template, s.before, s.after, s.priority, s.groups_right)
        return Hypothesis(alphabet).edited(rules)

    def grammar(self, settings: Settings | None = None) -> Grammar:
        """The rules as a grammar, whose priorities count from 1."""
        primitives, schemas = {}, []
        for name, rule in sorted(self.rules.items()):
            first, *later = keywords_of(name)
            if is_primitive(name, rule):
                primitives[first] = tuple(map(str, rule.template))
            else:
                level = (int(rule.priority) + 1, rule.groups_right)
                schemas.append(Schema(first, rule.before, rule.after, rule.template, *level, later))
        return Grammar(primitives, tuple(schemas), settings or Settings())

    def assuming(self, assumed: Mapping[str, str]) -> "Hypothesis":
        """The same rules, with other assumed words."""
        new = Hypothesis(self.alphabet, assumed).edited(self.rules)
        new.fixed = self.fixed
        return new

    def assumes(self, phrase: str) -> bool:
        """Whether a phrase is read with an assumed value."""
        return self._roles.get(phrase) == ATOM and not self.primitive(phrase)

    def edited(self, edit: Edit) -> Self:
        """Applies an edit, and numbers the levels from 0. A newcomer groups as its level does."""
        new = object.__new__(type(self))
        new.__dict__ = self.__dict__.copy()
        new.rules, new.values = self.rules.copy(), self.values.copy()
        new.functions = self.functions.copy()
        reshaped = False
        for name, rule in edit.items():
            old = new.rules.get(name)
            # Every field after the first, the template, bears on how commands are parsed.
            if rule is None or old is None or old[1:] != rule[1:]:
                reshaped = True
                new.functions.pop(name, None)
            if rule is None:
                new.rules.pop(name, None)
                continue
            new.rules[name] = rule
            if is_primitive(name, rule):
                new.values[keywords_of(name)[0]] = self.alphabet.encode(map(str, rule.template))
            else:
                new.functions[name] = _function(rule.template, self.alphabet)
        if reshaped:
            new._renumber(edit)
            new._index(edit)
        return new

    def _renumber(self, edit: Edit) -> None:
        rules = self.rules
        names = [*(name for name in self.modifiers if name not in edit), *edit]
        self.modifiers = tuple(name for name in names if name in rules and rules[name].arity)
        grouping = {rules[n].priority: rules[n].groups_right for n in reversed(self.modifiers)}
        ranks = {priority: rank for rank, priority in enumerate(sorted(grouping))}
        for name in self.modifiers:
            rule = rules[name]
            if (level := (ranks[rule.priority], grouping[rule.priority])) != rule[3:]:
                rules[name] = rule.on_level(*level)

    def _index(self, edit: Edit) -> None:
        """Works out the roles of the edited phrases and of all keywords, whose levels may move."""
        rules, values = self.rules, self.values
        roles = self._roles = self._roles.copy()
        fresh = {phrase: 0 for name in edit for phrase in keywords_of(name)}
        self.names, self._clashes, self.second_roles = ({}, {}), False, 0
        for name in self.functions:
            rule, phrases = rules[name], keywords_of(name)
            self.names[rule.before > 0][phrases if phrases[1:] else phrases[0]] = name
            for phrase, bits, reading in programs.readings(name, rule):
                role = fresh.get(phrase, 0)
                self._clashes |= role & bits not in (0, reading)
                fresh[phrase] = role & ~bits | reading
        for phrase, role in fresh.items():
            if self.primitive(phrase):
                self._clashes |= bool(role & READINGS[False])
                role = role & READINGS[True] | ATOM
            elif role:
                values[phrase] = ""
            elif phrase in self.assumed:
                role, values[phrase] = ATOM, self.assumed[phrase]
            if role:
                roles[phrase] = role
                self.second_roles += role > READINGS[False] and role & READINGS[False] > 0
            elif phrase in roles:
                del roles[phrase], values[phrase]
            if " " in phrase and bool(role) != (phrase in self._long_phrases):
                self._long_phrases ^= {phrase}

    def primitive(self, phrase: str) -> str | None:
        """The name of the rule that makes a phrase a primitive, if there is one."""
        for name in (phrase, phrase + SECOND_ROLE):
            if name in self.rules and name not in self.functions:
                return name
        return None

    def is_grammar(self) -> bool:
        """Whether the rules make a valid `Grammar`."""
        rules = map(self.rules.__getitem__, self.modifiers)
        wide = JOIN in self.rules and any(rule.before > 1 or rule.after > 1 for rule in rules)
        return not (wide or self._clashes)

    @property
    def levels(self) -> int:
        return len({self.rules[name].priority for name in self.modifiers})

    def pattern(self, name: str) -> Pattern:
        return Pattern.of(name, self.rules[name])

    def read(self, example: Example) -> Example:
        """An example whose command holds this hypothesis's phrases in place of their words."""
        return in_phrases(example, self._long_phrases) if self._long_phrases else example

    def skeleton(self, example: Example) -> tuple[object, ...]:
        """An example's command with None for each primitive."""
        return tuple(None if self._roles[x] == ATOM else x for x in self.read(example).command)

    def program(self, example: Example) -> Program:
        """The parse of an example in phrases. Raises `KeyError` if one has no rule."""
        return compile_roles(example.lookup(self._roles))

    def run(self, example: Example, longest: int) -> tuple[str, bool]:
        """An example's output, and whether it is complete.

        It is not if a word has no rule, a modifier is stuck, or a part is longer than `longest`.
        """
        output, values = self.run_phrases(self.read(example), longest)
        return output, values > 0

    def run_phrases(self, example: Example, longest: int) -> tuple[str, int]:
        """Like `run`, after `read`. It counts the values that a complete command ends as."""
        functions, names, phrases = self.functions, self.names, example.phrases
        try:
            operations, roots, count = compile_roles(example.lookup(self._roles))
            values = list(example.lookup(self.values))
            for side, keywords, arguments in operations:
                value = functions[names[side][keywords(phrases)]](*arguments(values))
                if len(value) > longest:
                    return "", 0
                values.append(value)
        except KeyError:
            return "", 0
        return "".join(roots(values)), count

    def trees(self, example: Example) -> tuple[Node, ...]:
        """The parse of an example that runs. An assumed word stands under its own name."""
        example = self.read(example)
        operations, roots, _ = self.program(example)
        nodes = [Node(self.primitive(phrase) or phrase) for phrase in (*example.phrases, NOTHING)]
        for side, keywords, arguments in operations:
            nodes.append(Node(self.names[side][keywords(example.phrases)], arguments(nodes)[:-1]))
        return tuple(roots(nodes)[:-2])

    def explains(self, example: Example) -> bool:
        return self.run(example, 4 * len(example.target) + 256) == (example.target, True)

    def unexplained(self, examples: Sequence[Example]) -> list[Example]:
        return [example for example in examples if not self.explains(example)]

    def description_length(self) -> float:
        """The size of the grammar. `tuning.Sizes` says what each part of it costs."""
        return sizes.grammar_size(self.rules, self.levels, self.second_roles)


@functools.lru_cache(maxsize=2**14)
def _function(template: Parts, alphabet: Alphabet) -> Callable[..., str]:
    """A template as a function of its arguments' values. It ignores any further ones."""
    text = "".join(alphabet[x] if isinstance(x, str) else "{}" for x in template)
    drawn = [x for x in template if not isinstance(x, str)]
    if all(isinstance(x, int) for x in drawn):
        return text.format(*(f"{{{x}}}" for x in drawn)).format
    whole = [Slice(x) if isinstance(x, int) else x for x in drawn if isinstance(x, int | Slice)]
    cuts = [(x.argument, slice(x.start, x.stop, x.step)) for x in whole]
    return lambda *values: text.format(*[values[i][cut] for i, cut in cuts])
