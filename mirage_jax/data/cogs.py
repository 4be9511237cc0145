"""COGS (Kim and Linzen, 2020), and SLOG (Li et al., 2023), which adds to its language.

Each row of their files holds a sentence, its logical form and its category, between tabs. The forms
are the variable-free ones of Qiu et al. (2022).
"""

import itertools
import re
from collections.abc import Iterable
from pathlib import Path

from mirage_jax.data.pairs import Pair
from mirage_jax.data.readers import read_pairs
from mirage_jax.errors import InputError
from mirage_jax.files import PathLike, local_path, read_bytes

ORIGIN = "variable-free"

# The benchmark of each split, and its test file.
_SPLITS = {
    "cogs": ("cogs", "gen"),
    "cogs_test": ("cogs", "test"),
    "cogs_dev": ("cogs", "dev"),
    "slog": ("slog", "gen"),
    "slog_test": ("slog", "test"),
    "slog_dev": ("slog", "dev"),
}
SPLITS = tuple(_SPLITS)

INDICES_ARE_NOT_LEARNED = (
    "these look like COGS's original logical forms, with word indices such as 'x _ 1', which "
    "Mirage does not learn; use the variable-free forms of Qiu et al. (2022), such as "
    "'sleep ( agent = * cat )'"
)

_OWN_COPY = (
    ". SLOG's authors publish its generalization set only in a zip file, so this split needs your "
    "own copy of it, with variable-free forms, as gen.tsv beside train.tsv; slog_test and slog_dev "
    "do not"
)
_SLOG_CATEGORY = b"\tobject_modifying_RC"  # Its training file has this one, and COGS's does not.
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


def _benchmark(folder: Path) -> str | None:
    """Whether a folder holds "cogs", "slog" or neither. Other data sets have such files too."""
    if not (train := _file(folder, "train")):
        return None
    if "slog" in folder.resolve().name.lower() or _SLOG_CATEGORY in read_bytes(train):
        return "slog"
    return "cogs" if _file(folder, "gen") else None


def splits_in(folder: PathLike) -> list[str]:
    """The splits whose files are in a folder."""
    benchmark = _benchmark(root := local_path(folder))
    return [name for name, (own, stem) in _SPLITS.items() if own == benchmark and _file(root, stem)]


def _read(folder: Path, stem: str, group_column: int | None) -> list[Pair]:
    path = _file(folder, stem) or folder / stem
    pairs = read_pairs(
        path, input_column=1, output_column=2, group_column=group_column, delimiter="tab"
    )
    if has_word_indices(pairs):
        raise InputError(f"{path}: {INDICES_ARE_NOT_LEARNED}")
    return pairs


def load(name: str, data_dir: PathLike | None) -> tuple[list[Pair], list[Pair]]:
    """A split's training and test pairs, from `data_dir`, or a `cogs` or `slog` in or beside it.

    Each test pair has its category as its `group`.
    """
    benchmark, stem = _SPLITS[name]
    title, advice = benchmark.upper(), _OWN_COPY * (name == "slog")
    if data_dir is None:
        raise InputError(
            f"no rule defines the split {name}; give a {title} folder as `data_dir`{advice}"
        )
    if not (folder := local_path(data_dir)).is_dir():
        raise InputError(f"{data_dir}: there is no such folder")
    for root in (folder, folder / benchmark, folder.resolve().parent / benchmark):
        if name in splits_in(root):
            return _read(root, "train", None), _read(root, stem, 3)
    stems = ["train", "gen", stem] if benchmark == "cogs" else ["train", stem]
    needed = ", ".join(f"{x}.tsv" for x in dict.fromkeys(stems))
    raise InputError(
        f"{data_dir}: this is not a {title} folder with {needed}, plain or gzipped{advice}"
    )
