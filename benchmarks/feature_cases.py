"""The cases of `make features`. Each writes its inputs, and knows what a right result is."""

import collections
import contextlib
import functools
import json
import random
import re
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import mirage_jax as mirage
from benchmarks import feature_inputs as inputs
from benchmarks.feature_calls import SUGGESTIONS
from benchmarks.feature_inputs import Language, Row
from mirage_jax.languages import modifier_languages
from mirage_jax.system2.verdict import judge

_HELD_OUT = 200
_STUDIED = 1000  # The training pairs behind the doubts and the suggestions.

Check = Callable[[str, str], float]
"""From what a process wrote to its standard output and error, to the share that is right."""


class Trial(NamedTuple):
    """One size of one case, and the empty folder in which it runs."""

    folder: Path
    size: int
    seed: int

    def write(self, grammar: mirage.Grammar, asked: Iterable[Row] = ()) -> None:
        """Saves a grammar, and the commands to be answered under it."""
        mirage.write_grammar(grammar, self.folder / "given.grammar")
        inputs.write_lines(self.folder / "commands.txt", (command for command, _ in asked))

    def train_on(self, rows: Sequence[Row]) -> None:
        inputs.write_tsv(self.folder / "train.tsv", rows)

    def shows(self, file: str, words: Iterable[str]) -> Check:
        """Checks that the text of a picture or of a page has these words."""

        def check(*_: str) -> float:
            shown = (self.folder / file).read_text("utf-8")
            return statistics.fmean(word in shown for word in words)

        return check


class Case(NamedTuple):
    """A feature at its usual size.

    Attributes:
      size: the usual size of its input.
      unit: what the size counts.
      prepare: writes the inputs of a trial, and returns its check.
      call: a function of `feature_calls` with its arguments, in which `{size}` is filled in.
      command: the arguments of `mirage`, likewise, or None to run only through Python.
      least: the share of the result that must be right. A learned part may fall short of all.
    """

    size: int
    unit: str
    prepare: Callable[[Trial], Check]
    call: str
    command: str | None = None
    least: float = 1.0


def _prints(lines: Sequence[str]) -> Check:
    return lambda out, _: statistics.fmean(
        found == line for found, line in zip(out.splitlines(), lines, strict=True)
    )


def _share_explained(grammar: mirage.Grammar, rows: Sequence[Row]) -> float:
    right = 0
    for command, actions in rows:
        with contextlib.suppress(mirage.InputError):
            right += " ".join(mirage.interpret(grammar, command)) == actions
    return right / len(rows)


def _mislabelled(rows: Sequence[Row], every: int) -> tuple[list[Row], int]:
    """Adds an action to some outputs, and says how many are still right."""
    changed = [(x, y + " WRONG" * (i % every == 0)) for i, (x, y) in enumerate(rows)]
    return changed, len(rows) - len(rows[::every])


@functools.cache
def _many_rows(seed: int, count: int) -> list[Row]:
    """Each joins two pairs of a language, which is quicker than to draw so many."""
    rng, rows = random.Random(seed), inputs.patterns(seed, min(count, 2000)).rows
    halves = (rng.sample(rows, 2) for _ in range(count))
    return [(f"{a[0]} {b[0]}", f"{a[1]} {b[1]}") for a, b in halves]


def _reading(form: str, size: int) -> Case:
    def prepare(trial: Trial) -> Check:
        rows = _many_rows(trial.seed, trial.size)
        inputs.WRITERS[form](trial.folder / f"pairs.{form}", rows)
        return _prints(list(map("\t".join, rows)))

    return Case(size, "pairs", prepare, f"read pairs.{form}" + " pairs.tgt" * (form == "parallel"))


def _induction(extractor: str, language: Callable[[int, int], Language], size: int) -> Case:
    def prepare(trial: Trial) -> Check:
        rows = language(trial.seed, trial.size + _HELD_OUT).rows
        test = [row for row in rows if row[0].count(" ") > 1][:_HELD_OUT]
        trial.train_on(sorted(set(rows) - set(test)))
        return lambda out, _: _share_explained(mirage.parse_grammar(out), test)

    command = f"induce --train=train.tsv --extractor={extractor}"
    least = 0.9 if extractor == "miner" else 0.8  # The paper's learn such a language only in part.
    return Case(size, "pairs", prepare, f"induce {extractor}", command, least)


def _verdict(trial: Trial, wrong_every: int | None = None) -> Check:
    grammar, rows = inputs.classes(trial.seed, trial.size)
    rows, right = _mislabelled(rows, wrong_every) if wrong_every else (rows, len(rows))
    trial.write(grammar, rows[1:2])
    trial.train_on(rows)
    return lambda out, err: f"{right} of {len(rows)}" in (out + err).replace(",", "")


