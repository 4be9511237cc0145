import pytest

from mirage_jax.system2 import effort
from mirage_jax.system2.paper import greedy
from mirage_jax.system2.search import tuning


@pytest.fixture
def short_searches(monkeypatch):
    """Every stage of the search still runs, but it gives up far sooner."""
    for module in (effort, greedy):
        monkeypatch.setattr(module, "MOST_WORK", 2e5)
    for name, value in {"SLICE": 1e4, "START": 4e4, "STEPS": 4, "PATIENCE": 2}.items():
        monkeypatch.setattr(tuning, name, value)
