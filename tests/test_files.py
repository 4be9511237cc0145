import gzip
import os

import pytest

from mirage_jax import InputError, LimitError, files, limits


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "bomb").write_bytes(gzip.compress(b"a" * (2**20 + 1)))
    with pytest.raises(LimitError, match="limit of 1 MiB"):
        files.read_text(tmp_path / "bomb")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (gzip.compress(b"walk\tW\n" * 99)[:-9], "gzip data is damaged"),
        ("é\tE\n".encode() + b"\xff\tF\n", "f:2: the text is not valid utf-8"),
        (b"a\tA\n\x01\x02", "f:2: control character"),
        (b"PK\x03\x04", "workbook"),
    ],
)
def test_damaged_files_are_named(tmp_path, data, cause):
    (tmp_path / "f").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        files.read_text(tmp_path / "f")


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    files.write_atomically(tmp_path / "f", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        files.write_atomically(tmp_path / "f", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("use", [files.local_path, files.read_text, files.check_writable])
def test_a_url_never_becomes_a_local_path(use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "store:/bucket").mkdir(parents=True)
    with pytest.raises(InputError, match="store://bucket/f: this is a URL"):
        use("store://bucket/f")
