import gzip

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan


def write_cogs(folder, form="nap ( agent = Ivo )"):
    folder.mkdir()
    for name in ("train", "dev", "test", "gen"):
        rows = f"Ivo napped .\t{form}\t{name}\nIvo napped again .\t{form}\tother\n".encode()
        if name == "gen":
            (folder / "gen.tsv.gz").write_bytes(gzip.compress(rows))
        else:
            (folder / f"{name}.tsv").write_bytes(rows)


@pytest.mark.parametrize("place", ["cogs", ".", "beside"])
def test_cogs_is_found_in_or_beside_a_folder_with_its_categories(tmp_path, place):
    write_cogs(tmp_path / "cogs")
    (tmp_path / "beside").mkdir()
    for name in ("train", "test"):
        (tmp_path / f"beside/{name}.tsv").write_text("another\tTASK\n")
    splits = [mirage.load_split(x, tmp_path / place) for x in scan.splits_in(tmp_path / "cogs")]
    groups = {split.name: split.test[0].group for split in splits}
    assert groups == {"cogs": "gen", "cogs_test": "test", "cogs_dev": "dev"}
    assert str(splits[0].train[0]) == "Ivo napped . -> nap ( agent = Ivo )"


@pytest.mark.parametrize("form", ["nap . agent ( x _ 1 , Ivo )", "Ivo ( 0 ) ; agent ( 1 , 0 )"])
def test_logical_forms_with_word_indices_are_refused(tmp_path, form):
    write_cogs(tmp_path / "cogs", form)
    with pytest.raises(mirage.InputError, match=r"train\.tsv: .* word indices .* variable-free"):
        mirage.load_split("cogs", tmp_path)


def test_missing_files_are_named(tmp_path):
    with pytest.raises(mirage.InputError, match="give a COGS folder"):
        mirage.load_split("cogs")
    with pytest.raises(mirage.InputError, match=r"train\.tsv, gen\.tsv, dev\.tsv"):
        mirage.load_split("cogs_dev", tmp_path)


def write_slog(folder, names=("train", "dev", "test")):
    folder.mkdir()
    for name in names:
        rows = f"Who napped ?\tnap ( agent = ? )\t{name}\nIvo\tIvo\tobject_modifying_RC\n"
        (folder / f"{name}.tsv").write_text(rows)


@pytest.mark.parametrize("place", ["slog", ".", "cogs"])
def test_slog_is_found_like_cogs_and_needs_no_generalization_set(tmp_path, place):
    write_cogs(tmp_path / "cogs")
    write_slog(tmp_path / "slog")
    assert scan.chosen_splits(None, tmp_path / "slog") == ["slog_test"]
    for stem in ("test", "dev"):
        first = mirage.load_split(f"slog_{stem}", tmp_path / place).test[0]
        assert (first.command[0], first.group) == ("Who", stem)
    with pytest.raises(mirage.InputError, match=r"needs your own copy .* as gen\.tsv"):
        mirage.load_split("slog", tmp_path / place)


def test_slog_and_cogs_are_not_taken_for_each_other(tmp_path):
    write_cogs(tmp_path / "one")
    write_slog(tmp_path / "other", ("train", "test", "gen"))
    assert mirage.load_split("slog", tmp_path / "other").test[0].group == "gen"
    with pytest.raises(mirage.InputError, match="not a COGS folder"):
        mirage.load_split("cogs", tmp_path / "other")
    with pytest.raises(mirage.InputError, match="not a SLOG folder"):
        mirage.load_split("slog_test", tmp_path / "one")
