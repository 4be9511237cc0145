"""Counts the rare errors of a checkpoint, by default `base`. It prints one line of JSON."""

import collections
import json
import sys

import numpy as np

import mirage_jax as mirage
from mirage_jax.experiments import unseen_grammars
from mirage_jax.system1.network.decoder import Decoded

STEPS, COMPARED_STEPS, COMMANDS = 400_000, 200_000, 20_000


def main() -> None:
    path = sys.argv[1] if len(sys.argv) > 1 else None
    model, full = mirage.load(path), mirage.load(path, full_decoding=True)
    decoder, found = model.decoder, collections.Counter[str]()

    def compared(grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
        decoded = decoder(grammar_ST, tokens, sizes)
        if found["steps_also_fully_decoded"] < COMPARED_STEPS:
            differs = decoded.tokens != full.decoder(grammar_ST, tokens, sizes).tokens
            found["steps_also_fully_decoded"] += len(sizes)
            starts = np.cumsum(sizes) - sizes
            found["steps_that_differ"] += int(np.logical_or.reduceat(differs, starts).sum())
        return decoded

    right, total = unseen_grammars.contested_commands(model, COMMANDS)
    found.update(commands=total, wrong_commands=total - right)
    model.decoder = compared
    for right, total in unseen_grammars.pattern_steps(model, STEPS)["by_length"].values():
        found.update(steps=total, wrong_steps=total - right)
    print(json.dumps(found))


if __name__ == "__main__":
    main()
