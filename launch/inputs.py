"""The flags that `induce`, `solve` and `evaluate` share, for inducing a grammar from pairs."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from absl import flags

from mirage_jax import files
from mirage_jax.data.pairs import Pair
from mirage_jax.errors import InductionError, InputError
from mirage_jax.grammar.text import read_grammar
from mirage_jax.grammar.types import Grammar
from mirage_jax.grammar.words import SETTING_VALUES
from mirage_jax.system2 import extractors

from . import common
from .reading import TRAIN, swapped_flags

if TYPE_CHECKING:
    from mirage_jax.model import Model
    from mirage_jax.system2.verdict import Verdict

ABSTAINED = "the training pairs do not decide the answer"
CHECKPOINT_HELP = "base (the default), paper, paper_deep, or a directory."

_MOST_OPEN = 5


_EXTRACTOR = flags.DEFINE_enum(
    "extractor", "miner", extractors.EXTRACTORS, "greedy is the miner with the paper's repair test."
)
SEED = flags.DEFINE_integer("seed", 0, "The extractor's seed.", lower_bound=0)
_TIME_BUDGET = flags.DEFINE_float(
    "time_budget",
    None,
    "The most seconds for the extractor. By default only the amount of work bounds it.",
    lower_bound=0,
)
_MIN_FIT = flags.DEFINE_float(
    "min_fit",
    extractors.DEFAULT_MIN_FIT,
    "Fail if a smaller share of pairs is explained. 0 accepts any grammar.",
    lower_bound=0,
    upper_bound=1,
)
START_FROM = flags.DEFINE_string("start_from", None, "A grammar file whose rules the miner keeps.")
_REVISE = flags.DEFINE_string(
    "revise", None, "A grammar file to change as far as the pairs of --train need, and no further."
)
_SPLIT = flags.DEFINE_string(
    "split", None, "Part commands at spaces, punctuation or characters. Default: the miner chooses."
)
flags.register_validator(
    _SPLIT,
    lambda value: value in (None, *SETTING_VALUES["split"]),
    "it takes spaces, punctuation or characters. A benchmark's splits go in evaluate --splits",
)
_CASE = flags.DEFINE_enum(
    "case", None, SETTING_VALUES["case"], "Of the letters in commands. Default: the miner chooses."
)
_ALL_MISSES = flags.DEFINE_bool("all_misses", False, "List every unexplained training pair.")
_ALL_OPEN = flags.DEFINE_bool("all_open", False, "List every priority that no pair decides.")


def read_given_grammar(path: str) -> Grammar:
    """Reads the file of --grammar, which takes the place of a search."""
    for flag in (START_FROM, _REVISE, _SPLIT, _CASE):
        if flag.value:
            raise InputError(f"--{flag.name} guides the miner, so it goes without --grammar")
    return read_grammar(path)


def check_evidence(grammar: Grammar) -> None:
    """Raises unless the answers of a grammar can be in doubt, as --abstain needs."""
    if not (grammar.evidence or TRAIN.value):
        raise InputError(
            "--abstain needs a learned grammar, with its evidence, or else the pairs as --train"
        )


def load_model(name: str | None) -> "Model":
    """Loads a network, unless an output would replace a file of its checkpoint or of its run."""
    from mirage_jax.model import load
    from mirage_jax.system1.training import checkpoints

    found = checkpoints.locate(name)
    files.check_input(found.parent / "metrics.jsonl")
    for step in {found, *checkpoints.steps_in(found.parent)}:
        for path in (step / checkpoints.MANIFEST, *step.glob("arrays/**/*")):
            files.check_input(path)
    return load(name)


def induce(pairs: Sequence[Pair], source: str, must_fit: bool = True) -> "Verdict":
    """Induces a grammar. If it is refused, its misses are shown before the error."""
    from mirage_jax.system2 import induction

    if _EXTRACTOR.value == "cscg":
        common.check_devices()
    verdict = induction.induce_with_verdict(
        pairs,
        _EXTRACTOR.value,
        seed=SEED.value,
        time_budget=_TIME_BUDGET.value,
        start_from=read_grammar(START_FROM.value) if START_FROM.value else None,
        split=_SPLIT.value,
        case=_CASE.value,
        revise=read_grammar(_REVISE.value) if _REVISE.value else None,
    )
    if must_fit and (refusal := verdict.refusal(_MIN_FIT.value)):
        if verdict.fit.explained and not verdict.ran_out_at:
            _describe_misses(verdict)
        raise InductionError(f"{source}: {refusal}{swapped_flags(pairs)}")
    return verdict


def verdict_on(pairs: Sequence[Pair], source: str, given: Grammar | None) -> "Verdict":
    """Judges the given grammar, or else induces one."""
    from mirage_jax.system2.verdict import judge

    return judge(given, pairs) if given else induce(pairs, source)


def _describe_misses(verdict: "Verdict") -> None:
    for line in verdict.miss_lines(TRAIN.value, _ALL_MISSES.value):
        common.log.info(line)
    if not _ALL_MISSES.value and any(len(x.examples) < len(x.pairs) for x in verdict.miss_groups):
        common.log.info("--all_misses lists them all.")


def describe(verdict: "Verdict", commands: Iterable[str | Sequence[str]] = ()) -> None:
    """Says what a grammar explains, what the pairs leave open, and why not to rely on it."""
    common.log.info("\n".join(verdict.summary()))
    _describe_misses(verdict)
    questions = verdict.open_questions(commands, most=None)
    common.log.info("\n".join(questions if _ALL_OPEN.value else questions[:_MOST_OPEN]))
    if not _ALL_OPEN.value and (more := len(questions[_MOST_OPEN:])):
        common.log.info("--all_open lists %d more.", more)
    for warning in verdict.warnings:
        common.log.warning(warning)


def describe_briefly(verdict: "Verdict", name: str) -> None:
    """One line of progress and any warnings, unless a full list was asked for."""
    if _ALL_MISSES.value or _ALL_OPEN.value:
        common.log.info("Training pairs: %s", name)
        describe(verdict)
        return
    common.log.info("%s: the grammar explains %s.", name, verdict.fit)
    for warning in verdict.warnings:
        common.log.warning(warning)
