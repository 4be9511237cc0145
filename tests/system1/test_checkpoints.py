import json
import shutil

import jax
import pytest

import mirage_jax as mirage
from mirage_jax.experiments.random_grammars import step_accuracy
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.training import checkpoints, train_step


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(checkpoints.shipped(), tmp_path / "step_00000001")


def edit_manifest(path, **changes):
    manifest = json.loads((path / "mirage.json").read_text())
    (path / "mirage.json").write_text(json.dumps(manifest | changes))


def largest_file(path):
    return max(filter(lambda p: p.is_file(), path.rglob("*")), key=lambda p: p.stat().st_size)


def test_the_shipped_checkpoint_is_the_base_preset_and_opens_whole():
    found = checkpoints.load()
    assert (found.config, found.step) == (mirage.preset("base"), found.config.steps)
    state = found.restore(train_step.init_state(found.config, MetaTask(found.config)))
    assert len(jax.tree.leaves(state)) == len(found.arrays)
    assert sum(path.stat().st_size for path in found.path.rglob("*")) < 5e6


def test_the_shipped_checkpoint_is_exact_on_unseen_grammars(model):
    by_length = step_accuracy(model.config, model.params, (16, 64), draws=4)["by_length"]
    assert by_length["1-16"][0] >= 0.999 * by_length["1-16"][1]
    assert by_length["17-64"][0] >= 0.99 * by_length["17-64"][1]


def test_a_run_directory_and_a_step_directory_both_load(copy):
    assert checkpoints.load(copy.parent).step == checkpoints.load(copy).step


def test_a_flipped_bit_is_refused_by_name(copy):
    data = bytearray((path := largest_file(copy)).read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    with pytest.raises(mirage.CheckpointError, match=r"step_00000001: .*corrupt, at arrays/"):
        mirage.load(copy)


def test_a_truncated_file_is_refused_by_name(copy):
    largest_file(copy).write_bytes(b"")
    with pytest.raises(mirage.CheckpointError, match="step_00000001: the arrays are truncated"):
        mirage.load(copy)


@pytest.mark.parametrize(
    ("changes", "cause"), [({"format": 2}, "format 2 is newer"), ({"step": 5}, "checksum")]
)
def test_a_changed_manifest_is_refused(copy, changes, cause):
    edit_manifest(copy, **changes)
    with pytest.raises(mirage.CheckpointError, match=cause):
        mirage.load(copy)


def test_a_mistyped_directory_is_not_created(tmp_path):
    with pytest.raises(mirage.CheckpointError, match="no such checkpoint"):
        mirage.load(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
