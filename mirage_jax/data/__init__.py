"""Reading and writing example pairs, and the public benchmarks. No JAX."""
