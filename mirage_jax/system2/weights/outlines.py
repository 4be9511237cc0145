"""What a parse shows apart from its words: the rules that it uses, and how they meet."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, WHOLE_PATTERN, Pattern
from mirage_jax.system2.search.hypothesis import Node
from mirage_jax.system2.weights.quick import MOST_REMEMBERED, QuickGrammar

Contest = tuple[Pattern, Pattern]
"""A left and a right pattern that claim the atom between them. Each stands for its ties too."""

Place = tuple[str | None, str]
"""The names of an outer pattern, or None for the command, and of a pattern directly inside it."""


class Outline(NamedTuple):
    """The names of a parse's rules, their places, and the contests among them."""

    rules: tuple[str, ...]
    places: tuple[Place, ...]
    contests: tuple[Contest, ...]


def _contested_ends(pattern: Pattern, ties: Sequence[Pattern]) -> list[tuple[int, int]]:
    """The variables of a pattern, each with an end, 0 or -1, at which a keyword claims an atom.

    An inner argument is claimed only where it may be the outer one of an optional part.
    """
    places = [i for i, item in enumerate(pattern) if not isinstance(item, str)]
    return [
        (variable, end)
        for variable, i in enumerate(places)
        for end, is_beside_keyword in ((0, i > 0), (-1, i < len(pattern) - 1))
        if is_beside_keyword and (i in (0, len(pattern) - 1) or ties[1:])
    ]


class Outliner:
    """Outlines the parses of one grammar, and remembers the latest outlines.

    Without `inner_places` it gives only the outermost one, and without `contests` none of those.
    """

    def __init__(
        self, quick: QuickGrammar, inner_places: bool = True, contests: bool = True
    ) -> None:
        self._names, self._inner_places, chosen = quick.names, inner_places, quick.hypothesis
        self._texts = {x.pattern: rules.pattern_text(x.pattern) for x in quick.rules.values()}
        self._leaders = {x: chosen.ties(x)[0] for x in chosen.levels}
        self._ends = {x: _contested_ends(x, chosen.ties(x)) for x in chosen.levels if contests}
        self._known: dict[tuple[int, ...], Outline] = {}

    def __call__(self, nodes: Sequence[Node]) -> Outline:
        """The outline of a tree, given as `Node.walk` gives it."""
        key = tuple([id(node.rule) for node in nodes])
        if (outline := self._known.get(key)) is None:
            if len(self._known) > MOST_REMEMBERED:
                self._known.clear()
            names = [self._names[x] for x in dict.fromkeys(reversed(key)) if x in self._names]
            contests = dict.fromkeys(self._contests(nodes) if self._ends else ())
            places = tuple(dict.fromkeys(self._places(nodes)))[::-1]
            outline = self._known[key] = Outline(tuple(names), places, tuple(contests))
        return outline

    def _places(self, nodes: Sequence[Node]) -> Iterator[Place]:
        """A rule for the whole command is around every command, and so is no place."""
        texts = self._texts
        if nodes[0].rule and nodes[0].rule.pattern == WHOLE_PATTERN:
            nodes = nodes[1:]
        if nodes[0].children and nodes[0].rule and nodes[0].rule.pattern:
            yield None, texts[nodes[0].rule.pattern]
        for node in nodes if self._inner_places else ():
            for child in node.children:
                if child.children and child.rule and node.rule:
                    yield texts[node.rule.pattern], texts[child.rule.pattern]

    def _contests(self, nodes: Sequence[Node]) -> Iterator[Contest]:
        """The contests that each rule has lost against those at the near ends of its arguments."""
        for _, _, rule, children in nodes:
            if not rule:
                continue
            for variable, end in self._ends.get(rule.pattern, ()):
                inner = children[variable]
                while inner.rule and inner.rule.pattern[end] is ARGUMENT:
                    own, other = self._leaders[rule.pattern], self._leaders[inner.rule.pattern]
                    yield (own, other) if end == 0 else (other, own)
                    inner = inner.children[end]
