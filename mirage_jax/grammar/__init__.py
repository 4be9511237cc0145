"""Grammars, their text format, and the plain-Python stepper. Nothing here uses JAX."""
