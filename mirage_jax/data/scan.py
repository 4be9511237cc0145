"""SCAN (Lake and Baroni, 2018): a generator of its pairs and splits, and a reader of its files."""

import dataclasses
import functools
import logging
import random
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from mirage_jax import arguments
from mirage_jax.data import cogs, pcfg_set
from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.errors import InputError
from mirage_jax.files import PathLike, local_path

PAPER_SPLITS: tuple[str, ...] = (
    "full",
    "simple",
    "length",
    "addprim_jump",
    "template_around_right",
)

# The lines of the official training and test files.
_SIZES = {
    "full": (20_910, 20_910),
    "simple": (16_728, 4_182),
    "length": (16_990, 3_920),
    "addprim_jump": (14_670, 7_706),
    "addprim_turn_left": (21_890, 1_208),
    "template_around_right": (15_225, 4_476),
    "template_opposite_right": (15_225, 4_476),
    "template_right": (15_225, 4_476),
    "template_jump_around_right": (18_528, 1_173),
    "mcd1": (8_365, 1_045),
    "mcd2": (8_365, 1_045),
    "mcd3": (8_365, 1_045),
}
SPLITS = tuple(_SIZES)
"""The main splits. The official repository also has many variations, such as `filler_num1`."""

OWN_FILES = "file"
"""The origin of a split that is the user's own."""

KNOWN_SPLITS = SPLITS + pcfg_set.SPLITS + cogs.SPLITS

# The official repository's folders, and then where the files lie if they were copied out of it.
_FOLDERS = (
    "simple_split",
    "length_split",
    "add_prim_split",
    "template_split",
    "mcd_split",
    "filler_split",
    "few_shot_split",
    "simple_split/size_variations",
    "add_prim_split/with_additional_examples",
    ".",
    "size_variations",
    "with_additional_examples",
)
_FILE_NAME = re.compile(r"tasks(?:_(?:train|test)_(\w+))?\.txt(?:\.gz)?")
_VARIATION = re.compile(r"simple_p\d+|filler_num\d|(fewshot|addprim_complex_jump)_num\d+_rep\d")

_VERBS = {"walk": "I_WALK", "look": "I_LOOK", "run": "I_RUN", "jump": "I_JUMP"}
_DIRECTIONS = {"left": "I_TURN_LEFT", "right": "I_TURN_RIGHT"}
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Split:
    """Training and test pairs. `origin` says where they come from."""

    name: str
    train: list[Pair]
    test: list[Pair]
    origin: str


@functools.cache
def all_pairs() -> tuple[Pair, ...]:
    """All 20,910 pairs, from the definition in the SCAN paper and without Mirage's grammars."""
    phrases = {verb: [action] for verb, action in _VERBS.items()}
    for verb, act in {**phrases, "turn": []}.items():
        for direction, turn in _DIRECTIONS.items():
            phrases[f"{verb} {direction}"] = [turn, *act]
            phrases[f"{verb} opposite {direction}"] = [turn, turn, *act]
            phrases[f"{verb} around {direction}"] = [turn, *act] * 4
    clauses = {
        (*phrase.split(), *suffix): tuple(actions * times)
        for phrase, actions in phrases.items()
        for times, suffix in enumerate(((), ("twice",), ("thrice",)), 1)
    }
    commands = dict(clauses)
    for first, first_actions in clauses.items():
        for second, second_actions in clauses.items():
            commands[(*first, "and", *second)] = first_actions + second_actions
            commands[(*first, "after", *second)] = second_actions + first_actions
    return tuple(Pair(*item, line) for line, item in enumerate(commands.items(), 1))


def _having(*phrases: str) -> Callable[[Pair], bool]:
    def has(pair: Pair) -> bool:
        text = f" {' '.join(pair.command)} "
        return any(f" {phrase} " in text for phrase in phrases)

    return has


def _partition(held_out: Callable[[Pair], bool]) -> tuple[list[Pair], list[Pair]]:
    sides: tuple[list[Pair], list[Pair]] = ([], [])
    for pair in all_pairs():
        sides[held_out(pair)].append(pair)
    return sides


def _simple() -> tuple[list[Pair], list[Pair]]:
    pairs = random.Random(0).sample(all_pairs(), len(all_pairs()))
    cut = len(pairs) * 4 // 5
    return pairs[:cut], pairs[cut:]


