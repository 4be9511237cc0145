"""Compares outputs whose parts may come in any order, as the conjuncts of a logical form do."""

import re

from mirage_jax.errors import InputError
from mirage_jax.grammar.words import Words

_OPENERS, _CLOSERS = "([{", ")]}"


class Matcher:
    """Says whether an output is the expected one.

    `marks` are the separators, with spaces between them, around which the order does not matter.
    A part never leaves its brackets. Without marks, the outputs must be equal.

    >>> same = Matcher(";")
    >>> same(("a", ";", "f(b;c)"), ("f(c;b)", ";", "a")), same(("f(a;b)",), ("b);f(a",))
    (True, False)
    """

    def __init__(self, marks: str | None = None) -> None:
        if marks is not None and not marks.split():
            raise InputError("`unordered` is empty; give the mark between the parts, such as ';'")
        self.marks = sorted(set((marks or "").split()), key=lambda mark: (-len(mark), mark))
        # A mark such as `AND` is not looked for inside a longer word.
        own = (rf"(?<!\w){x}(?!\w)" if x.isalnum() else re.escape(x) for x in self.marks)
        self._cuts = re.compile(f"({'|'.join([*own, *map(re.escape, _OPENERS + _CLOSERS)])})")

    def __call__(self, output: Words | None, expected: Words) -> bool:
        if output is None or output == expected or not self.marks:
            return output == expected
        return self._in_order(output) == self._in_order(expected)

    def _in_order(self, actions: Words) -> str:
        """A text that is the same for every order of the parts."""
        levels: list[list[list[str]]] = [[[]]]  # Each open bracket has parts, made of pieces.

        def closed() -> str:
            return "\n".join(sorted("\t".join(part) for part in levels.pop()))

        for piece in filter(None, map(str.strip, self._cuts.split(" ".join(actions)))):
            if piece in self.marks:
                levels[-1].append([])
            elif piece in _CLOSERS and levels[1:]:
                inside = closed()
                levels[-1][-1] += [inside, piece]
            else:
                levels[-1][-1].append(piece)
                levels += [[[]]] if piece in _OPENERS else []
        return "\0".join([closed() for _ in range(len(levels))])
