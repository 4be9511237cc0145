"""A grammar in the form in which a search can change and test it in microseconds."""

import copy
import functools
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import WHOLE_PATTERN, ClassWord, Condition, Pattern, Rule
from mirage_jax.grammar.templates import Template
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings, Words
from mirage_jax.system2.search import parser
from mirage_jax.system2.search.examples import Alphabet, Example
from mirage_jax.system2.search.parser import Level

HOLE, HOLE_VALUE = "\n", "<?>"
"""A word that stands for an unknown part of a command. A slice would break up its value."""

LOOSEST = -math.inf  # The priority of a final mark. No other rule is placed beside it or below.
LONGEST = 2**12  # A search gives up on a value with more actions, unless the target has as many.


def _repeated(value: str, count: int) -> str:
    if len(value) * count > limits.MAX_OUTPUT_ACTIONS:
        raise LimitError("the result is over the limit on actions")
    return value * count


@functools.lru_cache(maxsize=2**12)
def function(template: Template, alphabet: Alphabet) -> Callable[..., str]:
    """A template as a function of its variables' values. Some may raise `InputError`."""
    literal = alphabet.__getitem__

    def read(value: str) -> Words:
        if len(value) > limits.MAX_FORMULA_ACTIONS:
            raise LimitError("the formula reads more than the limit on actions")
        return alphabet.decode(value)

    if template.has_slices or template.has_glue or any(template.formulas):
        return lambda *x: "".join(template.evaluate(x, literal, read=read, repeat=_repeated))
    fields = [f"{{{i}}}" for i in range(1 + max(template.arguments, default=0))]
    return "".join(template.evaluate(fields, literal)).format


class Node(NamedTuple):
    """One use of a rule in a parse, or of a word if `rule` is None, with the actions it gives."""

    value: str
    head: str
    rule: Rule | None = None
    children: tuple["Node", ...] = ()

    def walk(self) -> list["Node"]:
        """Every node of the tree, each before its children."""
        found, pending = [], [self]
        while pending:
            found.append(node := pending.pop())
            pending += node.children
        return found


_new_node = functools.partial(tuple.__new__, Node)  # It is far quicker than calling the class.


class Cases:
    """The rules of one pattern, compiled. Their priorities are kept in `Hypothesis.levels`."""

    def __init__(self, own: Sequence[Rule], alphabet: Alphabet) -> None:
        self.rules, self._alphabet = tuple(own), alphabet
        self.arity = len(rules.variables(own[0].pattern))
        self.functions = [function(rule.template, alphabet) for rule in own]
        conditions = [condition for rule in own for condition in rule.conditions]
        self.tests = list(dict.fromkeys(x._replace(value="") for x in conditions))
        self._chosen: dict[object, int | None] = {}
        self._heads = [rules.default_head(x.pattern) if x.head is None else x.head for x in own]

    def apply(self, children: Sequence[Node], classes: Mapping[str, frozenset[str]]) -> Node:
        """Raises `KeyError` if no case holds."""
        chosen = self._case(children, classes) if self.tests else 0
        rule, value = self.rules[chosen], self.functions[chosen](*[x.value for x in children])
        head = children[self._heads[chosen]].head if children else rules.phrase_text(rule.pattern)
        return _new_node((value, head, rule, tuple(children)))

    def _case(self, children: Sequence[Node], classes: Mapping[str, frozenset[str]]) -> int:
        def fact(test: Condition) -> object:
            child = children[test.variable]
            if test.word_class:
                return child.head in classes.get(test.word_class, ())
            return child.value[test.part.chosen] if test.part else child.value

        def holds(test: Condition) -> bool:
            return fact(test) == (True if test.word_class else self._alphabet[test.value])

        if (facts := tuple(map(fact, self.tests))) not in self._chosen:
            numbers = range(len(self.rules))
            self._chosen[facts] = rules.applicable(numbers, lambda i: self.rules[i][4], holds)
        if (chosen := self._chosen[facts]) is None:
            raise KeyError(facts)
        return chosen


