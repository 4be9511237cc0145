"""A chart parser that finds every tree of a command. It shares no code with the stepper."""

import functools
from typing import NamedTuple

from mirage_jax.grammar.rules import ClassWord


class Tree(NamedTuple):
    """A word, or a pattern with a tree for each of its variables."""

    word: str = ""
    pattern: tuple = ()
    children: tuple = ()


class Chart:
    """For grammars whose primitives are single words, and whose templates only move actions."""

    def __init__(self, grammar):
        self.grammar, self.cases = grammar, {}
        for schema in grammar.schemas:
            self.cases.setdefault(schema.pattern, []).append(schema)
        keywords = {w for name in grammar.settings.keywords for w in grammar.classes[name]}
        self.atoms = set(grammar.primitives) - keywords

    def trees(self, words):
        """All the trees that the priorities allow."""

        @functools.cache
        def spanning(i, j):
            found = [Tree(words[i])] if j == i + 1 and words[i] in self.atoms else []
            for pattern in self.cases:
                if len(pattern) <= j - i:
                    made = (Tree("", pattern, own) for own in matching(pattern, i, j))
                    found += filter(self.keeps_priorities, made)
            return found

        @functools.cache
        def matching(items, i, j):
            if not items or i == j:
                return [] if items or i < j else [()]
            item, rest = items[0], items[1:]
            if isinstance(item, str):
                return matching(rest, i + 1, j) if words[i] == item else []
            if isinstance(item, ClassWord):
                fits = words[i] in self.grammar.classes[item.name]
                return [(Tree(words[i]), *x) for x in matching(rest, i + 1, j) if fits]
            ends = range(i + 1, j - len(rest) + 1)
            return [(a, *b) for k in ends for b in matching(rest, k, j) for a in spanning(i, k)]

        return spanning(0, len(words))

    def keeps_priorities(self, tree):
        """An argument that ends its pattern, or a shorter one, may not hold a looser keyword."""
        pattern = tree.pattern
        places = [at for at, item in enumerate(pattern) if not isinstance(item, str)]
        for at, child in zip(places, tree.children, strict=True):
            for part, edge in ((pattern[: at + 1], 0), (pattern[at:], -1)):
                ends = pattern[at] is None and part in self.cases
                if ends and not self.binds_tighter(child, edge, self.cases[part][0]):
                    return False
        return True

    def binds_tighter(self, tree, edge, outer):
        """Whether all the schemas that are open at one edge of a tree win against `outer`."""
        while tree.pattern and tree.pattern[edge] is None:
            priority = self.cases[tree.pattern][0].priority
            wins_tie = outer.groups_right == (edge == 0)
            if priority < outer.priority or (priority == outer.priority and not wins_tie):
                return False
            tree = tree.children[edge]
        return True

    def value(self, tree):
        """A tree's actions and its head word."""
        if tree.word:
            return self.grammar.primitives[tree.word], tree.word
        actions, heads = zip(*map(self.value, tree.children), strict=True)

        def holds(condition):
            return heads[condition.variable] in self.grammar.classes[condition.word_class]

        holding = [s for s in self.cases[tree.pattern] if all(map(holds, s.conditions))]
        schema = max(holding, key=lambda s: len(s.conditions))
        output = (x for p in schema.template for x in ((p,) if isinstance(p, str) else actions[p]))
        variables = [item for item in tree.pattern if not isinstance(item, str)]
        usual = variables.index(None) if None in variables else -1
        return tuple(output), heads[usual if schema.head is None else schema.head]


def bracketed(tree):
    """The words of a tree, with brackets around every argument."""
    if tree.word:
        return [tree.word]
    words, children = [], iter(tree.children)
    for item in tree.pattern:
        own = [item] if isinstance(item, str) else bracketed(next(children))
        words += ["(", *own, ")"] if item is None else own
    return words
