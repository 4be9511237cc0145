"""The one place where text is read from disk and files are written."""

import contextlib
import errno
import gzip
import io
import logging
import math
import os
import re
import stat
import tempfile
import unicodedata
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from mirage_jax import arguments, limits
from mirage_jax.errors import InputError, LimitError

PathLike = str | os.PathLike[str]

NOT_TEXT = re.compile(r"[\x00-\x08\x0e-\x1b\ud800-\udfff]")
"""Control characters and halves of characters, which no text file holds."""

OFFICE_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How a zip archive such as .xlsx starts, and how an old Office file such as .xls does."""

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
# A short file fits dozens of code pages equally well, so only the most common one is considered.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_ENCODINGS_WITH_ZEROS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_DESCRIPTOR = re.compile(r"/(?:dev|proc/(?P<process>\d+)(?:/task/\d+)?)/fd/(?P<number>\d+)")
_MOST_LINKS = 40
_BLOCK_CHARACTERS = 1_000_000
_log = logging.getLogger(__name__)

_outputs: dict[object, PathLike] = {}
"""The files that `reserved_for_output` holds, by their identity."""


@contextlib.contextmanager
def located(source: object, line: int) -> Iterator[None]:
    """Puts the file and the line in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}:{line}: {error}") from None


@arguments.checked
def local_path(path: PathLike) -> Path:
    """Refuses a URL, which `Path` would turn into a local folder such as `gs:/bucket`."""
    if "\0" in os.fsdecode(path):
        raise InputError(f"{path!r:.60}: a path cannot hold a null character")
    if _URL.match(name := os.fsdecode(path)):
        raise InputError(
            f"{name}: this is a URL, and only local paths are supported; mount the storage as a "
            "folder, or use a local path and copy the files"
        )
    return Path(name)


def check_size(size: int, name: object) -> None:
    """Raises if a file of this many bytes, once unpacked, is too large."""
    if size > limits.MAX_FILE_BYTES:
        limit = limits.MAX_FILE_BYTES // 2**20
        raise LimitError(f"{name}: the file is over the limit of {limit} MiB, unpacked")


def unpack(data: bytes, name: object) -> bytes:
    """A file's contents, unzipped if they are gzip data."""
    check_size(len(data), name)
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limits.MAX_FILE_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{name}: the gzip data is damaged: {error}") from None
        check_size(len(data), name)
    return data


