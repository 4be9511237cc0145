import dataclasses

import pytest

import mirage_jax as mirage
from mirage_jax.probing import recording


@pytest.fixture(autouse=True)
def small_calls(monkeypatch):
    """A call has four short rows, so that little is padding, and a few states take two calls."""
    monkeypatch.setattr(recording, "_TOKENS_PER_CALL", 64)


@pytest.fixture(scope="session")
def shallow(model):
    """The first two layers of the shipped network, whose programs compile in half the time."""
    params = {name: x for name, x in model.params.items() if name not in ("blocks_2", "blocks_3")}
    return mirage.Model(dataclasses.replace(model.config, layers=2), params)
