"""Example pairs: reading them, and generating SCAN and made-up languages. No JAX."""