def _with_a_rare_keyword(
    trial: Trial, language: Callable[[int, int], Language], shown: int
) -> tuple[str, list[str]]:
    """Leaves only so many training pairs with one keyword. Returns it, and the other commands."""
    grammar, rows = language(trial.seed, trial.size + _STUDIED)
    studied, asked = rows[trial.size :], rows[: trial.size]
    uses = collections.Counter(word for command, _ in asked for word in command.split())
    keywords = [schema.modifier for schema in grammar.schemas]
    word = min((x for x in uses if keywords.count(x) == 1), key=uses.__getitem__)
    left_out = [row for row in studied if word in row[0].split()][shown:]
    trial.train_on([row for row in studied if row not in left_out])
    trial.write(grammar, asked)
    return word, [command for command, _ in asked]


def _doubts(trial: Trial) -> Check:
    """Every command with a keyword that only two pairs show is in doubt, but not all others are."""
    word, commands = _with_a_rare_keyword(trial, inputs.classes, shown=2)

    def check(out: str, _: str) -> float:
        doubted = [bool(json.loads(line)["doubts"]) for line in out.splitlines()]
        own = (x for x, command in zip(doubted, commands, strict=True) if word in command.split())
        return statistics.fmean(own) * (not all(doubted))

    return check


def _saved_doubts(trial: Trial) -> Check:
    """The same doubts, from a file that holds the evidence of the pairs."""
    check, path = _doubts(trial), trial.folder / "given.grammar"
    verdict = judge(mirage.read_grammar(path), mirage.read_pairs(trial.folder / "train.tsv"))
    mirage.write_grammar(verdict.grammar, path)
    return check


def _revise(trial: Trial) -> Check:
    """The old grammar lacks a word of the new pairs. The revised one must answer other pairs."""
    grammar, rows = inputs.modifiers(trial.seed, trial.size + _HELD_OUT)
    word = next(x for command, _ in rows for x in command.split() if x in grammar.primitives)
    primitives = {x: actions for x, actions in grammar.primitives.items() if x != word}
    trial.write(mirage.Grammar(primitives, grammar.schemas))
    trial.train_on(rows[: trial.size])
    return lambda out, _: _share_explained(mirage.parse_grammar(out), rows[trial.size :])


def _suggest(trial: Trial) -> Check:
    """The suggestions are from the pool, and the first has the keyword that no pair shows."""
    word, pool = _with_a_rare_keyword(trial, inputs.modifiers, shown=0)
    return lambda out, _: set(out.splitlines()) <= set(pool) and word in out.split("\n")[0].split()


def _sample(trial: Trial) -> Check:
    grammar = inputs.patterns(trial.seed, 0).grammar
    trial.write(grammar)

    def check(out: str, _: str) -> float:
        rows = inputs.as_rows(mirage.read_pairs(out.encode()))
        return _share_explained(grammar, rows) * (len(dict(rows)) == trial.size)

    return check


def _solve(trial: Trial) -> Check:
    grammar, rows = inputs.patterns(trial.seed, trial.size)
    trial.write(grammar, rows)
    return _prints([actions for _, actions in rows])


def _evaluate(trial: Trial) -> Check:
    """A tenth of the labels are wrong, so that there are misses to report."""
    grammar, rows = inputs.classes(trial.seed, trial.size)
    rows, right = _mislabelled(rows, every=10)
    trial.write(grammar)
    inputs.write_tsv(trial.folder / "test.tsv", rows)

    def check(out: str, _: str) -> float:
        correct = int(re.findall(rf"(\d+)\s+{len(rows)}\b", out.replace(",", ""))[0])
        return 1 - abs(correct - right) / right

    return check


def _sweep(trial: Trial) -> Check:
    """The size is that of the test set. The table's last row is for the most training pairs."""
    rows = inputs.modifiers(trial.seed, trial.size + _STUDIED).rows
    trial.train_on(rows[trial.size :])
    inputs.write_tsv(trial.folder / "test.tsv", rows[: trial.size])
    return lambda out, _: float(out.splitlines()[-1].split("|")[3]) / 100


def _inside(trial: Trial) -> Check:
    """The arrays are too large to print, so the call checks them, and prints the share."""
    _solve(trial)
    return lambda out, _: float(out)


def _page(trial: Trial) -> Check:
    grammar, rows = inputs.patterns(trial.seed, trial.size)
    trial.write(grammar, rows)
    return trial.shows("page.html", [command for command, _ in rows[::10]])


