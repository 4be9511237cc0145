"""PCFG SET (Hupkes, Dankers, Mul and Bruni, 2020): a reader of three of its test sets.

We train on the 4,860 development pairs, and not on the 82,000 official training pairs. For each
test set, they are filtered as its official training set is.
"""

import itertools
from collections.abc import Callable, Mapping
from pathlib import Path

from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.errors import InputError
from mirage_jax.files import PathLike, local_path
from mirage_jax.grammar.words import Words

ORIGIN = "dev pairs"

_FOLDER = "pcfg_set"
_MOST_FUNCTIONS = 8
_NEVER_ADJACENT = frozenset(
    [
        ("swap_first_last", "repeat"),
        ("append", "remove_second"),
        ("repeat", "remove_second"),
        ("append", "swap_first_last"),
    ]
)

# Only the names of functions are in lower case.
_TRAINS_ON: Mapping[str, Callable[[Words], bool]] = {
    "pcfgset": lambda command: True,
    "systematicity": lambda command: _NEVER_ADJACENT.isdisjoint(itertools.pairwise(command)),
    "productivity": lambda command: sum(map(str.islower, command)) <= _MOST_FUNCTIONS,
}
SPLITS = tuple(_TRAINS_ON)


def _parallel_files(stem: Path) -> list[Path]:
    """The commands' file and the outputs', plain or gzipped, or none if one is missing."""
    found: list[Path] = []
    for side in ("src", "tgt"):
        paths = (stem.with_suffix(f".{side}{packed}") for packed in ("", ".gz"))
        found += itertools.islice(filter(Path.is_file, paths), 1)
    return found if len(found) == 2 else []


def _files(root: Path, name: str) -> list[list[Path]]:
    return [_parallel_files(root / "pcfgset/dev"), _parallel_files(root / name / "test")]


def splits_in(folder: PathLike) -> list[str]:
    """The test sets whose files are in a folder."""
    return [name for name in SPLITS if all(_files(local_path(folder), name))]


def load(name: str, data_dir: PathLike | None) -> tuple[list[Pair], list[Pair]]:
    """A set's training and test pairs, from `data_dir`, or from a `pcfg_set` in or beside it."""
    if data_dir is None:
        raise InputError(f"no rule defines the split {name}; give a PCFG SET folder as `data_dir`")
    folder = local_path(data_dir)
    for root in (folder, folder / _FOLDER, folder.resolve().parent / _FOLDER):
        if all(found := _files(root, name)):
            dev, test = (read_pairs(commands, targets=outputs) for commands, outputs in found)
            return [pair for pair in dev if _TRAINS_ON[name](pair.command)], test
    raise InputError(
        f"{data_dir}: this is not a PCFG SET folder with pcfgset/dev.src, {name}/test.src and "
        "their .tgt files, plain or gzipped"
    )
