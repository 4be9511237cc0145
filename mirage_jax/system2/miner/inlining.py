"""Writes one rule into another, so that a grammar reads as a person would write it.

`move $1` and `forward` become `move forward`. A prefix that only ever follows the join becomes an
infix. The result explains the same examples, and accepts fewer commands that none of them is like.
"""

import collections
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mirage_jax.grammar.schemas import JOIN
from mirage_jax.grammar.templates import Part, Slice, Template, argument_of
from mirage_jax.system2.hypothesis import Hypothesis, Node
from mirage_jax.system2.miner import placement
from mirage_jax.system2.miner.chain import Chain
from mirage_jax.system2.rules import Parts, Pattern, Rule, keywords_of
from mirage_jax.system2.tuning import INLINING, LOSSES


class _Use(NamedTuple):
    """A rule as an argument of another."""

    parent: str
    slot: int
    child: str


class _Move(NamedTuple):
    """Uses that each become a rule, the rules that this frees, and the size that it may add."""

    uses: list[_Use]
    freed: list[str]
    room: float


def _rule(hypothesis: Hypothesis, name: str) -> Rule:
    """A name's rule, or the one that an assumed word would have."""
    return hypothesis.rules.get(name) or Rule(hypothesis.alphabet.decode(hypothesis.values[name]))


def _composed(hypothesis: Hypothesis, use: _Use) -> tuple[Pattern, Parts] | None:
    """One rule that does the work of a parent and its child, if the language allows it."""
    outer, inner = hypothesis.rules[use.parent], _rule(hypothesis, use.child)
    child, items = Pattern.of(use.child, inner), Pattern.of(use.parent, outer).items
    at = [i for i, item in enumerate(items) if item is None][use.slot]
    pattern = Pattern.from_items([*items[:at], *child.items, *items[at + 1 :]])
    later = {i: i + child.arity - 1 for i in range(use.slot + 1, len(items))}
    filling = Template(inner.template).renumbered({i: i + use.slot for i in range(child.arity)})
    template: list[Part] = []
    for part in outer.template:
        if argument_of(part) != use.slot:
            template += Template([part]).renumbered(later)
        elif not isinstance(part, Slice):
            template += filling
        elif child.arity:
            return None
        else:
            template += filling[part.start : part.stop : part.step]
    return (pattern, tuple(template)) if pattern else None


