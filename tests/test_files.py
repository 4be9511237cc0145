import gzip
import os
import random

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
        (gzip.compress(b"walk\tW\n" * 99, mtime=0)[:-9], "gzip data is damaged"),
        ("é\tE\n".encode() + b"\x81\tF\n", "f:2: the text is not valid .* set `encoding`"),
        (b"a\tA\n\x01\x02", "f:2: control character"),
        (b"a\tA\nb\0\tB\n\n", "f:2: control character"),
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


@pytest.mark.parametrize(
    ("name", "cause"),
    [("new/", "it is a directory"), ("x" * 300, "too long"), ("link", "does not exist")],
    ids=["folder", "long name", "link into no folder"],
)
def test_an_unwritable_place_is_noticed_without_writing(tmp_path, name, cause):
    (tmp_path / "link").symlink_to(tmp_path / "gone/f")
    with pytest.raises(InputError, match=f"cannot write it: .*{cause}"):
        files.check_writable(f"{tmp_path}/{name}")


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="it needs a folder that takes no files")
def test_a_folder_that_takes_no_files_is_noticed():
    with pytest.raises(InputError, match="cannot write it"):
        files.check_writable("/proc/mirage.txt")


def test_content_that_fails_midway_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        files.write_atomically(tmp_path / "f", (str(1 / n) for n in (1, 0)))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words", ["∧ ¬ → ( ) p", "[ ] + 1 2", "跳 走 J", "иди ШАГ", "😀 é ÷2", "ş ğ ev", "² ± ° 1"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_short_texts_are_never_taken_for_another_encoding(words, encoding):
    rng = random.Random(0)
    for length in [2, 4, 8, 50] * 5:
        text = "".join(rng.choice(words.split()) + rng.choice(" \t,\n") for _ in range(length))
        assert files.decode(text.encode(encoding), "f") == text


@pytest.mark.parametrize("claim", ["# coding: latin-1", '<meta charset="windows-1252">'])
def test_a_line_that_names_an_encoding_is_only_text(claim):
    assert files.decode(f"{claim}\nnaïve\n".encode(), "f") == f"{claim}\nnaïve\n"


@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "link"])
def test_a_file_that_is_already_open_is_written_in_place(tmp_path, name):
    with open(tmp_path / "log", "wb", buffering=0) as log:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        if not (path := tmp_path / name.format(log.fileno())).exists():
            pytest.skip("this system has no such path")
        log.write(b"before ")
        files.write_atomically(path, "new ")
        log.write(b"after")
    assert (tmp_path / "log").read_text() == "before new after"
    with open(tmp_path / "log") as log, pytest.raises(InputError, match="cannot write it"):
        files.check_writable(f"/dev/fd/{log.fileno()}")


def test_lines_are_whole_and_numbered_across_blocks():
    text = "a" * 999_999 + "\r\n\n" + "b" * 1_000_001 + "\rc"
    assert [(n, len(line)) for n, line in files.numbered_lines(text)] == [
        (1, 1_000_000),
        (3, 1_000_002),
        (4, 1),
    ]
