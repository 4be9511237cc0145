"""The peer of the whole loop: Lark's LALR parser, which runs SCAN's grammar with no network.

It is set up as Lark's manual advises for speed. The transformer runs during the parse, so no tree
is built, and rules with a single child are inlined. The basic lexer is the faster one here.
"""

import lark

from benchmarks import workloads
from benchmarks.workloads import Case
from mirage_jax.data import scan

Actions = tuple[str, ...]

_GRAMMAR = """
?start: clause
    | start "and" clause -> both
    | start "after" clause -> after
?clause: phrase
    | clause "twice" -> twice
    | clause "thrice" -> thrice
?phrase: PRIMITIVE
    | phrase PRIMITIVE -> directed
    | phrase "opposite" PRIMITIVE -> opposite
    | phrase "around" PRIMITIVE -> around
PRIMITIVE: "walk" | "look" | "run" | "jump" | "left" | "right" | "turn"
%ignore " "
"""


class _Interpreter(lark.Transformer):
    def PRIMITIVE(self, word: str) -> Actions:
        return workloads.SCAN_GRAMMAR.primitives[word]

    def directed(self, values: list[Actions]) -> Actions:
        return values[1] + values[0]

    def opposite(self, values: list[Actions]) -> Actions:
        return values[1] * 2 + values[0]

    def around(self, values: list[Actions]) -> Actions:
        return (values[1] + values[0]) * 4

    def twice(self, values: list[Actions]) -> Actions:
        return values[0] * 2

    def thrice(self, values: list[Actions]) -> Actions:
        return values[0] * 3

    def both(self, values: list[Actions]) -> Actions:
        return values[0] + values[1]

    def after(self, values: list[Actions]) -> Actions:
        return values[1] + values[0]


def loop() -> Case:
    parser = lark.Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Interpreter())
    return workloads.answering(scan.all_pairs(), lambda texts: list(map(parser.parse, texts)))
