"""A written grammar of any format under other priorities, for the search for rivals."""

from typing import Self

from mirage_jax.errors import InputError
from mirage_jax.grammar import stepper, tokens
from mirage_jax.grammar.matches import Shape, shape_of
from mirage_jax.grammar.schemas import Keyword
from mirage_jax.grammar.tree import expand
from mirage_jax.grammar.types import Grammar
from mirage_jax.system2.examples import Alphabet, Example
from mirage_jax.system2.hypothesis import Hypothesis
from mirage_jax.system2.rules import Edit, Rule


class Reordering(Hypothesis):
    """A hypothesis that holds only a grammar's priorities, and runs commands with the stepper.

    Schemas that must have one priority share a rule, under the name of the first in `by_modifier`.
    """

    RUN_COST = 20

    __slots__ = ("_name_of", "_source")

    def __init__(self, grammar: Grammar, alphabet: Alphabet) -> None:
        super().__init__(alphabet)
        self._source = grammar
        self._name_of: dict[Keyword, str] = {}
        keywords = {schema: keywords for keywords, schema in grammar.lexicon.schemas.items()}
        for name, schema in grammar.by_modifier.items():
            outer = [keyword for keyword in keywords[schema] if keyword.competes]
            if outer and outer[0] not in self._name_of:
                tied = grammar.tied_to(schema)
                self._name_of |= {k: name for s in tied for k in keywords[s] if k.competes}
                before, after = max(s.before for s in tied), max(s.after for s in tied)
                self.rules[name] = Rule((), before, after, schema.priority, schema.groups_right)
        self._reshape(dict(self.rules))

    def edited(self, edit: Edit) -> Self:
        new = super().edited(edit)
        new._source, new._name_of = self._source, self._name_of
        return new

    def skeleton(self, example: Example) -> Shape:
        return shape_of(tokens.read_command(self._source, example.command))

    def run(self, example: Example, longest: int) -> tuple[str, bool]:
        try:
            atoms = stepper.final_atoms(self._source, example.command, self._settled)
            if sum(atom.size for atom in atoms) <= longest:
                return self.alphabet.encode(expand(atoms)), True
        except InputError:
            pass
        return "", False

    def _settled(self, shape: Shape) -> list[int]:
        return stepper.settled([keyword and self._moved(keyword) for keyword in shape])

    def _moved(self, keyword: Keyword) -> Keyword:
        if not keyword.competes:
            return keyword
        rule = self.rules[self._name_of[keyword]]
        return Keyword("", keyword.before, keyword.after, rule.priority, rule.groups_right)
