r"""Glue: a token of a template that mixes text with values, such as `+$2` or `capital($1)`.

The text joins the nearest action of each value, as if outputs were strings with spaces between
their actions. In such a token, a backslash ends a variable and makes the next character text, so
`$1\0` is `$1` followed by `0`.
"""

import dataclasses
import re
from collections.abc import Callable, Mapping

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError
from mirage_jax.grammar.formulas import Formula
from mirage_jax.grammar.slices import Slice
from mirage_jax.grammar.words import Words, as_phrase, split_words

Value = int | Slice | Formula
"""A whole argument, counted from 0; a slice of one; or a formula."""

VARIABLE_START = re.compile(r"\$[0-9(]")
"""A token without this is one literal action, whatever else it holds."""


@dataclasses.dataclass(frozen=True, init=False)
class Glue:
    """Text and values that are written without a space between them.

    >>> print(Glue("capital(", 0, ")"), Glue(0, "0"))
    capital($1) $1\\0
    """

    pieces: tuple[str | Value, ...]

    def __init__(self, *pieces: str | Value) -> None:
        merged: list[str | Value] = []
        for piece in pieces:
            if not isinstance(piece, str | Value):
                raise InputError(f"{piece!r:.40} is no text, argument, slice or formula")
            if isinstance(piece, str) and as_phrase(piece) != piece.replace(" ", ""):
                raise InputError(f"the glued text {piece!r:.40} must have no spaces")
            if isinstance(piece, str) and merged and isinstance(merged[-1], str):
                merged[-1] = as_phrase(merged[-1] + piece)
            else:
                merged.append(piece)
        if len(merged) < 2:
            raise InputError("glue needs a value, and text or another value to join it to")
        vars(self)["pieces"] = tuple(merged)

    @property
    def values(self) -> list[Value]:
        return [piece for piece in self.pieces if not isinstance(piece, str)]

    @property
    def arguments(self) -> list[int]:
        """The arguments that it draws on, counted from 0."""
        return [i for x in self.values for i in ([x] if isinstance(x, int) else x.arguments)]

    def renumbered(self, numbers: Mapping[int, int]) -> "Glue":
        def renumber(piece: str | Value) -> str | Value:
            if isinstance(piece, int):
                return numbers.get(piece, piece)
            return piece if isinstance(piece, str) else piece.renumbered(numbers)

        return Glue(*map(renumber, self.pieces))

    def actions(self, read: Callable[[Value], Words]) -> Words:
        """The glued actions, given a function that reads the actions of a value."""
        texts, left = [], limits.MAX_GLUED_CHARACTERS
        try:
            for piece in self.pieces:
                words = (piece,) if isinstance(piece, str) else read(piece)
                if (left := left - sum(map(len, words))) < 0:
                    raise LimitError(
                        f"it is over the limit of {limits.MAX_GLUED_CHARACTERS:,} characters"
                    )
                texts.append(" ".join(words))
        except LimitError as error:
            raise LimitError(f"{self!s:.60} fails: {error}") from None
        return split_words("".join(texts))

    def __str__(self) -> str:
        written = ""
        for piece in self.pieces:
            if isinstance(piece, str):
                written += escaped(piece, follows_value=bool(written))
            else:
                written += f"${piece + 1}" if isinstance(piece, int) else str(piece)
        return written


def escaped(text: str, follows_value: bool = False) -> str:
    """Text as it is written in a token that has, or seems to have, a variable.

    Its first character must not go on with the value before it, or start a setting or a comment.
    """
    misread = "0123456789[" if follows_value else "@#\ufeff"
    return "\\" * (text[0] in misread) + re.sub(r"[\\$]", r"\\\g<0>", text)