def _long_command(trial: Trial) -> Check:
    grammar = mirage.parse_grammar("""
        @2 $1 twice -> $1 $1
        @1 $1 then $2 -> $1 $2
        @unknown copy
    """)
    words = [f"w{i}" for i in range(trial.size // 3)]
    trial.write(grammar, [(" then ".join(f"{word} twice" for word in words), "")])
    return trial.shows("picture.svg", words)


def _many_schemas(trial: Trial) -> Check:
    grammar = modifier_languages.random_grammar(random.Random(trial.seed), trial.size)
    trial.write(grammar)
    trial.train_on(inputs.as_rows(mirage.sample_pairs(grammar, 5 * trial.size, depth=1)))
    return trial.shows("picture.svg", [schema.modifier for schema in grammar.schemas])


def _transitions(trial: Trial) -> Check:
    grammar, rows = inputs.modifiers(trial.seed, trial.size)
    trial.train_on(rows)
    return trial.shows("picture.svg", [schema.modifier for schema in grammar.schemas])


def _runs(trial: Trial) -> Check:
    rng, names = random.Random(trial.seed), [f"run_{i}" for i in range(4)]
    for name in names:
        steps = range(1, trial.size + 1)
        lines = ({"step": i, "loss": (1 + rng.random()) / i, "accuracy": 1 - 1 / i} for i in steps)
        (trial.folder / name).mkdir()
        inputs.write_lines(trial.folder / name / "metrics.jsonl", map(json.dumps, lines))
    return trial.shows("picture.svg", names)


_SOLVE = "solve --grammar=given.grammar --input=commands.txt"
_JUDGE = f"{_SOLVE} --train=train.tsv"
_SAMPLE = f"sample --grammar=given.grammar --count={{size}} --depth={inputs.DEPTH}"
_SUGGEST = f"induce --train=train.tsv --suggest={SUGGESTIONS} --pool=commands.txt"
_EVALUATE = "evaluate --grammar=given.grammar --test=test.tsv --predictions=predictions.jsonl"
_SWEEP = "sweep --train=train.tsv --test=test.tsv --workdir=work --sizes=100,300 --seeds=2"
_GRAPH = "induce --train=train.tsv --start_from=given.grammar --graph=picture.svg"
_TRANSITIONS = "induce --train=train.tsv --transitions=picture.svg"
_NETWORK = 0.999  # It takes a wrong step now and then.

CASES = {
    **{f"read_{x}": _reading(x, 3000 if x == "xlsx" else 10_000) for x in inputs.WRITERS},
    "miner_patterns": _induction("miner", inputs.patterns, 2000)._replace(command=None),
    "miner_classes": _induction("miner", inputs.classes, 2000),
    "miner_values": _induction("miner", inputs.values, 500),
    "greedy": _induction("greedy", inputs.modifiers, 1000),
    "cscg": _induction("cscg", inputs.modifiers, 1000),
    "verdict": Case(5000, "pairs", _verdict, "verdict"),
    "verdict_misses": Case(
        5000, "pairs", lambda x: _verdict(x, wrong_every=4), "verdict", f"{_JUDGE} --all_misses"
    ),
    "doubts": Case(2000, "commands", _doubts, "doubts", f"{_JUDGE} --format=jsonl"),
    "doubts_saved": Case(2000, "commands", _saved_doubts, "weights", f"{_SOLVE} --format=jsonl"),
    "revise": Case(
        20, "pairs", _revise, "revise", "induce --train=train.tsv --revise=given.grammar"
    ),
    "suggest": Case(2000, "commands", _suggest, "suggest", _SUGGEST),
    "sample": Case(2000, "pairs", _sample, f"sample {{size}} {inputs.DEPTH}", _SAMPLE),
    "solve": Case(2000, "commands", _solve, "solve", _SOLVE, _NETWORK),
    "evaluate": Case(2000, "pairs", _evaluate, "evaluate", _EVALUATE, _NETWORK),
    "sweep": Case(1000, "pairs", _sweep, "sweep", _SWEEP, 0.9),
    "probe": Case(300, "states", _inside, "probe", least=_NETWORK),
    "intervene": Case(200, "commands", _solve, "intervene", least=_NETWORK),
    "gradients": Case(32, "states", _inside, "gradients"),
    "page": Case(200, "commands", _page, "page", f"{_SOLVE} --html=page.html"),
    "draw_derivation": Case(
        9, "words", _long_command, "draw_derivation", f"{_SOLVE} --tree=picture.svg"
    ),
    "draw_schemas": Case(10, "schemas", _many_schemas, "draw_schemas", _GRAPH),
    "draw_transitions": Case(200, "pairs", _transitions, "draw_transitions", _TRANSITIONS),
    "plot_attention": Case(6, "words", _long_command, "plot_attention"),
    "plot_training": Case(200, "reports", _runs, "plot_training"),
}
