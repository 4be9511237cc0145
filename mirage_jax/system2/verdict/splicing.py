"""Makes up commands that a person could label, by putting parts of known commands into others."""

import collections
import itertools
from collections.abc import Iterator, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.search.hypothesis import LONGEST, Node
from mirage_jax.system2.weights.quick import QuickGrammar

_INSTANCES = 4  # Of a pattern or of a place, from which commands are spliced.
_WELL_KNOWN = 30  # With this many uses, a pattern has shown where it stands and what it takes.
_EXPECTED = 3  # Neighbours that chance would bring together this often, but never does, are wrong.

Slot = tuple[Pattern, int]
"""A pattern, and the number of one of its variables."""


def _parts(tree: Node) -> dict[int, list[Words]]:
    """For each node of a tree, by its `id`, the words that stand for each item of its pattern."""
    parts: dict[int, list[Words]] = {}
    for node in reversed(tree.walk()):
        children = (sum(parts[id(child)], ()) for child in node.children)
        items = node.rule.pattern if node.rule else node.head.split()
        parts[id(node)] = [(x,) if isinstance(x, str) else next(children) for x in items]
    return parts


def _plainest(options: Sequence[Words]) -> list[Words]:
    """The few shortest, and of those the ones with the most different words."""
    return sorted(set(options), key=lambda x: (len(x), -len(set(x)), x))[:_INSTANCES]


class Splicer:
    """Knows what the explained commands have in each slot, and what stands around it.

    Two slots are of one *kind* if the same word or pattern was seen in both. A pattern with few
    uses is taken to be of the kind of its head word, as `walk twice` is of the kind of `walk`.

    Attributes:
      uses: how often each pattern and each word was seen. A word is a pattern of that word alone.
    """

    def __init__(self, quick: QuickGrammar, pairs: Sequence[Pair]) -> None:
        self._quick, self._kinds, self.uses = (
            quick,
            dict[object, object](),
            collections.Counter[Pattern](),
        )
        self._fillers: dict[Pattern, list[Words]] = collections.defaultdict(list)
        self._around: dict[Slot, list[Words]] = collections.defaultdict(list)
        self._heads: set[tuple[Pattern, Pattern]] = set()
        distinct = sorted({(len(x.command), x.command, x.actions) for x in pairs})
        commands = []
        for _, written, actions in {
            *distinct[: tuning.WORKING_SET],
            *spread(distinct, tuning.CHECKED),
        }:
            trees = quick.hypothesis.trees(command := quick.read(written), LONGEST + len(actions))
            if len(trees) == 1 and (trees[0].children or not self._add_word(trees[0])):
                self._add(trees[0])
                commands.append(command)
        for pattern, head in self._heads:
            if not self.is_well_known(pattern):
                self._join(pattern, head)
        self._fillers = {x: _plainest(own) for x, own in sorted(self._fillers.items(), key=str)}
        self._around = {x: _plainest(own) for x, own in sorted(self._around.items(), key=str)}
        self._neighbours = collections.Counter(x for y in commands for x in self._bigrams(y))
        self._first, self._second = (
            collections.Counter(x[i] for x in self._neighbours.elements()) for i in (0, 1)
        )

    def _add_word(self, word: Node) -> bool:
        """A word that stands alone is a definition, and does not show where else it may stand."""
        self._fillers[own := (*word.head.split(),)].append(own)
        return True

    def _add(self, tree: Node) -> None:
        parts_of = _parts(tree)
        pending: list[tuple[object, Node, Words, Words]] = [("command", tree, (), ())]
        while pending:
            slot, node, before, after = pending.pop()
            parts = parts_of[id(node)]
            pattern = node.rule.pattern if node.rule else (*node.head.split(),)
            self._join(pattern, slot)
            self.uses[pattern] += 1
            self._fillers[pattern].append(sum(parts, ()))
            self._heads.add((pattern, (*node.head.split(),)))
            places = (i for i, item in enumerate(pattern) if not isinstance(item, str))
            for number, (i, child) in enumerate(zip(places, node.children, strict=True)):
                sides = sum(parts[:i], before), sum(parts[i + 1 :], ()) + after
                self._around[pattern, number].append((*sides[0], "", *sides[1]))
                pending.append(((pattern, number), child, *sides))

    def _kind(self, item: object) -> object:
        while item in self._kinds:
            item = self._kinds[item]
        return item

    def _join(self, one: object, other: object) -> None:
        if (first := self._kind(one)) != (second := self._kind(other)):
            self._kinds[first] = second

    def _bigrams(self, command: Words) -> Iterator[tuple[object, object]]:
        """The neighbours in a command, with each word that is no keyword replaced by its kind."""
        return itertools.pairwise([None, *(self._kind((word,)) for word in command), None])

    def _is_plausible(self, command: Words) -> bool:
        """Whether a command lacks neighbours that the known ones avoid, such as `twice twice`."""
        new = (x for x in self._bigrams(command) if x not in self._neighbours)
        least = _EXPECTED * self._neighbours.total()
        return not any(self._first[a] * self._second[b] >= least for a, b in new)

    def is_well_known(self, *patterns: Pattern) -> bool:
        return all(self.uses[pattern] >= _WELL_KNOWN for pattern in patterns)

    @property
    def slots(self) -> list[Slot]:
        return list(self._around)

    @property
    def patterns(self) -> list[Pattern]:
        return list(self._fillers)

    def fits(self, inner: Pattern, slot: Slot) -> bool:
        """Whether a word or a pattern is of the kind of a slot. One of no known kind may be."""
        is_argument = rules.variables(slot[0])[slot[1]] is ARGUMENT
        return self._kind(inner) == self._kind(slot) or (is_argument and not self.uses[inner])

    def instances(self, pattern: Pattern) -> list[Words]:
        return self._fillers.get(pattern, [])

    def spliced(self, fillers: Sequence[Words], slot: Slot) -> list[Words]:
        """A few plausible commands that have one of the fillers in a slot."""
        found = [
            (*around[: around.index("")], *filler, *around[around.index("") + 1 :])
            for around, filler in itertools.product(self._around.get(slot, ()), fillers)
        ]
        return _plainest(list(filter(self._is_plausible, found)))
