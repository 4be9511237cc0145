"""Scores Mirage: induces a grammar from each training set, and solves its test set.

  mirage evaluate [--splits=simple,length,...] [--data_dir=DIR] [--details] [--compare]
  mirage evaluate (--train=FILE | --grammar=FILE) --test=FILE [--group_column=3]

With no flag, it runs on the generated SCAN splits. Misses are results, and leave the status 0.
"""

import json
from collections.abc import Sequence

from absl import flags

import mirage_jax as mirage
from mirage_jax import files
from mirage_jax.data import scan
from mirage_jax.experiments import ablations, published
from mirage_jax.system2.verdict import Verdict
from mirage_jax.system2.weights.likelihood import DEFAULT_LAPSE
from mirage_jax.views import scores

from . import common, inputs, reading

_SPLITS = flags.DEFINE_list(
    "splits",
    None,
    f"Of {', '.join(scan.KNOWN_SPLITS)}; any other in --data_dir; or all.",
)
_DATA_DIR = flags.DEFINE_string(
    "data_dir", None, "A folder of SCAN, PCFG SET, COGS or SLOG files, plain or gzipped."
)
_TEST = reading.TestFile()
_GRAMMAR = flags.DEFINE_string("grammar", None, "A grammar file, in place of inducing one.")
_CHECKPOINT = flags.DEFINE_string("checkpoint", None, inputs.CHECKPOINT_HELP)
_COMPARE = flags.DEFINE_bool("compare", False, "Score base and paper, in a row each.")
_ABLATION = flags.DEFINE_enum("ablation", "none", ablations.ABLATIONS, "One of the paper's.")
_FORMAT = flags.DEFINE_enum("format", "text", ["text", "jsonl"], "How to print.")
_DETAILS = flags.DEFINE_bool("details", False, "Print each split's groups, doubts and misses.")
_BY_LENGTH = flags.DEFINE_bool("by_length", False, "Print the accuracy by length.")
_PREDICTIONS = common.output_flag("predictions", "Write every prediction, as JSON Lines.")
_ABSTAIN = flags.DEFINE_bool("abstain", False, "Count an answer that is in doubt as an error.")
_LAPSE = flags.DEFINE_float(
    "lapse", DEFAULT_LAPSE, "The share of random outputs in the log-likelihood.", 0, 1
)


def _splits() -> list[scan.Split]:
    train, test = reading.TRAIN.value, _TEST.value
    if _TEST.group_column.value is not None and not test:
        raise mirage.InputError("--group_column goes with --test=FILE; COGS and SLOG need none")
    if not (train or test):
        names = scan.chosen_splits(_SPLITS.value, _DATA_DIR.value)
        return [scan.load_split(name, _DATA_DIR.value) for name in names]
    if not (test and (train or _GRAMMAR.value)) or _SPLITS.value or _DATA_DIR.value:
        raise mirage.InputError(
            "give --test with --train or --grammar, and without --splits or --data_dir"
        )
    return [scan.Split(test, *_TEST.read_both(), scan.OWN_FILES)]


def _checkpoints() -> Sequence[str | None]:
    if not _COMPARE.value:
        return [_CHECKPOINT.value]
    if _CHECKPOINT.value or _PREDICTIONS.value:
        raise mirage.InputError("--compare goes without --checkpoint and --predictions")
    return list(scores.NETWORK_TITLES)


def _verdict(split: scan.Split, given: mirage.Grammar | None) -> Verdict | None:
    """Induces a split's grammar, or judges the given one on --train, and says the verdict."""
    if given and not reading.TRAIN.value:
        return None
    if not reading.TRAIN.value:
        verdict = inputs.induce(split.train, split.name)
        inputs.describe_briefly(verdict, split.name)
        return verdict
    common.log.info("Training pairs: %s", reading.TRAIN.value)
    verdict = inputs.verdict_on(split.train, reading.TRAIN.value, given)
    inputs.describe(verdict, (pair.command for pair in split.test))
    return verdict


def _score(model: "mirage.Model", split: scan.Split, grammar: mirage.Grammar) -> scores.Result:
    grammar, max_steps = ablations.ablate(_ABLATION.value, grammar)
    score = mirage.evaluate(
        model,
        grammar,
        split.test,
        split.train,
        max_steps=max_steps,
        unordered=_TEST.unordered.value,
    )
    figure = "n/a" if split.origin == scan.OWN_FILES else published.for_split(split.name)
    result = scores.Result(split, score, figure, grammar.settings)
    if grammar.evidence and _ABLATION.value == "none":
        result = scores.with_weights(result, grammar, _LAPSE.value)
    return scores.abstaining(result, inputs.ABSTAINED) if _ABSTAIN.value else result


def main(arguments: list[str]) -> None:
    common.no_arguments(arguments)
    given = inputs.read_given_grammar(_GRAMMAR.value) if _GRAMMAR.value else None
    if _ABSTAIN.value and _ABLATION.value != "none":
        raise mirage.InputError("--abstain goes without --ablation")
    if _ABSTAIN.value and given:
        inputs.check_evidence(given)
    names, splits = _checkpoints(), _splits()
    common.start_jax()
    models = {x: ablations.ablate_model(_ABLATION.value, inputs.load_model(x)) for x in names}

    results: dict[str | None, list[scores.Result]] = {name: [] for name in names}
    with common.printing(files_follow=bool(_PREDICTIONS.value)) as show:
        for split in splits:
            verdict = _verdict(split, given)
            grammar = verdict.grammar if verdict else given
            assert grammar is not None
            training = scores.training_summary(verdict) if verdict else {}
            for name, model in models.items():
                results[name].append(result := _score(model, split, grammar))
                if _FORMAT.value == "jsonl":
                    settings = {"ablation": _ABLATION.value, "checkpoint": name or "base"}
                    show(json.dumps(scores.summary(result) | training | settings))
            # The table of --compare has only the share of answers in doubt, and not their reason.
            for remark in scores.remarks(result, with_doubt=_COMPARE.value):
                common.log.warning(remark)
        first = results[names[0]]
        if _FORMAT.value == "text":
            show(
                scores.comparison(results)
                if _COMPARE.value
                else scores.report(first, _DETAILS.value, _BY_LENGTH.value)
            )
        if _PREDICTIONS.value:
            files.write_atomically(_PREDICTIONS.value, scores.predictions(first))


if __name__ == "__main__":
    common.run(main, __doc__)
