from collections import Counter

import pytest

import mirage_jax as mirage
from mirage_jax.data import scan
from mirage_jax.languages import modifier_languages


@pytest.mark.parametrize("name", [name for name in scan.GENERATED_SPLITS if name != "simple"])
def test_generated_splits_equal_the_official_files(public_data, name):
    ours, official = scan.load_split(name), scan.load_split(name, public_data / "scan")
    assert Counter(ours.train) == Counter(official.train)
    assert Counter(ours.test) == Counter(official.test)
    assert official.origin == "official"


def test_the_generated_simple_split_is_labelled_as_our_own():
    split = scan.load_split("simple")
    assert (len(split.train), len(split.test), split.origin) == (16_728, 4_182, "own draw")
    assert len({*split.train, *split.test}) == 20_910


def test_a_split_that_needs_files_says_so(tmp_path):
    with pytest.raises(mirage.InputError, match="`data_dir`"):
        scan.load_split("mcd1")
    with pytest.raises(mirage.InputError, match="tasks_train_length"):
        scan.load_split("length", tmp_path)


def test_few_shot_episodes_hide_a_primitive_and_hold_their_queries_out():
    for episode in map(modifier_languages.few_shot_episode, range(20)):
        assert len(episode.study) == 14
        assert 1 <= sum(len(pair.command) == 1 for pair in episode.study) < 4
        assert set(episode.study).isdisjoint(episode.queries)


VARIATIONS = {
    "length": "length_split",
    "addprim_complex_jump_num4_rep2": "add_prim_split/with_additional_examples",
    "fewshot_num1024_rep5": "few_shot_split",
    "filler_num0": "filler_split",
    "simple_p16": "simple_split/size_variations",
}


@pytest.mark.parametrize("flat", [False, True])
def test_every_split_is_found_in_the_official_layout_or_a_flat_folder(tmp_path, flat):
    for name, official in VARIATIONS.items():
        folder = tmp_path if flat else tmp_path / official
        folder.mkdir(parents=True, exist_ok=True)
        for side in ("train", "test"):
            (folder / f"tasks_{side}_{name}.txt").write_text(f"IN: {name} OUT: {side}\n")
    (tmp_path / "tasks_train_half.txt").write_text("IN: a OUT: A\n")
    assert scan.splits_in(tmp_path) == list(VARIATIONS)
    for name in VARIATIONS:
        split = scan.load_split(name, tmp_path)
        assert split.train + split.test == [mirage.Pair(name, "train"), mirage.Pair(name, "test")]
    with pytest.raises(mirage.InputError, match="tasks_test_half"):
        scan.load_split("half", tmp_path)


def test_pcfg_set_trains_on_the_filtered_development_pairs(public_data):
    names = scan.splits_in(public_data / "pcfg_set")
    splits = [mirage.load_split(name, public_data / "scan") for name in names]
    assert {split.name: (len(split.train), len(split.test)) for split in splits} == {
        "pcfgset": (4_860, 9_721),
        "systematicity": (4_339, 10_175),
        "productivity": (4_249, 11_333),
    }


def test_pcfg_set_says_which_files_it_needs(tmp_path):
    with pytest.raises(mirage.InputError, match="give a PCFG SET folder"):
        mirage.load_split("productivity")
    with pytest.raises(mirage.InputError, match=r"productivity/test\.src"):
        mirage.load_split("productivity", tmp_path)
