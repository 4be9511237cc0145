"""Passes each target down its parse, to see what every node must give if the others are right.

If `walk twice and look -> W W L` comes out as `W L`, then `walk twice` must give `W W`.
"""

import collections
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mirage_jax.errors import InputError
from mirage_jax.grammar.rules import Pattern
from mirage_jax.system2.search import spans
from mirage_jax.system2.search.examples import Example
from mirage_jax.system2.search.hypothesis import HOLE_VALUE, LONGEST, Hypothesis, Node, function
from mirage_jax.system2.search.problem import Problem
from mirage_jax.system2.search.templates import Observation


class Demand(NamedTuple):
    """The text that a node must give in an example.

    Attributes:
      weight: how far to trust it, which is less in a larger parse. It is 0 if the example says
        nothing about the node, and the text is then what the node gives now.
    """

    node: Node
    text: str
    source: Example
    weight: float

    @property
    def observation(self) -> Observation:
        children = self.node.children
        values, heads = tuple([x.value for x in children]), tuple([x.head for x in children])
        return Observation(values, self.text, self.source, heads)


def pattern_of(node: Node) -> Pattern:
    """The pattern of a node's rule. That of a word is the word alone."""
    return node.rule.pattern if node.rule else (node.head,)


def _applied(hypothesis: Hypothesis, pattern: Pattern, children: Sequence[Node]) -> Node:
    cases = hypothesis.cases[pattern]
    with contextlib.suppress(KeyError, InputError):
        if len((node := cases.apply(children, hypothesis.classes)).value) <= LONGEST:
            return node
    return Node("", children[0].head if children else "", cases.rules[0], (*children,))


def _tree(hypothesis: Hypothesis, program: Sequence[str | Pattern]) -> Node | None:
    """The parse of a program, in which an unknown word or a rule that fails gives nothing."""
    stack: list[Node] = []
    for step in program:
        if isinstance(step, str):
            stack.append(Node(hypothesis.words.get(step, ""), step))
        else:
            at = len(stack) - hypothesis.cases[step].arity
            stack[at:] = [_applied(hypothesis, step, stack[at:])]
    return stack[0] if len(stack) == 1 else None


def _by_trying(old: Hypothesis, node: Node, text: str, outputs: Sequence[str]) -> dict[int, str]:
    """The share of each child for which just one of a few possible outputs gives the text."""
    shares, children = {}, node.children
    for i in (i for i, child in enumerate(children) if len(child.value) <= 1):
        tried = (
            (x, (*children[:i], children[i]._replace(value=x), *children[i + 1 :])) for x in outputs
        )
        fitting = [x for x, own in tried if _applied(old, pattern_of(node), own).value == text]
        if len(fitting) == 1:
            shares[i] = fitting[0]
    return shares


def _with_holes(old: Hypothesis, node: Node, holes: Sequence[int]) -> str:
    """What a node gives with a hole in the place of some children."""
    assert node.rule, "a word has no children"
    values = (HOLE_VALUE if i in holes else x.value for i, x in enumerate(node.children))
    try:
        return function(node.rule.template, old.alphabet)(*values)
    except (KeyError, InputError):
        return ""


def _by_holes(old: Hypothesis, node: Node, text: str) -> dict[int, str]:
    """The share of each child that alone could make up for all that is wrong."""
    shares = {}
    for i in range(len(node.children)):
        output = _with_holes(old, node, [i])
        step = 1 if HOLE_VALUE in output else -1  # The rule may reverse the child.
        if (share := spans.share([output[::step]], text[::step])) is not None:
            shares[i] = share
    return shares


def _by_anchors(old: Hypothesis, node: Node, text: str) -> dict[int, str]:
    """The shares of several wrong children, if known actions stand between them in the text."""
    parts = node.rule.template if node.rule else ()
    holes = [x for x in parts if isinstance(x, int) and node.children[x].rule]
    first, *anchors = _with_holes(old, node, holes).split(HOLE_VALUE)
    if len(holes) < 2 or len(anchors) != len(holes):
        return {}
    if not (text.startswith(first) and text.endswith(last := anchors.pop())):
        return {}
    rest, shares = text.removeprefix(first).removesuffix(last), []
    for anchor in anchors:
        if not anchor or rest.count(anchor) != 1:
            return {}
        share, rest = rest.split(anchor)
        shares.append(share)
    found = dict(zip(holes, [*shares, rest], strict=True))
    is_plausible = all(set(x) & set(node.children[i].value) for i, x in found.items())
    return found if is_plausible else {}


def _shares(old: Hypothesis, node: Node, text: str, outputs: Sequence[str]) -> dict[int, str]:
    """What the children of a node must give, as far as that can be told."""
    if outputs:
        return _by_trying(old, node, text, outputs)
    if node.value == text:
        return {i: child.value for i, child in enumerate(node.children)}
    return _by_holes(old, node, text) or _by_anchors(old, node, text)


def _of_example(old: Hypothesis, example: Example, problem: Problem) -> Iterator[Demand]:
    outputs, program = problem.few_outputs, old.program(example.command) or ()
    problem.effort.count(4 + 2 * len(program))
    if not (tree := _tree(old, program)):
        return
    weight = 1 / max(1, sum(not isinstance(step, str) for step in program)) ** 2
    pending: list[tuple[Node, str | None]] = [(tree, example.target)]
    while pending:
        node, text = pending.pop()
        if text is None:
            yield Demand(node, node.value, example, 0)
            pending += ((child, None) for child in node.children)
            continue
        yield Demand(node, text, example, weight)
        problem.effort.count(len(node.children) * len(outputs))
        shares = _shares(old, node, text, outputs) if node.children else {}
        pending += ((child, shares.get(i)) for i, child in enumerate(node.children))


def demands(
    hypothesis: Hypothesis, examples: Iterable[Example], problem: Problem
) -> dict[Pattern, list[Demand]]:
    """One demand for each use of each pattern and word in some examples."""
    found = collections.defaultdict(list)
    for example in examples:
        for demand in _of_example(hypothesis, example, problem):
            found[pattern_of(demand.node)].append(demand)
    return found
