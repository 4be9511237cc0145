"""The paper's figures: exact match in percent, as mean and SEM over four runs."""

from mirage_jax.data.scan import PAPER_SPLITS

_TABLE_1 = {
    "plain": (None, (99.85, 0.00), (13.58, 0.01), (0.40, 0.13), (3.09, 3.01)),
    "library": (None, (99.91, 0.11), (15.86, 1.36), (0.03, 0.04), (0.00, 0.00)),
    "mirage": ((99.59, 0.24), (99.50, 0.30), (99.35, 0.41), (99.65, 0.20), (99.55, 0.23)),
}

ABLATIONS = {
    "no_priorities": "71.9",
    "one_step": "fails",
    "corrupt_schemas": "nearly 0",
}


def figure(model: str, split: str) -> str:
    """A cell of table 1. The paper does not say which template split it used."""
    cell = dict(zip(PAPER_SPLITS, _TABLE_1[model], strict=True)).get(split)
    return f"{cell[0]:.2f} ± {cell[1]:.2f}" if cell else "n/a"