class _Census:
    """Where each rule stands in the parses of the explained examples.

    Attributes:
      total: how often each rule is used.
      uses: how often each is an argument of each other one.
      beside_join: how often the words of each directly precede (slot 0) or follow the join.
    """

    def __init__(self, chain: Chain) -> None:
        self.hypothesis = hypothesis = chain.hypothesis
        explained = [e for e, loss in zip(chain.examples, chain.losses, strict=True) if loss < 1]
        chain.effort.count_runs(explained * 3)
        nodes = [x for e in explained for tree in hypothesis.trees(e) for x in tree.walk()]
        self.total = collections.Counter(node.name for node in nodes)
        self.uses = collections.Counter(
            _Use(node.name, i, x.name) for node in nodes for i, x in enumerate(node.arguments)
        )
        self.beside_join = collections.Counter(
            _Use(JOIN, i, self._edge(x, rightmost=i == 0))
            for node in nodes
            for i, x in enumerate(node.arguments if node.name == JOIN else ())
        )

    def _edge(self, node: Node, rightmost: bool) -> str:
        """The rule that has the last word of a span, or its first."""
        while node.arguments:
            rule = self.hypothesis.rules[node.name]
            if not (rule.after if rightmost else rule.before):
                break
            node = node.arguments[-1 if rightmost else 0]
        return node.name

    def _move(self, uses: list[_Use], is_plainer: bool) -> _Move:
        filled = collections.Counter[tuple[str, int]]()
        for use in uses:
            filled[use[:2]] += self.uses[use]
        freed = [parent for (parent, _), count in filled.items() if count == self.total[parent]]
        for child in dict.fromkeys(use.child for use in uses):
            if sum(self.uses[use] for use in uses if use.child == child) == self.total[child]:
                freed.append(child)
        is_sure = filled.total() >= INLINING.fewest_uses
        return _Move(uses, freed, INLINING.room_per_rule * len(uses) * (is_plainer and is_sure))

    def _only_arranges(self, name: str) -> bool:
        """Whether a schema passes each argument on once, and adds nothing."""
        template, arity = self.hypothesis.rules[name].template, self.hypothesis.pattern(name).arity
        return len(template) == arity and set(template) == set(range(arity))

    def frames(self) -> Iterator[_Move]:
        """Writes out all that fills one slot. That is plainer if it is found nowhere else."""
        for (parent, _), uses in _grouped((use[:2], use) for use in self.uses):
            own = all(
                self.uses[use] == self.total[use.child]
                and use.child not in self.hypothesis.functions
                for use in uses
            )
            yield self._move(uses, is_plainer=own and self._only_arranges(parent))

    def _extends_keyword(self, use: _Use) -> bool:
        """Whether the child has one argument, and all its words touch keywords of its parent."""
        if use.parent == JOIN or use.child not in self.hypothesis.functions:
            return False
        if self.hypothesis.pattern(use.child).arity > 1:
            return False
        composed, parent = _composed(self.hypothesis, use), self.hypothesis.pattern(use.parent)
        return composed is not None and len(composed[0].keywords) == len(parent.keywords)

    def fillers(self) -> Iterator[_Move]:
        """Writes a rule into all that use it.

        That is plainer if it does nothing, or if all that it ever does is extend one keyword.
        """
        for child, uses in _grouped((use.child, use) for use in self.uses):
            rule = _rule(self.hypothesis, child)
            does_nothing = rule.template == (0,) and rule.arity > 0
            only_extends = len(uses) == 1 and self._extends_keyword(uses[0])
            move = self._move(uses, is_plainer=does_nothing or only_extends)
            if child in move.freed:
                yield move._replace(room=min(move.room, INLINING.room_per_rule))

    def joins(self) -> Iterator[_Move]:
        """Gives the join's work to the rules that always stand on one side of it."""

        def outermost(use: _Use) -> tuple[int, str]:
            return use.slot, keywords_of(use.child)[0 if use.slot else -1]

        leaning = [use for use, count in self.beside_join.items() if count == self.total[use.child]]
        for _, uses in sorted(_grouped((x.slot, x) for x in leaning), key=lambda x: len(x[1])):
            count = sum(map(self.beside_join.__getitem__, uses))
            if count == self.total[JOIN] >= INLINING.fewest_uses:
                freed = [JOIN, *(use.child for use in uses)]
                yield _Move(uses, freed, INLINING.room_per_rule * len(uses))
        for use in leaning:
            is_schema = use.child in self.hypothesis.functions
            has_actions = not is_schema and _rule(self.hypothesis, use.child).template
            if self.total[use.child] >= INLINING.fewest_uses and not has_actions:
                # Schemas that share the keyword must change together.
                alike = [x for x in leaning if outermost(x) == outermost(use)]
                yield _Move(alike, [x.child for x in alike], INLINING.room_per_rule * len(alike))


def _grouped(keyed: Iterable[tuple[Any, _Use]]) -> list[tuple[Any, list[_Use]]]:
    """The uses of each key, unless they are too many to write out."""
    groups = collections.defaultdict(list)
    for key, use in keyed:
        groups[key].append(use)
    return [(key, uses) for key, uses in groups.items() if len(uses) <= INLINING.most_rules]


def _apply(chain: Chain, move: _Move) -> bool:
    """Makes a move, if no example is the worse for it and the grammar stays small enough."""
    hypothesis = chain.hypothesis
    rules = [rule for use in move.uses if (rule := _composed(hypothesis, use))]
    if len(rules) < len(move.uses):
        return False
    edit: dict[str, Rule | None] = {name: None for name in move.freed if name in hypothesis.rules}
    without = hypothesis.edited(edit)
    for pattern, template in rules:
        name, displaced = placement.adding(without, pattern)
        edit |= {**displaced, name: pattern.rule(template)}
    allowance = LOSSES.per_size * move.room - LOSSES.tolerance
    trial = chain.best_trial(placement.on_every_level(hypothesis, edit), allowance, most_lost=0)
    if trial:
        chain.take(trial)
    return trial is not None


def inline(chain: Chain) -> None:
    """Inlines rules for as long as that shortens the grammar, or makes it plainer."""
    while not chain.effort.spent():
        census = _Census(chain)
        moves = (*census.joins(), *census.frames(), *census.fillers())
        if not any(_apply(chain, move) for move in moves if not chain.effort.spent()):
            return
