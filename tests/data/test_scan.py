from collections import Counter

import pytest

import mirage_jax as mirage
from mirage_jax.data import languages, scan


@pytest.mark.parametrize("name", [name for name in scan.GENERATED_SPLITS if name != "simple"])
def test_generated_splits_equal_the_official_files(public_data, name):
    ours, official = scan.load_split(name), scan.load_split(name, public_data / "scan")
    assert Counter(ours.train) == Counter(official.train)
    assert Counter(ours.test) == Counter(official.test)


def test_the_generated_simple_split_is_labelled_as_our_own():
    split = scan.load_split("simple")
    assert (len(split.train), len(split.test), split.origin) == (16_728, 4_182, "own draw")
    assert len({*split.train, *split.test}) == 20_910


def test_a_split_that_needs_files_says_so(tmp_path):
    with pytest.raises(mirage.InputError, match="--data_dir"):
        scan.load_split("mcd1")
    with pytest.raises(mirage.InputError, match="tasks_train_length"):
        scan.load_split("length", tmp_path)


def test_few_shot_episodes_hide_a_primitive_and_hold_their_queries_out():
    for episode in map(languages.few_shot_episode, range(20)):
        assert len(episode.study) == 14
        assert 1 <= sum(len(pair.command) == 1 for pair in episode.study) < 4
        assert set(episode.study).isdisjoint(episode.queries)
