"""COGS (Kim and Linzen, 2020), with the variable-free logical forms of Qiu et al. (2022).

Each row of its files holds a sentence, its logical form and its category, between tabs.
"""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.errors import InputError
from mirage_jax.files import PathLike, local_path

ORIGIN = "variable-free"

_TEST_FILES = {"cogs": "gen", "cogs_test": "test", "cogs_dev": "dev"}
SPLITS = tuple(_TEST_FILES)

INDICES_ARE_NOT_LEARNED = (
    "these look like COGS's original logical forms, with word indices such as 'x _ 1', which "
    "Mirage does not learn; use the variable-free forms of Qiu et al. (2022), such as "
    "'sleep ( agent = * cat )'"
)

_FOLDER = "cogs"
_ENDINGS = (".tsv", ".tsv.gz", ".txt", ".txt.gz", "", ".gz")
# A role with an index, as in `agent ( x _ 2 ,` or, in the later ReCOGS, `agent ( 2 ,`.
_INDEXED_ROLE = re.compile(r"\b(agent|theme) ?\( ?(x ?_ ?)?\d+ ?,")
_SAMPLED_PAIRS = 200


def has_word_indices(pairs: Iterable[Pair]) -> bool:
    """Whether most outputs are logical forms whose variables are numbered."""
    outputs = [" ".join(pair.actions) for pair in itertools.islice(pairs, _SAMPLED_PAIRS)]
    return 2 * sum(bool(_INDEXED_ROLE.search(output)) for output in outputs) > len(outputs)


def _file(folder: Path, stem: str) -> Path | None:
    return next(filter(Path.is_file, (folder / f"{stem}{ending}" for ending in _ENDINGS)), None)


def splits_in(folder: PathLike) -> list[str]:
    """The splits whose files are in a folder. Only `gen` tells COGS from another data set."""
    root = local_path(folder)
    if not (_file(root, "train") and _file(root, "gen")):
        return []
    return [name for name, stem in _TEST_FILES.items() if _file(root, stem)]


def _read(folder: Path, stem: str, group_column: int | None) -> list[Pair]:
    path = _file(folder, stem) or folder / stem
    pairs = read_pairs(
        path, input_column=1, output_column=2, group_column=group_column, delimiter="tab"
    )
    if has_word_indices(pairs):
        raise InputError(f"{path}: {INDICES_ARE_NOT_LEARNED}")
    return pairs


def load(name: str, data_dir: PathLike | None) -> tuple[list[Pair], list[Pair]]:
    """A split's training and test pairs, from `data_dir`, or from a `cogs` in or beside it.

    Each test pair has its category as its `group`.
    """
    if data_dir is None:
        raise InputError(f"no rule defines the split {name}; give a COGS folder as `data_dir`")
    if not (folder := local_path(data_dir)).is_dir():
        raise InputError(f"{data_dir}: there is no such folder")
    for root in (folder, folder / _FOLDER, folder.resolve().parent / _FOLDER):
        if name in splits_in(root):
            return _read(root, "train", None), _read(root, _TEST_FILES[name], 3)
    needed = ", ".join(f"{stem}.tsv" for stem in dict.fromkeys(["train", "gen", _TEST_FILES[name]]))
    raise InputError(f"{data_dir}: this is not a COGS folder with {needed}, plain or gzipped")
