"""The paper's own experiments. Each function returns the `results` of one record."""

from typing import Any

from mirage_jax.data import languages, scan
from mirage_jax.experiments import ablations, random_grammars, seq2seq
from mirage_jax.experiments.lab import Lab
from mirage_jax.experiments.scoring import evaluate
from mirage_jax.inference.model import load
from mirage_jax.system1.config import TrainConfig
from mirage_jax.system1.training import checkpoints
from mirage_jax.system2.cscg import direct, episodes, hmm
from mirage_jax.system2.cscg.extractor import CSCG

Results = dict[str, Any]

_HMM_CLONES, _HMM_ROUNDS, _HMM_TESTS = 100, 30, 1000


def mirage(lab: Lab, seed: int) -> Results:
    """Table 1 with each extractor, and exact steps on unseen random grammars."""
    training, model = lab.train(f"base_{seed}", lab.base_config(seed)), lab.model(seed)
    results: Results = {"training": training}
    for extractor in ("miner", "cscg"):
        results[extractor] = {
            name: lab.tally(lab.induce(lab.split(name).train, extractor, seed), name, model)
            for name in scan.PAPER_SPLITS
        }
    lengths = (16,) if lab.effort.smoke else (16, 32, 64, 256)
    draws = max(1, lab.effort.draws // 2)
    results["steps"] = random_grammars.step_accuracy(model.config, model.params, lengths, draws)
    return results


def baseline(lab: Lab, name: str, config: TrainConfig, split: str, library: bool) -> Results:
    """A Transformer trained on a split. The library is the grammar mined from its training set."""
    data = lab.split(split)
    grammar = lab.induce(data.train) if library else None
    train, test = seq2seq.baseline_rows(data.train, data.test, grammar)
    training = lab.train(name, config, seq2seq.DatasetTask(f"SCAN {split}", train))
    right = seq2seq.count_right(checkpoints.load(lab.path(name)), test)
    return {"training": training, "test": [right, len(data.test)]}


def paper_preset(lab: Lab, config: TrainConfig) -> Results:
    training = lab.train("paper", config)
    model = load(lab.path("paper"))
    splits = {
        name: lab.tally(lab.induce(lab.split(name).train), name, model)
        for name in scan.PAPER_SPLITS
    }
    return {"training": training, "miner": splits}


def ablation(lab: Lab) -> Results:
    """The ablations, on all of SCAN."""
    data = lab.split("full")
    grammar = lab.induce(data.train)
    results: Results = {"grammar": str(grammar)}
    for name in ablations.ABLATIONS:
        ablated, max_steps = ablations.ablate(name, grammar)
        score = evaluate(lab.model(), ablated, data.test, max_steps=max_steps)
        results[name] = [score.correct, score.total]
    results["random_priorities"] = [
        lab.tally(ablations.random_priorities(grammar, seed), "full")
        for seed in range(max(1, lab.effort.draws // 2))
    ]
    results["corrupt_one"] = {
        word: lab.tally(ablations.corrupt(grammar, {word}), "full") for word in grammar.by_modifier
    }
    return results


def one_pass(lab: Lab, config: TrainConfig) -> Results:
    """A model meta-trained to map a grammar and a command straight to the output."""
    rows = seq2seq.direct_training_rows(min(100_000, 80 + config.steps * config.batch_size))
    training = lab.train("one_pass", config, seq2seq.DatasetTask("whole outputs", rows))
    data = lab.split("full")
    test = seq2seq.direct_test_rows(lab.induce(data.train), data.test)
    right = seq2seq.count_right(checkpoints.load(lab.path("one_pass")), test)
    return {"training": training, "test": [right, len(data.test)]}


def greedy_miner(lab: Lab) -> Results:
    return {
        name: lab.tally(lab.induce(lab.split(name).train, "greedy"), name)
        for name in (*scan.PAPER_SPLITS, *lab.extra_splits())
    }


def cscg_alone(lab: Lab) -> Results:
    """Appendix C."""
    results: Results = {"one_clone": {}, "all_clones": {}}
    for name in ("length",) if lab.effort.smoke else scan.PAPER_SPLITS[1:]:
        data = lab.split(name)
        streams = [episodes.symbols(p) for p in lab.sample(data.train, lab.effort.hmm_pairs)]
        model = hmm.train(streams, _HMM_CLONES, _HMM_ROUNDS, lab.seed)
        test = lab.sample(data.test, _HMM_TESTS)
        for variant, tallies in results.items():
            outputs = direct.predict(model, (p.command for p in test), variant == "all_clones")
            right = sum(out == pair.actions for out, pair in zip(outputs, test, strict=True))
            tallies[name] = [right, len(test)]
    return results


def pictures(lab: Lab) -> Results:
    """What figures 2 and 3 draw. It is quick, and needs the whole split at any budget."""
    pairs, extractor = scan.load_split("simple", lab.data_dir).train, CSCG(seed=lab.seed)
    edges = extractor.transitions(pairs)
    return {
        "grammar": str(lab.induce(pairs, extractor)),
        "transitions": [[*edge, count] for edge, count in edges.items()],
    }


def disguises(lab: Lab) -> Results:
    """The paper's splits with every word renamed, and with every command mirrored."""
    results: Results = {}
    for label, disguise in (("renamed", languages.renamed), ("mirrored", languages.mirrored)):
        for name in ("length",) if lab.effort.smoke else (*scan.PAPER_SPLITS, *lab.extra_splits()):
            train, test = disguise(lab.split(name).train), disguise(lab.split(name).test)
            for extractor in ("miner", "cscg"):
                tally = lab.tally(lab.induce(train, extractor), test)
                results.setdefault(f"{extractor}, {label}", {})[name] = tally
    return results
