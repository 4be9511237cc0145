import functools

import pytest

import mirage_jax as mirage

WORDS = ["dax", "lug", "wif", "zup"]
TRAIN = [(x, x.upper()) for x in WORDS] + [(f"{x} fep", f"{x} {x}".upper()) for x in WORDS]
TRAIN += [(f"{x} kiki {y}", f"{y} {x}".upper()) for x in WORDS for y in WORDS if x != y]
TEST = [(f"{x} kiki {x}", f"{x} {x}".upper()) for x in WORDS]


@pytest.fixture
def train():
    return mirage.as_pairs(TRAIN)


@pytest.fixture
def test():
    return mirage.as_pairs(TEST)


@pytest.fixture
def sweep(train, test, tmp_path, model):
    """A sweep of a task with 20 training pairs and 4 test pairs, in this process."""
    usual = {"workdir": tmp_path / "work", "checkpoint": model, "jobs": 1, "seeds": 1}
    return functools.partial(mirage.sweep, train=train, test=test, **usual)
