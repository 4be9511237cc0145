"""Grammars, their text format, and the plain-Python stepper. Nothing here uses JAX."""

from mirage_jax.grammar.schemas import JOIN, Keyword, Schema
from mirage_jax.grammar.stepper import interpret
from mirage_jax.grammar.templates import Slice, Template
from mirage_jax.grammar.text import format_grammar, parse_grammar, read_grammar, write_grammar
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings

__all__ = [
    "JOIN",
    "Grammar",
    "Keyword",
    "Schema",
    "Settings",
    "Slice",
    "Template",
    "format_grammar",
    "interpret",
    "parse_grammar",
    "read_grammar",
    "write_grammar",
]
