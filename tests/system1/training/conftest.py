import jax
import pytest


@pytest.fixture(scope="module")
def quick_compiler():
    """The networks of these tests are so small that compiling takes far longer than running."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield {"JAX_DISABLE_MOST_OPTIMIZATIONS": "1"}
    jax.config.update("jax_disable_most_optimizations", before)
