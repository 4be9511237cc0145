import itertools
import types

import pytest

from mirage_jax.system2 import budget


@pytest.fixture(autouse=True, scope="module")
def slow_clock():
    """A search's clock takes a nanosecond for each look at it, however busy the machine is."""
    clock = types.SimpleNamespace(monotonic=itertools.count(0, 1e-9).__next__)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(budget, "time", clock)
        yield
