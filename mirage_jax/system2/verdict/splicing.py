"""Makes up commands that a person could label, by putting parts of known commands into others."""

import collections
import itertools
from collections.abc import Iterable, Sequence

from mirage_jax.data.pairs import Pair
from mirage_jax.grammar import rules
from mirage_jax.grammar.rules import ARGUMENT, Pattern
from mirage_jax.grammar.words import Words
from mirage_jax.system2.search import tuning
from mirage_jax.system2.search.examples import spread
from mirage_jax.system2.search.hypothesis import LONGEST, Node
from mirage_jax.system2.verdict.support import check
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


class _Habits:
    """What some commands never do, although chance would often have them do it."""

    def __init__(self, commands: Iterable[Sequence[object]]) -> None:
        self._neighbours = collections.Counter[tuple[object, object]]()
        having, total = collections.Counter[object](), 0
        always_before: dict[object, set[object]] = {}
        for command in commands:
            self._neighbours.update(itertools.pairwise([None, *command, None]))
            having.update(set(command))
            total += 1
            for at, word in enumerate(command):
                always_before.setdefault(word, set(command[:at])).intersection_update(command[:at])
        self._times = collections.Counter(first for first, _ in self._neighbours.elements())
        self._needed = {
            word: {x for x in own if having[word] * (1 - having[x] / total) >= _WELL_KNOWN}
            for word, own in always_before.items()
        }

    def allow(self, command: Sequence[object]) -> bool:
        """Refuses neighbours such as `twice twice`, and a passive's `by` without its `was`."""
        new = (x for x in itertools.pairwise([None, *command, None]) if x not in self._neighbours)
        least = _EXPECTED * self._neighbours.total()
        if any(self._times[first] * self._times[second] >= least for first, second in new):
            return False
        return all(self._needed.get(x, set()) <= {*command[:at]} for at, x in enumerate(command))


class Splicer:
    """Knows what the explained commands have in each slot, and what stands around it.

    Two slots are of one *kind* if the same word or pattern was seen in both. A pattern with few
    uses is taken to be of the kind of its head, as `walk twice` is of the kind of `walk`.

    Attributes:
      uses: how often each pattern and each word was seen. A word is a pattern of that word alone.
    """

    def __init__(self, quick: QuickGrammar, pairs: Sequence[Pair]) -> None:
        self.uses = collections.Counter[Pattern]()
        self._kinds: dict[object, object] = {}
        self._fillers: dict[Pattern, list[Words]] = collections.defaultdict(list)
        self._around: dict[Slot, list[Words]] = collections.defaultdict(list)
        self._seen: set[tuple[Pattern, object]] = set()
        self._heads: dict[Pattern, Slot] = {}
        distinct = sorted({(len(x.command), x.command, x.actions) for x in pairs})
        sample = {*distinct[: tuning.WORKING_SET], *spread(distinct, tuning.CHECKED)}
        commands = []
        for _, written, actions in sorted(sample):
            trees = quick.hypothesis.trees(command := quick.read(written), LONGEST + len(actions))
            if len(trees) == 1 and trees[0].children:
                self._add(trees[0])
                commands.append(command)
            elif len(trees) == 1 and check(quick.grammar, [(written, actions)]).explained:
                # A definition does not show where else its word may stand.
                self._fillers[word := tuple(trees[0].head.split())].append(word)
        for pattern, head in self._heads.items():
            if not self.is_well_known(pattern):
                self._join(pattern, head)
        self._fillers = {x: _plainest(own) for x, own in sorted(self._fillers.items(), key=str)}
        self._around = {x: _plainest(own) for x, own in sorted(self._around.items(), key=str)}
        self._slots_with_words = {slot for x, slot in self._seen if not rules.variables(x)}
        self._kind_uses = collections.Counter(map(self._kind, self.uses.elements()))
        self._habits = _Habits(map(self._as_kinds, commands))

    def _add(self, tree: Node) -> None:
        parts_of = _parts(tree)
        pending: list[tuple[object, Node, Words, Words]] = [("command", tree, (), ())]
        while pending:
            slot, node, before, after = pending.pop()
            parts = parts_of[id(node)]
            pattern = node.rule.pattern if node.rule else (*node.head.split(),)
            self._join(pattern, slot)
            self._seen.add((pattern, slot))
            self.uses[pattern] += 1
            self._fillers[pattern].append(sum(parts, ()))
            places = (i for i, item in enumerate(pattern) if not isinstance(item, str))
            for number, (i, child) in enumerate(zip(places, node.children, strict=True)):
                sides = sum(parts[:i], before), sum(parts[i + 1 :], ()) + after
                self._around[pattern, number].append((*sides[0], "", *sides[1]))
                pending.append(((pattern, number), child, *sides))
                if child.head == node.head and pattern not in self._heads:
                    self._heads[pattern] = pattern, number

    def _kind(self, item: object) -> object:
        while item in self._kinds:
            item = self._kinds[item]
        return item

    def _join(self, one: object, other: object) -> None:
        if (first := self._kind(one)) != (second := self._kind(other)):
            self._kinds[first] = second

    def _as_kinds(self, command: Words) -> list[object]:
        """A command in which each word that is no keyword is replaced by its kind."""
        return [self._kind((word,)) for word in command]

    def is_well_known(self, pattern: Pattern) -> bool:
        return self.uses[pattern] >= _WELL_KNOWN

    def may_fit(self, inner: Pattern, slot: Slot) -> bool:
        """Whether one of the two kinds has been seen too seldom to be told from the other."""
        return min(self._kind_uses[self._kind(x)] for x in (inner, slot)) < _WELL_KNOWN

    @property
    def slots(self) -> list[Slot]:
        return list(self._around)

    @property
    def patterns(self) -> list[Pattern]:
        return list(self._fillers)

    def fits(self, inner: Pattern, slot: Slot) -> bool:
        """Whether a word or a pattern is of the kind of a slot.

        A word of no known kind may stand where other words do. A well-known pattern takes only the
        class words that it was seen with, as not every verb can do without an object.
        """
        if rules.variables(slot[0])[slot[1]] is not ARGUMENT:
            if self.is_well_known(slot[0]):
                return (inner, slot) in self._seen
        elif not self.uses[inner]:
            return slot in self._slots_with_words
        return self._kind(inner) == self._kind(slot)

    def instances(self, pattern: Pattern) -> list[Words]:
        return self._fillers.get(pattern, [])

    def spliced(self, fillers: Sequence[Words], slot: Slot) -> list[Words]:
        """A few plausible commands that have one of the fillers in a slot."""
        found = [
            (*around[: around.index("")], *filler, *around[around.index("") + 1 :])
            for around, filler in itertools.product(self._around.get(slot, ()), fillers)
        ]
        return _plainest([x for x in found if self._habits.allow(self._as_kinds(x))])