class Hypothesis:
    """Rules, words and classes. It is never changed: each `with_` method gives a new one.

    Attributes:
      words: the value of each word that is a primitive or in a keyword class. A keyword of the same
        spelling hides it. A primitive of several words, or with a second role, is among the rules.
      cases: the rules of each pattern. Those for the whole command are in no parse.
      levels: the level of each open pattern. A priority may be a fraction.
      classes: the words of each class.
      keywords: the classes whose words are keywords.
      language: what reads its commands, or None if the patterns cannot be in one grammar. Such a
        hypothesis explains nothing.
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        self.words: dict[str, str] = {HOLE: HOLE_VALUE}
        self.cases: dict[Pattern, Cases] = {}
        self.levels: dict[Pattern, Level] = {}
        self.classes: dict[str, frozenset[str]] = {}
        self.keywords: tuple[str, ...] = ()
        self._has_conditions = False
        self._read_again()

    @staticmethod
    def of(grammar: Grammar, alphabet: Alphabet, spell: Callable[[str], str] = str) -> "Hypothesis":
        """The hypothesis of a grammar. `spell` applies the settings to a phrase."""

        def spelled(rule: Rule) -> Rule:
            runs = (spell(x).split() if isinstance(x, str) else [x] for x in rule.pattern)
            return Rule(tuple(itertools.chain(*runs)), *rule[1:])

        schemas = list(map(spelled, grammar.schemas))
        new = Hypothesis(alphabet)
        for name, words in grammar.classes.items():
            new = new.with_class(name, map(spell, words), name in grammar.settings.keywords)
        new = new.with_rules(schemas).with_levels({x.pattern: x.level for x in schemas})
        values = {spell(word): actions for word, actions in grammar.primitives.items()}
        keywords = new.language.keywords if new.language else ()
        phrases = [x for x in values if (" " in x or x in keywords) and not new.keyword_class(x)]
        new = new.with_rules(Rule((*x.split(),), Template(values.pop(x))) for x in phrases)
        return new.with_words({word: alphabet.encode(x) for word, x in values.items()})

    def grammar(self, settings: Settings | None = None) -> Grammar:
        """The same as a grammar, whose priorities count from 1."""
        ranks = {x: rank for rank, x in enumerate(sorted(set(self.levels.values())), 1)}
        found = [
            Rule((*word.split(),), Template(self.alphabet.decode(self.words[word])))
            for word in sorted(self.words.keys() - self.hidden - {HOLE})
        ]
        for rule in self.rules:
            level = self.levels.get(rule.pattern)
            found.append(rule.on_level(ranks[level], level[1]) if level else rule)
        defined = {rules.phrase_text(rule.pattern) for rule in found}
        classes = {name: tuple(words & defined) for name, words in self.classes.items()}
        old = settings or Settings()
        settings = Settings(old.split, old.case, old.unknown, self.keywords)
        return Grammar.of(found, classes=classes, settings=settings)

    @property
    def rules(self) -> list[Rule]:
        return [rule for cases in self.cases.values() for rule in cases.rules]

    @property
    def hidden(self) -> set[Any]:
        """The words that a keyword or a rule of the same spelling hides."""
        found = self.language.keywords if self.language else ()
        return {x for x in found if x in self.words and not self.keyword_class(x)}

    def knows(self, word: str) -> bool:
        """Whether a command with this word has any chance to run."""
        if not self.language:
            return False
        name = self.keyword_class(word)
        items = self.language.items
        return word in items or (ClassWord(name) in items if name else word in self.words)

    def keyword_class(self, word: Any) -> str | None:
        return self.language.classes.get(word) if self.language else None

    @property
    def has_class_cases(self) -> bool:
        return len(self.classes) > len(self.keywords)

    def new_class_name(self) -> str:
        return next(name for i in itertools.count() if (name := f"class{i}") not in self.classes)

    def ties(self, pattern: Pattern) -> tuple[Pattern, ...]:
        """The patterns that must have the level of an open one, itself included."""
        return self.language.syntax.ties[pattern] if self.language else (pattern,)

    def _changed(self, **fields: Any) -> "Hypothesis":
        new = copy.copy(self)
        vars(new).update(fields)
        return new

    def _read_again(self) -> "Hypothesis":
        members = tuple((name, self.classes[name]) for name in self.keywords)
        self.language = parser.language((*(x for x in self.cases if x != WHOLE_PATTERN),), members)
        vars(self).pop("_parser", None)
        return self

    def with_words(self, values: Mapping[str, str | None]) -> "Hypothesis":
        """Gives words other values. None removes a word."""
        words = self.words | values  # type: ignore[operator]
        for word in (word for word, value in values.items() if value is None):
            del words[word]
        return self._changed(words=words)

    def with_rules(self, new: Iterable[Rule], without: Iterable[Pattern] = ()) -> "Hypothesis":
        """Removes some patterns, and gives others these rules in place of any that they have.

        A new pattern takes the level of those that it is tied to, and else that of its rule.
        """
        grouped: dict[Pattern, list[Rule]] = {}
        for rule in new:
            grouped.setdefault(rule.pattern, []).append(rule)
        gone = set(without).difference(grouped)
        cases = {pattern: x for pattern, x in self.cases.items() if pattern not in gone}
        for pattern, own in grouped.items():
            cases[pattern] = Cases([rule.on_level(0, False) for rule in own], self.alphabet)
        edited = self._changed(cases=cases, _has_conditions=any(x.tests for x in cases.values()))
        if cases.keys() == self.cases.keys():
            return edited
        edited.levels = {pattern: x for pattern, x in self.levels.items() if pattern not in gone}
        edited._read_again()
        groupings = dict(edited.levels.values())
        for pattern in filter(rules.is_open, grouped if not gone else cases):
            if pattern == WHOLE_PATTERN:
                continue
            tied = edited.ties(pattern)
            level = next(filter(None, map(edited.levels.get, tied)), None)
            if level is None:
                priority, groups_right = grouped[pattern][0].level
                level = priority, groupings.setdefault(priority, groups_right)
            edited.levels.update(dict.fromkeys(tied, level))
        return edited

    def with_levels(self, levels: Mapping[Pattern, Level]) -> "Hypothesis":
        """Moves patterns with their ties. One that joins others on a priority groups like them."""
        moved = {x: y for p, y in levels.items() if p in self.levels for x in self.ties(p)}
        groupings = dict(level for pattern, level in self.levels.items() if pattern not in moved)
        new = self.levels | {
            x: (p, groupings.setdefault(p, right)) for x, (p, right) in moved.items()
        }
        edited = self._changed(levels=new)
        vars(edited).pop("_parser", None)
        return edited

    def with_other_heads(self, pattern: Pattern) -> Iterator["Hypothesis"]:
        """Makes each other argument of a pattern its head, if any case asks about head words."""
        own, usual = self.cases[pattern].rules, rules.default_head(pattern)
        for at, item in enumerate(rules.variables(pattern) if self.has_class_cases else ()):
            if item is rules.ARGUMENT and (head := None if at == usual else at) != own[0].head:
                yield self.with_rules(rule._replace(head=head) for rule in own)

    def with_class(self, name: str, words: Iterable[str], is_keyword: bool) -> "Hypothesis":
        """Makes these words a class. They leave any other keyword class if it is one itself."""
        members = frozenset(words)
        classes = self.classes | {name: members}
        for other in self.keywords if is_keyword else ():
            classes[other] = members if other == name else classes[other] - members
        classes = {x: own for x, own in classes.items() if own}
        keywords = (x for x in classes if (is_keyword if x == name else x in self.keywords))
        new = self._changed(classes=classes, keywords=tuple(keywords))
        return new._read_again() if is_keyword or name in self.keywords else new

    def without_idle_classes(self, kept: Iterable[str]) -> "Hypothesis":
        """Drops the classes that are no keywords and that no case tests."""
        used = {
            *kept,
            *self.keywords,
            *(x.word_class for own in self.cases.values() for x in own.tests),
        }
        return self._changed(classes={x: y for x, y in self.classes.items() if x in used})

    def places(self) -> list[Level]:
        """Every level, and the new ones below, between and above them, from loose to tight."""
        levels = sorted({level for level in self.levels.values() if level[0] != LOOSEST})
        if not levels:
            return [(0, False), (0, True)]
        ends = [levels[0][0] - 2, *(priority for priority, _ in levels), levels[-1][0] + 2]
        gaps = [(a + b) / 2 for a, b in itertools.pairwise(ends)]
        return sorted({*levels, *itertools.product(gaps, (False, True))})

    @functools.cached_property
    def _parser(self) -> parser.Parser | None:
        return parser.Parser(self.language, self.levels) if self.language else None

    def program(self, command: Words) -> parser.Program | None:
        return self._parser.program(command) if self._parser else None

    def trees(self, command: Words, longest: int = LONGEST) -> list[Node]:
        """The parse of a command, or nothing if it fails. Several trees stand side by side."""
        stack: list[Node] = []
        try:
            for step in self.program(command) or ():
                if isinstance(step, str):
                    stack.append(_new_node((self.words[step], step, None, ())))
                    continue
                at = len(stack) - (cases := self.cases[step]).arity
                stack[at:] = [cases.apply(stack[at:], self.classes)]
                if len(stack[-1].value) > longest:
                    return []
        except (KeyError, InputError):
            return []
        return stack

    def run(self, command: Words, longest: int = LONGEST) -> list[str]:
        """The values of `trees`, after any rule for the whole command.

        They need no nodes unless a rule has conditions.
        """
        if WHOLE_PATTERN in self.cases:
            return self._finished(self.trees(command, longest))
        if self._has_conditions:
            return [tree.value for tree in self.trees(command, longest)]
        stack: list[str] = []
        try:
            for step in self.program(command) or ():
                if isinstance(step, str):
                    stack.append(self.words[step])
                    continue
                at = len(stack) - (cases := self.cases[step]).arity
                stack[at:] = [cases.functions[0](*stack[at:])]
                if len(stack[-1]) > longest:
                    return []
        except (KeyError, InputError):
            return []
        return stack

    def _finished(self, trees: Sequence[Node]) -> list[str]:
        try:
            argument = Node("".join([tree.value for tree in trees]), trees[0].head)
            return [self.cases[WHOLE_PATTERN].apply([argument], self.classes).value]
        except (LookupError, InputError):
            return []

    def around(self, tree: Node, part: Node) -> Node:
        """Evaluates a tree with a hole in place of one node. Raises `KeyError` if no case holds."""
        if tree is part or not tree.rule:
            return part._replace(value=HOLE_VALUE) if tree is part else tree
        children = [self.around(child, part) for child in tree.children]
        return self.cases[tree.rule.pattern].apply(children, self.classes)

    def explains(self, example: Example) -> bool:
        values = self.run(example.command, LONGEST + len(example.target))
        return bool(values) and "".join(values) == example.target

    def unexplained(self, examples: Iterable[Example]) -> list[Example]:
        return [example for example in examples if not self.explains(example)]


Proposer = Callable[[Hypothesis, Example, random.Random], Iterable[Hypothesis]]
"""Gives the hypotheses to try, for an example that the present one usually gets wrong."""
