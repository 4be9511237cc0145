"""Grammars, their text format, and the plain-Python stepper. Nothing here uses JAX."""

from mirage_jax.grammar.stepper import interpret
from mirage_jax.grammar.text import format_grammar, parse_grammar, read_grammar, write_grammar
from mirage_jax.grammar.types import JOIN, Grammar, Schema

__all__ = [
    "JOIN",
    "Grammar",
    "Schema",
    "format_grammar",
    "interpret",
    "parse_grammar",
    "read_grammar",
    "write_grammar",
]
