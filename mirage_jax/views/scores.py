"""What `mirage evaluate` prints and writes."""

import collections
import dataclasses
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mirage_jax.data import cogs, pcfg_set
from mirage_jax.data.scan import OWN_FILES, Split
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import Settings
from mirage_jax.inference.scoring import Prediction, Score
from mirage_jax.system2.verdict import Verdict, misses
from mirage_jax.system2.weights import likelihood
from mirage_jax.system2.weights.doubts import Doubt
from mirage_jax.system2.weights.weighing import weigh
from mirage_jax.views import text

NETWORK_TITLES = {"paper": "the paper's network", "base": "our network"}

_MOST_DOUBTS, _MOST_COMMANDS, _MOST_SHARES = 3, 10, 30

_DIFFERENCE = (
    "The paper's network (1.19M parameters) reads flat grammar tokens under one causal mask and\n"
    "trains on two-deep inputs; ours (203k) reads a position per keyword, sees four tokens to\n"
    "each side, and trains on any depth. Both rows use one grammar: --extractor=greedy takes it\n"
    "from the paper's miner too."
)
_NOTES = {
    "full": "full: the grammar is induced from the same 20,910 pairs that it is tested on.",
    "own draw": "simple: this is our own seeded 80/20 draw. --data_dir reads the official one.",
    "template_around_right": (
        "template_around_right: the published figure is for a template split that the paper "
        "does not name."
    ),
    pcfg_set.ORIGIN: (
        f"{pcfg_set.ORIGIN}: we train on PCFG SET's development pairs, filtered as the official "
        "training sets are.\nThe published figure is the Transformer of Hupkes et al. (2020), "
        "trained on those much larger sets.\nThe Neural-Symbolic Recursive Machine (Li et al.) "
        "reports 100."
    ),
    cogs.ORIGIN: (
        f"{cogs.ORIGIN}: the logical forms of Qiu et al. (2022), which have no word indices."
    ),
    "cogs": (
        "cogs: the published figure is T5 with CSL (Qiu et al., 2022), on the same forms.\nOn the "
        "original forms, CPG has 100, given a grammar of the input (Klinger et al., 2023)."
    ),
}


class Doubted(NamedTuple):
    """The answers that are in doubt and the others, and how many of each are right."""

    in_doubt: int
    correct_in_doubt: int
    others: int
    correct_others: int

    @property
    def share(self) -> str:
        return text.percent(self.in_doubt, max(1, self.in_doubt + self.others))


class Likelihoods(NamedTuple):
    """The log-likelihood of the test outputs, and the commands that have several outputs."""

    total: float
    lapse: float
    shares: Sequence[likelihood.Share]


class Result(NamedTuple):
    """A split's score, the published figure, and how the grammar reads commands.

    Under a learned grammar, it also has the doubts and the probability of each prediction, the
    tally of those doubts, and the likelihoods.
    """

    split: Split
    score: Score
    published: str
    settings: Settings
    doubts: Sequence[Sequence[Doubt]] | None = None
    probabilities: Sequence[float | None] = ()
    likelihoods: Likelihoods | None = None
    doubted: Doubted | None = None


def with_weights(result: Result, grammar: Grammar, lapse: float) -> Result:
    """Adds what the evidence says. A command that fails counts as a wrong answer."""
    answers, log_chance = result.score.predictions, likelihood.Likelihood(grammar, lapse)
    doubts, probabilities, total = [], list[float | None](), 0.0
    for pair, output, _, _ in answers:
        weighed = weigh(grammar, pair.command)
        doubts.append(weighed.doubts if weighed else ())
        probabilities.append(
            weighed.probability_of(output) if weighed and output is not None else None
        )
        total += log_chance(weighed, pair.actions)
    tally = collections.Counter(
        (bool(own), not x.fault) for x, own in zip(answers, doubts, strict=True)
    )
    sides = ((tally[x, True] + tally[x, False], tally[x, True]) for x in (True, False))
    return result._replace(
        doubts=doubts,
        probabilities=probabilities,
        likelihoods=Likelihoods(total, lapse, list(likelihood.shares(grammar, result.split.test))),
        doubted=Doubted(*next(sides), *next(sides)),
    )


