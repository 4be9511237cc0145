"""The one place where text is read from disk and files are written."""

import codecs
import contextlib
import gzip
import io
import os
import re
import unicodedata
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path

from mirage_jax import limits
from mirage_jax.errors import InputError, LimitError

PathLike = str | os.PathLike[str]

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1b]")
_UTF8_LETTER = re.compile(rb"[\xc2-\xd7][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


@contextlib.contextmanager
def located(source: object, line: int) -> Iterator[None]:
    """Puts the file and the line in front of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}:{line}: {error}") from None


def local_path(path: PathLike) -> Path:
    """Refuses a URL, which `Path` would turn into a local folder such as `gs:/bucket`."""
    if _URL.match(os.fspath(path)):
        raise InputError(
            f"{path}: this is a URL, and only local paths are supported; mount the storage as a "
            "folder, or use a local path and copy the files"
        )
    return Path(path)


def _read_bytes(path: PathLike) -> bytes:
    limit = limits.MAX_FILE_BYTES
    try:
        with open(local_path(path), "rb") as file:
            zipped = file.peek(2)[:2] == b"\x1f\x8b"
            data = (gzip.GzipFile(fileobj=file) if zipped else file).read(limit + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    if len(data) > limit:
        raise LimitError(f"{path}: the file is over the limit of {limit // 2**20} MiB, unpacked")
    return data


def _encodings(data: bytes) -> list[str]:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return [encoding]
    even, odd = data[0:4096:2].count(0), data[1:4096:2].count(0)
    if abs(even - odd) > len(data[:4096]) / 16:
        return ["utf-16-be" if even > odd else "utf-16-le"]
    # Reading damaged UTF-8 as Windows-1252 would change its other words without a sign.
    return ["utf-8"] if _UTF8_LETTER.search(data) else ["utf-8", "cp1252"]


def _decode(data: bytes, path: PathLike) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path}: this is a workbook or an archive; save it as CSV")
    for encoding in _encodings(data):
        try:
            return data.decode(encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
    raise InputError(f"{path}:{line}: the text is not valid {encoding}; save the file as UTF-8")


def read_text(path: PathLike) -> str:
    """Reads text as people save it: gzipped or not, in any usual encoding and line ending."""
    text = _decode(_read_bytes(path), path)
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    text = text.removesuffix("\x1a").replace("\n\ufeff", "\n").lstrip("\ufeff")
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}:{line}: control character {control[0]!r}; is this a text file?")
    return unicodedata.normalize("NFC", text)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, numbered from 1 as an editor does."""
    return ((i, line) for i, line in enumerate(io.StringIO(text, None), 1) if not line.isspace())


def check_writable(path: PathLike) -> None:
    """Raises now, before any long work, if `path` is no place for a file."""
    if local_path(path).is_dir():
        raise InputError(f"{path}: cannot write it: it is a directory")
    if not Path(path).parent.is_dir():
        raise InputError(f"{path}: cannot write it: its directory does not exist")


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Writes a file whole or not at all."""
    check_writable(path)
    data = content.encode() if isinstance(content, str) else content
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        if Path(path).exists() and not Path(path).is_file():  # A pipe or a device must stay one.
            Path(path).write_bytes(data)
            return
        with open(partial, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
