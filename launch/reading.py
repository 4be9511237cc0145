"""The flags that name files of pairs, and that say how to read them."""

import shlex
from collections.abc import Sequence

from absl import flags

from mirage_jax.data import columns, readers
from mirage_jax.data.pairs import Pair, look_swapped
from mirage_jax.errors import InputError


class PairsFile:
    """The flags that name one file of pairs, such as --train, --train_targets, --train_section."""

    def __init__(self, name: str, meaning: str) -> None:
        self._path = flags.DEFINE_string(name, None, meaning)
        self._targets = flags.DEFINE_string(
            f"{name}_targets", None, f"A parallel file with the output of each line of --{name}."
        )
        self._section = flags.DEFINE_string(
            f"{name}_section",
            name,
            f"The sheet, JSON key or section to read, if --{name} has many.",
        )

    @property
    def value(self) -> str | None:
        """The file's path."""
        if self._targets.value and not self._path.value:
            raise InputError(f"--{self._targets.name} goes with --{self._path.name}=FILE")
        return self._path.value

    def read(self, group_column: str | None = None) -> list[Pair]:
        """The pairs, of which there are none if no file was given."""
        if not self.value:
            return []
        return readers.read_pairs(
            self.value,
            targets=self._targets.value or None,
            input_column=_INPUT_COLUMN.value,
            output_column=_OUTPUT_COLUMN.value,
            group_column=group_column,
            delimiter=_DELIMITER.value,
            header=_HEADER.value,
            section=self._section.value,
            episode=_EPISODE.value,
            encoding=_ENCODING.value,
        )


TRAIN = PairsFile("train", "Pairs: IN:/OUT: lines, TSV, CSV, JSON, Parquet or a workbook.")
_INPUT_COLUMN = flags.DEFINE_string(
    "input_column", None, "Name or number of the commands' column. Several, as in 1,3, are joined."
)
_OUTPUT_COLUMN = flags.DEFINE_string(
    "output_column", None, "Name or number of the actions' column."
)
_DELIMITER = flags.DEFINE_string("delimiter", None, "A table's separator, such as ';' or tab.")
_HEADER = flags.DEFINE_bool("header", None, "Whether a table's first row holds names.")
_EPISODE = flags.DEFINE_integer(
    "episode", None, "The task to read, where each line of a file is one.", lower_bound=1
)
_ENCODING = flags.DEFINE_string("encoding", None, "Of pairs and commands, such as cp1251.")


class TestFile(PairsFile):
    """The flags of --test, with those that say how it is scored."""

    def __init__(self) -> None:
        super().__init__("test", "Your own test pairs.")
        self.group_column = flags.DEFINE_string(
            "group_column",
            None,
            "Name or number of a column of --test, to score each of its values.",
        )
        self.unordered = flags.DEFINE_string(
            "unordered", None, "A mark such as ';', between which parts may come in any order."
        )

    def read_both(self) -> tuple[list[Pair], list[Pair]]:
        """The training and the test pairs. The former need not have the column of groups."""
        test = self.read(self.group_column.value)
        try:
            return TRAIN.read(self.group_column.value), test
        except columns.NoGroupColumn:
            return TRAIN.read(), test


def read_lines(path: str) -> list[str]:
    """The lines of a file of commands, the blank ones included."""
    return readers.read_lines(path, _ENCODING.value)


def swapped_flags(pairs: Sequence[Pair]) -> str:
    """A further line for a refusal, if the columns may be swapped."""
    if not (TRAIN.value and look_swapped(pairs)):
        return ""
    commands, actions = _OUTPUT_COLUMN.value or "2", _INPUT_COLUMN.value or "1"
    return (
        "\nTo take the columns the other way round, give "
        f"--input_column={shlex.quote(commands)} --output_column={shlex.quote(actions)}"
    )