def read_bytes(path: PathLike) -> bytes:
    """Reads a file, gzipped or not."""
    check_input(path)
    try:
        with open(local_path(path), "rb") as file:
            return unpack(file.read(limits.MAX_FILE_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None


def _encoding_of(data: bytes) -> str:
    """The likeliest encoding. Where several fit, the wrong ones give more and rarer characters.

    The library's own first choice is made for prose, and garbles short UTF-8 texts such as `ş ş,`.
    """
    import charset_normalizer

    fitting = charset_normalizer.from_bytes(
        data,
        cp_isolation=_ENCODINGS_WITH_ZEROS if data.count(0, 0, 200) > 1 else _ENCODINGS,
        preemptive_behaviour=False,  # A line such as `# coding: cp1252` is often untrue.
        threshold=math.inf,
    )
    return min(fitting, key=lambda match: len(match.output())).encoding if fitting else "utf-8"


@arguments.checked
def decode(data: bytes, name: object, encoding: str | None = None) -> str:
    """Turns a file's contents into text in Unicode's composed form, with `\\n` between lines."""
    if data.startswith(OFFICE_MARKS):
        raise InputError(f"{name}: this is a workbook or an archive, where text is expected")
    used = encoding or _encoding_of(data)
    advice = "save it as UTF-8 or, for pairs and commands, set `encoding`"
    try:
        text = data.decode(used)
    except LookupError:
        raise InputError(f"`encoding`: there is no text encoding called {used!r}") from None
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: the text is not valid {used}; {advice}") from None
    if used == "cp1252" and not encoding:
        _log.warning("%s: read as cp1252 (Windows-1252); if words look wrong, %s", name, advice)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.removesuffix("\x1a").replace("\n\ufeff", "\n").lstrip("\ufeff")
    if control := NOT_TEXT.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{name}:{line}: control character {control[0]!r}; is this a text file?")
    return unicodedata.normalize("NFC", text)


def read_text(path: PathLike) -> str:
    """Reads text as people save it: gzipped or not, in any usual encoding and line ending."""
    return decode(read_bytes(path), path)


def lines(text: str) -> Iterator[str]:
    """Every line, with its line end. `StringIO` takes four bytes a character, hence the blocks."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARACTERS) + 1 or len(text)
        yield from io.StringIO(text[start:end], None)
        start = end


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1 as an editor does."""
    return ((i, line) for i, line in enumerate(lines(text), 1) if not line.isspace())


@contextlib.contextmanager
def _writing(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None


def _stream(path: PathLike) -> int | Path | None:
    """What to write to in place, or None for an ordinary file, which is replaced as a whole.

    That is the path of a pipe or a device, or the number of a file that is already open, such as 1
    for `/dev/stdout`. Replacing that file would erase the log in `--output=/dev/stdout >> log`.
    """
    place = Path(path)
    for _ in range(_MOST_LINKS):
        place = Path(os.path.realpath(place.parent), place.name)
        if opened := _DESCRIPTOR.fullmatch(str(place)):
            return int(opened["number"]) if opened["process"] in (None, str(os.getpid())) else place
        if not place.is_symlink():
            break
        place = place.parent / place.readlink()
    return place if place.exists() and not place.is_file() else None


def check_writable(path: PathLike) -> None:
    """Raises now, before any long work, if `path` is no place for a file."""
    place = local_path(path)
    with _writing(path):
        if place.is_dir() or os.fspath(path).endswith(os.sep):
            raise OSError(errno.EISDIR, "it is a directory")
        folder = Path(os.path.realpath(place)).parent
        if isinstance(stream := _stream(place), int):
            os.write(stream, b"")
        elif stream:
            if not os.access(stream, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        elif not folder.is_dir():
            raise OSError(errno.ENOENT, "its directory does not exist")
        else:
            tempfile.TemporaryFile(dir=folder).close()


def _identity(file: PathLike | int) -> object:
    """What all names of one ordinary file have in common. It is None for anything else."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextlib.contextmanager
def reserved_for_output(paths: Iterable[PathLike]) -> Iterator[None]:
    """Keeps the outputs of a command from replacing its inputs, or one another.

    Inside the block, reading one of these files is an error, whatever name or link leads to it.
    """
    redirected = set(filter(None, map(_identity, range(3))))
    try:
        for path in paths:
            check_writable(path)
            replaces = _stream(path) is None
            identity = _identity(path) or (replaces and os.path.realpath(path))
            if identity in _outputs or (replaces and identity in redirected):
                raise InputError(f"{path}: this command already reads or writes that file")
            if identity:
                _outputs[identity] = path
        yield
    finally:
        _outputs.clear()


def check_apart(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Raises if writing `output` would replace one of the inputs."""
    if (own := _identity(local_path(output))) and own in (_identity(local_path(x)) for x in inputs):
        raise InputError(f"{output}: that file is an input too; name another output")


def check_input(path: PathLike) -> None:
    """Raises if a file that is about to be read is reserved for output."""
    if output := _outputs.get(_identity(local_path(path))):
        raise InputError(
            f"{output}: this command already reads that file, as {path}; name another output"
        )


def write_atomically(path: PathLike, content: str | bytes | Iterable[str]) -> None:
    """Writes a file whole or not at all. Content that comes in parts is never held at once."""
    check_writable(path)
    parts = [content] if isinstance(content, str | bytes) else content
    data = (part.encode() if isinstance(part, str) else part for part in parts)
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    with _writing(path):
        if (stream := _stream(path)) is not None:
            with open(stream, "ab", closefd=isinstance(stream, Path)) as file:
                file.writelines(data)
            return
        try:
            with open(partial, "wb") as file:
                file.writelines(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
