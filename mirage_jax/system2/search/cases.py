"""Finds cases on a class: further templates of a pattern, which a head word selects."""

from collections.abc import Iterator, Sequence

from mirage_jax.grammar.rules import Condition, Rule
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.system2.search.hypothesis import Hypothesis
from mirage_jax.system2.search.templates import Observation

Members = tuple[str, frozenset[str]]
"""The name of a class, and words that must join it."""


def further(
    hypothesis: Hypothesis, own: Sequence[Rule], template: Template, seen: Sequence[Observation]
) -> Iterator[tuple[list[Rule], Members | None]]:
    """A pattern's rules with one more template, for the head words that it was seen with."""
    classes = {x: y for x, y in hypothesis.classes.items() if x not in hypothesis.keywords}
    for i in range(len(seen[0].heads)):
        heads = frozenset(x.heads[i] for x in seen)
        if not heads <= hypothesis.words.keys():
            continue
        new = [hypothesis.new_class_name()] * (len(heads) > 1)  # One word would be a patch.
        for name in [*(x for x in classes if heads & classes[x]), *new]:
            case = own[0]._replace(template=template, conditions=(Condition(i, name),))
            yield [*(x for x in own if x.conditions != case.conditions), case], (name, heads)
        for name in (x for x in classes if not heads & classes[x] and not own[1:]):
            case = own[0]._replace(conditions=(Condition(i, name),))
            yield [own[0]._replace(template=template), case], None


def _paradigms(hypothesis: Hypothesis) -> Iterator[dict[str, Part]]:
    """For each pattern whose cases differ in just one action, the action of each class.

    The cases `$1 runs -> $1 SG` and `$1@many runs -> $1 PL` give `{"": "SG", "many": "PL"}`.
    """
    for own in (cases.rules for cases in hypothesis.cases.values()):
        names = [x.conditions[0].word_class if x.conditions else "" for x in own]
        columns = [x for x in zip(*(x.template for x in own), strict=False) if len(set(x)) > 1]
        is_plain = len(columns) == 1 and all(isinstance(x, str) for x in columns[0])
        if is_plain and len(set(names)) == len(own):
            yield dict(zip(names, columns[0], strict=True))


def by_analogy(
    hypothesis: Hypothesis, rule: Rule, seen: Sequence[Observation]
) -> Iterator[list[Rule]]:
    """A new rule with the cases of another pattern that has one of its actions.

    If `$1 sleeps` gives `SG` or `PL` by the class of `$1`, then so may `$1 sees $2`.
    """
    for paradigm in {(*x.items(),): x for x in _paradigms(hypothesis)}.values():
        present = [x for x in paradigm if paradigm[x] in rule.template]
        for i in range(len(seen[0].heads) if len(present) == 1 else 0):
            found = (
                next((x for x in paradigm if head in hypothesis.classes.get(x, ())), "")
                for head in {x.heads[i] for x in seen}
            )
            if present == [*set(found)]:
                old = paradigm[present[0]]
                yield [
                    rule._replace(
                        template=Template(new if x == old else x for x in rule.template),
                        conditions=(Condition(i, name),) if name else (),
                    )
                    for name, new in paradigm.items()
                ]