def _add_primitive(phrase: str) -> tuple[list[Pair], list[Pair]]:
    train, test = _partition(_having(phrase))
    [bare] = [pair for pair in test if " ".join(pair.command) == phrase]
    test.remove(bare)
    return train + [bare] * (len(train) // 9), test  # The bare phrase is a tenth of the file.


def _template(ending: str) -> tuple[list[Pair], list[Pair]]:
    train, test = _partition(_having(*(f"{verb} {ending}" for verb in (*_VERBS, "turn"))))
    has_turn = _having(f"turn {ending}")
    return train, [pair for pair in test if not has_turn(pair)]


_RULES: Mapping[str, Callable[[], tuple[list[Pair], list[Pair]]]] = {
    "full": lambda: (list(all_pairs()), list(all_pairs())),
    "simple": _simple,
    "length": lambda: _partition(lambda pair: len(pair.actions) > 22),
    "addprim_jump": lambda: _add_primitive("jump"),
    "addprim_turn_left": lambda: _add_primitive("turn left"),
    "template_around_right": lambda: _template("around right"),
    "template_opposite_right": lambda: _template("opposite right"),
    "template_right": lambda: _template("right"),
}
GENERATED_SPLITS = tuple(_RULES)


def resolve(name: str, others: Collection[str] = ()) -> str:
    """A split's full name. `jump`, `around_right` and the like are short for theirs."""
    short = name.strip().replace("-", "_").removeprefix("add_")
    short = "around_right" if short == "template" else short
    for full in (name, short, f"addprim_{short}", f"template_{short}"):
        if full in SPLITS or full in others or _VARIATION.fullmatch(full):
            return full
    raise InputError(
        f"unknown split {name!r}; choose from {', '.join(KNOWN_SPLITS)}, or give a "
        "SCAN folder as `data_dir` and the NAME of one of its files tasks_train_NAME.txt"
    )


def _files_in(data_dir: PathLike) -> dict[str, Path]:
    """The SCAN files in a folder and in its usual subfolders, by their names without `.gz`."""
    if not (root := local_path(data_dir)).is_dir():
        raise InputError(f"{data_dir}: there is no such folder")
    found: dict[str, Path] = {}
    for folder in _FOLDERS:
        for path in sorted((root / folder).glob("tasks*")):
            if _FILE_NAME.fullmatch(path.name):
                found.setdefault(path.name.removesuffix(".gz"), path)
    return found


def _file_names(split: str) -> list[str]:
    if split == "full":
        return ["tasks.txt"]
    return [f"tasks_{side}_{split}.txt" for side in ("train", "test")]


def _splits_named(file_names: Iterable[str]) -> set[str]:
    return {match[1] or "full" for match in map(_FILE_NAME.fullmatch, file_names) if match}


def splits_in(data_dir: PathLike) -> list[str]:
    """The splits in a folder: SCAN's with the main ones first, or else another benchmark's."""
    found = _files_in(data_dir)
    whole = {name for name in _splits_named(found) if found.keys() >= set(_file_names(name))}
    if not whole and (others := pcfg_set.splits_in(data_dir) or cogs.splits_in(data_dir)):
        return others
    if not whole:
        raise InputError(
            f"{data_dir}: this folder has no SCAN split, that is, neither tasks.txt nor both "
            "tasks_train_NAME.txt and tasks_test_NAME.txt; nor has it PCFG SET's pcfgset/dev.src "
            "and pcfgset/test.src with their .tgt files, COGS's train.tsv and gen.tsv, or "
            "SLOG's train.tsv and test.tsv"
        )
    return [name for name in SPLITS if name in whole] + sorted(whole.difference(SPLITS))


def chosen_splits(names: Sequence[str] | None, data_dir: PathLike | None) -> Sequence[str]:
    """The splits to score: those named, all for `["all"]`, or else a benchmark's main ones."""
    if names and list(names) != ["all"]:
        return list(dict.fromkeys(names))
    if not data_dir:
        return GENERATED_SPLITS if names else PAPER_SPLITS
    found = splits_in(data_dir)
    if names or found[0] in pcfg_set.SPLITS:
        return found
    if found[0] in cogs.SPLITS:
        return found[:1]
    if missing := [name for name in PAPER_SPLITS if name not in found]:
        _log.info("%s lacks the files of: %s.", data_dir, ", ".join(missing))
    return [name for name in PAPER_SPLITS if name in found] or found


@arguments.checked
def load_split(name: str, data_dir: PathLike | None = None) -> Split:
    """Reads a split from a folder of SCAN files or, without one, generates it.

    The origin is "official" only for an official name and, for a main split, the official sizes.

    "pcfgset", "systematicity" and "productivity" are the test sets of PCFG SET. They are read from
    its folder, or from a folder `pcfg_set` in or beside the given one. Likewise, "cogs",
    "cogs_test" and "cogs_dev" are COGS's `gen`, `test` and `dev`, from its folder or from `cogs`.
    "slog", "slog_test" and "slog_dev" are the same for SLOG, whose `gen` you must unzip yourself.
    """
    if name in cogs.SPLITS:
        return Split(name, *cogs.load(name, data_dir), cogs.ORIGIN)
    if name in pcfg_set.SPLITS:
        return Split(name, *pcfg_set.load(name, data_dir), pcfg_set.ORIGIN)
    if data_dir is None:
        if (name := resolve(name)) not in _RULES:
            raise InputError(f"no rule defines the split {name}; give a SCAN folder as `data_dir`")
        return Split(name, *_RULES[name](), "own draw" if name == "simple" else "generated")
    found = _files_in(data_dir)
    name = resolve(name, _splits_named(found))
    for file in _file_names(name):
        if file not in found:
            raise InputError(
                f"{data_dir}: this is not a SCAN folder with {file} or {file}.gz in it"
            )
    sides = [read_pairs(found[file]) for file in _file_names(name)]
    train, test = sides[0], sides[-1]
    is_official = _SIZES.get(name) == (len(train), len(test)) or _VARIATION.fullmatch(name)
    return Split(name, train, test, "official" if is_official else OWN_FILES)
