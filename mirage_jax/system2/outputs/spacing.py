"""Turns a grammar over pieces into one with glue.

The search sees the pieces without their spaces. Each place between two pieces of an output comes
from a *gap* between two parts of some rule, and the gap is closed if the pairs mostly have no space
there.
"""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence

from mirage_jax.errors import InputError
from mirage_jax.grammar.rules import ARGUMENT, JOIN_PATTERN, Rule
from mirage_jax.grammar.schemas import Schema
from mirage_jax.grammar.templates import Part, Template
from mirage_jax.grammar.tree import Atom
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Words
from mirage_jax.system2.outputs.pieces import SPACE, Pieces, glued, spaced
from mirage_jax.system2.search import tuning
from mirage_jax.system2.verdict.derivations import Deriver

Gap = tuple[Schema | str | None, int]
"""A schema, a primitive or `_IN_A_ROW`, and the number of the part after the gap."""

_IN_A_ROW = None  # Atoms that stand side by side, alone or by a join that only concatenates them.


def without_spaces(pieces: Pieces) -> Words:
    return tuple(piece for piece in pieces if piece != SPACE)


def _concatenates(schema: Schema) -> bool:
    return schema.pattern == JOIN_PATTERN and schema.template == (0, 1) and not schema.conditions


def _size(part: Part, atom: Atom) -> int:
    """How many pieces a part of an atom's template gives."""
    if isinstance(part, int | str):
        return 1 if isinstance(part, str) else atom.arguments[part].size
    return len(Template([part]).evaluate([x.actions for x in atom.arguments], lambda x: (x,))[0])


def _places(atoms: Sequence[Atom]) -> Iterator[tuple[Atom, Gap, int]]:
    """Each gap of a derivation, with the number of pieces before it and the atom that has it."""
    pending = [(Atom.in_a_row(atoms), 0)]
    while pending:
        atom, start = pending.pop()
        rule: Schema | str | None = atom.schema
        parts: Sequence[Part] = atom.schema.template if atom.schema else range(len(atom.arguments))
        if not atom.arguments:
            rule, parts = atom.name, atom.actions
        elif atom.schema and _concatenates(atom.schema):
            rule = _IN_A_ROW
        at = start
        for number, part in enumerate(parts):
            if start < at < start + atom.size:  # An empty part at either end leaves no gap.
                yield atom, (rule, number if rule else 1), at
            if isinstance(part, int):
                pending.append((atom.arguments[part], at))
                if rule is _IN_A_ROW and not atom.arguments[part].arguments:
                    word = atom.arguments[part]
                    yield from ((word, (word.name, x), at + x) for x in {0, word.size})
            at += _size(part, atom)


class _Votes:
    """How often the pairs have no space in each gap, and how often they have one.

    A primitive that stands in a row also has a gap before its first piece, and after its last.
    """

    def __init__(self, grammar: Grammar, cut: Iterable[tuple[Words, Pieces]]) -> None:
        self.closed, self.open = collections.Counter[Gap](), collections.Counter[Gap]()
        derive = Deriver(grammar)
        for command, pieces in cut:
            if (derivation := derive(command)) and derivation.gives(without_spaces(pieces)):
                self._add(derivation.atoms, pieces)

    def _add(self, atoms: Sequence[Atom], pieces: Pieces) -> None:
        before = (x for x, piece in zip((SPACE, *pieces), pieces, strict=False) if piece != SPACE)
        is_closed = [*(piece != SPACE for piece in before), False]
        places = list(_places(atoms))
        sharing = collections.Counter((atom, at) for atom, _, at in places)
        for atom, gap, at in places:
            if is_closed[at]:
                self.closed[gap] += 1
            elif sharing[atom, at] == 1:  # Around an empty part, either gap may hold the space.
                self.open[gap] += 1

    def is_closed(self, gap: Gap, share: float = tuning.CLOSE) -> bool:
        return self.closed[gap] > share * (self.closed[gap] + self.open[gap])

    def template(self, rule: Schema | str, parts: Iterable[Part]) -> Template:
        items = ([x] if self.is_closed((rule, i)) else [SPACE, x] for i, x in enumerate(parts))
        return glued(itertools.chain.from_iterable(items))


def _affixes(grammar: Grammar, votes: _Votes, words: Iterable[str]) -> Iterator[tuple[str, Rule]]:
    """Schemas for the primitives that are always glued to a neighbour, as `PL -> s` may be.

    A stem that always has an ending is among them, so the commonest are taken until they account
    for the glue.
    """
    sides = {x: [(x, 0), (x, len(grammar.primitives[x]))] for x in words if grammar.primitives[x]}
    left = votes.closed[_IN_A_ROW, 1]
    for word in sorted(sides, key=lambda x: (-max(map(votes.closed.__getitem__, sides[x])), x)):
        before, after = (int(votes.is_closed(gap, tuning.NEARLY_ALL)) for gap in sides[word])
        if left > 0 and (before or after):
            left -= before * votes.closed[sides[word][0]] + after * votes.closed[sides[word][1]]
            own = votes.template(word, grammar.primitives[word])
            inside = spaced(zip(own))
            pattern = (*[ARGUMENT] * before, *word.split(), *[ARGUMENT] * after)
            yield word, Rule(pattern, glued([*[0] * before, *inside, *[before] * after]))


def with_glue(grammar: Grammar, cut: Iterable[tuple[Words, Pieces]], start: Grammar) -> Grammar:
    """The grammar that gives the outputs themselves, from one that gives their pieces.

    Args:
      grammar: the grammar over pieces.
      cut: commands, each with the pieces of its output.
      start: the rules that were given, whose primitives must stay primitives.
    """
    votes = _Votes(grammar, cut)
    primitives = {x: votes.template(x, own).literals for x, own in grammar.primitives.items()}
    schemas = [x._replace(template=votes.template(x, x.template)) for x in grammar.schemas]
    plain = dataclasses.replace(grammar, primitives=primitives, schemas=tuple(schemas))
    joins = [schema for schema in grammar.schemas if schema.pattern == JOIN_PATTERN]
    if not votes.closed[_IN_A_ROW, 1] or not all(map(_concatenates, joins)):
        return plain
    loosest = min((x.priority for x in schemas if not x.closed), default=2) - 1
    join = joins[0] if joins else Schema.of(Rule(JOIN_PATTERN, Template([0, 1]), loosest))
    schemas = [schema for schema in schemas if schema.pattern != JOIN_PATTERN]
    if votes.is_closed((_IN_A_ROW, 1), tuning.NEARLY_ALL):
        join = join._replace(template=glued([0, 1]))
    else:
        fixed = set(start.primitives).union(*grammar.classes.values())
        for word, rule in _affixes(grammar, votes, primitives.keys() - fixed):
            del primitives[word]
            schemas.append(Schema.of(rule.on_level(*join.level)))
    try:
        return dataclasses.replace(grammar, primitives=primitives, schemas=(*schemas, join))
    except InputError:  # The other patterns do not allow these.
        return plain
