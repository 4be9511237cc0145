"""Gives grammars and solutions their displays, so that their own packages need no views."""

from mirage_jax.grammar.types import Grammar
from mirage_jax.inference.trace import Solution
from mirage_jax.views import html, text


def attach_displays() -> None:
    """Makes `print(solution)` show the trace, and a notebook show tables and trees."""
    for kind, method, view in (
        (Grammar, "_repr_html_", html.grammar_html),
        (Solution, "_repr_html_", html.solution_html),
        (Solution, "__str__", text.solution_text),
    ):
        setattr(kind, method, view)
