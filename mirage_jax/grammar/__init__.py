"""Grammars, their text format, and the plain-Python stepper. Nothing here uses JAX."""

from mirage_jax.grammar.formulas import Formula
from mirage_jax.grammar.reader import JOIN
from mirage_jax.grammar.rules import Condition
from mirage_jax.grammar.schemas import Keyword, Schema
from mirage_jax.grammar.stepper import interpret
from mirage_jax.grammar.templates import Slice, Template
from mirage_jax.grammar.text import format_grammar, parse_grammar, read_grammar, write_grammar
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings

__all__ = [
    "JOIN",
    "Condition",
    "Formula",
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
