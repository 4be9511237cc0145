"""The notebook and the manual's examples run, and print what the pages say."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "BUILD.md", *sorted(ROOT.glob("docs/*.md"))]
# `sh` blocks run. `console` blocks install or take minutes, and do not.
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)


def comparable(text):
    return re.sub(r"confidence [01]\.\d+", "confidence", text).strip()


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page, cli, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    command = f'mirage() {{ "{sys.executable}" -m launch.cli "$@"; }}\n'
    for language, code, shown in BLOCK.findall(page.read_text("utf-8")):
        if language == "sh":
            subprocess.run(["bash", "-ec", command + code], env=cli.env, check=True)
        else:
            Path("example.py").write_text(code, "utf-8")
            runpy.run_path("example.py", run_name="__main__")
        printed = capfd.readouterr().out
        if shown:
            assert comparable(printed) == comparable(shown)


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "checkpoints/README.md", ROOT / "results/results.md"],
    ids=lambda p: p.name,
)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


@pytest.mark.slow
def test_the_notebook_runs(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    # This is the one test that solves and trains with the compiler as users have it.
    for name in ("JAX_COMPILATION_CACHE_DIR", "JAX_DISABLE_MOST_OPTIMIZATIONS", "XLA_FLAGS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "notebooks/demo.ipynb", as_version=4)
    # The last cell only shows how training works, which a few steps of one layer show too.
    training, short = notebook.cells[-1], '"tiny", layers=1, steps=10, microbatch=0)'
    training.source = training.source.replace('"tiny")', short)
    assert short in training.source
    nbclient.NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "correct=7706, total=7706" in str(outputs)
    assert "output: I_JUMP I_WALK I_WALK" in str(outputs)
    assert "output: I_JUMP I_WALK I_JUMP I_WALK" in str(outputs)
    assert "365 24 7 + *" in str(outputs)
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 2
