"""How much of a benchmark the host solves without the network.

The control puts a stand-in in the network's place, which names every keyword at every step. The
loop then applies whatever it can from the left, and no priority is ever consulted.
"""

from collections.abc import Callable, Iterable

import numpy as np

from mirage_jax.data import pcfg_set
from mirage_jax.experiments.context import RunContext
from mirage_jax.experiments.paper_runs import Results
from mirage_jax.model import Model
from mirage_jax.system1.data import vocab
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.network.initializers import init_params

_TEST_SETS: dict[str, Callable[[RunContext], Iterable[str]]] = {
    "scan": RunContext.table_splits,
    "pcfg_set": lambda _: pcfg_set.SPLITS,
    "cogs": lambda _: ["cogs"],
}
BENCHMARKS = tuple(_TEST_SETS)


def _name_all(grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
    """Turns `PRIM_0 MOD_2 PRIM_2 MOD_7 EOS` into `PRIM_0 SC_2 PRIM_2 SC_7 EOS`."""
    named = np.where(tokens >= vocab.MOD, tokens + vocab.SC - vocab.MOD, tokens)
    return Decoded(named, np.zeros(len(tokens)))


def control(context: RunContext, benchmark: str) -> Results:
    """The network and the stand-in on each test set, both under the miner's grammar of seed 0."""
    network = context.model()
    stand_in = Model(network.config, network.params)
    stand_in.decoder = _name_all
    results: Results = {}
    for split in _TEST_SETS[benchmark](context):
        grammar = context.grammar(split)
        results[split] = {
            "network": context.tally(grammar, split, network),
            "every_keyword": context.tally(grammar, split, stand_in),
        }
    return results


def untrained(context: RunContext) -> Results:
    """A network with untrained weights, on a sample of COGS's generalization set."""
    config, sample = context.model().config, context.sample(context.split("cogs").test, 1000)
    model = Model(config, init_params(config, seed=0))
    return {"untrained": context.tally(context.grammar("cogs"), sample, model)}
