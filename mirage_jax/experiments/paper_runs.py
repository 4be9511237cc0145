"""The paper's own experiments. Each function returns the `results` of one record."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mirage_jax.data import scan
from mirage_jax.data.pairs import Pair
from mirage_jax.experiments import ablations, seq2seq, unseen_grammars
from mirage_jax.experiments.context import RunContext
from mirage_jax.inference.scoring import evaluate
from mirage_jax.model import Model
from mirage_jax.sweeps.rows import DatasetTask
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.network.decoder import Decoded
from mirage_jax.system1.training import checkpoints
from mirage_jax.system2.paper.cscg import direct, episodes, hmm

Results = dict[str, Any]

_HMM_CLONES, _HMM_ROUNDS, _HMM_TESTS = 100, 30, 1000


def _distinct_inputs(context: RunContext, model: Model, seed: int) -> int:
    """How many different inputs the network is given while it solves all of SCAN."""
    seen: set[bytes] = set()

    def counting(grammar_ST: np.ndarray, tokens: np.ndarray, sizes: np.ndarray) -> Decoded:
        seen.update(x.tobytes() for x in np.split(tokens, np.cumsum(sizes)[:-1]))
        return model.decoder(grammar_ST, tokens, sizes)

    watched = Model(model.config, model.params)
    watched.decoder = counting
    context.tally(context.grammar("full", seed=seed), "full", watched)
    return len(seen)


def scan_row(context: RunContext, model: Model, extractor: str, seed: int) -> Results:
    """A network's tally on each split of table 1, under the grammar that an extractor finds."""
    return {
        name: context.tally(context.grammar(name, extractor, seed), name, model)
        for name in context.table_splits()
    }


def _table_1(
    context: RunContext, preset: str, seed: int, together: Sequence[int], extractors: Sequence[str]
) -> tuple[Model, Results]:
    """The first of the seeds that are trained `together` trains them all, in one program."""
    context.train_together({f"{preset}_{x}": context.config(preset, x) for x in together})
    model, training = context.trained(f"{preset}_{seed}", context.config(preset, seed))
    results: Results = {"training": training, "inputs": _distinct_inputs(context, model, seed)}
    for extractor in extractors:
        results[extractor] = scan_row(context, model, extractor, seed)
    return model, results


def mirage(context: RunContext, seed: int, together: Sequence[int] = ()) -> Results:
    """Table 1 for `base` with each extractor, and exact steps on unseen random grammars."""
    model, results = _table_1(context, "base", seed, together, ("miner", "cscg"))
    count = context.effort.unseen_steps if seed == 0 else context.effort.further_unseen_steps
    results["steps"] = unseen_grammars.pattern_steps(model, count)
    return results


def paper(context: RunContext, seed: int, together: Sequence[int] = ()) -> Results:
    """Table 1 for the paper's network, and its accuracy on unseen random grammars."""
    model, results = _table_1(context, "paper", seed, together, ("miner",))
    config, draws = context.config("paper", seed), context.effort.draws
    results["steps"] = unseen_grammars.own_steps(config, model.params, 16 * draws)
    results["by_depth"] = unseen_grammars.commands_by_depth(model, (2, 3, 4), max(1, draws // 2))
    return results


def rung(context: RunContext, name: str, change: str, config: TrainConfig) -> Results:
    """A rung of the ladder."""
    model, training = context.trained(name, config)
    return {
        "change": change,
        "training": training,
        "steps": unseen_grammars.own_steps(config, model.params, 16 * context.effort.draws),
        "scan": context.tally(context.grammar("full"), "full", model),
    }


def baseline(
    context: RunContext, name: str, config: TrainConfig, split: str, library: bool
) -> Results:
    """A Transformer trained on a split. The library is the grammar mined from its training set."""
    data = context.split(split)
    grammar = context.grammar(split) if library else None
    train, test = seq2seq.baseline_rows(data.train, data.test, grammar)
    training = context.train(name, config, DatasetTask(f"SCAN {split}", train))
    right = seq2seq.count_right(checkpoints.load(context.path(name)), test)
    return {"training": training, "test": [right, len(data.test)]}


def ablation(context: RunContext, preset: str = "base") -> Results:
    """The ablations, on all of SCAN."""
    grammar, model = context.grammar("full"), context.model(preset)
    results: Results = {"grammar": str(grammar)}
    for name in ablations.ABLATIONS:
        ablated, max_steps = ablations.ablate(name, grammar)
        network = ablations.ablate_model(name, model)
        score = evaluate(network, ablated, context.split("full").test, max_steps=max_steps)
        results[name] = [score.correct, score.total]
    results["random_priorities"] = [
        context.tally(ablations.random_priorities(grammar, seed), "full", model)
        for seed in range(context.effort.draws)
    ]
    results["corrupt_one"] = {
        word: context.tally(ablations.corrupt(grammar, {word}), "full", model)
        for word in map(grammar.name_of, grammar.schemas)
    }
    return results


def trained_without_priorities(context: RunContext, config: TrainConfig) -> Results:
    """A network that never saw a priority, on all of SCAN."""
    model, training = context.trained("without_priorities", config)
    return {"training": training, "test": context.tally(context.grammar("full"), "full", model)}


def one_pass(context: RunContext, config: TrainConfig) -> Results:
    """A model meta-trained to map a grammar and a command straight to the output."""
    rows = seq2seq.direct_training_rows(min(100_000, 80 + config.steps * config.batch_size))
    training = context.train("one_pass", config, DatasetTask("whole outputs", rows))
    data = context.split("full")
    test = seq2seq.direct_test_rows(context.grammar("full"), data.test)
    right = seq2seq.count_right(checkpoints.load(context.path("one_pass")), test)
    return {"training": training, "test": [right, len(data.test)]}


def greedy_miner(context: RunContext, seed: int) -> Results:
    """Table 1 as the paper describes it: its miner with its network."""
    return {"greedy": scan_row(context, context.model("paper", seed), "greedy", seed)}


def _cscg_alone_splits(context: RunContext) -> Sequence[str]:
    return ("length",) if context.effort.smoke else scan.PAPER_SPLITS[1:]


def _train_cscg_alone(context: RunContext, name: str) -> tuple[hmm.ClonedHMM, list[Pair]]:
    """Appendix C's model for a split, and the pairs that it was trained on."""
    pairs = context.sample(context.split(name).train, context.effort.hmm_pairs)
    streams = [episodes.symbols(pair) for pair in pairs]
    return hmm.train(streams, _HMM_CLONES, _HMM_ROUNDS, context.seed), pairs


def cscg_alone(context: RunContext) -> Results:
    """Appendix C."""
    results: Results = {"one_clone": {}, "all_clones": {}}
    for name in _cscg_alone_splits(context):
        model, _ = _train_cscg_alone(context, name)
        test = context.sample(context.split(name).test, _HMM_TESTS)
        for variant, tallies in results.items():
            outputs = direct.predict(model, (p.command for p in test), variant == "all_clones")
            right = sum(out == pair.actions for out, pair in zip(outputs, test, strict=True))
            tallies[name] = [right, len(test)]
    return results


def pictures(context: RunContext) -> Results:
    """What figures 2 and 3 draw. Figure 3 needs the whole split at any budget."""
    edges = episodes.transitions(*_train_cscg_alone(context, _cscg_alone_splits(context)[0]))
    pairs = scan.load_split("simple", context.data_dir).train
    return {
        "grammar": str(context.induced(pairs, "cscg", context.seed)),
        "transitions": [[*edge, count] for edge, count in edges.items()],
    }