def abstaining(result: Result, error: str) -> Result:
    """The result if each answer in doubt is withheld, and gets this error instead."""
    predictions = tuple(
        x._replace(output=None, error=error, fault="doubt") if doubts and not x.error else x
        for x, doubts in zip(result.score.predictions, result.doubts or (), strict=True)
    )
    correct = sum(x.fault is None for x in predictions)
    score = dataclasses.replace(result.score, predictions=predictions, correct=correct)
    return result._replace(score=score)


def remarks(result: Result, with_doubt: bool) -> Iterator[str]:
    """A warning of test commands that occur in training, and maybe the commonest doubt."""
    split, score = result.split, result.score
    if score.overlap and (split.name != "full" or split.origin == OWN_FILES):
        shared = f"{score.overlap} of {score.total} test commands"
        yield f"Warning: {split.name}: {shared} also occur in training."
    reasons = collections.Counter(x[0].sentence.split(";")[0] for x in result.doubts or () if x)
    for reason, count in reasons.most_common(1) if with_doubt else ():
        yield f"{split.name}: {count:,} answers have this doubt: {reason.removesuffix('.')}."


def summary(result: Result) -> dict[str, Any]:
    """A split's line in `--format=jsonl`."""
    fields = ("correct", "total", "accuracy", "overlap", "faults")
    lengths = ("by_command_length", "by_output_length")
    return {
        "split": result.split.name,
        "data": result.split.origin,
        **{name: getattr(result.score, name) for name in fields + lengths},
        **({"by_group": groups} if (groups := result.score.by_group) else {}),
        **({"doubts": result.doubted._asdict()} if result.doubted else {}),
        **(_likelihood_summary(result.likelihoods) if result.likelihoods else {}),
    }


def _likelihood_summary(found: Likelihoods) -> dict[str, Any]:
    """JSON has no infinity, so an output that is impossible without lapses gives `null`."""
    shares = [x._asdict() | {"command": " ".join(x.command)} for x in found.shares]
    total = found.total if math.isfinite(found.total) else None
    return {"log_likelihood": total, "lapse": found.lapse, **({"shares": shares} if shares else {})}


def training_summary(verdict: Verdict) -> dict[str, Any]:
    """What a split's line in `--format=jsonl` says of the training pairs."""
    estimate = verdict.estimate
    return {
        "explained": verdict.fit.explained,
        "train_total": verdict.fit.total,
        "held_out": estimate
        and {
            "correct": estimate.held_out.explained,
            "total": estimate.held_out.total,
            "constant_correct": estimate.constant.explained,
            "of_final_grammar": estimate.of_final_grammar,
            "longest": estimate.longest and [estimate.longest.explained, estimate.longest.total],
        },
    }


