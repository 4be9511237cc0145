"""A grammar in the form in which a search can change and test it in microseconds.

Each action is one character, so that an output is a string and a template a format string. It holds
what format 1 does: one rule a word, and no slices. A test holds it equal to the stepper.
"""

import functools
import operator
from collections.abc import Sequence
from typing import Self, cast

from mirage_jax import limits
from mirage_jax.grammar.schemas import JOIN, Schema
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2 import programs
from mirage_jax.system2.examples import NOTHING, Alphabet, Example
from mirage_jax.system2.programs import Program, compile_roles
from mirage_jax.system2.rules import Edit, Parts, Rule
from mirage_jax.system2.tuning import SIZES


class Hypothesis:
    """Rules by word. It is never changed in place: `edited` gives a new one."""

    RUN_COST = 1
    """The time of one `run`, in the units in which the search for rivals counts its work."""

    __slots__ = ("alphabet", "modifiers", "roles", "rules", "values")

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.rules: dict[str, Rule] = {}
        self.modifiers: tuple[str, ...] = ()
        self.values = {JOIN: "", NOTHING: ""}
        self.roles = {JOIN: programs.ATOM, NOTHING: programs.ATOM}

    @staticmethod
    def of(grammar: Grammar, alphabet: Alphabet) -> "Hypothesis":
        """The hypothesis of a grammar that format 1 can hold."""
        rules = {word: Rule(actions) for word, actions in grammar.primitives.items()}
        for s in grammar.schemas:
            template = cast(Parts, s.template)
            rules[s.modifier] = Rule(template, s.before, s.after, s.priority, s.groups_right)
        return Hypothesis(alphabet).edited(rules)

    def grammar(self) -> Grammar:
        primitives, schemas = {}, []
        for word, (template, before, after, priority, right) in sorted(self.rules.items()):
            if before or after:
                schemas.append(Schema(word, before, after, template, int(priority) + 1, right))
            else:
                primitives[word] = tuple(map(str, template))
        return Grammar(primitives, tuple(schemas))

    def edited(self, edit: Edit) -> Self:
        """Applies an edit, and numbers the levels from 0. A newcomer groups as its level does."""
        new = object.__new__(type(self))
        new.alphabet, new.modifiers, new.roles = self.alphabet, self.modifiers, self.roles
        new.rules, new.values = self.rules.copy(), self.values.copy()
        reshaped = False
        for word, rule in edit.items():
            old = new.rules.get(word)
            # Every field after the first, the template, bears on how commands are parsed.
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
        rules, self.roles = self.rules, self.roles.copy()
        for word in edit:
            if word in rules or word == JOIN:
                self.roles[word] = programs.ATOM
                self.values.setdefault(word, "")
            else:
                self.roles.pop(word, None)
        words = [*(word for word in self.modifiers if word not in edit), *edit]
        self.modifiers = tuple(word for word in words if word in rules and rules[word].arity)
        grouping = {rules[w].priority: rules[w].groups_right for w in reversed(self.modifiers)}
        ranks = {priority: rank for rank, priority in enumerate(sorted(grouping))}
        for word in self.modifiers:
            priority = rules[word].priority
            rules[word] = rules[word].on_level(ranks[priority], grouping[priority])
            self.roles[word] = programs.role(rules[word])

    def is_grammar(self) -> bool:
        """Whether the rules make a valid `Grammar`, of no more schemas than a search may use."""
        rules = [self.rules[word] for word in self.modifiers]
        wide = JOIN in self.rules and any(rule.before > 1 or rule.after > 1 for rule in rules)
        return len(rules) <= limits.MAX_SCHEMAS and not wide

    @property
    def levels(self) -> int:
        return len({self.rules[word].priority for word in self.modifiers})

    def skeleton(self, example: Example) -> tuple[object, ...]:
        """An example's command with None for each primitive."""
        return tuple(word if self.rules[word].arity else None for word in example.command)

    def program(self, example: Example) -> Program:
        """The parse of an example. Raises `KeyError` if a word has no rule."""
        return compile_roles(example.lookup(self.roles))

    def run(self, example: Example, longest: int) -> tuple[str, bool]:
        """An example's output, and whether it is complete.

        It is not if a word has no rule, a modifier is stuck, or a part is longer than `longest`.
        """
        try:
            operations, roots, stuck = compile_roles(example.lookup(self.roles))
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
        """The size of the grammar. `tuning.Sizes` says what each part of it costs."""
        lexicon = self.values.copy()
        size = SIZES.level * self.levels
        for word in self.modifiers:
            del lexicon[word]
            size += _schema_size(self.rules[word])
        empty = operator.countOf(lexicon.values(), "") - 1 - (JOIN in lexicon)
        size += SIZES.empty_primitive * empty + SIZES.join * (JOIN in self.rules)
        actions = "".join(lexicon.values())
        return size + len(actions) + SIZES.shared_action * (len(actions) - len(set(actions)))


@functools.lru_cache(maxsize=2**14)
def _schema_size(rule: Rule) -> float:
    template = Template(rule.template)
    size = SIZES.schema + len(template.arguments) + SIZES.literal * len(template.literals)
    size += SIZES.groups_right * rule.groups_right
    size += SIZES.wide_side * (rule.before > 1) + SIZES.wide_side * (rule.after > 1)
    dropped = rule.arity - len(set(template.arguments))
    return size + SIZES.misleading * dropped + SIZES.misleading * (template == (0,))
