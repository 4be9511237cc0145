"""The named recipes. Importing this does not start JAX."""

from mirage_jax.system1.config import PRESETS, preset

__all__ = ["PRESETS", "preset"]
