"""Published exact match in percent. The paper's figures are mean and SEM over four runs."""

from mirage_jax.data.scan import PAPER_SPLITS

TABLE_SPLITS = (*PAPER_SPLITS, "template_jump_around_right")
"""The paper does not say which template split it used, so our table 1 has two."""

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

PCFG_TRANSFORMER = {"pcfgset": "91.7", "systematicity": "71.9", "productivity": "50.0"}
"""The Transformer of Hupkes et al. (2020): means of three runs, from their predictions."""

COGS = "99.5"
"""On the generalization set: T5 with CSL's data augmentation (Qiu et al., 2022).

It is the figure on the variable-free forms that we use, and not the best on COGS.
"""


def for_split(split: str) -> str:
    """What `mirage evaluate` shows beside its own score."""
    return {**PCFG_TRANSFORMER, "cogs": COGS}.get(split) or figure("mirage", split)


def figure(model: str, split: str) -> str:
    """A cell of the paper's table 1, with its template figure under `around right`."""
    cell = dict(zip(PAPER_SPLITS, _TABLE_1[model], strict=True)).get(split)
    return f"{cell[0]:.2f} ± {cell[1]:.2f}" if cell else "n/a"
