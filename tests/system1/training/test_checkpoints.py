import json
import shutil

import jax
import pytest

import mirage_jax as mirage
from mirage_jax.experiments.unseen_grammars import contested_commands, pattern_steps
from mirage_jax.system1.data.tasks import MetaTask
from mirage_jax.system1.training import array_store, checkpoints, train_step


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(checkpoints.shipped(), tmp_path / "step_00000001")


def edit_manifest(path, **changes):
    manifest = json.loads((path / "mirage.json").read_text())
    (path / "mirage.json").write_text(json.dumps(manifest | changes))


def largest_file(path):
    return max(filter(lambda p: p.is_file(), path.rglob("*")), key=lambda p: p.stat().st_size)


def test_the_shipped_checkpoint_is_finished_and_opens_whole():
    found = checkpoints.load()
    assert found.step == found.config.steps
    state = found.restore(train_step.init_state(found.config, MetaTask(found.config)))
    assert len(jax.tree.leaves(state)) == len(found.arrays)
    assert sum(path.stat().st_size for path in found.path.rglob("*")) < 5e6


def test_the_shipped_checkpoint_is_exact_on_unseen_grammars(model):
    right, total = map(sum, zip(*pattern_steps(model, 2000)["by_length"].values(), strict=True))
    assert right >= 0.999 * total > 0
    assert contested_commands(model, 100)[0] >= 99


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


@pytest.mark.parametrize("changes", [{"format": 3}, {"step": 5}])
def test_a_changed_manifest_is_damaged(copy, changes):
    edit_manifest(copy, **changes)
    with pytest.raises(mirage.CheckpointError, match="checksum"):
        mirage.load(copy)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"format": 3}, "format 3 is newer"), ({"vocabulary": ["PAD", "NEW"]}, "other tokens")],
)
def test_a_checkpoint_of_a_later_release_asks_for_an_upgrade(copy, changes, cause):
    manifest = json.loads((copy / "mirage.json").read_text()) | changes
    del manifest["sha256"]
    edit_manifest(copy, **manifest, sha256=checkpoints._digest(manifest))
    with pytest.raises(checkpoints.NewerFormatError, match=f"{cause}.*upgrade"):
        checkpoints.newest_whole(copy.parent, checkpoints.read)


def test_a_manifest_without_the_newer_keys_means_what_it_did(copy):
    manifest = json.loads((copy / "mirage.json").read_text())
    for key in ("sha256", "origin", "preset"):
        manifest.pop(key, None)
    manifest["config"].pop("looped", None)
    (copy / "mirage.json").write_text(
        json.dumps(manifest | {"sha256": checkpoints._digest(manifest)})
    )
    found = checkpoints.load(copy)
    assert (found.config, found.origin) == (checkpoints.load().config, (2, None))


@pytest.mark.parametrize("name", checkpoints.SHIPPED)
def test_a_preset_repeats_the_recipe_of_the_weights_of_its_name(name):
    """How a run is cut up for its devices and how often it saves are no part of a recipe."""
    stored = checkpoints.read_config(checkpoints.shipped(name))
    pace = {x: getattr(stored, x) for x in ("microbatch", "steps_per_dispatch", "save_every")}
    assert mirage.preset(name, **pace) == stored


@pytest.mark.parametrize("name", ["paper", "paper_deep"])
def test_the_papers_weights_ship_alone_with_their_vocabulary(name):
    found = checkpoints.load(name)
    assert (found.step, found.origin.init_from) == (found.config.steps, None)
    assert len(found.arrays) == len(jax.tree.leaves(found.params()))
    assert sum(path.stat().st_size for path in found.path.rglob("*")) < 6e6
    vocabulary = json.loads((found.path / "mirage.json").read_text())["vocabulary"]
    assert len(vocabulary) == len(found.params()["embedding"])
    assert {"SC_PRI", "LP_SEP"} < set(vocabulary)


def test_a_directory_wins_over_a_shipped_name_if_it_holds_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "base").mkdir()
    checkpoints.export(checkpoints.load("base"), "paper")
    assert checkpoints.load("paper").config == checkpoints.load("base").config
    with pytest.raises(mirage.CheckpointError, match="paper: it exists already"):
        checkpoints.export(checkpoints.load(), "paper")


def test_the_shipped_weights_answer_with_64_bit_types_on(scan_grammar):
    with jax.enable_x64(True):
        model = mirage.load()
        [solution] = model.solve(scan_grammar, "walk twice")
        hidden = model.probe(solution.trace[0].before).hidden
    assert solution.output == ("I_WALK", "I_WALK")
    assert hidden.dtype == "float32"


def test_a_mistyped_directory_is_not_created(tmp_path):
    with pytest.raises(mirage.CheckpointError, match="no such checkpoint"):
        mirage.load(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()


def export_while(meanwhile, target, monkeypatch):
    """Exports `base`, and calls `meanwhile` when the arrays are written but not yet in place."""
    write = array_store.write

    def interrupted(*arguments):
        monkeypatch.setattr(array_store, "write", write)
        write(*arguments)
        meanwhile()

    monkeypatch.setattr(array_store, "write", interrupted)
    checkpoints.export(checkpoints.load(), target)


def test_exports_side_by_side_leave_each_other_and_the_folder_alone(tmp_path, monkeypatch):
    (tmp_path / ".saving").mkdir()
    other = checkpoints.load("paper")
    export_while(lambda: checkpoints.export(other, tmp_path / "b"), tmp_path / "a", monkeypatch)
    assert [checkpoints.load(tmp_path / name).config.model.width for name in "ab"] == [64, 128]
    assert {path.name for path in tmp_path.iterdir()} == {".saving", "a", "b"}


def test_an_export_replaces_nothing_that_has_its_name(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to("nowhere")
    with pytest.raises(mirage.CheckpointError, match="it exists already"):
        checkpoints.check_exportable(tmp_path / "link")
    with pytest.raises(mirage.CheckpointError, match="it exists already"):
        export_while((tmp_path / "late").mkdir, tmp_path / "late", monkeypatch)
    assert {path.name for path in tmp_path.rglob("*")} == {"link", "late"}