def predictions(results: Sequence[Result]) -> Iterator[str]:
    """Every prediction, as the lines of a JSON Lines file."""
    lines = (
        {
            "split": split.name,
            "line": pair.line,
            "command": " ".join(pair.command),
            "expected": pair.actions,
            "output": output,
            "correct": fault is None,
            "fault": fault,
            "error": error,
            **({} if pair.group is None else {"group": pair.group}),
            **({} if doubts is None else {"doubts": [x.sentence for x in doubts[i]]}),
            **({"probability": probabilities[i]} if probabilities else {}),
        }
        for split, score, _, _, doubts, probabilities, *_ in results
        for i, (pair, output, error, fault) in enumerate(score.predictions)
    )
    return (json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def _lengths(title: str, tallies: Mapping[int, tuple[int, int]]) -> str:
    rows = [(str(n), f"{c}/{t}", text.percent(c, t) + "%") for n, (c, t) in tallies.items()]
    return text.table([(title, "correct", "accuracy"), *rows], text_columns=0)


def _groups(results: Mapping[str, Result]) -> str:
    """A split's accuracy by group, in a column for each of the named results."""
    split, score, *_ = next(iter(results.values()))
    if not (groups := score.by_group):
        return ""
    title = "category" if split.origin == cogs.ORIGIN else "group"
    tallies = [result.score.by_group for result in results.values()]
    rows = [[title, *(cell for name in results for cell in ("correct", name))]]
    for group in sorted(groups, key=lambda x: (len(x) * x.isdecimal(), x)):  # 9 comes before 10.
        rows.append([group or "(empty)"])
        for correct, total in (tally[group] for tally in tallies):
            rows[-1] += [f"{correct}/{total}", text.percent(correct, total) + "%"]
    return f"{split.name}, by {title}:\n{text.table(rows, text_columns=1)}"


def _miss(miss: Prediction) -> str:
    got = miss.error or f"got {' '.join(miss.output or ()):.100}"
    return f"  line {miss.pair.line}, {miss.fault} at fault: {miss.pair!s:.200}; {got}"


def _misses(result: Result) -> str:
    """The misses by fault, and then by the words that they share, with examples."""
    split, score = result.split, result.score
    blame = ", ".join(f"{fault} {count}" for fault, count in score.faults.items())
    lines = [f"{split.name}: misses by fault: {blame}"]
    by_pair = {(miss.pair, miss.pair.line): miss for miss in score.misses}
    missed = [miss.pair for miss in score.misses if miss.fault != "doubt"]
    groups = misses.by_shared_words(missed, split.test, result.settings)
    for group in groups:
        lines += [group.heading, *(_miss(by_pair[pair, pair.line]) for pair in group.examples)]
    if any(len(group.examples) < len(group.pairs) for group in groups):
        lines.append("--predictions writes all.")
    return "\n".join(lines)


def _doubts(result: Result) -> str:
    """The accuracy with and without a doubt, and the commonest doubts, each with an example."""
    if not (result.doubts and (tally := result.doubted) and tally.in_doubt):
        return ""

    def accuracy(correct: int, total: int) -> str:
        return (
            f"{correct:,} of {total:,} are right"
            + f" ({text.percent(correct, total or 1)}%)" * (total > 0)
        )

    lines = [
        f"{result.split.name}: of the answers in doubt, "
        f"{accuracy(tally.correct_in_doubt, tally.in_doubt)}; of the others, "
        f"{accuracy(tally.correct_others, tally.others)}. The commonest doubts:"
    ]
    by_subject = collections.defaultdict(list)
    for prediction, doubts in zip(result.score.predictions, result.doubts, strict=True):
        for subject, sentence, _ in doubts:
            by_subject[subject].append((prediction.pair.command, sentence))
    for own in sorted(by_subject.values(), key=len, reverse=True)[:_MOST_DOUBTS]:
        command, sentence = min(own, key=lambda x: len(x[0]))
        lines.append(f"  {len(own):,}, such as '{' '.join(command):.100}': {sentence}")
    return "\n".join(lines)


def _likelihoods(result: Result) -> str:
    """The log-likelihood, and how the probabilities compare with the shares of several outputs."""
    if not (found := result.likelihoods):
        return ""
    name, each = result.split.name, found.total / result.score.total
    line = (
        f"{name}: the log-likelihood of the outputs is {found.total:,.1f}, or {each:.3f} each, if "
        f"{100 * found.lapse:g}% are lapses."
    )
    if not found.shares:
        return line
    times = collections.Counter(x.command for x in found.shares for _ in range(x.count))
    gap = sum(abs(x.share - x.probability) for x in found.shares) / len(found.shares)
    shown = dict(times.most_common(_MOST_COMMANDS))
    rows = [("command", "output", "times", "share", "probability")]
    for command, output, count, share, probability in found.shares:
        if command in shown and len(rows) <= _MOST_SHARES:
            cells = (f"{' '.join(x):.50}" for x in (command, output))
            rows.append((*cells, str(count), f"{share:.2f}", f"{probability:.2f}"))  # type: ignore[arg-type]
    return (
        f"{line}\n{len(times):,} of the commands have several outputs. On average, the share of "
        f"an output is {gap:.2f} from its probability:\n{text.table(rows, text_columns=2)}"
        + "\n--format=jsonl lists them all."
        * (len(rows) <= len(found.shares))
    )


def _notes(results: Sequence[Result]) -> str:
    public = (split for split, *_ in results if split.origin != OWN_FILES)
    keys = {key for split in public for key in (split.name, split.origin)}
    return "\n".join(note for key, note in _NOTES.items() if key in keys)


def comparison(results: Mapping[Any, Sequence[Result]]) -> str:
    """A row for each shipped network, by its name, and a column for each split."""
    first = next(iter(results.values()))
    rows = [("exact match, %", *(result.split.name for result in first))]
    for name, row in results.items():
        cells = (text.percent(result.score.correct, result.score.total) for result in row)
        rows.append((NETWORK_TITLES[name], *cells))
    rows.append(("published", *(result.published for result in first)))
    if any(result.doubted for result in first):
        rows.append(("answers in doubt, %", *(x.doubted.share if x.doubted else "" for x in first)))
    parts = [text.table(rows, text_columns=1), _DIFFERENCE, _notes(first)]
    for column in zip(*results.values(), strict=True):
        parts.append(
            _groups(dict(zip(map(NETWORK_TITLES.__getitem__, results), column, strict=True)))
        )
    return "\n\n".join(filter(None, parts))


def _overview(results: Sequence[Result]) -> str:
    """A row for each split with misses: what is at fault, and whether the doubts foresaw them."""
    missed = [result for result in results if result.score.correct < result.score.total]
    faults = list({fault: None for result in missed for fault in result.score.faults})
    rows = [["misses", *(f"{fault} at fault" for fault in faults)]]
    rows[0] += ["right in doubt", "right otherwise"] * any(result.doubted for result in missed)
    for split, score, *_, tally in missed:
        rows.append([split.name, *(str(score.faults.get(fault, 0)) for fault in faults)])
        if tally:
            rows[-1].append(f"{tally.correct_in_doubt}/{tally.in_doubt}")
            rows[-1].append(f"{tally.correct_others}/{tally.others}")
    return text.table(rows) if missed else ""


def report(results: Sequence[Result], details: bool, by_length: bool) -> str:
    """The table of splits, and their misses: a row for each split, or else in detail.

    The details are the accuracy by group, the doubts, and examples of the misses. A lone split
    always gets them, since they fit on a screen.
    """
    rows = [["split", "data", "correct", "total", "accuracy", "published"]]
    rows[0] += ["in doubt"] * any(result.doubted for result in results)
    for split, score, published, *_, doubted in results:
        counts = (
            str(score.correct),
            str(score.total),
            text.percent(score.correct, score.total) + "%",
        )
        rows.append([split.name, split.origin, *counts, published])
        rows[-1] += [f"{doubted.share}%"] if doubted else []
    parts = [text.table(rows, text_columns=2), _notes(results)]
    details = details or len(results) == 1
    for result in results:
        split, score = result.split, result.score
        if details:
            parts += [_groups({"accuracy": result}), _doubts(result), _likelihoods(result)]
            parts += [_misses(result)] if score.correct < score.total else []
        if by_length:
            commands = _lengths("command length", score.by_command_length)
            outputs = _lengths("output length", score.by_output_length)
            parts += [f"{split.name}, by length:\n{commands}", outputs]
    if not details:
        parts += [_overview(results), "--details shows each split's groups, doubts and misses."]
    return "\n\n".join(filter(None, parts))
