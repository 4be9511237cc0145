"""No command writes over a file that it reads, or writes one file twice."""

import shutil
from pathlib import Path

import pytest

from mirage_jax.system1.training import checkpoints

FILES = {
    "pairs": "a\tA\na x\tA A\n",
    "commands": "a\na x\n",
    "outputs": "A\nA A\n",
    "grammar": "a -> A\n@1 $1 x -> $1 $1\n",
    "data/tasks_train_own.txt": "IN: a OUT: A\n",
    "data/tasks_test_own.txt": "IN: a x OUT: A A\n",
    "run/metrics.jsonl": "{}\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    Path("soft").symlink_to("pairs")
    Path("hard").hardlink_to("pairs")
    Path("dangling").symlink_to("new")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "induce --train=pairs --output=data/../pairs",
        "induce --train=pairs --output=soft",
        "induce --train=soft --html=pairs",
        "induce --train=pairs --output=hard",
        "induce --train=commands --train_targets=outputs --output=outputs",
        "induce --train=pairs --start_from=grammar --output=grammar",
        "induce --train=pairs --suggest=1 --pool=commands --html=commands",
        "induce --train=pairs --output=new --html=dangling",
        "induce --train=pairs --output=outputs --html=./outputs",
        "solve --grammar=grammar --input=commands --html=commands",
        "solve --grammar=grammar --html=grammar a",
        "evaluate --data_dir=data --splits=own --predictions=data/tasks_test_own.txt",
        "evaluate --data_dir=data --predictions=data/tasks_train_own.txt",
    ],
)
def test_an_output_that_names_a_file_in_use_is_refused(run, command):
    before = contents()
    assert "this command already reads" in run(*command.split(), status=1)[1]
    assert contents() == before


def test_a_run_keeps_its_own_files_and_may_hold_other_outputs(run):
    step = shutil.copytree(checkpoints.locate(), Path("run/step_00000001"))
    solve = ("solve", "--grammar=grammar", "--checkpoint=run", "a")
    before = contents()
    array = next(filter(Path.is_file, step.glob("arrays/**/*")))
    for path in (step / "mirage.json", array, "run/metrics.jsonl"):
        assert "already reads" in run(*solve, f"--html={path}", status=1)[1]
    assert contents() == before
    Path("run/page").write_text("old")
    run(*solve, "--html=run/page")
    assert "</html>" in Path("run/page").read_text()


def test_a_redirected_file_is_in_use_too(cli):
    with open("pairs") as pairs:
        cli("induce", "--train=/dev/stdin", "--output=pairs", stdin=pairs, status=1)
    with open("outputs", "a") as log:
        cli("induce", "--train=pairs", "--output=outputs", stdout=log, status=1)
    assert all(Path(name).read_text() == FILES[name] for name in ("pairs", "outputs"))


def test_writing_to_standard_output_adds_to_a_log(cli):
    with open("outputs", "a") as log:
        cli("induce", "--train=pairs", "--min_fit=0", "--output=/dev/stdout", stdout=log)
    text = Path("outputs").read_text()
    assert text.startswith(FILES["outputs"])
    assert "a -> A" in text
