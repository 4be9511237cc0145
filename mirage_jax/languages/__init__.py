"""Generators of made-up languages, for tests and experiments. No JAX."""
